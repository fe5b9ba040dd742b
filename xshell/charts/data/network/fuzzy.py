"""The network chart of a Mamdani or Sugeno system, in the layers of the textbooks."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from xshell.charts.data.network.view import Units, View
from xshell.charts.panels import Graph, Level, Link, Node, complement
from xshell.charts.words import display, phrase, value_text
from xshell.fuzzy.circuit import JOINS, plain_conditions
from xshell.fuzzy.system import as_number
from xshell.i18n import N_, _
from xshell.knowledge.fuzzy_checks import operators
from xshell.knowledge.statements import (
    Condition,
    Premise,
    conditions,
    unnegated,
    without_outer_not,
)
from xshell.knowledge.writing import write_consequent
from xshell.text import figure

MAX_NORMALISED = 16  # Sugeno rules whose layers 4 and 5 are drawn
MAX_MESHED = 5  # rules that are each linked to every normalisation
LAYERS = {  # the names of those after the rules
    "mamdani": (N_("output sets"), N_("output")),
    "sugeno": (N_("normalised"), N_("weighted results"), N_("sum")),
}


class FuzzyView(View):
    """Inputs, their sets and the rules; then Mamdani's output sets, or ANFIS's normalised results."""

    def level(self, premise: Premise) -> Level:
        return self.scene.membership(premise)

    def panel(self) -> Graph:
        """With its layers named, where one set of rules leads from the inputs to numbers."""
        is_layered = all(
            self.kb.variables[name].range
            and name in self.kb.rules
            and set(self.kb.sources[name]) <= self.kb.inputs.keys()
            and all(any(conditions(rule.premise)) for rule in self.kb.rules[name])
            and (self.kb.model == "mamdani" or self._is_anfis(name))
            for name in self.concluded
        )
        layers = [_("inputs"), _("input sets"), _("rules"), *map(_, LAYERS[self.kb.model])]
        return super().panel()._replace(layers=layers if is_layered else ())

    def _is_anfis(self, name: str) -> bool:
        is_average = operators(self.kb)["defuzzifier"] == "wtaver" and bool(self.kb.variables[name].range)
        return is_average and 0 < len(self.kb.rules.get(name, [])) <= MAX_NORMALISED

    def connect(self, name: str, units: Units) -> None:
        votes = list(self.graph.votes(name))
        gates = {number: self._rule(number) for number, *_rest in votes}
        if self._is_anfis(name):
            return self._normalise(name, gates, units[None])
        sets = {s.label: Node(value_text(name, s.label), "unit") for s in self.kb.sets.get(name, [])}
        strengths: dict[str | None, list[Level]] = defaultdict(list)
        for number, consequent, weight in votes:
            gate, text = gates[number], phrase(self.graph.rules[number].premise)
            strengths[consequent.value].append(gate.level and gate.level * abs(weight))
            if any(source for _, source in consequent.formula):
                text += f": {display(write_consequent(consequent))}"
            elif consequent.formula:
                weight *= float(sum(factor for factor, _ in consequent.formula))
            target = units.get(consequent.value) or sets[str(consequent.value)]
            self.links.append(Link(gate, target, text, gate.level, weight, "rule"))
        for label in filter(strengths.get, sets):
            node = self.nodes[name, label] = sets[label]
            if None not in strengths[label]:
                node.level = float(JOINS[operators(self.kb)["aggregation"]](np.array(strengths[label])))
                node.detail = _nonzero(node.level)
            self.wire(node, units[None])

    def _normalise(self, name: str, gates: dict[int, Node], total: Node) -> None:
        """Layers 4 to 6: each strength over the sum of all, times the rule's result, summed."""
        rules = [self.graph.rules[number] for number in gates]
        strengths = np.array([gate.level for gate in gates.values()], float)
        strengths *= [float(rule.strength) for rule in rules]
        shares = (strengths / (strengths.sum() or 1)).tolist()  # NaN while any is not known
        for (number, own), rule, share in zip(gates.items(), rules, shares, strict=True):
            level = None if np.isnan(share) else share
            consequents = [c for c in rule.consequents if c.name == name]
            result = sum(self._term(*term) for c in consequents for term in c.formula)
            normal = self.nodes[name, "N", number] = Node(f"N{number}", "gate", level, _nonzero(level))
            term = self.nodes[name, "f", number] = Node(f"f{number}", "gate", level)
            if level and not np.isnan(result):
                term.label, term.detail = f"× {figure(result, 4)}", f"= {figure(level * result, 4)}"
            if rule.strength != 1:
                normal.label += f" (× {figure(float(rule.strength), 3)})"
            for gate in gates.values() if len(gates) <= MAX_MESHED else [own]:
                self.links.append(Link(gate, normal, level=gate.level if gate is own else 0))
            text = f"{phrase(rule.premise)}: {display(', '.join(map(write_consequent, consequents)))}"
            self.links += [Link(normal, term, level=level), Link(term, total, text, level, 1, "rule")]

    def _term(self, factor: Decimal, name: str | None) -> float:
        """The value of a term of a Sugeno formula; NaN if it is not known."""
        factors = [as_number(self.kb, name, self.answers.get(name)), self.applies(name)] if name else []
        return float(np.array([factor, *factors], float).prod())

    def _rule(self, number: int) -> Node:
        if number not in self.nodes:
            premise = self.graph.rules[number].premise
            gate = Node(f"R{number}", "gate", level := self.level(premise), _nonzero(level))
            for condition in _literals(premise):
                for source in map(self._set, plain_conditions(self.kb, unnegated(condition))):
                    level = complement(source.level) if condition.negated else source.level
                    self.links.append(Link(source, gate, level=level, negated=condition.negated))
            self.nodes[number] = gate
        return self.nodes[number]

    def _set(self, condition: Condition) -> Node:
        name = condition.name
        if name not in self.kb.inputs and not self.kb.variables[name].range:
            return self.units(name, condition.values)[0]
        whole = self.input(name) if name in self.kb.inputs else self.nodes[name, None]
        if condition not in self.nodes:  # as a yes/no input now is, for it is its own set
            level = self.level(condition)
            self.nodes[condition] = Node(phrase(condition), "condition", level, _nonzero(level))
            self.wire(whole, self.nodes[condition])
        return self.nodes[condition]


def _nonzero(level: Level) -> str:
    return figure(level, 3) if level else ""


def _literals(premise: Premise) -> Iterator[Condition]:
    """A premise's conditions, with every NOT pushed down to them."""
    if isinstance(premise, Condition):
        yield premise
    else:
        for part in without_outer_not(premise).parts:
            yield from _literals(part)
