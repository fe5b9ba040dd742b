"""Deciding every row of a table: by bounds in one pass, or by consultations that rows share."""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.columns import Cases, Column
from xshell.findings import Finding, Outcome, Status
from xshell.knowledge.answers import Answer, Answers
from xshell.knowledge.statements import Kind
from xshell.neural.input_space import Box
from xshell.neural.known_unknown import UNCLEAR, verdicts
from xshell.neural.network import Network

CHUNK_VALUES = 2**17  # rows × signals that are bounded at once: few enough to stay in the cache
MAX_CACHED = 200_000  # findings and answers held in the tree of consultations


def settled(network: Network, goal: str, cases: Cases) -> Floats:
    """The goal's value in each row, encoded as in a column; NaN where bounds do not show it."""
    space, variable = network.space, network.kb.variables[goal]
    columns, count = {column.name: column for column in cases.inputs}, len(cases)
    picks = np.empty((len(space.inputs), count), np.intp)
    numbers = np.empty((2, len(space.bare), count))
    is_exact = np.ones(count, bool)
    for place, input in enumerate(space.inputs):
        column = columns.get(input.ask.name) or Column.unknown(input.ask, count)
        values = column.values.copy()
        values[[*column.labels]] = np.nan  # a bound's value only lies within it
        picks[place], is_blank = input.picks(values), np.isnan(values)
        is_exact &= ~is_blank
        if place in space.bare:
            limits = np.array(space.limits[place])[:, None]
            numbers[:, space.bare[place] - space.rows] = np.where(is_blank, limits, values)
    is_number = variable.kind is Kind.NUMBER
    found, box = np.full(count, np.nan), Box(space, {})
    step = max(CHUNK_VALUES // network.size, 1)
    for rows in (slice(start, start + step) for start in range(0, count, step)):
        z = network.bounds(box, picks[:, rows], numbers[:, :, rows])
        found[rows] = _number(network, goal, z, is_exact[rows]) if is_number else _class(network, goal, z)
    return 2 * found - 1 if variable.kind is Kind.YESNO else found


def _class(network: Network, goal: str, z: Floats) -> Floats:
    """[n]: the place of the value that is proved. A lead has closer bounds than its two sums."""
    options = network.kb.variables[goal].options
    if len(options) == 2:
        low, high = network.leads(goal, options[0]).bounds(z)[:, 0]
        return np.where(low > 0, 0, np.where(high < 0, 1, np.nan))
    places = verdicts(network, goal, z)
    if len(options) > 2 and len(unclear := np.flatnonzero(places == UNCLEAR)):
        leaders = z[:, network.outputs[goal]][:, :, unclear].sum(axis=0).argmax(axis=0)
        for leader in np.unique(leaders).tolist():
            rows = unclear[leaders == leader]
            leads = network.leads(goal, options[leader]).bounds(z.take(rows, axis=2))
            places[rows[leads[0].min(axis=0) > 0]] = leader
    return np.where(places >= 0, places, np.nan)


def _number(network: Network, goal: str, z: Floats, is_exact: Flags) -> Floats:
    """[n]: the number, where all is known and its bounds differ only by rounding."""
    low, high = z[:, network.outputs[goal][0]]
    is_tight = is_exact & (high - low <= 1e-9 * np.maximum(np.abs(low), np.abs(high)))
    return np.where(is_tight, (low + high) / 2, np.nan)


class Assessor(Protocol):
    """What `consult_rows` needs of an engine."""

    def assess_ahead(
        self, answers: Answers, goals: Sequence[str]
    ) -> tuple[dict[str, Finding], list[str]]: ...

    def likeness(self, name: str, answer: Answer) -> Hashable: ...


class _Node(NamedTuple):
    questions: list[str]
    answers: dict[str, Answer]
    branches: dict[Hashable, "_Node | Outcome"]


def consult_rows(engine: Assessor, cases: Cases, goals: Sequence[str]) -> Iterator[Outcome]:
    """The outcome of each row's consultation.

    The same answers always lead to the same question, so the consultations form a tree, and each of
    its nodes is assessed only once.
    """
    cells = _Cells(engine, cases)
    cached = 0

    def grow(answers: dict[str, Answer]) -> _Node | Outcome:
        nonlocal cached
        findings, questions = engine.assess_ahead(answers, goals)
        cached += len(answers) + 5 * len(goals)
        return _Node(questions, answers, {}) if questions else Outcome(answers, findings)

    root = grow({})
    for case in range(len(cases)):
        if cached > MAX_CACHED and isinstance(root, _Node):
            root, cached = root._replace(branches={}), 0
        node = root
        while True:
            while isinstance(node, _Node):
                questions, answers, branches = node
                likeness = tuple([cells.likeness(question, cells[question][case]) for question in questions])
                if likeness not in branches:
                    branches[likeness] = grow(answers | {name: cells[name][case] for name in questions})
                node = branches[likeness]
            if not (unasked := cells.unasked(node, case)):
                break
            node = grow(node.answers | unasked)
        yield node


class _Cells(dict[str, Sequence[Answer]]):
    """For each input that is asked, each case's answer."""

    def __init__(self, engine: Assessor, cases: Cases) -> None:
        self.cases, self.likeness = cases, lru_cache(MAX_CACHED)(engine.likeness)
        self.columns = {column.name: column for column in cases.inputs}
        self.outliers: dict[int, list[str]] = {}  # by case, the numbers out of range, or only bounded
        for column in cases.inputs:
            low, high = map(float, column.variable.range or (-math.inf, math.inf))
            outside = np.flatnonzero((column.values < low) | (column.values > high))
            for case in {*outside.tolist(), *column.labels}:
                self.outliers.setdefault(case, []).append(column.name)

    def unasked(self, outcome: Outcome, case: int) -> dict[str, Answer]:
        """A case's cells that were not asked for but could change its findings."""
        names = [*outcome.unasked_needs]
        if outliers := self.outliers.get(case):
            findings = outcome.findings.values()
            is_proved = all(finding.status is Status.PROVED for finding in findings)
            names += [n for n in outliers if not is_proved or any(n in f.assumes for f in findings)]
        answers = {name: self[name][case] for name in names if name not in outcome.answers}
        return {name: answer for name, answer in answers.items() if answer is not None}

    def __missing__(self, name: str) -> Sequence[Answer]:
        self[name] = self.columns[name].answers() if name in self.columns else [None] * len(self.cases)
        return self[name]
