"""Restating the defuzzifier `centres` as the centroid of narrow sets of equal area."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from xshell.exchange.fis.adapting import FisSystem, refusal
from xshell.fuzzy.membership import centre
from xshell.knowledge.fuzzy_checks import GRID_POINTS
from xshell.knowledge.statements import Consequent, FuzzySet, Variable
from xshell.text import decimal, figure

STEPS = GRID_POINTS - 1
MAX_ERROR = 0.005  # of an output's range
ROUNDING = 1e-9  # of a step
TRIANGLE, RECTANGLE = ("triangle", (-1, 0, 1)), ("trapezoid", (-0.8, -0.7, 0.7, 0.8))  # corners, in steps


class Layout(NamedTuple):
    """An output's range, and where the narrow sets of each centre stand, in steps from its low end."""

    low: float
    step: float
    places: list[list[float]]

    def at(self, place: float) -> float:
        return float(f"{self.low + place * self.step:.15g}")

    def error(self, centres: list[float]) -> float:
        pairs = zip(self.places, centres, strict=True)
        largest = max(abs(self.at(sum(places) / len(places)) - wanted) for places, wanted in pairs)
        return largest if largest > ROUNDING * self.step else 0

    def fits(self, may_overlap: bool) -> bool:
        places = sorted(place for own in self.places for place in own)
        is_apart = all(right - left >= 2 - ROUNDING for left, right in pairwise(places))
        return places[0] >= 1 and places[-1] <= STEPS - 1 and (may_overlap or is_apart)


def replace_centres(system: FisSystem) -> None:
    """Put narrow sets at the centres. A triangle two steps wide has its exact area and centroid on the grid.

    Under max and sum, scaled triangles aggregate as their strengths do. Under probor only rectangles do,
    and those must stand on points of the grid.
    """
    uses = Counter(consequent for rule in system.rules for consequent in rule.consequents)
    aggregation = system.operators["aggregation"] if max(uses.values(), default=0) > 1 else "sum"
    system.operators |= {"defuzzifier": "centroid", "implication": "product", "aggregation": aggregation}
    pieces = {}
    for name, output in system.outputs.items():
        if sets := [s for s in system.sets[name] if Consequent(name, s.label) in uses]:
            layout = _best_layout(output, sets, aggregation, system.notes)
            system.outputs[name] = replace(output, range=(decimal(layout.at(0)), decimal(layout.at(STEPS))))
            system.sets[name] = []
            for old, places in zip(sets, layout.places, strict=True):
                pieces[Consequent(name, old.label)] = [_narrow(old, layout, at, aggregation) for at in places]
    system.substitute(pieces)


def _narrow(fuzzy_set: FuzzySet, layout: Layout, place: float, aggregation: str) -> FuzzySet:
    """A triangle, or a rectangle that covers one of MATLAB's points and fuzzylite's on either side."""
    shape, offsets = RECTANGLE if aggregation == "probor" else TRIANGLE
    return replace(fuzzy_set, shape=shape, parameters=tuple(layout.at(place + offset) for offset in offsets))


def _best_layout(output: Variable, sets: list[FuzzySet], aggregation: str, notes: list[str]) -> Layout:
    low, high = output.limits
    centres = [centre(fuzzy_set, low, high) for fuzzy_set in sets]
    for is_paired in (False, True):  # pairs double the rules, so they come second
        if aggregation != "sum" and len(centres) > STEPS // (4 if is_paired else 2):
            break
        layouts = (
            Layout(start, step, _places([(c - start) / step for c in centres], aggregation, is_paired))
            for start, step in _grids(low, high, centres)
        )
        fitting = (layout for layout in layouts if layout.fits(may_overlap=aggregation == "sum"))
        best = min(fitting, key=lambda layout: layout.error(centres), default=None)
        if best and (error := best.error(centres)) <= MAX_ERROR * (high - low):
            notes.append(
                f"{output.name} is written as the centroid of narrow sets at its centres. The "
                f"results {f'differ by at most {figure(error, 2)}' if error else 'are the same'}."
            )
            return best
    what = f"so many centres, or such close ones, for {output.name}. Try `use aggregation sum`"
    raise refusal((output.line, what))


def _grids(low: float, high: float, centres: list[float]) -> Iterator[tuple[float, float]]:
    """Low ends and steps: the declared range's, then those with a point on the first and last centres."""
    yield low, (high - low) / STEPS
    width = max(centres) - min(centres) or high - low
    for steps in range(STEPS - 2, 1, -1):
        yield min(centres) - (STEPS - steps) // 2 * width / steps, width / steps


def _places(centres: list[float], aggregation: str, is_paired: bool) -> list[list[float]]:
    """One place for each centre, or a free pair around it, which keeps close centres apart."""
    if aggregation == "probor":
        parts = 2 if is_paired else 1
        centres = [round(place * parts) / parts for place in centres]
    if not is_paired:
        return [[place] for place in centres]
    pairs: list[list[float]] = []
    for middle in centres:
        offset = 1 + middle % 1 if aggregation == "probor" else 1
        while any(abs(abs(place - middle) - offset) < 2 for pair in pairs for place in pair):
            offset += 1
        pairs.append([middle - offset, middle + offset])
    return pairs
