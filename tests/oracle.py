"""The meaning of a neural knowledge base, worked out the plain and slow way; and random ones to try."""

import math
import operator
import os
import random
from fractions import Fraction
from functools import cache
from itertools import combinations, islice, product

import pytest

from xshell.knowledge.answers import Bound, Selection
from xshell.knowledge.reading import read
from xshell.knowledge.statements import COMPARISONS, Condition, Operation

NUMBERS = [-3.0, 0.0, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 9.0]  # around the thresholds 1, 2, 3 and the range's ends
SQUASH = {"tanh": math.tanh, "sigmoid": lambda x: 1 / (1 + math.exp(-x))}
OPERATIONS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "^": operator.pow},
    **{"negate": operator.neg, "min": min, "max": max, "abs": abs, "floor": math.floor},
    "round": lambda x: math.copysign(math.floor(abs(x) + Fraction(1, 2)), x),
}


class World:
    """One complete case."""

    def __init__(self, kb, case):
        self.kb, self.case, self.known = kb, case, {}

    def applies(self, name):
        ask = self.kb.inputs.get(name)
        return ask is None or ask.guard is None or self.holds(ask.guard)

    def holds(self, premise, negated=False, guarded=True):
        """Without `guarded`, as a reason means it: of the answers, whether or not their questions apply."""
        negated ^= premise.negated
        if not isinstance(premise, Condition) and premise.minimum:
            return (sum(self.holds(part) for part in premise.parts) >= premise.minimum) != negated
        if not isinstance(premise, Condition):
            join = all if (premise.operator == "AND") != negated else any
            return join(self.holds(part, negated, guarded) for part in premise.parts)
        if guarded and not (self.applies(premise.name) and self.applies(premise.other)):
            return False
        value = self.value(premise.name)
        if premise.comparison:
            number, other = (
                exact(value),
                exact(self.value(premise.other) if premise.other else premise.threshold),
            )
            if premise.comparison == "between":
                return (other <= number <= premise.upper) != negated
            return (COMPARISONS | {"=": operator.eq})[premise.comparison](number, other) != negated
        if premise.is_membership:
            return (premise.values[0] in value) != negated
        return (value in premise.values if premise.values else value) != negated

    def computed(self, formula):
        if isinstance(formula, Operation):
            return Fraction(OPERATIONS[formula.operator](*map(self.computed, formula.operands)))
        if isinstance(formula, str):
            return exact(self.value(formula)) if self.applies(formula) else Fraction(0)
        return exact(formula)

    def worth(self, condition):
        if condition is None:
            return 1
        if not (self.applies(condition.name) and self.applies(condition.other)):
            return 0
        name, sign = condition.name, -1 if condition.negated else 1
        limits, neurons = self.kb.variables[name].range, self.kb.neurons.get(name)
        if limits and not condition.comparison:
            return sign * Fraction(str(self.value(name)))
        if neurons and neurons[0].activation != "step" and not condition.values:
            return sign * Fraction(SQUASH[neurons[0].activation](self.sum(name)))
        return 1 if self.holds(condition) else -1

    def fired(self, name, required=False):
        if (name, required) not in self.known:
            self.known[name, required] = self.fire(name, required)
        return self.known[name, required]

    def fire(self, name, required):
        rules = [] if required else [rule for rule in self.kb.rules.get(name, []) if self.holds(rule.premise)]
        for chain in (chain for chain in self.kb.chains.get(name, []) if chain.is_required == required):
            rules += islice((rule for rule in chain.branches if self.holds(rule.premise)), 1)
        own = [(c, rule) for rule in rules for c in rule.consequents if c.name == name]
        return [(c, Fraction(rule.strength if c.strength is None else c.strength)) for c, rule in own]

    def allowed(self, name):
        """The values that the required rules which fire leave."""
        values = self.kb.variables[name].options or [True, False]
        for c, _ in self.fired(name, required=True):
            values = [value for value in values if (value == (c.value or True)) != c.negated]
        return values

    def sum(self, name, option=None):
        terms = [
            t for neuron in self.kb.neurons.get(name, []) if neuron.option == option for t in neuron.terms
        ]
        lines = [n for score in self.kb.scores.get(name, []) if score.option == option for n in score.lines]
        points = [Fraction(line.points) for line in lines if not line.premise or self.holds(line.premise)]
        strengths = points + [-s if c.negated else s for c, s in self.fired(name) if c.value == option]
        return sum(Fraction(term.weight) * self.worth(term.condition) for term in terms) + sum(strengths)

    def value(self, name):
        if name not in self.known:
            self.known[name] = self.case[name] if name in self.case else self.conclude(name)
        return self.known[name]

    def conclude(self, name):
        variable = self.kb.variables[name]
        if name in self.kb.lets:
            return self.computed(self.kb.lets[name].formula)
        if variable.range:
            return self.sum(name)
        allowed = self.allowed(name)
        if len(allowed) < len(variable.options or "yn") and len(allowed) < 2:
            return next(iter(allowed), None)
        if not variable.options:
            return self.sum(name) > 0
        if self.kb.default(name) in allowed and not any(c.value in allowed for c, _ in self.fired(name)):
            return self.kb.default(name)
        sums = {option: self.sum(name, option) for option in allowed}
        best = [option for option in sums if sums[option] == max(sums.values())]
        return best[0] if len(best) == 1 else None


