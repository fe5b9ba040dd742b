import zipfile

import openpyxl
import pytest

import xshell
from tests.cases.rows import records
from xshell.cases.reading import Reading
from xshell.cases.table import read_table
from xshell.errors import XshellError

FORMATTED = [("cat", "85%", "02134", "12"), ("cat", "-7.25%", "10001", "3")]


def changed(path, change):
    book = openpyxl.load_workbook(path)
    change(book)
    book.save(path)
    return path


def xlsx(path):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in [[], ["family", "share", "zip", "n"], ["cat", 0.85, 2134, 12], [None, -0.0725, 10001, 3]]:
        sheet.append([None, *row])
    for cell, code in {"C3": "0%", "C4": "0.0%;[Red]-0.0%", "D3": "00000", "E3": '0" %"'}.items():
        sheet[cell].number_format = code
    sheet.merge_cells("B3:B4")
    book.save(path)


def xls(path):
    xlwt = pytest.importorskip("xlwt")
    book = xlwt.Workbook()
    sheet = book.add_sheet("cases")
    for column, name in enumerate(["family", "share", "zip", "n"], 1):
        sheet.write(1, column, name)
    sheet.write_merge(2, 3, 1, 1, "cat")
    for row, values in enumerate([(0.85, 2134, 12), (-0.0725, 10001, 3)], 2):
        for column, (value, code) in enumerate(zip(values, ["0%", "00000", "0.00"], strict=True), 2):
            sheet.write(row, column, value, xlwt.easyxf(num_format_str=code))
    book.save(path)


def ods(path):
    def cell(kind, value, text, more=""):
        attributes = f'office:value-type="{kind}" {more}' + (f' office:value="{value}"' if value else "")
        return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"

    rows = [
        [cell("string", "", name) for name in ["family", "share", "zip", "n"]],
        [cell("string", "", "cat", 'table:number-rows-spanned="2"'), cell("percentage", 0.85, "85 %")],
        ["<table:covered-table-cell/>", cell("percentage", -0.0725, "-7%")],
    ]
    rows[1] += [cell("float", 2134, "02134"), cell("float", 12, "12")]
    rows[2] += [cell("float", 10001, "10001"), cell("float", 3, "3")]
    empty = '<table:table-row table:number-rows-repeated="{}"><table:table-cell/></table:table-row>'
    body = "".join(f"<table:table-row><table:table-cell/>{''.join(row)}</table:table-row>" for row in rows)
    spaces = [
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    ]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
            f'<table:table table:name="cases">{empty.format(1)}{body}{empty.format(10**6)}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_cells_read_as_a_csv_would_hold_them(tmp_path, write):
    write(path := tmp_path / f"cases.{write.__name__}")
    table = read_table(path)
    assert (records(table), table.rows.tolist()) == (FORMATTED, [3, 4])
    kb = xshell.read('ask share "In %?" from -100 to 100\nconclude high\nIF share > 70 THEN high\n')
    assert [decision.findings["high"].value for decision in xshell.decide(kb, path)] == [True, False]


def test_merged_titles_headings_and_banners_are_not_cases(workbook):
    rows = [["Survey"], ["id", "Signs"], [None, "cough", "rash"], ["Ward A"], [1, "no"], [2, "yes", "no"]]
    spans = ["A1:C1", "A2:A3", "B2:C2", "A4:C4", "B5:C5"]
    table = read_table(changed(workbook(cases=rows), lambda book: list(map(book.active.merge_cells, spans))))
    assert (table.header, records(table)) == (
        ("id", "cough", "rash"),
        [("1", "no", "no"), ("2", "yes", "no")],
    )


def test_a_formula_that_was_never_calculated_is_named(workbook):
    with pytest.raises(XshellError, match="cell B3: its formula was never calculated"):
        read_table(workbook(cases=[["a", "b"], [1, 2], [2, "=A3*2"]]))


def test_a_number_too_large_for_a_date_is_named(workbook):
    path = workbook(cases=[["a", "b"], ["x", 1], ["y", 1e15]])
    with pytest.raises(XshellError, match="row 3: a cell formatted as a date or time"):
        read_table(changed(path, lambda book: setattr(book.active["B3"], "number_format", "[h]:mm")))


def test_a_sheet_is_chosen_by_name_even_if_hidden(workbook):
    path = workbook(cover=[["hello"]], Cases=[["a", "b"], [1, 2]])
    changed(path, lambda book: setattr(book["Cases"], "sheet_state", "hidden"))
    with pytest.raises(XshellError, match='add --sheet "Cases"'):
        read_table(path)
    assert read_table(path, Reading(sheet="cases")).header == ("a", "b")
    with pytest.raises(XshellError, match=r'no sheet "log". It has "cover" and "Cases"'):
        read_table(path, Reading(sheet="log"))


def test_hidden_rows_are_read_with_a_notice(workbook):
    path = workbook(cases=[["a", "b"], [1, 2], [3, 4]])
    table = read_table(changed(path, lambda book: setattr(book.active.row_dimensions[2], "hidden", True)))
    assert len(table) == 2 and "hidden rows" in table.notices[0]
