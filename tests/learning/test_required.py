"""Learning on bases with scores, formulas, chains and required rules."""

import random
from dataclasses import replace

import pytest

import xshell
from xshell.cases.guessing import guess_cases
from xshell.cases.matching import read_cases
from xshell.cases.reading import Reading
from xshell.cases.table import table_of
from xshell.engines import engine_for
from xshell.errors import XshellError
from xshell.findings import verdict
from xshell.knowledge.spelling import spelled
from xshell.knowledge.statements import Score
from xshell.learning import train as train_module
from xshell.learning.learn import learn
from xshell.learning.options import Options
from xshell.learning.relearning import prepare
from xshell.learning.required import probe

ASKS = """
ask age from 16 to 80 whole
ask income from 1 to 100 unit k
ask debt from 0 to 100
ask owns
conclude approve
label approve "Lend"
goal approve
"""
RULE = "REQUIRE IF risk >= 2 THEN NOT approve"
RISK = "let ratio = debt / income\nscore risk\n  2 age < 25\n  1 ratio > 3\n  1 NOT owns\n"
SCORE = "score approve\n  1 owns\n  1 income between 40 and 100  # by eye\n  1 ratio < 1\n  -2 bias\n"
NEURON = "neuron approve sigmoid\n  0.5 owns\n  0.1 income > 40\n  0.1 ratio < 1\n"
RULES = "IF owns AND at least 1 of (income > 60, income > debt) THEN approve\nIF age = 50 THEN approve\n"
BODIES = {"score": SCORE, "neuron": NEURON, "rules": RULES}
SETS = """
set age is young trapezoid (16, 16, 22, 30)
set age is old trapezoid (22, 30, 80, 80)
set income is low trapezoid (1, 1, 10, 90)
set income is high trapezoid (10, 90, 100, 100)
"""
FUZZY_RULE = "REQUIRE IF age is young THEN NOT approve"


