"""An engine around any other, which adds chances and goes on after a don't-know."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import median_low
from typing import TYPE_CHECKING

import numpy as np

from xshell.chances.mixture import mixtures
from xshell.findings import Assessment, Engine, Finding, Outcome, Reason, Route, Section, Status, Value
from xshell.knowledge.answers import Answer, Answers
from xshell.knowledge.base import KnowledgeBase

if TYPE_CHECKING:
    from xshell.cases.columns import Cases

MIN_GAIN = 0.007  # in the expected Brier score, for a question of the usual cost
MAX_CACHED = 10_000
PROOF_FACTOR = 2  # on the gain of the question that would also bring a proof nearer


class ChanceEngine:
    def __init__(self, kb: KnowledgeBase, inner: Engine) -> None:
        self.kb, self.inner, self.takes_grades = kb, inner, inner.takes_grades
        self.mixtures = mixtures(kb)
        self.reads = {
            name: kb.inputs.keys() & kb.upstream(kb.unconstrained.upstream([name]) & kb.inputs.keys())
            for name in self.mixtures
        }
        usual = median_low([*map(kb.cost, kb.inputs)] or [1])
        self._costs = {name: kb.cost(name) / usual for name in kb.inputs}
        self._upstream = lru_cache(maxsize=64)(lambda *goals: kb.upstream(goals))
        self._likeness = lru_cache(maxsize=MAX_CACHED, typed=True)(inner.likeness)
        self._assessments: dict[Hashable, Assessment] = {}

    def assess(self, answers: Answers, goals: Sequence[str]) -> Assessment:
        findings, question = self._assess(answers, goals)
        return Assessment(self._all_with_chances(answers, findings), question)

    def _assess(self, answers: Answers, goals: Sequence[str]) -> tuple[dict[str, Finding], str | None]:
        """The findings, still without their chances, and the next question."""
        assessment = self._proofs(answers, goals)
        findings, question = dict(assessment.findings), assessment.question
        if blocked := [goal for goal in goals if self._is_blocked(answers, findings[goal])]:
            others = [g for g in goals if g not in blocked and findings[g].reason is Reason.UNSETTLED]
            questions = [self._proofs(answers, others).question if others else None]
            for goal in blocked:
                findings[goal], stand_in = self._ask_or_estimate(answers, findings[goal], question)
                questions.append(stand_in)
            question = next(filter(None, questions), None)
        return findings, question

    def _proofs(self, answers: Answers, goals: Sequence[str]) -> Assessment:
        """The inner engine's assessment, shared among answers that only the chances tell apart."""
        read = self._upstream(*goals)
        likenesses = frozenset((n, self._likeness(n, answer)) for n, answer in answers.items() if n in read)
        key = tuple(goals), likenesses
        if (assessment := self._assessments.get(key)) is None:
            if len(self._assessments) >= MAX_CACHED:
                self._assessments.clear()
            assessment = self._assessments[key] = self.inner.assess(answers, goals)
        return assessment

    def _is_blocked(self, answers: Answers, finding: Finding) -> bool:
        """Whether a don't-know stands in the way of a proof, and no required rule has a say."""
        name = finding.name
        if self.takes_grades or name not in self.mixtures or finding.status is Status.PROVED:
            return False
        has_blank = any(answer is None and input in self.reads[name] for input, answer in answers.items())
        is_usable = has_blank and bool(self.mixtures[name].inputs)
        return is_usable and all(fires is False for fires in self._requirements(answers, name))

    def _requirements(self, answers: Answers, name: str) -> list[Value]:
        """For each required rule on a conclusion: True if it fires, False if it cannot, and else None."""
        if not any(chain.is_required for chain in self.kb.chains.get(name, ())):
            return []
        from xshell.lowered.engine import LoweredEngine

        assert isinstance(self.inner, LoweredEngine)
        return self.inner.required_states(answers, name)

    def _ask_or_estimate(
        self, answers: Answers, finding: Finding, wanted: str | None
    ) -> tuple[Finding, str | None]:
        """The next question, if one is worth asking; or else the likely verdict."""
        name, mixture = finding.name, self.mixtures[finding.name]
        belief, costs = mixture.belief(answers), self._costs
        worth = {
            input: gain / costs[input] * (PROOF_FACTOR if input == wanted else 1)
            for input, gain in mixture.gains(belief).items()
            if input not in answers and (input == wanted or not self.kb.inputs[input].guard)
        }
        known = mixture.known(answers)
        answered = (len(known) + 1) / (len(known) + 1 + sum(answer is None for answer in answers.values()))
        question = max(worth, key=worth.__getitem__, default=None)
        is_needed = not known and finding.reason is Reason.UNSETTLED  # there is no verdict without an answer
        if question and (is_needed or worth[question] * answered >= MIN_GAIN):
            unsettled = replace(finding, status=Status.OPEN, value=None, reason=Reason.UNSETTLED, needs=())
            return unsettled, question
        if finding.reason is Reason.UNSETTLED:
            finding = self._proofs({**dict.fromkeys(self.reads[name]), **answers}, [name]).findings[name]
        if finding.status is Status.PROVED:
            return finding, None
        if not known:
            return replace(finding, reason=Reason.NOTHING_KNOWN) if finding.value is None else finding, None
        return self._likely(answers, finding), None

    def _likely(self, answers: Answers, finding: Finding) -> Finding:
        """The verdict of least expected cost, among those that the weights still allow."""
        mixture, options = self.mixtures[finding.name], self.kb.variables[finding.name].options
        possible = [v for v in (finding.value, *finding.tied, *finding.rivals) if isinstance(v, str)]
        chances = mixture.chances(mixture.belief(answers)[None], np.array([-1]))
        allowed = [not possible or value in possible for value in mixture.classes]
        place = mixture.best(chances * allowed).item()
        value = options[place] if options else bool(place)
        return Finding(
            finding.name,
            Status.LIKELY,
            value,
            Reason.ESTIMATED,
            finding.balances,
            tuple(option for option in dict.fromkeys(possible) if option != value),
            needs=tuple(sorted(finding.needs, key=lambda need: need not in answers)),
            stand_ins=tuple(n for n in mixture.known(answers) if n not in self.reads[finding.name]),
        )

    def _all_with_chances(self, answers: Answers, findings: dict[str, Finding]) -> dict[str, Finding]:
        return {name: self._with_chances(answers, finding) for name, finding in findings.items()}

    def _with_chances(self, answers: Answers, finding: Finding) -> Finding:
        if (mixture := self.mixtures.get(finding.name)) is None:
            return finding
        is_required = True in self._requirements(answers, finding.name)
        is_open = finding.value is None or is_required
        place = np.array([-1 if is_open else mixture.classes.index(finding.label)])
        is_evidence = finding.status is Status.PROVED or not finding.needs
        chances = mixture.chances(mixture.belief(answers)[None], place if is_evidence else np.array([-1]))
        pairs = zip(mixture.classes, mixture.agreeing(chances, place)[0].tolist(), strict=True)
        ranked = dict(sorted(pairs, key=lambda pair: -pair[1]))
        return replace(finding, chances=ranked, is_required=is_required)

    def assess_ahead(self, answers: Answers, goals: Sequence[str]) -> tuple[dict[str, Finding], list[str]]:
        """For a table, whose rows need their chances only at the end."""
        findings, question = self._assess(answers, goals)
        return (findings, [question]) if question else (self._all_with_chances(answers, findings), [])

    def decide_all(self, cases: "Cases", goals: Sequence[str], with_ranges: bool) -> Iterator[Outcome]:
        from xshell.neural.batch import consult_rows

        if not self.takes_grades:
            return consult_rows(self, cases, goals)

        @lru_cache(maxsize=4096)
        def with_chances(outcome: Outcome) -> Outcome:
            findings = self._all_with_chances(outcome.answers, outcome.findings)
            return Outcome(outcome.answers, findings, outcome.reasons)

        return map(with_chances, self.inner.decide_all(cases, goals, with_ranges))

    def rule(self, answers: Answers, finding: Finding) -> str | None:
        return None if finding.reason is Reason.ESTIMATED else self.inner.rule(answers, finding)

    def because(self, answers: Answers, finding: Finding) -> str:
        return finding.note if finding.reason is Reason.ESTIMATED else self.inner.because(answers, finding)

    def explain(self, answers: Answers, finding: Finding) -> list[Section]:
        if finding.reason is not Reason.ESTIMATED:
            return self.inner.explain(answers, finding)
        from xshell.chances.explanation import explain

        return explain(self, answers, finding)

    def route(self, answers: Answers, name: str, value: bool | str) -> Route | None:
        return self.inner.route(answers, name, value)

    def likeness(self, name: str, answer: Answer) -> Hashable:
        cells = (mixture.cells(name, answer) for mixture in self.mixtures.values())
        return self._likeness(name, answer), answer is None, *cells
