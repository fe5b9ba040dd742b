"""The table in a workbook: choosing its sheet, and its cells as a CSV would hold them.

The library gives the values. Number formats, hidden rows and uncalculated formulas are read here.
"""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import join, normpath
from xml.etree.ElementTree import Element, ParseError, fromstring, iterparse

import python_calamine as calamine

from xshell.cases.cells import cited, folded
from xshell.cases.header import SAMPLE_ROWS, Expected, Layout, Record, find_header, until_fault
from xshell.cases.numerals import as_cell
from xshell.cases.reading import Reading
from xshell.errors import XshellError
from xshell.text import listed

Place = tuple[int, int]  # a row and a column, from 0
Spans = dict[int, list[tuple[int, int, int]]]  # the merged cells over each row: first row, left and right

_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_BUILT_IN = {"9": "0%", "10": "0.00%"}
_NOTABLE = re.compile(rb"""<(?:\w+:)?f[ >/]|hidden=["'](?:1|true)""")

MAX_UNPACKED_MB = 500
MAX_SHEET_CELLS = 30_000_000  # empty ones included: the library holds them all

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})([0-9]{1,9})"[^<>/]*>')
_DAMAGE = (zipfile.BadZipFile, zlib.error, ParseError, EOFError, RuntimeError, ValueError, LookupError)


@dataclass
class Formats:
    codes: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))  # by row and column
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    uncalculated: list[Place] = field(default_factory=list)
    has_hidden: bool = False


def _format_code(code: str) -> str:
    """`%` for a percentage, the zeros of a padded code, and nothing for formats that leave the meaning."""
    bare = _LITERALS.sub("", code).partition(";")[0]
    return "%" if "%" in bare else bare if re.fullmatch("00+", bare) else ""


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))


def _column_letters(place: int) -> str:
    return (_column_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]


def _attributes(element: Element) -> dict[str, str]:
    return {_name(key): value for key, value in element.items()}


def _formats_of_xlsx(archive: zipfile.ZipFile, sheet: str) -> Formats:
    parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    book = fromstring(archive.read(parts["xl/workbook.xml"]))
    link = next(_attributes(s)["id"] for s in book.iterfind(".//{*}sheet") if s.get("name") == sheet)
    links = fromstring(archive.read(parts["xl/_rels/workbook.xml.rels"]))
    target = next(each.get("Target", "") for each in links if each.get("Id") == link)
    xml = archive.read(parts[normpath(join("xl", target)).lstrip("/").lower()])
    codes = _xlsx_styles(archive.read(parts["xl/styles.xml"])) if "xl/styles.xml" in parts else {}
    found = Formats()
    if not codes and not _NOTABLE.search(xml):
        return found
    results: dict[Place, str | None] = {}
    for place, cell in _xlsx_cells(xml, found):
        if code := codes.get(cell.get("s", "0")):
            found.codes[place[0]][place[1]] = code
        if any(_name(child.tag) == "f" for child in cell):
            results[place] = cell.findtext("{*}v") or ("" if cell.get("t") in ("str", "inlineStr") else None)
    # Some libraries save 0 for every formula, and ask the spreadsheet to calculate.
    is_asked = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    is_stale = is_asked and set(results.values()) == {"0"}
    found.uncalculated = [place for place, result in results.items() if result is None or is_stale]
    return found


def _xlsx_styles(xml: bytes) -> dict[str, str]:
    styles = fromstring(xml)
    custom = {f.get("numFmtId", ""): f.get("formatCode", "") for f in styles.iterfind("{*}numFmts/*")}
    codes = {number: _format_code(code) for number, code in (_BUILT_IN | custom).items()}
    used = (codes.get(style.get("numFmtId", "")) for style in styles.iterfind("{*}cellXfs/*"))
    return {str(index): code for index, code in enumerate(used) if code}


def _xlsx_cells(xml: bytes, found: Formats) -> Iterator[tuple[Place, Element]]:
    """Each cell with its place. One that does not give its place follows the one before."""
    row = 0
    for _, element in iterparse(io.BytesIO(xml)):
        if element.tag.endswith(("}row", "}col")):
            found.has_hidden |= element.get("hidden") in ("1", "true")
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 1)), 0
            for cell in element:
                column = _column_number(cell.get("r", "").rstrip("0123456789")) or column + 1
                yield (row - 1, column - 1), cell
            element.clear()


