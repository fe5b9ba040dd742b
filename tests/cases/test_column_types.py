"""Columns as exports hold them: read as a person would, and alike by the knowledge base learned from them."""

import random

import pytest

from xshell.cases.guessing import guess_cases
from xshell.cases.header import Declared
from xshell.cases.matching import read_cases
from xshell.cases.reading import Reading
from xshell.cases.table import read_table
from xshell.errors import XshellError
from xshell.knowledge.answers import Bound
from xshell.knowledge.reading import assemble, read
from xshell.knowledge.statements import Kind

ROWS = range(60)
AGES = [18 + 7 * row % 70 + row % 3 for row in ROWS]
SALARIES = random.Random(0).sample(range(20_000, 99_000), len(ROWS))
TEMPERATURES = [36 + row % 41 / 10 for row in ROWS]


def cycled(*cells):
    return [cells[row % len(cells)] for row in ROWS]


@pytest.fixture
def table(saved):
    def save(separator=",", **columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        return saved("".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in rows))

    return save


@pytest.fixture
def learned(table):
    """The cases guessed from one column beside two plain ones, checked against matching the same table."""

    def guess(cells, name="it", reading=None, outcomes=None, **options):
        others = {"other": "abc" * len(cells), "class": outcomes or "pq" * len(cells)}
        path = table(**{name: cells}, **{key: column[: len(cells)] for key, column in others.items()})
        cases = guess_cases(path, reading=reading or Reading(), **options)
        kb = read(assemble(column.variable for column in cases.inputs + cases.targets).text)
        matched = read_cases(kb, path, reading or Reading())
        assert all(matched.answers(case) == cases.answers(case) for case in range(len(cases)))
        return cases

    return guess


def answers(cases, name="it"):
    return [cases.answers(case)[name] for case in range(len(cases))]


YES_NO = read("ask fever\nask rash")
CRP = read("ask crp from 0 to 500")


def test_a_signed_one_makes_zero_dont_know(table):
    path = table(fever=["+1"], rash=[0])
    assert read_cases(YES_NO, path).answers(0) == {"fever": True, "rash": None}
    assert read_cases(YES_NO, path, Reading(zero="no")).answers(0)["rash"] is False
    path = table(fever=[1], rash=[0])
    assert read_cases(YES_NO, path, Reading(zero="unknown")).answers(0)["rash"] is None


@pytest.mark.parametrize("stray", ["-1", "+1", "−1"])
def test_a_stray_sign_among_bits_stops_the_reading(table, learned, stray):
    cells = [stray, *cycled(0, 1)]
    with pytest.raises(XshellError, match=r"column it, row 2: .* --zero no or --zero unknown"):
        learned(cells)
    with pytest.raises(XshellError, match="column fever, row 2"):
        read_cases(YES_NO, table(fever=cells))
    assert answers(learned(cells, reading=Reading(zero="no")))[1:3] == [False, True]


def test_signs_in_common_use_are_no_strays(table, learned):
    assert answers(learned(cycled(1, 0, 0, -1)))[:4] == [True, None, None, False]
    assert answers(read_cases(YES_NO, table(fever=["+1", *cycled(0)])), "fever")[:2] == [True, None]


@pytest.mark.parametrize(
    ("cells", "separator", "mark"),
    [
        (["1.200", "3.400", "950"], "\t", "comma"),
        (["1.234", "950"], ",", "comma"),
        (["1,200", "950"], ";", "point"),
        (["1.200 €", "3.400 €"], ",", "comma"),
    ],
)
def test_three_decimals_that_may_be_thousands_stop_the_reading(table, cells, separator, mark):
    path = table(separator, crp=cells, note="abc"[: len(cells)])
    with pytest.raises(XshellError, match=f"column crp, row 2: .* --decimal {mark} for the first"):
        read_cases(CRP, path)
    assert read_cases(CRP, path, Reading(decimal=mark)).answers(0)["crp"] >= 1200


def test_a_dollars_comma_groups_thousands_in_any_file(table, workbook):
    for path in (workbook(cases=[["crp", "note"], ["$51,190", "a"]]), table("\t", crp=["$51,190"], note="a")):
        assert read_cases(CRP, path).answers(0) == {"crp": 51190}


@pytest.mark.parametrize(
    ("cell", "bound"),
    [
        (">200", Bound(">", 200)),
        ("< 0,5", Bound("<", 0.5)),
        ("≥5", Bound(">=", 5)),
        ("<=5", Bound("<=", 5)),
        ("90+", Bound(">=", 90)),
        ("Over 90", Bound(">", 90)),
        ("90 or more", Bound(">=", 90)),
    ],
)
def test_a_bound_is_kept_and_counts_as_a_number_within_it(table, learned, cell, bound):
    assert read_cases(CRP, table(crp=[cell], note="a")).answers(0) == {"crp": bound}
    cases = learned([cell] * 100 + AGES)
    value = cases.inputs[0].values[0]
    assert cases.answers(0)["it"] == bound and not cases.notices
    assert {">": value > bound.number, "<": value < bound.number}.get(bound.comparison, value == bound.number)


