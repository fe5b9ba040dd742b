"""Fuzzy sets as trainable parameters, with limits that keep their order, meaning and coverage."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from xshell.arrays import Floats, Indices
from xshell.fuzzy.membership import GRADIENTS, SHAPES, centre, parameters
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.fuzzy_checks import CORNERS, GRID_POINTS
from xshell.knowledge.statements import FuzzySet
from xshell.learning.neurofuzzy.sample import EncodedTarget, Sample, filled
from xshell.learning.rounding import rounded
from xshell.text import decimal

# A letter a parameter: Left foot, Peak, Right foot, Width, Exponent, Slope.
ROLES = {
    "triangle": "LPR",
    "trapezoid": "LPPR",
    "pi-curve": "LPPR",
    "s-curve": "LP",
    "rising": "LP",
    "z-curve": "PR",
    "falling": "PR",
    "gaussian": "WP",
    "gaussian-pair": "WPWP",
    "bell": "WEP",
    "sigmoid": "SP",
    "sigmoid-difference": "SPSP",
    "sigmoid-product": "SPSP",
}
MAX_SHIFT = 0.45  # as a share of the distance to a neighbour, which may move as far
MIN_FACTOR, MAX_FACTOR = 0.1, 4.0  # on a width or a slope
EXPONENTS = 0.6, 8.0  # at 0.5 and below a bell has a spike
MIN_EDGE_WIDTH = 0.1  # as a share of an edge's initial width


class Limit(NamedTuple):
    low: float
    high: float
    unit: float  # the size of a large step


def shifts(sets: Sequence[FuzzySet], low: float, high: float) -> list[Limit]:
    """How far each set's peak may move: neither outside `low` to `high`, nor past a neighbour's."""
    centres = np.array([_anchor(fuzzy_set, low, high) for fuzzy_set in sets])
    limits = []
    for place, own in enumerate(centres):
        gaps = np.delete(centres, place) - own
        left, right = -gaps[gaps <= 0].max(initial=-np.inf), gaps[gaps >= 0].min(initial=np.inf)
        unit = np.abs(gaps[gaps != 0]).min(initial=high - low)
        limits.append(Limit(-min(MAX_SHIFT * left, own - low), min(MAX_SHIFT * right, high - own), unit))
    return limits


def _anchor(fuzzy_set: FuzzySet, low: float, high: float) -> float:
    """A set's position among the others: its centre, or a shoulder's corner."""
    roles = ROLES[fuzzy_set.shape]
    if fuzzy_set.shape == "sigmoid" and fuzzy_set.parameters[0]:
        slope, crossover = fuzzy_set.parameters
        return min(max(crossover + 2 / slope, low), high)  # where it starts to level off
    if len(roles) == 2 and "S" not in roles:
        return min(max(fuzzy_set.parameters[roles.index("P")], low), high)
    return centre(fuzzy_set, low, high)


def _limit(fuzzy_set: FuzzySet, place: int, shift: Limit, feet: Floats) -> Limit:
    """The limits of one parameter. `feet` (2, sets) holds the ends of all the variable's sets."""
    roles, numbers = ROLES[fuzzy_set.shape], fuzzy_set.parameters
    role, value = roles[place], numbers[place]
    if role in "WS":
        low, high = sorted([value * MIN_FACTOR, value * MAX_FACTOR])
        return Limit(low, high, shift.unit if role == "W" else abs(value) or 1)
    if role == "E":
        return Limit(min(value, EXPONENTS[0]), max(value, EXPONENTS[1]), 4)
    level = {other for other, number in zip(roles, numbers, strict=True) if number == value}
    if numbers.count(value) > 1 and level & {"L", "R"}:
        return Limit(value, value, shift.unit)  # a vertical edge is deliberate, and has no gradient
    if fuzzy_set.shape == "sigmoid":  # it has no peak to keep in range, so it may move either way
        room = MAX_SHIFT * shift.unit
        return Limit(value - room, value + room, shift.unit)
    if role == "P":
        return Limit(value + shift.low, value + shift.high, shift.unit)
    # A foot may draw in only as far as a neighbour still covers the ground that it gives up.
    left, right = feet[:, (feet[0] < value) & (value < feet[1])]
    inward = MAX_SHIFT * min((right - value if role == "L" else value - left).max(initial=0), 2 * shift.unit)
    before, after = (shift.unit, inward) if role == "L" else (inward, shift.unit)
    return Limit(value - before, value + after, shift.unit)


def _feet(fuzzy_set: FuzzySet) -> tuple[float, float]:
    roles, numbers = ROLES[fuzzy_set.shape], fuzzy_set.parameters
    return numbers[0] if roles[0] == "L" else -np.inf, numbers[-1] if roles[-1] == "R" else np.inf


