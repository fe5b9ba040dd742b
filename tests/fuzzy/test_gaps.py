import itertools
import random

import numpy as np
import pytest

from tests.fuzzy.plain import TIPPER
from xshell.engines import load
from xshell.errors import KnowledgeError
from xshell.evaluation.checks import check
from xshell.fuzzy.checks import find_gaps
from xshell.fuzzy.system import System
from xshell.knowledge.reading import read

HEAD = """ask x from 0 to 10
ask a
conclude y from 0 to 10
conclude k one of p, q
set y is low triangle (0, 2, 4)
"""


@pytest.mark.parametrize(
    ("model", "line", "cause"),
    [
        ("mamdani", "set x is s triangle (5, 3, 1)", r"out of order.*\(1, 3, 5\)"),
        ("mamdani", "set x is s triangle (1, 2)", "takes 3 numbers"),
        ("mamdani", "set x is s triangel (1, 2, 3)", "Did you mean triangle"),
        ("mamdani", "set x is s gaussian (0, 2)", "sigma of 0"),
        ("mamdani", "set x is s bell (1, -2, 3)", "steepness"),
        ("mamdani", "set a is s triangle (1, 2, 3)", "only a number has sets"),
        ("mamdani", "set y is s triangle (5.01, 5.01, 5.01)\nIF a THEN y is s", "count for nothing"),
        ("mamdani", "set y is s triangle (11, 12, 13)\nIF a THEN y is s", "count for nothing"),
        ("mamdani", "ask z from 3 to 3", "empty"),
        ("mamdani", "IF a THEN y is high", "no set high"),
        ("mamdani", "IF a THEN y = 3", "model sugeno"),
        ("mamdani", "IF a THEN y", "which of its sets"),
        ("mamdani", "IF a THEN y is low (1.5)", "from 0 to 1"),
        ("mamdani", "IF a THEN k is not p", "against an option"),
        ("mamdani", "IF a THEN y is not low\nuse defuzzifier centres", "no centre"),
        ("mamdani", "use defuzzifier wtaver", "takes centroid"),
        ("mamdani", "neuron h\n 1 a", "not neurons"),
        ("sugeno", "IF a THEN y is low", "gives a number"),
        ("sugeno", "IF a THEN NOT y = 2", "NOT has no meaning"),
        ("sugeno", "IF a THEN k is p = 2 * y", "y is not one"),
    ],
)
def test_what_does_not_fit_is_refused_with_its_line(model, line, cause):
    with pytest.raises(KnowledgeError, match=f"^line 7: .*{cause}"):
        read(f"model {model}\n{HEAD}{line}")


def test_sets_and_operators_need_a_fuzzy_model():
    with pytest.raises(KnowledgeError) as caught:
        read(f"use and min\n{HEAD}")
    assert [problem.line for problem in caught.value.problems] == [1, 6]


def test_a_spike_on_the_grid_gives_its_value():
    kb = read(f"model mamdani\n{HEAD}set y is s triangle (10, 10, 10)\nIF a THEN y is s")
    assert System(kb).evaluate({"a": np.ones(1)})["y"] == 10


def messages(text):
    return [fault.message for fault in check(read(text))]


def test_sound_systems_have_no_faults():
    assert messages(TIPPER) == []
    assert check(load("bike-ride")) == []


def test_a_gap_behind_an_intermediate_conclusion_is_found_only_if_answers_reach_it():
    text = "model mamdani\nask a\nask b\nconclude t\nIF a AND b THEN h\nIF h THEN t\n"
    assert messages(text + "IF NOT a THEN NOT t") == [
        "a gap: no rule fires for t where a is yes and b is no."
    ]
    assert messages(text + "IF NOT a OR NOT b THEN NOT t") == messages(text + "IF NOT h THEN NOT t") == []


def test_gaps_are_named_by_their_region_even_when_one_point_wide():
    text = (
        "model sugeno\nask x from 0 to 10\nask a\nconclude y from 0 to 1\nset x is low falling (1, 3.3)\n"
        "set x is mid triangle (3.3, 5, 7)\nIF x is low THEN y = 0\nIF x is mid OR a THEN y = 1"
    )
    assert set(messages(text)) == {
        "a gap: no rule fires for y where x is 3.3 and a is no.",
        "a gap: no rule fires for y where x is 7 to 10 and a is no.",
    }


@pytest.mark.parametrize("seed", range(20))
def test_a_gap_is_found_exactly_when_brute_force_finds_one(seed):
    rng, sets = (
        random.Random(seed),
        {"low": "falling (2, 5)", "mid": "triangle (2, 5, 8)", "high": "rising (5, 8)"},
    )
    lines = ["model sugeno", "conclude y from 0 to 1", *(f"ask {name} from 0 to 10" for name in "uvw")]
    lines += [f"set {name} is {label} {shape}" for name in "uvw" for label, shape in sets.items()]
    for _ in range(rng.randint(4, 12)):
        parts = [f"{n} is {rng.choice(['', 'not '])}{rng.choice(list(sets))}" for n in rng.sample("uvw", 2)]
        lines.append(f"IF {' AND '.join(parts)} THEN y = 1")
    system = System(read("\n".join(lines)))
    grid = dict(zip("uvw", np.array(list(itertools.product(np.arange(11.0), repeat=3))).T, strict=True))
    is_gap = np.isnan(system.evaluate(grid)["y"])
    regions, is_complete = find_gaps(system, "y")
    assert bool(regions) == is_gap.any()
    assert regions or is_complete
    for region in regions:
        inside = np.all(
            [(points[0] <= grid[n]) & (grid[n] <= points[-1]) for n, points in region.items()], axis=0
        )
        assert is_gap[inside].all()


def test_one_missing_leaf_is_found_among_forty_inputs():
    names = [f"x{place}" for place in range(40)]
    lines = [
        "model sugeno",
        "conclude y from 0 to 1",
        *(f"ask {name} from 0 to 1" for name in reversed(names)),
    ]
    lines += [f"set {name} is low falling (0.4, 0.6)\nset {name} is high rising (0.4, 0.6)" for name in names]
    for depth, name in enumerate(names):
        lines.append(
            f"IF {' AND '.join([*(f'{n} is high' for n in names[:depth]), f'{name} is low'])} THEN y = 1"
        )
    (region,), _ = find_gaps(System(read("\n".join(lines))), "y")
    assert {name: (points[0], points[-1]) for name, points in region.items()} == dict.fromkeys(
        names, (0.6, 1)
    )


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("ask mood", "mood can never matter"),
        ("ask extras any of bread, wine", "extras can never matter"),
        ("let spare = 2 * food", "no conclusion rests on spare"),
        ("set food is dull triangle (3, 5, 7)", "no rule uses the set `food is dull`"),
        ("conclude smile", "no rule concludes smile"),
        ("IF food is rancid OR service is poor THEN tip is cheap", "duplicates the one on line 14"),
        ("IF service is good THEN tip is cheap", "contradicts line 15"),
        ("set food is odd triangle (11, 12, 13)\nIF food is odd THEN tip is cheap", "outside the range"),
    ],
)
def test_check_finds(line, fault):
    (message,) = messages(TIPPER + line)
    assert fault in message