def test_a_bound_may_carry_the_columns_unit(learned):
    assert answers(learned([">200 mg", *(f"{age} mg" for age in AGES)]))[:2] == [Bound(">", 200), 18]


def test_a_bound_stays_with_its_case_when_others_are_left_out(table):
    cases = guess_cases(table(it=[1, ">200", *AGES], kind=["", "p", *cycled("p", "q")]))
    assert cases.inputs[0].labels == {0: Bound(">", 200)}


@pytest.mark.parametrize(
    ("code", "count", "others"),
    [
        (-999, 1, TEMPERATURES),
        ("-999.0", 9, TEMPERATURES),
        (-99, 2, SALARIES),
        (999, 2, AGES),
        (99, 4, cycled(1, 2, 3, 4, 5)),
        (-1, 5, AGES),
    ],
)
def test_a_sentinel_is_dont_know(learned, code, count, others):
    cases = learned([code] * count + others)
    assert answers(cases) == [None] * count + others
    assert "code for don't know" in cases.notices[0]
    assert answers(learned([code] * count + others, kinds={"it": "number"}))[0] == float(code)


@pytest.mark.parametrize(
    "cells",
    [
        [99, 99, 99, *AGES],
        [-1, -1, -1, *cycled(*range(12))],
        [-1, *AGES],
        [-99, *(age * 5 - 180 for age in AGES)],
        [999, 999, *(age * 6 for age in AGES)],
        [1, 2, 99],
        cycled(9, 19, 29, 99),
        SALARIES,
        [f"{7 * row % 24:02}" for row in ROWS],
        [f"{row % 25 * row % 25 * 40:05}" for row in ROWS] + [f"{age:05}" for age in AGES],
    ],
)
def test_measurements_that_look_like_codes_are_kept(learned, cells):
    assert answers(learned(cells)) == list(map(float, cells))


def test_minus_999_is_missing_among_words_too(learned):
    assert answers(learned(cycled("yes", 0, -999)))[:3] == [True, False, None]
    assert answers(learned(cycled("red", "blue", -999)))[:3] == ["red", "blue", None]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [(["($3,257)", "$.50"], [-3257, 0.5]), (["USD 8,514.20", "USD 3"], [8514.2, 3]), (["R$ 7,50"], [7.5])],
)
def test_money(learned, cells, numbers):
    unit = "".join(filter(lambda c: c.isalpha() or c == "$", cells[0]))
    assert answers(learned(cells + [f"{unit}{age}" for age in AGES]))[: len(cells)] == numbers


def test_a_files_declarations_are_followed(table):
    found = read_table(
        table(kind="pqpq", grade=[1, 2, 3, 1], ok=[0, 1, 1, 0], step=[1, 2, 3, 4], note="aabb")
    )
    kinds = {
        0: Declared(Kind.CHOICE, role="target"),
        1: Declared(Kind.CHOICE, ("3", "2", "1")),
        2: Declared(Kind.CHOICE, ("0", "1")),
        3: Declared(Kind.NUMBER),
        4: Declared(role="ignored"),
    }
    for field in found.fields:
        field.declared = kinds[field.place]
    cases = guess_cases(found)
    assert [target.name for target in cases.targets] == ["kind"]
    assert cases.answers(0) == {"grade": "1", "ok": False, "step": 1}
    assert cases.inputs[0].variable.options == ("3", "2", "1")


def test_a_lone_sentinel_is_told_by_the_questions_range(table):
    assert answers(read_cases(CRP, table(crp=[-999, 600, -1], note="abc")), "crp") == [None, 600, -1]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("it", ("02134", "30301", "90210")),
        ("Zip", ("10001", "30301", "90210")),
        ("postal_code", ("1000", "7500", "9000")),
        ("store_id", ("3", "17", "40")),
    ],
)
def test_codes_are_a_choice_that_keeps_its_zeros(learned, name, cells):
    assert learned(cycled(*reversed(cells)), name).inputs[0].variable.options == cells


def test_lines_of_code_are_a_quantity(learned):
    assert learned(AGES, "lines of code").inputs[0].variable.kind is Kind.NUMBER


