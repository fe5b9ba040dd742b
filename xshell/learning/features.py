"""What a network reads: conditions on the inputs, and bare numbers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from itertools import compress
from math import floor, log10
from statistics import NormalDist

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.columns import Column
from xshell.cases.privacy import is_too_few, min_group, singled_out
from xshell.knowledge.statements import Condition, Kind, Premise, conditions
from xshell.text import decimal

CUTS = 9  # thresholds on one number
STAIRS = 19  # thresholds by which a number is ranked
MAX_CACHED = 10_000_000  # values of conditions


@dataclass(frozen=True)
class Feature:
    """A premise's value (+1 or -1, or a bare number), less its mean, times a scale.

    So a blank is 0: it counts as the average, and is never evidence.
    """

    premise: Premise
    mean: float
    scale: float
    group: int  # features of one group are kept or dropped together
    stairs: tuple["Feature", ...] = ()  # if any, it is their sum: they are trained as one weight
    is_bare: bool = False  # a number that is read as it is


def input_features(columns: Sequence[Column], cuts: Mapping[str, Sequence[Decimal]]) -> list[Feature]:
    """The features of each input that varies, as one group. A number with no cuts is read bare."""
    features = []
    for group, column in enumerate(columns):
        found = []
        for condition in input_conditions(column, cuts.get(column.name, ())):
            known = column.holds(condition)[column.known]
            if len(known) and known.min() < known.max():
                found.append((condition, float(known.mean()), float(known.std())))
        for condition, mean, spread in found:
            if column.variable.kind is not Kind.NUMBER:
                scale = 0.5 if len(found) > 1 else 0.7
            else:
                scale = 0.7 / len(found) ** 0.25 if condition.comparison else 0.5 / spread
            is_bare = bool(column.variable.range) and not condition.comparison
            features.append(Feature(condition, mean, scale, group, is_bare=is_bare))
    return features


def ranked(feature: Feature, column: Column) -> Feature:
    """A number as a staircase of its normal scores: bands that are trained as one weight.

    Read bare, a few huge values would set its weight and drown all the others.
    """
    values = np.sort(column.values[column.known])
    if not feature.is_bare or not (cuts := even_cuts(column, STAIRS)):
        return feature
    places = np.searchsorted(np.array(cuts, float), values)
    shares = np.bincount(places) / len(values)
    below = shares.cumsum()
    scores = np.array([NormalDist().inv_cdf(share) for share in below - shares / 2])
    scales = np.diff(scores) / 4 / scores[places].std()
    stairs = zip(input_conditions(column, cuts), (1 - 2 * below).tolist(), scales.tolist(), strict=False)
    return replace(feature, stairs=tuple(Feature(*stair, feature.group) for stair in stairs), is_bare=False)


def input_conditions(column: Column, cuts: Sequence[Decimal]) -> Iterator[Condition]:
    """The conditions on an input that a neuron may read. None singles a case out."""
    if column.variable.options:
        yield from (Condition(column.name, (option,)) for option in _weighed_options(column))
    elif cuts:
        yield from (Condition(column.name, comparison=">", threshold=cut) for cut in cuts)
    elif not singled_out(column.values).any():
        yield Condition(column.name)


def _weighed_options(column: Column) -> list[str]:
    """The options that get a weight. The others count alike, so together they must not be too few either."""
    options, known = column.variable.options, column.values[column.known]
    counts = np.bincount(known.astype(np.intp), minlength=len(options))
    is_weighed = ~is_too_few(counts, len(column.values))
    if is_too_few(counts[~is_weighed].sum(), len(column.values)):
        is_weighed[np.where(is_weighed & (counts > 0), counts, np.inf).argmin()] = False
    is_weighed[0] &= len(options) != 2
    return list(compress(options, is_weighed))


def filled(columns: Sequence[Column]) -> Callable[[Condition], Floats]:
    """A cached function from a condition to its value in each case, a blank counting at the average."""
    named = {column.name: column for column in columns}

    @lru_cache(MAX_CACHED // len(columns[0].values))
    def values(condition: Condition) -> Floats:
        own = named[condition.name].holds(condition)
        return np.where(np.isnan(own), np.nanmean(own), own).astype(np.float32)

    return values


def pattern_holds(premise: Premise, values: Callable[[Condition], Floats]) -> Flags:
    """Where a step neuron for "all of these" fires, on the values that `filled` gives."""
    parts = list(map(values, conditions(premise)))
    return np.asarray(sum(parts) > len(parts) - 1)


def encode(features: Sequence[Feature], columns: Sequence[Column]) -> Floats:
    """The value of each feature in each case: (cases, features)."""
    named, values = {column.name: column for column in columns}, filled(columns)

    def encoded(feature: Feature) -> Floats:
        if not isinstance(feature.premise, Condition):
            return np.asarray((2 * pattern_holds(feature.premise, values) - 1 - feature.mean) * feature.scale)
        own = named[feature.premise.name].holds(feature.premise)
        return np.where(np.isnan(own), 0, (own - feature.mean) * feature.scale)

    table = np.empty((len(features), len(columns[0].values)), np.float32)
    for row, feature in zip(table, features, strict=True):
        row[:] = sum(map(encoded, feature.stairs or [feature]))
    return table.T


def even_cuts(column: Column, most: int = CUTS) -> list[Decimal]:
    """Round thresholds that part a number's values into bins of about equal counts, none too small."""
    values, least = np.sort(column.values[column.known]), min_group(len(column.values))
    gaps, slack = np.flatnonzero(np.diff(values)) + 1, 0  # each as the number of cases below it
    if len(gaps) > most:
        wanted = np.linspace(0, len(values), most + 2)[1:-1]
        gaps, slack = np.unique(gaps[np.abs(gaps[:, None] - wanted).argmin(axis=0)]), int(wanted[0] / 3)
    cuts, binned = [], 0
    for gap in gaps:
        near = values[max(gap - 1 - slack, 0) : gap + slack + 1]
        cut = _roundest(near[0], near[-1], values[gap - 1 : gap + 1].mean())
        below = int(np.searchsorted(values, float(cut), "right"))
        if binned + least <= below <= len(values) - least:
            cuts.append(cut)
            binned = below
    return cuts


def _roundest(low: float, high: float, wanted: float) -> Decimal:
    """Of the roundest numbers from the lower up to but not at the higher, the nearest to the wanted one."""
    first = floor(log10(max(abs(low), abs(high))))
    for step in (Decimal(digit).scaleb(place) for place in range(first, first - 15, -1) for digit in (5, 1)):
        below = floor(decimal(wanted) / step) * step
        if inside := [cut for cut in (below, below + step) if low <= float(cut) < high]:
            return min(inside, key=lambda cut: abs(float(cut) - wanted))
    return decimal(low)


def between(low: float, high: float) -> Decimal:
    """The roundest number near the middle of two, from the lower up to but not at the higher."""
    quarter = (high - low) / 4
    return _roundest(low + quarter, high - quarter, (low + high) / 2)
