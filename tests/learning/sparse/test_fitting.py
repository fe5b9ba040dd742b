from decimal import Decimal
from itertools import pairwise, product

import numpy as np
import pytest

import xshell
from xshell.cases.guessing import guess_cases
from xshell.knowledge.reading import assemble
from xshell.knowledge.writing import write_premise
from xshell.learning.features import between, encode, input_features
from xshell.learning.frequencies import count_answers
from xshell.learning.sparse.conjunctions import covering_patterns
from xshell.learning.sparse.early_proof import ProofLoss, Simulation
from xshell.learning.sparse.mlp import Batch, Layer, cross_entropy, forward, loss_and_gradient, squared_error
from xshell.learning.sparse.pruning_path import GroupLasso, Groups, Penalty
from xshell.learning.sparse.to_statements import Output, pruned, write_neurons


def some_layers(sizes, generator, networks=2):
    return [
        Layer(*(generator.normal(size=(networks, units, n)) for n in (inputs, 1)))
        for inputs, units in pairwise(sizes)
    ]


def wanted_of(classes, outputs):
    return (np.arange(max(outputs, 2))[:, None] == classes)[-outputs:] * 1.0


def assert_is_gradient(losses, layers, gradient):
    for values, slopes in zip(sum(layers, ()), sum(gradient, ()), strict=True):
        for place in np.ndindex(values.shape):
            values[place] += 1e-6
            above = losses()[place[0]]
            values[place] -= 2e-6
            below = losses()[place[0]]
            values[place] += 1e-6
            assert slopes[place] == pytest.approx((above - below) / 2e-6, abs=1e-6)


@pytest.mark.parametrize("hidden", [(), (3,), (3, 2)])
@pytest.mark.parametrize(("loss", "outputs"), [(cross_entropy, 1), (cross_entropy, 3), (squared_error, 1)])
def test_backpropagation_gives_the_central_differences(hidden, loss, outputs):
    generator = np.random.default_rng(0)
    layers = some_layers([4, *hidden, outputs], generator)
    wanted = wanted_of(generator.integers(max(outputs, 2), size=7), outputs)
    batch = Batch(generator.normal(size=(7, 4)), wanted, generator.random((2, 7)))
    gradient = loss_and_gradient(layers, batch, loss)[1]
    assert_is_gradient(lambda: loss_and_gradient(layers, batch, loss)[0], layers, gradient)


def simulated():
    """Every case of a choice of three and of three yes/no inputs, and their simulation."""
    answers = np.array(list(product(range(3), *[[-1.0, 1.0]] * 3)))
    features = np.hstack([np.eye(3)[answers[:, 0].astype(int)] - 1 / 3, answers[:, 1:]])
    return answers, features, Simulation(features, Groups(np.array([0, 0, 0, 1, 2, 3]), np.ones((2, 6))))


@pytest.mark.parametrize("outputs", [1, 3])
def test_the_loss_for_early_proofs_gives_the_central_differences(outputs):
    generator, (_, features, simulation) = np.random.default_rng(1), simulated()
    wanted = wanted_of(np.sort(generator.integers(max(outputs, 2), size=24)), outputs)
    unknown = 1.0 * (generator.random((2, 24, 4)) < 0.5)
    loss = ProofLoss(simulation, Batch(features, wanted, generator.random((2, 24))), unknown)
    [layer] = some_layers([6, outputs], generator)
    assert_is_gradient(lambda: loss(layer)[0], [layer], [loss(layer)[1]])


@pytest.mark.parametrize("seed", range(5))
def test_a_simulation_stops_only_where_the_rest_cannot_change_the_class(seed):
    answers, features, simulation = simulated()
    [layer] = some_layers([6, 3], np.random.default_rng(seed))
    classes = forward([layer], features)[-1][0].argmax(axis=0)
    is_asked = simulation.unasked(Layer(layer.weights[0], layer.biases[0]), features) == 0
    assert not is_asked.all()
    for case, asked in enumerate(is_asked):
        assert set(classes[(answers[:, asked] == answers[case, asked]).all(axis=1)]) == {classes[case]}


