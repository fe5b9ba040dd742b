"""The degrees of a neural knowledge base's conclusions, under graded answers.

A degree is three numbers: its lowest, its expected value, and its highest while some inputs are unknown.
A neuron's degree is the highest level at which the conditions that help it at least that much outweigh
all the others. For one layer that is max-min over its minimal rules, found without listing them.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.columns import Column, encode
from xshell.graded.network import Gate, GradedNetwork, Links, Sums, Weights
from xshell.knowledge.answers import Answers, is_answered, is_graded
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.frequencies import interval, is_unknown
from xshell.knowledge.statements import (
    COMPARISONS,
    Condition,
    Premise,
    negation,
)
from xshell.neural.activations import SQUASHING

Degree = tuple[float, float, float]
Votes = tuple[tuple[Decimal, Degree], ...]  # each rule's signed strength and its degree
Leads = Callable[[Floats], Floats]  # from [..., sums] to the differences [..., leaders, sums]

MAX_SUMS = 512  # past this many possible sums of strengths, neighbours are merged
MAX_BLOCK_CELLS = 2**17  # differences of weights that are worked out at once
TIE_BREAK = 0.01  # how far from one half an undecided neuron stands, on the side that average answers favour
DIGITS = 12
CERTAIN = (1.0, 1.0, 1.0)


def grades_in(kb: KnowledgeBase, answers: Answers) -> dict[str, float]:
    """The answers that lie between yes and no."""
    return {name: a for name, a in answers.items() if isinstance(a, float) and is_graded(kb.inputs[name], a)}


def _product(degrees: Iterable[Degree]) -> Degree:
    low = value = high = 1.0
    for degree in degrees:
        low, value, high = low * degree[0], value * degree[1], high * degree[2]
    return low, value, high


def _complement(degree: Degree) -> Degree:
    return 1 - degree[2], 1 - degree[1], 1 - degree[0]


def _probabilistic_or(degrees: Iterable[Degree]) -> Degree:
    return _complement(_product(map(_complement, degrees)))


class SumDistribution(NamedTuple):
    """The possible sums of strengths, in order, and their probabilities."""

    sums: Floats
    probabilities: Floats

    @classmethod
    def of(cls, votes: Votes, end: int) -> "SumDistribution":
        """The distribution of the sum at its lowest (`end` 0), as expected (1) or at its highest (2)."""
        probabilities = {Decimal(0): 1.0}
        for strength, degrees in votes:
            if degree := degrees[end if strength > 0 else 2 - end]:
                spread: dict[Decimal, float] = defaultdict(float)
                for total, probability in probabilities.items():
                    spread[total + strength] += probability * degree
                    if degree < 1:
                        spread[total] += probability * (1 - degree)
                probabilities = spread if len(spread) <= MAX_SUMS else _merged(spread)
        return cls(*np.array(sorted(probabilities.items()), float).T)

    def log_below(self, sums: Floats) -> Floats:
        """The log probability of lying below each of some sums. It is finite, so it can be subtracted."""
        below = np.append(0, self.probabilities.cumsum())[self.sums.searchsorted(sums)]
        return np.asarray(np.log(below + 1e-30))


def _merged(probabilities: dict[Decimal, float]) -> dict[Decimal, float]:
    """The distribution with neighbouring sums merged in pairs, never across zero."""
    sides = sorted(t for t in probabilities if t <= 0), sorted(t for t in probabilities if t > 0)
    pairs = (side[at : at + 2] for side in sides for at in range(0, len(side), 2))
    return {pair[0]: sum(probabilities[total] for total in pair) for pair in pairs}


def winning(votes: Sequence[Votes], default: int | None) -> list[Degree]:
    """The probability that each option's sum is strictly the largest. A lone sum must beat zero.

    A rule's degree is read as an independent probability of firing. For rules that all count for a
    conclusion, that is their probabilistic OR.
    """
    if len(votes) == 1 and default is None and all(strength > 0 for strength, _ in votes[0]):
        return [_rounded(_probabilistic_or([degree for _, degree in votes[0]]))]
    counts = Counter(votes if len(votes) > 1 else [*votes, ()])  # equal options are taken together
    distributions = [[SumDistribution.of(own, end) for own in counts] for end in range(3)]
    leads = (_leading(distributions[end], distributions[2 - end], counts.values()) for end in range(3))
    by_votes = dict(zip(counts, map(_rounded, zip(*leads, strict=True)), strict=True))
    degrees = [by_votes[own] for own in votes]
    if default is not None:
        none_fires = _product(_complement(degree) for own in votes for _, degree in own)
        degrees[default] = _rounded(np.add(degrees[default], none_fires).clip(max=1).tolist())
    return degrees


def _leading(
    distributions: list[SumDistribution], rivals: list[SumDistribution], counts: Iterable[int]
) -> Iterator[float]:
    """For each distribution, the probability that its sum exceeds all `rivals` but the one at its place."""
    sums = np.unique(np.concatenate([own.sums for own in distributions]))
    total = np.asarray(sum(n * rival.log_below(sums) for n, rival in zip(counts, rivals, strict=True)))
    for (own, probabilities), rival in zip(distributions, rivals, strict=True):
        yield float(probabilities @ np.exp(total[sums.searchsorted(own)] - rival.log_below(own)))


def _rounded(degree: Sequence[float]) -> Degree:
    return round(degree[0], DIGITS), round(degree[1], DIGITS), round(degree[2], DIGITS)


class GradedInference(dict[int, Degree]):
    """The degrees and numbers of some goals and all that they rest on. It maps each node to its degree."""

    @np.errstate(over="ignore")
    def __init__(self, network: GradedNetwork, answers: Answers, goals: Iterable[str]) -> None:
        self.network, self.kb, self.answers = network, network.kb, answers
        self.guards: dict[str, Degree] = {}
        self.numbers: dict[str, Floats] = {}  # of number conclusions and tanh or sigmoid neurons
        self.truths: dict[str, list[Degree]] = {}  # for each option, or just one
        self.grades = grades_in(self.kb, answers)
        self._levels = {1.0, *((1 + grade) / 2 for grade in self.grades.values())}  # every degree so far
        self._smooth_bounds: dict[str, tuple[Floats, Floats]] = {}
        self._sources: dict[str, Links] = {}
        for name in network.derived(*goals):
            variable = self.kb.variables[name]
            if (ask := self.kb.inputs.get(name)) and ask.guard:
                self.guards[name] = self.holds(ask.guard)
                self._levels.update(self.guards[name])
                continue
            if variable.range or name in network.smooth:
                self.numbers[name] = self._number(name)
            if not variable.range:
                self.truths[name] = self._by_neurons(name) if name in self.kb.neurons else self.by_rules(name)
                self._levels.update(*self.truths[name])

    def holds(self, premise: Premise) -> Degree:
        return self[self.network.node(premise)]

    def __missing__(self, node: int) -> Degree:
        premise = self.network.nodes[node]
        if isinstance(premise, Gate):
            degree = (_product if premise.is_and else _probabilistic_or)(map(self.__getitem__, premise.parts))
        else:
            degree = self._membership(premise, node)
            degree = _complement(degree) if premise.negated else degree
            if guard := self.guards.get(premise.name):
                degree = tuple(np.minimum(guard, degree).tolist())
        self[node] = degree
        return degree

    def _membership(self, condition: Condition, node: int) -> Degree:
        """A condition's degree, ignoring its NOT and its guard."""
        name, variable = condition.name, self.kb.variables[condition.name]
        if truths := self.truths.get(name):
            if not condition.values:
                return truths[0]
            options = np.array([truths[variable.options.index(value)] for value in condition.values])
            either = options.max(axis=0) if name in self.kb.neurons else options.sum(axis=0).clip(max=1)
            return tuple(either.tolist())
        if name in self.numbers:
            # Rounded, so that 0.1 + 0.2 is 0.3.
            return _compared(condition, *(float(f"{number:.{DIGITS}g}") for number in self.numbers[name]))
        if (answer := self.answers.get(name)) is None:
            return 0.0, self.network.probability(node), 1.0
        if condition.comparison:
            low, high = interval(variable, answer)
            return _compared(condition, low, encode(variable, answer), high)
        degree = float(answer in condition.values) if condition.values else (1 + encode(variable, answer)) / 2
        return degree, degree, degree

    def by_rules(self, name: str, fired_only: bool = False) -> list[Degree]:
        """The degrees that a name's rules give. With `fired_only`, each rule is at its lowest degree."""
        degree = (lambda node: (self[node][0],) * 3) if fired_only else self.__getitem__
        votes = [tuple([(strength, degree(n)) for strength, n in own]) for own in self.network.votes(name)]
        default = self.kb.default(name)
        return winning(votes, self.kb.variables[name].options.index(default) if default else None)

    @cached_property
    def _encoded(self) -> Floats:
        """[names]: each answer as a number, and NaN for the rest."""
        return np.array([encode(self.kb.variables[n], self.answers.get(n)) for n in self.network.places])

    def _by_neurons(self, name: str) -> list[Degree]:
        """The highest level at which each option's sum leads every rival's."""
        sums, count = self.network.sums(name), len(self.kb.variables[name].options_or_none)
        unions = (c for weights in sums.others.values() for c in weights if c.values[1:])
        self._levels.update(*(self.holds(c) for c in unions if c.name in self.kb.rules))  # options add up
        levels = np.unique(np.round([*self._levels, *(1 - level for level in self._levels)], DIGITS))[1:]
        self._bound_smooth_units(levels, name)
        step = max(MAX_BLOCK_CELLS // (count * (count + len(sums.places))), 1)
        blocks = (slice(start, min(start + step, count)) for start in range(0, count, step))
        wins = ((self._leads(name, block, levels) > sums.tolerance).sum(axis=3) for block in blocks)
        is_ahead = np.concatenate([*wins], axis=2) == len(sums.bias) - 1
        low, average, high = (is_ahead * levels[:, None]).max(axis=1)
        average = average.clip(0.5 - TIE_BREAK, 0.5 + TIE_BREAK).clip(low, high)
        return list(zip(low.tolist(), average.tolist(), high.tolist(), strict=True))

    def _bound_smooth_units(self, levels: Floats, reader: str) -> None:
        """Work out the outputs of the tanh and sigmoid units at each level: for a verdict, and against it."""
        for name in self.numbers:  # in the order of depth, so that no chain is followed by recursion
            bounds = self._smooth_bounds.get(name)
            is_current = bounds and bounds[0].shape[1] == len(levels)
            if name in self.network.smooth and name != reader and not is_current:
                leads, squash = self._leads(name, slice(2), levels), SQUASHING[self.kb.activation(name)]
                self._smooth_bounds[name] = squash(leads[..., 0, 1]), squash(-leads[..., 1, 0])

    def _number(self, name: str) -> Floats:
        """A number neuron's output. A graded answer enters the sum as its own value."""
        variable, activation = self.kb.variables[name], self.kb.activation(name)
        total = self._leads(name, slice(1), None)[:, 0, 0, 1]
        total[np.abs(total) <= self.network.sums(name).tolerance] = 0
        low, high = variable.limits if variable.range and activation == "sigmoid" else (0, 1)
        return low + (high - low) * SQUASHING.get(activation, np.asarray)(total)

    def _leads(self, name: str, leaders: slice, levels: Floats | None) -> Floats:
        """[3, levels, leaders, sums]: how far some sums lead each sum. See `_counted` for the levels."""

        def leads(rows: Floats) -> Floats:
            return np.asarray(rows[..., leaders, None] - rows[..., None, :])

        sums = self.network.sums(name)
        total = leads(sums.bias) + self._plain_terms(sums, leads, levels)
        for source, weights in sums.others.items():
            total += sum(self._terms(source, weights, leads, levels))
        return np.asarray(total)

    def _plain_terms(self, sums: Sums, leads: Leads, levels: Floats | None) -> Floats:
        """What the yes/no inputs with no guard add to the leads, as in `_leads`.

        At a level that both yes and no reach, an input adds |weight|; at one that neither does, −|weight|.
        """
        grades = self._encoded[sums.places]
        is_blank = np.isnan(grades)
        yes, no = (_counted((1 + side * np.where(is_blank, 0, grades)) / 2, levels).T for side in (1, -1))
        factors = np.vstack([(yes + no - 1) * ~is_blank, is_blank])
        sizes = np.tensordot(factors, np.abs(leads(sums.matrix)), 1)
        mean = leads(self.network.means[sums.places] * is_blank @ sums.matrix)
        unknown = np.array([-sizes[-1], mean, sizes[-1]])
        return np.asarray(leads((yes - no) @ sums.matrix) + sizes[:-1] + unknown[:, None])

    def _terms(self, source: str, weights: Weights, leads: Leads, levels: Floats | None) -> Iterator[Floats]:
        """What a name that is not in `Sums.matrix` adds to the leads."""
        if source in self.kb.inputs and source not in self.grades:
            amounts = self._amounts(source, weights, leads)
            yield _gated(amounts, self.guards[source], levels) if source in self.guards else amounts
            return
        for condition, row in weights.items():
            if source in self.network.smooth and levels is not None:
                yield _by_sign(leads(row), *self._smooth_bounds[source])
            elif self.kb.is_bare(condition):
                yield _by_sign(leads(row), self.numbers[source][:, None], self.numbers[source][::-1, None])
            else:
                yield _gated(leads(row), self.holds(condition), levels)
                yield _gated(-leads(row), self.holds(negation(condition)), levels)

    def _amounts(self, source: str, weights: Weights, leads: Leads) -> Floats:
        """What an input adds where its guard holds. Only an unknown number keeps to its range."""
        variable, answer = self.kb.variables[source], self.answers.get(source)
        ends = interval(variable, answer) if is_unknown(answer) else (-np.inf, np.inf)

        def added(points: Floats) -> Floats:
            free, kept = Column(variable, points), Column(variable, points.clip(*ends))
            values = [(kept if self.kb.is_bare(c) else free).holds(c) for c in weights]
            return np.asarray(np.transpose(values) @ np.array([*weights.values()]))

        if answer is None:
            points, probabilities = self.network.distributions[source]
            expected = leads(probabilities @ added(points))
        else:
            expected = leads(added(np.array([encode(variable, answer)]))[0])
        if not is_unknown(answer):
            return expected
        cuts = [float(condition.threshold) for condition in weights if condition.comparison]
        near = np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)
        points = np.concatenate([range(len(variable.options)), variable.limits, ends, cuts, *near])
        extremes = leads(added(points if answer is None else points.clip(*ends)))
        return np.array([extremes.min(axis=0), expected, extremes.max(axis=0)])[:, None]

    @cached_property
    def known(self) -> set[str]:
        return {name for name, answer in self.answers.items() if answer is not None}

    @cached_property
    def is_unknown(self) -> Flags:
        """[names]: the inputs that are not known exactly, and may apply."""
        return self._inputs_where(lambda name, guard: guard[2] > 0 and is_unknown(self.answers.get(name)))

    @cached_property
    def is_askable(self) -> Flags:
        return self._inputs_where(lambda name, guard: guard[0] > 0 and not is_answered(self.answers, name))

    def _inputs_where(self, test: Callable[[str, Degree], bool]) -> Flags:
        inputs = self.kb.inputs
        return np.array([n in inputs and test(n, self.guards.get(n, CERTAIN)) for n in self.network.places])

    def influence(self, goal: str) -> Floats:
        """[names]: each unknown input's share in what can still move a goal."""
        if all(low == high for low, _, high in self.truths.get(goal) or [self.numbers[goal].tolist()]):
            return np.zeros(len(self.network.names))
        return self.network.backpropagate(goal, self._shares) * self.is_unknown

    def _shares(self, name: str) -> Links:
        if name not in self._sources:
            places, swings = self._swings(name)
            self._sources[name] = places, swings / (sum(swings.tolist()) or 1)
        return self._sources[name]

    def _swings(self, name: str) -> Links:
        """How far each source can still move a number, a conclusion's degrees or a guard."""
        swings: dict[str, float] = defaultdict(float)
        number = self.numbers.get(name)
        ends = [number.tolist()] if number is not None else self.truths.get(name) or [self.guards[name]]
        if any(low < high for low, _, high in ends):
            if name in self.kb.neurons:
                return self.network.sums(name).swings
            if name in self.guards:
                return self.network.readings(name)
            for _, node in chain.from_iterable(self.network.votes(name)):
                self._add_swing(node, self[node][2] - self[node][0], swings)
        return self.network.links(swings)

    def _add_swing(self, node: int, swing: float, swings: dict[str, float]) -> None:
        """Credit a swing to each condition through which unknown inputs can still move a node."""
        low, _, high = self[node]
        if low < high:
            if isinstance(premise := self.network.nodes[node], Gate):
                for part in premise.parts:
                    self._add_swing(part, swing, swings)
            else:
                swings[premise.name] += swing


def _compared(condition: Condition, *numbers: float) -> Degree:
    """A comparison's degree, from a number's lowest, expected and highest value."""
    compare, threshold = COMPARISONS[condition.comparison], float(condition.threshold)
    low, value, high = [float(compare(number, threshold)) for number in numbers]
    return min(low, value, high), value, max(low, value, high)


def _counted(degrees: Floats, levels: Floats | None) -> Floats:
    """[degrees, levels]: 1 where a degree reaches a level, else 0. With no levels, the degree itself."""
    return degrees[:, None] if levels is None else 1.0 * (degrees.round(DIGITS)[:, None] >= levels)


def _gated(amounts: Floats, degree: Degree, levels: Floats | None) -> Floats:
    """Amounts under a condition: a gain counts if its degree does, a loss unless its complement does."""
    counted = _counted(np.array([*degree, *_complement(degree)]), levels)
    return _by_sign(amounts, counted[:3], 1 - counted[3:])


def _by_sign(amounts: Floats, for_gains: Floats, for_losses: Floats) -> Floats:
    """[3, levels, leaders, sums]: each amount times one of two factors [3, levels]."""
    return amounts * np.where(amounts > 0, for_gains[..., None, None], for_losses[..., None, None])
