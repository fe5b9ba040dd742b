"""The minimum group size that keeps a learned file from giving one case away."""

from dataclasses import replace
from decimal import Decimal
from math import ceil, floor

import numpy as np
from numpy.typing import ArrayLike

from xshell.arrays import Flags, Floats
from xshell.cases.columns import Cases, Column
from xshell.text import decimal

MIN_GROUP = 3  # cases that a count, weight or rule may rest on
MIN_PROTECTED = 50  # cases. A smaller table, such as a truth table, can only be learned row by row.
MIN_STEPS = 8  # of the round number that a range is widened to, across the range


def min_group(cases: int) -> int:
    """The fewest cases that anything learned from so many may rest on."""
    return MIN_GROUP if cases >= MIN_PROTECTED else 1


def is_too_few(counts: ArrayLike, cases: int) -> Flags:
    """Whether each count, out of so many cases, singles some out."""
    return np.asarray(np.greater(counts, 0) & np.less(counts, MIN_GROUP) & (cases >= MIN_PROTECTED))


def singled_out(values: Floats) -> Flags:
    """The cases that alone differ from a value which all the others share, if they are too few."""
    known = ~np.isnan(values)
    if is_too_few(known.sum(), len(values)) or not known.any():
        return known
    differs = known & (values != np.median(values[known][: 2 * MIN_GROUP - 1]))
    return np.asarray(differs & is_too_few(differs.sum(), len(values)))


def top_coded(values: Floats) -> Floats:
    """Known values, with the most extreme clipped so that each end is shared by enough cases."""
    ordered, inset = np.sort(values), min_group(len(values)) - 1
    return values.clip(ordered[inset], ordered[-1 - inset]) if len(values) else values


def with_round_ranges(cases: Cases) -> Cases:
    """The cases with ranges rounded outwards, so that no end is a single case's value."""
    inputs, targets = (tuple(map(_with_round_range, columns)) for columns in (cases.inputs, cases.targets))
    return replace(cases, inputs=inputs, targets=targets)


def _with_round_range(column: Column) -> Column:
    if column.variable.range is None or np.isnan(column.values).all():
        return column
    ends = [*column.variable.range, *round_range(column.values)]
    return replace(column, variable=replace(column.variable, range=(min(ends), max(ends))))


def round_range(values: Floats) -> tuple[Decimal, Decimal]:
    """The least and the greatest value, each moved out to a round number if too few cases have it."""
    ends = np.nanmin(values), np.nanmax(values)
    low, high = map(decimal, ends)
    most = (high - low or Decimal(1)) / MIN_STEPS
    step = max(step for digit in (1, 2, 5) if (step := Decimal(digit).scaleb(most.adjusted())) <= most)
    is_rare = is_too_few([np.sum(values == end) for end in ends], len(values))
    return floor(low / step) * step if is_rare[0] else low, ceil(high / step) * step if is_rare[1] else high
