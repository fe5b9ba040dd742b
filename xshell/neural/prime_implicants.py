"""Prime implicants: multiplying a network of step units out into cubes, and closing them under consensus.

A cube is a conjunction as a whole number, so that thousands can be combined and compared. It has a bit set
for each cell that it rules out, at that cell's signal. The bit of each input's "any" stays clear, and
catches the carry when something is added to the input's cells.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import reduce
from itertools import accumulate, groupby, islice, pairwise, product
from operator import and_, or_
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags
from xshell.neural.compile import Sum, combined, exactly, runs_of
from xshell.neural.input_space import ONE, Box, Conjunction, Space
from xshell.neural.network import Network
from xshell.neural.proof import Claim

Cube = int

MAX_PAIRS = 1_500_000  # tried in one closure
MAX_WORK = 6_000_000  # comparisons of cubes, after which fewer are kept
MIN_KEPT = 6  # cubes at a unit, however much work is done
MAX_RIVALS = 64  # of an option, that are all multiplied out


class Cubes:
    def __init__(self, space: Space) -> None:
        self.space = space
        self._cells = _bits(space.is_cell)
        self._anys = (self._cells << 1) & ~self._cells
        self._firsts = self._anys - self._cells
        self._long = sum(1 << input.first + input.size for input in space.inputs if input.is_long)

    def of(self, conjunction: Conjunction) -> Cube:
        inputs = self.space.inputs
        return sum(inputs[p].every_cell - mask << inputs[p].first for p, mask in conjunction.items())

    def conjunction(self, cube: Cube) -> Conjunction:
        inputs, allowed = self.space.inputs, self._cells & ~cube
        places = self._places(self._touched(cube))
        return {place: allowed >> inputs[place].first & inputs[place].every_cell for place in places}

    def _touched(self, cube: Cube) -> int:
        return (cube + self._cells) & self._anys

    def _places(self, anys: int) -> Iterator[int]:
        while anys:
            yield int(self.space.owners[(anys & -anys).bit_length() - 1])
            anys &= anys - 1

    def length(self, cube: Cube) -> int:
        return self._touched(cube).bit_count()

    def conflicts(self, cube: Cube) -> int:
        """The "any" bit of each input that has no cell left."""
        return (cube + self._firsts) & self._anys

    def in_order(self, cubes: Iterable[Cube]) -> list[Cube]:
        """Shortest first, and each before those that it contains."""
        ordered = sorted(cubes, key=lambda cube: (self.length(cube), cube.bit_count(), cube))
        return [cube for cube, _ in groupby(ordered)]  # in a set, such long runs of bits would collide

    def absorbed(self, cubes: Iterable[Cube]) -> Iterator[Cube]:
        """In order, without those that lie within another."""
        kept: list[Cube] = []
        for cube in self.in_order(cubes):
            if not is_within(cube, kept):
                kept.append(cube)
                yield cube

    def merged(self, cubes: list[Cube]) -> list[Cube]:
        """With those that differ in one long input alone as one, so that many bands are a single cube."""
        for place in self._places(self._long and self._long & self._touched(reduce(or_, cubes, 0))):
            rest = (~self.of({place: 0})).__and__
            cubes = [reduce(and_, alike) for _, alike in groupby(sorted(cubes, key=rest), rest)]
        return cubes

    def primes(self, cover: list[Cube], most: int) -> Iterator[Cube] | None:
        """All the largest cubes within a cover, by iterated consensus (Quine); None if they are too many."""
        waiting, pairs = self.in_order(cover)[::-1], 0
        primes: list[Cube] = []
        while waiting:
            cube = waiting.pop()
            pairs += len(primes) // 8
            if is_within(cube, primes):
                continue
            primes = [prime for prime in primes if prime & cube != cube]
            waiting += [merged for prime in primes for merged in self._consensus(cube, prime)]
            primes.append(cube)
            pairs += len(primes)
            if pairs > MAX_PAIRS or len(primes) > most:
                return None
        most += self.space.rows  # a number may have as many intervals as cells
        parts = [*islice(self.intervals(primes), most + 1)]
        return self.absorbed(parts) if len(parts) <= most else None

    def _consensus(self, one: Cube, other: Cube) -> Iterator[Cube]:
        """Where the two overlap on all inputs but one, that one may take the cells of either."""
        both = one | other
        conflicts = self.conflicts(both)
        if conflicts.bit_count() < 2:
            for place in self._places(conflicts or self._touched(one & ~other) & self._touched(other & ~one)):
                yield both & ~(self.of({place: 0}) & (one ^ other))

    def intervals(self, cubes: list[Cube]) -> Iterator[Cube]:
        """The cubes in parts that can be written as rules: in each, a number lies within one interval."""
        for rule in map(self.conjunction, cubes):
            masks = [_runs(mask) if self.space.inputs[p].ask.range else [mask] for p, mask in rule.items()]
            yield from (self.of(dict(zip(rule, parts, strict=True))) for parts in product(*masks))


def is_within(cube: Cube, others: Iterable[Cube]) -> bool:
    return cube in map(cube.__or__, others)  # where another rules out nothing that this one allows


def _bits(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _runs(mask: int) -> list[int]:
    return [(1 << run.end()) - (1 << run.start()) for run in re.finditer("1+", f"{mask:b}"[::-1])]


class Source(NamedTuple):
    """An input or a unit as one sum sees it: its least value, and where it adds each gain to that."""

    least: Decimal
    gains: list[tuple[Decimal, list[Cube]]]  # largest last


class Expansion:
    """Keeps at most `keep` cubes at each unit; `is_whole` says that none has been left out so far."""

    def __init__(self, network: Network, keep: int) -> None:
        self.compiled, self.space, self.keep = network.compiled, network.space, keep
        self.cubes = Cubes(self.space)
        self.is_whole = True
        self._work = 0
        self._expanded: dict[tuple[int, bool], list[Cube]] = {}

    @staticmethod
    def suits(network: Network) -> bool:
        """Whether a network has only step units, and reads no number bare."""
        return not network.space.bare and {layer.activation for layer in network.layers} <= {"step", "sum"}

    def where(self, claim: Claim) -> list[Cube]:
        """Cubes that together are where a claim holds."""
        name, value = claim.goal, claim.value
        sums = list(self.compiled.sums[name])
        if isinstance(value, bool):
            return self._above_zero(sums[0], value)
        leader = self.compiled.kb.variables[name].options.index(value)
        own, cubes = sums.pop(leader), [0]
        rivals = sums or [{}]
        if len(sums) > MAX_RIVALS:  # where an option beats one rival, bounds often show that it beats most
            cubes = self._above_zero(combined((1, own), (-1, sums[0])), True)
            box = Box(self.space, self.cubes.conjunction(reduce(and_, cubes or [0])))
            low, high = claim.network.over(box)[:, :, 0].take(claim.network.outputs[name], axis=1)
            unbeaten = np.flatnonzero(np.delete(high, leader) >= low[leader])
            rivals = [sums[rival] for rival in unbeaten.tolist()] if cubes else []
        for rival in sorted({tuple(rival.items()) for rival in rivals}):
            cubes = self._both(cubes, self._above_zero(combined((1, own), (-1, dict(rival))), True))
        return cubes

    def unit(self, signal: int, is_on: bool) -> list[Cube]:
        """Where a step unit is on, or off. What it reads comes first, without recursion."""
        waiting = [(signal, is_on)]
        while waiting:
            wanted = waiting[-1]
            total = self.compiled.units[wanted[0] - self.space.signals].sum
            if missing := [need for need in self._needs(total, wanted[1]) if need not in self._expanded]:
                waiting += missing
            elif waiting.pop() not in self._expanded:
                self._expanded[wanted] = self._above_zero(total, wanted[1])
        return self._expanded[signal, is_on]

    def _needs(self, total: Sum, is_above: bool) -> Iterable[tuple[int, bool]]:
        for signal, weight in total.items():
            helps = (weight > 0) == is_above
            if signal >= self.space.signals:
                yield signal, helps
            elif guard := self.compiled.guards.get(self.space.owners[signal]):
                yield guard, helps

    def _above_zero(self, total: Sum, is_above: bool) -> list[Cube]:
        """Take sources from the largest gain down, keeping the choices that can end soonest."""
        with exactly():
            total = total if is_above else combined((-1, total))
            sources = sorted(self._sources(total), key=lambda s: -s.gains[-1][0] if s.gains else 0)
            deficit = -total.get(ONE, Decimal(0)) - sum(source.least for source in sources)
            reach = [Decimal(0), *accumulate(source.gains[-1][0] for source in sources if source.gains)]
            cut = bisect_right if is_above else bisect_left  # a sum of zero is FALSE
            done: list[Cube] = []
            partial: dict[Decimal, list[Cube]] = {deficit: [0]}  # by what they must still gain
            for start in range(len(reach)):
                states = []
                for deficit, cubes in partial.items():
                    if deficit < 0 or (deficit == 0 and not is_above):
                        done += cubes
                    elif (end := cut(reach, reach[start] + deficit)) < len(reach):
                        states += [(self.cubes.length(cube) + end, deficit, cube) for cube in cubes]
                if not states:
                    break
                partial = self._extended(states, sources[start])
        return self._trimmed(done)

    def _extended(self, states: list[tuple[int, Decimal, Cube]], source: Source) -> dict[Decimal, list[Cube]]:
        """The partial cubes that can end soonest, without one more source and with each of its gains."""
        self._spend(20 * len(states))
        self.is_whole &= len(states) <= 4 * self.keep
        extended = defaultdict(list)
        for _, deficit, cube in sorted(states)[: 4 * self.keep]:
            extended[deficit].append(cube)
        for deficit, cubes in [(deficit, [*cubes]) for deficit, cubes in extended.items()]:
            for gain, where in source.gains:
                extended[deficit - gain] += self._both(cubes, where)
        return extended

    def _sources(self, total: Sum) -> Iterable[Source]:
        space = self.space
        cells: dict[int, dict[Decimal, int]] = defaultdict(lambda: defaultdict(int))
        for start, stop, weight in runs_of(space, total):
            if ONE < start < space.signals:
                place = int(space.owners[start])
                cells[place][weight] |= (1 << stop - start) - 1 << start - space.inputs[place].first
        yield from (self._input(place, cells[place]) for place in sorted(cells))
        for signal, weight in total.items():
            if signal >= space.signals:
                yield Source(min(weight, Decimal(0)), [(abs(weight), self.unit(signal, weight > 0))])

    def _input(self, place: int, cells: dict[Decimal, int]) -> Source:
        """`cells` has the mask of each weight but zero."""
        mask, guard = self.space.inputs[place].every_cell, self.compiled.guards.get(place)
        if (unweighted := mask - sum(cells.values())) or guard:
            cells[Decimal(0)] += unweighted
        levels, gains = sorted(cells), []
        least = levels[0]
        for lower, level in pairwise(levels):
            mask -= cells[lower]
            where = [self.cubes.of({place: mask})] if mask else []
            if guard and level > 0:
                where = self._both(where, self.unit(guard, True))
            elif guard:  # where it is false the input adds nothing
                where += self.unit(guard, False)
            gains.append((level - least, where))
        return Source(least, gains)

    def _both(self, some: list[Cube], others: list[Cube]) -> list[Cube]:
        room = max(40 * self.keep // max(len(some), 1), 2)
        self.is_whole &= len(others) <= room
        joined = (one | other for one in some for other in others[:room])
        possible = [cube for cube in joined if not self.cubes.conflicts(cube)]
        return self._trimmed(possible) if len(others) > 1 else possible

    def _trimmed(self, cubes: list[Cube]) -> list[Cube]:
        if len(cubes) < 2:
            return cubes
        kept = list(islice(self.cubes.absorbed(self.cubes.merged(cubes)), self.keep + 1))
        self.is_whole &= len(kept) <= self.keep
        self._spend(len(cubes) * (5 + len(kept) // 4))
        return kept[: self.keep]

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            self._work, self.keep = MAX_WORK * 3 // 4, max(self.keep // 2, MIN_KEPT)
