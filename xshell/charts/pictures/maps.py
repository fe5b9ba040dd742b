"""Tables and surfaces in colour."""

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import SubFigure
from matplotlib.patches import Patch

from xshell.arrays import Floats
from xshell.charts.panels import Axis, Confusion, Surface, Weights
from xshell.charts.pictures import style
from xshell.charts.pictures.style import AREAS, CENTRED, GREY, INK, MARKERS, SIZE, SLANTED, text_width
from xshell.charts.words import short
from xshell.i18n import _
from xshell.text import signed

MAX_HEADINGS = 9  # inches of headings, beyond which they slant
MAX_LARGE_DOTS = 20


def weights(part: SubFigure, panel: Weights, tallest: int) -> tuple[float, float]:
    """A table of weights, with rows as high as in the tallest beside it. A large one has a digit fewer."""
    axes, largest = part.subplots(), panel.largest or 1
    decimals = (2 if panel.values.size <= 80 else 1) - math.floor(math.log10(largest))
    texts = [[_weight(weight, decimals) for weight in row] for row in panel.values.tolist()]
    shades = np.sign(panel.values) * (np.abs(panel.values) / largest) ** 0.7
    axes.spines["bottom"].set_position(("data", len(texts)))  # first, as it resets the headings' slant
    size = _table(axes, shades, texts, panel.conditions, panel.neurons, MAX_HEADINGS)
    axes.set_ylim(tallest, 0)
    return size


def _weight(weight: float, decimals: int) -> str:
    if np.isnan(weight):
        return ""
    return signed(rounded) if (rounded := round(weight, decimals)) else "·"


def confusion(part: SubFigure, panel: Confusion, count: int) -> tuple[float, float]:
    """Right answers are blue and on the diagonal; even a single wrong one is plainly orange."""
    axes, counts = part.subplots(), panel.counts
    shares = counts / counts.sum(axis=1, keepdims=True)
    shades = np.where(counts, np.where(np.eye(*counts.shape), 1, -1) * (0.3 + 0.7 * shares), np.nan)
    texts = [[str(cases or "") for cases in row] for row in counts.tolist()]
    width, height = _table(axes, shades, texts, panel.expected, panel.found, MAX_HEADINGS / count)
    axes.set(xlabel=_("found"), ylabel=_("in the table"))
    axes.set_title(title := short(panel.title, 60), loc="left")
    return max(width + 0.4, text_width(title) / 72 + 1.4), height + 0.8


