"""A knowledge base laid out for graded answers: numbered names and premises, and tables of weights."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from xshell.arrays import Floats, Indices
from xshell.cases.columns import Column
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.frequencies import distributions
from xshell.knowledge.statements import (
    Condition,
    Kind,
    Premise,
    unnegated,
    without_outer_not,
)

Weights = dict[Condition, Floats]  # for each condition without its NOT, a weight in each sum
Links = tuple[Indices, Floats]  # the places of some names, and a weight for each


class Gate(NamedTuple):
    is_and: bool
    parts: list[int]


class Sums:
    """A name's neurons as tables of weights. A lone sum gets a rival that is always zero."""

    def __init__(self, network: "GradedNetwork", name: str) -> None:
        kb = network.kb
        options = kb.variables[name].options_or_none
        zeros = partial(np.zeros, max(len(options), 2))
        weights: dict[str, Weights] = defaultdict(lambda: defaultdict(zeros))
        self.bias, self.tolerance = zeros(), 0.0  # a sum within the tolerance of zero is zero
        for neuron in kb.neurons.get(name, []):
            place = options.index(neuron.option)
            for term in neuron.terms:
                weight, condition = float(term.weight), term.condition
                row = weights[condition.name][unnegated(condition)] if condition else self.bias
                row[place] += -weight if condition and condition.negated else weight
                self.tolerance += 1e-13 * abs(weight) * min(max(map(abs, _limits(kb, condition))), 1)
        self.readings = network.links({source: len(rows) for source, rows in weights.items()})
        self.swings = network.links({source: _swing(kb, rows) for source, rows in weights.items()})
        # The yes/no inputs that have no guard share one matrix, [inputs, sums].
        asks = (kb.inputs[source] for source in weights if source in kb.inputs)
        plain = [ask.name for ask in asks if ask.kind is Kind.YESNO and not ask.guard]
        self.places = np.array([network.places[source] for source in plain], np.intp)
        self.matrix = np.reshape([[*weights.pop(source).values()] for source in plain], (-1, len(self.bias)))
        self.others = weights


def _swing(kb: KnowledgeBase, weights: Weights) -> float:
    """How far the conditions on one name could move one sum against another."""
    rows = ((_limits(kb, condition), row.tolist()) for condition, row in weights.items())
    return float(sum((high - low) * (max(row) - min(row)) for (low, high), row in rows))


def _limits(kb: KnowledgeBase, condition: Condition | None) -> tuple[float, float]:
    """The least and the most that a weight on a condition multiplies."""
    return kb.variables[condition.name].limits if condition and kb.is_bare(condition) else (-1, 1)


class GradedNetwork:
    """A knowledge base with its names and premises numbered. Equal premises are one node."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb, self.distributions = kb, distributions(kb, even_points=1)
        names = sorted(kb.variables, key=lambda name: (kb.depths[name], name), reverse=True)
        self.names, self.places = np.array(names, object), {name: place for place, name in enumerate(names)}
        self.means = np.array([self.distributions[name].mean if name in kb.inputs else 0 for name in names])
        yes_no = (name for name in kb.neurons if kb.variables[name].kind is Kind.YESNO)
        self.smooth = {name for name in yes_no if kb.activation(name) != "step"}  # tanh and sigmoid units
        self.nodes: list[Condition | Gate] = []
        self.node, self.votes = cache(self._node), cache(self._votes)
        self.probability, self._by_option = cache(self._probability), cache(self._option_probabilities)
        self.sums = cache(lambda name: Sums(self, name))
        self.upstream = cache(lambda *goals: frozenset(kb.upstream(goals)))
        self.derived = cache(self._derived)
        self.paths = cache(self._paths)

    def _derived(self, *goals: str) -> list[str]:
        """The conclusions and guarded inputs that some goals rest on, each after those that it reads."""
        names = (n for n in self.upstream(*goals) if n not in self.kb.inputs or self.kb.inputs[n].guard)
        return sorted(names, key=self.places.__getitem__, reverse=True)

    def _node(self, premise: Premise) -> int:
        if isinstance(premise, Condition):
            self.nodes.append(premise)
        else:
            junction = without_outer_not(premise)
            self.nodes.append(Gate(junction.operator == "AND", [*map(self.node, junction.parts)]))
        return len(self.nodes) - 1

    def _votes(self, name: str) -> list[list[tuple[Decimal, int]]]:
        """For each option, or just once, the signed strength and the node of each rule."""
        options = self.kb.variables[name].options_or_none
        votes: dict[str | None, list[tuple[Decimal, int]]] = {option: [] for option in options}
        for rule, option, strength in self.kb.votes(name):
            votes[option].append((strength, self.node(rule.premise)))
        return [*votes.values()]

    def _probability(self, node: int) -> float:
        """The probability that a condition on an unknown input holds, ignoring its NOT."""
        condition = self.nodes[node]
        assert isinstance(condition, Condition)
        if condition.values:
            return sum(self._by_option(condition.name)[option] for option in dict.fromkeys(condition.values))
        values, probabilities = self.distributions[condition.name]
        truths = Column(self.kb.inputs[condition.name], values).holds(unnegated(condition))
        return float((truths + 1) @ probabilities / 2)

    def _option_probabilities(self, name: str) -> dict[str, float]:
        options, (values, probabilities) = self.kb.inputs[name].options, self.distributions[name]
        totals = np.bincount(values.astype(np.intp), probabilities, len(options))
        return dict(zip(options, totals.tolist(), strict=True))

    def links(self, weights: Mapping[str, float]) -> Links:
        return np.array([self.places[name] for name in weights], np.intp), np.array([*weights.values()])

    def readings(self, name: str) -> Links:
        """How often a name reads each of its sources."""
        if name in self.kb.neurons:
            return self.sums(name).readings
        return self.links(Counter(condition.name for condition in self.kb.conditions([name])))

    def _paths(self, goal: str) -> Floats:
        """[names]: how often a goal reads each. A choice's neurons count twice, as an option has rivals."""

        def links(name: str) -> Links:
            places, counts = self.readings(name)
            is_choice = name != goal and name in self.kb.neurons and self.kb.variables[name].options
            return places, 2 * counts if is_choice else counts

        return self.backpropagate(goal, links)

    @np.errstate(over="ignore")
    def backpropagate(self, goal: str, links: Callable[[str], Links]) -> Floats:
        """[names]: the sum, over the paths from each name to a goal, of the product of their weights."""
        totals = np.zeros(len(self.names))
        totals[self.places[goal]] = 1
        for name in reversed(self.derived(goal)):
            if total := totals.item(self.places[name]):
                places, weights = links(name)
                totals[places] += max(total, 1e-200) * weights  # so that no depth makes it vanish
        return totals
