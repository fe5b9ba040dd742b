import random

import numpy as np
import pytest

from tests.fuzzy.plain import TIPPER, Plain, random_answers, random_system
from xshell.cases.columns import Cases, Column
from xshell.cases.matching import read_cases
from xshell.consultation import Consultation
from xshell.engines import load
from xshell.errors import XshellError
from xshell.evaluation.decide import decide
from xshell.evaluation.score import score
from xshell.findings import Status
from xshell.fuzzy.engine import FuzzyEngine
from xshell.fuzzy.system import System, as_number
from xshell.knowledge.reading import read

TREE = """
model sugeno
ask wide from 0 to 10
ask deep from 0 to 10
ask root from 0 to 10
conclude y from 0 to 10
set root is low falling (4, 6)
set root is high rising (4, 6)
set wide is low falling (4, 6)
set wide is high rising (4, 6)
set deep is low falling (4, 6)
set deep is high rising (4, 6)
IF root is low THEN y = 1
IF root is high AND deep is low AND wide is low THEN y = 2
IF root is high AND deep is low AND wide is high THEN y = 3
IF root is high AND deep is high THEN y = 4
"""


def consulted(kb, answers):
    consultation = Consultation(kb)
    while question := consultation.question:
        consultation.answer(answers.get(question.name))
    return consultation


def columns(kb, rows):
    return {name: np.array([as_number(kb, name, row.get(name)) for row in rows]) for name in kb.inputs}


def channels(variable, value):
    if value is None:
        return [np.nan] * max(len(variable.options), 1)
    return list(value.values()) if variable.options else [value]


@pytest.mark.parametrize("seed", range(60))
def test_the_arrays_agree_with_a_plain_reading(seed):
    kb, rng = random_system(seed), random.Random(seed)
    rows = [random_answers(rng) for _ in range(8)]
    values = System(kb).run(columns(kb, rows)).values
    for case, row in enumerate(rows):
        plain = Plain(kb, row).values
        for name, variable in kb.conclusions.items():
            assert values[name][:, case] == pytest.approx(
                channels(variable, plain[name]), nan_ok=True, abs=1e-7
            )


@pytest.mark.parametrize("seed", range(30))
def test_every_completion_lies_in_the_range(seed):
    kb, rng = random_system(seed), random.Random(seed)
    engine, known = FuzzyEngine(kb), dict(rng.sample(sorted(random_answers(rng).items()), rng.randint(3, 4)))
    values = engine.system.run(columns(kb, [random_answers(rng) | known for _ in range(500)])).values
    for name, finding in engine.assess(known, list(kb.conclusions)).findings.items():
        variable, found = kb.variables[name], values[name][:, ~np.isnan(values[name][0])]
        if finding.value is None or not found.size:
            continue
        if variable.options:
            assert {variable.options[place] for place in found.argmax(axis=0)} <= {
                finding.value,
                *finding.rivals,
            }
        own = found[variable.options.index(finding.value) if variable.options else 0]
        own = own if variable.range else own.clip(0, 1)
        value = finding.degrees.get(finding.value, finding.value)
        low, high = finding.range or (value, value)
        assert low <= value <= high
        assert low - 1e-7 <= own.min() and own.max() <= high + 1e-7


@pytest.mark.parametrize("known", [{"service": 2.0}, {"service": 6.5}, {"food": 1.0}, {"food": 8.0}])
def test_the_range_is_close_to_what_can_be_reached(known):
    engine, grid = FuzzyEngine(read(TIPPER)), np.linspace(0, 10, 2001)
    tips = engine.system.evaluate(
        {"service": grid, "food": grid} | {n: grid * 0 + a for n, a in known.items()}
    )["tip"]
    assert engine.assess(known, ["tip"]).findings["tip"].range == pytest.approx(
        (tips.min(), tips.max()), abs=0.2
    )


