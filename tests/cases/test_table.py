import codecs
import zipfile

import openpyxl
import pytest

from tests.cases.rows import records
from xshell import files
from xshell.cases import table as tables
from xshell.cases import workbook as workbooks
from xshell.cases.reading import Reading
from xshell.cases.table import read_table
from xshell.errors import XshellError

CLEAN = "mass,côté,kind\n12,été,kite\n7,none,jet\n9,,kite\n"
CELLS = [("12", "été", "kite"), ("7", "none", "jet"), ("9", "", "kite")]
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "separator line": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Survey\n\n" + CLEAN,
    "title with a comma": "Survey, 2024\n" + CLEAN,
    "title with commas above semicolons": "Kites, jets, and more\n" + CLEAN.replace(",", ";"),
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "export details": "By:,Ann,\nOn:,Monday,\n" + CLEAN,
    "comments": "# kites, jets, gliders\n" + CLEAN + "# the end\n",
    "group headings": "Inputs,,Result\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n \n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after each case": "mass,côté,kind\n12,été,kite,\n7,none,jet,\n9,,kite,\n",
    "spaces": CLEAN.replace(",", " \xa0, \u200b"),
    "quotes": '"mass", "côté", "kind"\n"12" ,"été","kite"\n7,none,jet\n9,"",kite\n',
    "joined files": CLEAN.replace("7,", "mass,côté,kind\n7,"),
    "totals": CLEAN + "28,,Total\n",
    "ruled line": CLEAN.replace("kind\n", "kind\n---,---,---\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("expected", [(), ("Mass", "kind")])
@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(saved, way, expected):
    table = read_table(saved(SAVED[way]), expected=expected)
    assert (table.header, records(table)) == (("mass", "côté", "kind"), CELLS)


def test_rows_are_numbered_as_a_spreadsheet_does(saved):
    table = read_table(saved('Title\n\na,b\n1,"two\nlines"\n\n3,4\n'))
    assert (table.rows.tolist(), table.columns[1]) == ([4, 6], ["two\nlines", "4"])


def test_a_short_row_is_padded_with_a_notice(saved):
    table = read_table(saved("a,b,c\n1,2,3\n4,5\n"))
    assert table.columns[2] == ["3", ""]
    assert "row 3" in table.notices[0]


def test_a_column_with_no_name_does_not_hide_the_header(saved):
    assert read_table(saved(",a,b\n0,x,y\n1,z,w\n2,x,w\n")).header == ("column 1", "a", "b")
    assert read_table(saved("a,b,\nx,y,\nz,w,see me\nx,w,\n")).header == ("a", "b", "column 3")


def test_a_case_whose_value_is_total_is_kept(saved):
    assert len(read_table(saved("damage,cost\nslight,2\nslight,3\ntotal,90\n"))) == 3


def test_one_column_keeps_its_decimal_commas(saved):
    assert read_table(saved("x\n1,5\n2,5\n3\n"), expected=["x"]).columns == (["1,5", "2,5", "3"],)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("a,b\n", "no cases under its header"),
        ("a,b\n1,2\n1,5,3\n4,5\n", "row 3: 3 cells under a header of 2"),
        ('a,b\n1,2\n"3,4\n5,6\n', "row 3: a double quote is never closed"),
        ('a,b\n"1,2\n3,4\n"5,6\n7,8\n', "row 2: a double quote is never closed"),
        ('a,b\n1,2\n3,"4', "row 3: a double quote is never closed"),
        ('"a,b\n1,2\n', "row 1: a double quote is never closed"),
        ("a,b\n1,2\n3," + "x" * 200_000, "row 3: a cell is longer than the limit"),
        (b"\x89PNG\r\n\x1a\n" + bytes(40), "is not text"),
        (b"PK\x03\x04 and no more", "cannot be opened as a workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "cannot be opened as a workbook"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_broken_table_names_its_fault(saved, content, message):
    with pytest.raises(XshellError, match=message):
        read_table(saved(content))


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(saved, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 2)
    with pytest.raises(XshellError, match="limit"):
        read_table(saved(CLEAN))


def test_the_table_is_found_on_a_later_sheet(workbook):
    rows = [[], [None, "Survey"], [None, "mass", "ok"], [None, 4.0, True], [], [None, 0.1 + 0.2, "#DIV/0!"]]
    table = read_table(workbook(notes=[["Read me"], ["first"], ["or not"]], blank=[], cases=rows))
    assert (table.header, table.rows.tolist()) == (("mass", "ok"), [4, 6])
    assert records(table) == [("4", "TRUE"), ("0.3", "#DIV/0!")]


def test_expected_headings_choose_the_sheet(workbook):
    path = workbook(prices=[["item", "price"], *[["nail", 1]] * 9], cases=[["mass", "ok"], [1, "yes"]])
    assert read_table(path).header == ("item", "price")
    table = read_table(path, expected=["mass"])
    assert table.header == ("mass", "ok")
    assert '"cases" is read' in table.notices[0]


def test_a_cell_in_the_far_corner_is_refused_before_it_fills_the_memory(workbook):
    book = openpyxl.load_workbook(path := workbook(cases=[["a", "b"], [1, 2]]))
    book.active["XFD1048576"] = "stray"
    book.save(path)
    with pytest.raises(XshellError, match="1,048,576 rows by 16,384 columns"):
        read_table(path)


def test_a_workbook_that_unpacks_past_the_limit_is_refused(workbook, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_MB", 1)
    with zipfile.ZipFile(path := workbook(cases=[["a"], [1]]), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(2**21))
    with pytest.raises(XshellError, match="unpacks to more than the limit"):
        read_table(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["", "a", "é", "ça;où\n1;2", "°C,µg,±,½,§§§", "€5 – “x”", "# coding: cp1252\né"]
)
def test_short_texts_decode(saved, text, encoding):
    assert files.read_text(saved(text.encode(encoding)), 1) == text


@pytest.mark.parametrize("text", ["Ã©", "¤¤¤¤¦¦¦", "名,類\n山,川", "é\x1b\x07\x01,ÀÉÎÕÜ", "½¾" * 400])
def test_valid_utf8_is_never_taken_for_cp1252(saved, text):
    assert files.read_text(saved(text), 1) == text


@pytest.mark.parametrize(
    "encoding", ["cp1251", "KOI8-R", "shift_jis", "utf-16-le", "UTF8", "utf-8-sig", "utf-32"]
)
def test_a_named_encoding_is_used(saved, encoding):
    assert read_table(saved("цвет,b\nда,2\n".encode(encoding)), Reading(encoding)).columns[0] == ["да"]


def test_a_wrong_encoding_is_named(saved):
    with pytest.raises(XshellError, match="klingon"):
        read_table(saved(CLEAN), Reading("klingon"))
    with pytest.raises(XshellError, match="utf-8"):
        read_table(saved(CLEAN.encode("cp1252")), Reading("utf-8"))
