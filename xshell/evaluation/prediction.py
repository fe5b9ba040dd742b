"""Every row's verdicts and chances as arrays, with no reasons."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xshell.arrays import Flags, Floats
from xshell.cases.columns import Cases, Column, encode
from xshell.chances.mixture import mixtures
from xshell.engines import engine_for, is_fuzzy
from xshell.errors import XshellError
from xshell.evaluation.decide import batches, decide, is_batched, sample_decisions
from xshell.findings import Finding, Status, Value, verdict
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Kind, Variable
from xshell.neural.batch import settled
from xshell.neural.network import Network


class PredictedTargets(NamedTuple):
    columns: list[Column]  # one for each target; NaN where it is open
    questions: Floats  # asked in each case; NaN where they were not counted
    covered: Flags  # the cases that were predicted at all

    @classmethod
    def empty(cls, cases: Cases) -> "PredictedTargets":
        columns = [Column.unknown(target.variable, len(cases)) for target in cases.targets]
        return cls(columns, np.full(len(cases), np.nan), np.zeros(len(cases), bool))

    def on_covered(self, cases: Cases) -> tuple[list[Column], list[Column]]:
        """The targets and their predictions, in the covered cases alone."""
        return [t.subset(self.covered) for t in cases.targets], [c.subset(self.covered) for c in self.columns]


def predict(
    kb: KnowledgeBase, cases: Cases, backend: str | None = None, max_answers: float = math.inf
) -> PredictedTargets:
    """What a consultation concludes of each of the cases' targets.

    To save time, a neural base counts the questions only of a random sample of cases, as far as
    `max_answers` goes. The other cases are given all their answers at once, with the same conclusions.
    """
    if is_batched(kb):
        return predict_in_batches(kb, cases, backend)
    is_sampled = max_answers < math.inf and backend != "fuzzy"
    order = np.random.default_rng(0).permutation(len(cases)) if is_sampled else np.arange(len(cases))
    found = PredictedTargets.empty(cases)

    def record(case: int, findings: Mapping[str, Finding]) -> None:
        found.covered[case] = True
        for column in found.columns:
            column.values[case] = encoded_verdict(column.variable, findings[column.name].value)

    decisions = (
        sample_decisions(kb, cases.subset(order), max_answers)
        if is_sampled
        else decide(kb, cases, backend, with_ranges=False)
    )
    for case, decision in zip(order, decisions, strict=False):
        record(case, decision.findings)
        found.questions[case] = len(decision.answers)
    if len(rest := np.flatnonzero(~found.covered)):
        unasked = cases.subset(rest)
        for column in found.columns:
            column.values[rest] = settled_column(kb, unasked, column.name).values
        found.covered[rest] = np.all([column.known[rest] for column in found.columns], axis=0)
    rest = np.flatnonzero(~found.covered)
    for case, findings in zip(rest.tolist(), _final_findings(kb, cases.subset(rest)), strict=True):
        record(case, findings)
    return found


def is_columnar(kb: KnowledgeBase, name: str, backend: str | None = None) -> bool:
    """Whether a conclusion is just what its network gives, with no formula, `any of` or required rule."""
    lowered = kb.lowered
    special = {*lowered.members, *lowered.computed, *lowered.policies}
    return not is_fuzzy(kb, backend) and special.isdisjoint([name, *kb.core.upstream([name])])


def settled_column(kb: KnowledgeBase, cases: Cases, name: str, backend: str | None = None) -> Column:
    """A conclusion in the rows where one pass through its network settles it, and NaN in the others."""
    if not is_columnar(kb, name, backend):
        return Column.unknown(kb.variables[name], len(cases))
    return Column(kb.variables[name], settled(Network(kb.core, [name]), name, cases))


def predict_in_batches(kb: KnowledgeBase, cases: Cases, backend: str | None) -> PredictedTargets:
    found, rows = PredictedTargets.empty(cases), slice(0, 0)
    for batch in batches(kb, cases, backend, with_ranges=False):
        rows = slice(rows.stop, rows.stop + len(batch.questions))
        found.questions[rows], found.covered[rows] = batch.questions, True
        for column in found.columns:
            values = batch.values(column.name)
            if column.variable.kind is Kind.YESNO:  # a degree counts as yes above one half
                values = np.select([values > 0.5, values <= 0.5], [1, -1], np.nan)
            column.values[rows] = values
    return found


def _final_findings(kb: KnowledgeBase, cases: Cases) -> Iterator[Mapping[str, Finding]]:
    """Each case's findings from all its answers at once; by consulting, if blanks make the order matter."""
    if not len(cases):
        return
    engine, goals = engine_for(kb), [target.name for target in cases.targets]
    at_once: list[Mapping[str, Finding] | None] = []
    for case in range(len(cases)):
        cells = cases.answers(case)
        answers = {name: cells.get(name) for name in kb.inputs}
        if has_blank := None in answers.values():  # which may keep a guarded question from being asked
            answers = {name: answer for name, answer in answers.items() if not kb.inputs[name].guard}
        findings = engine.assess(answers, goals).findings
        is_final = not has_blank or all(finding.status is Status.PROVED for finding in findings.values())
        at_once.append(findings if is_final else None)
    consulted = decide(kb, cases.subset(np.array([found is None for found in at_once])))
    for found in at_once:
        yield found or next(consulted).findings


