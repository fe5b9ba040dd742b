"""Compiling neurons and rules into units: exact weighted sums of signals, each with an activation.

A step unit's signal is 1 or 0. So is a cell's, and all of an input's are 0 where its guard is false:
no condition on it then holds, and it adds nothing to a neuron.

A sum gives each cell of a short input its own weight. For a long input it holds the change of weight
from the cell before, so that a run of cells takes two entries however long it is.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from decimal import MAX_PREC, Context, Decimal, localcontext
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from xshell.arrays import Indices
from xshell.errors import XshellError
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import (
    Condition,
    Cut,
    Junction,
    Kind,
    Neuron,
    Premise,
    Rule,
    Variable,
    any_of,
    negation,
    without_outer_not,
)
from xshell.neural.input_space import ONE, Input, Points, Space

Sum = dict[int, Decimal]  # a weight for each signal

UNIT = Decimal(1)
HALF = Decimal("0.5")
MAX_WEIGHTS = 4_000_000  # in one compiled network
MAX_PAIRWISE = 100  # options of a choice for which a condition compares each with each
MAX_UNMERGED_DEPTH = 40  # past this, chains of rules are merged: each link would cost two layers

_EXACT = Context(prec=MAX_PREC)


def exactly() -> AbstractContextManager[Context]:
    """Within this, adding and multiplying decimals never rounds."""
    return localcontext(prec=MAX_PREC)


def combined(*parts: tuple[Decimal | int, Sum]) -> Sum:
    """The sum of factor × sum."""
    total: Sum = defaultdict(Decimal)
    with exactly():
        for factor, part in parts:
            for signal, weight in part.items():
                total[signal] += factor * weight
    return {signal: weight for signal, weight in total.items() if weight}


def constant(value: Decimal | int) -> Sum:
    return {ONE: Decimal(value)}


def complement(truth: Sum) -> Sum:
    return combined((1, constant(1)), (-1, truth))


def runs_of(space: Space, total: Sum) -> list[tuple[int, int, Decimal]]:
    """A sum as runs of signals: the first, the one after the last, and the weight of each."""
    changes = sorted(space.long_signals.intersection(total))
    runs = [(s, s + 1, weight) for s, weight in total.items() if s not in space.long_signals]
    weight = Decimal(0)
    for start, stop in pairwise(changes):
        if weight := _EXACT.add(weight, total[start]):
            runs.append((start, stop, weight))
    return runs


def cell_weights(input: Input, total: Sum) -> list[Decimal]:
    """The weight that a sum gives each cell of an input."""
    weights = [total.get(input.first + cell, Decimal(0)) for cell in range(input.size)]
    return [*accumulate(weights, _EXACT.add)] if input.is_long else weights


def check_weight_count(count: int) -> None:
    if count > MAX_WEIGHTS:
        raise XshellError(
            f"This knowledge base compiles to more than {MAX_WEIGHTS:,} weights, which is the limit. "
            "Compare a large sum with fewer thresholds, or split the knowledge base."
        )


class Unit(NamedTuple):
    signal: int
    sum: Sum
    activation: str  # step, tanh or sigmoid; `sum` passes it on; `winner` is 1 if it leads its choice
    depth: int
    choice: str = ""  # of a winner


class Firing(NamedTuple):
    """A rule's vote on one name, with the signal that is 1 when the rule fires."""

    rule: Rule
    signal: int
    option: str | None
    strength: Decimal


