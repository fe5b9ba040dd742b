"""Tables as other programs write them."""

import pytest

from tests.cases.rows import records
from xshell import files
from xshell.cases.header import Declared
from xshell.cases.reading import Reading
from xshell.cases.table import read_table
from xshell.cases.writing import appended
from xshell.errors import XshellError
from xshell.knowledge.statements import Kind

HEADER = ("mass", "colour", "ripe")
CASES = [(str(90 + 7 * n), ["red", "pale green"][n % 2], ["no", "yes"][n % 3 > 0]) for n in range(8)]
ATTRIBUTES = "@attribute mass real\n@ATTRIBUTE 'colour' {red, 'pale green'}\n@attribute ripe{no,yes}\n"


def lines(form):
    return "".join(form.format(*case, n=n) + "\n" for n, case in enumerate(CASES, 1))


BODY = lines("{},{},{}")
TABS = "mass\tcolour\tripe\n{}" + lines("{}\t{}\t{}")
EXPORTS = {
    "units": "mass,colour,ripe\ng,,\n" + BODY,
    "no units": "mass,colour,ripe\n-,,\n" + BODY,
    "descriptions": "mass,colour,ripe\nIn grams,Of the skin,By taste\n" + BODY,
    "Qualtrics": "mass,colour,ripe\nA,B,C\n" + ",".join(['"{""ImportId"":""QID""}"'] * 3) + "\n" + BODY,
    "SurveyMonkey": "mass,colour,ripe\nOpen-Ended Response,Response,Response\n" + BODY,
    "Orange": TABS.format("c\td\td\n\t\tclass\n"),
    "Orange in full": TABS.format("continuous\tred pale\\ green\tno yes\n\t\tclass\n"),
    "Orange with no flags": TABS.format("c\td\td\n\t\t\n"),
    "ARFF": f"% fruit\n\n@relation 'a b'\n{ATTRIBUTES}@data\n% first\n" + lines("{}, '{}', {} % seen"),
    "ARFF with tabs": f"@RELATION a\n{ATTRIBUTES}@DATA\n" + lines('{}\t"{}"\t{}'),
    "sparse ARFF": f"@relation a\n{ATTRIBUTES}@data\n"
    + lines("{{0 {}, 1 '{}', 2 {}}}").replace(", 2 no", ""),
    "aligned": "  mass  colour  ripe \n" + lines('  {:>4}  "{}"\t {} '),
}


@pytest.mark.parametrize("expected", [(), HEADER])
@pytest.mark.parametrize("program", EXPORTS)
def test_an_export_gives_its_cases_and_no_more(saved, program, expected):
    table = read_table(saved(EXPORTS[program]), expected=expected)
    assert (table.header, records(table)) == (HEADER, CASES)


@pytest.mark.parametrize("separator", ",;\t ")
def test_the_row_names_of_r_are_set_aside(saved, separator):
    text = '"mass"|"colour"|"ripe"\n' + lines('"r{n}"|{}|"{}"|"{}"')
    table = read_table(path := saved(text.replace("|", separator)))
    assert (table.header[1:], [case[1:] for case in records(table)]) == (HEADER, CASES)
    assert [field.declared for field in table.fields] == [Declared(role="ignored"), None, None, None]
    with pytest.raises(XshellError, match="not plain CSV"):
        appended(path, {"mass": "1"})


def test_a_heading_left_out_is_not_taken_for_row_names(saved):
    with pytest.raises(XshellError, match="4 cells under a header of 3"):
        read_table(saved("id,mass,colour\n" + lines("{n},{},{},{}")))


