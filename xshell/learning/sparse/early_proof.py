"""Training one layer for early proofs.

A proof must survive the worst answers to every question not asked, so even a sparse network asks questions
that hardly ever change its verdict. Consultations are therefore simulated and stopped a little early, and a
second loss asks that KNOWN should already beat UNKNOWN there. This is interval-bound training, as used for
provable robustness, with the unasked questions as the adversary.
"""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise

import numpy as np

from xshell.arrays import Flags, Floats, distinct_rows
from xshell.learning.optimizers import learning_rates
from xshell.learning.sparse.mlp import Batch, Layer, class_scores, cross_entropy, loss_and_gradient
from xshell.learning.sparse.pruning_path import MAX_FEATURES, Fit, GroupLasso, Groups
from xshell.learning.sparse.tuning import TUNING
from xshell.neural.activations import sigmoid

MAX_WORK = 12_000_000  # cases × inputs × classes², in one simulation of one network
MIN_CASES, MAX_CASES = 100, 2000


class Simulation:
    """Consultations of a one-layer network, on many cases at once."""

    def __init__(self, features: Floats, groups: Groups) -> None:
        """`features` is (cases, features), and each of `groups` is an input."""
        _, self.starts, self.owners = np.unique(groups.labels, return_index=True, return_inverse=True)
        self.costs = groups.costs[-1, self.starts]
        answers = [_extreme_answers(features, self.owners == place) for place in range(len(self.starts))]
        sizes = list(map(len, answers))
        self.answers = np.vstack(answers)  # (answers, features)
        self.answered = np.arange(len(sizes)).repeat(sizes)  # the input of each answer
        self._spans = _slices(sizes)
        is_same_input = self.owners[:, None] == self.owners
        self._covariances = features.T @ features * is_same_input / len(features)

    def blanks(self, features: Floats) -> Flags:
        """(cases, inputs)"""
        return ~np.logical_or.reduceat(features != 0, self.starts, axis=1)

    def rival_gains(self, weights: Floats) -> Floats:
        """(answers, ..., class, rival): what each answer gives a rival over a class."""
        sums = np.ascontiguousarray(np.moveaxis(weights @ self.answers.T, -1, 0))
        return np.asarray(sums[..., None, :] - sums[..., None])

    def by_input(self, reduction: np.ufunc, values: Floats) -> Floats:
        """Reduce over each input's answers. On such long rows a loop is far quicker than `reduceat`."""
        return np.array([reduction.reduce(values[span]) for span in self._spans])

    def _deviations(self, weights: Floats) -> Floats:
        """(inputs, class, rival): the standard deviation that an input gives to their difference."""
        products = weights.T[:, :, None] * (self._covariances @ weights.T)[:, None]
        shared = np.add.reduceat(products, self.starts)
        own = np.einsum("icc->ic", shared)
        return np.asarray(np.sqrt(np.abs(own[:, :, None] + own[:, None] - 2 * shared)))

    def unasked(self, layer: Layer, features: Floats, share: float = 1.0) -> Floats:
        """(cases, inputs): 1 for what one network need not ask, if only this share of UNKNOWN counts."""
        weights, biases = class_scores(layer.weights), class_scores(layer.biases)[:, 0]
        worst = self.by_input(np.maximum, self.rival_gains(weights))
        priorities = (worst + self._deviations(weights)).reshape(len(worst), -1).T / self.costs
        is_blank = self.blanks(features)
        unasked = np.ones(is_blank.shape, np.float32)
        cases = np.arange(len(features))
        while len(cases):
            unknown = np.maximum(unasked[cases], is_blank[cases])
            sums = (features[cases] * (1 - unknown[:, self.owners])) @ weights.T + biases
            is_open = sums[:, None] - sums[:, :, None] + np.tensordot(share * unknown, worst, 1) > 0
            beliefs = np.exp(np.maximum(sums - sums.max(axis=1, keepdims=True), -40) / 2)
            uncertainty = is_open * beliefs[:, :, None] * (beliefs[:, None] + 0.1)
            gains = uncertainty.reshape(len(cases), -1) @ priorities * unasked[cases]
            goes_on = is_open.any(axis=2).all(axis=1) & gains.any(axis=1)
            cases = cases[goes_on]
            unasked[cases, gains[goes_on].argmax(axis=1)] = 0
        return unasked

    def mean_cost(self, layer: Layer, features: Floats) -> float:
        """The mean cost of the last network's questions."""
        unasked = self.unasked(Layer(layer.weights[-1], layer.biases[-1]), features)
        return float(np.mean((1 - unasked) @ self.costs))


def _extreme_answers(features: Floats, is_own: Flags) -> Floats:
    """(answers, features): all that one input may be, or of a bare number the two ends."""
    own = features[:, is_own]
    cases = [own.argmin(), own.argmax()] if own.shape[1] == 1 else distinct_rows(own)[0]
    return features[cases] * is_own