def _formats_of_xls(data: bytes, sheet: str) -> Formats:
    import xlrd

    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    except Exception as error:  # it has no common class for a damaged file
        raise ValueError(error) from error
    cells, found = book.sheet_by_name(sheet), Formats()
    codes = [_format_code(book.format_map[style.format_key].format_str or "") for style in book.xf_list]
    for row in range(cells.nrows):
        for column, cell in enumerate(cells.row(row)):
            if cell.ctype == xlrd.XL_CELL_NUMBER and codes[cell.xf_index]:
                found.codes[row][column] = codes[cell.xf_index]
    found.has_hidden = any(line.hidden for line in [*cells.rowinfo_map.values(), *cells.colinfo_map.values()])
    return found


def _formats_of_ods(archive: zipfile.ZipFile, sheet: str, end: Place) -> Formats:
    """A sheet's formats up to `end`, its last filled cell. Rows and cells may be repeated far past it."""
    found, row, is_wanted = Formats(), 0, False
    for event, element in iterparse(archive.open("content.xml"), ("start", "end")):
        tag = _name(element.tag)
        if tag == "table" and event == "start":
            is_wanted = _attributes(element).get("name") == sheet
        elif tag in ("table-row", "table-column") and event == "end":
            about = _attributes(element)
            found.has_hidden |= is_wanted and about.get("visibility", "visible") != "visible"
            if is_wanted and tag == "table-row":
                stop = min(row + int(about.get("number-rows-repeated", 1)), end[0] + 1)
                for each in range(row, stop):
                    _note_ods_row(element, each, end[1], found)
                row = stop
            element.clear()
    return found


def _note_ods_row(cells: Element, row: int, last_column: int, found: Formats) -> None:
    column = 0
    for cell in cells:
        about, text = _attributes(cell), cell.findtext("{*}p") or ""
        start, column = column, min(column + int(about.get("number-columns-repeated", 1)), last_column + 1)
        if about.get("value-type") == "percentage":
            found.codes[row] |= dict.fromkeys(range(start, column), "%")
        elif about.get("value-type") == "float" and re.fullmatch("0[0-9]+", text):
            found.codes[row] |= dict.fromkeys(range(start, column), "0" * len(text))
        if "formula" in about and "value-type" not in about and not len(cell):
            found.uncalculated.append((row, start))
        down, across = (int(about.get(f"number-{way}-spanned", 1)) - 1 for way in ("rows", "columns"))
        if down or across:
            found.merged.append(((row, start), (row + down, start + across)))


def layout(data: bytes, path: Path, reading: Reading, expected: Expected) -> Layout:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        if archive:
            _refuse_unreadable(archive, path)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        is_ods = archive is not None and "content.xml" in archive.namelist()
        sheet, notices = _chosen(book, path, reading, expected, with_merged=not is_ods)
        if archive and is_ods:
            found = _formats_of_ods(archive, sheet.name, sheet.end or (0, 0))
        else:
            found = _formats_of_xlsx(archive, sheet.name) if archive else _formats_of_xls(data, sheet.name)
            found.merged = sheet.merged_cell_ranges
    except (calamine.CalamineError, *_DAMAGE) as error:
        raise XshellError(
            f"{path} cannot be opened as a workbook: it is damaged, has a password or is another kind of "
            "file. Save it again as .xlsx or CSV."
        ) from error
    if found.uncalculated:
        row, column = found.uncalculated[0]
        raise XshellError(
            f"{path}, cell {_column_letters(column)}{row + 1}: its formula was never calculated. "
            "Open the workbook in a spreadsheet and save it again."
        )
    if found.has_hidden:
        notices.append("The sheet has hidden rows or columns. They are read like the others.")
    spans = _spans_by_row(found.merged, sheet.end or (0, 0))
    table = find_header(_filled_down(_records(sheet, found, path), spans), expected, reading.has_header)
    table.body, table.notices = _filled_across(table.body, spans), notices + table.notices
    return table


