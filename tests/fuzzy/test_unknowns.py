"""Don't-knows, bounds and numbers out of range, in both fuzzy engines, against every completion tried."""

import random

import numpy as np
import pytest

from tests import oracle
from tests.fuzzy import plain
from tests.fuzzy.test_engine import consulted
from tests.graded.test_degrees import GRADES, graded, random_network
from xshell.cases.columns import Cases, Column, encode
from xshell.consultation import Consultation
from xshell.engines import engine_for, load
from xshell.evaluation.decide import decide
from xshell.evaluation.score import score
from xshell.findings import Status, verdict
from xshell.fuzzy.system import as_number
from xshell.knowledge.answers import Bound, write_answer
from xshell.knowledge.reading import read
from xshell.knowledge.statements import COMPARISONS

SEEDS = range(24)
FEVER = """
model mamdani
ask cough
ask temp from 35 to 42
set temp is high rising (39.5, 40.5)
conclude plan one of hospital, home
IF cough AND temp is high THEN plan is hospital
IF temp is not high THEN plan is home
advice plan is home "Stay at home."
"""


def advised_system(seed):
    return read(plain.random_system(seed).text + "".join(f'advice y is {s} "{s}"\n' for s in ("lo", "hi")))


def blurred(rng, kb, answers, count):
    """With some answers unknown, and perhaps a number out of range or only bounded."""
    name = rng.choice([name for name, ask in kb.inputs.items() if ask.range] or [None])
    bound = Bound(rng.choice(list(COMPARISONS)), rng.choice([-4.0, 1.0, 3.0, 4.0, 12.0]))
    odd = {name: rng.choice([answers[name], -5.0, 11.5, bound, bound])} if name else {}
    return answers | dict.fromkeys(rng.sample(sorted(answers), count)) | odd


def completed(rng, kb, answers, yes_no):
    """An unknown number lies in its range; so does a bounded one, if the bound starts within it."""

    def drawn(ask, bound):
        if not ask.range:
            return rng.choice(ask.options or yes_no)
        low, high = map(float, ask.range)
        if bound and ">" in bound.comparison:
            low, high = bound.number, high if bound.number < high else bound.number + 20
        elif bound:
            low, high = low if bound.number > low else bound.number - 20, bound.number
        number = rng.choice([low, high, float(round(rng.uniform(low, high))), rng.uniform(low, high)])
        is_allowed = not bound or COMPARISONS[bound.comparison](number, bound.number)
        return number if is_allowed else (low + high) / 2

    return {n: drawn(kb.inputs[n], a) if a is None or isinstance(a, Bound) else a for n, a in answers.items()}


def as_table(kb, rows):
    def column(ask):
        cells = [row[ask.name] for row in rows]
        bounds = {case: cell for case, cell in enumerate(cells) if isinstance(cell, Bound)}
        return Column(ask, np.array([as_number(kb, ask.name, cell) for cell in cells]), bounds)

    return Cases(tuple(map(column, kb.inputs.values())), (), np.arange(len(rows)))


def leader(degrees):
    best = [option for option, degree in degrees.items() if degree >= max(degrees.values()) * (1 - 1e-12)]
    return best[0] if len(best) == 1 else None


def check(kb, finding, reached, is_written):
    """`reached` is what a completion gives: None, a number, a degree, or degrees by option."""
    variable = kb.variables[finding.name]
    if isinstance(reached, float):
        reached = round(reached if variable.range else min(max(reached, 0), 1), 10)
    value = leader(reached) if isinstance(reached, dict) else reached
    if finding.value is not None and is_written and variable.range:
        adviser = Consultation(kb).adviser
        assert adviser.on(finding.name, value) == adviser.on(finding.name, finding.value)
    elif finding.value is not None and is_written:
        assert verdict(value) == verdict(finding.value)
    elif finding.pending and value is not None and variable.options:
        assert value in (*finding.pending, finding.fallback)
    own = finding.degrees.get(finding.value, finding.value)
    if reached is not None and (finding.range or own is not None):
        low, high = finding.range or (own, own)
        reached = min(max(reached[finding.value], 0), 1) if variable.options else reached
        assert low - 1e-7 <= reached <= high + 1e-7


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fuzzy_system_says_nothing_that_a_completion_overturns(seed):
    kb, rng = advised_system(seed), random.Random(seed)
    answers = blurred(rng, kb, plain.random_answers(rng), rng.randint(0, 2))
    engine = engine_for(kb)
    findings = engine.assess(answers, list(kb.conclusions)).findings
    assert all(engine.explain(answers, f) and engine.because(answers, f) for f in findings.values())
    for _ in range(25):
        values = plain.Plain(kb, completed(rng, kb, answers, [True, False, *GRADES])).values
        for name, finding in findings.items():
            reached = values[name]
            check(kb, finding, float(reached) if isinstance(reached, int) else reached, name != "m")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_graded_network_says_nothing_that_a_completion_overturns(seed):
    rng = random.Random(seed)
    kb = random_network(seed) if seed % 2 else oracle.random_base(seed)
    whole = completed(rng, kb, dict.fromkeys(kb.inputs), [True, False, *GRADES])
    answers, engine = blurred(rng, kb, whole, rng.randint(1, 2)), engine_for(kb, "fuzzy")
    findings = engine.assess(answers, list(kb.conclusions)).findings
    assert all(engine.explain(answers, f) and engine.because(answers, f) for f in findings.values())
    for _ in range(8):
        case = completed(rng, kb, answers, [True, False, True, False, *GRADES[::2]])
        for name, reached in engine.assess(case, list(findings)).findings.items():
            check(kb, findings[name], reached.degrees or reached.value, name in kb.rules)


