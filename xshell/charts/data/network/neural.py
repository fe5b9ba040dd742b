"""The network chart of neurons and plain rules."""

from collections import defaultdict
from typing import Literal

import numpy as np

from xshell.arrays import Floats
from xshell.charts.data.network.view import NOT_APPLICABLE, Units, View
from xshell.charts.panels import Level, Link, LinkKind, Node, as_level
from xshell.charts.scene import Scene
from xshell.charts.words import display, phrase
from xshell.fuzzy.system import as_number
from xshell.graded.degrees import GradedInference
from xshell.graded.network import GradedNetwork
from xshell.i18n import _
from xshell.knowledge.statements import (
    Ask,
    Condition,
    Premise,
    conditions,
    unnegated,
    without_outer_not,
)
from xshell.text import figure, write_span

MAX_TESTS = 36  # that rules make; beyond this, a premise on inputs alone is one node
MAX_CONDITIONS = 24  # that weights read; beyond this, an input is one node


class NeuralView(View):
    """Conditions, gates and neurons. A rule is a link, with its strength."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        kb = self.kb
        if self.answers:
            sources = {source for name in self.names for source in kb.sources[name]}
            self.degrees = GradedInference(GradedNetwork(kb), self.answers, sources)
        self.weights = {name: self.graph.weights(name) for name in self.concluded}
        weighted = {c for own in self.weights.values() for n in own if n in kb.inputs for c in own[n]}
        self.is_merged = len(weighted) > max(MAX_CONDITIONS, len({condition.name for condition in weighted}))
        rules = [rule for name in self.concluded for rule in kb.rules.get(name, [])]
        tests = {unnegated(c) for rule in rules for c in conditions(rule.premise)}
        self.is_crowded = sum(test.name in kb.inputs for test in tests) > MAX_TESTS

    def level(self, premise: Premise) -> Level:
        return as_level(self.degrees.holds(premise)) if self.answers else None

    def assessed(self) -> list[str]:
        return self.scene.conclusions

    def connect(self, name: str, units: Units) -> None:
        for option, unit in units.items():
            if self.answers and name not in self.goals:
                self._light_hidden(unit, name, option)
        for rule, option, strength in self.kb.votes(name):
            self._link(rule.premise, units[option], float(strength), "rule")
        for source, table in self.weights[name].items():
            by_unit: dict[Node, dict[Condition, float]] = defaultdict(dict)
            for condition, row in table.items():
                for option in filter(row.get, row):
                    by_unit[units[option]][condition] = row[option]
            for unit, weights in by_unit.items():
                self._link_weights(source, weights, unit)

    def _light_hidden(self, unit: Node, name: str, option: str | None) -> None:
        if (bounds := self.degrees.numbers.get(name)) is None:
            unit.level = self.level(Condition(name, (option,) if option else ()))
        elif (number := as_level(bounds)) is None:
            unit.detail = write_span(f"{bounds[0]:.2f}", f"{bounds[-1]:.2f}")
        else:
            is_signed = self.kb.activation(name) == "tanh"
            unit.level = 1 if self.kb.variables[name].range else (number + 1) / 2 if is_signed else number
            unit.detail = figure(number, 2)

    def _source(self, premise: Premise) -> Node:
        """The node that stands for a premise. A condition's NOT is left to the link."""
        if isinstance(premise, Condition):
            name, values, is_input = premise.name, premise.values, premise.name in self.kb.inputs
            if premise.comparison or values[0 if is_input else 1 :]:
                return self.box(unnegated(premise))
            return self.input(name) if is_input else self.units(name, values)[0]
        if self.is_crowded and all(c.name in self.kb.inputs for c in conditions(premise)):
            return self.box(premise)
        if premise not in self.nodes:
            junction = without_outer_not(premise)
            operator = junction.operator if junction.parts else "ALWAYS"
            gate = Node(display(operator), "gate", self.level(premise))
            for part in junction.parts:
                self._link(part, gate, None, "wire")
            self.nodes[premise] = gate
        return self.nodes[premise]

    def _link(self, premise: Premise, target: Node, weight: float | None, kind: LinkKind) -> None:
        source, level = self._source(premise), self.level(premise)
        is_negated = isinstance(premise, Condition) and premise.negated
        if kind == "weight" and source.detail == _(NOT_APPLICABLE):
            level = None
        elif kind == "weight" and isinstance(premise, Condition) and self.kb.is_bare(premise):
            level = source.level
        self.links.append(Link(source, target, phrase(premise), level, weight, kind, is_negated))

    def _link_weights(self, name: str, weights: dict[Condition, float], unit: Node) -> None:
        """A link for each weight on a name. A merged link has what an input adds, or half its spread."""
        if not self.is_merged or name not in self.kb.inputs:
            for condition, weight in weights.items():
                self._link(condition, unit, weight, "weight")
            return
        source, applies, answer = self.input(name), self.applies(name), self.answers.get(name)
        is_known = answer is not None and applies is not None
        added = _totals(self.kb.inputs[name], weights, as_number(self.kb, name, answer) if is_known else None)
        if applies == 0 or is_known:
            self.links.append(Link(source, unit, name, 1, float(added[0]) * (applies or 0), "weight"))
        else:
            self.links.append(Link(source, unit, name, None, float(np.ptp(added)) / 2, "spread"))


def _totals(ask: Ask, weights: dict[Condition, float], value: float | None) -> Floats:
    """What an input's weights add up to: at its value, or else at every value where the total changes."""
    if ask.options:
        gains: dict[str, float] = defaultdict(float)
        for condition, weight in weights.items():
            gains |= {option: gains[option] + 2 * weight for option in condition.values}
        every = [*gains.values(), 0][: len(ask.options)]  # 0 is for the options that no weight names
        total = sum(weights.values())
        reached = every if value is None else [gains[ask.options[int(value)]]]
        return np.array([round(gain - total, 12) for gain in reached])
    cuts = np.array([float(condition.threshold) for condition in weights if condition.comparison])
    around = np.r_[ask.limits, cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)]
    points = np.unique(around if value is None else value)
    steps = np.zeros(len(points) + 1)  # the change in the total at each point
    for condition, weight in weights.items():
        if comparison := condition.comparison:
            rise = weight if comparison[0] == ">" else -weight
            side: Literal["left", "right"] = "right" if comparison in (">", "<=") else "left"
            steps[0] -= rise
            steps[points.searchsorted(float(condition.threshold), side)] += 2 * rise
    return np.asarray(steps[:-1].cumsum().round(12) + points * weights.get(Condition(ask.name), 0))
