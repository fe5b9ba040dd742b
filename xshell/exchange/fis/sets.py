"""Restating fuzzy sets in the shapes that every release of MATLAB and fuzzylite read alike."""

from dataclasses import replace

import numpy as np

from xshell.exchange import unique_name
from xshell.exchange.fis.adapting import FisSystem, refusal
from xshell.exchange.fis.reading import FAR
from xshell.fuzzy.membership import membership
from xshell.knowledge.fuzzy_checks import GRID_POINTS
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import Condition, Consequent, FuzzySet, all_of
from xshell.knowledge.writing import subject

EDGE_WIDTH = 1e-5  # fuzzylite takes numbers within 1e-6 as equal


def make_sets_portable(system: FisSystem) -> None:
    _replace_always(system)
    if system.model == "mamdani":
        _replace_negations(system)
        _check_sampling(system)
    for name, variable in (system.inputs | system.outputs).items():
        system.sets[name] = [_portable(fuzzy_set, *variable.limits) for fuzzy_set in system.sets[name]]


def _portable(fuzzy_set: FuzzySet, low: float, high: float) -> FuzzySet:
    """A ramp as a trapezoid. A vertical edge gains a slight slope where engines differ on the edge itself."""
    shape, corners, width = fuzzy_set.shape, list(fuzzy_set.parameters), EDGE_WIDTH * min(high - low, 1)
    if shape in ("falling", "s-curve", "pi-curve") and corners[0] == corners[1]:
        corners[0] -= width
    if shape in ("z-curve", "pi-curve") and corners[-2] == corners[-1]:
        corners[-1] += width
    if shape == "rising":
        shape, corners = "trapezoid", [*corners, *[max(FAR, corners[1])] * 2]
    elif shape == "falling":
        shape, corners = "trapezoid", [*[min(-FAR, corners[0])] * 2, *corners]
    return replace(fuzzy_set, shape=shape, parameters=tuple(corners))


def _replace_always(system: FisSystem) -> None:
    """Make ALWAYS a condition on a set that holds every number, since fuzzylite drops a rule with none."""
    if any(rule.premise == all_of() for rule in system.rules):
        name = next(iter(system.inputs))
        label = unique_name("anything", {fold(s.label) for s in system.sets[name]})
        system.sets[name].append(FuzzySet(name, label, "trapezoid", (-FAR, -FAR, FAR, FAR)))
        always = Condition(name, (label,))
        system.rules = [replace(r, premise=always) if r.premise == all_of() else r for r in system.rules]


def _replace_negations(system: FisSystem) -> None:
    """Make a consequent's NOT the set's complement, as in MATLAB. fuzzylite would negate the strength."""
    sets = {Consequent(name, s.label, negated=True): s for name in system.outputs for s in system.sets[name]}
    pieces = {}
    for rule in system.rules:
        for consequent in filter(sets.__contains__, rule.consequents):
            fuzzy_set = sets[consequent]
            sides = _complement(fuzzy_set, *system.outputs[fuzzy_set.name].limits)
            if sides is None or (len(sides) > 1 and system.operators["defuzzifier"] == "mom"):
                about = f"NOT before the {fuzzy_set.shape} `{subject(fuzzy_set.name, fuzzy_set.label)}`"
                raise refusal((rule.line, f"{about}, which fuzzylite reads differently. Conclude a set"))
            pieces[consequent] = sides
    system.substitute(pieces)


def _complement(fuzzy_set: FuzzySet, low: float, high: float) -> list[FuzzySet] | None:
    """Sets that do not overlap and add up to the complement within the range; None if no shapes do."""
    shape, numbers = fuzzy_set.shape, fuzzy_set.parameters
    down, up = ("z-curve", "s-curve") if shape.endswith("curve") else ("falling", "rising")
    sides: list[tuple[str, tuple[float, ...]]] = []
    if shape == "sigmoid":
        sides.append((shape, (-numbers[0], numbers[1])))
    if shape in ("triangle", "trapezoid", "pi-curve", "rising", "s-curve"):
        sides.append(("falling" if numbers[0] == numbers[1] else down, numbers[:2]))
    if shape in ("triangle", "trapezoid", "pi-curve", "falling", "z-curve"):
        top, foot = numbers[-2:]
        if top == foot and shape != "falling":  # the edge itself belongs to the set
            top, foot = top + EDGE_WIDTH * (high - low), foot + 2 * EDGE_WIDTH * (high - low)
        sides.append((up, (top, foot)))
    sets = [replace(fuzzy_set, label=f"not-{fuzzy_set.label}", shape=s, parameters=p) for s, p in sides]
    grid = np.linspace(low, high, GRID_POINTS)
    return [side for side in sets if membership(side, grid).any()] if sets else None


def _check_sampling(system: FisSystem) -> None:
    """Refuse what fuzzylite would defuzzify differently. It samples halfway between MATLAB's points."""
    method, concluded = system.operators["defuzzifier"], {c for r in system.rules for c in r.consequents}
    for name, output in system.outputs.items():
        points = np.linspace(*output.limits, 2 * GRID_POINTS - 1)
        for fuzzy_set in (s for s in system.sets[name] if Consequent(name, s.label) in concluded):
            about, heights = subject(name, fuzzy_set.label), membership(fuzzy_set, points)
            if not heights[1::2].any():
                raise refusal((fuzzy_set.line, f"`{about}`, which is too narrow for fuzzylite. Widen it"))
            if method in ("som", "lom") and heights[points < 0].any():
                what = f"the defuzzifier {method} where `{about}` reaches below 0"
                why = "MATLAB goes by absolute value, and fuzzylite does not. Use another defuzzifier"
                raise refusal((fuzzy_set.line, f"{what}: {why}"))