@pytest.mark.parametrize("seed", range(25))
def test_a_skipped_question_could_not_have_mattered(seed):
    kb, rng = random_system(seed), random.Random(seed)
    engine, rows = FuzzyEngine(kb), [random_answers(rng) for _ in range(40)]
    whole = columns(kb, rows)
    cases = Cases(tuple(Column(kb.inputs[n], whole[n]) for n in whole), (), np.arange(len(rows)))
    asked = columns(
        kb,
        [row.answers for batch in engine.batches(cases, list(kb.conclusions), False) for row in batch.rows()],
    )
    for name, values in engine.system.run(whole).values.items():
        np.testing.assert_allclose(engine.system.run(asked).values[name], values, atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_a_table_gives_what_each_consultation_gives(seed):
    kb, rng = random_system(seed), random.Random(seed)
    rows = [random_answers(rng) | ({rng.choice("acxzg"): None} if case < 2 else {}) for case in range(8)]
    cases = Cases(
        tuple(Column(kb.inputs[n], v) for n, v in columns(kb, rows).items()), (), np.arange(len(rows))
    )
    for row, decision in zip(rows, decide(kb, cases), strict=True):
        consultation = consulted(kb, row)
        if "g" in decision.answers:  # a cell counts even where a doubtful guard holds its question back
            consultation.answer(row["g"], "g")
        assert decision.summary() | {"answers": decision.answers} == consultation.summary()
        assert all(consultation.how(name) for name in kb.conclusions)


def test_tipper():
    finding = consulted(read(TIPPER), {"service": 2, "food": 1}).findings["tip"]
    assert (round(finding.value, 4), finding.status, finding.range) == (7.0169, Status.GRADED, None)


def test_how_shows_memberships_strengths_and_the_result():
    memberships, rules, result = consulted(read(TIPPER), {"service": 2, "food": "rancid"}).how("tip")
    assert memberships.rows[0][2].startswith("poor 0.41111, good 0.13534")
    assert memberships.rows[1] == ("food", "rancid (taken as 0.5)", "rancid 1.00")
    assert rules.rows[0] == ("1.00", "IF service is poor OR food is rancid THEN tip is cheap")
    assert result.heading.startswith("tip is 7.0169")


@pytest.mark.parametrize(
    ("answers", "asked"),
    [
        ({"root": 1}, ["root"]),
        ({"root": 9, "deep": 9}, ["root", "deep"]),
        ({"root": 5, "deep": 1, "wide": 1}, ["root", "deep", "wide"]),
        ({"root": None, "deep": 9}, ["root", "deep"]),
    ],
)
def test_a_tree_is_asked_from_its_root_along_live_branches(answers, asked):
    assert list(consulted(read(TREE), answers).answers) == asked


def test_an_unknown_input_counts_at_its_stored_frequencies():
    kb = read(TREE + "frequencies (4)\n 3 root is 1\n 1 root is 9")
    finding = consulted(kb, {"deep": 9}).findings["y"]
    assert (finding.value, finding.range, finding.needs) == (0.75 * 1 + 0.25 * 4, (1, 4), ("root",))


def test_nothing_known_is_open():
    finding = consulted(read(TIPPER), {}).findings["tip"]
    assert (finding.status, finding.value, finding.note) == (Status.OPEN, None, "nothing is known at all")


def test_a_gap_is_open_and_named():
    finding = consulted(read(TREE.replace("IF root is low THEN y = 1", "")), {"root": 2}).findings["y"]
    assert (finding.status, finding.note) == (Status.OPEN, "no rule fires for y where root is 2")


def test_a_guarded_question_waits_for_its_guard_and_else_does_not_apply():
    kb = read("model sugeno\nask b if a\nask a\nconclude y from 0 to 9\nIF NOT b THEN y = 9\nALWAYS y = 1")
    assert consulted(kb, {"a": "no"}).summary()["answers"] == {"a": False}
    assert consulted(kb, {"a": "no"}).findings["y"].value == 1
    assert consulted(kb, {"a": "yes", "b": "no"}).findings["y"].value == 5
    assert list(consulted(kb, {}).answers) == ["a"]


def test_a_choice_reports_each_degree_and_a_tie():
    kb = read("model mamdani\nask a\nask b\nconclude k one of p, q\nIF a THEN k is p\nIF b THEN k is q")
    finding = consulted(kb, {"a": "probably", "b": "hardly"}).findings["k"]
    assert (finding.value, finding.degrees) == ("p", {"p": 0.8, "q": 0.1})
    assert consulted(kb, {"a": 1, "b": 1}).findings["k"].tied == ("p", "q")


def test_an_option_is_withheld_while_a_question_could_overturn_it():
    consultation = Consultation(
        read("model mamdani\nask a\nask b\nconclude k one of p, q\nIF a THEN k is p\nIF b THEN k is q")
    )
    consultation.answer(0.6, "a")
    assert (consultation.findings["k"].value, consultation.findings["k"].note) == (None, "not settled yet")
    consultation.answer("?", "b")
    finding = consultation.findings["k"]
    assert (finding.value, finding.pending, finding.fallback, finding.needs) == (None, ("q",), "p", ("b",))


def test_a_learned_system_gives_its_likeliest_option_and_the_rivals():
    heading = 'model mamdani\nsource "Learned from 10 cases."\nask a\nask b\nconclude k one of p, q'
    rules = "IF a THEN k is p\nIF b THEN k is q\nfrequencies k (5 p, 5 q)\n1 1 b is yes\n4 4 b is no"
    consultation = consulted(read(f"{heading}\n{rules}"), {"a": 0.6})
    assert (consultation.findings["k"].value, consultation.findings["k"].rivals) == ("p", ("q",))
    assert consultation.because("k").endswith("; could be q")


def test_the_default_waits_while_a_rule_could_still_fire():
    kb = read(
        "model mamdani\nask a\nask b\nconclude k one of safe, urgent\nIF a AND b THEN k is urgent\n"
        "OTHERWISE k is safe\nfrequencies (9)\n 9 b is no"
    )
    assert consulted(kb, {"a": "no"}).findings["k"].value == "safe"
    finding = consulted(kb, {"a": "yes", "b": "?"}).findings["k"]
    assert (finding.value, finding.note) == (None, "cannot rule out urgent; b would settle it")


def test_evaluate_takes_numbers_and_lists_and_refuses_a_wrong_name():
    system = System(read(TIPPER))
    assert system.evaluate({"Service": 2, "food": [1, 0]})["tip"].round(4).tolist() == [7.0169, 7.0169]
    with pytest.raises(XshellError, match="Did you mean food"):
        system.evaluate({"service": 2, "fod": 1})


def test_inputs_a_million_times_apart_in_scale():
    kb = read(
        "model sugeno\nask big from 0 to 1e9\nask small from 0 to 1e-6\nconclude y from 0 to 9\n"
        "set big is high rising (0, 1e9)\nset small is high rising (0, 1e-6)\n"
        "IF big is high THEN y = 2e6 * small\nIF small is high THEN y = 4e-9 * big"
    )
    assert consulted(kb, {"big": 5e8, "small": 5e-7}).findings["y"].value == 1.5


def test_why_not_changes_few_answers_and_reaches_the_set():
    consultation = consulted(read(TIPPER), {"service": 5, "food": 5})
    route = consultation.why_not("tip", "generous")
    assert list(route.changes) == ["service"]
    assert consultation.supposing(route.changes).findings["tip"].value > 20


def test_why_not_on_a_conclusion_that_rests_on_no_input():
    consultation = Consultation(read("model mamdani\nask a\nconclude t\nconclude u\nALWAYS t"))
    assert (consultation.why_not("t").changes, consultation.why_not("u")) == ({}, None)


def test_a_table_may_name_sets(tmp_path):
    kb, table = read(TIPPER), tmp_path / "meals.csv"
    table.write_text("service,food\ngood,1\n2,rancid\n")
    first, second = decide(kb, read_cases(kb, table))
    assert first.answers == {"service": "good", "food": 1}
    assert round(second.findings["tip"].value, 4) == 7.0169


def test_the_neural_backend_is_refused():
    with pytest.raises(XshellError, match="only the fuzzy backend"):
        Consultation(read(TIPPER), "neural")


def test_the_bundled_adviser_meets_its_cases():
    kb = load("bike-ride")
    total = score(kb, read_cases(kb, "bike-ride", graded=True))
    assert total.accuracy == 1
    assert total.mean_questions < len(kb.inputs) - 1


@pytest.mark.parametrize(
    ("odd", "plan"), [({}, "ride"), ({"wind": 150}, "leave-the-bike"), ({"rain": 50}, "leave-the-bike")]
)
def test_the_adviser_stays_cautious_beyond_its_ranges(odd, plan):
    kb = load("bike-ride")
    fine = dict.fromkeys(kb.inputs, "no") | {"temperature": 20, "wind": 5, "rain": 0, "distance": 5}
    assert consulted(kb, fine | odd).findings["plan"].value == plan


def test_a_system_without_inputs_decides_every_row():
    kb = read("model sugeno\nconclude y from 0 to 9\nALWAYS y = 4")
    assert [d.findings["y"].value for d in decide(kb, Cases((), (), np.arange(3)))] == [4, 4, 4]


@pytest.mark.parametrize("guard", [-1.0, 0.2, 1.0])
@pytest.mark.parametrize(
    "rules",
    [
        "IF at least 1 of (g is high, x is high) THEN y = 1\nALWAYS y = 0",
        "IF g is high OR x is high THEN y = 1\nELSE IF x >= 0 THEN y = 0",
    ],
)
def test_under_sugeno_a_premise_with_a_guarded_part_keeps_its_degree(rules, guard):
    kb = read(
        "model sugeno\nask a\nask g from 0 to 10 if a\nask x from 0 to 10\nconclude y from 0 to 1\n"
        f"set x is high rising (0, 10)\nset g is high rising (0, 10)\n{rules}"
    )
    guarded = min((guard + 1) / 2, 0.3)
    degree = guarded + 0.1 - guarded * 0.1
    expected = degree if "ELSE" in rules else degree / (degree + 1)
    assert consulted(kb, {"a": guard, "g": 3, "x": 1}).findings["y"].value == pytest.approx(expected)
