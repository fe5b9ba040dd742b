"""A training task: a knowledge base's network, its cases, and the weights that may move."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.cases.columns import Cases, Column
from xshell.findings import Section
from xshell.knowledge.base import KnowledgeBase, concluded, reachable
from xshell.knowledge.statements import Condition, Kind
from xshell.learning.features import even_cuts, input_conditions
from xshell.learning.kbann.compile import Compiler, number_value
from xshell.learning.kbann.trainable import Pass, TrainableNetwork
from xshell.learning.sparse.mlp import cross_entropy
from xshell.learning.working_copy import WorkingCopy
from xshell.neural.activations import ACTIVATIONS, TIE

MAX_BLOCK = 2**20  # weights or sums that are worked on at once

Rows = Indices | slice


class Objective(NamedTuple):
    """What the table wants of one conclusion's units."""

    kind: Kind
    places: list[int]  # of its units
    activation: str
    targets: Floats  # (its units, cases): 1 or 0, or a number as its unit would give it
    sample_weights: Floats  # (cases,): 0 where the table gives no value
    spread: float  # the standard deviation of a number

    def loss(self, state: Pass, rows: Rows) -> tuple[Floats, Floats]:
        """Each case's loss (networks, cases), and its gradient by these units' sums."""
        if self.kind is not Kind.NUMBER:
            return cross_entropy(state.sums[:, self.places], self.targets[:, rows])
        outputs = state.outputs[:, self.places]
        residuals = (outputs - self.targets[:, rows]) / self.spread
        slopes = ACTIVATIONS[self.activation].derivative(outputs, 1)
        return residuals[:, 0] ** 2, 2 * residuals * slopes / self.spread

    def mistakes(self, state: Pass, rows: Rows) -> Floats:
        """(networks, cases): 1 for a wrong verdict or a tie; for a number, the squared error."""
        if self.kind is Kind.NUMBER:
            return self.loss(state, rows)[0]
        sums, targets = state.sums[:, self.places], self.targets[:, rows] > 0
        if self.kind is Kind.YESNO:
            return np.asarray((sums[:, 0] > TIE) != targets[0], float)
        lead = (sums * targets).sum(axis=1) - np.where(targets, -np.inf, sums).max(axis=1)
        return np.asarray(lead <= TIE, float)


def _objective(network: TrainableNetwork, target: Column) -> Objective:
    variable, places, spread = target.variable, network.heads[target.name], 1.0
    unit = network.units[places[0]]
    if variable.kind is Kind.NUMBER:
        _, offset, scale = number_value(variable, unit)
        values = (target.values - offset) / scale
        targets, spread = np.nan_to_num(values)[None], float(np.nanstd(values)) or 1.0
    else:
        classes = np.arange(len(places)) if variable.options else np.ones(1)
        targets = 1.0 * (classes[:, None] == target.classes)
    return Objective(variable.kind, places, unit.activation, targets, 1.0 * target.known, spread)


