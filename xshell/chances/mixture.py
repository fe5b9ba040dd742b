"""A latent class model: the chance of each value of a conclusion, given any set of answers.

Each value has one or more profiles, and within a profile the answers are independent. So a don't-know
is summed out exactly, and so is the expected gain of a question.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.cases.columns import Column, encode
from xshell.knowledge.answers import Answer, Answers, Bound, Selection
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.frequencies import interval
from xshell.knowledge.statements import COMPARISONS, Ask, Chances, Condition, Likelihood
from xshell.neural.activations import softmax

SURPRISAL_SCALE = 10  # a file holds -10 ln(probability)
MAX_SURPRISAL = 300
MAX_POWER = 10
MIN_GRADE = 0.5  # from which a graded answer counts as a yes or a no
LEAD = 1.02  # a verdict's least ratio to its rivals
BLOCK_ROWS = 4096


def owners(sizes: Sequence[int]) -> Indices:
    """The input of each cell, from each input's number of cells."""
    return np.arange(len(sizes)).repeat(np.array(sizes, np.intp))


class Input(NamedTuple):
    """A question, or one option of an `any of` question. An answer's cell is the last condition it meets."""

    ask: Ask
    member: str
    conditions: tuple[Condition, ...]

    def cells(self, values: Floats) -> Indices:
        """The cell of each value of a column, and -1 where it is blank or meets no condition."""
        options = () if self.member else self.ask.options
        if options:
            places = np.full(len(options) + 1, -1)
            for cell, condition in enumerate(self.conditions):
                places[:-1][[(o in condition.values) != condition.negated for o in options]] = cell
            return np.asarray(places[np.fmin(values, len(options)).astype(np.intp)])
        cells = np.zeros(len(values), np.int16)
        for number, condition in enumerate(self.conditions, 1):
            np.maximum(cells, _holds(condition, values) * np.int16(number), out=cells)
        return cells.astype(np.intp) - 1

    def cell(self, answer: Answer) -> int:
        """The same for an answer. A bound has a cell only if it lies within one."""
        if isinstance(answer, Selection):
            answer = self.member in answer
        ends = interval(self.ask, answer) if isinstance(answer, Bound) else [encode(self.ask, answer)] * 2
        low, high = self.cells(np.array(ends)).tolist()
        return int(low if low == high else -1)


def _holds(condition: Condition, values: Floats) -> Flags:
    if not condition.comparison:
        return values <= -MIN_GRADE if condition.negated else values >= MIN_GRADE
    is_met: Flags = COMPARISONS[condition.comparison](values, float(condition.threshold))
    return ~is_met & ~np.isnan(values) if condition.negated else is_met


