"""Lower and upper bounds of weighted sums, by interval arithmetic.

Signals come as `z[2, signals, n]`: their lower and upper bounds in each of n boxes.

The sign of a bound is always right. Decimal weights are scaled to whole numbers, which floats add
exactly. Where that cannot be done, a bound is widened by the worst rounding error, and one that lies
within that error of zero is worked out again in decimals.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.errors import XshellError
from xshell.neural.compile import Sum, check_weight_count, combined, exactly, runs_of
from xshell.neural.input_space import ONE, Space
from xshell.neural.sparse import Runs, SparseMatrix, ranges
from xshell.text import decimal

ROUNDING = 2.0**-50  # generously, the relative error of one operation on floats
MAX_EXPONENT = 200
SPARSE_COST = 16  # an entry of a sparse matrix takes as long as this many of a dense one
MAX_ZEROS_PER_WEIGHT = 16  # in a dense matrix
MAX_ZEROS = 30_000  # that a dense matrix of short inputs may hold besides
MIN_SINGLE = 10_000  # weights, from which single precision is worth its conversions


@dataclass(frozen=True, eq=False)
class Block(ABC):
    """Some sums that are computed together. Their weights are stored times `scale`."""

    space: Space
    scale: float
    # Unless the arithmetic is exact, the worst rounding error [sums, 1 + bare numbers]: a fixed part,
    # and a part in proportion to each number in `bare`, which may lie far outside its range.
    slack: Floats | None
    bare: Indices
    exact: Callable[[int], Sum]
    allowed: Flags  # [rows]: the cells that "any" stands for

    @staticmethod
    def of(space: Space, sums: Sequence[Sum], graded: set[int], signals: int) -> "Block":
        """The block, dense or sparse. The `graded` signals take other values than 0 and 1."""
        read = np.fromiter(set().union(*sums), np.intp)
        places = sorted(set(space.owners[read[(read > ONE) & (read < space.rows)]].tolist()))
        is_long = any(space.inputs[place].is_long for place in places)
        rows, starts, stops, decimals = _entries(space, sums, is_long)
        scale, scaled = _scaled(set(decimals), not graded.isdisjoint(read.tolist()))
        runs = Runs(rows, starts, stops, np.fromiter(map(scaled.__getitem__, decimals), float))
        cells = ranges(space.firsts[places], space.anys[places] + 1)
        columns = np.sort(np.append(cells, read[(read == ONE) | (read >= space.rows)]))
        bare = columns[(columns >= space.rows) & (columns < space.signals)]
        slack = _slack(runs, len(sums), scale, bare)
        common = space, scale or 1, slack, bare, sums.__getitem__, space.is_cell
        if len(sums) * len(columns) > MAX_ZEROS_PER_WEIGHT * len(rows) + (0 if is_long else MAX_ZEROS):
            return SparseBlock(*common, runs.where(np.lexsort((starts, rows))), len(sums))
        weights, lengths = np.zeros((len(sums), len(columns))), stops - starts
        read = columns.searchsorted(ranges(starts, stops))
        weights[rows.repeat(lengths), read] = runs.weights.repeat(lengths)
        return DenseBlock(*common, columns, weights, signals)

    @abstractmethod
    def __len__(self) -> int:
        """The number of sums."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The cost of bounding one box, in multiplications."""

    @abstractmethod
    def distribute(self, influence: Floats, widths: Floats, into: Floats) -> None:
        """Add each sum's influence [sums, n] to the signals that it reads, by how far each can move it."""

    @abstractmethod
    def _minus(self, leader: int, rivals: Indices) -> "Block":
        """The block whose weights are the leader's less each rival's."""

    @abstractmethod
    def _scaled_bounds(self, z: Floats) -> Floats:
        """[2, sums, n], in floats."""

    @abstractmethod
    def _scaled_sums(self, signals: Floats) -> tuple[Floats, Floats]:
        """[sums] at a single point, and the same with every term taken as positive."""

    def leads(self, leader: int) -> "Block":
        """How far one sum is ahead of each of the others."""
        rivals = np.delete(np.arange(len(self)), leader)
        return replace(
            self._minus(leader, rivals),
            slack=None if self.slack is None else self.slack[leader] + self.slack[rivals],
            exact=lambda row: combined((1, self.exact(leader)), (-1, self.exact(rivals[row]))),
        )

    def bounds(self, z: Floats) -> Floats:
        """[2, sums, n]"""
        bounds = self._scaled_bounds(z)
        if self.scale != 1:
            bounds /= self.scale
        if self.slack is not None:
            slack = self.slack[:, :1]
            if len(self.bare):
                slack = slack + self.slack[:, 1:] @ np.abs(z.take(self.bare, axis=1)).max(axis=0)
            is_near = np.abs(bounds) < 2 * slack
            bounds[0] -= slack
            bounds[1] += slack
            for side, row, box in np.argwhere(is_near) if np.count_nonzero(is_near) else ():
                bounds[side, row, box] = self._exact_bound(row, z[:, :, box], max if side else min)
        return bounds

    def _exact_bound(self, row: int, z: Floats, extreme: Callable[[Iterable[Decimal]], Decimal]) -> float:
        terms: list[tuple[list[Decimal], Floats]] = []  # the weights that may apply, and a signal's bounds
        choices: dict[int, list[tuple[Decimal, int]]] = {}  # by input: a weight, and its allowed cells
        for start, stop, weight in runs_of(self.space, self.exact(row)):
            terms.append(([weight], z[:, start:stop].sum(axis=1)))
            if ONE < start < self.space.rows and (count := int(self.allowed[start:stop].sum())):
                choices.setdefault(self.space.owners[start], []).append((weight, count))
        for place, pairs in choices.items():
            first, anywhere = self.space.firsts[place], self.space.anys[place]
            has_gap = sum(count for _, count in pairs) < self.allowed[first:anywhere].sum()
            weights = [weight for weight, _ in pairs]
            terms.append(([*weights, Decimal(0)] if has_gap else weights, z[:, anywhere]))
        with exactly():
            bound = sum(extreme(w * decimal(e) for w in ws for e in ends) for ws, ends in terms if ends.any())
        return math.copysign(max(abs(float(bound)), math.ulp(0)), bound) if bound else 0.0

    def average(self, signals: Floats) -> Floats:
        """The sums at a single point, where what cancels but for rounding is zero."""
        sums, sizes = self._scaled_sums(signals)
        return np.where(np.abs(sums) > 1e-12 * sizes, sums / self.scale, 0)

    def _swings_of(self, signals: Indices, lows: Floats, highs: Floats) -> Floats:
        """How far signals can move their sums, given their lowest and highest weights."""
        # An input whose cells all weigh the same still matters a little, through its guard.
        parts = np.where(self.space.is_any, 1e-9, 1) * ~self.space.is_point
        return np.asarray(highs - lows + parts.take(signals, mode="clip") * np.abs(lows))


