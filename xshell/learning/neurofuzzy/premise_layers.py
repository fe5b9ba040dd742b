"""Layers 1 to 3 of a neuro-fuzzy network: from the inputs to the strength of each rule, and back."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import prod

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.cases.columns import Column
from xshell.cases.privacy import is_too_few
from xshell.fuzzy.circuit import Circuit, compute, join_gradient
from xshell.fuzzy.membership import membership
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Condition, FuzzySet, Premise, conditions, negation, unnegated
from xshell.learning.neurofuzzy.sample import Sample, filled, rules_for, shares
from xshell.learning.neurofuzzy.trainable_sets import Sets

MIN_FIRING = 0.25  # of the strongest premise's strength, for a case to count towards training a rule


class Network:
    """The rules for a sample's targets, as the engine's circuit of gates fed with trainable memberships."""

    def __init__(self, kb: KnowledgeBase, sample: Sample) -> None:
        self.kb, self.sample = kb, sample
        self.rules, self.sets, self._circuit = rules_for(kb, sample), Sets(kb, sample), Circuit(kb)
        guards = {name: ask.guard for name, ask in kb.inputs.items() if ask.guard}
        read = [
            c for premise in [*(r.premise for r in self.rules), *guards.values()] for c in conditions(premise)
        ]
        plain = [Condition(fuzzy_set.name, (fuzzy_set.label,)) for fuzzy_set in self.sets.sets]
        plain = list(dict.fromkeys([*plain, *(part for c in read for part in _parts(kb, c))]))
        self._untrained = plain[len(self.sets.sets) :]
        self._positive = self._circuit.add(plain)
        self._negated = self._circuit.add([*map(negation, plain)])
        for name in sorted(guards, key=lambda name: kb.depths[name]):
            self._circuit.guards[name] = self._circuit.node(guards[name])
        self.premises = np.array([self._circuit.node(rule.premise) for rule in self.rules], np.intp)
        self._layers = self._circuit.new_layers()

    def forward(self, parameters: Floats, sample: Sample) -> Floats:
        """(nodes, cases) for the sets' parameters. Its rows `premises` are the firing strengths."""
        table, nodes, fixed = self._circuit.new_table(len(sample)), self._circuit.conditions, sample.fixed
        untrained = [fixed[c] if c in fixed else truth(c, sample.columns[c.name]) for c in self._untrained]
        table[self._positive] = np.vstack([self.sets.memberships(parameters, sample), *untrained])
        table[self._negated] = 1 - table[self._positive]
        for condition in fixed.keys() & nodes:  # of an open number, even a negation fails
            table[nodes[condition]] = fixed[condition]
        compute(self._layers, table)
        return table

    def firing(self, parameters: Floats) -> Floats:
        """(rules, cases): each premise's strength in the training cases."""
        return self.forward(parameters, self.sample)[self.premises]

    def backward(self, table: Floats, by_strength: Floats) -> Floats:
        """Turn the gradient by each premise's strength into that by each membership, case by case."""
        by_node = np.zeros_like(table)
        _add_rows(by_node, self.premises, by_strength)
        for operator, nodes, parts in reversed(self._layers):
            _add_rows(by_node, parts, join_gradient(table[parts], operator) * by_node[nodes])
        return (by_node[self._positive] - by_node[self._negated])[: len(self.sets.sets)]


def _parts(kb: KnowledgeBase, condition: Condition) -> list[Condition]:
    """The conditions on one value that the circuit may build this one from."""
    ask = kb.inputs.get(condition.name)
    values = ask.options if ask and ask.options else condition.values
    plain = unnegated(condition)
    return [replace(plain, values=(value,)) for value in values] or [plain]


def _add_rows(table: Floats, rows: Indices, values: Floats) -> None:
    """`np.add.at` for rows, by way of its much faster loop over one dimension."""
    cells = rows[..., None] * table.shape[1] + np.arange(table.shape[1])
    np.add.at(table.ravel(), cells.ravel(), values.ravel())


def truth(condition: Condition, column: Column, sets: Sequence[FuzzySet] = ()) -> Floats:
    """How far a condition on an input holds in each case; on average where it is blank."""
    for fuzzy_set in sets:
        if fuzzy_set.name == condition.name and fuzzy_set.label in condition.values:
            return filled(np.where(column.known, membership(fuzzy_set, column.values), np.nan))
    return filled((column.holds(condition) + 1) / 2)


def normalised_strengths(premises: Sequence[Premise], sets: Sequence[FuzzySet], sample: Sample) -> Floats:
    """(premises, cases): the normalised firing strengths of conjunctions, with AND as the product."""
    degree = cache(lambda condition: truth(condition, sample.columns[condition.name], sets))
    ones = np.ones(len(sample))
    return shares(np.array([prod(map(degree, conditions(premise)), start=ones) for premise in premises]))


def has_too_few(normalised: Floats) -> Flags:
    """Whether each premise's normalised strengths sum to too few cases for privacy."""
    return is_too_few(normalised.sum(axis=1).round(2), normalised.shape[1])


def cases_touched(firing: Floats) -> Indices:
    """Count the cases in which each rule's `firing` (rules, cases) is comparable to the strongest."""
    return np.asarray((firing > MIN_FIRING * firing.max(axis=0)).sum(axis=1))
