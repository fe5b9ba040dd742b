"""Metrics against figures worked by hand, and predictions against plain consultations."""

import pickle

import numpy as np
import pytest

import xshell
from xshell.cases.columns import Column
from xshell.cases.matching import read_cases
from xshell.evaluation import metrics
from xshell.evaluation.prediction import predict

KB = xshell.read("conclude pet one of cat, dog, fish\nconclude ill\nconclude age from 0 to 9")
NAN = np.nan


def columns(name, *values):
    return [Column(KB.conclusions[name], np.array(own, float)) for own in values]


def test_an_open_class_is_wrong_and_a_blank_is_not_scored():
    pair = columns("pet", [0, 0, 1, 1, 2, NAN], [0, 1, 1, NAN, 1, 2])
    assert metrics.accuracy(*pair) == 2 / 5
    assert metrics.losses(*pair).tolist() == [0, 1, 0, 1, 1, 0]
    assert np.array(metrics.class_counts(*pair)).tolist() == [[2, 2, 1], [1, 1, 0], [1, 3, 0]]
    found = [("cat", "cat"), ("cat", "dog"), ("dog", "dog"), ("dog", None), ("fish", "dog")]
    assert metrics.confusion(*pair) == dict.fromkeys(found, 1)


def test_an_open_number_is_left_out_of_the_rmse_and_costs_as_much_as_the_mean():
    pair = columns("age", [1, 3, 5, 7, NAN], [4, 7, 5, NAN, 2])
    assert metrics.rmse(*pair) == pytest.approx((25 / 3) ** 0.5)
    assert metrics.losses(*pair) == pytest.approx(np.array([9, 16, 0, 9, 0]) / 5)
    assert metrics.measure(*columns("age", [1], [NAN])) is None


def test_a_case_is_right_when_all_its_classes_are():
    pets, ills = (
        columns("pet", [0, 1, NAN, NAN], [0, 1, 2, 2]),
        columns("ill", [1, 1, -0.5, NAN], [1, -1, -1, 1]),
    )
    assert metrics.exact_matches(*zip(pets, ills, strict=True)).tolist() == [True, False, True]


@pytest.mark.parametrize(
    "name, values, guess", [("pet", [2, 0, 2, NAN], 2), ("ill", [-1, 1, -1], -1), ("age", [1, 2, 6, NAN], 3)]
)
def test_the_baseline_is_the_commonest_class_or_the_mean(name, values, guess):
    assert metrics.baseline(*columns(name, values), 2).values.tolist() == [guess, guess]


def test_sampling_the_questions_leaves_the_predictions_right():
    kb = xshell.load("flying-objects")
    cases = read_cases(kb, "flying-objects")
    whole, sampled = predict(kb, cases), predict(kb, cases, max_answers=5)
    for target, *found in zip(cases.targets, whole.columns, sampled.columns, strict=True):
        assert all(column.values.tolist() == target.values.tolist() for column in found)
    is_counted = ~np.isnan(sampled.questions)
    assert 0 < is_counted.sum() < len(cases)
    assert (sampled.questions == whole.questions)[is_counted].all()


@pytest.mark.parametrize("backend", ["neural", "fuzzy"])
def test_a_decision_knows_its_row_and_can_be_pickled(backend):
    decisions = xshell.decide(xshell.load("flying-objects"), "flying-objects", backend)
    copies = pickle.loads(pickle.dumps(decisions))
    assert [copy.row for copy in copies] == list(range(2, 34))
    assert [copy.summary() for copy in copies] == [decision.summary() for decision in decisions]
