"""Sparse storage, for sums that each read few of many signals.

scipy has sparse matrices too, but importing it takes longer than most consultations.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats, Indices


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """A matrix given by its non-zero entries, in any order."""

    rows: Indices
    columns: Indices
    values: Floats
    height: int

    def __matmul__(self, other: Floats) -> Floats:
        if other.shape[1] == 1:
            totals = np.bincount(self.rows, self.values * other[:, 0].take(self.columns), self.height)
            return totals.astype(float, copy=False)[:, None]  # with no entries, bincount gives integers
        product = np.zeros((self.height, other.shape[1]))
        for rows, columns, values in self._slices:
            product[rows] = np.einsum("rk,rkn->rn", values, other.take(columns, axis=0))
        return product

    @cached_property
    def _slices(self) -> list[tuple[Indices, Indices, Floats]]:
        """The sliced ELLPACK format: rows of similar length together, padded with zeros to the longest."""
        order, lengths = np.argsort(self.rows, kind="stable"), np.bincount(self.rows)
        firsts, magnitudes = np.cumsum(lengths) - lengths, np.frexp(lengths)[1]
        slices = []
        for magnitude in set(magnitudes.tolist()) - {0}:
            rows = np.flatnonzero(magnitudes == magnitude)
            steps, length = np.arange(lengths[rows].max()), lengths[rows, None]
            entries = order[firsts[rows, None] + np.minimum(steps, length - 1)]
            slices.append((rows, self.columns[entries], self.values[entries] * (steps < length)))
        return slices


class Runs(NamedTuple):
    """A run-length encoded matrix: each run gives one weight to the columns from `start` up to `stop`.

    Runs are sorted by row and start, and do not overlap.
    """

    rows: Indices
    starts: Indices
    stops: Indices
    weights: Floats

    def where(self, kept: Flags | Indices) -> "Runs":
        return Runs(*(array[kept] for array in self))

    def repeated(self, rows: Indices) -> "Runs":
        """The runs of a single row, copied to each of these rows."""
        starts, stops, weights = (np.tile(array, len(rows)) for array in self[1:])
        return Runs(np.repeat(rows, len(self.rows)), starts, stops, weights)

    def minus(self, other: "Runs") -> "Runs":
        """The difference of two matrices. Runs are split where they overlap, and never joined."""
        width = 1 + max(self.stops.max(initial=0), other.stops.max(initial=0))
        ends = [runs.rows * width + end for runs in (self, other) for end in (runs.starts, runs.stops)]
        keys = np.sort(np.concatenate(ends))
        weights = _weights_at(keys, ends[0], ends[1], self.weights)
        weights -= _weights_at(keys, ends[2], ends[3], other.weights)
        kept = np.flatnonzero((weights[:-1] != 0) & (keys[:-1] < keys[1:]))
        return Runs(keys[kept] // width, keys[kept] % width, keys[kept + 1] % width, weights[kept])


def ranges(starts: Indices, stops: Indices) -> Indices:
    """The whole numbers from each start up to its stop, in one array."""
    lengths = stops - starts
    return np.asarray(np.arange(lengths.sum()) + (stops - lengths.cumsum()).repeat(lengths))


def _weights_at(keys: Indices, starts: Indices, stops: Indices, weights: Floats) -> Floats:
    """The weight of the run that holds each key, or 0."""
    run = np.searchsorted(starts, keys, side="right") - 1
    return np.where(keys < np.append(stops, 0)[run], np.append(weights, 0)[run], 0)