@cache
def exact(number):
    return Fraction(str(number))


def seeds(count):
    """XSHELL_TEST_SCALE multiplies them, for a long run."""
    return pytest.mark.parametrize("seed", range(count * int(os.environ.get("XSHELL_TEST_SCALE", "1"))))


def domain(ask):
    if ask.is_any_of:
        return [
            Selection(chosen)
            for size in range(len(ask.options) + 1)
            for chosen in combinations(ask.options, size)
        ]
    if ask.is_whole:
        return [float(number) for number in range(int(ask.range[0]), int(ask.range[1]) + 2)]
    if ask.range and ask.range[0] > 0:  # a divisor
        return [number for number in NUMBERS if number > 0]
    return NUMBERS if ask.range else ask.options or [False, True]


def worlds(kb):
    return [
        World(kb, dict(zip(kb.inputs, case, strict=True)))
        for case in product(*map(domain, kb.inputs.values()))
    ]


def agreeing(all_worlds, answers, in_range=()):
    """The worlds that the answers allow, in which the unknown numbers `in_range` lie in their ranges."""

    def allows(world, name):
        answer, value, ends = answers.get(name), world.case[name], world.kb.inputs[name].range
        if answer is not None and not isinstance(answer, Bound):
            return value == answer
        is_within = answer is None or COMPARISONS[answer.comparison](value, answer.number)
        return is_within and (name not in in_range or not ends or ends[0] <= value <= ends[1])

    names = [name for name in {*answers, *in_range} if answers.get(name) is not None or name in in_range]
    return [world for world in all_worlds if all(allows(world, name) for name in names)]


def random_answers(kb, rng):
    share = rng.random()
    given = [ask for ask in kb.inputs.values() if rng.random() < share]
    return {ask.name: None if rng.random() < 0.2 else rng.choice(domain(ask)) for ask in given}


def random_base(seed, inputs=5, yes_no_only=False, graded=True, bare=True):
    """Layers of neurons and rules over all kinds of input. Weights are few, so that sums often tie."""
    rng, lines, subjects = random.Random(seed), [], []

    def condition(in_neuron=False):
        name, kind = rng.choice(subjects)
        if kind == "choice":
            name += rng.choice([" is p", " is q", " is not r", " is one of (p, r)"])
        elif kind == "number" and not (bare and in_neuron and rng.random() < 0.3):
            name += f" {rng.choice(list(COMPARISONS))} {rng.choice([1, 2, 3])}"
        return f"NOT {name}" if rng.random() < 0.3 else name

    def premise(depth=0):
        if depth == 2 or rng.random() < 0.35:
            return condition()
        parts = rng.choice([" AND ", " AND ", " OR "]).join(
            premise(depth + 1) for _ in range(rng.randint(2, 3))
        )
        return f"{rng.choice(['', '', 'NOT '])}({parts})"

    def neuron(head):
        weights = ["0.1", "0.2", "-0.3", "0.3", "-0.1", "0.5", "-0.7"]
        terms = [f"{rng.choice(weights)} {condition(True)}" for _ in range(rng.randint(1, inputs + 1))]
        lines.extend([f"neuron {head}", *terms, *[f"{rng.choice(weights)} bias"] * rng.randint(0, 1)])

    def rules(consequents):
        for _ in range(rng.randint(1, 4)):
            strength = rng.choice(["", "", "", " (0.5)", " (-1)", " (2)"])
            lines.append(
                f"IF {premise()} THEN {rng.choice(['', '', '', 'NOT '])}{rng.choice(consequents)}{strength}"
            )

    def define(name, is_declared):
        kind = rng.choice(["yesno", "yesno", "choice"])
        options = [f"{name} is {option}" for option in "pqr"] if kind == "choice" else [name]
        if is_declared or kind == "choice":
            lines.append(f"conclude {name}{' one of p, q, r' * (kind == 'choice')}")
        if rng.random() < 0.5:
            squash = rng.choice(["", " tanh", " sigmoid"]) if graded and kind == "yesno" else ""
            for option in options[: rng.randint(2, 3)]:
                neuron(option + squash)
        else:
            rules(options)
            lines.extend([f"OTHERWISE {rng.choice(options)}"] * (kind == "choice" and rng.random() < 0.6))
        return name, kind

    for number in range(inputs):
        kind = (
            "yesno"
            if yes_no_only or number > 2
            else rng.choice(["yesno", "choice", "number"][: 3 - number // 2])
        )
        guard = f" if {premise(1)}" if subjects and rng.random() < 0.15 else ""
        values = {"yesno": "", "choice": " one of p, q, r", "number": " from 0 to 4"}[kind]
        lines.append(f"ask x{number}{values}{guard}")
        subjects.append((f"x{number}", kind))
    for number in range(rng.randint(0, 3)):
        subjects.append(define(f"h{number}", False))
    for number in range(rng.randint(1, 2)):
        define(f"y{number}", True)
    return read("\n".join(lines))
