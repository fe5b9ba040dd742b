"""`predict` against `decide`, on random knowledge bases and at the edges of floating point."""

import random

import numpy as np
import pytest

import xshell
from tests.oracle import domain, random_base, seeds
from tests.random_language import random_aid
from xshell.cases.columns import Cases, Column, encode
from xshell.evaluation.prediction import settled_column
from xshell.findings import verdict
from xshell.knowledge.answers import Selection
from xshell.neural.engine import NeuralEngine


def random_cases(kb, seed, blank_share, count=10):
    rng, columns = random.Random(seed), []
    for ask in kb.inputs.values():
        answers = [None if rng.random() < blank_share else rng.choice(domain(ask)) for _ in range(count)]
        labels = {case: answer for case, answer in enumerate(answers) if isinstance(answer, Selection)}
        columns.append(Column(ask, np.array([encode(ask, answer) for answer in answers], float), labels))
    return Cases(tuple(columns), (), np.arange(count))


def assert_agrees(kb, cases):
    decisions = xshell.decide(kb, cases)
    for name, found in xshell.predict(kb, cases).items():
        wanted = [decision.findings[name].value for decision in decisions]
        if found.classes:
            assert list(found.values) == list(map(verdict, wanted))
        else:
            np.testing.assert_allclose(found.values, np.array(wanted, float), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("make", [random_base, random_aid])
@pytest.mark.parametrize("blank_share", [0, 0.25])
@seeds(6)
def test_it_agrees_with_decide_on_random_bases(make, blank_share, seed):
    assert_agrees(kb := make(seed), random_cases(kb, seed, blank_share))


SUM = """
ask a "A?" from 0 to 1
ask b "B?" from 0 to 1
conclude above "Above"
conclude big "Big"
neuron above
  -0.3 bias
  1 a
  1 b
IF a > 0.3 THEN big
"""


def test_sums_and_thresholds_are_exact_in_the_single_pass():
    kb, a = xshell.read(SUM), np.array([0.1, 0.3, 0.1 + 0.2, 1e9, -7, np.nan])
    b = np.array([0.2, 0, 0, 0, np.nan, 0.4])
    cases = Cases((Column(kb.inputs["a"], a), Column(kb.inputs["b"], b)), (), np.arange(6))
    np.testing.assert_equal(settled_column(kb, cases, "above").values, [-1, -1, 1, 1, -1, 1])
    np.testing.assert_equal(settled_column(kb, cases, "big").values, [-1, -1, 1, 1, -1, np.nan])


def test_a_bound_is_not_taken_for_a_value():
    rows = [{"a": ">0.1", "b": 0}, {"a": ">0.5", "b": 0}]
    assert list(xshell.predict(xshell.read(SUM), rows)["big"].values) == [None, True]


@pytest.mark.parametrize("model", ["neural", "fuzzy-tree"])
def test_it_agrees_with_decide_on_what_was_learned(model):
    assert_agrees(xshell.learn("iris", model=model), "iris")


def test_rows_with_blanks_get_the_likeliest_verdict_and_chances_that_sum_to_one():
    kb = xshell.learn("iris")
    rows = [{"petal_width": 0.2}, {"petal_length": 6.5}, {"petal_length": 1e30}, {"petal_width": None}]
    values, classes, chances = xshell.predict(kb, rows, notify=lambda _: None)["species"]
    assert list(values) == ["setosa", "virginica", "virginica", None]
    assert [classes[place] for place in chances[:3].argmax(axis=1)] == list(values[:3])
    assert chances.sum(axis=1) == pytest.approx(1) and chances[3] == pytest.approx(1 / 3, abs=0.05)


def test_advice_quotes_each_rows_own_answer():
    kb = xshell.read(
        'ask a "A?" from 0 to 1\nconclude big "Big"\nIF a > 0.3 THEN big\nadvice big "It is {a}."'
    )
    decisions = xshell.decide(kb, [{"a": 0.5}, {"a": 0.7}])
    assert ["It is 0.5." in str(decision.summary()) for decision in decisions] == [True, False]


def test_a_reason_that_quotes_an_answer_quotes_the_rows_own(monkeypatch):
    monkeypatch.setattr(NeuralEngine, "because", lambda _, answers, finding: f"mostly a {answers['a']}")
    kb = xshell.read('ask a "A?" from 0 to 1\nconclude big "Big"\nIF a > 0.3 THEN big')
    first, second = xshell.decide(kb, [{"a": 0.5}, {"a": 0.7}])
    assert first.outcome is second.outcome and second.answers == {"a": 0.7}
    assert [first.reasons["big"], second.reasons["big"]] == ["mostly a 0.5", "mostly a 0.7"]


def test_a_likely_verdict_has_the_chances_of_a_consultation_with_the_same_answers():
    kb, answers = xshell.learn("iris"), {"petal_length": 4.9}
    finding = xshell.Consultation(kb).supposing(dict.fromkeys(kb.inputs) | answers).findings["species"]
    _, classes, chances = xshell.predict(kb, [answers], notify=lambda _: None)["species"]
    assert finding.status == "likely"
    assert dict(zip(classes, chances[0], strict=True)) == pytest.approx(finding.chances, abs=1e-4)
