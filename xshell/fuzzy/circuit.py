"""Premises as gates over one table of degrees, with every NOT pushed down to a condition.

The table is (nodes, ends, cases). With one end it holds degrees; with two, their lowest and highest.
Every gate is monotone, so the same gates serve both.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from xshell.arrays import Floats, Indices
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.fuzzy_checks import operators
from xshell.knowledge.statements import Condition, Premise, negation

NEVER, ALWAYS = 0, 1  # the first two nodes

# Each joins an array along its first axis.
JOINS: dict[str, Callable[[Floats], Any]] = {
    "min": np.minimum.reduce,
    "max": np.maximum.reduce,
    "product": np.multiply.reduce,
    "sum": np.add.reduce,
    "probor": lambda degrees: reduce(lambda p, q: p + q * (1 - p), degrees),  # keeps tiny degrees
    "options": lambda degrees: np.minimum(np.add.reduce(degrees), 1.0),
}
DUALS = {"min": "max", "max": "min", "product": "probor", "probor": "product"}


def join_gradient(parts: Floats, operator: str) -> Floats:
    """The derivative of a join by each of its parts. Equal extremes share it."""
    if operator in ("min", "max"):
        is_extreme = parts == (parts.min(axis=0) if operator == "min" else parts.max(axis=0))
        return np.asarray(is_extreme / is_extreme.sum(axis=0))
    if operator not in ("product", "probor"):
        return np.ones_like(parts)
    # The product of the others, without dividing by a part that may be 0.
    factors = parts if operator == "product" else 1 - parts
    others, after = np.ones_like(parts), np.ones_like(parts[0])
    for place in range(1, len(parts)):
        np.multiply(others[place - 1], factors[place - 1], out=others[place])
    for place in range(len(parts) - 1, 0, -1):
        after *= factors[place]
        others[place - 1] *= after
    return others


class Layer(NamedTuple):
    """Gates of one operator and size, none of which reads another."""

    operator: str
    nodes: Indices
    parts: Indices  # (size, gates)


def plain_conditions(kb: KnowledgeBase, condition: Condition) -> Iterator[Condition]:
    """The conditions on one value each that make up a condition."""
    ask = kb.inputs.get(condition.name)
    if len(condition.values) < 2:
        yield condition
    elif ask and ask.options and condition.negated:
        yield from (Condition(ask.name, (o,)) for o in ask.options if o not in condition.values)
    else:
        yield from (replace(condition, values=(value,)) for value in condition.values)


class Circuit:
    """Numbers the nodes of the table, and builds each distinct gate once."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb = kb
        self.operators = operators(kb)
        self.heights = [0, 0]
        self.conditions: dict[Condition, int] = {}
        self.guards: dict[str, int] = {}
        self.numbers: dict[str | None, int] = {None: ALWAYS}  # a formula's terms: 1, and inputs' values
        self._gates: dict[tuple[str, tuple[int, ...]], int] = {}
        self._new: dict[tuple[int, str, int], list[tuple[int, ...]]] = defaultdict(list)

    def add(self, conditions: list[Condition]) -> slice:
        """Add consecutive nodes for these conditions."""
        first = len(self.heights)
        self.conditions |= {condition: node for node, condition in enumerate(conditions, first)}
        self.heights += [0] * len(conditions)
        return slice(first, len(self.heights))

    def number(self, name: str | None) -> int:
        """The node that holds an input's value, for formulas to read."""
        if name not in self.numbers:
            self.numbers[name] = len(self.heights)
            self.heights.append(0)
        return self.numbers[name]

    def node(self, premise: Premise, negated: bool = False) -> int:
        if isinstance(premise, Condition):
            return self._condition(negation(premise) if negated else premise)
        negated ^= premise.negated
        operator = self.operators[premise.operator.lower()]
        parts = [self.node(part, negated) for part in premise.parts]
        return self._gate(DUALS[operator] if negated else operator, parts)

    def _condition(self, condition: Condition) -> int:
        parts = [self.conditions[plain] for plain in plain_conditions(self.kb, condition)]
        ask, operator = self.kb.inputs.get(condition.name), self.operators["or"]
        node = self._gate(
            "options" if ask and ask.options else DUALS[operator] if condition.negated else operator, parts
        )
        guard = self.guards.get(condition.name, ALWAYS)
        return node if guard == ALWAYS else self._gate("min", [guard, node])

    def _gate(self, operator: str, parts: list[int]) -> int:
        if len(parts) < 2:
            return parts[0] if parts else ALWAYS if operator in ("min", "product") else NEVER
        key = operator, tuple(parts)
        if key not in self._gates:
            self._gates[key] = len(self.heights)
            self.heights.append(1 + max(self.heights[part] for part in parts))
            self._new[self.heights[-1], operator, len(parts)].append((self._gates[key], *parts))
        return self._gates[key]

    def new_layers(self) -> list[Layer]:
        """The gates made since the last call, lowest first."""
        gates = [(operator, np.array(self._new[h, operator, n]).T) for h, operator, n in sorted(self._new)]
        self._new.clear()
        return [Layer(operator, rows[0].copy(), rows[1:].copy()) for operator, rows in gates]

    def new_table(self, *shape: int) -> Floats:
        table = np.empty((len(self.heights), *shape))
        table[NEVER], table[ALWAYS] = 0, 1
        return table


def compute(layers: list[Layer], table: Floats) -> None:
    """Fill in the gates' rows of the table."""
    for operator, nodes, parts in layers:
        table[nodes] = JOINS[operator](table[parts])
