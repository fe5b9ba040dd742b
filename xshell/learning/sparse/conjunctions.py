"""Patterns: a few conditions that mark a class when they hold together, such as three in a row.

Gradients seldom find such units, so they are proposed by sequential covering (as in Clark and Niblett's CN2),
and backpropagation weighs and prunes them.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.cases.columns import Column
from xshell.cases.privacy import is_too_few, min_group
from xshell.knowledge.statements import Condition, Premise, all_of, conditions
from xshell.learning.features import Feature, between, filled, input_conditions, pattern_holds
from xshell.learning.sparse.tuning import TUNING

MAX_CELLS = 2_000_000  # cases × conditions that are searched

Cuts = Mapping[str, Sequence[Decimal]]


def pattern_conditions(columns: Sequence[Column], cuts: Cuts) -> list[Condition]:
    """The conditions that a pattern may hold: each that a neuron may read, and its opposite."""
    found = []
    for column in columns:
        options = column.variable.options
        for condition in input_conditions(column, cuts.get(column.name, ())):
            if condition.comparison:
                found += [condition, replace(condition, comparison="<=")]
            elif len(options) == 2:
                found += [condition, replace(condition, values=options[:1])]
            elif not column.variable.range:
                found += [condition, replace(condition, negated=True)]
    return found


def conjunction(pattern: Sequence[Condition], columns: Iterable[Column]) -> Premise:
    """In the order of the columns. Of a number's thresholds on one side, the last found is the tightest."""
    order = [column.name for column in columns]
    tightest = {(order.index(c.name), c.values, c.comparison != ">"): c for c in pattern}
    if len(tightest) == 1 and pattern[-1].comparison:  # its weight's sign will say which side
        return replace(pattern[-1], comparison=">")
    return all_of(*(tightest[key] for key in sorted(tightest)))


