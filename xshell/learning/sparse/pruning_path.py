"""The pruning path: proximal Adam under a group penalty that rises until no input is left.

Each gradient step is followed by a proximal one, which sets whole groups of weights to exactly zero.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from math import ceil
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.knowledge.statements import conditions
from xshell.learning.features import Feature
from xshell.learning.optimizers import EPSILON, Adam, learning_rates, soft_threshold
from xshell.learning.options import Options
from xshell.learning.sparse.mlp import (
    Batch,
    Layer,
    Loss,
    cross_entropy,
    forward,
    loss_and_gradient,
    random_layers,
)
from xshell.learning.sparse.to_statements import pruned
from xshell.learning.sparse.tuning import TUNING

BATCH = 1024
MAX_FEATURES = 2000  # for a method that holds their covariance


class Groups(NamedTuple):
    """The weights that leave one input, or one hidden unit, are kept or dropped together."""

    labels: Indices  # (inputs,): the group of each of a layer's inputs, in rising order
    costs: Floats  # (networks, inputs): what its group costs to keep


class Penalty(NamedTuple):
    sparsity: float = 0.0  # times cost × log(knee + norm) of each group, which barely shrinks a large one
    lasso: float = 0.0  # times each weight's size
    ridge: float = 0.0  # times half its square


class GroupLasso:
    """Moves `layers` in place. A group shares one step size, which makes its proximal step exact."""

    def __init__(self, layers: list[Layer], groups: list[Groups], epsilon: float = EPSILON) -> None:
        self.layers, self.groups = layers, groups
        self._weights = [Adam(np.zeros_like(w), np.zeros_like(w[:, 0]), epsilon) for w, _ in layers]
        self._biases = [Adam.like(biases, epsilon) for _, biases in layers]
        self._index()

    def _index(self) -> None:
        self._spans = [np.unique(g.labels, return_index=True, return_counts=True)[1:] for g in self.groups]

    def keep(self, features: Flags) -> None:
        """Drop the other features, which no network reads any more."""
        (weights, biases), (labels, costs), adam = self.layers[0], self.groups[0], self._weights[0]
        self.layers[0] = Layer(weights.compress(features, axis=2), biases)
        self.groups[0] = Groups(labels[features], costs[:, features])
        adam.mean, adam.square = adam.mean.compress(features, axis=2), adam.square[:, features]
        self._index()

    def step(self, gradients: Sequence[Layer], rate: float, penalty: Penalty) -> None:
        for depth, ((weights, biases), gradient) in enumerate(zip(self.layers, gradients, strict=True)):
            biases -= self._biases[depth].step(gradient.biases, rate)
            adam = self._weights[depth]
            sizes = adam.step_sizes(gradient.weights, self._squares(depth, gradient.weights), rate)
            moved = soft_threshold(weights - sizes[:, None] * adam.mean, (sizes * penalty.lasso)[:, None])
            norms = np.sqrt(self._squares(depth, moved))
            shrinkage = sizes * self.groups[depth].costs * penalty.sparsity / (norms + TUNING.knee)
            kept = np.maximum(norms - shrinkage, 0) / ((norms + 1e-12) * (1 + sizes * penalty.ridge))
            np.multiply(moved, kept[:, None], out=weights)

    def _squares(self, depth: int, weights: Floats) -> Floats:
        """For each input, the sum of squares over its whole group."""
        starts, counts = self._spans[depth]
        squares: Floats = np.einsum("nui,nui->ni", weights, weights)
        if len(starts) == squares.shape[1]:
            return squares
        return np.add.reduceat(squares, starts, axis=1).repeat(counts, axis=1)


class Plan(NamedTuple):
    """A network's shape, and the settings of its path."""

    features: list[Feature]
    costs: Floats  # (networks, features)
    first_penalty: float  # on an input, in the loss of one case
    ridge: float  # in the loss of one case
    hidden: tuple[int, ...]
    rate: float | None = None
    epsilon: float = EPSILON


@dataclass(frozen=True, eq=False)
class Fit:
    """The stack of networks at one penalty."""

    features: list[Feature]
    layers: list[Layer]
    groups: Groups  # of the features
    penalty: Penalty
    losses: tuple[float, ...]  # the last network's, in each epoch so far

    @cached_property
    def network(self) -> tuple[list[Feature], list[Layer]]:
        """The last of the stack, with only what it reads."""
        return pruned(self.features, self.layers)

    @cached_property
    def inputs(self) -> dict[str, None]:
        return dict.fromkeys(c.name for feature in self.network[0] for c in conditions(feature.premise))

    @cached_property
    def size(self) -> int:
        return sum(int(np.count_nonzero(layer.weights)) for layer in self.network[1])

    def without(self, inputs: Container[str]) -> "Fit":
        """The fit with these inputs fixed at their averages."""
        is_kept = [not any(c.name in inputs for c in conditions(f.premise)) for f in self.features]
        first, *others = self.layers
        return replace(self, layers=[first._replace(weights=first.weights * is_kept), *others])


Fits = Iterator[tuple[Fit, Floats]]  # ever sparser, each with its sums


