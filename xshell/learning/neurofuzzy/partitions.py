"""Initial fuzzy sets for a number: spread evenly, by the Kohonen fuzzifier, or by fuzzy c-means."""

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np

from xshell.arrays import Floats
from xshell.cases.privacy import round_range, top_coded
from xshell.knowledge.statements import Condition, FuzzySet, Kind, Premise, all_of, conditions
from xshell.learning.neurofuzzy.kohonen import cores
from xshell.learning.neurofuzzy.sample import EncodedTarget, Sample, filled, shares
from xshell.learning.rounding import rounded

SHOULDERED = "shouldered"  # bells between two sigmoids, which keep holding beyond the range
OUTPUT_SETS = 5
HALF_WIDTH = 1.1774  # of a Gaussian at half its height, in sigmas
LONG_TAIL = 4  # times the span of the middle nine tenths of the values, for their whole range
SAME_SET = 0.3  # standard deviations: clusters nearer than this on an input share its set
PASSES = 25
FUZZINESS = 1.5  # the usual 2 lets the centres fall together in many dimensions


def labels(count: int) -> list[str]:
    if count > 7:
        return [f"level-{place}" for place in range(1, count + 1)]
    half = count // 2
    lows, highs = ["low", "very-low", "lowest"][:half], ["high", "very-high", "highest"][:half]
    return [*reversed(lows), *["medium"] * (count % 2), *highs]


def partition(name: str, values: Floats, count: int, shape: str, fuzzifier: str | None) -> list[FuzzySet]:
    """Sets that cover the whole number line; none for a constant.

    `shape` is gaussian, bell, trapezoid or SHOULDERED. With no fuzzifier named the sets are even, unless
    a long tail would leave most values in one.
    """
    values = values if fuzzifier == "even" else top_coded(values)
    count = min(count, len(np.unique(values)))
    if count < 2:
        return []
    if fuzzifier == "kohonen" or (fuzzifier is None and has_long_tail(values)):
        tops = cores(values, count)
    else:
        low, high = round_range(values) if fuzzifier == "even" else (values.min(), values.max())
        tops = np.linspace(float(low), float(high), count)[:, None].repeat(2, axis=1)
    centres = tops.mean(axis=1)
    gaps = np.pad(np.diff(centres), 1, mode="edge")
    nearest = np.minimum(gaps[:-1], gaps[1:])
    if shape == "trapezoid":
        return _trapezoids(name, rounded(tops, nearest[:, None], 2 if len(centres) > 2 else 3))
    return _curves(name, shape, centres, (gaps[:-1] + gaps[1:]) / 4, nearest)


def partitions(sample: Sample, count: int, shape: str, fuzzifier: str | None) -> list[FuzzySet]:
    """The sets of all the number inputs."""
    return [s for name, x in sample.numbers.items() for s in partition(name, x, count, shape, fuzzifier)]


def has_long_tail(values: Floats) -> bool:
    """Whether the range is far wider than that of the middle nine tenths of the values."""
    return bool(np.ptp(values) > LONG_TAIL * np.ptp(np.quantile(values, [0.05, 0.95])))


def _trapezoids(name: str, tops: Floats) -> list[FuzzySet]:
    """Sets whose edges run from one core to the next, so that memberships always sum to 1."""
    corners, sets = tops.ravel().tolist(), []
    for place, label in enumerate(labels(len(tops))):
        if place == 0:
            shape, numbers = "falling", corners[1:3]
        elif place == len(tops) - 1:
            shape, numbers = "rising", corners[-3:-1]
        else:
            numbers = list(dict.fromkeys(corners[2 * place - 1 : 2 * place + 3]))
            shape = "trapezoid" if len(numbers) == 4 else "triangle"
        sets.append(FuzzySet(name, label, shape, tuple(numbers)))
    return sets


def with_joined_sets(
    premises: Sequence[Premise], sets: Sequence[FuzzySet]
) -> tuple[list[Premise], list[FuzzySet]]:
    """Replace each condition on several neighbouring trapezoids by one on a new set, their sum."""
    known = {(fuzzy_set.name, fuzzy_set.label): fuzzy_set for fuzzy_set in sets}

    def joined(condition: Condition) -> Condition:
        if len(condition.values) < 2 or (condition.name, condition.values[0]) not in known:
            return condition
        first, last = (known[condition.name, condition.values[end]] for end in (0, -1))
        left = () if first.shape == "falling" else first.parameters[:2]
        right = () if last.shape == "rising" else last.parameters[-2:]
        shape = "trapezoid" if left and right else "rising" if left else "falling"
        label = f"{first.label}-to-{last.label}"
        known[condition.name, label] = FuzzySet(condition.name, label, shape, (*left, *right))
        return Condition(condition.name, (label,))

    premises = [all_of(*map(joined, conditions(premise))) for premise in premises]
    names = [fuzzy_set.name for fuzzy_set in sets]
    return premises, sorted(known.values(), key=lambda fuzzy_set: names.index(fuzzy_set.name))