class Compiled:
    """The units that some goals rest on. `sums` and `firings` may leave out names that are not goals."""

    def __init__(self, kb: KnowledgeBase, goals: Sequence[str], points: Points) -> None:
        self.kb = kb
        self._names = names = kb.upstream(goals)
        self.space = Space(kb, names, points)
        self.units: list[Unit] = []
        self.sums: dict[str, list[Sum]] = {}  # one for each option, or just one
        self.firings: dict[str, list[Firing]] = {}
        self.guards: dict[int, int] = {}  # from an input's place to its guard's signal
        # The limits of an unsettled rule or guard in the average case: it is neither FALSE nor the default.
        self.average_limits: dict[int, tuple[float, float]] = {}
        self._depths = [0] * self.space.signals
        self._signals: dict[object, int] = {}
        self._weights = 0
        self._merged = _merged_chains(kb, names, goals)
        with exactly():
            for name in kb.depths:
                if name in names:
                    self._define(kb.variables[name])
            self.outputs = {goal: self._outputs(kb.variables[goal]) for goal in goals}

    def _unit(self, total: Sum, activation: str = "step", choice: str = "", depth: int = 0) -> int:
        """Add a unit, by default just above what it reads, and return its signal."""
        depths = self._depths
        depths.append(depth or 1 + max(map(depths.__getitem__, total), default=0))
        self.units.append(Unit(len(depths) - 1, self._within_limit(total), activation, depths[-1], choice))
        return len(depths) - 1

    def _within_limit(self, total: Sum) -> Sum:
        self._weights += len(total)
        check_weight_count(self._weights)
        return total

    def _define(self, variable: Variable) -> None:
        name = variable.name
        if name in self.kb.neurons:
            neurons = {neuron.option: self._neuron(neuron) for neuron in self.kb.neurons[name]}
            self.sums[name] = [neurons.get(option, {}) for option in variable.options_or_none]
        elif name in self._merged:
            if premise := self._merged[name]:
                self.sums[name] = [{self._gate(premise): UNIT}]
        elif name not in self.kb.inputs:
            self.sums[name] = self._rules(variable)
        elif guard := self.kb.inputs[name].guard:
            self._guard(self.space.place[name], self._gate(guard))
        if variable.range and name in self.sums and self.kb.activation(name) == "step":
            check_weight_count(self._weights + self._copies[name] * len(self.sums[name][0]))

    @cached_property
    def _copies(self) -> Counter[str]:
        """For each conclusion, how many thresholds, options or bare readings will each repeat its terms."""
        read = [c for c in self.kb.conditions(self._names) if c.name not in self.kb.inputs]
        tests = {(c.name, c.threshold, option) for c in read for option in c.values or c.comparison[:1]}
        return Counter([*(name for name, _, _ in tests), *(c.name for c in read if self.kb.is_bare(c))])

    def _guard(self, place: int, guard: int) -> None:
        self.guards[place] = guard
        self.average_limits[guard] = 0.5, 1
        cells = range(self.space.firsts[place], self.space.anys[place] + 1)
        for signal in [*cells, self.space.bare[place]] if place in self.space.bare else cells:
            self._depths[signal] = self._depths[guard]

    def _outputs(self, goal: Variable) -> Indices:
        sums = [self.number(goal.name)] if goal.kind is Kind.NUMBER else self.sums[goal.name]
        return np.array([self._unit(total, "sum") for total in sums])

    def _neuron(self, neuron: Neuron) -> Sum:
        total: Sum = defaultdict(Decimal)
        shared: dict[int, Decimal] = defaultdict(Decimal)  # what all of an input's cells share
        for term in neuron.terms:
            condition = term.condition
            if condition and (place := self._deciding_input(condition)) is not None:
                input, weight = self.space.inputs[place], -term.weight if condition.negated else term.weight
                shared[place] -= weight
                _add_cells(total, input, input.holding(condition), 2 * weight)
            else:
                value = self.value_of(condition)
                for signal, weight in (self._within_limit(value) if len(value) > 2 else value).items():
                    total[signal] += term.weight * weight
        for place, weight in shared.items():
            input = self.space.inputs[place]
            _add_cells(total, input, [range(input.size)], weight)
        return {signal: weight for signal, weight in total.items() if weight}

    def _deciding_input(self, condition: Condition) -> int | None:
        """The place of the input whose cell decides this condition, if there is one."""
        place = self.space.place.get(condition.name)
        return None if place in self.space.bare and not condition.comparison else place

    def value_of(self, condition: Condition | None) -> Sum:
        """What a neuron's weight multiplies."""
        if condition is None:
            return constant(1)
        name, sign = condition.name, -1 if condition.negated else 1
        if self._deciding_input(condition) is not None:
            return combined((1, self._truth(condition)), (-1, self._truth(negation(condition))))
        if name in self.space.place:
            return {self.space.bare[self.space.place[name]]: Decimal(sign)}
        if self.kb.is_bare(condition):
            return combined((sign, self.number(name)))
        return combined((2, self._truth(condition)), (-1, constant(1)))

    def number(self, name: str) -> Sum:
        """The value of a number conclusion or a graded neuron."""
        activation, limits = self.kb.activation(name), self.kb.variables[name].range
        if activation == "step":
            return self.sums[name][0]
        if (name, activation) not in self._signals:
            self._signals[name, activation] = self._unit(self.sums[name][0], activation)
        output = {self._signals[name, activation]: UNIT}
        if activation == "sigmoid" and limits:
            return combined((limits[0], constant(1)), (limits[1], output), (limits[0].copy_negate(), output))
        return output

    def _rules(self, variable: Variable) -> list[Sum]:
        firings = self.firings[variable.name] = [
            Firing(rule, self._gate(rule.premise), option, strength)
            for rule, option, strength in self.kb.votes(variable.name)
        ]
        parts: dict[str | None, list[tuple[Decimal, Sum]]] = {
            option: [] for option in variable.options_or_none
        }
        for firing in firings:
            parts[firing.option].append((firing.strength, {firing.signal: UNIT}))
        if default := self.kb.default(variable.name):
            # A rule for the default can only help it, and leaving such rules out keeps the bounds tight.
            others = [{f.signal: UNIT} for f in firings if f.option != default or f.strength <= 0]
            parts[default].append((UNIT, {self._all([*map(complement, others)]): UNIT}))
        return [combined(*option_parts) for option_parts in parts.values()]

    def _all(self, truths: Sequence[Sum]) -> int:
        return self._unit(combined(*((1, truth) for truth in truths), (HALF - len(truths), constant(1))))

    def _any(self, truths: Iterable[Sum]) -> int:
        return self._unit(combined(*((1, truth) for truth in truths), (-HALF, constant(1))))

    def _gate(self, premise: Premise) -> int:
        """The step unit that is on when a premise holds."""
        if premise not in self._signals:
            if isinstance(premise, Condition):
                self._signals[premise] = self._all([self._truth(premise)])
            else:
                junction = without_outer_not(premise)
                truths = [self._truth(part) for part in junction.parts]
                self._signals[premise] = (
                    self._all(truths) if junction.operator == "AND" else self._any(truths)
                )
        return self._signals[premise]

    def _truth(self, premise: Premise) -> Sum:
        """1 when a premise holds, else 0."""
        if not isinstance(premise, Condition):
            return {self._gate(premise): UNIT}
        if premise.name in self.space.place:
            input = self.space.inputs[self.space.place[premise.name]]
            truth: Sum = defaultdict(Decimal)
            if premise.negated:
                _add_cells(truth, input, [range(input.size)], UNIT)
            _add_cells(truth, input, input.holding(premise), -UNIT if premise.negated else UNIT)
            return {signal: weight for signal, weight in truth.items() if weight}
        # `x >= t` is the negation of `x < t`, and a step unit is strict.
        flipped = premise.negated != ("=" in premise.comparison)
        key = premise.name, premise.values, premise.comparison, premise.threshold
        if key not in self._signals:
            self._signals[key] = self._conclusion_unit(premise)
        return complement({self._signals[key]: UNIT}) if flipped else {self._signals[key]: UNIT}

    def _conclusion_unit(self, condition: Condition) -> int:
        name, values = condition.name, condition.values
        if condition.comparison:
            sign = 1 if Cut.of(condition).strict else -1
            return self._unit(combined((sign, self.number(name)), (-sign, constant(condition.threshold))))
        if len(values) > 1:
            return self._any([self._truth(Condition(name, (value,))) for value in values])
        signal = self._winning(name, values[0]) if values else self._unit(self.sums[name][0])
        if name not in self.kb.neurons:
            self.average_limits[signal] = 0.5, 0.5 if values == (self.kb.default(name),) else 1
        return signal

    def _winning(self, name: str, option: str) -> int:
        """The unit that is on when an option leads all its rivals."""
        sums = self.sums[name]
        if len(sums) <= MAX_PAIRWISE and 2 * self._copies[name] * sum(map(len, sums)) <= MAX_WEIGHTS:
            return self._all([{self._unit(lead): UNIT} for lead in self.margins(name, option)])
        if (name, option) not in self._signals:
            depth = 1 + max((self._depths[signal] for total in sums for signal in total), default=0)
            for other, total in zip(self.kb.variables[name].options, sums, strict=True):
                self._signals[name, other] = self._unit(total, "winner", name, depth)
        return self._signals[name, option]

    def margins(self, name: str, value: bool | str) -> list[Sum]:
        """The sums that must be above zero for a value; for FALSE, the one that must not be below."""
        rivals = list(self.sums[name])
        if isinstance(value, bool):
            return [combined((1 if value else -1, rivals[0]))]
        own = rivals.pop(self.kb.variables[name].options.index(value))
        return [combined((1, own), (-1, rival)) for rival in rivals or [{}]]