class PatternSearch:
    def __init__(self, columns: Sequence[Column], conditions: list[Condition]) -> None:
        self.columns, self.conditions = {column.name: column for column in columns}, conditions
        self._truth = cache(lambda condition: self.columns[condition.name].holds(condition) > 0)
        self._order = cache(lambda name: _rising(self.columns[name].values))
        self.truths = np.array([self._truth(condition) for condition in self.conditions], np.float32)

    def _holds(self, pattern: Sequence[Condition]) -> Flags:
        holds = np.ones(len(next(iter(self.columns.values())).values), dtype=bool)
        for condition in pattern:
            holds &= self._truth(condition)
        return holds

    def cover(self, classes: Indices, weights: Floats) -> Iterator[Premise]:
        """Patterns for each class in turn, until its cases are covered. A case of no weight is never seen."""
        labels = np.unique(classes[weights > 0])
        for label in labels:
            sides = np.array([classes == label, classes != label], np.float32) * weights.astype(np.float32)
            prior = float(sides[0].sum() / sides.sum())
            for _ in range(max(3, TUNING.patterns // len(labels))):
                pattern = self._refined(self._best(sides, prior), sides, prior)
                holds = self._holds(pattern)
                if not pattern or not sides[0, holds].any():
                    break
                yield conjunction(pattern, self.columns.values())
                sides[0, holds] = 0
                if not sides[0].any():
                    break

    def _best(self, sides: Floats, prior: float) -> list[Condition]:
        """Beam search. `sides` has the weights of the cases still to cover, and of the other classes."""
        beam: list[tuple[int, ...]] = [()]
        best: tuple[int, ...] = ()
        best_score = prior
        for length in range(1, TUNING.pattern_length + 1):
            covered = np.array([self.truths[list(pattern)].prod(axis=0) for pattern in beam])
            counts = (sides[:, None] * covered).reshape(-1, covered.shape[1]) @ self.truths.T
            right, wrong = counts = counts.reshape(2, -1)
            scores = self._m_estimate(counts, prior, length)
            if scores.max() > best_score:
                parent, added = divmod(int(scores.argmax()), len(self.conditions))
                best, best_score = (*beam[parent], added), scores.max()
            gains = right * np.log((right + 1e-3) / (right + wrong + 1) * sides.sum() / sides[0].sum())
            # Patterns that cover as many on both sides are nearly always one pattern in two spellings.
            leading = np.argpartition(-gains, min(6 * TUNING.beam, len(gains) - 1))[: 6 * TUNING.beam]
            leading = leading[np.lexsort([leading, -gains[leading]])]
            leading = leading[wrong[leading] > 0]
            unlike = np.unique((right[leading] + 1j * wrong[leading]).round(2), return_index=True)[1]
            kept = leading[np.sort(unlike)[: TUNING.beam]].tolist()
            beam = [(*beam[i // len(self.conditions)], i % len(self.conditions)) for i in kept]
            if not beam:
                break
        return [self.conditions[place] for place in best]

    def _refined(self, pattern: list[Condition], sides: Floats, prior: float) -> list[Condition]:
        """The pattern with each threshold at its best place, less the conditions that add nothing."""
        for _ in range(len(pattern)):
            condition, *pattern = pattern
            others = self._holds(pattern)
            if condition.comparison:
                condition = self._moved(condition, sides * others, prior)
            with_it = self._m_estimate(sides @ (others & self._holds([condition])), prior, 1)
            if with_it > self._m_estimate(sides @ others, prior, 0):
                pattern.append(condition)
        return pattern

    def _moved(self, condition: Condition, sides: Floats, prior: float) -> Condition:
        """The condition with the threshold that scores best, by the sums of `sides` over its cases."""
        values, order = self.columns[condition.name].values, self._order(condition.name)
        low, high = values[order[[min_group(len(values)) - 1, -min_group(len(values))]]]
        order = order[np.asarray(sides.any(axis=0))[order]]
        levels = values[order]
        gaps = np.flatnonzero((levels[1:] > levels[:-1]) & (levels[:-1] >= low) & (levels[1:] <= high))
        if not len(gaps):
            return condition
        below = sides.take(order, axis=1).cumsum(axis=1, dtype=float)
        counts = below if condition.comparison == "<=" else below[:, -1:] - below
        gap = gaps[self._m_estimate(counts[:, gaps], prior, 0).argmax()]
        return replace(condition, threshold=between(levels[gap], levels[gap + 1]))

    def _m_estimate(self, counts: Floats, prior: float, length: int) -> Floats:
        """The m-estimate of precision, less a price for each condition."""
        right, wrong = counts
        return np.asarray(
            (right + TUNING.m_estimate * prior) / (right + wrong + TUNING.m_estimate)
            - TUNING.condition_price * length
        )


def _rising(values: Floats) -> Indices:
    """The cases that are not blank, by their values."""
    return np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]


class Patterns(NamedTuple):
    """Patterns from each network's own cases. Only a network that found one may use it."""

    features: list[Feature]
    is_found: Flags  # (networks, patterns)


def covering_patterns(columns: Sequence[Column], cuts: Cuts, classes: Indices, weights: Floats) -> Patterns:
    conditions = pattern_conditions(columns, cuts)
    seen = np.random.default_rng(0).permutation(len(classes))[: max(MAX_CELLS // (len(conditions) + 1), 500)]
    search = PatternSearch([column.subset(seen) for column in columns], conditions)
    return pooled([list(search.cover(classes[seen], own[seen])) for own in weights if conditions], columns)


def pooled(found: Sequence[Collection[Premise]], columns: Sequence[Column]) -> Patterns:
    """Less those that too few cases meet, or fail: by their answers alone, or with blanks at the average."""
    values, features = filled(columns), list[Feature]()
    for pattern in dict.fromkeys(pattern for own in found for pattern in own):
        holds = pattern_holds(pattern, values)
        by_answers = reduce(np.minimum, map(values, conditions(pattern))) == 1
        if not is_too_few([by_answers.sum(), holds.sum(), (~holds).sum()], len(holds)).any():
            mean = values(pattern).mean() if isinstance(pattern, Condition) else 2 * holds.mean() - 1
            features.append(Feature(pattern, float(mean), 0.7, len(features)))
    return Patterns(features, np.array([[f.premise in own for f in features] for own in map(set, found)]))
