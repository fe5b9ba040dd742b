"""Consulting for every row of a table: decisions, predictions as columns, and their score."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.columns import Cases, Column, encode
from xshell.consultation import summarised
from xshell.engines import engine_for, is_fuzzy, verdict_engine
from xshell.errors import XshellError
from xshell.evaluation import metrics
from xshell.evaluation.metrics import root_mean_square
from xshell.findings import Engine, Finding, Outcome, Status, Value, verdict
from xshell.i18n import speaking
from xshell.knowledge.answers import Answer, Answers, write_answer
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.spelling import NUMBER
from xshell.knowledge.statements import Kind, Variable
from xshell.neural.batch import settled
from xshell.neural.network import Network
from xshell.plain.advice import Adviser
from xshell.readable import readable
from xshell.text import listed

if TYPE_CHECKING:
    from xshell.fuzzy.engine import Batch, FuzzyEngine

BLOCK_ROWS = 4096
_QUOTED = re.compile(rf"(?<![<>])(?<![<>]=) ({NUMBER.pattern})")

TextColumns = Sequence[Sequence[str]]


@readable
@dataclass(unsafe_hash=True)
class Decision:
    """The end of one row's consultation. Rows that were answered alike may have equal decisions."""

    outcome: Outcome
    row: int = field(compare=False)  # as a spreadsheet numbers it
    kb: KnowledgeBase = field(compare=False, repr=False)
    backend: str | None = field(compare=False, repr=False)
    own: tuple[tuple[str, Answer], ...] = ()  # its numbers that differ from those of the shared outcome

    @cached_property
    def engine(self) -> Engine:
        return engine_for(self.kb, self.backend)

    @property
    def answers(self) -> dict[str, Answer]:
        return self.outcome.answers | dict(self.own) if self.own else self.outcome.answers

    @property
    def findings(self) -> dict[str, Finding]:
        return self.outcome.findings

    @property
    def asked(self) -> list[str]:
        return list(self.answers)

    @cached_property
    def reasons(self) -> dict[str, str]:
        """Those of the shared outcome, but for any that quotes a number which this row does not have."""
        shared = self.outcome
        if shared.reasons is None:
            shared.reasons = {n: self._because(shared.answers, f) for n, f in self.findings.items()}
        return {
            name: self._because(self.answers, self.findings[name]) if self._is_quoted(reason) else reason
            for name, reason in shared.reasons.items()
        }

    def _because(self, answers: Answers, finding: Finding) -> str:
        with speaking("en"):  # files and JSON do not depend on the prompt's language
            return self.engine.because(answers, finding)

    def _is_quoted(self, reason: str) -> bool:
        return any(self.outcome.answers[name] in _quoted_numbers(reason) for name, _ in self.own)

    def summary(self) -> dict[str, object]:
        """What `--json` prints."""
        adviser = Adviser(self.kb, self.engine, self.answers)
        conclusions = {name: summarised(adviser, f, self.reasons[name]) for name, f in self.findings.items()}
        return {"asked": self.asked, "conclusions": conclusions}

    def cells(self) -> tuple[str, ...]:
        """Every conclusion's value, status and reason as text, then the number of questions."""
        cells = (
            cell
            for f in self.findings.values()
            for cell in ("" if f.value is None else write_answer(f.value), f.status, self.reasons[f.name])
        )
        return (*cells, str(len(self.answers)))

    def __reduce__(self) -> tuple[object, ...]:
        """Without the engine, whose caches do not pickle."""
        return Decision, (self.outcome, self.row, self.kb, self.backend, self.own)


@readable
class Decisions(list[Decision]):
    """A decision for each row of a table."""


@lru_cache(BLOCK_ROWS)
def _quoted_numbers(reason: str) -> set[float]:
    """The numbers in a reason, thresholds aside."""
    return {float(number.replace("−", "-")) for number in _QUOTED.findall(reason)}


def decide(
    kb: KnowledgeBase,
    cases: Cases,
    backend: str | None = None,
    goals: Sequence[str] = (),
    with_ranges: bool = True,
) -> Iterator[Decision]:
    """For each row, a consultation that goes on until every goal is settled."""
    goals = goals or tuple(kb.conclusions)
    if not goals:
        raise XshellError("The knowledge base concludes nothing. Declare a conclusion with `conclude`.")
    engine = engine_for(kb, backend)
    numbers = {column.name: column.values for column in cases.inputs if column.variable.range}
    for case, outcome in enumerate(engine.decide_all(cases, goals, with_ranges)):
        own = tuple(
            (name, number)
            for name, answer in outcome.answers.items()
            if isinstance(answer, float)
            and name in numbers
            and (number := numbers[name].item(case)) != answer
        )
        decision = Decision(outcome, cases.rows.item(case), kb, backend, own)
        decision.engine = engine
        yield decision


