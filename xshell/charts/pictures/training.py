"""Training charts as sketches, which can follow a slider as matplotlib's axes cannot."""

import numpy as np

from xshell.charts.panels import Curves, Strips
from xshell.charts.pictures.sketch import Frame, Sketch
from xshell.charts.pictures.style import BLUE, FAINT, GREY, INK, ORANGE, PALE, line_colour, tinted
from xshell.charts.words import ticks, wrapped
from xshell.i18n import _
from xshell.text import figure

WIDTH, HEIGHT = 1240, 550
MIN_ROW = 52  # the height of a rule's strip, with its gap
DIAMOND = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])


def strips(panel: Strips, epoch: int | None = None) -> Sketch:
    """A strip for each rule's weight up to an epoch, or the last. On one pair of axes they would overlap."""
    count, last = len(panel.labels), panel.weights.shape[1] - 1
    row, now = max((HEIGHT - 70) / count, MIN_ROW), last if epoch is None else epoch
    sketch = Sketch(WIDTH, 70 + count * row)
    for number, (label, values, is_dropped) in enumerate(zip(*panel, strict=True)):
        frame = Frame(720, 32 + number * row, 370, row - 10, (0, last))
        weight, middle = 0 if is_dropped and now == last else values[now], frame.top + frame.height / 2
        colour, so_far = BLUE if weight >= 0.5 else ORANGE, (range(now + 1), values[: now + 1])
        sketch.area(frame.outline, "#F2F2F2")
        sketch.area(frame.under(*so_far), tinted(colour, 0.4))
        sketch.line(frame.at(*so_far), colour, 3)
        sketch.area(frame.at(now, weight) + 7 * DIAMOND, INK)
        lines = wrapped(label if weight else f"✗ {label}", 66, 2)
        for place, line in enumerate(lines):
            at, size = (0, middle + 23 * (place - (len(lines) - 1) / 2)), 26 if len(label) < 52 else 20
            sketch.write(at, line, size, INK if weight else GREY, room=650)
        sketch.write((frame.left - 8, middle), f"{values[0]:.2f}", 20, FAINT, "end")
        text = f"{weight:.3f}" if weight else _("dropped")
        sketch.write((WIDTH, middle), text, 26, colour, "end", True, 140, f"weight-{number + 1}")
    sketch.write((720, 12), _("Each strip goes from weight 0 up to 1"), 20, FAINT, room=420)
    sketch.write((WIDTH, 12), _("weight"), 20, FAINT, "end")
    _x_axis(sketch, frame, _("epoch"), 6)
    return sketch


def anfis(panels: list[Curves], epoch: int) -> Sketch:
    """Each input's sets and the learning curve on the left, and the fit on the right."""
    sketch, (first, second, fit, losses) = Sketch(WIDTH, HEIGHT), panels
    _curves(sketch, first, Frame(30, 56, 230, 170))
    _curves(sketch, second, Frame(310, 56, 230, 170))
    frame = _curves(sketch, losses._replace(title=losses.y_label), Frame(70, 320, 470, 170))
    sketch.area(frame.at(epoch, losses.heights[0][epoch - 1]) + 11 * DIAMOND, ORANGE)
    _curves(sketch, fit._replace(title=_("The fit (line) to the cases (dots)")), Frame(620, 40, 610, 450))
    return sketch


def _curves(sketch: Sketch, panel: Curves, frame: Frame) -> Frame:
    is_log, is_degree = panel.scale == "log", panel.scale == "degree"
    x, y = panel.series[-1].x, panel.heights[-1]  # so that the axes stay still while the fit moves
    up = (0, 1) if is_degree else (y.min() - np.ptp(y) / 7, y.max() + np.ptp(y) / 7)
    frame, left, top = frame._replace(across=(x[0], x[-1]), up=up), frame.left, frame.top
    sketch.write((left, top - (42 if is_degree else 22)), panel.title, 22, is_bold=True, room=frame.width)
    _x_axis(sketch, frame, panel.x_label, 4 if is_degree else 6)
    for tick in ticks(up[0], up[1], 2 if is_degree else 4 if is_log else 7):
        sketch.line(points := frame.at(frame.across, tick), PALE, 1.5)
        sketch.write((left - 8, points[0, 1]), figure(10**tick if is_log else tick, 2), 18, FAINT, "end")
    for series, y in zip(panel.series, panel.heights, strict=True):
        colour, points = line_colour(series.colour), frame.at(series.x, y)
        if series.style == "dots":
            for point in points:
                sketch.area(point + 5 * DIAMOND, colour)
        else:
            is_dashed = series.style == "reference"
            sketch.line(points[:: len(points) // 150 + 1], colour, 1.5 if is_dashed else 4, is_dashed)
    named = panel.lines if is_degree else []
    for series, at in zip(named, np.linspace(20, frame.width - 20, len(named)), strict=True):
        sketch.write((left + at, top - 16), series.label, 20, line_colour(series.colour), "middle")
    return frame


def _x_axis(sketch: Sketch, frame: Frame, label: str, most: int) -> None:
    for tick in ticks(frame.across[0], frame.across[1], most):
        sketch.write((frame.at(tick, 0)[0, 0], frame.bottom + 16), figure(tick, 4), 18, FAINT, "middle")
    sketch.write((frame.left + frame.width / 2, frame.bottom + 40), label, 20, FAINT, "middle")