def _curves(name: str, shape: str, centres: Floats, half_widths: Floats, units: Floats) -> list[FuzzySet]:
    """Gaussians or bells, which cross one half at `half_widths` from their centres."""
    widths = rounded(half_widths / (HALF_WIDTH if shape == "gaussian" else 1), half_widths, 3).tolist()
    sets = []
    for label, width, centre in zip(
        labels(len(centres)), widths, rounded(centres, units, 3).tolist(), strict=True
    ):
        if shape == "gaussian":
            sets.append(FuzzySet(name, label, shape, (width, centre)))
        elif shape == SHOULDERED and len(sets) in (0, len(centres) - 1):
            side = 1 if sets else -1  # a sigmoid that crosses one half where the bell's inner edge would
            numbers = rounded(
                np.array([2 * side / width, centre - side * width]), np.array([2 / width, width]), 3
            )
            sets.append(FuzzySet(name, label, "sigmoid", tuple(numbers.tolist())))
        else:
            sets.append(FuzzySet(name, label, "bell", (width, 2.0, centre)))
    return sets


def clustered(
    sample: Sample, names: Sequence[str], count: int, shape: str, fuzzifier: str | None
) -> tuple[list[FuzzySet], list[Premise]]:
    """A premise for each cluster of the cases, over these number inputs, and the sets that it reads.

    The sets are the clusters' projections. If a fuzzifier is named, each cluster takes its nearest set.
    """
    if not names:
        return [], [all_of()]
    values = filled(np.array([sample.columns[name].values for name in names]))
    means, scales = values.mean(axis=1), values.std(axis=1)
    points = ((values.T - means) / scales).clip(-3, 3)  # a far outlier would take a cluster for itself
    centres, spreads = fuzzy_c_means(points, min(count, len(points)))
    sets: list[FuzzySet] = []
    parts: list[list[Condition]] = [[] for _ in centres]
    for name, mean, scale, places, widths in zip(names, means, scales, centres.T, spreads.T, strict=True):
        if fuzzifier:
            own = partition(name, sample.numbers[name], count, shape, fuzzifier)
            bells = partition(name, sample.numbers[name], count, "bell", fuzzifier)
            middles = np.array([[bell.parameters[-1]] for bell in bells])
            ranks = np.abs(middles - mean - scale * places).argmin(axis=0)
        else:
            ranks = _ranks(places)
            middles, sigmas = (np.bincount(ranks, part) / np.bincount(ranks) for part in (places, widths))
            half_widths = HALF_WIDTH * np.maximum(1.5 * sigmas, 0.5) * scale
            own = _curves(name, shape, mean + scale * middles, half_widths, np.array(SAME_SET * scale))
        if np.ptp(ranks):
            sets += own
            for part, rank in zip(parts, ranks, strict=True):
                part.append(Condition(name, (own[rank].label,)))
    return sets, list(dict.fromkeys(all_of(*part) for part in parts))


def _ranks(places: Floats) -> np.ndarray:
    """Each position's rank from the left; positions that are close share a rank."""
    firsts: list[float] = []
    for place in np.sort(places):
        if not firsts or place - firsts[-1] > SAME_SET:
            firsts.append(place)
    return np.searchsorted(firsts, places, side="right") - 1


def output_sets(target: EncodedTarget) -> list[FuzzySet]:
    """Evenly spaced triangles from the target's least value to its greatest."""
    if target.variable.kind is not Kind.NUMBER:
        return []
    count = min(max(len(np.unique(target.y)), 2), OUTPUT_SETS)
    y = top_coded(target.y[0])
    low, high = (y.min(), y.max()) if np.ptp(y) else target.variable.limits
    step = (high - low) / (count - 1)
    corners = rounded(low + step * np.arange(-1, count + 1), step, 3).tolist()
    return [
        FuzzySet(target.variable.name, label, "triangle", tuple(corners[place : place + 3]))
        for place, label in enumerate(labels(count))
    ]


def grid(sample: Sample, sets: Sequence[FuzzySet]) -> list[Premise]:
    """A premise for every combination of sets, options, and yes and no."""
    axes = []
    for name, column in sample.columns.items():
        if column.variable.kind is Kind.YESNO:
            axes.append([Condition(name, negated=True), Condition(name)])
        elif values := column.variable.options or [s.label for s in sets if s.name == name]:
            axes.append([Condition(name, (value,)) for value in values])
    return [all_of(*cell) for cell in product(*axes)]


def grid_size(sample: Sample, count: int) -> int:
    """The rules of a grid with `count` sets a number."""
    crisp = (len(c.variable.options) or 2 for name, c in sample.columns.items() if name not in sample.numbers)
    return prod(crisp) * prod(min(count, len(np.unique(values))) or 1 for values in sample.numbers.values())


def fuzzy_c_means(points: Floats, count: int) -> tuple[Floats, Floats]:
    """Fuzzy c-means (Bezdek): the centres and standard deviations, each (count, dimensions).

    It starts from equal slices of `points` (cases, dimensions) along their first principal axis.
    """
    centred = points - points.mean(axis=0)
    axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    ranks = np.argsort(np.argsort(centred @ axis, kind="stable"))
    belonging = (ranks * count // len(points) == np.arange(count)[:, None]).astype(float)
    for _ in range(PASSES):
        memberships = shares(belonging.T**FUZZINESS).T
        centres = memberships @ points
        gaps = (points - centres[:, None]) ** 2
        belonging = shares((gaps.sum(axis=2) + 1e-12) ** (-1 / (FUZZINESS - 1)))
    return centres, np.sqrt(np.einsum("rn,rnd->rd", memberships, gaps))