def decided_columns(kb: KnowledgeBase, cases: Cases, backend: str | None = None) -> Iterator[TextColumns]:
    """`Decision.cells` for every row, as columns, a block of consecutive rows at a time."""
    if not _is_batched(kb):
        yield from text_columns(decide(kb, cases, backend))
        return
    counts = np.arange(len(kb.inputs) + 1).astype(str).astype(object)
    for batch in _batches(kb, cases, backend, with_ranges=True):
        columns = [column for name in kb.conclusions for column in batch.cells(name)]
        yield [*columns, counts[batch.questions].tolist()]


def text_columns(decisions: Iterable[Decision]) -> Iterator[TextColumns]:
    """The same, from decisions that are already made."""
    rows = map(lru_cache(BLOCK_ROWS)(Decision.cells), decisions)
    while block := list(islice(rows, BLOCK_ROWS)):
        yield list(zip(*block, strict=True))


def typed_columns(decisions: Sequence[Decision]) -> dict[str, Sequence[object]]:
    """For a data frame: every conclusion's value, status, chance and reason, then the questions."""
    columns: dict[str, Sequence[object]] = {}
    for name in decisions[0].findings:
        findings = [decision.findings[name] for decision in decisions]
        columns[name] = [finding.value for finding in findings]
        columns[f"{name} status"] = [finding.status.value for finding in findings]
        if any(finding.chances for finding in findings):
            columns[f"{name} chance"] = [f.chances.get(write_answer(f.value)) for f in findings]
        columns[f"{name} because"] = [decision.reasons[name] for decision in decisions]
    heading = "questions"
    while heading in columns:
        heading += " again"
    return columns | {heading: [len(decision.answers) for decision in decisions]}


def _is_batched(kb: KnowledgeBase) -> bool:
    """Whether its engine gives whole columns, which is much faster than a decision for each row."""
    return kb.model != "neural" and bool(kb.conclusions) and not kb.needs_lowering


def _batches(kb: KnowledgeBase, cases: Cases, backend: str | None, with_ranges: bool) -> Iterator["Batch"]:
    return cast("FuzzyEngine", verdict_engine(kb, backend)).batches(cases, tuple(kb.conclusions), with_ranges)


def sample_decisions(kb: KnowledgeBase, cases: Cases, max_answers: float) -> Iterator[Decision]:
    """The first rows' decisions, until the distinct consultations among them have taken so many answers."""
    seen = set[Outcome]()
    for decision in decide(kb, cases, with_ranges=False):
        yield decision
        if decision.outcome not in seen and max_answers < math.inf:
            seen.add(decision.outcome)
            max_answers -= len(decision.answers)
        if max_answers < 0:
            return


class Predictions(NamedTuple):
    columns: list[Column]  # one for each target; NaN where it is open
    questions: Floats  # asked in each case; NaN where they were not counted
    covered: Flags  # the cases that were predicted at all

    @classmethod
    def empty(cls, cases: Cases) -> "Predictions":
        columns = [Column.unknown(target.variable, len(cases)) for target in cases.targets]
        return cls(columns, np.full(len(cases), np.nan), np.zeros(len(cases), bool))

    def on_covered(self, cases: Cases) -> tuple[list[Column], list[Column]]:
        """The targets and their predictions, in the covered cases alone."""
        return [t.subset(self.covered) for t in cases.targets], [c.subset(self.covered) for c in self.columns]


def predict(
    kb: KnowledgeBase, cases: Cases, backend: str | None = None, max_answers: float = math.inf
) -> Predictions:
    """What a consultation concludes of each of the cases' targets.

    To save time, a neural base counts the questions only of a random sample of cases, as far as
    `max_answers` goes. The other cases are given all their answers at once, with the same conclusions.
    """
    if _is_batched(kb):
        return _predict_in_batches(kb, cases, backend)
    is_sampled = max_answers < math.inf and backend != "fuzzy"
    order = np.random.default_rng(0).permutation(len(cases)) if is_sampled else np.arange(len(cases))
    found = Predictions.empty(cases)

    def record(case: int, findings: Mapping[str, Finding]) -> None:
        found.covered[case] = True
        for column in found.columns:
            column.values[case] = _encoded(column.variable, findings[column.name].value)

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


def _predict_in_batches(kb: KnowledgeBase, cases: Cases, backend: str | None) -> Predictions:
    found, rows = Predictions.empty(cases), slice(0, 0)
    for batch in _batches(kb, cases, backend, with_ranges=False):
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


def _encoded(variable: Variable, value: Value) -> float:
    return encode(variable, value if variable.kind is Kind.NUMBER else verdict(value))


class Miss(NamedTuple):
    row: int
    name: str
    expected: Answer
    found: Value
    status: Status