@dataclass(frozen=True, eq=False)
class DenseBlock(Block):
    columns: Indices  # the signals read, in order, with every cell and the "any" of each input
    weights: Floats  # [sums, columns]
    signals: int  # in the whole network

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def size(self) -> int:
        return sum(matrix.size for _, matrix in self._sides)

    def distribute(self, influence: Floats, widths: Floats, into: Floats) -> None:
        signals, swings = self._swings
        widths = widths.take(signals, axis=0)
        into[signals] += swings.T @ _per_unit(influence, swings @ widths) * widths

    def _minus(self, leader: int, rivals: Indices) -> Block:
        return replace(self, weights=self.weights[leader] - self.weights[rivals])

    def _scaled_bounds(self, z: Floats) -> Floats:
        bounds, ends = np.empty((2, len(self.weights), z.shape[2])), z.reshape(2 * self.signals, -1)
        for side, (read, matrix) in enumerate(self._sides):
            np.matmul(matrix, ends.take(read, axis=0).astype(matrix.dtype, copy=False), out=bounds[side])
        return bounds

    def _scaled_sums(self, signals: Floats) -> tuple[Floats, Floats]:
        values = signals.take(self.columns)
        return self.weights @ values, self._magnitudes @ np.abs(values)

    @cached_property
    def _magnitudes(self) -> Floats:
        return np.abs(self.weights)

    @cached_property
    def _extremes(self) -> Floats:
        """[2, sums, columns]: the weights, with each "any" at the lowest and the highest of its cells."""
        start, end = np.searchsorted(self.columns, [ONE + 1, self.space.rows])
        anys = start + np.flatnonzero(~self.space.is_cell[self.columns[start:end]])
        cells = start + np.flatnonzero(self.allowed[self.columns[start:end]])
        stops = np.searchsorted(cells, anys)
        counts, extremes = np.diff(stops, prepend=0), np.array([self.weights, self.weights])
        for count in set(counts.tolist()):  # inputs with equally many cells are taken together
            alike = counts == count
            choices = self.weights.take(cells[stops[alike] - 1 - np.arange(count)[:, None]], axis=1)
            extremes[:, :, anys[alike]] = choices.min(axis=1), choices.max(axis=1)
        return extremes

    @cached_property
    def _sides(self) -> list[tuple[Indices, Floats]]:
        """For the lower and the upper bound: the rows that it reads of the flattened z, and their weights."""
        is_point, sides = self.space.is_point.take(self.columns, mode="clip"), []
        for side, weights in enumerate(self._extremes):
            read = self.columns + side * self.signals
            if not is_point.all():  # a negative weight takes the opposite bound
                same = np.where(is_point, weights, np.maximum(weights, 0))
                read = np.append(read, self.columns + (1 - side) * self.signals)
                weights = np.hstack([same, weights - same])
            if self.slack is None and weights.size > MIN_SINGLE and np.abs(weights).sum(1).max() < 2**24:
                weights = weights.astype(np.float32)  # twice as fast, and exact for such whole numbers
            is_used = weights.any(axis=0)
            sides.append((read, weights) if is_used.all() else (read[is_used], weights.compress(is_used, 1)))
        return sides

    @cached_property
    def _swings(self) -> tuple[Indices, Floats]:
        """The signals that can be unsettled, and [sums, those]."""
        can_vary = (self.space.is_any | ~self.space.is_point).take(self.columns, mode="clip")
        signals = self.columns[can_vary]
        return signals, self._swings_of(signals, *self._extremes.compress(can_vary, axis=2))


