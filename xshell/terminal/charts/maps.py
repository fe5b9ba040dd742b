"""Tables of weights, and surfaces, as fields of characters."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from string import ascii_letters

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.text import Text as Styled

from xshell.charts.panels import Axis, Surface, Weights
from xshell.charts.words import short, wrapped
from xshell.i18n import _
from xshell.shell.results import Result, Text
from xshell.text import figure, signed

COLOURS = ("blue", "yellow", "cyan", "magenta", "green", "red")
SHADES = "·░▒▓█"
TEXTURES = "·█▒o"  # which the eye tells apart, as it cannot letters
ROWS = 17
MAX_CASES = 20  # that are marked on a surface

Symbols = dict[float, tuple[str, str]]  # for each value, a character and its colour


def weights(panel: Weights, width: int) -> Iterator[Result | Styled]:
    """Figures where they fit, and else signs in numbered columns."""
    room = min(max(map(cell_len, panel.conditions)), 30)
    column = max(8, min(max(map(cell_len, panel.neurons)), 14) + 1)
    is_roomy = room + column * len(panel.neurons) <= width
    if not is_roomy:
        column, room = 3, max(min(room, width - 3 * len(panel.neurons)), 7)
    largest = panel.largest
    names = [short(n, column - 1) if is_roomy else str(place) for place, n in enumerate(panel.neurons, 1)]
    yield Styled(" " * room + "".join(_right(name, column) for name in names), "dim")
    for label, row in zip(panel.conditions, panel.values, strict=True):
        line = Styled(set_cell_size(short(label, room), room))
        for weight in row:
            text = "" if np.isnan(weight) else signed(weight) if is_roomy else _signs(weight, largest)
            line.append(text.rjust(column), "blue" if weight > 0 else "yellow")
        yield line
    if not is_roomy:
        large, small = figure(largest / 3, 2), figure(largest / 10, 2)
        key = _("++ and -- are beyond {large}, and · is within {small}.", large=large, small=small)
        yield Text(key, "faint")
        yield Text(", ".join(f"{place} {name}" for place, name in enumerate(panel.neurons, 1)), "faint")


def _right(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


def _signs(weight: float, largest: float) -> str:
    sign = "-" if weight < 0 else "+"
    return 2 * sign if abs(weight) > largest / 3 else sign if abs(weight) > largest / 10 else "·"


def surface(panel: Surface, width: int) -> Iterator[Result | Styled]:
    y = panel.y
    rows = _places(y, len(y.labels) * (2 if len(y.labels) < 6 else 1) or ROWS)[::-1]
    if y.labels:
        labels = ["" if row in rows[:place] else short(y.labels[row], 18) for place, row in enumerate(rows)]
    else:
        labels = ["" if place % 4 else figure(y.points[row], 3) for place, row in enumerate(rows)]
    margin = max(map(cell_len, labels))
    columns = _places(panel.x, min(width - margin - 2, 64))
    present = panel.distinct.tolist()
    symbols, key = _classes(present, panel.classes) if panel.classes else _shades(present)
    marks, legend = _cases(panel, len(rows), len(columns))
    yield Styled(short(y.name, width))
    for place, (label, row) in enumerate(zip(labels, rows, strict=True)):
        ground = (symbols.get(value, ("?", "dim")) for value in panel.values[row, columns].tolist())
        cells = ((marks[place, c], "bold") if (place, c) in marks else own for c, own in enumerate(ground))
        yield Styled.assemble(_right(label, margin), " ┤" if label else " │", *cells)
    yield from (Styled(" " * (margin + 2) + line) for line in _ruler(panel.x, len(columns)))
    key += [f"? {_('open')}"] if np.isnan(panel.values).any() else []
    yield from map(Styled, wrapped(f"{panel.name}: {', '.join(key)}", width, 12) + wrapped(legend, width, 2))


def _cases(panel: Surface, rows: int, columns: int) -> tuple[dict[tuple[int, int], str], str]:
    """A few cases as the digits of their classes, by row and column; and the key to those."""
    if panel.cases is None or not 0 < len(panel.classes) < 10 or panel.cases.shape[1] > MAX_CASES:
        return {}, ""
    across = np.linspace(panel.x.points[0], panel.x.points[-1], columns)
    down = np.linspace(panel.y.points[-1], panel.y.points[0], rows)
    marks = {
        (int(np.abs(down - y).argmin()), int(np.abs(across - x).argmin())): f"{truth:.0f}"
        for x, y, truth in panel.cases.T
        if not np.isnan(truth)
    }
    key = ", ".join(f"{place} {name}" for place, name in enumerate(panel.classes))
    return marks, _("The cases: {key}", key=key) if marks else ""


def _places(axis: Axis, cells: int) -> list[int]:
    """The point that each cell shows."""
    if axis.labels:
        return [cell * len(axis.points) // cells for cell in range(cells)]
    return [round(place) for place in np.linspace(0, len(axis.points) - 1, cells)]


def _ruler(axis: Axis, cells: int) -> list[str]:
    if axis.labels:
        edges = [-(-place * cells // len(axis.labels)) for place in range(len(axis.labels) + 1)]
        sizes = np.diff(edges).tolist()
        ticks = "".join(set_cell_size(short(o, n - 1), n) for o, n in zip(axis.labels, sizes, strict=True))
    else:
        low, middle, high = (figure(x, 3) for x in np.linspace(axis.points[0], axis.points[-1], 3))
        ticks = low.ljust(cells // 3) + middle.center(cells - 2 * (cells // 3)) + high.rjust(cells // 3)
    return [ticks, short(axis.name, cells).center(cells)]


def _classes(values: list[float], classes: Sequence[str]) -> tuple[Symbols, list[str]]:
    marks = TEXTURES if len(values) <= len(TEXTURES) else ascii_letters
    symbols = dict(zip(values, zip(cycle(marks), cycle(COLOURS)), strict=False))
    return symbols, [f"{symbols[value][0]} {classes[int(value)]}" for value in values]


def _shades(values: list[float]) -> tuple[Symbols, list[str]]:
    if len(values) < 2:
        return dict.fromkeys(values, ("▒", "")), [f"▒ {figure(value, 3)}" for value in values]
    edges = np.linspace(values[0], values[-1], len(SHADES) + 1)
    symbols = {v: (SHADES[n], "") for v, n in zip(values, np.digitize(values, edges[1:-1]), strict=True)}
    steps = (f"{figure(edge, 3)} {shade * 3} " for shade, edge in zip(SHADES, edges, strict=False))
    return symbols, ["".join([*steps, figure(edges[-1], 3)])]