@readable
@dataclass(frozen=True)
class Score:
    """A case is right when all of its yes/no and choice conclusions are; an open one is not."""

    cases: int
    judged: int  # cases that have a yes/no or choice answer to compare with
    right: int
    proved: int  # cases in which every yes/no and choice conclusion is proved
    questions: int
    confusion: dict[str, Counter[tuple[Answer, Answer]]]  # expected, found
    errors: dict[str, list[float]]  # the residuals of each number conclusion
    misses: list[Miss]
    inputs: int  # the questions that could be asked
    can_prove: bool  # false under a fuzzy engine

    @property
    def accuracy(self) -> float | None:
        return self.right / self.judged if self.judged else None

    @property
    def rmse(self) -> float | None:
        return root_mean_square([error for errors in self.errors.values() for error in errors])

    @property
    def mean_questions(self) -> float:
        return self.questions / max(self.cases, 1)

    @property
    def share_proved(self) -> float:
        return self.proved / max(self.cases, 1)

    def summary(self) -> dict[str, object]:
        """What `--json` prints."""
        confusion = {
            name: [{"expected": pair[0], "found": pair[1], "cases": count} for pair, count in counts.items()]
            for name, counts in self.confusion.items()
        }
        summary = {
            "cases": self.cases,
            "accuracy": self.accuracy,
            "rmse": self.rmse,
            "proved": self.share_proved,
            "mean_questions": self.mean_questions,
            "confusion": confusion,
            "wrong": [miss._asdict() for miss in self.misses],
        }
        return {key: figure for key, figure in summary.items() if figure is not None}


def score(kb: KnowledgeBase, cases: Cases, backend: str | None = None) -> Score:
    """Consult for each row, and compare the conclusions with the table's right answers."""
    targets = [t for t in cases.targets if t.name in kb.conclusions and t.known.any()]
    if kb.conclusions and not targets:
        raise XshellError(
            f"{cases.source} gives no right answer to compare with. It needs a column named "
            f"{listed(kb.conclusions, 'or')}; `decide` works without one."
        )
    columns, statuses, proved, questions = _consulted(kb, replace(cases, targets=tuple(targets)), backend)
    pairs, matches = list(zip(targets, columns, strict=True)), metrics.exact_matches(targets, columns)
    residuals = {t.name: metrics.residuals(t, found).tolist() for t, found in pairs if metrics.is_number(t)}
    return Score(
        len(cases),
        len(matches),
        int(matches.sum()),
        proved,
        questions,
        {t.name: metrics.confusion(t, found) for t, found in pairs if not metrics.is_number(t)},
        {name: own for name, own in residuals.items() if own},
        list(_misses(cases, pairs, statuses)),
        len(kb.inputs),
        kb.model == "neural" and backend != "fuzzy",
    )


def _consulted(
    kb: KnowledgeBase, cases: Cases, backend: str | None
) -> tuple[list[Column], Sequence[Sequence[Status]], int, int]:
    """The targets' predictions, their statuses by case, the cases that are proved, and all the questions."""
    if _is_batched(kb):
        columns, counts, _ = _predict_in_batches(kb, cases, backend)
        by_target = [[Status.GRADED if known else Status.OPEN for known in c.known.tolist()] for c in columns]
        return columns, list(zip(*by_target, strict=True)), 0, int(counts.sum())
    targets = cases.targets
    provable = [name for name, conclusion in kb.conclusions.items() if not conclusion.range]
    values, statuses, proved, questions = [], [], 0, 0
    for decision in decide(kb, cases, backend, with_ranges=False):
        findings = decision.findings
        values.append([_encoded(t.variable, findings[t.name].value) for t in targets])
        statuses.append([findings[t.name].status for t in targets])
        proved += bool(provable) and all(findings[name].status is Status.PROVED for name in provable)
        questions += len(decision.answers)
    columns = [Column(t.variable, own) for t, own in zip(targets, np.array(values, float).T, strict=True)]
    return columns, statuses, proved, questions


def _misses(
    cases: Cases, pairs: list[tuple[Column, Column]], statuses: Sequence[Sequence[Status]]
) -> Iterator[Miss]:
    """The wrong or open classes and the open numbers, row by row."""
    is_missed = [
        t.known & ~found.known if metrics.is_number(t) else metrics.misclassified(t, found)
        for t, found in pairs
    ]
    for case, place in np.argwhere(np.transpose(is_missed)).tolist():
        target, found = pairs[place]
        expected = target.answer(target.values[case])
        if target.variable.kind is Kind.YESNO:
            expected = bool(target.values[case] > 0)  # even if it is a grade
        value = cast(Value, found.answer(found.values[case]))
        yield Miss(int(cases.rows[case]), target.name, expected, value, statuses[case][place])
