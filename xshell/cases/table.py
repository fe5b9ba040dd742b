"""A table's cells as text, from a file as people save it."""

import math
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from xshell import files
from xshell.arrays import Floats, Indices
from xshell.cases import arff, delimited
from xshell.cases.cells import STRIPPABLE, cited, folded, in_rows, is_missing, loose, one_line, stripped
from xshell.cases.header import Declared, Expected, Layout, Record, skip_subheaders
from xshell.cases.numerals import as_cell, decimal_marks, read_measure, read_number, read_plain, split_unit
from xshell.cases.reading import DEFAULT_READING, Reading
from xshell.errors import XshellError
from xshell.text import counted

MAX_FILE_MB = 250
MAX_ROWS = 5_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 50_000_000

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BATCH_ROWS = 256  # so few that the garbage collector never ages them, and so never scans the long columns
_MAX_SHARED = 50_000  # distinct cells that are remembered
_TOTALS = frozenset(["total", "totals", "grand total", "sum", "somme", "totaux", "summe", "gesamt"])

Source = str | os.PathLike[str]


@dataclass(eq=False)
class Field:
    """One column of a table, as stripped text."""

    name: str
    place: int  # in the file, from 0
    cells: list[str]
    declared: Declared | None = None

    def as_floats(self) -> Floats | None:
        """The whole column at once, if it holds only bare numbers."""
        return read_plain(self.cells)