@pytest.mark.parametrize(
    ("name", "cells", "cause"),
    [
        ("it", [f"PC {n}" if n % 4 == 0 else n for n in SALARIES], "identifiers"),
        ("patient_id", [100 + row // 2 * 7 for row in ROWS], "identifiers"),
        ("Unnamed: 0", [n // 100 for n in SALARIES], "row numbers"),
        ("", random.Random(0).sample(range(99), 60), "row numbers"),
        ("it", [f"{1 + row % 28:02}/03/2024" for row in ROWS], "dates"),
        ("it", [f"{row % 24}:30" for row in ROWS], "dates"),
        ("it", [f"{1 + row % 28} Mar" for row in ROWS], "dates"),
    ],
)
def test_labels_of_rows_are_set_aside(learned, name, cells, cause):
    cases = learned(cells, name)
    assert [column.name for column in cases.inputs] == ["other"] and cause in cases.notices[0]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("fault", cycled(404, 101, 205), Kind.CHOICE),
        ("error_code", cycled(200, 400, 500), Kind.CHOICE),
        ("label", cycled(*range(26)), Kind.CHOICE),
        ("chiffre", list(range(10)), Kind.CHOICE),
        ("dose", cycled(50, 100, 200), Kind.NUMBER),
        ("price", SALARIES, Kind.NUMBER),
    ],
)
def test_a_target_of_whole_numbers(learned, name, cells, kind):
    assert learned(cells, name, targets=[name]).targets[0].variable.kind is kind


def test_a_likelier_target_is_named_only_beside_a_default(table):
    path = table(Class="pqpq", smell="aabb", habitat="wgww")
    assert guess_cases(path).likelier_target == "Class"
    assert not guess_cases(path, ["habitat"]).likelier_target
    assert not guess_cases(table(Class="pqpq", outcome="wgww")).likelier_target


@pytest.mark.parametrize("tick", ["x", "X", "✓", "✔️"])
def test_ticks_are_yes_and_blanks_no(learned, table, tick):
    assert answers(learned(cycled(tick, "", "?")))[:3] == [True, False, None]
    cases = read_cases(YES_NO, table(fever=[tick], rash=[""]))
    assert cases.answers(0) == {"fever": True, "rash": False}


def test_ticks_beside_crosses_are_read_alike_when_learned(table):
    path = table(a=cycled("✓", "✗"), b=cycled("✓", "", ""), kind=cycled("p", "q"))
    cases = guess_cases(path)
    kb = read(assemble(column.variable for column in cases.inputs).text)
    assert answers(read_cases(kb, path), "b") == answers(cases, "b") == cycled("✓", *["no (blank)"] * 2)


def test_a_blank_is_dont_know_where_the_table_has_a_word_for_no(learned, table):
    assert answers(learned(cycled("✓", "✗", "")))[:3] == [True, False, None]
    assert read_cases(YES_NO, table(fever="xx", rash=["no", ""])).answers(1)["rash"] is None
    assert read_cases(YES_NO, table(fever=["yes"], rash=[""])).answers(0)["rash"] is None
    assert learned(cycled("x", "o", "")).inputs[0].variable.options == ("x", "o")


@pytest.mark.parametrize("word", ["Yes", "1"])
def test_a_column_of_yes_or_nothing_is_learned_from(learned, word):
    assert answers(learned(cycled(word, "", "?")))[:3] == [word, "no (blank)", None]


def test_letter_case_that_bears_on_the_outcome_stops_the_reading(learned):
    cells, outcomes = cycled("RR", "Rr", "rr"), cycled("p", "p", "q")
    with pytest.raises(XshellError, match=r'"RR", "Rr" and "rr" differ .* --case keep or --case merge'):
        learned(cells, outcomes=outcomes)
    kept = learned(cells, outcomes=outcomes, reading=Reading(case="keep"))
    assert answers(kept)[:3] == ["RR (1)", "Rr (2)", "rr (3)"]
    merged = learned([*cells, "none"], outcomes=[*outcomes, "p"], reading=Reading(case="merge"))
    assert merged.inputs[0].variable.options == ("RR", "none")


def test_careless_letter_case_is_merged(learned):
    rng = random.Random(0)
    for _ in range(10):
        cells = [rng.choice([word, word.upper(), word.title()]) for word in cycled("red", "blue")]
        assert len(learned(cells).inputs[0].variable.options) == 2


@pytest.mark.parametrize(
    "options",
    [
        "Strongly disagree|Disagree|Neither agree nor disagree|Somewhat agree|Agree|Strongly agree|Other",
        "very_low|low|medium|high",
        "Never|Rarely|Sometimes|Often|Always",
        "Very poor|Poor|Fair|Good|Very good|Excellent",
        "<18|18-64|65+",
        "Under $5,000|$5,000-$9,999|$10k-$50k|Over $50k",
        "0-4|5-9|10-14|100+",
        "1|2|3|4+",
    ],
)
def test_scales_and_bands_keep_their_own_order(learned, options):
    options = tuple(options.split("|"))
    assert learned(cycled(*options[::-1])).inputs[0].variable.options == options