def closed_fit(features: list[Feature], layer: Layer, cases: Batch) -> tuple[Fit, Floats]:
    """A classifier's layer that was found without descent, as a fit with its sums."""
    sums, labels = forward([layer], cases.features)[-1], np.array([feature.group for feature in features])
    loss = cross_entropy(sums[-1:], cases.targets)[0][0] @ cases.sample_weights[-1]
    return Fit(features, [layer], Groups(labels, np.ones((1, len(labels)))), Penalty(), (float(loss),)), sums


def eliminate(fit: Fit, cases: Batch, loss: Loss, costs: Mapping[str, float]) -> Fits:
    """Backward elimination: the inputs that the others best make up for go, and the rest are retrained."""
    if len(fit.features) > MAX_FEATURES:
        return
    cases, places = cases.distinct()
    batches = cases.split(BATCH, np.random.default_rng(0))
    covariance = cases.features.T @ (cases.features * cases.sample_weights[-1][:, None]).astype(float)
    while len(fit.inputs) > 1:
        layers = deepcopy(fit.layers)
        layers[0].weights[:], is_kept = _without_least_salient(fit, covariance, costs)
        groups = fit.groups._replace(costs=np.where(is_kept, fit.groups.costs, np.float32("inf")))
        units = [Groups(np.arange(w.shape[2]), np.zeros_like(w[:, 0])) for w, _ in layers[1:]]
        descent = GroupLasso(layers, [groups, *units])
        for rate in learning_rates(TUNING.fine_rate, TUNING.deep[-1]):
            descent.step(loss_and_gradient(layers, next(batches), loss)[1], rate, fit.penalty)
        fit = replace(fit, layers=layers, groups=groups)
        yield fit, forward(layers, cases.features)[-1].take(places, axis=2)


def _without_least_salient(fit: Fit, covariance: Floats, costs: Mapping[str, float]) -> tuple[Floats, Flags]:
    """The first weights less an eighth of the inputs, and the features that stay.

    A dropped feature's weights pass to the others by its regression on them, as in Optimal Brain Surgeon.
    """
    names = [{condition.name for condition in conditions(feature.premise)} for feature in fit.features]
    weights, is_live = fit.layers[0].weights, fit.layers[0].weights[-1].any(axis=0)
    precision = np.linalg.inv(covariance * np.outer(is_live, is_live) + 1e-3 * np.eye(len(names)))

    def saliency(name: str) -> float:
        own = is_live & [name in read for read in names]
        lost = weights[-1][:, own].T
        return float(np.vdot(lost, np.linalg.solve(precision[own][:, own], lost))) / costs[name]

    kept = set(sorted(fit.inputs, key=saliency)[len(fit.inputs) // 8 or 1 :])
    gone = np.array([not read <= kept for read in names])
    passed = weights[..., gone] @ np.linalg.solve(precision[gone][:, gone], precision[gone])
    return (weights - passed) * ~gone, ~gone


def prune(plan: Plan, cases: Batch, loss: Loss, options: Options) -> Fits:
    """The fit at each stage of the path. Of hidden layers that the user chose, no unit is pruned."""
    generator, features = np.random.default_rng(options.seed), plan.features
    networks, count = cases.sample_weights.shape
    layers = random_layers(networks, [len(features), *plan.hidden, len(cases.targets)], generator)
    unit_cost, lasso = (0, 0) if options.hidden else (1, TUNING.lasso)
    groups = [Groups(np.array([feature.group for feature in features], np.intp), plan.costs)]
    groups += [Groups(np.arange(n), np.full((networks, n), unit_cost, np.float32)) for n in plan.hidden]
    descent = GroupLasso(layers, groups, plan.epsilon)
    cases, places = cases.distinct()
    losses = []
    sparsities = np.geomspace(plan.first_penalty / count, TUNING.last_penalty, TUNING.stages)
    for stage, sparsity in enumerate(sparsities.tolist()):
        penalty = Penalty(sparsity, sparsity * lasso, plan.ridge / count)
        parts, batches = ceil(len(cases.features) / BATCH), cases.split(BATCH, generator)
        for step, rate in enumerate(_stage_rates(plan, options, stage, parts)):
            each, gradient = loss_and_gradient(layers, next(batches), loss)
            descent.step(gradient, rate, penalty)
            if step % parts == 0:
                losses.append(float(each[-1]))
        sums = forward(layers, cases.features)[-1].take(places, axis=2)
        yield Fit(features, deepcopy(layers), groups[0], penalty, tuple(losses)), sums
        is_live = np.asarray(layers[0].weights.any(axis=(0, 1)))
        if not is_live.any():
            return
        if is_live.mean() < 0.85:  # enough features are gone to repay the copying
            descent.keep(is_live)
            features = list(compress(features, is_live))
            cases, merged = cases._replace(features=cases.features[:, is_live]).distinct()
            places = merged[places]


def _stage_rates(plan: Plan, options: Options, stage: int, parts: int) -> list[float]:
    """The learning rate for each step of a stage, where an epoch takes `parts` steps."""
    rate, first, later = TUNING.deep if plan.hidden else TUNING.shallow
    steps = later if stage else first
    if options.epochs:
        steps = ceil(options.epochs * parts * steps / (first + (TUNING.stages - 1) * later))
    return learning_rates(
        options.rate or plan.rate or rate, steps if options.epochs else max(steps, 2 * parts)
    )