@dataclass(frozen=True, eq=False)
class Table:
    """Cells by column. Empty rows are left out, and so are empty columns with no name."""

    path: Path
    fields: Sequence[Field]
    rows: Indices  # each row's number, as a spreadsheet counts
    reading: Reading
    notices: tuple[str, ...] = ()
    width: int = 0  # of the header in the file
    separator: str = ""  # none in a workbook
    encoding: str = ""
    has_totals: bool = False  # in a last row, which is left out

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def header(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    @property
    def columns(self) -> tuple[list[str], ...]:
        return tuple(field.cells for field in self.fields)

    def find(self, name: str) -> list[Field]:
        """The columns with this heading, in any letter case, or else loosely spelled if that is clear."""
        found = self._by_heading.get(loose(folded(name)), [])
        exact = [field for field in found if folded(field.name) == folded(name)]
        return exact or (found if len({folded(field.name) for field in found}) == 1 else [])

    @cached_property
    def _by_heading(self) -> dict[str, list[Field]]:
        index: dict[str, list[Field]] = {}
        for field in self.fields:
            index.setdefault(loose(folded(field.name)), []).append(field)
        return index

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that the table's numbers show beyond doubt."""
        samples = (set(cells[:: 1 + len(cells) // 1000]) for cells in self.columns)
        return decimal_marks(split_unit(cell)[0] for sample in samples for cell in sample)


def read_table(name: Source, reading: Reading = DEFAULT_READING, expected: Iterable[str] = ()) -> Table:
    """A text table or workbook, by path or bundled name.

    `expected` headings help to find the header. Given as a mapping, to the words that their cells may
    hold, they also keep a case from being taken for a row of totals or units.
    """
    path = files.locate(name, ".csv")
    words = expected if isinstance(expected, Mapping) else dict.fromkeys(expected, ())
    known = {loose(heading): set(map(folded, cells)) for heading, cells in words.items()}
    data = files.read_bytes(path, MAX_FILE_MB)
    if data.startswith(_WORKBOOK_SIGNATURES):  # by content, since a CSV is often named .xls
        from xshell.cases import workbook

        return _table(workbook.layout(data, path, reading, known), path, reading, known)
    if reading.sheet is not None:
        raise XshellError(f"{path} is not a workbook, so it has no sheets. Leave out --sheet.")
    text, encoding = files.decode(data, path, reading.encoding, files.TABLE_ENCODINGS)
    del data
    if arff.START.match(text):
        layout, reading = arff.layout(text, path), replace(reading, decimal="point")
    else:
        layout = delimited.layout(text, path, known, reading.has_header)
    if not reading.encoding and not encoding.startswith("utf"):
        layout.notices[:0] = _encoding_notices(text, encoding)
    return replace(_table(layout, path, reading, known), encoding=encoding)


def table_of(cases: Iterable[Mapping[str, object]], reading: Reading = DEFAULT_READING) -> Table:
    """Cases held in memory, numbered from 1. None, NaN and a missing key are don't-knows."""
    cases = list(cases)
    names = list(dict.fromkeys(name for case in cases for name in case))
    if not names:
        raise XshellError("No cases are given.")
    body = ((row, [as_cell(case.get(name)) or "?" for name in names]) for row, case in enumerate(cases, 1))
    return _table(Layout(0, list(map(str, names)), body), Path("the cases"), reading, {})


def _encoding_notices(text: str, encoding: str) -> Iterator[str]:
    """A notice of the code page that was guessed, with a word as it was read."""
    if letter := re.search(r"[^\x00-\x7f]", text):
        nearby = text[max(0, letter.start() - 20) : letter.end() + 20]
        word = re.findall(rf"\w*?{letter[0]}\w*", nearby)[0]
        example = "cp1250" if encoding == "cp1252" else "cp1252"
        yield (
            f"The file is not Unicode, and is read as {encoding}, which gives {cited(word)}. "
            f"If that is wrong, name its encoding, as in --encoding {example}."
        )


def _table(layout: Layout, path: Path, reading: Reading, known: Expected) -> Table:
    if not layout.names:
        raise XshellError(f"{path} is empty.")
    if len(layout.names) > MAX_COLUMNS:
        raise XshellError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns.")
    skip_subheaders(layout, known)
    names, notices = layout.names, layout.notices
    columns, rows = _by_column(_even_rows(layout, path), len(names), path)
    if not rows:
        raise XshellError(f"{path} has no cases under its header (row {layout.row}).")
    if has_totals := _ends_in_totals(names, columns, known):
        notices.append(f"Row {rows.pop()} holds totals and is skipped.")
        for cells in columns:
            cells.pop()
    fields = [
        Field(one_line(name) or f"column {place + 1}", place, cells, layout.declared.get(place))
        for place, (name, cells) in enumerate(zip(names, columns, strict=True))
        if (name and reading.has_header) or any(cells)
    ]
    table = Table(path, fields, np.array(rows), reading, tuple(notices))
    return replace(table, width=len(names), separator=layout.separator, has_totals=has_totals)


def _even_rows(layout: Layout, path: Path) -> Iterator[Record]:
    """The rows that hold a case, made as wide as the header. A notice lists those that were too short."""
    header, width, short = layout.names, len(layout.names), []
    named = max(place for place, name in enumerate(header, 1) if name)
    may_repeat = width > 1 and any(read_number(name) is None for name in header)  # in files joined together
    for row, cells in layout.body:
        first = stripped(cells[0]) if cells else ""
        is_header = first == header[0] and may_repeat and list(map(stripped, cells)) == header
        if is_header or not (first or stripped("".join(cells))):
            continue
        if len(cells) != width:
            if cells[0].startswith(("# ", "```")):
                continue
            if stripped("".join(cells[width:])):
                raise XshellError(
                    f"{path}, row {row}: {counted(len(cells), 'cell')} under a header of {width}. "
                    "Put a cell that holds the separator in double quotes, or name every column."
                )
            if len(cells) < named:
                short.append(row)
            cells = cells[:width] + [""] * (width - len(cells))
        yield row, cells
    if short:
        rows = in_rows(short)
        layout.notices.append(f"Fewer cells than the header has, in {rows}: the last are don't know.")


def _by_column(records: Iterator[Record], width: int, path: Path) -> tuple[list[list[str]], "array[int]"]:
    columns: list[list[str]] = [[] for _ in range(width)]
    rows = array("q")
    shared: list[dict[str, str]] = [{} for _ in range(width)]  # so that equal cells share one string
    while batch := list(islice(records, _BATCH_ROWS)):
        numbers, cases = zip(*batch, strict=True)
        rows.extend(numbers)
        if len(rows) > MAX_ROWS or len(rows) * width > MAX_CELLS:
            raise XshellError(f"{path} is past the limits of {MAX_ROWS:,} rows and {MAX_CELLS:,} cells.")
        for column, seen, cells in zip(columns, shared, zip(*cases, strict=True), strict=True):
            own = tuple(map(stripped, cells)) if STRIPPABLE.search("".join(cells)) else cells
            column += map(seen.setdefault if len(seen) * width < _MAX_SHARED else seen.get, own, own)
    return columns, rows


def _ends_in_totals(header: list[str], columns: list[list[str]], known: Expected) -> bool:
    """Whether the last row is labelled as a total, holds no word that a case could, and sums a column."""
    if not any(folded(cells[-1]).rstrip(" :") in _TOTALS for cells in columns):
        return False
    for name, cells in zip(header, columns, strict=True):
        is_word = not is_missing(last := cells[-1]) and read_measure(last) is None
        if is_word and (cells.count(last) > 1 or folded(last) in known.get(loose(name), ())):
            return False
    return any(_is_summed(cells, mark) for cells in columns for mark in ".,")


def _is_summed(cells: list[str], mark: str) -> bool:
    if not (total := read_measure(cells[-1], mark)):
        return False
    terms = [number for cell in cells[:-1] if (number := read_measure(cell, mark))]
    return len(terms) > 1 and math.isclose(total, sum(terms), rel_tol=1e-3)
