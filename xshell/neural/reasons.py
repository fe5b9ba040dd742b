"""One minimal rule from a proof: drop each condition that the proof can do without, and widen the rest.

In one layer that is exact arithmetic on what each input adds. Other networks take a proof for each step.
"""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from copy import copy
from dataclasses import replace
from decimal import Decimal
from functools import cached_property, partial
from itertools import accumulate, chain, product, repeat, takewhile
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from xshell.arrays import Flags, Floats, Indices
from xshell.knowledge.answers import Answers, Bound
from xshell.knowledge.frequencies import interval
from xshell.knowledge.statements import Condition, Consequent, Cut, Rule, all_of
from xshell.neural.compile import cell_weights, exactly
from xshell.neural.input_space import MAX_SHORT, ONE, UNBOUNDED, Box, Conjunction, Input, Interval
from xshell.neural.proof import BATCH, SAMPLES, Claim, Margins, Undecided, find
from xshell.text import decimal

Prover = Callable[[range], Iterable[bool]]  # whether each of some cells proves a claim
Decimals = NDArray[Any]

MAX_TABLE = 200_000  # cells × sums of one layer that are kept as decimals
SAMPLING_WORK = 5000  # for one batch of cases that may show conditions to be needed, and so save searches
MAX_THOROUGH = 3  # bare numbers over which a search is thorough
BRIEF = 1500  # work for one that is not


class Generaliser(ABC):
    """Turns conjunctions that prove a claim into minimal rules."""

    def __init__(self, claim: Claim) -> None:
        self.claim, self.space = claim, claim.network.space
        self.inputs, self.limits = self.space.inputs, self.space.limits

    @staticmethod
    def of(claim: Claim) -> "Generaliser":
        return OneLayer(claim) if OneLayer.suits(claim) else AnyNetwork(claim)

    def conjunction(self, answers: Answers) -> Conjunction:
        """What the answers say of the inputs, but for those whose guards surely fail."""
        network, places = self.claim.network, self.space.place
        given = {places[n]: a for n, a in answers.items() if a is not None and n in places}
        if network.compiled.guards:
            may_apply = network.applies(network.over(Box.answered(self.space, answers))[1, :, 0])
            given = {place: answer for place, answer in given.items() if may_apply[place]}
        return {place: self.inputs[place].mask(answer) for place, answer in given.items()}

    def generalised(self, conjunction: Conjunction) -> Conjunction:
        """A minimal rule's conditions. The least useful are dropped first."""
        order = self.ranked(conjunction)[::-1]
        short = self.shortened(conjunction, order)
        wide = self._widened(short, [p for p in order if p in short and self.inputs[p].size > 2])
        return {place: mask for place, mask in wide.items() if mask != self.inputs[place].every_cell}

    def ranked(self, conjunction: Conjunction) -> list[int]:
        """The inputs of a conjunction, from the one that contributes most."""
        if len(conjunction) < 2:
            return [*conjunction]
        losses = self._losses(conjunction).clip(-1e38, 1e38).astype(np.float32)  # so that near ties are ties
        return [place for _, place in sorted(zip((-losses).tolist(), conjunction, strict=True))]

    def rule(self, conjunction: Conjunction, assumed: Collection[str] = ()) -> Rule:
        """The rule for a conjunction. It states each end of a range that it needs, unless that is assumed."""
        parts = [part for p in self.ranked(conjunction) for part in self.inputs[p].conditions(conjunction[p])]
        for place, side in self._needed_ends(conjunction) if self.limits else ():
            if (name := self.space.names[place]) not in assumed:
                parts.append(Condition(name, (), "<=" if side else ">=", decimal(self.limits[place][side])))
        value = self.claim.value
        consequent = Consequent(self.claim.goal, value if isinstance(value, str) else None, value is False)
        return Rule(all_of(*parts), (consequent,))

    def _open_ends(self, conjunction: Conjunction) -> Iterator[tuple[int, int]]:
        """Each bare number's place and side (0 for low) on which the conjunction reaches past its range."""
        for place, side in product(sorted(self.limits), (0, 1)):
            input, mask, end = self.inputs[place], conjunction.get(place), self.limits[place][side]
            edge = (mask.bit_length() if side else _first_cell(mask)) if mask else side * input.size
            if end != UNBOUNDED[side] and (input.edges[edge] > end if side else input.edges[edge] < end):
                yield place, side

    @abstractmethod
    def shortened(self, conjunction: Conjunction, order: list[int]) -> Conjunction:
        """The conjunction without each input of `order` in turn, where it still proves the claim."""

    @abstractmethod
    def _widened(self, conjunction: Conjunction, order: list[int]) -> Conjunction:
        """The conjunction with all the cells that each input can take. A number's stay neighbours."""

    @abstractmethod
    def _losses(self, conjunction: Conjunction) -> Floats:
        """What the claim's margin loses when each input alone is unknown."""

    @abstractmethod
    def _needed_ends(self, conjunction: Conjunction) -> list[tuple[int, int]]:
        """The open ends beyond which the conjunction may not prove the claim."""


