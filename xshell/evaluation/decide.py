"""Consulting for every row of a table, and the decisions as columns."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, cast

import numpy as np

from xshell.cases.columns import Cases
from xshell.consultation import summarised
from xshell.engines import engine_for, verdict_engine
from xshell.errors import XshellError
from xshell.findings import Engine, Finding, Outcome
from xshell.i18n import speaking
from xshell.knowledge.answers import Answer, Answers, write_answer
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.spelling import NUMBER
from xshell.plain.advice import Adviser
from xshell.readable import readable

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
    if not is_batched(kb):
        yield from text_columns(decide(kb, cases, backend))
        return
    counts = np.arange(len(kb.inputs) + 1).astype(str).astype(object)
    for batch in batches(kb, cases, backend, with_ranges=True):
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


def is_batched(kb: KnowledgeBase) -> bool:
    """Whether its engine gives whole columns, which is much faster than a decision for each row."""
    return kb.model != "neural" and bool(kb.conclusions) and not kb.needs_lowering


def batches(kb: KnowledgeBase, cases: Cases, backend: str | None, with_ranges: bool) -> Iterator["Batch"]:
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
