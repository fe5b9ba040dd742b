"""Stochastic gradient boosting of patterns: many that overlap, each fitted to what the others left wrong."""

from math import isqrt

import numpy as np

from xshell.arrays import Floats
from xshell.knowledge.statements import Premise
from xshell.learning.features import Feature, even_cuts, filled, pattern_holds
from xshell.learning.sparse.conjunctions import Patterns, conjunction, pattern_conditions, pooled
from xshell.learning.sparse.cross_validation import CrossValidation
from xshell.learning.sparse.mlp import Layer
from xshell.learning.sparse.tuning import TUNING

CUTS = 39  # thresholds on one number
MAX_CELLS = 1_000_000  # cases × conditions that are searched for one pattern


class Boosting:
    """Each pattern is grown from a random share of the conditions, and weighed by a damped Newton step."""

    def __init__(self, validation: CrossValidation, costs: dict[str, float], seed: int) -> None:
        self.validation, self.weights = validation, validation.weights
        self.columns, self.generator = validation.cases.inputs, np.random.default_rng(seed)
        cuts = {column.name: even_cuts(column, CUTS) for column in self.columns if column.variable.range}
        self.conditions, self.values = pattern_conditions(self.columns, cuts), filled(self.columns)
        # A number's patterns are pruned later, so each must be the best, and not one of many that are fair.
        self.tried = len(self.conditions) if validation.target.is_number else 5 * isqrt(len(self.conditions))
        self.seen = self.generator.permutation(len(validation.cases))[: MAX_CELLS // (self.tried + 1) + 500]
        self.truths = np.array([self.values(condition)[self.seen] > 0 for condition in self.conditions])
        self.costs = np.array([costs[condition.name] for condition in self.conditions])
        self.sums = np.zeros((len(self.weights), *validation.targets.shape), np.float32)
        self.points: list[dict[Premise, Floats]] = [{} for _ in self.weights]  # of each output, by network
        self.rounds = 0

    def patterns(self, rounds: int) -> Patterns:
        """All that are found after so many rounds, in which the outputs take turns."""
        while self.rounds < rounds and self.conditions:
            self._add(self.rounds % self.sums.shape[1])
            self.rounds += 1
        return pooled(self.points, self.columns)

    def layer(self, features: list[Feature]) -> Layer:
        """The weights so far. The features are centred, so the biases are the mean sums."""
        none = np.zeros(self.sums.shape[1])
        weights = [[own.get(f.premise, none) / 2 / f.scale for f in features] for own in self.points]
        return Layer(np.array(weights, np.float32).mT, self.sums.mean(axis=2, keepdims=True))

    def _add(self, output: int) -> None:
        misses = -self.validation.loss(self.sums, self.validation.targets)[1][:, output]
        spreads = np.abs(misses) * (1 - np.abs(misses)) + 1e-6
        curvatures = np.ones_like(misses) if self.validation.target.is_number else spreads
        sides = np.array([misses * self.weights, curvatures * self.weights], np.float32)
        totals = sides[1].sum(axis=1, keepdims=True)
        shifts = sides[0].sum(axis=1, keepdims=True) / (totals + TUNING.damping)
        sides[0] -= shifts * sides[1]
        patterns = self._grown(sides)
        holds = np.array([pattern_holds(pattern, self.values) for pattern in patterns])
        inside = (sides * holds).sum(axis=2, keepdims=True)
        steps = TUNING.shrinkage * _newton_steps(inside[0], inside[1], totals)
        self.sums[:, output] += shifts + steps * (holds - inside[1] / totals)
        for own, pattern, step in zip(self.points, patterns, steps[:, 0], strict=True):
            own.setdefault(pattern, np.zeros(self.sums.shape[1]))[output] += step

    def _grown(self, sides: Floats) -> list[Premise]:
        """For each network, the conditions that in turn lower the loss most for their cost."""
        tried = self.generator.permutation(len(self.truths))[: self.tried]
        sides, truths = sides.take(self.seen, axis=2), self.truths[tried].astype(np.float32)
        totals, best = sides[1].sum(axis=1, keepdims=True), np.full((len(self.weights), 1), -1.0)
        found: list[list[int]] = [[] for _ in totals]
        for _ in range(TUNING.pattern_length):
            misses, curvatures = (sides.reshape(-1, truths.shape[1]) @ truths.T).reshape(2, len(totals), -1)
            gains = misses * _newton_steps(misses, curvatures, totals)
            for network, added in enumerate(((gains - best) / self.costs[tried]).argmax(axis=1).tolist()):
                if gains[network, added] > best[network, 0] * 1.001:
                    found[network].append(tried[added])
                    best[network] = gains[network, added]
                    sides[:, network] *= truths[added]
        return [conjunction([self.conditions[place] for place in own], self.columns) for own in found]


def _newton_steps(misses: Floats, curvatures: Floats, totals: Floats) -> Floats:
    """The weight of a pattern with these sums over its cases, the bias making up for it elsewhere."""
    return np.asarray(misses / (curvatures * np.maximum(1 - curvatures / totals, 0) + TUNING.damping))