def _slices(lengths: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(np.cumsum([0, *lengths]).tolist())]


class ProofLoss:
    """The softplus of how far each rival could still lead a case's class. Cases come sorted by class."""

    def __init__(self, simulation: Simulation, cases: Batch, unknown: Floats) -> None:
        """`unknown` is (networks, cases, inputs)."""
        self.simulation, self.unknown = simulation, unknown
        self.known = cases.features * (1 - unknown[:, :, simulation.owners])
        self.is_own = _one_hot(cases.targets)
        self.sample_weights = cases.sample_weights[:, None] * (1 - self.is_own)
        self.classes = _slices(self.is_own.sum(axis=1, dtype=int).tolist())

    def __call__(self, layer: Layer) -> tuple[Floats, Layer]:
        """Each network's loss, and its gradient."""
        simulation, weights = self.simulation, class_scores(layer.weights)
        rival_gains = simulation.rival_gains(weights)
        worst = simulation.by_input(np.maximum, rival_gains)
        by_class = np.ascontiguousarray(worst.transpose(2, 1, 0, 3))  # (class, networks, inputs, rival)
        sums = weights @ self.known.mT + class_scores(layer.biases)
        sums += 1 - np.einsum("nrc,rc->nc", sums, self.is_own)[:, None]
        for own, cases in zip(by_class, self.classes, strict=True):
            sums[:, :, cases] += (self.unknown[:, cases] @ own).mT
        sigmoids = sigmoid(sums)
        softplus = np.maximum(sums, 0) - np.log(np.maximum(sigmoids, 1 - sigmoids))
        deltas = self.sample_weights * sigmoids
        by_unknown = np.array([deltas[:, :, cases] @ self.unknown[:, cases] for cases in self.classes])
        is_worst = (rival_gains == worst[simulation.answered]).astype(deltas.dtype)
        ties = simulation.by_input(np.add, is_worst)
        is_worst *= (by_unknown.transpose(3, 1, 0, 2) / ties)[simulation.answered]
        deltas -= self.is_own * deltas.sum(axis=1, keepdims=True)
        through_worst = (
            np.einsum("ancr->nra", is_worst) - np.einsum("ancr->nca", is_worst)
        ) @ simulation.answers
        gradient, outputs = deltas @ self.known + through_worst, layer.weights.shape[1]
        losses = (self.sample_weights * softplus).sum(axis=(1, 2))
        return losses, Layer(gradient[:, -outputs:], deltas.sum(axis=2, keepdims=True)[:, -outputs:])


def _one_hot(targets: Floats) -> Floats:
    return np.vstack([1 - targets, targets]) if len(targets) == 1 else targets


def shorten_proofs(
    fit: Fit, cases: Batch, loss_weights: Iterable[float], seed: int
) -> Iterator[tuple[Fit, float]]:
    """The fit as it is and then after each weight of the proof loss, with its mean cost of questions.

    Yields nothing if the network is too large to simulate.
    """
    room = min(MAX_WORK // (len(set(fit.groups.labels)) * len(cases.targets) ** 2), MAX_CASES)
    if room < MIN_CASES or len(fit.features) > MAX_FEATURES:
        return
    simulation, generator = Simulation(cases.features, fit.groups), np.random.default_rng(seed)
    typical = cases.features[generator.permutation(len(cases.features))[: 2 * MIN_CASES]]
    yield fit, simulation.mean_cost(fit.layers[0], typical)
    cases = cases.distinct()[0]
    chosen = generator.permutation(len(cases.features))[:room]
    chosen = chosen[np.argsort(_one_hot(cases.targets).argmax(axis=0)[chosen], kind="stable")]
    sample = cases.take(chosen, len(cases.features) / len(chosen))
    (layer,) = layers = deepcopy(fit.layers)
    descent, batches = GroupLasso(layers, [fit.groups]), cases.split(2 * MAX_CASES, generator)
    rate, _, steps = TUNING.shallow
    for loss_weight in loss_weights:
        networks = map(Layer, *layer)
        unasked = [simulation.unasked(own, sample.features, TUNING.unknown_share) for own in networks]
        proof_loss = ProofLoss(simulation, sample, np.maximum(unasked, simulation.blanks(sample.features)))
        for step_size in learning_rates(rate, steps):
            (plain,) = loss_and_gradient(layers, next(batches), cross_entropy)[1]
            gradient = Layer(*(a + loss_weight * b for a, b in zip(plain, proof_loss(layer)[1], strict=True)))
            descent.step([gradient], step_size, fit.penalty)
        yield replace(fit, layers=deepcopy(layers)), simulation.mean_cost(layer, typical)
