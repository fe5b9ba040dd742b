"""The network as layers of arrays: bounds are propagated forwards, and influence backwards.

An input's influence is its share in the width of some bounds: how much it could still change them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.knowledge.base import KnowledgeBase
from xshell.neural.activations import SQUASHING
from xshell.neural.bounds import ROUNDING, Block
from xshell.neural.compile import Compiled, Sum, Unit
from xshell.neural.input_space import ONE, Box, Points

MAX_BATCH_VALUES = 2**21  # boxes × signals that are bounded at once


class Layer(NamedTuple):
    block: Block
    activation: str
    signals: Indices  # of its units
    guarded: Indices  # the input signals whose guards are among its units
    guards: Indices  # and for each, its guard


class Network:
    """The inputs and units that some goals rest on."""

    def __init__(self, kb: KnowledgeBase, goals: Sequence[str], points: Points = {}) -> None:  # noqa: B006
        self.kb, self.goals = kb, goals
        self.compiled = compiled = Compiled(kb, goals, points)
        self.space = space = compiled.space
        self.outputs, self.size = compiled.outputs, space.signals + len(compiled.units)
        graded = (unit.signal for unit in compiled.units if unit.activation not in ("step", "winner"))
        self._graded = {*space.bare.values(), *graded}  # the signals that take other values than 0 and 1
        self._guard_of = np.full(len(space.inputs), ONE)
        self._guard_of[list(compiled.guards)] = list(compiled.guards.values())
        self._guarded: dict[int, list[int]] = {}  # by guard, the input signals that it switches off
        for signal in np.flatnonzero(space.is_guarded).tolist():
            self._guarded.setdefault(compiled.guards[space.owners[signal]], []).append(signal)
        by_kind = groupby(sorted(compiled.units, key=self._kind), self._kind)
        self.layers = [self._layer([*units]) for _, units in by_kind]
        self.batch = max(MAX_BATCH_VALUES // self.size, 1)
        self._bare = np.array(list(space.bare), dtype=np.intp)
        self.sums = cache(lambda goal: self.block(compiled.sums[goal]))
        self.leads = lru_cache(maxsize=32)(self._leads)

    def _kind(self, unit: Unit) -> tuple[int, str, str, bool]:
        """Units of one kind form a layer. Those that read no graded signal stay apart, to stay exact."""
        is_graded = not unit.choice and not self._graded.isdisjoint(unit.sum)  # winners must stay together
        return unit.depth, unit.activation, unit.choice, is_graded

    def _layer(self, units: list[Unit]) -> Layer:
        signals = np.array([unit.signal for unit in units])
        pairs = [(signal, unit.signal) for unit in units for signal in self._guarded.get(unit.signal, ())]
        guarded, guards = np.array(sorted(pairs), np.intp).reshape(-1, 2).T
        return Layer(self.block([unit.sum for unit in units]), units[0].activation, signals, guarded, guards)

    def block(self, sums: Sequence[Sum]) -> Block:
        return Block.of(self.space, sums, self._graded, self.size)

    def _leads(self, goal: str, option: str) -> Block:
        """By how much an option leads each of its rivals; one with no rival must beat zero."""
        options = self.kb.variables[goal].options
        return self.sums(goal).leads(options.index(option)) if len(options) > 1 else self.sums(goal)

    def within(self, box: Box) -> Self:
        """The network in which "any" means only the cells that a box allows."""
        if not box.is_narrowed:
            return self
        narrowed, narrow = copy(self), partial(replace, allowed=box.allowed)
        narrowed.layers = [layer._replace(block=narrow(layer.block)) for layer in self.layers]
        narrowed.sums = cache(lambda goal: narrow(self.sums(goal)))
        narrowed.leads = lru_cache(maxsize=32)(lambda goal, option: narrow(self.leads(goal, option)))
        return narrowed

    def work(self, boxes: int) -> float:
        """The cost of bounding `boxes` boxes, in units of about a microsecond."""
        return 40 * (len(self.layers) + 2) + boxes * self._work_per_box

    def boxes_within(self, work: float) -> float:
        return (work - self.work(0)) / self._work_per_box

    @cached_property
    def _work_per_box(self) -> float:
        return sum(layer.block.size for layer in self.layers) / 8000 + self.size / 80

    def bounds(self, box: Box, picks: Indices, numbers: Floats | None = None) -> Floats:
        """[2, signals, n]: the lowest and highest of every signal, for each column of picks.

        `numbers` [2, bare numbers, n] bounds those more closely than their cells do.
        """
        z = np.zeros((2, self.size, picks.shape[1]))
        ones = picks * picks.shape[1] + np.arange(picks.shape[1])
        z[0].put(ones, 1)
        z[1].put(ones, 1)
        z[:, ONE] = 1
        if len(self._bare):
            spans = box.spans.take(picks[self._bare], axis=1) if numbers is None else numbers
            z[:, self.space.rows : self.space.signals] = spans
        for block, activation, signals, guarded, guards in self.layers:
            bounds = block.bounds(z)
            if activation in SQUASHING:
                bounds = SQUASHING[activation](bounds)
                bounds[0] -= ROUNDING
                bounds[1] += ROUNDING
            elif activation == "winner":
                bounds = bounds > _best_rivals(bounds[::-1])
            z[:, signals] = bounds > 0 if activation == "step" else bounds
            if len(guarded):
                (low, high), (holds, may_hold) = z[:, guarded], z[:, guards]
                z[0, guarded] = np.where(holds, low, may_hold * np.minimum(low, 0))
                z[1, guarded] = np.where(holds, high, may_hold * np.maximum(high, 0))
        return z

    def average(self, box: Box, z: Floats) -> Floats:
        """[signals]: the network with each unknown input at its average, within the bounds of one box."""
        space, signals = self.space, np.zeros(self.size)
        signals[: space.signals] = space.averages
        signals[: space.rows] = box.averages()
        for place, (low, high) in box.numbers.items():
            signals[space.bare[place]] = min(max(signals[space.bare[place]], low), high)
        lowest, highest = np.minimum(np.maximum(self._average_limits, z[0, :, 0]), z[1, :, 0])
        for block, activation, units, guarded, guards in self.layers:
            sums = block.average(signals)
            if activation == "winner":
                sums = sums > _best_rivals(sums[:, None])[:, 0]
            outputs = sums > 0 if activation == "step" else SQUASHING.get(activation, np.asarray)(sums)
            signals[units] = np.minimum(np.maximum(outputs, lowest[units]), highest[units])
            if len(guarded):
                signals[guarded] *= signals[guards]
        return signals

    @cached_property
    def _average_limits(self) -> Floats:
        average_limits = np.tile([[-np.inf], [np.inf]], self.size)
        for signal, limits in self.compiled.average_limits.items():
            average_limits[:, signal] = limits
        return average_limits

    def widths(self, z: Floats) -> Floats:
        """[signals, n]: the width of each signal's bounds, and 1 for an unknown input."""
        widths: Floats = z[1] - z[0]
        widths[self.space.anys] = z[1, self.space.anys]
        return widths

    def influence(self, widths: Floats, influence: Floats) -> Floats:
        """[inputs, n]: each input's part of the `influence` [signals, n], which is overwritten.

        Nothing flows through a settled unit, so an input with no influence cannot change those signals.
        """
        for block, activation, signals, guarded, guards in reversed(self.layers):
            if len(guarded):
                np.add.at(influence, guards, influence[guarded] * widths[guards])
            if (own := influence[signals]).any():
                # Any option's sum can change whether another wins.
                block.distribute(own + own.mean(axis=0) if activation == "winner" else own, widths, influence)
        inputs: Floats = influence[self.space.anys]
        inputs[self._bare] += influence[self.space.rows : self.space.signals]
        return inputs

    def applies(self, ends: Floats) -> Flags:
        """[inputs, ...]: whose guard surely holds, given lower bounds; or may hold, given upper bounds."""
        return np.asarray(ends[self._guard_of] > 0)

    def batches(self, box: Box, picks: Indices) -> Iterator[Floats]:
        """The bounds for any number of picks [inputs, n], in parts that fit in memory."""
        starts = range(0, picks.shape[1] or 1, self.batch)
        return (self.bounds(box, picks[:, start : start + self.batch]) for start in starts)

    def applicable(self, picks: Indices) -> Indices:
        """The picks [inputs, n] with "any" wherever a guard surely fails, as no condition holds there."""
        if not self.compiled.guards:
            return picks
        may_apply = np.hstack([self.applies(z[1]) for z in self.batches(Box(self.space, {}), picks)])
        return np.where(may_apply, picks, self.space.anys[:, None])

    def over(self, box: Box) -> Floats:
        """[2, signals, 1]: the bounds over one whole box."""
        return self.within(box).bounds(box, box.picks)

    @cached_property
    def reads(self) -> dict[str, Indices]:
        """For each goal, the places of the inputs that it rests on."""
        place = self.space.place
        return {
            goal: np.array(sorted(place[name] for name in self.kb.upstream([goal]) if name in place), np.intp)
            for goal in self.goals
        }

    @cached_property
    def is_tight(self) -> bool:
        """Whether the bounds can all be reached, so that no search can prove more than they do.

        That is so with one layer, and where no input or unit is read by two units.
        """
        space, units = self.space, self.compiled.units
        if self.compiled.guards or self._compares_bare_numbers() or any(unit.choice for unit in units):
            return False
        if all(unit.activation == "sum" for unit in units):
            return True
        sources = ({space.owners[s] if s < space.signals else s for s in u.sum if s != ONE} for u in units)
        readers = Counter(source for read in sources for source in read)
        is_one_sum_each = all(len(outputs) == 1 for outputs in self.outputs.values())
        return is_one_sum_each and max(readers.values(), default=0) < 2

    def _compares_bare_numbers(self) -> bool:
        space = self.space
        cells = {cell for place in space.bare for cell in range(space.firsts[place], space.anys[place])}
        return bool(cells) and any(not cells.isdisjoint(unit.sum) for unit in self.compiled.units)


def _best_rivals(sums: Floats) -> Floats:
    """[..., options, n]: for each option, the highest sum among the others."""
    top = np.partition(sums, -2, axis=-2)
    second, first = top[..., -2:-1, :], top[..., -1:, :]
    return np.where(sums == first, second, first)
