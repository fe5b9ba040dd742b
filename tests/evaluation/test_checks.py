import random

import pytest

import xshell
from tests.oracle import random_base, worlds

ASKS = "ask a\nask b\nconclude y\n"


@pytest.mark.parametrize(
    ("body", "line", "message", "is_error"),
    [
        ("neuron y\n3 a\n0.1 b", 2, "b can never matter", False),
        ("neuron y\n1 a\n1 b\n-2 bias", 3, "y can never be TRUE", True),
        ("IF a OR b THEN y\nIF NOT a THEN y", 3, "y can never be FALSE", True),
        ("IF a AND b THEN y\nIF b AND a THEN y", 5, "duplicate of the rule on line 4", False),
        ("IF a AND b THEN y\nIF a THEN y", 4, "subsumed by the rule on line 5", False),
        ("IF a THEN y\nIF a THEN NOT y\nIF b THEN y", 5, "contradicts the rule on line 4", True),
        ("IF a THEN y\nIF b THEN NOT y", 5, "can contradict the rule on line 4", False),
        (
            "ask m from 0 to 5\nIF a OR b OR m > 50 THEN y",
            5,
            "`m > 50` is the same all over its range",
            False,
        ),
        ("IF b THEN y\nIF a AND NOT a THEN y", 5, "can never fire", True),
        ("IF a AND b THEN y\nIF a THEN spare", 5, "no conclusion rests on spare", False),
    ],
)
def test_a_fault_is_found(body, line, message, is_error):
    faults = xshell.check(xshell.read(ASKS + body))
    assert [(f.line, f.is_error) for f in faults if message in f.message] == [(line, is_error)]


def test_a_sound_base_has_no_fault():
    assert xshell.check(xshell.read(f"{ASKS}IF a AND b THEN y")) == []


@pytest.mark.parametrize("seed", range(60))
def test_unreachable_values_are_exactly_those_of_brute_force(seed):
    kb = random_base(seed, graded=False, bare=False)
    messages, cases = [fault.message for fault in xshell.check(kb)], worlds(kb)
    for name, conclusion in kb.conclusions.items():
        reached = {world.value(name) for world in cases}
        for value in conclusion.options or (False, True):
            shown = value if conclusion.options else str(value).upper()
            assert (f"{name} can never be {shown}." in messages) == (value not in reached)


def test_a_long_chain_is_checked_at_its_ends_and_says_so():
    links = "".join(f"IF h{n} THEN h{n + 1}\n" for n in range(63))
    kb = xshell.read(f"{ASKS}IF a AND b THEN h0\n{links}IF h63 AND NOT a THEN y")
    messages = [fault.message for fault in xshell.check(kb)]
    assert "y can never be TRUE." in messages
    assert "not checked, as they lie over 60 deep: h60, h61, h62 and h63." in messages


@pytest.mark.parametrize(("bias", "side"), [(0, "below"), (2, None), (2.5, "above")])
def test_a_sum_that_can_leave_its_range_is_an_error(bias, side):
    kb = xshell.read(f"ask a\nask b\nconclude n from 0 to 4\nneuron n\n1 a\n1 b\n{bias} bias")
    faults = [(fault.is_error, fault.message.split()[6]) for fault in xshell.check(kb)]
    assert faults == ([(True, side)] if side else [])


@pytest.mark.parametrize("seed", range(10))
def test_repeated_and_subsumed_rules_are_exactly_those_of_brute_force(seed):
    rng = random.Random(seed)
    choices = [["a", "NOT a"], ["k is p", "k is one of (p, r)", "k is not p"], ["m > 1", "m > 2", "m <= 3"]]
    premises = [" AND ".join(map(rng.choice, rng.sample(choices, rng.randint(1, 3)))) for _ in range(12)]
    rules = "".join(f"IF {premise} THEN y\n" for premise in premises)
    kb = xshell.read(f"ask a\nask k one of p, q, r\nask m from 0 to 4\nconclude y\n{rules}")
    cases = worlds(kb)
    holding = {r.line: {n for n, w in enumerate(cases) if w.holds(r.premise)} for r in kb.rules["y"]}
    expected = {
        (
            line,
            f"this rule is {'a duplicate of' if own == wider else 'subsumed by'} the rule on line {other}.",
        )
        for line, own in holding.items()
        for other, wider in holding.items()
        if own < wider or (own == wider and other < line)
    }
    assert {(f.line, f.message) for f in xshell.check(kb) if f.message.startswith("this rule")} == expected


def test_searches_that_are_cut_short_say_so(monkeypatch):
    monkeypatch.setattr("xshell.evaluation.checks.MAX_WORK", 0)
    monkeypatch.setattr("xshell.evaluation.checks.MAX_SEARCHES", 0)
    rules = "IF a THEN y\nIF b THEN NOT y\nIF NOT b THEN NOT y\n"
    assert {fault.message for fault in xshell.check(xshell.read(ASKS + rules))} >= {
        "the search found no answers that make y TRUE, though some may.",
        "the search for rules that contradict each other stops here.",
    }


@pytest.mark.parametrize("seed", range(10))
def test_a_sum_leaves_its_range_exactly_when_its_extreme_case_does(seed):
    rng = random.Random(seed)
    weights = [(rng.randint(-9, 9), rng.randint(-9, 9)) for _ in range(5)]
    sums = [(-step, 2 * slope - step, 2 * slope + step, 4 * slope + step) for slope, step in weights]
    slack = {side: rng.choice([-0.5, 0.5]) for side in ("below", "above")}
    low, high = sum(map(min, sums)) - slack["below"], sum(map(max, sums)) + slack["above"]
    lines = [*(f"ask x{i} from 0 to 4" for i in range(5)), f"conclude y from {low} to {high}", "neuron y"]
    lines += [f"{slope} x{i}\n{step} x{i} > 2" for i, (slope, step) in enumerate(weights)]
    messages = " ".join(fault.message for fault in xshell.check(xshell.read("\n".join(lines))))
    assert [side for side in slack if f"can go {side}" in messages] == [s for s in slack if slack[s] < 0]
