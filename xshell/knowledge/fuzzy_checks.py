"""What a fuzzy model may hold, and the problems of sets, operators and rules that do not fit it."""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil

from xshell.errors import Problem
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.spelling import spelled
from xshell.knowledge.statements import OPERATORS, Consequent, FuzzySet, Kind, Neuron, Rule, Setting
from xshell.knowledge.writing import subject
from xshell.text import did_you_mean, listed, numeral

GRID_POINTS = 101  # over an output's range, both ends included, as in MATLAB

CORNERS = {  # shapes whose parameters go from left to right
    "triangle": ("left", "top", "right"),
    "trapezoid": ("left", "top left", "top right", "right"),
    "pi-curve": ("left", "top left", "top right", "right"),
    "s-curve": ("foot", "top"),
    "z-curve": ("top", "foot"),
    "rising": ("foot", "top"),
    "falling": ("top", "foot"),
}
PARAMETERS = CORNERS | {
    "gaussian": ("sigma", "centre"),
    "gaussian-pair": ("sigma", "centre", "sigma", "centre"),
    "bell": ("width", "steepness", "centre"),
    "sigmoid": ("slope", "centre"),
    "sigmoid-difference": ("slope", "centre", "slope", "centre"),
    "sigmoid-product": ("slope", "centre", "slope", "centre"),
}
CHOICES = {  # each operator's default comes first
    "mamdani": {
        "and": ("min", "product"),
        "or": ("max", "probor"),
        "implication": ("min", "product"),
        "aggregation": ("max", "sum", "probor"),
        "defuzzifier": ("centroid", "bisector", "mom", "som", "lom", "centres"),
    },
    "sugeno": {
        "and": ("product", "min"),
        "or": ("probor", "max"),
        "implication": ("product",),
        "aggregation": ("sum",),
        "defuzzifier": ("wtaver", "wtsum"),
    },
}


def operators(kb: KnowledgeBase) -> dict[str, str]:
    """The operators of a fuzzy knowledge base: those that it names, and its model's defaults."""
    return {key: kb.settings.get(key, choices[0]) for key, choices in CHOICES[kb.model].items()}


def fuzzy_problems(kb: KnowledgeBase) -> Iterator[Problem]:
    return (Problem(s.line, message) for s in kb.statements for message in _messages(kb, s))


def _messages(kb: KnowledgeBase, statement: object) -> Iterator[str]:
    needs_model = "belongs to a fuzzy system. Add `model mamdani` or `model sugeno`."
    match statement:
        case FuzzySet() if kb.model == "neural":
            yield f"`set` {needs_model}"
        case Setting(key) if kb.model == "neural" and key in OPERATORS:
            yield f"`use` {needs_model}"
        case _ if kb.model == "neural":
            return
        case Setting(key, value) if key in OPERATORS and value not in (choices := CHOICES[kb.model][key]):
            wanted = f"under `model {kb.model}`, `use {key}` takes {listed(choices, 'or')}"
            yield f"{wanted}, not {value}.{did_you_mean(value, choices)}"
        case Neuron(name):
            yield f"a fuzzy system has rules, not neurons. Give {name} rules, or drop `model`."
        case FuzzySet(name) if name in kb.variables:
            yield from _bad_set(kb, statement)
        case Rule(_, consequents, strength):
            if not 0 <= strength <= 1:
                yield f"a fuzzy rule's certainty lies from 0 to 1, and this one is {numeral(strength)}."
            for consequent in (c for c in consequents if c.name not in kb.inputs):
                yield from (_bad_sugeno if kb.model == "sugeno" else _bad_mamdani)(kb, consequent)