class Mixture:
    """The model of one `chances` statement. A belief is a distribution over its profiles."""

    def __init__(self, kb: KnowledgeBase, chances: Chances) -> None:
        self.classes = kb.variables[chances.name].class_names
        groups: dict[tuple[str, str], list[Likelihood]] = {}
        for row in chances.rows:
            member = row.condition.values[0] if row.condition.is_membership else ""
            groups.setdefault((row.condition.name, member), []).append(row)
        self.inputs = [
            Input(kb.inputs[name], member, tuple(row.condition for row in rows))
            for (name, member), rows in groups.items()
        ]
        self.places: dict[str, list[int]] = {}  # among the inputs, by question
        for place, (name, _) in enumerate(groups):
            self.places.setdefault(name, []).append(place)
        sizes = np.array([float(size) for size, _ in chances.profiles])
        self.prior = sizes / sizes.sum()
        self.members = np.array([[own == c for c in self.classes] for _, own in chances.profiles], float)
        self.tables = [_probabilities(rows) for rows in groups.values()]  # each (cells, profiles)
        self._logs = [np.vstack([np.log(table), np.zeros(len(sizes))]) for table in self.tables]
        self._stacked = np.vstack([np.empty((0, len(sizes))), *self.tables])
        self._owners = owners([len(table) for table in self.tables])
        self.power, self.verdict_power = (min(float(power), MAX_POWER) for power in chances.calibration[:2])
        self.verdict_odds = float(chances.calibration[2])
        costs = {value: float(cost) for cost, value in chances.miss_costs}
        self.miss_costs = np.array([costs.get(value, 1.0) for value in self.classes])
        self.smoothing = 1 / (sizes.sum() + 2)  # Laplace's rule: so many cases never show more certainty
        self.cells = lru_cache(maxsize=8192)(self._cells)

    def _cells(self, name: str, answer: Answer) -> tuple[int, ...]:
        return tuple(self.inputs[place].cell(answer) for place in self.places.get(name, ()))

    def known(self, answers: Answers) -> list[str]:
        """The questions whose answers it can use."""
        return [name for name, answer in answers.items() if max(self.cells(name, answer), default=-1) >= 0]

    def belief(self, answers: Answers) -> Floats:
        logits = np.log(self.prior)
        for name, places in self.places.items():
            if (answer := answers.get(name)) is not None:
                for place, cell in zip(places, self.cells(name, answer), strict=True):
                    logits += self._logs[place][cell]
        return softmax(logits)

    def chances(self, beliefs: Floats, verdicts: Indices) -> Floats:
        """(rows, classes), calibrated. A row's verdict, unless it is -1, is evidence too."""
        is_given = verdicts[:, None] == np.arange(len(self.classes))
        powers = np.where(verdicts < 0, self.power, self.verdict_power)[:, None]
        logits = powers * np.log(beliefs @ self.members + 1e-30) + is_given * np.log(self.verdict_odds)
        return np.asarray(softmax(logits) * (1 - self.smoothing) + self.smoothing / len(self.classes))

    def agreeing(self, chances: Floats, verdicts: Indices) -> Floats:
        """The chances, with each verdict's raised where the costs of misses do not explain its deficit."""
        rows = np.flatnonzero((verdicts >= 0) & (verdicts != chances.argmax(axis=1)))
        some, own = chances[rows], verdicts[rows]
        ratios = np.minimum(self.miss_costs / self.miss_costs[own, None], 1)
        some[np.arange(len(rows)), own] = 0
        some[np.arange(len(rows)), own] = np.maximum(chances[rows, own], LEAD * (some * ratios).max(axis=1))
        chances[rows] = some / some.sum(axis=1, keepdims=True)
        return chances

    def best(self, chances: Floats) -> Indices:
        """The verdict of least expected cost in each row."""
        return np.asarray((chances * self.miss_costs).argmax(axis=1))

    def gains(self, belief: Floats) -> dict[str, float]:
        """By how much each question's answer is expected to lower the Brier score, weighted by miss costs."""
        weighted = (belief * (self.members @ self.miss_costs))[:, None] * self.members
        weighted /= weighted.sum()
        joint = self._stacked @ weighted
        purities = np.bincount(self._owners, np.square(joint).sum(axis=1) / joint.sum(axis=1))
        gains = (purities - np.square(weighted.sum(axis=0)).sum()).tolist()
        return {name: sum(gains[place] for place in places) for name, places in self.places.items()}

    def information(self, name: str, other: str) -> float:
        """The mutual information of the answers to two questions, in nats."""
        total = 0.0
        for first in self.places.get(name, ()):
            for second in self.places.get(other, ()):
                joint = (self.tables[first] * self.prior) @ self.tables[second].T
                total += np.sum(joint * np.log(joint / np.outer(joint.sum(axis=1), joint.sum(axis=0))))
        return total

    def predict(self, columns: Sequence[Column], verdicts: Indices) -> tuple[Floats, Indices]:
        """Each row's chances and verdict. A -1 becomes the likely verdict, unless nothing is known."""
        named = {column.name: column for column in columns}
        cells = [_column_cells(input, named, len(verdicts)) for input in self.inputs]
        logs = [table.astype(np.float32) for table in self._logs]
        chances = np.empty((len(verdicts), len(self.classes)))
        for start in range(0, len(verdicts), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            logits = np.tile(np.log(self.prior, dtype=np.float32), (len(verdicts[rows]), 1))
            for table, own in zip(logs, cells, strict=True):
                logits += table.take(own[rows], axis=0)
            chances[rows] = self.chances(softmax(logits), verdicts[rows])
        is_known = np.any([own >= 0 for own in cells], axis=0)
        likely = np.where((verdicts < 0) & is_known, self.best(chances), verdicts)
        return self.agreeing(chances, verdicts), likely


def _probabilities(rows: Sequence[Likelihood]) -> Floats:
    surprisals = np.array([row.surprisals for row in rows], float)
    return softmax(-np.minimum(surprisals, MAX_SURPRISAL) / SURPRISAL_SCALE, axis=0)


def _column_cells(input: Input, columns: Mapping[str, Column], count: int) -> Indices:
    column = columns.get(input.ask.name)
    cells = input.cells(column.values) if column and not input.member else np.full(count, -1)
    for case, label in column.labels.items() if column else ():
        cells[case] = input.cell(label)
    return cells


def mixtures(kb: KnowledgeBase) -> dict[str, Mixture]:
    """A model for each conclusion whose chances fit its present weights and rules."""
    return {name: Mixture(kb, chances) for name, chances in kb.chances.items()}
