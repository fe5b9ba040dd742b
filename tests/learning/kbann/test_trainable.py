"""A knowledge base and its network say the same, both ways; and the gradients are right."""

import numpy as np
import pytest

import xshell
from tests.learning.kbann.made import cases_of, some_worlds, ties_a_default
from tests.oracle import World, random_base
from xshell.cases.columns import Cases, Column
from xshell.learning.kbann import classic
from xshell.learning.kbann.simplify import never, protected
from xshell.learning.kbann.task import training_task
from xshell.learning.kbann.to_statements import with_weights

NUMBERS = """
ask a from 0 to 100
ask b
conclude size from 0 to 50
conclude share from 10 to 20
conclude large
neuron h tanh
  0.02 a
  -0.5 b
neuron size
  9 h
  0.2 a
neuron share sigmoid
  0.05 size
  0.3 NOT b
neuron large sigmoid
  0.1 share
  1 size > 12
"""


def task_of(kb, cases):
    return training_task(kb, cases, recruits=True, centred=True)


def central_differences(loss, weights, free):
    nudges = np.zeros((free.sum(), *free.shape))
    nudges[(np.arange(free.sum()), *free.nonzero())] = 1e-6
    return (loss(weights + nudges) - loss(weights - nudges)) / 2e-6


def assert_gradient_is_right(task, sharpness):
    generator = np.random.default_rng(0)
    weights = task.network.weights + generator.normal(0, 0.3, task.free.shape) * task.free
    shares = generator.random((1, task.cases))
    _, gradient = task.loss_and_gradient(weights[None], slice(None), shares, sharpness)
    wanted = central_differences(
        lambda w: task.loss_and_gradient(w, slice(None), shares, sharpness)[0], weights, task.free
    )
    assert gradient[0] == pytest.approx(wanted, abs=1e-5)


def number_cases(kb):
    generator = np.random.default_rng(1)

    def column(v):
        return Column(
            v, generator.uniform(*map(float, v.range), 20) if v.range else generator.choice([-1.0, 1], 20)
        )

    return Cases(
        tuple(map(column, kb.inputs.values())), tuple(map(column, kb.conclusions.values())), np.arange(20)
    )


@pytest.mark.parametrize("centred", [True, False])
def test_the_network_gives_the_verdicts_of_the_statements(centred):
    for seed in range(60):
        kb = random_base(seed)
        worlds = some_worlds(kb, seed)
        task = training_task(kb, cases_of(kb, worlds), True, centred)
        costs = task.costs(task.network.weights[None])[0]
        assert all(ties_a_default(world) for world, cost in zip(worlds, costs, strict=True) if cost), kb.text


def test_the_statements_give_the_verdicts_of_a_changed_network():
    for seed in range(50):
        kb, generator = random_base(seed), np.random.default_rng(seed)
        worlds = some_worlds(kb, seed)
        cases = cases_of(kb, worlds)
        task = task_of(kb, cases)
        moved = task.free & (generator.random((len(task.free), 1)) < 0.5)
        weights = task.network.weights + generator.normal(0, 1, moved.shape) * moved
        for place, unit in enumerate(task.network.units):
            if unit.rule and task.free[place].any() and generator.random() < 0.2:
                weights[place] = never(weights[place])
        new = xshell.read(with_weights(task, weights, 1e-8).text)
        for old, cost in zip(worlds, task.costs(weights[None])[0], strict=True):
            now = World(new, old.case)
            wrong = sum(old.value(name) not in (None, now.value(name)) for name in kb.conclusions)
            assert cost == wrong or ties_a_default(now), f"{kb.text}\n{new.text}\n{old.case}"
        assert kb.variables.keys() <= new.variables.keys()


@pytest.mark.parametrize("sharpness", [1.0, 3.0])
def test_gradients_of_rules_and_neurons_match_central_differences(sharpness):
    for seed in range(15):
        kb = random_base(seed)
        assert_gradient_is_right(task_of(kb, cases_of(kb, some_worlds(kb, seed))), sharpness)


def test_gradients_of_numbers_match_central_differences():
    kb = xshell.read(NUMBERS)
    assert_gradient_is_right(task_of(kb, number_cases(kb)), 2.0)


def test_the_classic_update_descends_half_the_squared_miss():
    kb = xshell.read(NUMBERS)
    task = training_task(kb, number_cases(kb))
    weights = task.network.weights
    for case in range(5):

        def loss(stack, case=case):
            return (classic.update(task, stack, case).misses ** 2).sum(axis=(1, 2)) / 2

        changes = classic.update(task, weights[None], case).changes[0]
        assert -changes[task.free] == pytest.approx(central_differences(loss, weights, task.free), abs=1e-5)


def test_a_rule_for_one_case_is_neither_dropped_nor_made():
    kb = xshell.read("ask twin\nask driver\nconclude ill\nIF twin THEN ill\nIF driver THEN ill")
    rows = np.arange(90)
    holds = rows == 7, rows % 3 == 0, rows % 2 == 0
    *inputs, ill = (Column(v, 2.0 * own - 1) for v, own in zip(kb.variables.values(), holds, strict=True))
    task = training_task(kb, Cases(tuple(inputs), (ill,), rows))
    given, (twin, driver) = (
        task.network.weights,
        [task.network.place(u) for u in task.network.units if u.rule],
    )
    trained = given.copy()
    trained[twin], trained[driver] = never(given[twin]), given[twin]
    weights = protected(task, trained)
    assert np.array_equal(weights[twin], given[twin])
    assert np.array_equal(weights[driver], never(given[driver]))


def test_too_large_a_network_is_refused(monkeypatch):
    monkeypatch.setattr("xshell.learning.kbann.trainable.MAX_UNITS", 2)
    with pytest.raises(xshell.XshellError, match="limits are 2 and 1,000,000"):
        xshell.train(xshell.load("car-start"), "car-start")