def _bad_set(kb: KnowledgeBase, fuzzy_set: FuzzySet) -> Iterator[str]:
    about, shape, numbers = subject(fuzzy_set.name, fuzzy_set.label), fuzzy_set.shape, fuzzy_set.parameters
    if kb.variables[fuzzy_set.name].kind is not Kind.NUMBER:
        yield f"only a number has sets. Declare {fuzzy_set.name} with `from … to …`."
    elif shape not in PARAMETERS:
        hint = did_you_mean(shape, PARAMETERS) or f" The shapes are {listed(PARAMETERS, most=20)}."
        yield f"there is no shape {shape}.{hint}"
    elif len(numbers) != len(names := PARAMETERS[shape]):
        yield f"a {shape} takes {len(names)} numbers ({', '.join(names)}), and `{about}` has {len(numbers)}."
    elif shape in CORNERS and any(left > right for left, right in pairwise(numbers)):
        order = ", ".join(map(numeral, sorted(numbers)))
        yield f"the corners of `{about}` are out of order. They go from left to right: ({order})."
    else:
        for name, number in zip(names, numbers, strict=True):
            if name in ("sigma", "width") and number == 0:
                yield f"`{about}` has a {name} of 0. For one exact value, use a triangle with equal corners."
            elif name == "steepness" and number <= 0:
                yield f"the steepness of `{about}`, its second number, must be above 0."
        if _misses_grid(kb, fuzzy_set):
            yield (
                f"`{about}` is 0 at all {GRID_POINTS} points of the range at which sets are weighed, "
                "so its rules would count for nothing. Widen or move it, or `use defuzzifier centres`."
            )


def _misses_grid(kb: KnowledgeBase, fuzzy_set: FuzzySet) -> bool:
    """Whether a set that a rule concludes lies outside the range, or between two points of its grid."""
    (low, high), corners = kb.variables[fuzzy_set.name].limits, fuzzy_set.parameters
    if kb.model != "mamdani" or kb.settings.get("defuzzifier") == "centres" or fuzzy_set.name not in kb.rules:
        return False
    if fuzzy_set.shape not in CORNERS or len(corners) == 2 or low >= high:
        return False
    step = (high - low) / (GRID_POINTS - 1)
    first = min(max(ceil((corners[0] - low) / step), 1), GRID_POINTS - 2)
    nearest = (low + n * step if n < GRID_POINTS - 1 else high for n in range(first - 1, first + 2))
    if any(corners[0] < x < corners[-1] or corners[1] <= x <= corners[-2] for x in nearest):
        return False
    concluded = Consequent(fuzzy_set.name, fuzzy_set.label)
    return any(concluded in rule.consequents for rule in kb.rules[fuzzy_set.name])


def _bad_mamdani(kb: KnowledgeBase, consequent: Consequent) -> Iterator[str]:
    name, kind = consequent.name, kb.variables[consequent.name].kind
    if consequent.formula:
        yield f"a Mamdani rule concludes a set, not a formula. For `{spelled(name)} = …`, use `model sugeno`."
    elif kind is Kind.NUMBER and consequent.value is None:
        yield f"{name} is a number. Say which of its sets, as in `{spelled(name)} is high`."
    elif consequent.negated and kind is Kind.CHOICE:
        yield f"a fuzzy rule cannot count against an option of {name}. Conclude the option that it favours."
    elif consequent.negated and consequent.value and kb.settings.get("defuzzifier") == "centres":
        yield f"`not {consequent.value}` has no centre. Conclude a set, or use another defuzzifier."


def _bad_sugeno(kb: KnowledgeBase, consequent: Consequent) -> Iterator[str]:
    name, kind = consequent.name, kb.variables[consequent.name].kind
    if kind is Kind.NUMBER and (consequent.value or not consequent.formula):
        yield f"a Sugeno rule gives a number, as in `{spelled(name)} = 2.5`. For sets, use `model mamdani`."
    elif consequent.negated and (consequent.formula or kind is Kind.CHOICE):
        yield f"NOT has no meaning in this Sugeno conclusion. Give {name} a low or negative number."
    for _, source in consequent.formula:
        if source in kb.variables and (source not in kb.inputs or kb.inputs[source].kind is Kind.CHOICE):
            yield f"a formula reads numbers and yes/no answers that are asked, and {source} is not one."
