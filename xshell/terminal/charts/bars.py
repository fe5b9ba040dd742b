"""Panels that read best as one bar, or one small curve, to a line."""

from collections.abc import Iterator

import numpy as np
from rich.text import Text as Styled

from xshell.arrays import Floats
from xshell.charts.panels import Cell, Confusion, Firing, Inference, Strips, Track
from xshell.charts.words import short, wrapped
from xshell.i18n import _
from xshell.shell.results import Gauge, Gauges, Result, Text
from xshell.text import figure, tenths

HEIGHTS = "·▁▂▃▄▅▆▇█"


def track(panel: Track, width: int) -> Iterator[Result | Styled]:
    scale = float(np.nan_to_num([np.abs(panel.known), panel.unknown]).max()) or 1
    rows = []
    for step, known, unknown, verdict in zip(*panel[1:5], strict=True):
        pairs = () if np.isnan(known) else ((_("KNOWN"), known), (_("UNKNOWN"), unknown))
        rows.append((step, tuple(Gauge(label, tenths(n), n / scale) for label, n in pairs), verdict))
    yield Text(panel.title)
    yield Gauges(tuple(rows))


def strips(panel: Strips, width: int) -> Iterator[Result | Styled]:
    epochs = panel.weights.shape[1] - 1
    length = min(width - 24, epochs + 1)
    places = np.linspace(0, epochs, length).round().astype(int)
    for label, values, is_dropped in zip(*panel, strict=True):
        end, colour = (_("dropped"), "yellow") if is_dropped else (f"{values[-1]:.2f}", "blue")
        yield from map(Styled, wrapped(label, width, 3))
        yield Styled.assemble(f"  {values[0]:.2f} ", (_sparkline(values[places]), colour), f" {end}")
    yield Styled(f"{_('epoch'):<7}0{f' {epochs:,}':>{length - 1}}", "dim")


def inference(panel: Inference, width: int) -> Iterator[Result | Styled]:
    """A line for each rule, and under it its figures, if it fires."""
    length = min(width - 28, 41)
    if panel.columns:
        yield Styled(short(", ".join(panel.columns), width))
    for row in panel.rows:
        mark, look = ("●", "bold") if row.strength else ("×", "dim")
        yield from (Styled(line, look) for line in wrapped(f"{mark} R{row.number} {row.text}", width, 3))
        if row.strength:
            yield from (Styled(f"    {line}") for line in wrapped(_working(row), width - 4, 2))
            label = short(row.output.label, 20)
            yield Styled.assemble("    ", (_shape(row.output, length), "yellow"), f" {label}")
    for cell in panel.result:
        label = _("all rules") if cell.x is not None else f"{_level(cell)} {short(cell.label, 16)}"
        yield Styled.assemble("  = ", (_shape(cell, length), "yellow"), f" {label}")
        if cell.x is not None and cell.mark is not None:
            yield Styled(" " * round(np.interp(cell.mark, cell.x[[0, -1]], (4, length + 3))) + "▲")
    yield Text(panel.verdict, "heading")
    yield from map(Text, panel.working)


def _working(row: Firing) -> str:
    levels = f" {row.operator} ".join(_level(cell) for cell in row.cells if cell)
    text = f"({levels}) × {figure(row.weight)}" if row.weight != 1 else levels
    text += " → " + _("strength {strength}", strength=figure(row.strength, 4))
    return text if row.share is None else f"{text}, " + _("normalised {share}", share=figure(row.share, 4))


def _level(cell: Cell) -> str:
    return "?" if cell.level is None else figure(cell.level, 4)


def _shape(cell: Cell, length: int) -> str:
    """An output set across its range; or a bar, for a degree."""
    if cell.x is None:
        return ("█" * round(length * (cell.level or 0))).ljust(length, "·")
    x = np.linspace(cell.x[0], cell.x[-1], length)
    heights = np.zeros(length) if cell.shaded is None else np.interp(x, cell.x, cell.shaded)
    for value, strength in cell.stems:
        place = np.abs(x - value).argmin()
        heights[place] = max(heights[place], strength)
    return _sparkline(heights)


def _sparkline(heights: Floats) -> str:
    return "".join(HEIGHTS[height] for height in np.ceil(heights.clip(0, 1).round(6) * 8).astype(int))


def confusion(panel: Confusion, width: int) -> Iterator[Result | Styled]:
    rows = []
    for place, (label, counts) in enumerate(zip(panel.expected, panel.counts, strict=True)):
        right, wrong = counts[place], np.where(np.arange(len(counts)) == place, 0, counts)
        remark = _("{count} as {label}", count=wrong.max(), label=short(panel.found[wrong.argmax()], 20))
        gauge = Gauge(_("right"), f"{right}/{counts.sum()}", right / counts.sum())
        rows.append((label, (gauge,), remark if wrong.any() else ""))
    yield Text(panel.title)
    yield Gauges(tuple(rows))
