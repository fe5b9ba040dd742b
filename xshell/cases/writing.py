"""Writing tables in which users' text stays text."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, filterfalse, repeat

from xshell import files
from xshell.cases.cells import TRUTHS, escaped, folded, is_missing
from xshell.cases.meanings import TextColumn
from xshell.cases.numerals import AMBIGUOUS, decimal_marks, read_number
from xshell.cases.reading import DEFAULT_READING, Reading
from xshell.cases.table import MAX_FILE_MB, Source, Table, read_table
from xshell.errors import XshellError
from xshell.knowledge.answers import BLANK_OPTION, stem
from xshell.knowledge.spelling import NUMBER
from xshell.text import listed, printable

_SIGNS = re.compile(r" ?[%$€£¥₹] ?")  # with one of which a spreadsheet still reads a number
_PLAIN_LINES = re.compile(r"(?:(?:[\w.][\w.-]*+|-\d{1,15}+(?:\.\d++)?)?\n)*+", re.ASCII)


def csv_text(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Comma-separated text with no formula and no control code in it."""
    return "".join(csv_pieces(header, [list(zip(*rows, strict=True))]))


def csv_pieces(
    header: Sequence[str], blocks: Iterable[Sequence[Sequence[str]]], separator: str = ","
) -> Iterator[str]:
    """The same text in pieces, for a table too large to hold twice. A block is some rows, by column."""
    yield "\ufeff"  # without a byte-order mark, Excel garbles accents
    for block in filter(None, chain([[[name] for name in header]], blocks)):
        columns = [_fields(column, separator) for column in block]
        lines = map(separator.join, zip(*columns, strict=True))
        yield "\n".join([line or '""' for line in lines]) + "\n"  # a blank line would be no row


def _fields(cells: Sequence[str], separator: str) -> Sequence[str]:
    """A column's cells as they are written. One match passes a whole column of plain words and numbers."""
    text = "\n".join(cells) + "\n"
    if _PLAIN_LINES.fullmatch(text) and text.count("\n") == len(cells):
        return cells
    return list(map(_field, cells, repeat(separator)))


@lru_cache(maxsize=2**14)
def _field(cell: str, separator: str) -> str:
    """A cell as it is written: printable, no formula, and quoted if need be."""
    cell = printable(cell).strip()
    cell = cell if read_number(_SIGNS.sub("", cell, count=1)) is not None else escaped(cell)
    return '"' + cell.replace('"', '""') + '"' if separator in cell or '"' in cell else cell


def appended(source: Source, values: Mapping[str, str], reading: Reading = DEFAULT_READING) -> bytes:
    """A CSV or TSV file's content with one more row, written as its other rows are.

    `values` holds the text of each cell by its column's name; numbers take a point. Other cells are empty.
    """
    table = read_table(source, reading, {name: [cell] for name, cell in values.items()})
    if not table.separator:
        raise XshellError(f"{table.path} is a workbook, and xshell adds rows only to CSV. Save it as CSV.")
    if any(field.declared for field in table.fields) or table.separator == " ":
        raise XshellError(f"{table.path} is not plain CSV or TSV, so no row can be added. Save it as CSV.")
    if table.has_totals:
        raise XshellError(f"{table.path} ends in a row of totals. Remove it, so that cases can follow.")
    data = files.read_bytes(table.path, MAX_FILE_MB)
    codec = "utf-8" if table.encoding in ("ascii", "utf-8-sig") else table.encoding
    if codec in ("utf-16", "utf-32"):  # which would write a second byte-order mark
        codec += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
    old = data.decode(codec)
    ending = next(iter(re.findall(r"\r\n?|\n", old[:100_000])), "\n")
    line = table.separator.join(_fields(_new_row(table, values), table.separator)) or '""'
    try:
        return data + (("" if old.endswith(("\r", "\n")) else ending) + line + ending).encode(codec)
    except UnicodeEncodeError as error:
        letter = error.object[error.start]
        raise XshellError(f"{table.path} is in {codec}, which has no {letter}. Save it as UTF-8.") from error


def _new_row(table: Table, values: Mapping[str, str]) -> list[str]:
    if lost := [name for name, cell in values.items() if cell and not table.find(name)]:
        raise XshellError(f"{table.path} has no column for {listed(lost)}. Add that to its header first.")
    row = [""] * table.width
    for name, cell in values.items():
        for field in table.find(name)[:1]:
            row[field.place] = _in_style(cell.strip(), TextColumn(table, field))
    return row


def _in_style(cell: str, column: TextColumn) -> str:
    """A cell as its column spells it: its own yes and no, or the table's decimal mark."""
    table, cells = column.table, column.counts
    if column.is_ticked and cell in ("yes", "no", ""):
        return {"yes": next(filterfalse(is_missing, cells)), "no": "", "": "?"}[cell]
    if cell == BLANK_OPTION:
        return ""
    if cell not in cells and stem(cell) in cells:
        return stem(cell)
    if cell in ("yes", "no"):
        return _truth_in_style(cell, column)
    if not NUMBER.fullmatch(cell):
        return cell
    cell += "0" if AMBIGUOUS.fullmatch(cell) else ""  # so that it cannot be read as thousands
    marks = decimal_marks(cells) or table.marks
    mark = min(marks) if len(marks) == 1 else "," if table.separator == ";" else "."
    return cell.replace(".", mark)


def _truth_in_style(word: str, column: TextColumn) -> str:
    table, cells = column.table, column.counts
    spellings = {TRUTHS.get(folded(cell)): cell for cell in reversed(cells)}
    has_signs = any(not {"-1", "−1", "+1"}.isdisjoint(others) for others in table.columns)
    if "0" in cells and not has_signs and table.reading.zero != "unknown":
        spellings.setdefault(-1, "0")
    return spellings.get(TRUTHS[word], word)