@dataclass(frozen=True, eq=False)
class SparseBlock(Block):
    """A run of cells is one column, which is 1 where the input is in any of them."""

    runs: Runs
    count: int  # of sums. Runs in the row after the last belong to every sum.

    def __len__(self) -> int:
        return self.count

    @cached_property
    def size(self) -> int:
        return SPARSE_COST * (len(self._ends.values) + len(self._long_runs[1]) + 2 * len(self._columns[0]))

    def distribute(self, influence: Floats, widths: Floats, into: Floats) -> None:
        (swings, transposed), widths = self._swings, self._read(widths)
        ratios = _per_unit(influence, self._with_common(swings @ widths))
        passed = transposed @ np.vstack([ratios, ratios.sum(axis=0)]) * widths
        used = np.flatnonzero(passed.any(axis=1))
        np.add.at(into, self._columns[0][used], passed[used])

    def _minus(self, leader: int, rivals: Indices) -> Block:
        """What the leader alone reads is kept once, as common to all its leads."""
        own, others = self.runs.where(self.runs.rows == leader), self.runs.where(self.runs.rows != leader)
        is_shared = np.isin(self._sources(own.starts), self._sources(others.starts), kind="table")
        check_weight_count(int(is_shared.sum()) * len(rivals))
        shared = own.where(is_shared).repeated(np.arange(len(rivals)))
        leads = shared.minus(others._replace(rows=others.rows - (others.rows > leader)))
        common = own.where(~is_shared).repeated(np.array([len(rivals)]))
        runs = Runs(*map(np.concatenate, zip(leads, common, strict=True)))
        return replace(self, runs=runs, count=len(rivals))

    def _scaled_bounds(self, z: Floats) -> Floats:
        boxes = z.shape[2]
        bounds = self._ends @ self._read(z).reshape(-1, boxes)
        return self._with_common(bounds.reshape(2, self.count + 1, boxes))

    def _scaled_sums(self, signals: Floats) -> tuple[Floats, Floats]:
        rows, _, _, weights = self.runs
        terms = weights * self._read(signals[:, None])[self._columns[2][: len(rows)], 0]
        sums, sizes = (np.bincount(rows, values, self.count + 1) for values in (terms, np.abs(terms)))
        return sums[:-1] + sums[-1], sizes[:-1] + sizes[-1]

    def _sources(self, signals: Indices) -> Indices:
        """The signals, with all of an input's cells taken as its "any"."""
        sources, is_cell = signals.copy(), (signals > ONE) & (signals < self.space.rows)
        sources[is_cell] = self.space.anys[self.space.owners[signals[is_cell]]]
        return sources

    def _with_common(self, sums: Floats) -> Floats:
        return np.asarray(sums[..., :-1, :] + sums[..., -1:, :])

    def _read(self, signals: Floats) -> Floats:
        """[..., columns, n] from [..., signals, n]. A run's total is a difference of cumulative sums."""
        (starts, stops, _), (long, span) = self._columns, self._long_runs
        values = signals.take(starts, axis=-2)
        if len(long):
            is_twice = signals.ndim == 3 and not self.space.is_guarded.any()  # both bounds are the same
            totals = (signals[0] if is_twice else signals)[..., span.start : span.stop, :].cumsum(axis=-2)
            before, last = starts[long] - 1 - span.start, stops[long] - 1 - span.start
            values[..., long, :] = totals.take(last, axis=-2) - totals.take(before, axis=-2)
        return values

    @cached_property
    def _terms(self) -> tuple[Indices, Indices, Indices, Floats, Floats]:
        """Rows, starts, stops, and lowest and highest weights: of the runs, then of each sum's "any"s."""
        space, sources = self.space, self._sources(self.runs.starts)
        is_input = sources != self.runs.starts
        (rows, starts, stops, weights), anys = self.runs.where(is_input), sources[is_input]
        firsts = np.flatnonzero(np.diff(rows * space.rows + anys, prepend=-1))  # of each input in each sum
        rows, anys, allowed = rows[firsts], anys[firsts], np.append(0, np.cumsum(self.allowed))
        counts = allowed[stops] - allowed[starts]
        has_gap = np.add.reduceat(counts, firsts) < allowed[anys] - allowed[space.firsts[space.owners[anys]]]
        lows = np.minimum.reduceat(np.where(counts > 0, weights, np.inf), firsts)
        highs = np.maximum.reduceat(np.where(counts > 0, weights, -np.inf), firsts)
        return (
            np.append(self.runs.rows, rows),
            np.append(self.runs.starts, anys),
            np.append(self.runs.stops, anys + 1),
            np.append(self.runs.weights, np.where(has_gap, np.minimum(lows, 0), lows)),
            np.append(self.runs.weights, np.where(has_gap, np.maximum(highs, 0), highs)),
        )

    @cached_property
    def _columns(self) -> tuple[Indices, Indices, Indices]:
        """The start and the stop of each distinct run, and the column of each term."""
        _, starts, stops, _, _ = self._terms
        _, firsts, columns = np.unique(starts * (stops.max(initial=0) + 1) + stops, True, True)
        return starts[firsts], stops[firsts], columns

    @cached_property
    def _long_runs(self) -> tuple[Indices, range]:
        """The columns of the runs of more than one cell, and the signals that they span, from one before."""
        starts, stops, _ = self._columns
        long = np.flatnonzero(stops - starts > 1)
        return long, range(starts[long].min() - 1, stops[long].max()) if len(long) else range(0)

    @cached_property
    def _ends(self) -> SparseMatrix:
        """From the lower and then the upper bounds of the columns, to those of the sums."""
        rows, _, _, lows, highs = self._terms
        columns, width = self._columns[2], len(self._columns[0])
        weights = np.append(lows, highs)
        rows = np.append(rows, rows + self.count + 1)
        columns = np.append(columns + width * (lows < 0), columns + width * (highs > 0))
        used = weights != 0
        return SparseMatrix(rows[used], columns[used], weights[used], 2 * self.count + 2)

    @cached_property
    def _swings(self) -> tuple[SparseMatrix, SparseMatrix]:
        """[sums + 1, columns], and its transpose."""
        rows, starts, _, lows, highs = self._terms
        swings = self._swings_of(starts, lows, highs)
        used = swings > 0
        rows, columns, swings = rows[used], self._columns[2][used], swings[used]
        width = len(self._columns[0])
        return SparseMatrix(rows, columns, swings, self.count + 1), SparseMatrix(columns, rows, swings, width)