class OneLayer(Generaliser):
    """Each margin is a sum of one term for each input, so its lower bound is the sum of theirs."""

    def __init__(self, claim: Claim) -> None:
        super().__init__(claim)
        sums = claim.network.compiled.margins(claim.goal, claim.value)
        self._bias = np.array([total.get(ONE, Decimal(0)) for total in sums])
        self._weights = [np.array([cell_weights(i, total) for total in sums], object).T for i in self.inputs]
        bare = self.space.bare.items()
        self._slopes = {p: np.array([total.get(signal, Decimal(0)) for total in sums]) for p, signal in bare}
        self._tabulate()

    @staticmethod
    def suits(claim: Claim) -> bool:
        kb, goal = claim.network.kb, claim.goal
        is_small = claim.network.space.rows * len(kb.variables[goal].options) <= MAX_TABLE
        is_flat = all(name in kb.inputs and kb.inputs[name].guard is None for name in kb.sources[goal])
        return is_small and is_flat and goal in kb.neurons

    def around(self, answers: Answers) -> Self:
        """A copy in which each bare number's answer has a cell of its own."""
        finer = copy(self)
        finer.inputs, finer.limits, finer._weights = [*self.inputs], {**self.limits}, [*self._weights]
        for place in self._slopes:
            input = self.inputs[place]
            if isinstance(answer := answers.get(input.ask.name), float | Bound):
                points = {*interval(input.ask, answer, closed=True)}
                added = (Cut(at, strict) for at in map(decimal, points) for strict in (False, True))
                cuts = tuple(sorted({*input.cuts, *added}))
                finer.inputs[place] = replace(input, cuts=cuts)
                finer.limits[place] = min(*self.limits[place], *points), max(*self.limits[place], *points)
                coarse_cells = [0, *(bisect_right(input.cuts, cut) for cut in cuts)]
                finer._weights[place] = self._weights[place][coarse_cells]
        finer._tabulate()
        return finer

    def _tabulate(self) -> None:
        """Work out the margins when nothing is known, and what each cell adds to them."""
        with exactly():
            lows = [self._cell_lows(place, self.limits.get(place)) for place in range(len(self.inputs))]
            self._floors = [cells.min(axis=0) for cells in lows]
            self._floor = sum(self._floors, self._bias)
            self._cell_gains = [cells - floor for cells, floor in zip(lows, self._floors, strict=True)]
        self._table = np.vstack([*self._cell_gains, self._bias])  # all the gains, and never empty
        self._starts = [*accumulate(map(len, lows), initial=0)]

    def _cell_lows(self, place: int, limits: Interval | None) -> Decimals:
        """[cells, sums]: the least that an input adds in each of its cells."""
        if limits is None:
            return self._weights[place]
        low, high = map(decimal, limits)
        edges = np.array([low, *(min(max(cut.at, low), high) for cut in self.inputs[place].cuts), high])
        values = edges[:, None] * self._slopes[place]
        return np.asarray(self._weights[place] + np.minimum(values[:-1], values[1:]))

    def _lowest(self, cells: Decimals, place: int, mask: int) -> Decimals:
        """[sums]: the least of an input's table over the cells of a mask."""
        if mask.bit_count() == 1:
            return np.asarray(cells[mask.bit_length() - 1])
        return np.asarray(cells[self.inputs[place].flags(mask)].min(axis=0))

    def _gains(self, conjunction: Conjunction) -> Decimals:
        """[conditions, sums]: what each condition adds to the margins."""
        gains = self._table[[self._starts[p] + mask.bit_length() - 1 for p, mask in conjunction.items()]]
        for row, (place, mask) in enumerate(conjunction.items()):
            if mask & mask - 1:
                gains[row] = self._lowest(self._cell_gains[place], place, mask)
        return gains

    def _margins(self, conjunction: Conjunction) -> Decimals:
        return np.asarray(self._floor + self._gains(conjunction).sum(axis=0))

    def _holds(self, margins: Decimals) -> Flags:
        least = margins.min(axis=-1)
        return np.asarray(least >= 0 if self.claim.value is False else least > 0)

    def shortened(self, conjunction: Conjunction, order: list[int]) -> Conjunction:
        """Each round keeps what cannot go alone, then drops the longest run that the margins can bear."""
        gains, dropped = self._gains({place: conjunction[place] for place in order}), set[int]()
        with exactly():
            margins, waiting = self._margins(conjunction), np.arange(len(order))
            while len(waiting := waiting[self._holds(margins - gains[waiting])]):
                remaining = margins - gains[waiting].cumsum(axis=0)
                count = np.count_nonzero(self._holds(remaining))
                dropped.update(order[index] for index in waiting[:count].tolist())
                margins, waiting = remaining[count - 1], waiting[count:]
        return _without(conjunction, dropped)

    def _widened(self, conjunction: Conjunction, order: list[int]) -> Conjunction:
        with exactly():
            wide, margins = {**conjunction}, self._margins(conjunction)
            for place in order:
                gains, mask = self._cell_gains[place], wide[place]
                margins = margins - self._lowest(gains, place, mask)
                holds = self._holds(margins + gains).tolist()
                wide[place] = _widest(self.inputs[place], mask, partial(map, holds.__getitem__))
                margins = margins + self._lowest(gains, place, wide[place])
        return wide

    def _losses(self, conjunction: Conjunction) -> Floats:
        corner = {place: mask & -mask for place, mask in conjunction.items()}
        return np.asarray(self._gains(corner).sum(axis=1), float)

    def _needed_ends(self, conjunction: Conjunction) -> list[tuple[int, int]]:
        needed, limits, gains = [], {**self.limits}, [*self._cell_gains]
        with exactly():
            margins = self._margins(conjunction)
            for place, side in self._open_ends(conjunction):
                mask = conjunction.get(place, self.inputs[place].every_cell)
                wider = _unbounded(limits[place], side)
                beyond = self._cell_lows(place, wider) - self._floors[place]
                loss = self._lowest(gains[place], place, mask) - self._lowest(beyond, place, mask)
                if self._holds(margins - loss):
                    margins, limits[place], gains[place] = margins - loss, wider, beyond
                else:
                    needed.append((place, side))
        return needed