def _add_cells(total: Sum, input: Input, runs: Iterable[range], weight: Decimal) -> None:
    for cells in runs:
        if input.is_long:
            total[input.first + cells.start] += weight
            total[input.first + cells.stop] -= weight
        else:
            for cell in cells:
                total[input.first + cell] += weight


def _merged_chains(kb: KnowledgeBase, names: set[str], goals: Sequence[str]) -> dict[str, Premise | None]:
    """The premise of each link of a deep chain of rules; None for a link that is inlined in its reader.

    A link is a yes/no intermediate, read once, all of whose rules are for it. (a AND b) AND c is one gate.
    """
    if max((kb.depths[goal] for goal in goals), default=0) <= MAX_UNMERGED_DEPTH:
        return {}
    readers = Counter(condition.name for condition in kb.conditions(names))
    kept = {*goals, *(note.name for note in kb.notes("incomplete") + kb.notes("otherwise"))}
    links: dict[str, Premise | None] = {}
    for name in kb.depths:
        votes = kb.votes(name) if readers[name] == 1 and name not in kept else []
        if votes and all(vote.option is None and vote.strength > 0 for vote in votes):
            links[name] = _inlined(any_of(*dict.fromkeys(vote.rule.premise for vote in votes)), links)
    return links


def _inlined(premise: Premise, links: dict[str, Premise | None]) -> Premise:
    """The premise with the links that it reads inlined, where it then stays one gate."""
    if isinstance(premise, Condition):
        if premise.negated or (link := links.get(premise.name)) is None:
            return premise
        links[premise.name] = None
        return link
    if premise.negated:
        return premise
    parts: list[Premise] = []
    for part in premise.parts:
        link = links.get(part.name) if isinstance(part, Condition) and not part.negated else None
        if isinstance(link, Junction) and link.operator == premise.operator and not link.negated:
            parts += link.parts
            _inlined(part, links)
        else:
            parts.append(_inlined(part, links) if isinstance(link, Condition) else part)
    return Junction(premise.operator, tuple(parts))