def _chosen(
    book: calamine.CalamineWorkbook, path: Path, reading: Reading, expected: Expected, with_merged: bool
) -> tuple[calamine.CalamineSheet, list[str]]:
    """The sheet that was named, else the visible one with the most expected headings or the most cells."""
    worksheets = [about for about in book.sheets_metadata if about.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [about.name for about in worksheets]
    hidden = [about.name for about in worksheets if about.visible != calamine.SheetVisibleEnum.Visible]
    if reading.sheet is None:
        wanted = [name for name in names if name not in hidden]
    elif not (wanted := [name for name in names if folded(name) == folded(reading.sheet)]):
        raise XshellError(f"{path} has no sheet {cited(reading.sheet)}. It has {listed(map(cited, names))}.")
    best, scores = None, {}
    for name in wanted:
        sheet = book.get_sheet_by_name(name, load_merged_cells=with_merged)
        if sheet.start:
            records = until_fault(_records(sheet, Formats(), path))
            scores[name] = _score(find_header(records, expected, reading.has_header))
            best = sheet if best is None or scores[name] > scores[best.name] else best
    matches, is_wide, size = scores[best.name] if best else (0, False, 0)
    if hidden and reading.sheet is None and not (matches or (is_wide and size)):
        raise XshellError(
            f"{path} has no table on a visible sheet, but {cited(hidden[0])} is hidden. "
            f'To read it, add --sheet "{hidden[0]}".'
        )
    if best is None:
        raise XshellError(f"{path} is empty." if reading.sheet is None else f"{path}: that sheet is empty.")
    others = [name for name, score in scores.items() if name != best.name and score[1]]
    others += hidden if reading.sheet is None else []
    notice = f"The sheet {cited(best.name)} is read. --sheet NAME reads {listed(map(cited, others), 'or')}."
    return best, [notice] if others else []


def _score(found: Layout) -> tuple[int, bool, int]:
    """A sheet's expected headings, whether it has several columns, and its size."""
    rows, names = len(found.sample), sum(map(bool, found.names))
    return found.matches if rows else 0, names > 1, min(rows, SAMPLE_ROWS // 2) * names


def _refuse_unreadable(archive: zipfile.ZipFile, path: Path) -> None:
    """Refuse .xlsb, and a small file that unpacks to gigabytes or spans them with a cell in a far corner."""
    if "xl/workbook.bin" in archive.namelist():
        raise XshellError(
            f"{path} is an .xlsb workbook, whose number formats cannot be read. Save it as .xlsx."
        )
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MB * 2**20:
        raise XshellError(
            f"{path} unpacks to more than the limit of {MAX_UNPACKED_MB} MB. Save the table as CSV."
        )
    for name in (name for name in archive.namelist() if "worksheets/" in name):
        columns, height = {b""}, 0
        for cell in _FILLED_CELL.finditer(archive.read(name)):
            columns.add(cell[1])
            height = max(height, int(cell[2]))
        if (width := max(_column_number(letters.decode()) for letters in columns)) * height > MAX_SHEET_CELLS:
            raise XshellError(
                f"{path} has a sheet of {height:,} rows by {width:,} columns, past the limit of "
                f"{MAX_SHEET_CELLS:,} cells. Delete any stray cell far from the table."
            )


def _records(sheet: calamine.CalamineSheet, found: Formats, path: Path) -> Iterator[Record]:
    """The rows as text, from column A on."""
    margin, row = [""] * (sheet.start or (0, 0))[1], 0
    rows: Iterable[Iterable[object]] = sheet.iter_rows(preserve_errors=True)
    try:
        for row, values in enumerate(rows, 1):
            codes = found.codes.get(row - 1, {})
            yield row, margin + [_text(value, codes.get(at)) for at, value in enumerate(values, len(margin))]
    except OverflowError as error:
        raise XshellError(
            f"{path}, row {row + 1}: a cell formatted as a date or time holds a number too large for one. "
            "Correct it, or format it as a number."
        ) from error


def _text(value: object, code: str | None) -> str:
    """A cell as a CSV would hold it under a percentage or padded format, but with all its digits."""
    if code and isinstance(value, int | float) and not isinstance(value, bool):
        if code == "%":
            return f"{as_cell(value * 100.0)}%"
        return as_cell(value).zfill(len(code) if value % 1 == 0 else 0)
    return value.value if isinstance(value, calamine.CellError) else as_cell(value)


def _spans_by_row(merged: list[tuple[Place, Place]], end: Place) -> Spans:
    spans = defaultdict(list)
    for (top, left), (bottom, right) in merged:
        for row in range(top, min(bottom, end[0]) + 1) if left <= end[1] else ():
            spans[row + 1].append((top + 1, left, right))
    return spans


def _filled_down(records: Iterator[Record], spans: Spans) -> Iterator[Record]:
    """The rows, with each merged cell repeated down its first column."""
    texts: dict[Place, str] = {}
    for row, cells in records:
        for top, left, _ in spans.get(row, ()):
            cells[left] = texts.setdefault((top, left), cells[left])
        yield row, cells


def _filled_across(body: Iterator[Record], spans: Spans) -> Iterator[Record]:
    """The rows, with merged cells repeated along them. One that is alone in its row is a heading."""
    for row, cells in body:
        wide = [(left, right) for _, left, right in spans.get(row, ()) if left < right]
        if len(wide) == 1 and sum(map(bool, cells)) == 1 and cells[wide[0][0]]:
            continue
        for left, right in wide:
            cells[left : right + 1] = [cells[left]] * len(cells[left : right + 1])
        yield row, cells