class AnyNetwork(Generaliser):
    """Bounds settle whole groups of steps at once, and a search takes only the steps that they leave open."""

    def __init__(self, claim: Claim) -> None:
        # Over many bare numbers a search seldom ends. It is then kept short, and is not spent on widening.
        is_hard = len(claim.network.space.bare) > MAX_THOROUGH and not claim.max_work
        super().__init__(replace(claim, max_work=BRIEF) if is_hard else claim)
        self._widens_by_search = not (is_hard or claim.network.is_tight)
        self._everywhere = Box(self.space, {})
        self._batch = int(np.clip(claim.network.boxes_within(SAMPLING_WORK), 1, SAMPLES))

    def at(self, answers: Answers) -> Self:
        """A copy, only for `ranked`, in which the cell of each bare number stands for its exact answer."""
        exact, box = copy(self), Box.answered(self.space, answers)
        exact._everywhere = Box(self.space, {})
        spans = exact._everywhere.spans
        for place, (low, high) in box.numbers.items():
            spans[:, box.picks[place, 0]] = low, high
            spans[:, self.space.anys[place]] = min(low, *self.limits[place]), max(high, *self.limits[place])
        return exact

    def shortened(self, conjunction: Conjunction, order: list[int]) -> Conjunction:
        needed = self._needed(conjunction, order) if order else set()
        groups = [[place for place in order if place not in needed]]
        while groups and (group := groups.pop()):
            rest = _without(conjunction, set(group))
            box, needs_search = Box(self.space, rest), len(group) == 1 and not self.claim.network.is_tight
            guesses = partial(self._guesses, conjunction, np.array(group), self._batch)
            if self._proves(self.claim.within(box), box, guesses) if needs_search else self.claim.over(box):
                conjunction = rest
            elif len(group) > 1:
                groups += [group[len(group) // 2 :], group[: len(group) // 2]]
        return conjunction

    def _proves(self, narrowed: Claim, box: Box, guesses: Callable[[], Indices] | None = None) -> bool:
        try:
            case = find(narrowed, box, False, guesses=guesses)
        except Undecided:
            return False
        if case is not None:
            self._remember(np.where(self.space.is_any[case], box.cells[box.offsets], case)[:, None])
        return case is None

    def _needed(self, conjunction: Conjunction, places: list[int]) -> set[int]:
        """The inputs for which a case fails the claim though it meets all the other conditions."""
        needed, count = set(), max(self._batch // len(places), 1)
        for some in _batches(places):
            picks = self._guesses(conjunction, some, count)
            fails = self.claim.at(self._everywhere, picks).fails
            needed.update(some[fails.reshape(len(some), -1).any(axis=1)].tolist())
            self._remember(picks[:, fails])
        return needed

    def _guesses(self, conjunction: Conjunction, places: Indices, count: int) -> Indices:
        """For each place, the nearest counterexamples so far, changed to meet all conditions but its own."""
        space, box, known = self.space, Box(self.space, conjunction), self._counterexamples
        first, is_met = box.cells[box.offsets], box.allowed[known]
        beyond = space.firsts + (first - space.firsts + box.counts) % space.sizes  # unmet, if cells adjoin
        nearest = np.argsort(2 * is_met[places] - is_met.sum(axis=0), kind="stable")[:, :count]
        owners, nearest = places.repeat(nearest.shape[1]), nearest.ravel()
        picks = np.where(is_met[:, nearest], known[:, nearest], first[:, None])
        own = np.where(is_met[owners, nearest], beyond[owners], known[owners, nearest])
        picks[owners, np.arange(len(owners))] = own
        return picks

    @cached_property
    def _counterexamples(self) -> Indices:
        """[inputs, n]: at first, the random cases that fail the claim, or else the nearest to failing."""
        samples = self._everywhere.samples(self._batch)
        _, fails, bounds = self.claim.at(self._everywhere, samples)
        return samples[:, np.argsort(bounds[1].min(axis=0), kind="stable")[: max(fails.sum(), 1)]]

    def _remember(self, cases: Indices) -> None:
        """Keep the latest counterexamples. They save searches that would fail, so they change no rule."""
        self._counterexamples = np.hstack([cases, self._counterexamples])[:, :BATCH]

    def _widened(self, conjunction: Conjunction, order: list[int]) -> Conjunction:
        for place in order:
            input, rest = self.inputs[place], _without(conjunction, {place})
            mask = _widest(input, conjunction[place], self._cell_prover(rest, place, conjunction[place]))
            conjunction = rest if mask == input.every_cell else conjunction | {place: mask}
        return conjunction

    def _cell_prover(self, rest: Conjunction, place: int, mask: int) -> Prover:
        """Whether each cell of one input proves the claim, given the rest; worked out only as it is asked."""
        box, claim = Box(self.space, rest), self.claim
        narrowed = claim.within(box)

        def spanning(first: int, last: int) -> Box:
            return Box(self.space, rest | {place: (2 << last) - (1 << first)})

        def bounded(cells: range, cases: Indices) -> Margins:
            picks = cases.repeat(len(cells), axis=1)
            picks[place] = np.tile(self.space.firsts[place] + np.array(cells), cases.shape[1])
            return narrowed.at(box, picks)

        def proving(cells: range) -> Iterator[bool]:
            if len(cells) > MAX_SHORT:
                holds = claim.over(spanning(*sorted([cells[0], cells[-1]])))
                for half in cells[: len(cells) // 2], cells[len(cells) // 2 :]:
                    yield from proving(half) if holds is None else repeat(holds, len(half))
            elif cells:
                proved, refuted, _ = bounded(cells, box.picks)
                proved |= [bool(mask >> cell & 1) for cell in cells]
                if (is_open := ~(proved | refuted) & self._widens_by_search).any():
                    samples = box.samples(self._batch // len(cells) + 1)  # each that fails saves a search
                    is_open &= ~bounded(cells, samples).fails.reshape(-1, len(cells)).any(axis=0)
                for cell, holds, needs_search in zip(cells, proved.tolist(), is_open.tolist(), strict=True):
                    yield self._proves(narrowed, spanning(cell, cell)) if needs_search else bool(holds)

        return proving

    def _losses(self, conjunction: Conjunction) -> Floats:
        corner, losses = Box.corner(self.space, conjunction), []
        for places in _batches([*conjunction]):
            picks = corner.without([*([place] for place in places), []])
            lows = self.claim.at(self._everywhere, picks).bounds[0].sum(axis=0)
            losses.append(lows[-1] - lows[:-1])
        return np.concatenate(losses)

    def _needed_ends(self, conjunction: Conjunction) -> list[tuple[int, int]]:
        needed, limits, claim = [], self.limits, self.claim.within(Box(self.space, conjunction))
        for place, side in self._open_ends(conjunction):
            wider = limits | {place: _unbounded(limits[place], side)}
            box = Box(self.space, conjunction, wider)
            if claim.at(box, box.picks).holds[0]:
                limits = wider
            else:
                needed.append((place, side))
        return needed


def _first_cell(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def _widest(input: Input, mask: int, proving: Prover) -> int:
    """A mask with every cell that proves a claim. For a number, only neighbouring cells are added."""
    if not input.ask.range:
        return mask | sum(1 << cell for cell, holds in enumerate(proving(range(input.size))) if holds)

    def length(cells: range) -> int:
        # Of many cells the nearest is tried alone, since a run most often ends there.
        parts = [cells[:1], cells[1:]] if len(cells) > MAX_SHORT else [cells]
        return sum(takewhile(bool, chain.from_iterable(map(proving, parts))))

    first, stop = _first_cell(mask), mask.bit_length()
    return (1 << stop + length(range(stop, input.size))) - (1 << first - length(range(first)[::-1]))


def _unbounded(limits: Interval, side: int) -> Interval:
    return (limits[0], UNBOUNDED[1]) if side else (UNBOUNDED[0], limits[1])


def _without(conjunction: Conjunction, places: set[int]) -> Conjunction:
    return {place: mask for place, mask in conjunction.items() if place not in places}


def _batches(places: list[int]) -> list[Indices]:
    return np.array_split(np.array(places, np.intp), len(places) // BATCH + 1)
