"""Every gradient against central differences, and every network against the engine."""

from itertools import islice

import numpy as np
import pytest

from tests.fuzzy.plain import random_system
from tests.learning.neurofuzzy.tables import random_cases
from xshell.fuzzy.circuit import JOINS, join_gradient
from xshell.fuzzy.membership import GRADIENTS, SHAPES
from xshell.fuzzy.system import System
from xshell.knowledge.fuzzy_checks import CORNERS, operators
from xshell.knowledge.reading import read
from xshell.learning.neurofuzzy.anfis import Sugeno
from xshell.learning.neurofuzzy.learners import with_fixed_parts
from xshell.learning.neurofuzzy.mamdani import Mamdani
from xshell.learning.neurofuzzy.sample import EncodedTarget, sample_of
from xshell.learning.neurofuzzy.tree import SMOOTHING, perceptron
from xshell.learning.options import Options

CURVES = {
    "gaussian": [1.3, 0.4],
    "gaussian-pair": [1.3, -0.5, 0.7, 0.9],
    "bell": [1.4, 2.2, 0.3],
    "sigmoid": [-1.7, 0.3],
    "sigmoid-difference": [2, -1, 3, 1.2],
    "sigmoid-product": [2, -1, -3, 1.2],
}
SYSTEMS = [random_system(seed) for seed in range(90)]
MAMDANI = [kb for kb in SYSTEMS if operators(kb)["defuzzifier"] in ("centroid", "centres")]
SUGENO = [kb for kb in SYSTEMS if kb.model == "sugeno"]


def differences(function, at, free=slice(None), step=1e-6):
    steps = np.eye(len(at))[free] * step
    return np.array([(function(at + h) - function(at - h)) / (2 * step) for h in steps])


def has_slope(sets):
    """All but the two corners of a vertical edge, which training never moves."""
    is_edge = (np.diff(sets.start) == 0) & (np.diff(sets.owners) == 0) & (sets.low == sets.high)[1:]
    return ~(np.append(is_edge, False) | np.append(False, is_edge))


def laid_over(kb, goal, blanks=0):
    cases = random_cases(kb, [goal], 40)
    for place, column in enumerate(cases.inputs):
        column.values[place : place + blanks] = np.nan
    return cases, with_fixed_parts(kb, sample_of(cases, Options()))


def off_the_kinks(parameters):
    """Equal strengths under min or max, and corners on the output's grid, have no one slope."""
    return parameters * (1 - 0.01 * np.random.default_rng(1).random(len(parameters)))


@pytest.mark.parametrize("shape", SHAPES)
def test_slopes_of_a_shape(shape):
    numbers = np.array(CURVES.get(shape) or [-2.1, -0.4, 0.7, 2.3][: len(CORNERS[shape])], float)
    x = np.random.default_rng(0).uniform(-3, 3, 200)
    expected = differences(lambda at: SHAPES[shape](x, *at), numbers)
    assert np.abs(expected).max() > 0.1
    np.testing.assert_allclose(GRADIENTS[shape](x, *numbers), expected, atol=1e-7)


@pytest.mark.parametrize("operator", ["min", "max", "product", "probor", "sum"])
def test_slopes_of_an_operator(operator):
    parts = np.array([0.3, 0.0, 0.9, 0.55])
    np.testing.assert_allclose(
        join_gradient(parts[:, None], operator)[:, 0], differences(JOINS[operator], parts), atol=1e-8
    )


def test_the_random_systems_use_every_operator():
    used = {pair for kb in MAMDANI + SUGENO for pair in operators(kb).items()}
    assert len(used) == 2 + 2 + 2 + 3 + 4


@pytest.mark.parametrize("place", range(len(MAMDANI)))
def test_mamdani_gradient(place):
    _, sample = laid_over(MAMDANI[place], "ymtk"[place % 4], blanks=2)
    network = Mamdani(MAMDANI[place], sample)
    at = network.start + 0.0
    at[: network.ends[0]] = off_the_kinks(at[: network.ends[0]])
    at[network.ends[1] :] += 0.0123
    free = np.ones(len(at), bool)
    free[slice(*network.ends[:2])] = has_slope(network.sets)
    expected = differences(network.loss, at, free)
    np.testing.assert_allclose(network.gradient(at, sample)[free], expected, 1e-4, 1e-6)


@pytest.mark.parametrize("place", range(len(SUGENO)))
def test_anfis_gradient_with_the_consequents_solved_anew(place):
    _, sample = laid_over(SUGENO[place], "ymtk"[place % 4], blanks=2)
    network = Sugeno(SUGENO[place], sample, ridge=1e-3)
    at, free = network.sets.start, has_slope(network.sets)
    expected = differences(lambda moved: network.fit(moved).cost, at, free)
    np.testing.assert_allclose(network.gradient(network.fit(at))[0][free], expected, 1e-4, 1e-6)


@pytest.mark.parametrize("goal", "ymtk")
def test_the_networks_compute_what_the_engine_does(goal):
    compared = 0
    for kb in MAMDANI + SUGENO:
        cases, sample = laid_over(kb, goal)
        expected = System(kb).run({column.name: column.values for column in cases.inputs}).values[goal]
        if kb.model == "sugeno":
            network = Sugeno(kb, sample)
            [found] = network.outputs(sample)
        else:
            network = Mamdani(kb, sample)
            [found] = network.outputs(network.start)
            expected = expected / expected.sum(axis=0) if goal == "k" else expected
        fires = ~np.isnan(expected[0]) & (found != sample.targets[0].mean).any(axis=0)
        np.testing.assert_allclose(found[:, fires], expected[:, fires], atol=1e-9)
        compared += fires.sum()
    assert compared > 1000


def test_the_perceptron_steps_down_its_gradient():
    kb, generator = read("ask x\nconclude y from 0 to 9"), np.random.default_rng(0)
    goal = EncodedTarget.of(random_cases(kb, ["y"], 30).targets[0], generator.random(30))
    degrees = generator.dirichlet(np.ones(4), 30).T
    start, after = islice(perceptron(degrees, goal, rate=0.5), 2)
    np.testing.assert_allclose(start[0], [np.average(goal.y[0], weights=d * goal.weights) for d in degrees])
    slopes = differences(lambda weights: goal.loss(weights[None] @ degrees), start[0]) * goal.scale**2 / 2
    masses = degrees @ goal.weights + SMOOTHING / 30
    np.testing.assert_allclose(after, start - 0.5 * slopes / masses, 1e-6)