class Sets:
    """The sets of a sample's inputs, with their parameters in one vector."""

    def __init__(self, kb: KnowledgeBase, sample: Sample) -> None:
        self.sets: list[FuzzySet] = []
        limits: list[Limit] = []
        for name, sets in ((name, sets) for name, sets in kb.sets.items() if name in sample.columns):
            self.sets += sets
            feet = np.transpose([*map(_feet, sets)])
            for fuzzy_set, shift in zip(sets, shifts(sets, *kb.inputs[name].limits), strict=True):
                limits += (_limit(fuzzy_set, p, shift, feet) for p in range(len(fuzzy_set.parameters)))
        self.start = np.concatenate([[], *map(parameters, self.sets)])
        sizes = [len(fuzzy_set.parameters) for fuzzy_set in self.sets]
        self.owners = np.repeat(np.arange(len(sizes)), sizes)  # each parameter's set
        self.low, self.high, self.units = np.array(limits).reshape(-1, 3).T
        is_frozen = np.array([fuzzy_set.name in sample.frozen for fuzzy_set in self.sets], bool)[self.owners]
        self.low[is_frozen] = self.high[is_frozen] = self.start[is_frozen]
        shapes = np.array([fuzzy_set.shape for fuzzy_set in self.sets])[self.owners]
        # For each shape, its sets' places in the vector: (parameters, sets).
        self._places = {s: np.flatnonzero(shapes == s).reshape(-1, len(ROLES[s])).T for s in set(shapes)}

    @np.errstate(all="ignore")
    def _apply(
        self, function: Callable[..., Any], places: Indices, numbers: Floats, sample: Sample
    ) -> Floats:
        """A shape or its gradient over the cases. A blank gets the average of the known values."""
        values = np.array([sample.columns[self.sets[owner].name].values for owner in self.owners[places[0]]])
        return filled(np.where(np.isnan(values), np.nan, function(values, *numbers[places, None])))

    def memberships(self, numbers: Floats, sample: Sample) -> Floats:
        """(sets, cases)."""
        found = np.empty((len(self.sets), len(sample)))
        for shape, places in self._places.items():
            found[self.owners[places[0]]] = self._apply(SHAPES[shape], places, numbers, sample)
        return found

    def derivatives(self, numbers: Floats, sample: Sample) -> Floats:
        """(parameters, cases): the derivative of its set's membership by each parameter."""
        found = np.empty((len(numbers), len(sample)))
        for shape, places in self._places.items():
            found[places] = self._apply(GRADIENTS[shape], places, numbers, sample)
        return found

    def bounded(self, numbers: Floats) -> Floats:
        """Clip parameters to their limits and keep corners in order. A foot yields outwards: no gap opens."""
        numbers = numbers.clip(self.low, self.high)
        for shape in CORNERS.keys() & self._places:
            for role, (left, right) in zip(ROLES[shape], pairwise(self._places[shape]), strict=False):
                least = MIN_EDGE_WIDTH * (self.start[right] - self.start[left])
                if role == "L":
                    numbers[left] = np.minimum(numbers[left], numbers[right] - least)
                else:
                    numbers[right] = np.maximum(numbers[right], numbers[left] + least)
        return numbers

    def short(self, numbers: Floats, digits: int) -> Floats:
        """Round the parameters that moved to `digits`."""
        return np.where(numbers == self.start, numbers, rounded(numbers, self.units / 3, digits))

    def written(self, numbers: Floats) -> list[FuzzySet]:
        return [
            replace(s, parameters=tuple(numbers[self.owners == p].tolist())) for p, s in enumerate(self.sets)
        ]


class OutputSets:
    """A target's sets, each of which shifts as a whole.

    Their centres stay within the target's values: one that drifted outside could keep a wrong rule alive.
    """

    def __init__(self, kb: KnowledgeBase, target: EncodedTarget) -> None:
        self.sets = kb.sets.get(target.variable.name, [])
        low, high = target.variable.limits
        self.grid = np.linspace(low, high, GRID_POINTS)
        self.centres = np.array([centre(fuzzy_set, low, high) for fuzzy_set in self.sets])
        self.low, self.high, self.units = np.array(shifts(self.sets, low, high)).reshape(-1, 3).T
        if kb.settings.get("defuzzifier") == "centres":
            self.low = np.maximum(self.low, np.minimum(target.y.min() - self.centres, 0))
            self.high = np.minimum(self.high, np.maximum(target.y.max() - self.centres, 0))
            # Where the range cuts a peak short, its centre would not follow a shift.
            is_cut = [centre(s, 2 * low - high, 2 * high - low) != centre(s, low, high) for s in self.sets]
            self.low[is_cut] = self.high[is_cut] = 0
        # Sets that other rules read keep their meaning.
        if any(target.variable.name in sources for sources in kb.sources.values()):
            self.low = self.high = np.zeros(len(self.sets))

    @np.errstate(all="ignore")
    def curves(self, moves: Floats) -> tuple[Floats, Floats]:
        """The shifted sets' heights and their derivatives by the shifts, each (sets, grid)."""
        heights, derivatives = [], []
        for fuzzy_set, move in zip(self.sets, moves, strict=True):
            arguments = self.grid - move, *parameters(fuzzy_set)
            heights.append(SHAPES[fuzzy_set.shape](*arguments))
            derivatives.append(_is_position(fuzzy_set) @ np.array(GRADIENTS[fuzzy_set.shape](*arguments)))
        return np.array(heights), np.array(derivatives)

    def written(self, moves: Floats) -> list[FuzzySet]:
        moved = []
        for fuzzy_set, move in zip(self.sets, moves, strict=True):
            pairs = zip(fuzzy_set.parameters, _is_position(fuzzy_set) * move, strict=True)
            numbers = tuple(float(decimal(number) + decimal(shift)) for number, shift in pairs)
            moved.append(replace(fuzzy_set, parameters=numbers))
        return moved


def _is_position(fuzzy_set: FuzzySet) -> Floats:
    """1 for each parameter that is a point on the variable's axis."""
    return np.array([float(role in "LPR") for role in ROLES[fuzzy_set.shape]])