def test_a_useless_input_ends_at_exactly_zero():
    generator = np.random.default_rng(0)
    features = generator.normal(size=(200, 3)).astype(np.float32)
    batch = Batch(features, (2 * features[:, :1].T + 1), np.full((1, 200), 1 / 200, np.float32))
    layers = [Layer(np.ones((1, 1, 3), np.float32), np.zeros((1, 1, 1), np.float32))]
    descent = GroupLasso(layers, [Groups(np.arange(3), np.ones((1, 3), np.float32))])
    for rate in np.linspace(0.3, 0.001, 200):
        descent.step(loss_and_gradient(layers, batch, squared_error)[1], rate, Penalty(sparsity=0.02))
    assert layers[0].weights[0, 0].tolist() == [pytest.approx(2, abs=0.03), 0, 0]


def test_merging_and_batching_keep_the_gradient():
    generator = np.random.default_rng(0)
    features = generator.integers(2, size=(90, 3)).astype(np.float32)
    batch = Batch(features, wanted_of(generator.integers(2, size=90), 1), generator.random((2, 90)))
    layers = some_layers([3, 1], generator)

    def slopes(cases):
        return loss_and_gradient(layers, cases, cross_entropy)[1][0].weights

    merged, places = batch.distinct()
    assert len(merged.features) <= 16 and (merged.features[places] == features).all()
    assert slopes(merged) == pytest.approx(slopes(batch), abs=1e-4)
    parts = batch.split(40, generator)
    assert np.mean([slopes(next(parts)) for _ in range(3)], axis=0) == pytest.approx(slopes(batch))


@pytest.mark.parametrize("hidden", [(), (3, 2)])
def test_written_neurons_compute_what_the_arrays_do_even_with_blanks(table, hidden):
    generator = np.random.default_rng(0)
    columns = {
        "a": generator.choice(["yes", "no", "no", ""], 40),
        "b": generator.choice(["red", "green", "blue", ""], 40),
        "c": np.where(np.arange(40) % 7, generator.normal(500, 90, 40).round(1).astype(str), ""),
        "d": generator.random(40).round(2),
    }
    cases = guess_cases(table(**columns, y=generator.random(40)))
    features = input_features(cases.inputs, {"d": [Decimal("0.3"), Decimal("0.6")]})
    layers = some_layers([len(features), *hidden, 1], generator)
    neurons = write_neurons(*pruned(features, layers), [Output("y", None, 10, 3, 1e-5)], set())
    kb = assemble([*(column.variable for column in (*cases.inputs, *cases.targets)), *neurons])
    kb = xshell.read(assemble([*kb.statements, *count_answers(kb, cases)]).text)
    expected = 10 + 3 * forward(layers, encode(features, cases.inputs))[-1][-1, 0]
    assert [d.findings["y"].value for d in xshell.decide(kb, cases)] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [(1.9, 3.0, "2.5"), (3, 4, "3.5"), (980, 1030, "1000"), (-1, 1, "0"), (1e-9, 3e-9, "2e-9")],
)
def test_a_threshold_is_round(low, high, cut):
    assert between(low, high) == Decimal(cut)


def test_a_planted_pattern_is_found_only_by_a_network_that_sees_its_cases(table):
    a, b, c, d = np.random.default_rng(0).random((4, 400)) < 0.5
    y = a & ~b & c
    cases = guess_cases(table(a=a, b=b, c=c, d=d, y=y))
    weights = np.array([np.ones(400), 1.0 * ~y])
    features, is_found = covering_patterns(cases.inputs, {}, y.astype(np.intp), weights)
    place = [write_premise(feature.premise) for feature in features].index("a AND NOT b AND c")
    assert is_found[:, place].tolist() == [True, False]
