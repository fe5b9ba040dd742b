"""The five-layer neuro-fuzzy network (Negnevitsky), its backpropagation, and pruning its weak rules."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from math import ceil

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.privacy import min_group
from xshell.fuzzy.circuit import JOINS, join_gradient
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.editing import replaced
from xshell.knowledge.fuzzy_checks import operators
from xshell.knowledge.statements import Consequent, Kind, Rule
from xshell.learning.neurofuzzy.premise_layers import Network, cases_touched
from xshell.learning.neurofuzzy.sample import EncodedTarget, Sample, shares
from xshell.learning.neurofuzzy.trainable_sets import OutputSets
from xshell.learning.optimizers import Adam, minibatches
from xshell.learning.rounding import fewest_digits, rounded
from xshell.text import decimal

MAX_CENTROIDS = 2**13  # cases × neurons at once, since each pair takes a whole grid
LEARNING_RATE = 0.05
SET_RATE = 0.2  # relative to the weights', so that sets do not bend to excuse a wrong rule
BATCH_SIZE = 256
PRUNING_THRESHOLD = 0.1  # a rule of less weight may be pruned
MAX_LOSS_INCREASE = 1e-3  # of the variance: what pruning may add to the loss
MIN_WEIGHT = 1e-3  # during training, so that a rule can recover

# From the gradient by a layer's outputs to the gradients by the strengths and by the output sets' shifts.
Backward = Callable[[Floats], tuple[Floats, Floats]]


class OutputLayers:
    """Layers 4 and 5 for one target. A neuron of layer 4 aggregates the rules that share a consequent."""

    def __init__(self, kb: KnowledgeBase, rules: Sequence[Rule], target: EncodedTarget) -> None:
        variable, chosen = target.variable, operators(kb)
        self.sets, self.mean, self.is_number = OutputSets(kb, target), target.mean, bool(variable.range)
        self.aggregation, self.clips = chosen["aggregation"], chosen["implication"] == "min"
        self.is_centroid = self.is_number and chosen["defuzzifier"] == "centroid"
        # Rules may be joined before their set is shaped only under max, or under sum with product.
        apart = self.is_centroid and self.aggregation != "max" and (self.clips or self.aggregation != "sum")
        neurons: dict[tuple[Consequent, int], list[int]] = defaultdict(list)
        for place, rule in enumerate(rules):
            for consequent in (c for c in rule.consequents if c.name == variable.name):
                neurons[consequent, place if apart else 0].append(place)
        self.consequents = [consequent for consequent, _ in neurons]
        self.links = np.array(list(zip_longest(*neurons.values(), fillvalue=-1)))  # each neuron's rules
        self.negated = np.array([[consequent.negated] for consequent in self.consequents])
        labels = [fuzzy_set.label for fuzzy_set in self.sets.sets] or target.options
        # (labels, neurons): 1 where the neuron concludes that option or set.
        self.concludes = np.array([[c.value == label for c in self.consequents] for label in labels], float)
        # With no rule against it, a yes is as strong as its rules. Else only their ratios count.
        self.is_support = variable.kind is Kind.YESNO and not self.negated.any()
        self.defuzzify = (
            self._support if self.is_support else self._centroid if self.is_centroid else self._centres
        )

    def parts(self, cases: int) -> list[slice]:
        """Slices of the cases, each small enough for the centroid to stay in the cache."""
        size = max(MAX_CENTROIDS // len(self.negated), 1) if self.is_centroid else cases
        return [slice(start, start + size) for start in range(0, cases, size)]

    def forward(self, strengths: Floats, shifts: Floats) -> tuple[Floats, Backward]:
        """The outputs for the weighted `strengths` (rules, cases), and their backward function."""
        parts = np.vstack([strengths, np.zeros(strengths.shape[1])])[self.links]
        outputs, back = self.defuzzify(JOINS[self.aggregation](parts), shifts)

        def backward(by_output: Floats) -> tuple[Floats, Floats]:
            by_neuron, by_shift = back(by_output)
            by_rule = np.zeros((len(strengths) + 1, strengths.shape[1]))
            by_part = join_gradient(parts, self.aggregation) * by_neuron
            for neuron, links in enumerate(self.links.T):
                by_rule[links] += by_part[:, neuron]
            return by_rule[:-1], by_shift

        return outputs, backward

    def _support(self, neurons: Floats, shifts: Floats) -> tuple[Floats, Backward]:
        return neurons, lambda by_output: (by_output, shifts)

    def _centres(self, neurons: Floats, shifts: Floats) -> tuple[Floats, Backward]:
        """The strength-weighted average of the sets' centres; for classes, each one's share."""
        values = self.concludes * ~self.negated.T
        if self.is_number:
            values = (self.sets.centres + shifts)[None] @ self.concludes
        total, parts = neurons.sum(axis=0), shares(neurons)
        outputs = np.where(total > 0, values @ parts, self.mean)

        def backward(by_output: Floats) -> tuple[Floats, Floats]:
            by_neuron = values.T @ by_output - (outputs * by_output).sum(axis=0)
            by_neuron /= np.where(total > 0, total, np.inf)
            return by_neuron, self.concludes @ parts @ by_output[0] if self.is_number else shifts

        return outputs, backward

    def _centroid(self, neurons: Floats, shifts: Floats) -> tuple[Floats, Backward]:
        """The centroid of the output sets, clipped or scaled by their strengths and aggregated."""
        curves, curve_derivatives = (self.concludes.T @ rows for rows in self.sets.curves(shifts))
        curves, heights = np.where(self.negated, 1 - curves, curves)[:, None], neurons[:, :, None]
        implied = np.minimum(heights, curves) if self.clips else heights * curves  # (neurons, cases, grid)
        shape = JOINS[self.aggregation](implied)
        area = shape.sum(axis=1)
        outputs = np.where(area > 0, self.sets.grid @ shares(shape.T), self.mean)

        def backward(by_output: Floats) -> tuple[Floats, Floats]:
            by_shape = (self.sets.grid - outputs.T) * (by_output / np.where(area > 1e-300, area, np.inf)).T
            by_implied = join_gradient(implied, self.aggregation) * by_shape
            by_height = by_implied * (heights < curves if self.clips else curves)
            by_curve = (by_implied * (heights >= curves if self.clips else heights)).sum(axis=1)
            by_shift = (by_curve * np.where(self.negated, -curve_derivatives, curve_derivatives)).sum(axis=1)
            return by_height.sum(axis=2), self.concludes @ by_shift

        return outputs, backward


class Mamdani(Network):
    """A Mamdani base and its training cases. The parameters are rule weights, input sets, output shifts."""

    def __init__(self, kb: KnowledgeBase, sample: Sample) -> None:
        super().__init__(kb, sample)
        self.heads = [OutputLayers(kb, self.rules, target) for target in sample.targets]
        weights = np.array([float(rule.strength) for rule in self.rules])
        parts = [weights, self.sets.start, *(np.zeros_like(head.sets.units) for head in self.heads)]
        self.start, self.ends = np.concatenate(parts), np.cumsum([len(part) for part in parts])

    def split(self, parameters: Floats) -> list[Floats]:
        return np.split(parameters, self.ends[:-1])

    def outputs(self, parameters: Floats, firing: Floats | None = None) -> list[Floats]:
        """Each target's outputs. `firing` spares computing the premises' strengths again."""
        weights, sets, *shifts = self.split(parameters)
        strengths = weights[:, None] * (self.firing(sets) if firing is None else firing)
        return [
            np.hstack([head.forward(strengths[:, part], shift)[0] for part in head.parts(strengths.shape[1])])
            for head, shift in zip(self.heads, shifts, strict=True)
        ]

    def loss(self, parameters: Floats, firing: Floats | None = None) -> float:
        return self.sample.loss(self.outputs(parameters, firing))

    def gradient(self, parameters: Floats, batch: Sample) -> Floats:
        """The gradient of the squared error over a batch, by every parameter."""
        firing, by_strength, by_membership, by_shifts = self.errors(parameters, batch)
        derivatives = self.sets.derivatives(self.split(parameters)[1], batch)
        by_set = (by_membership[self.sets.owners] * derivatives).sum(axis=1)
        return np.concatenate([(by_strength * firing).sum(axis=1), by_set, *by_shifts])

    def errors(self, parameters: Floats, batch: Sample) -> tuple[Floats, Floats, Floats, list[Floats]]:
        """The premises' strengths; then the gradients by the rules' strengths, memberships and shifts."""
        weights, sets, *shifts = self.split(parameters)
        signals = self.forward(sets, batch)
        firing = signals[self.premises]
        by_strength, by_shifts = np.zeros_like(firing), []
        for head, target, shift in zip(self.heads, batch.targets, shifts, strict=True):
            by_shifts.append(np.zeros_like(shift))
            for part in head.parts(len(batch)):
                outputs, backward = head.forward(weights[:, None] * firing[:, part], shift)
                errors = (outputs - target.y[:, part]) * target.weights[part]
                by_rule, by_shift = backward(2 * errors / target.scale**2)
                by_strength[:, part] += by_rule
                by_shifts[-1] += by_shift
        by_membership = self.backward(signals, by_strength * weights[:, None])
        return firing, by_strength, by_membership, by_shifts

    def short(self, parameters: Floats, digits: int) -> Floats:
        """The parameters rounded to `digits`, with no positive weight rounded to 0."""
        weights, sets, *shifts = self.split(parameters)
        short = np.where(weights > 0, np.maximum(rounded(weights, 0.1, digits), 10.0**-digits), 0)
        weights = np.where(weights == self.split(self.start)[0], weights, short)
        shifts = [rounded(s, head.sets.units / 3, digits) for head, s in zip(self.heads, shifts, strict=True)]
        return np.concatenate([weights, self.sets.short(sets, digits), *shifts])

    def knowledge(self, parameters: Floats) -> KnowledgeBase:
        """The base with these parameters, rounded. The caller removes the rules of weight 0."""
        return self.written(fewest_digits(partial(self.short, parameters), self.loss, self.loss(parameters)))

    def written(self, parameters: Floats) -> KnowledgeBase:
        """The base with exactly these parameters."""
        weights, sets, *shifts = self.split(parameters)
        rules = (replace(rule, strength=decimal(w)) for rule, w in zip(self.rules, weights, strict=True))
        outputs = (head.sets.written(shift) for head, shift in zip(self.heads, shifts, strict=True))
        old = chain(self.rules, self.sets.sets, *(head.sets.sets for head in self.heads))
        return replaced(self.kb, list(old), list(chain(rules, self.sets.written(sets), *outputs)))


def is_tested(firing: Floats) -> Flags:
    """Which rules fire in enough cases to be trained."""
    return cases_touched(firing) >= min_group(firing.shape[1])


def batch_count(sample: Sample) -> int:
    """The batches in an epoch: two at least."""
    return min(max(2, ceil(len(sample) / BATCH_SIZE)), len(sample))


class Backpropagation:
    """Trains a network with Adam. Pruning leaves one rule of each group of indices in `needed`."""

    def __init__(self, network: Mamdani, needed: list[list[int]]) -> None:
        self.network, self.needed = network, needed
        firing = network.firing(network.sets.start)
        self.is_tested = np.zeros(len(firing), dtype=bool)
        for head, target in zip(network.heads, network.sample.targets, strict=True):
            rules = np.unique(head.links[head.links >= 0])
            self.is_tested[rules] |= is_tested(firing[rules][:, target.weights > 0])
        set_units = np.concatenate([network.sets.units, *(head.sets.units for head in network.heads)])
        self.units = np.concatenate([self.is_tested, SET_RATE * set_units])

    def epochs(
        self, parameters: Floats, count: int, rate: float, rng: np.random.Generator
    ) -> Iterator[Floats]:
        """Yield the parameters at the start, and after each epoch."""
        sample, adam = self.network.sample, Adam.like(parameters)
        yield parameters
        for _ in range(count):
            for which in minibatches(len(sample), batch_count(sample), rng):
                move = self.move(parameters, sample.subset(which), adam, rate)
                parameters = self.bounded(parameters, move)
            yield parameters

    def move(self, parameters: Floats, batch: Sample, adam: Adam, rate: float) -> Floats:
        """Adam's move of each parameter, before its limits apply."""
        return np.asarray(
            -adam.step(self.network.gradient(parameters, batch) * self.units, rate) * self.units
        )

    def bounded(self, parameters: Floats, move: Floats) -> Floats:
        """The moved parameters, clipped. The largest weight is scaled to 1, so that not all shrink away."""
        network = self.network
        (weights, sets, *shifts), is_live = network.split(parameters + move), network.split(parameters)[0] > 0
        moving = is_live & self.is_tested
        weights = np.where(moving, weights.clip(MIN_WEIGHT, 1), weights * is_live)
        for head in (head for head in network.heads if not head.is_support):
            rules = np.intersect1d(head.links, np.flatnonzero(moving))
            weights[rules] /= weights[rules].max(initial=MIN_WEIGHT)
        shifts = [shift.clip(h.sets.low, h.sets.high) for h, shift in zip(network.heads, shifts, strict=True)]
        return np.concatenate([weights, network.sets.bounded(sets), *shifts])

    def pruned(self, parameters: Floats) -> Floats:
        """Set weak rules to weight 0, weakest first, unless the loss rises by over MAX_LOSS_INCREASE."""
        network = self.network
        weights, sets = network.split(parameters)[:2]
        is_weak = self.is_tested & (weights > 0) & (weights < PRUNING_THRESHOLD)
        is_weak[[group[int(weights[group].argmax())] for group in self.needed]] = False
        firing, weak = network.firing(sets), np.flatnonzero(is_weak)
        loss = network.loss(parameters, firing)
        waiting = [weak[np.argsort(weights[weak], kind="stable")]]
        while waiting:  # all at once if that does no harm, else by halves
            rules, trial = waiting.pop(), parameters.copy()
            trial[rules] = 0
            if (after := network.loss(trial, firing)) <= loss + MAX_LOSS_INCREASE:
                parameters, loss = trial, after
            elif len(rules) > 1:
                waiting += reversed(np.array_split(rules, 2))
        return parameters