@pytest.mark.parametrize("seed", SEEDS)
def test_crisp_answers_give_the_neural_verdicts(seed):
    kb, rng = oracle.random_base(seed), random.Random(seed)
    engines, worlds = [engine_for(kb), engine_for(kb, "fuzzy")], oracle.worlds(kb)
    for world in rng.sample(worlds, 4):
        answers = blurred(rng, kb, world.case, rng.randint(0, 3))
        neural, fuzzy = (engine.assess(answers, list(kb.conclusions)).findings for engine in engines)
        for name, found in fuzzy.items():
            own = neural[name]
            assert (verdict(found.value), found.pending, found.fallback) == (
                own.value,
                own.pending,
                own.fallback,
            )
            if name in kb.rules and found.value is not None:
                agreeing = oracle.agreeing(worlds, answers, found.assumes)
                assert {world.value(name) for world in agreeing} <= {verdict(found.value)}


@pytest.mark.parametrize("seed", SEEDS[:6])
@pytest.mark.parametrize("make", [advised_system, oracle.random_base])
def test_a_tables_verdict_is_the_one_that_all_its_cells_give(make, seed):
    kb, rng = make(seed), random.Random(seed)
    wholes = [completed(rng, kb, dict.fromkeys(kb.inputs), [True, False, 0.4]) for _ in range(4)]
    rows, engine = [blurred(rng, kb, whole, rng.randint(0, 1)) for whole in wholes], engine_for(kb, "fuzzy")
    for row, decision in zip(rows, decide(kb, as_table(kb, rows), "fuzzy"), strict=True):
        for name, whole in engine.assess(row, list(kb.conclusions)).findings.items():
            value = decision.findings[name].value
            if not kb.variables[name].range:
                assert verdict(value) == verdict(whole.value)
            elif value is not None:
                assert value == pytest.approx(whole.value)


def test_a_fuzzy_choice_waits_for_a_rule_that_could_still_fire():
    consultation = consulted(read(FEVER), {"cough": "yes"})
    finding = consultation.findings["plan"]
    assert (finding.status, finding.pending, finding.fallback) == (Status.OPEN, ("hospital", "home"), None)
    assert finding.note == "cannot rule out hospital or home; temp would settle it"
    assert consultation.how("plan")[1].rows[0][0] == "0.00 to 1.00"
    for option in finding.pending:
        further = consultation.why_not("plan", option).further
        assert consultation.supposing(further).findings["plan"].value == option


def test_a_score_counts_an_open_row_as_wrong():
    kb = read(FEVER)
    table = as_table(kb, [{"cough": True, "temp": None}, {"cough": True, "temp": 37.0}])
    targets = (Column(kb.conclusions["plan"], np.ones(2)),)
    assert score(kb, Cases(table.inputs, targets, table.rows)).right == 1


@pytest.mark.parametrize("model", ["neural", "mamdani"])
@pytest.mark.parametrize("fever", ["yes", "probably"])
def test_a_weak_rule_that_always_fires_is_only_the_fallback(model, fever):
    kb = read(
        f"model {model}\nask fever\nask rash\nconclude plan one of hospital, home\n"
        "IF fever AND rash THEN plan is hospital\nALWAYS plan is home (0.1)"
    )
    finding = Consultation(kb, "fuzzy").supposing({"fever": fever, "rash": "?"}).findings["plan"]
    assert (finding.value, finding.pending, finding.fallback) == (None, ("hospital",), "home")


