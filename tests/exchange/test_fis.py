import math

import numpy as np
import pytest

from tests.fuzzy.plain import TIPPER
from xshell.engines import load
from xshell.errors import XshellError
from xshell.exchange.fis import read_fis, write_fis
from xshell.exchange.fis.reading import SHAPES
from xshell.fuzzy.system import System
from xshell.knowledge.fuzzy_checks import PARAMETERS
from xshell.knowledge.reading import read

FAN = """% made for these tests
[System]
Name='fan'
Type='mamdani'
NumInputs=2
NumOutputs=1
NumRules=7
AndMethod='prod'
DefuzzMethod='centroid'

[Input1]
Name='dV*'
Range=[-pi/4 3 * pi]
MF1='low':'trimf',[0 0 4 0]
MF2='low':'trimf',[0, 4, 4]

[Input2]
Name = 'room temp'
Range = [0 40]
MF1='warm':'linsmf',[20 30]

[Output1]
Name='speed'
Range=[0 100]
MF1='slow':'trimf',[0 20 40]
MF2='fast':'trimf',[60 80 100]

[Rules]
1 -1, 1 (0.5) : 1
2 1, -2 (1) : 2
0 1, 2 (1) : 1  % any dV*
"""


def test_a_file_as_people_write_it():
    kb = read_fis(FAN.replace("\n", "\r\n"))
    assert kb.text.splitlines()[-3:] == [
        'IF "dV*" is low AND "room temp" is not warm THEN speed is slow (0.5)',
        'IF "dV*" is low-2 OR "room temp" is warm THEN NOT speed is fast',
        'IF "room temp" is warm THEN speed is fast',
    ]
    assert list(map(float, kb.inputs["dV*"].range)) == [-math.pi / 4, 3 * math.pi]
    assert kb.settings["and"] == "product"
    assert read_fis(write_fis(read(kb.text))).inputs == kb.inputs


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[0 0 4 0]", "[4 0 0]", "line 14: the corners"),
        ("[0 0 4 0]", "[0 4]", "line 14: 'trimf' takes 3 numbers"),
        ("[0 0 4 0]", "[0 1 system('ls')]", "line 14: .*not a finite number"),
        ("[0 0 4 0]", "[0 1 1/0]", "line 14: .*past the limit"),
        ("'linsmf'", "'custom'", "line 20: 'custom' is not one of MATLAB's"),
        ("[0 40]", "[40 40]", "line 19: the range of room temp is empty"),
        ("Range = [0 40]", "", "line 17: room temp needs a range"),
        ("'prod'", "'einstein'", "line 8: AndMethod 'einstein'"),
        ("'mamdani'", "'tsukamoto'", "line 4: .*not 'tsukamoto'"),
        ("NumInputs=2", "NumInputs=3", r"line 5: the section \[Input3\] is missing"),
        ("NumRules=7", "TypeReductionMethod='km'", "line 7: this is a type-2"),
        ("Range=[0 100]", "LockRange=1\nRange=[0 100]", "line 24: `lockrange=1`"),
        ("1 -1, 1", "3 -1, 1", r"line 29: this rule names set 3 of dV\*"),
        ("1 -1, 1", "1.2 -1, 1", "line 29: 1.2 is a hedge"),
        ("1 -1, 1", "1, 1 1", "line 29: a rule needs a number for each of 2 inputs"),
        ("(0.5)", "(2)", "line 29: .*from 0 to 1"),
        ("[System]", "", r"no \[System\]"),
    ],
)
def test_what_is_wrong_or_beyond_matlab_is_refused_with_its_line(old, new, message):
    with pytest.raises(XshellError, match=message):
        read_fis(FAN.replace(old, new), "fan.fis")


def test_every_shape_has_a_matlab_name():
    assert set(SHAPES.values()) == set(PARAMETERS)


@pytest.mark.parametrize(
    ("line", "what"),
    [
        ("conclude rude", "the yes/no conclusion rude"),
        ("ask wine from 0 to 1 if food > 1", "the guard on wine"),
        ("IF food > 3 THEN tip is cheap", "the comparison on food"),
        ("IF food is one of (rancid, delicious) THEN tip is cheap", "two conditions on food"),
        ("IF NOT (food is rancid AND service is poor) THEN tip is cheap", "NOT before a bracket"),
        ("IF food is rancid AND (service is poor OR service is good) THEN tip is cheap", "AND and OR"),
    ],
)
def test_what_a_fis_file_cannot_hold_is_named(line, what):
    with pytest.raises(XshellError, match=f"line 17: a .fis file cannot hold {what}"):
        write_fis(read(TIPPER + line))


TREE = """
model sugeno
ask hot
ask kind one of a, b, c, d
ask x from 0 to 1
conclude class one of p, q
conclude fine
conclude y from 0 to 9
set x is low falling (0, 1)
IF kind is not a AND kind is not b AND x is low THEN class is p = 0.7 AND class is q = 0.3 AND fine AND y = 2
IF kind is not c AND NOT hot THEN class is q AND NOT fine AND y = 1 + 2 * hot - x
IF kind is a OR hot THEN class is p AND fine = 0.4 + 0.2 * x AND y = 3
"""


