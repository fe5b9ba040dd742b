"""Consulting for every row of a table, sharing the work among rows that are answered alike."""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from xshell.cases.columns import Cases
from xshell.findings import Finding, Outcome, Status
from xshell.knowledge.answers import Answer, Answers

MAX_CACHED = 200_000  # findings and answers held in the tree of consultations


class Assessor(Protocol):
    """What this module needs of the neural or the graded engine."""

    def assess_ahead(
        self, answers: Answers, goals: Sequence[str]
    ) -> tuple[dict[str, Finding], list[str]]: ...

    def likeness(self, name: str, answer: Answer) -> Hashable: ...


class _Fork(NamedTuple):
    questions: list[str]
    answers: dict[str, Answer]
    branches: dict[Hashable, "_Fork | Outcome"]


def consult_rows(engine: Assessor, cases: Cases, goals: Sequence[str]) -> Iterator[Outcome]:
    """The end of each row's consultation.

    The same answers always lead to the same question, so the consultations form a tree, and each of
    its forks is assessed only once.
    """
    cells = _Cells(engine, cases)
    cached = 0

    def grow(answers: dict[str, Answer]) -> _Fork | Outcome:
        nonlocal cached
        findings, questions = engine.assess_ahead(answers, goals)
        cached += len(answers) + 5 * len(goals)
        return _Fork(questions, answers, {}) if questions else Outcome(answers, findings)

    root = grow({})
    for case in range(len(cases)):
        if cached > MAX_CACHED and isinstance(root, _Fork):
            root, cached = root._replace(branches={}), 0
        node = root
        while True:
            while isinstance(node, _Fork):
                questions, answers, branches = node
                likeness = tuple([cells.likeness(question, cells[question][case]) for question in questions])
                if likeness not in branches:
                    branches[likeness] = grow(answers | {name: cells[name][case] for name in questions})
                node = branches[likeness]
            if not (unasked := cells.overlooked(node, case)):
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

    def overlooked(self, outcome: Outcome, case: int) -> dict[str, Answer]:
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