def _table(
    axes: Axes, shades: Floats, texts: list[list[str]], rows: list[str], columns: list[str], room: float
) -> tuple[float, float]:
    size = SIZE if len(rows) <= 20 else SIZE - 2
    rows, columns = [short(row, 34) for row in rows], [short(column, 28) for column in columns]
    axes.pcolormesh(shades, cmap=style.SIGNED, vmin=-1.1, vmax=1.1, edgecolors=style.PALE, linewidth=0.5)
    for (row, column), shade in np.ndenumerate(shades):
        if text := texts[row][column]:
            colour = "white" if shade > 0.8 else "black"
            axes.text(column + 0.5, row + 0.5, text, size=size - 1, color=colour, **CENTRED)
    heading = max(text_width(column, size) for column in columns) / 72
    cell = max(text_width(text, size) for row in texts for text in [*row, "000"]) / 72 + 0.15
    is_upright = (heading + 0.2) * len(columns) < room
    cell = max(cell, heading + 0.2, 1.1) if is_upright else cell
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, size=size, **({} if is_upright else SLANTED))
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows, size=size)
    axes.set(xlim=(0, len(columns)), ylim=(len(rows), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    width = max(text_width(row, size) for row in rows) / 72 + cell * len(columns) + 0.5
    height = len(rows) * min(max(5 / len(rows), size / 50), 0.8)
    return width, height + 0.5 + (0 if is_upright else 0.65 * heading)


def surface(part: SubFigure, panel: Surface) -> tuple[float, float]:
    """A map; and beside it, for a number over two numbers, the same in 3D."""
    has_3d = not (panel.classes or panel.x.labels or panel.y.labels) and not np.isnan(panel.values).all()
    if has_3d:
        _draw_3d(part, panel)
    axes = part.add_subplot(1, 1 + has_3d, 1 + has_3d)
    if panel.classes:
        _regions(axes, panel)
    else:
        _heat_map(part, axes, panel)
    keys = _dots(axes, panel)
    if np.isnan(panel.values).any():
        axes.patch.set(edgecolor=GREY, hatch="//")
        keys.append((Patch(facecolor="white", edgecolor=GREY, hatch="//"), _("open")))
    if keys:
        part.legend(*zip(*keys, strict=True), loc="outside lower center", ncols=4, handletextpad=0.3)
    _label_axes(axes, panel.x, panel.y)
    axes.tick_params(pad=8)
    return (15, 6.4) if has_3d else (11, 7)


def _dots(axes: Axes, panel: Surface) -> list[tuple[Artist, str]]:
    """Draw the cases, with a marker for each class if there are few. Returns the legend's entries."""
    if panel.cases is None:
        return []
    x, y, truths = panel.cases
    groups = [(np.ones(len(x), bool), "o", "white", _("cases"))]
    if 0 < len(panel.classes) <= len(MARKERS) and not np.isnan(truths).all():
        groups = [(truths == p, MARKERS[p], AREAS[p], short(c, 20)) for p, c in enumerate(panel.classes)]
    size = 55 if len(x) > MAX_LARGE_DOTS else 260
    look: dict[str, Any] = {"edgecolors": INK, "zorder": 3, "clip_on": False}
    return [
        (axes.scatter(x[among], y[among], size, colour, marker=marker, **look), label)
        for among, marker, colour, label in groups
        if among.any()
    ]


def _label_axes(axes: Axes, x: Axis, y: Axis) -> None:
    for ruler, axis, limit in ((axes.xaxis, x, axes.set_xlim), (axes.yaxis, y, axes.set_ylim)):
        ruler.set_label_text(short(axis.name, 40))
        margin = (axis.points[1] - axis.points[0]) / 2 if axis.labels[1:] else 0.5 if axis.labels else 0
        limit(axis.points[0] - margin, axis.points[-1] + margin)
        if axis.labels:
            ruler.set_ticks(axis.points, [short(label, 24) for label in axis.labels])
    if sum(len(label) + 3 for label in x.labels) > 50:
        for label in axes.get_xticklabels():
            label.set(**SLANTED)


def _draw_3d(part: SubFigure, panel: Surface) -> None:
    axes = part.add_subplot(1, 2, 1, projection="3d")
    x, y = np.meshgrid(panel.x.points, panel.y.points)
    low, high = np.nanmin(panel.values), np.nanmax(panel.values)
    axes.plot_surface(
        x, y, panel.values, cmap="viridis", vmin=low, vmax=high, rcount=40, ccount=40,
        edgecolor=(0, 0, 0, 0.2), linewidth=0.3,
    )  # fmt: skip
    axes.view_init(28, -125)
    axes.locator_params(nbins=4)
    axes.tick_params(labelsize=SIZE - 2)
    for ruler, name in ((axes.xaxis, panel.x.name), (axes.yaxis, panel.y.name), (axes.zaxis, panel.name)):
        ruler.set_label_text(short(name, 24))
        ruler.labelpad = 10
    axes.set_box_aspect(None, zoom=0.9)


def _heat_map(part: SubFigure, axes: Axes, panel: Surface) -> None:
    x, y, values = panel.x.points, panel.y.points, panel.values
    mesh = axes.pcolormesh(x, y, values, cmap="viridis", rasterized=True)
    part.colorbar(mesh, ax=axes, label=short(panel.name, 40))
    if not (panel.x.labels or panel.y.labels) and len(np.unique(panel.distinct.round(9))) > len(x):
        axes.contour(x, y, values, 8, colors="white", linewidths=0.8, linestyles="solid", alpha=0.7)


def _regions(axes: Axes, panel: Surface) -> None:
    """A coloured region for each class, with its name inside so that no reader has to match colours."""
    x, y, values = panel.x.points, panel.y.points, panel.values
    present = panel.distinct
    places = values if len(panel.classes) <= len(AREAS) else values * 0 + np.searchsorted(present, values)
    colours = ListedColormap([style.tinted(colour, 0.55) for colour in AREAS])
    if panel.sums is not None and len(present) == 2:
        axes.contourf(x, y, panel.sums, [-np.inf, 0, np.inf], colors=[colours(0), colours(1)])
        axes.contour(x, y, panel.sums, [0], colors=INK, linewidths=2.5)
    else:
        axes.pcolormesh(x, y, places % len(AREAS), cmap=colours, vmin=0, vmax=len(AREAS), rasterized=True)
    is_table = bool(panel.x.labels and panel.y.labels) and values.size <= 16
    for value in present:
        for row, column in np.argwhere(values == value) if is_table else [_innermost(values == value)]:
            label = short(panel.classes[int(value)], 24)
            axes.text(x[column], y[row], label, bbox=style.HALO, zorder=4, size=SIZE - 1, **CENTRED)


def _innermost(region: np.ndarray) -> list[int]:
    """The row and column of a cell far inside a region, found by erosion."""
    padded = np.pad(region, 1)
    inner = region & padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    return _innermost(inner) if inner.any() else list(np.argwhere(region)[region.sum() // 2])
