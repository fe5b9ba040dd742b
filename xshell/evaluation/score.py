"""The accuracy, proofs and questions of the consultations for a table of right answers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from xshell.cases.columns import Cases, Column
from xshell.errors import XshellError
from xshell.evaluation import metrics
from xshell.evaluation.decide import decide, is_batched
from xshell.evaluation.metrics import root_mean_square
from xshell.evaluation.prediction import encoded_verdict, predict_in_batches
from xshell.findings import Status, Value
from xshell.knowledge.answers import Answer
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Kind
from xshell.readable import readable
from xshell.text import listed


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
    if is_batched(kb):
        columns, counts, _ = predict_in_batches(kb, cases, backend)
        by_target = [[Status.GRADED if known else Status.OPEN for known in c.known.tolist()] for c in columns]
        return columns, list(zip(*by_target, strict=True)), 0, int(counts.sum())
    targets = cases.targets
    provable = [name for name, conclusion in kb.conclusions.items() if not conclusion.range]
    values, statuses, proved, questions = [], [], 0, 0
    for decision in decide(kb, cases, backend, with_ranges=False):
        findings = decision.findings
        values.append([encoded_verdict(t.variable, findings[t.name].value) for t in targets])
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