def encoded_verdict(variable: Variable, value: Value) -> float:
    return encode(variable, value if variable.kind is Kind.NUMBER else verdict(value))


class Prediction(NamedTuple):
    """One conclusion, in every row."""

    values: NDArray[Any]  # an option, True or False, and None where it is open; or a number, and NaN
    classes: tuple[str | bool, ...]  # none for a number
    chances: Floats | None  # [rows, classes], if the conclusion was learned with them


class Verdicts(NamedTuple):
    column: Column
    is_guess: Flags  # the rows with blanks that bounds do not settle


class Predictor:
    def __init__(self, kb: KnowledgeBase, backend: str | None = None) -> None:
        if not kb.conclusions:
            raise XshellError("The knowledge base concludes nothing. Declare a conclusion with `conclude`.")
        self.kb, self.backend, self.mixtures = kb, backend, mixtures(kb)

    def predictions(self, cases: Cases) -> dict[str, Prediction]:
        return {found.column.name: self._prediction(cases, found) for found in self.verdicts(cases)}

    def _prediction(self, cases: Cases, verdicts: Verdicts) -> Prediction:
        column = verdicts.column
        if column.variable.kind is Kind.NUMBER:
            return Prediction(column.values, (), None)
        classes = column.variable.values
        values = np.array([*classes, None], object)[column.classes]
        return Prediction(values, classes, self.chances(cases, verdicts))

    def chances(self, cases: Cases, verdicts: Verdicts) -> Floats | None:
        """[rows, classes]. A guess is no evidence, as it may come from these very chances."""
        if (mixture := self.mixtures.get(verdicts.column.name)) is None:
            return None
        places = verdicts.column.classes
        chances, _ = mixture.predict(cases.inputs, np.where(verdicts.is_guess, -1, places))
        return mixture.agreeing(chances, places)

    def verdicts(self, cases: Cases) -> list[Verdicts]:
        """Each conclusion's: by bounds; in rows with blanks, by its chances; else row by row."""
        columns = [settled_column(self.kb, cases, name, self.backend) for name in self.kb.conclusions]
        found = [Verdicts(column, ~column.known & self._has_blank(cases, column.name)) for column in columns]
        left = [~own.column.known for own in found]
        for (column, is_guess), is_left in zip(found, left, strict=True):
            if column.name in self.mixtures and is_columnar(self.kb, column.name, self.backend):
                column.values[is_guess] = self._likely(cases.subset(np.flatnonzero(is_guess)), column)
                is_left &= ~is_guess
        if len(rows := np.flatnonzero(np.any(left, axis=0))):
            rest = replace(cases, targets=tuple(columns)).subset(rows)
            consulted = predict(self.kb, rest, self.backend, max_answers=0).columns
            for column, is_left, own in zip(columns, left, consulted, strict=True):
                column.values[is_left] = own.values[is_left[rows]]
        return found

    def _has_blank(self, cases: Cases, name: str) -> Flags:
        """Whether each row lacks an answer that a conclusion rests on."""
        known = {column.name: column for column in cases.inputs}
        has_blank = np.zeros(len(cases), bool)
        for source in self.kb.upstream([name]) & self.kb.inputs.keys():
            has_blank |= np.isnan(known[source].values) if source in known else True
        return has_blank

    def _likely(self, cases: Cases, column: Column) -> Floats:
        """The verdicts of least expected cost, encoded as in the column."""
        _, places = self.mixtures[column.name].predict(cases.inputs, np.full(len(cases), -1))
        return np.where(places < 0, np.nan, places if column.variable.options else 2 * places - 1)
