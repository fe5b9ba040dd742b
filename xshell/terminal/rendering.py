"""Drawing results on a terminal or into a pipe."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text as Styled

from xshell.findings import Section
from xshell.i18n import _
from xshell.shell.results import Code, Data, Gauge, Gauges, Grid, Item, Notice, Plot, Result, Text, parts
from xshell.text import printable

STYLES = {"plain": "", "heading": "bold", "good": "bold green", "doubt": "bold yellow", "faint": "dim"}
STYLES["hint"] = STYLES["faint"]
MAX_BAR_LENGTH = 16
MAX_NOTICE_LINES = 200
_ASCII = str.maketrans("─│┌┐└┘├┤┬┴●◐○×±→…·░▒▓█▁▂▃▄▅▆▇", "-|++++++++*%ox~>~.:+%#__--==#")
_ASCII |= dict.fromkeys(range(0x2800, 0x2900), ord("*"))  # the Braille dots of curves


class Drawing(NamedTuple):
    """The lines of a chart, already printable and fitted to the terminal."""

    lines: tuple[Styled, ...]


Drawn = Result | Drawing
Line = Styled | str  # a bare string is written without rich, which is ten times as fast


def render(result: Drawn, console: Console, wrap: bool = False) -> None:
    """In a pipe a paragraph stays on one line, so that it can be searched, unless `wrap` is given."""
    if isinstance(result, Data):
        console.file.write(result.text)
        return
    for line in lines(result, console, wrap or console.is_terminal):
        write(line, console)
    console.file.flush()


def write(line: Line, console: Console) -> None:
    if isinstance(line, Styled) and console.is_terminal:
        console.print(line, soft_wrap=True)
    else:
        console.file.write(f"{line}\n")


def lines(result: Drawn, console: Console, wrap: bool) -> Iterator[Line]:
    """A result laid out to the console's width."""
    width = console.width if wrap else None
    match result:
        case Text(text, tone, indent):
            yield from _paragraph(text, STYLES[tone], " " * indent, width, console)
        case Item(text, mark, indent):
            yield from _paragraph(text, "", f"{' ' * indent}{mark} ", width, console)
        case Notice(text, is_error):
            shown = text.split("\n")
            if more := len(shown[MAX_NOTICE_LINES:]):
                shown[MAX_NOTICE_LINES:] = [_("… and {number:,} more.", number=more)]
            for text in shown:
                yield from _paragraph(text, "red" if is_error else "yellow", "", width, console)
        case Code(texts, indent):
            yield from (Styled(" " * indent + printable(text), "cyan") for text in texts)
        case Grid():
            for part in _split(result, console.width):
                yield from _grid(part, console)
        case Gauges():
            yield from _gauges(result, console)
        case Plot(chart):
            from xshell.terminal import charts

            for piece in charts.results(chart, console.width):
                yield from lines(piece, console, wrap)
        case Drawing(drawn):
            yield from (_drawing(line, console) for line in drawn)
        case Section():
            for piece in parts(result):
                yield from lines(piece, console, wrap)
        case Data(text):
            yield from text.splitlines()


def _paragraph(text: str, style: str, margin: str, width: int | None, console: Console) -> Iterator[Line]:
    """The margin stands before the first line, and as many spaces before the others."""
    styled = Styled(printable(text), style)
    for line in styled.wrap(console, max(width - len(margin), 10)) if width else [styled]:
        line.rstrip()
        yield Styled(margin) + line
        margin = " " * len(margin)


def _drawing(line: Styled, console: Console) -> Styled:
    line = line.copy()
    line.rstrip()
    if console.options.ascii_only:
        line.plain = line.plain.translate(_ASCII)
    return line


def _widths(grid: Grid) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(grid.columns, *grid.rows, strict=True)]


def _split(grid: Grid, width: int) -> Iterator[Grid]:
    """A wide table of figures as several tables. Words need no splitting, since they wrap."""
    widths, count = _widths(grid), len(grid.columns)
    is_matrix = count > 4 and all(grid.are_numeric[1:])
    groups: list[list[int]] = [[0]]
    for column in range(1, count):
        if is_matrix and groups[-1][1:] and sum(widths[c] + 2 for c in [*groups[-1], column]) > width:
            groups.append([0])
        groups[-1].append(column)
    for group in groups:
        header, *rows = ([printable(row[column]) for column in group] for row in (grid.columns, *grid.rows))
        yield Grid(header, rows)


def _grid(grid: Grid, console: Console) -> Iterator[Line]:
    """Padded here, since rich's tables take ten times as long."""
    widths = _fitted(_widths(grid), console.width - 2 * len(grid.columns))
    are_numeric = grid.are_numeric

    def wrapped(row: Sequence[str]) -> Iterator[str]:
        cells = (_wrapped(cell, width, console) for cell, width in zip(row, widths, strict=True))
        for pieces in zip_longest(*cells, fillvalue=""):
            yield "".join(map(_padded, pieces, widths, are_numeric)).rstrip()

    if any(grid.columns):
        yield from (Styled(line, "dim") for line in wrapped(grid.columns))
    for row in grid.rows:
        yield from wrapped(row)


def _fitted(widths: list[int], room: int) -> list[int]:
    """Column widths that fit the room. Only the widest are narrowed, and they share what is left equally."""
    fitted = [*widths]
    for done, column in enumerate(sorted(range(len(widths)), key=widths.__getitem__)):
        fitted[column] = min(widths[column], max(room // (len(widths) - done), 2))
        room -= fitted[column]
    return fitted


def _wrapped(cell: str, width: int, console: Console) -> list[str]:
    if cell_len(cell) <= width:
        return [cell]
    return [line.plain.rstrip() for line in Styled(cell).wrap(console, width, overflow="fold")]


def _padded(cell: str, width: int, is_figure: bool) -> str:
    gap = " " * (width - cell_len(cell))
    return f"  {gap}{cell}" if is_figure else f"  {cell}{gap}"


def _gauges(gauges: Gauges, console: Console) -> Iterator[Line]:
    """The names take the width that they need, if that leaves some for the bars."""
    if not gauges.rows:
        return
    names, rows, remarks = zip(*((printable(n), row, printable(r)) for n, row, r in gauges.rows), strict=True)
    figures = max((len(gauge.figure) for row in rows for gauge in row), default=0)
    labels = max(sum(len(gauge.label) + figures + 4 for gauge in row) for row in rows)
    room = console.width - labels - max(map(cell_len, remarks)) - 5
    width = max(min(max(map(cell_len, names)), room - 12), 8)
    length = max(min((room - width) // max(1, *map(len, rows)), MAX_BAR_LENGTH), 3)
    for name, row, remark in zip(names, rows, remarks, strict=True):
        line = Styled(f"  {name}")
        line.truncate(width + 2, overflow="ellipsis", pad=True)
        for gauge, colour in zip(row, ("blue", "yellow"), strict=False):
            line.append(f"  {gauge.label} ", "dim").append(f"{gauge.figure:>{figures}} ")
            line.append(_bar(gauge, length, console.options.ascii_only), colour)
        yield line.append(f"  {remark}" if remark else "", "bold")


def _bar(gauge: Gauge, length: int, is_ascii: bool) -> str:
    full, shaded, empty = "#-." if is_ascii else "█▒·"
    start = min(max(round(gauge.start * length), 0), length - 1)
    end = min(max(round(abs(gauge.end) * length), start + (gauge.end != 0)), length)
    return empty * start + (shaded if gauge.end < 0 else full) * (end - start) + empty * (length - end)
