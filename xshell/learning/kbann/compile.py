"""From weights and rules to a network with the same verdicts (Towell and Shavlik's KBANN, for rules)."""

from collections import defaultdict
from dataclasses import replace
from decimal import Decimal
from math import gcd, lcm

import numpy as np

from xshell.arrays import Floats
from xshell.cases.columns import Cases, Column
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import (
    Condition,
    Junction,
    Kind,
    Neuron,
    Premise,
    Rule,
    Variable,
    all_of,
    unnegated,
    without_outer_not,
)
from xshell.learning.kbann.trainable import Affine, Link, TrainableNetwork, Unit
from xshell.learning.rounding import numbered_name

RULE_WEIGHT = 2.0  # of a condition in its rule, as a smoothed step sees it
VERDICT_WEIGHT = 4.0  # of a rule in a conclusion that is trained for


class Compiler:
    """Builds the units behind the cases' targets, and their features.

    `centred` shifts and scales features and sums to suit a search; else they are the knowledge base's own.
    """

    def __init__(self, kb: KnowledgeBase, cases: Cases, centred: bool) -> None:
        self.kb, self.cases, self.centred = kb, cases, centred
        self.columns = {column.name: column for column in cases.inputs}
        self.features: dict[Condition, Affine] = {}
        self.values: list[Floats] = [np.ones(len(cases))]
        self.units: list[Unit] = []
        self.heads: dict[tuple[str, str | None], Unit] = {}
        self.premises: dict[int, Unit] = {}  # by the rule's id, since two rules may be equal
        self.affines: dict[Condition, Affine] = {}
        self.guards: dict[str, Floats] = {}
        self.taken, self.targets = set(map(fold, kb.variables)), {target.name for target in cases.targets}
        needed = kb.upstream(self.targets)
        for name in kb.depths:  # each after those that it reads
            if name in needed and name not in kb.inputs:
                self._define(kb.variables[name])

    def network(self) -> tuple[TrainableNetwork, Floats]:
        """The network so far, and its features (columns before the units, cases)."""
        return TrainableNetwork(dict(self.features), self.units), np.array(self.values)

    def _add(self, unit: Unit) -> Unit:
        self.units.append(unit)
        assert unit.depth  # found now, a long chain needs no recursion
        return unit

    def _define(self, variable: Variable) -> None:
        options: tuple[str | None, ...] = variable.options_or_none
        has_rules = variable.name in self.kb.rules or self.kb.default(variable.name)
        units = self._from_rules(variable, options) if has_rules else self._from_neurons(variable, options)
        self.heads |= {(unit.name, unit.option): self._add(unit) for unit in units}

    def _from_neurons(self, variable: Variable, options: tuple[str | None, ...]) -> list[Unit]:
        given = {neuron.option: neuron for neuron in self.kb.neurons.get(variable.name, [])}
        activation = self.kb.activation(variable.name)
        if activation == "step" and variable.kind is not Kind.YESNO:
            activation = "sum"
        units = []
        for option in options:
            terms = given.get(option, Neuron(variable.name)).terms
            links = (
                Link(float(t.weight), self.value(t.condition), t.condition) for t in terms if t.condition
            )
            bias = float(sum(term.weight for term in terms if not term.condition))
            units.append(Unit(activation, tuple(links), bias, name=variable.name, option=option))
        if activation in ("tanh", "sigmoid"):
            return units
        # A number's sums, and a step's largest weight, are scaled to suit the learning rate.
        (low, high), links = variable.limits, (link for unit in units for link in unit.links)
        largest = max((abs(link.weight * link.value.scale) for link in links), default=0.0)
        size = (
            (high - low) / 8 if variable.range else largest / RULE_WEIGHT if largest and self.centred else 1.0
        )
        return [replace(unit, size=size) for unit in units]

    def _from_rules(self, variable: Variable, options: tuple[str | None, ...]) -> list[Unit]:
        name, strengths, links = variable.name, [], defaultdict(list)
        for rule, option, strength in self.kb.votes(name):
            unit = self._premise(rule)
            strengths.append(strength)
            links[option].append(Link(float(strength), Affine(unit, -1, 2), Condition(unit.name)))
        largest = float(max(map(abs, strengths), default=1) or 1)
        size = 2 * largest / (VERDICT_WEIGHT if name in self.targets else RULE_WEIGHT)
        # The sum is twice the firing strengths, and so zero with none.
        # A bias of the smallest gap decides that tie for FALSE, or for OTHERWISE, and nothing else.
        tie_break = _gap([*strengths, *(-s for s in strengths if variable.options)])
        units = []
        for option in options:
            bias = sum(link.weight for link in links[option])
            bias += -tie_break if option is None else tie_break * (option == self.kb.default(name))
            units.append(Unit("sum" if option else "step", tuple(links[option]), bias, size, name, option))
        return units

    def _premise(self, rule: Rule) -> Unit:
        if id(rule) not in self.premises:
            stem = "-".join(filter(None, rule.consequents[0][:2]))
            name = numbered_name(f"{stem}-", self.taken)
            self.premises[id(rule)] = self._add(replace(self._junction(rule.premise), name=name, rule=rule))
        return self.premises[id(rule)]

    def _junction(self, premise: Premise) -> Unit:
        junction = without_outer_not(
            premise if isinstance(premise, Junction) else Junction("AND", (premise,))
        )
        return _gate(junction.operator, [Link(1.0, self._truth(part), part) for part in junction.parts])

    def _truth(self, premise: Premise) -> Affine:
        """+1 where a premise holds, else -1."""
        if isinstance(premise, Junction):
            return self._signed(self._junction(premise))
        if is_plain(self.kb, premise):
            return self.value(premise)
        if premise.name in self.kb.inputs:  # 0 where its guard is false
            return self._above([Link(1.0, self.value(premise))], 0.5)
        unit = self.heads[premise.name, None]
        value = self._above([Link(1.0, Affine(unit))], 0.5 * (unit.activation == "sigmoid"))
        return value.negated() if premise.negated else value

    def _above(self, links: list[Link], threshold: float, size: float = 0.25) -> Affine:
        return self._signed(Unit("step", tuple(links), -threshold, size))

    def _signed(self, step: Unit) -> Affine:
        """Add a step unit, and read its 0 or 1 as -1 or +1."""
        return Affine(self._add(step), -1, 2)

    def value(self, condition: Condition) -> Affine:
        """A condition's value, as a neuron reads it."""
        positive = unnegated(condition)
        if positive not in self.affines:
            make = self._feature if condition.name in self.kb.inputs else self._derived
            self.affines[positive] = make(positive)
        return self.affines[positive].negated() if condition.negated else self.affines[positive]

    def _derived(self, condition: Condition) -> Affine:
        variable = self.kb.variables[condition.name]
        if variable.options:
            wins = [Link(1.0, self._wins(variable, option)) for option in condition.values]
            return self._signed(_gate("OR", wins))
        unit = self.heads[variable.name, None]
        if variable.kind is Kind.YESNO:
            return Affine(unit, -1, 2) if unit.activation == "step" else Affine(unit)
        low, high = variable.limits
        value = number_value(variable, unit)
        if not condition.comparison:
            clamp = Unit("clamp", (Link(1.0, value),), -(low + high) / 2, (high - low) / 2)
            return Affine(self._add(clamp), (low + high) / 2, (high - low) / 2)
        sign = 1.0 if condition.comparison in (">", "<=") else -1.0
        beyond = self._above([Link(sign, value)], sign * float(condition.threshold), (high - low) / 16)
        return beyond.negated() if "=" in condition.comparison else beyond

    def _wins(self, variable: Variable, option: str) -> Affine:
        own = Link(1.0, Affine(self.heads[variable.name, option]))
        rivals = [Link(-1.0, Affine(self.heads[variable.name, o])) for o in variable.options if o != option]
        leads = [Link(1.0, self._above([own, rival], 0.0, 1.0)) for rival in rivals]
        return self._signed(_gate("AND", leads))

    def _feature(self, condition: Condition) -> Affine:
        ask = self.kb.inputs[condition.name]
        column = self.columns.get(ask.name) or Column.unknown(ask, len(self.cases))
        values = column.holds(condition)
        applies, known = self._applies(ask.name), ~np.isnan(values)
        seen = values[known & (applies > 0)]
        average = seen.mean() if len(seen) else _uniform_mean(ask, condition)
        values = np.where(known, values, average) * applies
        offset, scale = self._scaling(condition, values)
        self.values.append((values - offset) / scale)
        self.features[condition] = Affine(condition, offset, scale)
        return self.features[condition]

    def _scaling(self, condition: Condition, values: Floats) -> tuple[float, float]:
        """A feature's offset and scale. A centred one's weight can change without moving a threshold."""
        if not self.kb.is_bare(condition):
            return (float(values.mean()), 2.0) if self.centred else (0.0, 1.0)
        low, high = self.kb.inputs[condition.name].limits
        if self.centred:
            return float(values.mean()), max(2 * float(values.std()), (high - low) / 1000)
        is_modest = low >= -10 and high <= 10 and high - low >= 0.5  # else it saturates or starves a sigmoid
        return (0.0, 1.0) if is_modest else ((low + high) / 2, (high - low) / 2)

    def _applies(self, name: str) -> Floats:
        """1 in each case where an input's guard holds, by the knowledge base as it was given."""
        guard = self.kb.inputs[name].guard
        if guard is None:
            return self.values[0]
        if name not in self.guards:
            unit = self._add(self._junction(all_of(guard)))
            network, features = self.network()
            outputs = network.forward(network.weights[None], features).outputs
            self.guards[name] = outputs[0, network.place(unit)]
        return self.guards[name]