def people(count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        numbers = {"age": rng.randint(16, 45), "income": rng.randint(1, 100), "debt": rng.randint(0, 100)}
        yield {name: float(number) for name, number in numbers.items()} | {"owns": rng.random() < 0.6}


def table(count=60):
    return [case | {"approve": case["income"] >= 40} for case in people(count)]


def is_risky(case):
    return 2 * (case["age"] < 25) + (case["debt"] > 3 * case["income"]) + (not case["owns"]) >= 2


def assert_refuses(kb, forbidden):
    engine = engine_for(xshell.read(kb.text))
    found = [
        (forbidden(c), verdict(engine.assess(c, ["approve"]).findings["approve"].value))
        for c in people(40, 1)
    ]
    assert {value for is_forbidden, value in found if is_forbidden} == {False}
    assert (False, True) in found


def train(kb, cases, **options):
    return train_module.train(kb, read_cases(kb, table_of(cases)), Options(**options))


def headings(trained):
    return " ".join(section.heading for section in trained.report)


@pytest.mark.parametrize(
    ("form", "method"),
    [("score", "backprop"), ("score", "genetic"), ("neuron", "classic"), ("rules", "backprop")],
)
def test_a_required_rule_keeps_its_text_and_effect_through_training(form, method, monkeypatch):
    body = BODIES[form]
    monkeypatch.setattr("xshell.learning.kbann.genetic.MAX_COUNTED", 0)
    monkeypatch.setattr("xshell.learning.kbann.trainer.SAMPLED_ANSWERS", 5)
    kb = xshell.read(f"{ASKS}{RISK}{body}{RULE}\n")
    trained = train(kb, table(), method=method, epochs=40 if method == "backprop" else 6)
    assert trained.kb.text != kb.text
    assert all(part.strip() in trained.kb.text for part in (ASKS, RISK, RULE))
    assert_refuses(trained.kb, is_risky)
    against = sum(is_risky(case) and case["approve"] for case in table())
    assert f"{against} cases contradict it" in headings(trained)
    if body is SCORE:
        assert "# by eye" in trained.kb.text
        assert all(line.points % 1 == 0 for score in trained.kb.every(Score) for line in score.lines)
        assert not trained.kb.neurons


def test_the_cases_that_a_rule_decides_do_not_pull_the_weights():
    kb = xshell.read(f"{ASKS}{RISK}{NEURON}{RULE}\n")
    agreeing = [case | {"approve": case["approve"] and not is_risky(case)} for case in table()]
    first, second = (train(kb, cases, epochs=30).kb.neurons for cases in (table(), agreeing))
    assert first == second != kb.neurons


def test_a_score_is_trained_through_the_chain_that_reads_it():
    chain = "IF points >= 2 THEN band is high\nELSE IF points = 1 THEN band is mid\nOTHERWISE band is low"
    kb = xshell.read(
        f"ask a\nask b\nconclude band one of low, mid, high\nscore points\n  1 a\n  1 b\n{chain}\n"
    )
    cases = [
        {"a": a, "b": b, "band": "high" if a else "mid" if b else "low"}
        for a in (True, False)
        for b in (True, False)
    ]
    trained = train(kb, cases * 3, epochs=40).kb
    assert chain in trained.text
    assert xshell.test(trained, cases).accuracy == 1


def test_a_chain_with_nothing_to_train_is_refused_by_name():
    kb = xshell.read(f"{ASKS}IF owns THEN approve\nELSE IF age > 30 THEN NOT approve\n")
    with pytest.raises(XshellError, match="approve is given by an `ELSE IF` chain"):
        train(kb, table())


def test_the_sets_that_a_required_rule_reads_stay():
    rules = "IF income is high AND age is old THEN approve\nIF income is low THEN NOT approve\n"
    kb = xshell.read(f"model mamdani\n{ASKS}{SETS}{rules}{FUZZY_RULE}\n")
    trained = train(kb, table(), epochs=20).kb
    assert trained.sets["age"] == kb.sets["age"]
    assert trained.sets["income"] != kb.sets["income"]
    assert_refuses(trained, lambda case: case["age"] < 26)


def test_a_step_keeps_a_score_and_the_rule():
    kb = xshell.read(f"{ASKS}{RISK}{SCORE}{RULE}\n")
    row = next(row for row, case in enumerate(table(), 1) if not is_risky(case))
    new = xshell.step(kb, table(), row).kb
    assert new.scores["approve"] != kb.scores["approve"]
    assert RULE in new.text and RISK in new.text


def taught(kb, case, conclusion):
    return xshell.teach(xshell.Consultation(kb), conclusion, case).kb


@pytest.mark.parametrize(
    "body", [SCORE, NEURON, RULES, "IF owns THEN approve\nELSE IF age > 70 THEN approve\n"]
)
def test_teach_learns_around_a_required_rule_and_refuses_a_case_against_it(body):
    kb = xshell.read(f"{ASKS}{RISK}{body}{RULE}\n")
    case = {"age": 40.0, "income": 90.0, "debt": 5.0, "owns": True}
    new = taught(kb, case, "not approve")
    assert engine_for(new).assess(case, ["approve"]).findings["approve"].value is False
    assert RULE in new.text and RISK in new.text
    assert new.scores.keys() == kb.scores.keys()
    with pytest.raises(XshellError, match=f"contradicts `{RULE}`"):
        taught(kb, case | {"age": 18.0}, "approve")


@pytest.mark.parametrize("model", ["neural", "fuzzy-tree", "mamdani", "anfis"])
def test_relearning_keeps_a_required_rule_and_all_that_it_reads(model):
    cases = guess_cases(table_of(table()))
    options = Options(model=model, is_scored=model == "neural", epochs=None if model == "fuzzy-tree" else 5)
    added = 'goal approve\nlabel approve "Lend"\nadvice unsure "Ask."\nexample age=18 => NOT approve\n'
    first = learn(cases, options).kb
    added += "".join(f"{line}\n" for line in ASKS.split("\n")[1:5] if line.split()[1] not in first.inputs)
    if model == "neural":
        rule, forbidden = f"{RISK}{RULE}", is_risky
    else:
        if model == "anfis":  # whose own sets may cover every case
            first = xshell.read(f"{first.text}set income is poor trapezoid (1, 1, 10, 50)\n")
        low = first.sets["income"][-1 if model == "anfis" else 0]
        rule = f"REQUIRE IF income is {spelled(low.label)} THEN NOT approve"
    old = xshell.read(f"{first.text}\n{added}{rule}\n")
    shifted = [case | {"approve": case["income"] >= 15 or case["owns"]} for case in people(80, 2)]
    learned = learn(*prepare(table_of(shifted), (), (), {}, Reading(), replace(options, like=old)))
    new = xshell.read(learned.kb.text)
    assert all(line in new.text for line in [*rule.split("\n"), *added.split("\n")[:4]])
    assert "contradict" in headings(learned)
    if model == "neural":
        assert new.note("held-out", "approve", "no")
    else:
        assert low in new.sets["income"]

        engine = engine_for(probe(old)[0])

        def forbidden(case):
            return bool(verdict(engine.assess(case, ["required-1"]).findings["required-1"].value))

        assert low in train(new, shifted, epochs=3).kb.sets["income"]
    assert_refuses(new, forbidden)
