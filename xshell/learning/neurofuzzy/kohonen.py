"""The Kohonen fuzzifier: a map finds a number's categories, and a morphological filter their cores."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xshell.arrays import Floats

PASSES = 20
BINS = 16  # in each category's histogram
MAX_CORE = 0.1  # of the distance to the next category: wide flat tops lose accuracy


def kohonen_map(values: Floats, count: int) -> Floats:
    """The sorted units of a trained one-dimensional map, without those that win no value."""
    *_, units = passes(values, count)
    return np.asarray(units[np.unique(_winners(values, units))])


def passes(values: Floats, count: int) -> Iterator[Floats]:
    """Yield the map's units at the start, and after each pass of Kohonen's batch rule.

    Each unit moves to the mean of the values won by it and, with a shrinking radius, by its neighbours.
    A unit that wins nothing restarts at the value with the largest quantisation error.
    """
    distinct, times = np.unique(values, return_counts=True)
    if len(distinct) <= count:
        yield distinct
        return
    units = np.quantile(distinct, (np.arange(count) + 0.5) / count)
    yield units
    steps_apart = np.abs(np.arange(count)[:, None] - np.arange(count))
    for radius in np.geomspace(0.6, 0.1, PASSES):
        winners = _winners(distinct, units)
        neighbourhood = np.exp(-0.5 * (steps_apart / radius) ** 2) + np.finfo(float).tiny
        won, sums = (np.bincount(winners, weights, count) for weights in (times, times * distinct))
        worst = distinct[(times * (distinct - units[winners]) ** 2).argmax()]
        units = neighbourhood @ sums / (neighbourhood @ won)
        units[np.flatnonzero(won == 0)[:1]] = worst
        units.sort()
        yield units


def categories(values: Floats, units: Floats) -> list[Floats]:
    """The values that each unit wins."""
    winners = _winners(values, units)
    return [values[winners == category] for category in range(len(units))]


def histogram(members: Floats) -> tuple[Floats, Floats]:
    """One category's counts, and the edges of their bins."""
    edges = np.linspace(members.min(), members.max(), min(BINS, len(np.unique(members))) + 1)
    return np.histogram(members, edges)[0].astype(float), edges


def _winners(values: Floats, units: Floats) -> np.ndarray:
    return np.searchsorted((units[1:] + units[:-1]) / 2, values)


def filtered(histogram: Floats) -> Floats:
    """Closing (dilate, erode) fills narrow holes; opening (erode, dilate) then removes narrow spikes."""
    steps: list[Callable[..., Floats]] = [np.max, np.min, np.min, np.max]
    for extreme in steps:
        histogram = extreme(sliding_window_view(np.pad(histogram, 1, mode="edge"), 3), axis=1)
    return histogram


def cores(values: Floats, count: int) -> Floats:
    """(categories, 2): the interval in which each category has membership 1, in ascending order."""
    units = kohonen_map(values, count)
    peaks = np.array([_peak(members) for members in categories(values, units)])
    middles = (units + peaks.mean(axis=1)) / 2
    gaps = np.diff(middles, prepend=-np.inf, append=np.inf)
    reach = np.minimum(np.diff(peaks)[:, 0] / 2, MAX_CORE * np.minimum(gaps[:-1], gaps[1:]))
    return np.column_stack([middles - reach, middles + reach])


def _peak(members: Floats) -> tuple[float, float]:
    """The interval in which one category's filtered histogram is highest."""
    counts, edges = histogram(members)
    heights = filtered(counts)
    high = np.flatnonzero(heights == heights.max())
    return edges[high[0]], edges[high[-1] + 1]