def test_declared_kinds_are_kept(saved):
    colours = Declared(Kind.CHOICE, ("red", "pale green"))
    assert read_table(saved(EXPORTS["ARFF"])).fields[1].declared == colours
    ripe = Declared(Kind.CHOICE, ("no", "yes"), "target")
    fields = read_table(saved(EXPORTS["Orange in full"])).fields
    assert [field.declared for field in fields] == [Declared(Kind.NUMBER), colours, ripe]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ATTRIBUTES, "lacks its"),
        ("@attribute bag relational\n@data\n", 'row 1: an attribute is .* not "relational"'),
        ("@attribute \n@data\n", "row 1: an attribute is"),
        (ATTRIBUTES + "@data\n1,red\n", "row 5: 2 values for 3"),
        (ATTRIBUTES + "@data\n1,red,no,{2}\n", "row 5: a case has a weight"),
        (ATTRIBUTES + "@data\n{7 red}\n", "row 5: braces hold pairs"),
    ],
)
def test_a_broken_arff_file_names_its_fault(saved, text, message):
    with pytest.raises(XshellError, match=message):
        read_table(saved(text))


def test_the_parts_of_a_survey_question_are_named(saved):
    table = read_table(
        saved("Respondent ID,Signs,,,Ill\n,Cough,Rash,Pain,Response\n11,Cough,,,Yes\n12,,Rash,,No\n")
    )
    assert table.header == ("Respondent ID", "Signs - Cough", "Signs - Rash", "Signs - Pain", "Ill")
    assert len(table) == 2


@pytest.mark.parametrize("first", ["heavy,red,no", "NA,blue,maybe", ">200,blue,maybe", "?,,"])
def test_an_odd_first_case_is_kept(saved, first):
    assert len(read_table(saved(f"mass,colour,ripe\n{first}\n{BODY}"))) == len(CASES) + 1


def test_a_known_word_keeps_its_row(saved):
    assert len(read_table(saved(f"mass,colour,ripe\nheavy,,\n{BODY}"), expected={"mass": ["heavy"]})) == 9
    losses = saved("loss,cost\nslight,40\npartial,60\nTotal,100\n")
    assert (len(read_table(losses)), len(read_table(losses, expected={"loss": ["total"]}))) == (2, 3)
    assert len(read_table(saved("loss,cost\nnone,0\npartial,100\ntotal,100\n"))) == 3
    assert len(read_table(saved("loss,cost,paid\nslight,40,no\npartial,60,yes\ntotal,100,yes\n"))) == 3


@pytest.mark.parametrize("form", ["{},{},{}", '{} "{}" {}'])
def test_with_no_header_every_row_is_a_case(saved, form):
    table = read_table(saved(lines(form)), Reading(has_header=False))
    assert (table.header, records(table)) == (("column-1", "column-2", "column-3"), CASES)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", "цвет,красный,зелёный"),
        ("cp1250", "barva,příliš červená,žluťoučká"),
        ("cp1253", "χρώμα,κόκκινο,πράσινο"),
        ("cp1252", "qualité,très bonne,médiocre"),
    ],
)
def test_a_code_page_is_read_with_a_notice(saved, encoding, words):
    name, *values = words.split(",")
    table = read_table(saved(f"{name},n\n{values[0]},1\n{values[1]},2\n".encode(encoding)))
    assert (table.header[0], table.columns[0]) == (name, values)
    assert encoding in table.notices[0] and "--encoding" in table.notices[0]


def test_an_accent_far_down_is_weighed(saved):
    table = read_table(saved(("a,b\n" + "good,1\n" * 50_000 + "très médiocre,2\n").encode("cp1252")))
    assert table.columns[0][-1] == "très médiocre"
    assert '"très"' in table.notices[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_knowledge_base_with_any_one_accent_reads_back(saved, encoding):
    for letter in bytes(range(128, 256)).decode("cp1252", "ignore"):
        for text in (f'ask a "{letter}?"\n', f"ask caf{letter}"):
            assert files.read_text(saved(text.encode(encoding)), 1) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ['title "a\x1b[2J"', 'title "é\x1b\x07"', "name,town\nOTTO,Zürich\n"])
def test_text_is_not_taken_for_a_binary_file(saved, text, encoding):
    assert files.read_text(saved(text.encode(encoding)), 1) == text