class Task(NamedTuple):
    copy: WorkingCopy
    network: TrainableNetwork
    features: Floats  # (columns before the units, cases)
    objectives: Sequence[Objective]  # one for each of the copy's targets
    free: Flags  # like the weights

    @property
    def cases(self) -> int:
        return int(self.features.shape[1])

    @property
    def places(self) -> list[int]:
        """Those of the output units."""
        return [place for objective in self.objectives for place in objective.places]

    @property
    def sample_weights(self) -> list[Floats]:
        return [objective.sample_weights for objective in self.objectives]

    def weighted(self, sample_weights: Sequence[Floats]) -> "Task":
        pairs = zip(self.objectives, sample_weights, strict=True)
        return self._replace(objectives=[objective._replace(sample_weights=own) for objective, own in pairs])

    def subset(self, which: Flags) -> "Task":
        objectives = [
            own._replace(targets=own.targets[:, which], sample_weights=own.sample_weights[which])
            for own in self.objectives
        ]
        return self._replace(features=self.features[:, which], objectives=objectives)

    def weights_at(self, values: Floats) -> Floats:
        """All the weights of a network or a stack, from the values of the free ones."""
        weights = np.tile(self.network.weights, (*values.shape[:-1], 1, 1))
        weights[..., self.free] = values
        return weights

    def outputs(self, weights: Floats) -> Floats:
        """(units, cases) of one network."""
        return np.asarray(self.network.forward(weights[None], self.features).outputs[0])

    def loss_and_gradient(
        self, weights: Floats, rows: Rows, shares: Floats, sharpness: float
    ) -> tuple[Floats, Floats]:
        """Each network's loss, and its gradient by the free weights, as precise as `weights`.

        `shares` (networks, rows) is each case's part in each network's loss.
        """
        features = self.features[:, rows].astype(weights.dtype)
        state = self.network.forward(weights, features, sharpness)
        total, errors = np.zeros(len(weights)), np.zeros_like(state.sums)
        for objective in self.objectives:
            losses, gradients = objective.loss(state, rows)
            parts = shares * objective.sample_weights[rows]
            total += np.vecdot(losses, parts)
            errors[:, objective.places] = gradients * parts[:, None]
        self.network.backward(weights, state.outputs, errors, sharpness)
        return total, self.network.gradient(features, state.outputs, errors, self.free)

    def costs(self, weights: Floats) -> Floats:
        """(networks, cases): what the mistakes cost, with the steps as they are."""
        costs = np.zeros((len(weights), self.cases))
        stride = max(1, MAX_BLOCK // weights[:, :, 0].size)
        for start in range(0, self.cases, stride):
            rows = slice(start, start + stride)
            state = self.network.forward(weights, self.features[:, rows])
            for objective in self.objectives:
                costs[:, rows] += objective.mistakes(state, rows) * objective.sample_weights[rows]
        return costs

    def cost(self, weights: Floats) -> Floats:
        """The `costs` of one network."""
        return np.asarray(self.costs(weights[None])[0])

    def costs_at(self, values: Floats) -> Floats:
        """The `costs` of (networks, free weights), a few networks at a time."""
        parts = np.array_split(values, min(len(values), 1 + len(values) * self.free.size // MAX_BLOCK))
        return np.vstack([self.costs(self.weights_at(part)) for part in parts])


class Refined(NamedTuple):
    """The weights that a method finds, and its loss in each epoch."""

    weights: Floats
    losses: tuple[float, ...]
    trials: Sequence[tuple[Flags, Floats]] = ()  # cases held out, and the weights found without them
    report: Sequence[Section] = ()


def training_task(kb: KnowledgeBase, cases: Cases, recruits: bool = False, centred: bool = False) -> Task:
    """The task of fitting a base to cases of equal weight.

    With `recruits`, any unit but a score may gain a link to any input; else only one that has no links.
    """
    copy = WorkingCopy(kb, cases)
    kb, cases, compiler = copy.kb, copy.cases, Compiler(copy.kb, copy.cases, centred)
    is_blank = any(not kb.sources[target.name] for target in cases.targets)
    candidates = _candidates(kb, cases, bare=not recruits) if recruits or is_blank else ()
    sources = [compiler.value(own).source for own in candidates if own.name not in copy.frozen]
    network, features = compiler.network()
    offered = [network.columns[source] for source in sources]
    free, fixed = network.linked.copy(), _shared_names(kb, cases) | copy.frozen
    for unit, row in zip(network.units, free, strict=True):
        row[offered] |= (recruits or not unit.links) and unit.name not in copy.scores
        row &= bool(unit.name) and fixed.isdisjoint(concluded(unit.rule) if unit.rule else [unit.name])
    return Task(copy, network, features, [_objective(network, target) for target in cases.targets], free)


def _candidates(kb: KnowledgeBase, cases: Cases, bare: bool) -> Iterator[Condition]:
    """The conditions that a unit may take on, less any input whose guard might close a cycle."""
    wants_number = any(target.variable.kind is Kind.NUMBER for target in cases.targets)
    for column in cases.inputs:
        if kb.upstream([column.name]) <= kb.inputs.keys():
            is_number = column.variable.kind is Kind.NUMBER
            cuts = even_cuts(column) if is_number and not bare else []
            yield from input_conditions(column, cuts)
            if cuts and wants_number:
                yield Condition(column.name)


def _shared_names(kb: KnowledgeBase, cases: Cases) -> set[str]:
    """The names to leave alone: those that feed a guard, or a conclusion that the table does not give."""
    targets = {target.name for target in cases.targets}
    starts = kb.conclusions.keys() - kb.upstream(targets) | {n for ask in kb.inputs for n in kb.sources[ask]}
    return reachable(kb.sources | dict.fromkeys(targets, ()), starts) - targets