def _per_unit(influence: Floats, spreads: Floats) -> Floats:
    """Each sum's influence for each unit of its spread. It has a floor, so that no depth makes it vanish."""
    return np.asarray(np.maximum(influence, 1e-60 * np.sign(influence)) / (spreads + (spreads == 0)))


def _entries(
    space: Space, sums: Sequence[Sum], is_long: bool
) -> tuple[Indices, Indices, Indices, list[Decimal]]:
    """The row, start, stop and weight of every run."""
    if is_long:
        runs = [(row, *run) for row, total in enumerate(sums) for run in runs_of(space, total)]
        rows, starts, stops = (np.array([run[field] for run in runs], np.intp) for field in (0, 1, 2))
        return rows, starts, stops, [run[3] for run in runs]
    rows = np.repeat(np.arange(len(sums)), [len(total) for total in sums])
    starts = np.array([signal for total in sums for signal in total], np.intp)
    return rows, starts, starts + 1, [weight for total in sums for weight in total.values()]


def _scaled(weights: set[Decimal], is_graded: bool) -> tuple[float | None, dict[Decimal, float]]:
    """The power of ten that makes the weights whole, if that can make their sums exact; and their floats."""
    if any(abs(weight.adjusted()) > MAX_EXPONENT for weight in weights):
        raise XshellError(f"Weights multiply to sizes past the limit of 1e±{MAX_EXPONENT}.")
    with exactly():
        places = max([0, *(-int(weight.normalize().as_tuple().exponent) for weight in weights)])
        if places >= 16 or is_graded:
            return None, {weight: float(weight) for weight in weights}
        return 10.0**places, {weight: float(weight.scaleb(places)) for weight in weights}


def _slack(runs: Runs, count: int, scale: float | None, bare: Indices) -> Floats | None:
    """See `Block.slack`. It allows for the terms of two sums, so that it also serves for a lead."""
    check_weight_count(count * len(bare) // SPARSE_COST)
    sizes = np.zeros((count, 1 + len(bare)))
    sizes[:, 0] = np.bincount(runs.rows, np.abs(runs.weights), count)
    if scale and sizes.max(initial=0) < 2**51:
        return None
    numbers = runs.where(np.isin(runs.starts, bare))
    sizes[numbers.rows, 1 + np.searchsorted(bare, numbers.starts)] = np.abs(numbers.weights)
    terms = 2 * np.bincount(runs.rows).max(initial=0)
    return np.asarray(sizes / (scale or 1) * ROUNDING * (terms + 4))