@pytest.mark.parametrize(
    "premises", [["x > 3.3", "x <= 3.3"], ["x is low", "x is mid", "x is high"]], ids=["threshold", "sets"]
)
def test_an_option_that_every_completion_gives_is_given(premises):
    kb = read(
        "model mamdani\nask x from 0 to 10\nconclude k one of p, q\nset x is low falling (2, 4)\n"
        "set x is mid trapezoid (2, 4, 6, 8)\nset x is high rising (6, 8)\nALWAYS k is q (0.45)\n"
        + "".join(f"IF {premise} THEN k is p\n" for premise in premises)
    )
    consultation = consulted(kb, {})
    assert consultation.findings["k"].value == "p"
    assert "THEN k is p" in consultation.because("k")


def test_a_rule_that_fires_only_on_average_gives_nothing():
    kb = read("model mamdani\nask a\nask c one of p, q\nconclude t\nIF a AND c is p AND c is q THEN t")
    finding = consulted(kb, {"a": "yes"}).findings["t"]
    assert (finding.value, finding.note) == (None, "no rule fires for t, whatever the answer to c")


def test_a_number_is_open_only_while_its_advice_could_change():
    kb = read(plain.TIPPER + 'advice tip is generous "Thank the cook."')
    finding = consulted(kb, {"service": 5}).findings["tip"]
    assert finding.value == pytest.approx(15, abs=2)  # never above 20, where generous starts
    finding = consulted(kb, {"food": 5}).findings["tip"]
    assert (finding.value, finding.needs) == (None, ("service",))
    assert "generous" in finding.pending and finding.range[0] < 6 and finding.range[1] > 24


def test_the_adviser_does_not_send_a_rider_into_an_unknown_wind():
    kb = load("bike-ride")
    fine = dict.fromkeys(kb.inputs, "no") | {"temperature": 20, "wind": None, "rain": 0, "distance": 5}
    findings = consulted(kb, fine).findings
    assert (findings["plan"].value, findings["plan"].pending[0]) == (None, "leave-the-bike")
    assert findings["clothes"].value == "light-clothes"


@pytest.mark.parametrize(("bound", "plan"), [((">", 41), "hospital"), (("<", 38), "home"), ((">", 39), None)])
def test_a_bound_settles_what_it_can(bound, plan):
    kb = read(FEVER)
    (decision,) = decide(kb, as_table(kb, [{"cough": True, "temp": Bound(*bound)}]))
    assert decision.findings["plan"].value == plan


def test_a_range_reaches_as_far_as_a_proof_would():
    kb = read("ask a\nask b\nconclude y\nIF a THEN y\nIF a AND b THEN NOT y")
    assert [graded(kb, {"a": 0.3, "b": b}, "y").value for b in (True, False)] == [0, 0.65]
    finding = graded(kb, {"a": 0.3, "b": None}, "y")
    assert (finding.range, finding.pending, finding.fallback) == ((0, 0.65), (False,), True)


@pytest.mark.parametrize("model", ["neuron y\n2 x\n1 g", "model sugeno\nALWAYS y = 2 * x + 1 * g"])
def test_a_number_outside_its_range_counts_as_given(model):
    kb = read(f"ask x from 0 to 10\nask g\nconclude y from 0 to 21\n{model}")
    assert graded(kb, {"x": 50.0, "g": 0.5}, "y").value == 100.5


@pytest.mark.parametrize(
    ("premise", "low", "high"),
    [
        ("x > 45.2 AND x < 45.3", 45.2, 45.3),
        ("x is high AND x <= 45.5", 45.25, 45.5),
        ("sum > 91 AND sum < 92", 45.5, 46),
    ],
)
def test_why_not_finds_a_narrow_window(premise, low, high):
    kb = read(
        "model sugeno\nask x from 0 to 100\nconclude sum from 0 to 200\nconclude y\nALWAYS sum = 2 * x\n"
        f"set x is high rising (45, 46)\nALWAYS NOT y (0.25)\nIF {premise} THEN y"
    )
    assert low < consulted(kb, {"x": 4}).why_not("y").changes["x"] <= high


@pytest.mark.parametrize("seed", range(8))
def test_whole_columns_agree_with_each_rows_findings(seed):
    kb, rng = advised_system(seed), random.Random(seed)
    cases = as_table(kb, [blurred(rng, kb, plain.random_answers(rng), count) for count in (0, 0, 1, 1, 2)])
    engine, goals = engine_for(kb), list(kb.conclusions)
    (full,), (screened,) = (engine.batches(cases, goals, with_ranges) for with_ranges in (True, False))
    rows = list(full.rows())
    assert full.questions.tolist() == [len(row.answers) for row in rows]
    for goal, variable in kb.conclusions.items():
        found = [row.findings[goal] for row in rows]
        assert full.cells(goal) == [
            ["" if finding.value is None else write_answer(finding.value) for finding in found],
            [finding.status for finding in found],
            [row.reasons[goal] for row in rows],
        ]
        np.testing.assert_allclose(
            screened.values(goal), [encode(variable, f.value) for f in found], atol=1e-9
        )
