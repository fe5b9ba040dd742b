"""From weights back to statements, rewriting only what changed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

import numpy as np

from xshell.arrays import Floats
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.editing import struck_out
from xshell.knowledge.reading import assemble
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import Condition, Consequent, Neuron, Note, Rule, Statement, Term
from xshell.learning.kbann.compile import is_plain
from xshell.learning.kbann.task import Task
from xshell.learning.kbann.trainable import Link, Unit
from xshell.learning.rounding import numbered_name, round_to
from xshell.text import decimal

SCORE_GRAIN = 1e-10  # a score's points are round already


def with_weights(task: Task, weights: Floats, grain: float | None = None) -> KnowledgeBase:
    """The working copy with these weights. Changes are rounded to about `grain`, except in scores."""
    if np.array_equal(weights, task.network.weights):
        return task.copy.kb
    return assemble(Writer(task, weights, grain).statements())


class Writer:
    def __init__(self, task: Task, weights: Floats, grain: float | None) -> None:
        self.kb, self.scores, self.grain = task.copy.kb, task.copy.scores, grain
        self.network = network = task.network
        self.changes = dict(zip(network.units, weights - network.weights, strict=True))
        self.premises = {id(unit.rule): unit for unit in network.units if unit.rule}
        self.dropped = {unit for unit in network.units if network.is_dropped(unit, weights)}
        heads = {name: [network.units[place] for place in places] for name, places in network.heads.items()}
        self.retrained = {n: units for n, units in heads.items() if any(self.changes[u].any() for u in units)}
        self.taken = {fold(name) for name in [*self.kb.variables, *(unit.name for unit in network.units)]}

    def statements(self) -> Iterator[Statement]:
        """Every statement, with a name's new neurons after its last rule or neuron, or else at the end."""
        after: dict[int, list[Statement]] = defaultdict(list)
        for name, units in self.retrained.items():
            neurons = self.kb.neurons.get(name, [])
            last = [None, *self.kb.rules.get(name, []), *neurons][-1]
            for unit in units:
                if all(unit.option != neuron.option for neuron in neurons):
                    activation = "step" if unit.activation == "sum" else unit.activation
                    after[id(last)].append(
                        Neuron(name, self._terms(unit, unit.links), unit.option, activation)
                    )
        for statement in self.kb.statements:
            yield from self._restated(statement)
            yield from after.pop(id(statement), ())
        yield from after[id(None)]

    def _restated(self, statement: Statement) -> Iterator[Statement]:
        match statement:
            case Neuron(name, terms, option) if name in self.retrained:
                unit = next(unit for unit in self.retrained[name] if unit.option == option)
                yield replace(statement, terms=self._terms(unit, unit.links, terms))
            case Note("otherwise", name) if name in self.retrained:
                yield struck_out(statement, "now in the bias")
            case Rule() if id(statement) in self.premises:
                yield from self._rule(statement, self.premises[id(statement)])
            case _:
                yield statement

    def _rule(self, rule: Rule, unit: Unit) -> Iterator[Statement]:
        """What a rule becomes. Its premise gets a name once it is a neuron, or a neuron reads it."""
        if unit in self.dropped:
            yield struck_out(rule, "dropped")
            yield from self._declarations(rule)
            return
        kept = tuple(consequent for consequent in rule.consequents if consequent.name not in self.retrained)
        if self.changes[unit].any():
            yield struck_out(rule, "was")
            parts = [self._part(unit, link) for link in unit.links]
            yield from (definition for _, definition in parts if definition)
            yield Neuron(unit.name, self._terms(unit, tuple(link for link, _ in parts)))
        elif kept != rule.consequents:
            yield replace(rule, consequents=(Consequent(unit.name),), strength=Decimal(1))
        else:
            yield rule
            return
        if kept:
            yield Rule(Condition(unit.name), kept, rule.strength)

    def _declarations(self, rule: Rule) -> Iterator[Rule]:
        """A rule of strength 0 for each intermediate name or option that loses its last rule."""
        for name, value, *_ in rule.consequents:
            others = [r for r in self.kb.rules[name] if self.premises.get(id(r)) not in self.dropped]
            is_defined = any(c[:2] == (name, value) for other in others for c in other.consequents)
            if name in self.kb.intermediates and name not in self.retrained and not is_defined:
                yield Rule(rule.premise, (Consequent(name, value),), Decimal(0))

    def _part(self, unit: Unit, link: Link) -> tuple[Link, Rule | None]:
        """A link as a neuron can read it, with the rule that defines it if one is needed."""
        assert link.premise
        if is_plain(self.kb, link.premise):
            return link, None
        name = numbered_name(f"{unit.name}-", self.taken)
        return link._replace(premise=Condition(name)), Rule(link.premise, (Consequent(name),))

    def _terms(self, unit: Unit, links: tuple[Link, ...], written: tuple[Term, ...] = ()) -> tuple[Term, ...]:
        """A unit's terms. A change goes to the first term on its column, and offsets go to the bias."""
        changes = self.changes[unit] * unit.size
        if written and not changes.any():
            return written
        # A graded output needs more digits than a verdict does.
        is_number = unit.name in self.kb.conclusions and self.kb.conclusions[unit.name].range
        usual = 0.001 if is_number or unit.activation in ("tanh", "sigmoid") else 0.01
        grain = SCORE_GRAIN if unit.name in self.scores else unit.size * (self.grain or usual)
        old = [term for term in written if term.condition] or [_term(link) for link in links]
        pairs = list(zip(old, links, strict=True))
        for condition, value in self.network.features.items():
            column = self.network.columns[condition]
            if changes[column] and not self.network.linked[self.network.place(unit), column]:
                pairs.append((Term(Decimal(0), condition), Link(0.0, value)))
        terms, shift = [], float(changes[0])
        for place, (term, (weight, (source, offset, scale), _)) in enumerate(pairs):
            column = self.network.columns[source]
            if source in self.dropped:
                shift += weight * offset
                continue
            if changes[column]:
                new = _rounded(weight + changes[column] / scale, 2 * grain / abs(scale))
                term, changes[column] = replace(term, weight=new), 0
                shift -= (float(new) - weight) * offset
            if term.weight or (written and place < len(old)):
                terms.append(term)
        bias = _rounded(unit.bias + shift, grain) if shift else decimal(unit.bias, 12)
        return _with_bias(terms, written, bias)


def _with_bias(terms: list[Term], written: tuple[Term, ...], bias: Decimal) -> tuple[Term, ...]:
    """The terms with the bias, which keeps its place and comment if it had them."""
    places = [place for place, term in enumerate(written) if not term.condition]
    for place in places:
        terms.insert(place, replace(written[place], weight=bias if place == places[0] else Decimal(0)))
    return (*terms, Term(bias)) if bias and not places else tuple(terms)


def _term(link: Link) -> Term:
    assert isinstance(link.premise, Condition)
    return Term(decimal(link.weight), link.premise)


def _rounded(number: float, grain: float) -> Decimal:
    """Rounded to the grain, with no trailing zeros."""
    return decimal(float(round_to(number, grain)))