def is_plain(kb: KnowledgeBase, premise: Premise) -> bool:
    """Whether a premise has the same value for a neuron as for a rule."""
    if isinstance(premise, Junction):
        return False
    if premise.name in kb.inputs:
        return kb.inputs[premise.name].guard is None
    is_graded = kb.activation(premise.name) != "step"
    return not (is_graded and kb.variables[premise.name].kind is Kind.YESNO)


def number_value(variable: Variable, unit: Unit) -> Affine:
    """A number conclusion's value."""
    low, high = variable.limits
    return Affine(unit, low, high - low) if unit.activation == "sigmoid" else Affine(unit, 0, unit.size)


def _gate(operator: str, links: list[Link]) -> Unit:
    spare = len(links) - 1
    return Unit("step", tuple(links), spare if operator == "OR" else -spare, 2 / RULE_WEIGHT)


def _gap(strengths: list[Decimal]) -> float:
    """A lower bound on any sum above zero that some of these strengths can make."""
    if all(strength >= 0 for strength in strengths):
        return float(min(filter(None, strengths), default=1))
    numerators, denominators = zip(*(strength.as_integer_ratio() for strength in strengths), strict=True)
    return gcd(*numerators) / lcm(*denominators)


def _uniform_mean(ask: Variable, condition: Condition) -> float:
    """A condition's mean value if every answer were equally likely."""
    if ask.options:
        return 2 * len(condition.values) / len(ask.options) - 1
    if ask.range and not condition.comparison:
        return sum(ask.limits) / 2
    return 0.0
