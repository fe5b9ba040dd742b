"""Curves and dots, drawn by plotext."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from rich.text import Text as Styled

from xshell.arrays import Floats
from xshell.charts.panels import Curves, Series
from xshell.charts.words import short, ticks
from xshell.i18n import _
from xshell.shell.results import Result, Text
from xshell.text import figure

COLOURS = ("blue", "orange", "cyan", "magenta", "green", "red")
MARKERS = {"line": "braille", "dots": "o", "area": "braille", "reference": "·"}
KEYS = MARKERS | {"line": "⠤⠤"}


def curves(panel: Curves, width: int) -> Iterator[Result | Styled]:
    import plotext  # which no other chart should wait for

    is_degree = panel.scale == "degree"
    if panel.series[0].style == "area":  # in characters, a reference outline would hide it
        panel = panel._replace(series=[series for series in panel.series if series.style == "area"])
    plotext.terminal.limit(False, False)
    canvas = plotext.figure
    canvas.clear()
    canvas.theme("colorless")
    canvas.plot_size(width, 11 if is_degree else 16)
    heights = panel.heights  # plotext's own logarithmic scale misplaces the ticks that it is given
    for series, y in zip(panel.series, heights, strict=True):
        marker = plotext.marker(MARKERS[series.style], plotext.pixel(COLOURS[series.colour % len(COLOURS)]))
        canvas.draw(canvas.signal(series.x.tolist(), y.tolist(), marker=marker).lines(series.style != "dots"))
    across = np.concatenate([series.x for series in panel.series])
    up = np.array([0, 1]) if is_degree else np.concatenate(heights)
    _set_ruler(canvas.ruler("x"), across, 6)
    _set_ruler(canvas.ruler("y"), up, 3 if is_degree else 6, panel.scale == "log")
    if panel.mark is not None and across.min() <= panel.mark <= across.max():
        canvas.line(panel.mark, "vertical")
    lines = Styled.from_ansi(canvas.build().string()).split()
    yield Text(panel.title)
    if is_degree:
        yield _peaks(panel.lines, lines[0].plain.index("┌") + 1, width)
    yield from lines
    if key := _legend(panel):
        yield Styled(short(key, width), "dim")


def _set_ruler(ruler: Any, values: Floats, most: int, is_log: bool = False) -> None:
    low, high = float(values.min()), float(values.max())
    margin = 0 if high > low else abs(low) / 10 or 1
    places = ticks(low - margin, high + margin, most, min_step=1 if is_log else 0)
    labels = [f"{10**place:g}" if is_log else figure(place, 10) for place in places]
    ruler.ticks(places, labels).lim(low - margin, high + margin)


def _peaks(named: list[Series], margin: int, width: int) -> Styled:
    """A line with each set's name above its peak."""
    line, room = Styled(), width - margin - 1
    for place, series in enumerate(named):
        label = Styled(short(series.label, max(room // len(named) - 1, 2)))
        at = margin + round(room * (series.peak - series.x[0]) / np.ptp(series.x)) - label.cell_len // 2
        later = sum(min(len(other.label) + 1, room // len(named)) for other in named[place + 1 :])
        at = min(at, width - later - label.cell_len)
        line.append(" " * max(at - line.cell_len, 1)).append(label)
    return line


def _legend(panel: Curves) -> str:
    if panel.scale == "degree":
        return f"· {_('before')}, ⠤⠤ {_('after')}" if panel.has_reference else ""
    named = [f"{KEYS[series.style]} {series.label}" for series in panel.series if series.label]
    up = _("{name} (logarithmic)", name=panel.y_label) if panel.scale == "log" else panel.y_label
    return "; ".join(filter(None, [_("Across: {x}; up: {y}", x=panel.x_label, y=up), ", ".join(named)]))
