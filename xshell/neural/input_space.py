"""Inputs as cells: the answers that a network can tell apart.

A network's signals start with the constant 1. Each input then has a signal for each of its cells
and one for "any of them", and each number that is used bare has one for its value.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.knowledge.answers import MAX_NUMBER, Answer, Answers, Bound
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.frequencies import distributions, interval
from xshell.knowledge.statements import Ask, Condition, Cut, Frequencies, Kind
from xshell.neural.sparse import ranges
from xshell.text import decimal

Points = Mapping[str, Iterable[float]]  # for some bare numbers, values that get a cell of their own
Conjunction = dict[int, int]  # for some inputs, by place, the cells allowed as a bit mask

Interval = tuple[float, float]

UNBOUNDED = (-MAX_NUMBER, MAX_NUMBER)  # no answer lies beyond
ONE = 0  # the constant signal
MAX_SHORT = 64  # cells of an input whose conditions are stored cell by cell, not as runs
MAX_COMPARED = 16  # cuts of a number, past which a binary search is faster than comparing with each
SLICES = 8  # of a bare number's range, so that a proof can split on it


@dataclass(frozen=True)
class Input:
    """An input's cells: 0 and 1 for no and yes, one for each option, or the intervals between cuts."""

    ask: Ask
    first: int  # the signal of cell 0
    cuts: tuple[Cut, ...]

    @cached_property
    def size(self) -> int:
        return len(self.cuts) + 1 if self.ask.range else len(self.ask.options) or 2

    @cached_property
    def every_cell(self) -> int:
        """The mask that allows them all."""
        return (1 << self.size) - 1

    @cached_property
    def is_long(self) -> bool:
        return self.size > MAX_SHORT

    @cached_property
    def _places(self) -> dict[Answer, int]:
        return {option: place for place, option in enumerate(self.ask.options)}

    @cached_property
    def _floats(self) -> list[float]:
        return [*(float(cut.at) for cut in self.cuts), np.inf]

    def cell(self, answer: bool | str | float) -> int:
        if self.ask.range:
            place = bisect_left(self._floats, answer := float(answer))
            if self._floats[place] != answer:  # rounding keeps order, so only a tie needs the decimals
                return place
            return bisect_right(self.cuts, (decimal(answer), False))
        return self._places[answer] if self.ask.options else int(answer)

    def picks(self, values: Floats) -> Indices:
        """The signal of each value's cell, for a column of cases. A blank gets the signal of "any"."""
        cells = values if self.ask.options else values > 0
        if self.ask.range:
            # The least float beyond each cut, floats being read as their shortest decimals.
            cuts = enumerate(self._floats[:-1])
            edges = np.array([at if self.cell(at) > cell else np.nextafter(at, np.inf) for cell, at in cuts])
            if len(edges) <= MAX_COMPARED:
                cells = (values >= edges[:, None]).sum(axis=0, dtype=np.uint8)
            else:
                cells = edges.searchsorted(values, "right")
        return self.first + np.where(np.isnan(values), self.size, cells).astype(np.intp)

    def mask(self, answer: Answer) -> int:
        """The cells that an answer allows, as bits."""
        if isinstance(answer, bool):  # the usual case, for each answer at each question
            return 1 << answer
        if not isinstance(answer, Bound):
            assert isinstance(answer, str | int | float)
            return 1 << self.cell(answer)
        cut = Cut(decimal(answer.number), answer.comparison in (">", "<="))
        if ">" in answer.comparison:
            end = self.size if answer.upper is None else self.cell(answer.upper) + 1
            return (1 << end) - (1 << bisect_right(self.cuts, cut))
        return (2 << bisect_left(self.cuts, cut)) - 1

    @cached_property
    def edges(self) -> Floats:
        """Where a number's cells begin and end."""
        return np.array([-np.inf, *self._floats])

    def holding(self, condition: Condition) -> list[range]:
        """The runs of cells in which a condition holds, its NOT aside."""
        if condition.comparison:
            above = bisect_right(self.cuts, Cut.of(condition))
            return [range(above, self.size) if ">" in condition.comparison else range(above)]
        return [range(cell, cell + 1) for cell in {self._places[value] for value in condition.values} or [1]]

    def flags(self, mask: int) -> Flags:
        """[size]: the cells of a mask."""
        octets = np.frombuffer(mask.to_bytes(self.size // 8 + 1, "little"), np.uint8)
        return np.unpackbits(octets, count=self.size, bitorder="little").view(bool)

    def conditions(self, mask: int) -> list[Condition]:
        """The conditions that allow just these cells. A number's cells must be neighbours."""
        if self.ask.kind is Kind.YESNO:
            return [Condition(self.ask.name, negated=mask == 1)]
        name, flags = self.ask.name, self.flags(mask)
        cells = np.flatnonzero(flags).tolist()
        if self.ask.kind is Kind.CHOICE:
            negated = 2 * len(cells) > self.size
            named = np.flatnonzero(flags != negated).tolist()
            return [Condition(name, tuple(self.ask.options[cell] for cell in named), negated=negated)]
        below, above = self.cuts[: cells[0]][-1:], self.cuts[cells[-1] :][:1]
        ends = [(cut, cut.comparison) for cut in below]
        ends += [(cut, "<=" if cut.strict else "<") for cut in above]
        return [Condition(name, (), comparison, cut.at) for cut, comparison in ends]

    def example(self, cell: int, near: Answer = None) -> Answer:
        """An answer in this cell; a number is taken from the end nearest to `near`."""
        if not self.ask.range:
            return self.ask.options[cell] if self.ask.options else bool(cell)
        from_below = cell > (self.cell(near) if isinstance(near, float) else 0)
        if not self.cuts:
            return float(self.ask.range[0])
        cut = self.cuts[cell - 1 if from_below else cell]
        steps = (Decimal(1).scaleb(int(cut.at.as_tuple().exponent) - finer) for finer in range(17))
        numbers = [float(cut.at), *(float(cut.at + (step if from_below else -step)) for step in steps)]
        return next((number for number in numbers if self.cell(number) == cell), numbers[0])


class Space:
    """The inputs that some names rest on."""

    def __init__(self, kb: KnowledgeBase, names: Collection[str], points: Points) -> None:
        self.kb = kb
        cuts, bare = _cuts(kb, names, points)
        self.inputs: list[Input] = []
        signal = ONE + 1
        for ask in (ask for name, ask in kb.inputs.items() if name in names):
            self.inputs.append(Input(ask, signal, tuple(sorted(cuts.get(ask.name, ())))))
            signal += self.inputs[-1].size + 1
        self.rows = signal  # where the signals of cells and "any" end
        self.names = [input.ask.name for input in self.inputs]
        self.place = {name: place for place, name in enumerate(self.names)}
        bare_places = sorted(self.place[name] for name in bare)
        self.bare = {place: self.rows + order for order, place in enumerate(bare_places)}
        self.signals = self.rows + len(self.bare)
        # What an unknown bare number is taken to lie within: its range, stretched to any points beyond.
        spans = {name: [*kb.inputs[name].limits, *points.get(name, ())] for name in bare}
        self.limits = {self.place[name]: (min(span), max(span)) for name, span in spans.items()}
        self.sizes: Indices = np.array([input.size for input in self.inputs], dtype=np.intp)
        self.firsts: Indices = np.array([input.first for input in self.inputs], dtype=np.intp)
        self.anys: Indices = self.firsts + self.sizes
        places = np.repeat(np.arange(len(self.inputs)), self.sizes + 1)
        self.owners: Indices = np.concatenate([[-1], places, bare_places]).astype(np.intp)
        self.is_any: Flags = np.zeros(self.rows + 1, bool)  # the last flag stands for all later signals
        self.is_any[self.anys] = True
        self.is_cell: Flags = (np.arange(self.rows) > ONE) & ~self.is_any[:-1]
        is_guarded = np.array([*(input.ask.guard is not None for input in self.inputs), False])
        self.is_guarded: Flags = is_guarded[self.owners]
        # The signals whose lower and upper bounds are always equal: the cells of inputs with no guard.
        self.is_point: Flags = np.append(~self.is_guarded[: self.rows], False)
        long = (input for input in self.inputs if input.is_long)
        self.long_signals = {input.first + cell for input in long for cell in range(input.size + 1)}

    @cached_property
    def edges(self) -> Floats:
        """[2, rows]: where each cell of a bare number begins and ends."""
        edges = np.zeros((2, self.rows))
        for input in (self.inputs[place] for place in self.bare):
            edges[:, input.first : input.first + input.size] = input.edges[:-1], input.edges[1:]
        return edges

    def counts(self, table: Frequencies) -> Floats:
        """[rows, classes]: how many cases of each class fell in each cell."""
        counts = np.zeros((self.rows, len(table.totals)))
        for row in table.rows:
            if row.name in self.place:
                input = self.inputs[self.place[row.name]]
                answer = row.value == "yes" if input.ask.kind is Kind.YESNO else row.value
                counts[input.first + input.cell(answer)] += row.counts
        return counts

    @cached_property
    def averages(self) -> Floats:
        """[signals]: each cell's probability and each bare number's mean, when nothing is known."""
        counts = np.zeros(self.rows)
        for table in self.kb.frequencies.values():
            counts += self.counts(table).sum(axis=1)
        averages = np.ones(self.signals)
        for input in self.inputs:
            seen = counts[input.first : input.first + input.size + 1]
            if not seen.any():
                ends = input.ask.range
                seen[input.cell(float(sum(ends) / 2)) if ends else slice(input.size)] = 1
            averages[input.first : input.first + input.size + 1] = seen / seen.sum()
        if self.bare:
            known = distributions(self.kb, even_points=1)
            averages[self.rows :] = [known[self.names[place]].mean for place in self.bare]
        return averages

    def conjunction(self, answers: Answers) -> Conjunction:
        known = ((self.place[n], a) for n, a in answers.items() if a is not None and n in self.place)
        return {place: self.inputs[place].mask(answer) for place, answer in known}

    def cells(self, picks: Indices) -> Conjunction:
        """The conjunction of one column of picks."""
        cells = (picks - self.firsts).tolist()
        return {place: 1 << cells[place] for place in np.flatnonzero(self.is_cell[picks]).tolist()}


class Box:
    """The cells that each input may still be in. A pick is the signal of one cell, or of "any"."""

    def __init__(self, space: Space, conjunction: Conjunction, numbers: Mapping[int, Interval] = {}) -> None:
        self.space = space
        self.numbers = numbers  # what the answers say of bare numbers
        self._conjunction, masks = conjunction, conjunction.values()
        places = np.fromiter(conjunction, np.intp, len(masks))
        self.counts: Indices = space.sizes.copy()  # of allowed cells
        self.counts[places] = counts = np.fromiter(map(int.bit_count, masks), np.intp, len(masks))
        cells = space.firsts.copy()
        cells[places] += np.fromiter(map(int.bit_length, masks), np.intp, len(masks)) - 1
        self.picks: Indices = np.where(self.counts == 1, cells, space.anys)[:, None]
        self._narrowed: list[int] = places[counts > 1].tolist()
        self.is_narrowed = bool(self._narrowed)

    @cached_property
    def allowed(self) -> Flags:
        """[rows]: the allowed cells."""
        space, is_known = self.space, self.counts == 1
        allowed: Flags = space.is_cell.copy()
        allowed[ONE + 1 :] &= ~is_known.repeat(space.sizes + 1)
        allowed[self.picks[is_known, 0]] = True
        for place in self._narrowed:
            input = space.inputs[place]
            allowed[input.first : input.first + input.size] = input.flags(self._conjunction[place])
        return allowed

    @cached_property
    def cells(self) -> Indices:
        return self.allowed.nonzero()[0]

    @cached_property
    def offsets(self) -> Indices:
        """[inputs]: where each input's cells start in `cells`."""
        return np.asarray(self.counts.cumsum() - self.counts)

    @classmethod
    def answered(cls, space: Space, answers: Answers, in_range: bool = True) -> "Box":
        """The box that some answers leave. Without `in_range`, a bare number may lie outside its range."""
        numbers = {
            place: interval(space.inputs[place].ask, answer, closed=True, in_range=in_range)
            for place in space.bare
            if (answer := answers.get(space.names[place])) is not None or not in_range
        }
        return cls(space, space.conjunction(answers), numbers)

    @classmethod
    def corner(cls, space: Space, conjunction: Conjunction) -> "Box":
        """The box of a conjunction, with only the first cell of each condition."""
        return cls(space, {place: mask & -mask for place, mask in conjunction.items()})

    @cached_property
    def spans(self) -> Floats:
        """[2, rows]: the least and the most that a bare number can be under each pick."""
        space, limits = self.space, np.zeros((2, len(self.counts) + 1))
        if space.bare:
            limits[:, [*space.bare]] = np.array([self.numbers.get(p, space.limits[p]) for p in space.bare]).T
        low, high = limits.take(space.owners[: space.rows], axis=1)
        spans: Floats = np.minimum(np.maximum(space.edges, low), high)
        spans[0, space.anys] = spans[0, self.cells[self.offsets]]
        spans[1, space.anys] = spans[1, self.cells[self.offsets + self.counts - 1]]
        return spans

    def averages(self) -> Floats:
        """[rows]: each cell's probability, among the cells that are allowed."""
        owners = self.space.owners[: self.space.rows] + 1  # the constant first
        is_allowed = self.allowed | (owners == 0)
        chances = self.space.averages[: self.space.rows] * is_allowed
        chances = np.where(np.bincount(owners, chances)[owners] > 0, chances, is_allowed)
        return np.asarray(chances / np.bincount(owners, chances)[owners])

    def completions(self, choices: Indices) -> Indices:
        """[inputs, n] picks, from each input's choice among its allowed cells."""
        return np.asarray(self.cells[self.offsets[:, None] + choices])

    def samples(self, count: int) -> Indices:
        """Completions drawn evenly, the same ones every time."""
        draws = _draws(len(self.counts), count)
        return self.completions((draws * self.counts[:, None]).astype(np.intp))

    def enumeration(self, places: Indices) -> Indices:
        """Every completion of these inputs, the last changing fastest; the others stay in one cell."""
        grid = np.indices(tuple(self.counts[places])).reshape(len(places), -1) if len(places) else [[0]]
        choices = np.zeros((len(self.counts), len(grid[0])), dtype=np.intp)
        choices[places] = grid
        return self.completions(choices)

    def split(self, picks: Indices, places: Indices) -> Indices:
        """Each column of picks, or the only one, once for every allowed cell of its input in `places`."""
        counts = self.counts[places]
        children = picks.repeat(counts if picks.shape[1] > 1 else counts.sum(), axis=1)
        cells = self.cells[ranges(self.offsets[places], self.offsets[places] + counts)]
        children[places.repeat(counts), np.arange(len(cells))] = cells
        return children

    def without(self, groups: Sequence[Sequence[int]]) -> Indices:
        """[inputs, groups]: the picks, with each group of inputs unknown in turn."""
        picks = self.picks.repeat(len(groups), axis=1)
        places = np.fromiter(chain.from_iterable(groups), np.intp)
        picks[places, np.arange(len(groups)).repeat([*map(len, groups)])] = self.space.anys[places]
        return picks


@lru_cache(maxsize=8)
def _draws(inputs: int, count: int) -> Floats:
    return np.random.default_rng(0).random((inputs, count))


def _cuts(kb: KnowledgeBase, names: Collection[str], points: Points) -> tuple[dict[str, set[Cut]], set[str]]:
    """The cuts of each number input, and the numbers that are used bare."""
    cuts = {name: set[Cut]() for name in names if name in kb.inputs and kb.inputs[name].range}
    bare = set()
    for condition in kb.conditions(names) if cuts else ():
        if condition.name in cuts and condition.comparison:
            cuts[condition.name].add(Cut.of(condition))
        elif condition.name in cuts:
            bare.add(condition.name)
    for name in bare:
        low, high = kb.inputs[name].limits
        cuts[name] |= {Cut(decimal(edge, 3), True) for edge in np.linspace(low, high, SLICES + 1)[1:-1]}
        cuts[name] |= {Cut(decimal(at), strict) for at in points.get(name, ()) for strict in (False, True)}
    return cuts, bare