def test_choices_and_yes_or_no_are_written_as_numbers():
    kb, generator = read(TREE), np.random.default_rng(0)
    rows = {
        "hot": generator.uniform(-1, 1, 99),
        "kind": generator.integers(0, 4, 99),
        "x": generator.random(99),
    }
    expected = System(kb).run({name: column * 1.0 for name, column in rows.items()}).values
    notes = []
    found = System(read_fis(write_fis(kb, notes.append))).evaluate(rows | {"kind": rows["kind"] + 1})
    assert list(found) == ["class-p", "class-q", "fine", "y"]
    np.testing.assert_allclose(list(found.values()), np.concatenate([expected[n] for n in kb.conclusions]))
    assert "kind is written as a number: 1 for a, 2 for b, 3 for c and 4 for d." in notes


def test_a_sugeno_output_index_of_0_is_the_value_0_as_in_matlab():
    head = "[System]\nType='sugeno'\n[Input1]\nName='x'\nRange=[0 10]\nMF1='low':'trimf',[0 0 10]\n"
    head += "[Output1]\nName='a'\nRange=[0 100]\nMF1='m':'constant',[80]\n"
    head += "[Output2]\nName='b'\nRange=[0 100]\nMF1='m':'constant',[50]\n"
    text = f"{head}[Rules]\n1, 1 0 (1) : 1\n-1, 0 1 (1) : 1\n"
    assert System(read_fis(text)).evaluate({"x": 5}) == {"a": 40, "b": 25}
    assert System(read_fis(f"{text}0, 0 0 (1) : 1")).evaluate({"x": 5}) == {"a": 20, "b": 12.5}


@pytest.mark.parametrize(
    ("text", "what"),
    [
        (f"{TREE}IF hot THEN y = 1", "line 13: .* a rule that leaves out class-p"),
        (TIPPER.replace("(0, 5, 10)", "(6, 6, 6)"), "line 11: .* `tip is cheap`, which is too narrow"),
        (
            TIPPER.replace("0 to 30", "-30 to 30").replace("(0, 5", "(-9, 5") + "use defuzzifier som",
            "line 11: .* the defuzzifier som where `tip is cheap` reaches below 0",
        ),
    ],
)
def test_what_another_engine_would_read_differently_is_refused(text, what):
    with pytest.raises(XshellError, match=what):
        write_fis(read(text))


def test_more_centres_than_the_grid_can_keep_apart_are_refused():
    rules = (
        f"set tip is s{n} gaussian (1, {n / 10})\nALWAYS tip is s{n}\nALWAYS tip is s{n}\n"
        for n in range(300)
    )
    with pytest.raises(XshellError, match="so many centres"):
        write_fis(read(f"{TIPPER}use defuzzifier centres\n{''.join(rules)}"))


def test_ramps_are_written_as_trapezoids_and_come_back():
    kb = read(
        TIPPER.replace("trapezoid (0, 0,", "falling (").replace("trapezoid (7, 9, 10, 10", "rising (7, 9")
    )
    assert write_fis(kb).count("trapmf") == 2
    assert read_fis(write_fis(kb)).sets == kb.sets


def test_a_quote_in_a_name_cannot_end_its_string():
    text = write_fis(read(TIPPER.replace("food", "\"x';disp(1);'\"")))
    assert "Name='x’;disp(1);’'" in text


def test_the_public_files_match_their_references_before_and_after_a_round_trip(shared):
    references = sorted((shared / "fis").glob("*.expected.csv"))
    assert len(references) == 38
    refused = {}
    for reference in references:
        original = load(reference.with_name(reference.name.replace(".expected.csv", ".fis")))
        table = np.loadtxt(reference, delimiter=",", skiprows=1, encoding="utf-8").T
        copies = [original, read(original.text)]
        try:
            copies.append(read_fis(write_fis(copies[-1])))
        except XshellError as error:
            refused[reference.name[:2]] = str(error)
        for kb in copies:
            found = System(kb).evaluate(dict(zip(kb.inputs, table, strict=False)))
            for output, expected in zip(kb.conclusions.values(), table[len(kb.inputs) :], strict=True):
                margin = 0.02 * float(output.range[1] - output.range[0])
                np.testing.assert_allclose(found[output.name], expected, atol=margin, err_msg=reference.name)
    assert list(refused) == ["26"] and "NOT before the gaussian" in refused["26"]


def test_the_other_public_files_load_or_are_refused_with_the_cause(shared):
    assert [len(load(shared / "fis" / f"{number}.fis").inputs) for number in (22, 23, 34)] == [2, 1, 1]
    with pytest.raises(XshellError, match="line 56: 'function' is not one of MATLAB's"):
        load(shared / "fis" / "10.fis")


def test_tipper(shared):
    found = System(load(shared / "fis" / "tipper.fis")).evaluate(
        {"service": np.array([2.0]), "food": np.array([1.0])}
    )
    assert found["tip"].round(4) == 7.0169
