"""`check` and coverage on the whole language."""

import pytest

from tests import oracle
from tests.random_language import random_aid
from tests.test_whole_language import AID, FUZZY
from xshell import api
from xshell.knowledge.reading import read

HEAD = "ask a\nask x from 0 to 10\nask z from 0 to 10\nconclude y\n"


def faults(text, about=""):
    return [tuple(fault) for fault in api.check(read(text)) if about in fault.message]


def test_well_written_bases_have_no_faults():
    assert faults(AID) == faults(FUZZY) == []


@pytest.mark.parametrize(
    ("example", "found"),
    [
        ("age=70, signs=fever => risk is high, points >= 3, NOT points = 2", None),
        ("age=70 => risk is open, points is open", None),
        ("age=70, signs=fever => risk is low", "expects `risk is low`, but risk is high."),
        ("age=70, signs=fever => points = 3", "expects `points = 3`, but points is open"),
        ("age=70 => risk is not low", "but risk is open"),
        ("weight=80, height=2 => bmi between 21 and 22", "but bmi is 20."),
    ],
)
def test_examples_are_run(example, found):
    errors = faults(f"example {example}\n{AID}")
    assert [(line, found in text, is_error) for line, text, is_error in errors] == (
        [(1, True, True)] if found else []
    )


def test_required_rules_conflict_only_if_both_can_fire():
    [(line, message, is_error)] = faults(
        HEAD + "REQUIRE IF x > z THEN y\nREQUIRE IF a THEN NOT y", "conflict"
    )
    assert (line, is_error) == (6, True) and "lines 5 and 6" in message and "a is yes" in message
    assert faults(HEAD + "REQUIRE IF x > z THEN y\nREQUIRE IF x < z AND a THEN NOT y") == []


def test_a_branch_that_is_never_reached():
    [(line, message, is_error)] = faults(
        HEAD + "IF x > 3 OR z > 1 THEN y\nELSE IF x > 5 AND a THEN y", "branch"
    )
    assert (line, is_error) == (6, True) and "never reached" in message


def test_ranges_and_formulas_without_a_value():
    [(line, message, is_error)] = faults(AID.replace("from 0 to 4", "from 0 to 3"))
    assert (line, is_error) == (7, True) and "the score for points can go above its range" in message
    [(_, message, is_error)] = faults("ask x from 0 to 10\nconclude r from 0 to 15\nlet r = 2 * x")
    assert not is_error and "the formula for r can go above" in message
    [(line, message, _)] = faults(HEAD + "let r = x / (z - 4)\nIF r > 1 OR a THEN y")
    assert line == 5 and "divides by zero" in message and "z is 4" in message


@oracle.seeds(4)
def test_what_is_said_never_to_happen_never_does(seed):
    kb = random_aid(seed)
    found, worlds = api.check(kb), oracle.worlds(kb)[::3]
    assert not any("REQUIRE" in f.message or "conflict" in f.message or "probe" in f.message for f in found)
    dead = {f.line for f in found if "never reached" in f.message or "never fire" in f.message}
    for chain in (chain for chains in kb.chains.values() for chain in chains):
        assert dead.isdisjoint(
            next((r.line for r in chain.branches if w.holds(r.premise)), 0) for w in worlds
        )


def test_coverage_names_the_rules_that_never_fire_or_never_decide():
    kb = read(HEAD + "IF x > 5 THEN y\nELSE IF x > 6 OR z > 5 THEN y\nIF a AND x > 5 THEN y")
    covered = api.coverage(kb, [{"a": "yes", "x": 7, "z": 0}, {"a": "no", "x": 5.5, "z": 0}])
    assert covered.summary() == {
        "rules": 3,
        "never_fired": [{"line": 6, "text": "ELSE IF x > 6 OR z > 5 THEN y"}],
        "never_decided": [{"line": 7, "text": "IF a AND x > 5 THEN y"}],
    }


def test_an_overflow_that_is_neither_found_nor_ruled_out_is_a_warning():
    text = "ask m from 0 to 9\nlet d = m + 1\nconclude s from 0 to 1\nscore s\n1 m > 5\n1 d < 3"
    message = "the score for s may go above its range, 0 to 1, though the search found no such answers."
    assert faults(text) == [(3, message, False)]
