"""The engine for a lowered knowledge base: it translates answers into the core, and findings back."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from typing import TYPE_CHECKING

from xshell.findings import (
    Assessment,
    Engine,
    Finding,
    KnownUnknown,
    Outcome,
    Reason,
    Route,
    Section,
    Status,
    Value,
    verdict,
)
from xshell.knowledge.answers import MAX_NUMBER, Answer, Answers, all_answers
from xshell.knowledge.base import KnowledgeBase
from xshell.lowered.requirements import enforced
from xshell.lowered.translation import Number, Translation, Translator
from xshell.neural.engine import NeuralEngine

if TYPE_CHECKING:
    from xshell.cases.columns import Cases
    from xshell.lowered.explanation import Explainer

MAX_COMPLETIONS = 512  # of the inputs to formulas, up to which each is tried for a proof


class LoweredEngine:
    def __init__(self, kb: KnowledgeBase, inner: Engine, crisp: NeuralEngine | None) -> None:
        """`inner` runs `kb.core`, and so does `crisp` unless that is a fuzzy system."""
        self.kb, self.lowered, self.inner, self.crisp = kb, kb.lowered, inner, crisp
        self.takes_grades = inner.takes_grades
        self.has_guards = any(ask.guard for ask in kb.inputs.values())
        self.translator = Translator(kb, crisp)
        self.upstream = cache(lambda goal: kb.upstream([goal]))
        bare = (c.name for c in kb.core.conditions() if not c.comparison and c.name in kb.inputs)
        self._weighted_wholes = [name for name in dict.fromkeys(bare) if kb.inputs[name].is_whole]
        self.operands = {source for name in self.lowered.computed for source in self.translator.sources[name]}
        self._read_by_formulas = kb.upstream(self.operands & kb.variables.keys())

    def is_direct(self, goals: Sequence[str]) -> bool:
        """Whether the core's findings are these goals' own, as where a base has only scores and chains."""
        is_indirect = (
            self.lowered.computed or self.lowered.members or self.lowered.policies or self._weighted_wholes
        )
        return not (is_indirect or any(self.kb.variables[goal].range for goal in goals))

    def assess(self, answers: Answers, goals: Sequence[str]) -> Assessment:
        if self.is_direct(goals):
            return self.inner.assess(answers, goals)
        translation = self.translator.translate(answers, goals)
        core = self._assess_core(translation, self._core_names(goals))
        findings, sources = {}, []
        for goal in goals:
            finding, own = self._finding(translation, goal, core.findings)
            if finding.status is Status.PROVED or (self.takes_grades and finding.value is not None):
                finding = self._with_assumptions(answers, translation, finding)
            elif proved := self._by_completions(answers, translation, goal):
                finding, own = proved, []
            findings[goal] = finding
            sources += own
        question = self._question(translation, core, sources)
        for goal in () if question else (g for g in goals if findings[g].reason is Reason.UNSETTLED):
            # Assessed together, a name counts as unsettled while a question that it reads bears on another.
            apart = {n: self._assess_core(translation, [n]).findings[n] for n in self._core_names([goal])}
            findings[goal] = self._finding(translation, goal, apart)[0]
        return Assessment(findings, question)

    def _core_names(self, goals: Sequence[str]) -> list[str]:
        """The conclusions of the core from which the goals' findings are made."""
        names = [goal for goal in goals if goal not in self.lowered.computed]
        for policy in filter(None, map(self.lowered.policies.get, goals)):
            names += [*policy.flags, *policy.bases.values()]
        return names

    def _assess_core(self, translation: Translation, names: Iterable[str]) -> Assessment:
        names = list(dict.fromkeys(names))
        return self.inner.assess(translation.answers, names) if names else Assessment({}, None)

    def _finding(
        self, translation: Translation, goal: str, core: Mapping[str, Finding]
    ) -> tuple[Finding, list[str]]:
        """A goal's finding, and the names of the core that can still change it."""
        if goal in self.lowered.computed:
            return _number(goal, translation.numbers[goal]), [goal]
        finding, sources = core[goal], [goal]
        if policy := self.lowered.policies.get(goal):
            finding, sources = enforced(self.kb.variables[goal], policy, core, self.takes_grades)
        return self._as_written(translation, finding), sources

    def _assess_goal(self, translation: Translation, goal: str) -> Finding:
        core = self._assess_core(translation, self._core_names([goal]))
        return self._finding(translation, goal, core.findings)[0]

    def _question(self, translation: Translation, core: Assessment, sources: list[str]) -> str | None:
        """The next question for `sources`. The core is assessed again if its goals were others."""
        concluded = [name for name in sources if name not in self.lowered.computed]
        if set(concluded) != core.findings.keys():
            core = self._assess_core(translation, concluded)
        names = [core.question, *(name for name in sources if name in self.lowered.computed)]
        return next(filter(None, (self.translator.question(translation, name) for name in names)), None)

    def _as_written(self, translation: Translation, finding: Finding) -> Finding:
        """A finding of the core, in terms of the questions that a person is asked."""
        name = finding.name
        if failure := translation.failure(finding.needs):
            return _number(name, Number(None, failure=failure))
        if self.kb.variables[name].range and finding.range and finding.range[0] == finding.range[1]:
            return Finding(name, Status.GRADED, finding.range[0])
        needs = self.translator.inputs(translation, finding.needs)
        is_total = bool(self.kb.variables[name].range) and name in self.kb.scores
        if is_total and needs and not self.kb.frequencies:
            total = replace(self.translator.number(translation, name), needs=needs)
            return _with_balance(_number(name, total))
        if is_total and finding.reason is Reason.UNSETTLED:
            ends = self.translator.number(translation, name).interval or ()
            finding = _with_balance(replace(finding, range=(float(min(ends)), float(max(ends)))))
        is_rounding = bool(finding.needs) and not needs
        if is_rounding and finding.status is not Status.GRADED:
            finding = replace(finding, reason=Reason.ROUNDING)
        assumes = tuple(name for name in finding.assumes if name in self.kb.inputs)
        return replace(finding, needs=needs, assumes=assumes, range=None if is_rounding else finding.range)

    def _unknown(self, translation: Translation, goal: str) -> list[str]:
        """The unknown inputs that reach a goal through formulas, or as whole numbers in a sum."""
        numbers = (translation.numbers[name] for name in self.translator.order(goal))
        summed = (name for name in self._weighted_wholes if name in self.upstream(goal))
        unknown = (name for name in summed if not isinstance(translation.answers.get(name), float))
        return list(dict.fromkeys([*(need for number in numbers for need in number.needs), *unknown]))

    def _with_assumptions(self, answers: Answers, translation: Translation, finding: Finding) -> Finding:
        """The finding, with the unknown numbers whose ranges it assumes through a formula."""
        goal = finding.name
        if finding.needs or not self.translator.order(goal):
            return finding
        read = self.upstream(goal) & self._read_by_formulas
        numbers = (name for name, ask in self.kb.inputs.items() if name in read and ask.range)
        unknown = [name for name in numbers if not isinstance(answers.get(name), float)]
        if not unknown:
            return finding
        unbounded = self._assess_goal(self.translator.translate(answers, [goal], in_range=False), goal)
        if (unbounded.status, unbounded.value, unbounded.needs) == (finding.status, finding.value, ()):
            return finding
        return replace(finding, assumes=tuple(dict.fromkeys([*finding.assumes, *unknown])))

    def _by_completions(self, answers: Answers, translation: Translation, goal: str) -> Finding | None:
        """A proof by trying every value of the unknown inputs, where interval arithmetic is too loose."""
        asks = [self.kb.inputs[name] for name in self._unknown(translation, goal)]
        if not asks or self.kb.variables[goal].range or self.kb.model != "neural":
            return None
        domains = [all_answers(ask, answers.get(ask.name), MAX_COMPLETIONS) for ask in asks]
        if not 0 < math.prod(map(len, domains)) <= MAX_COMPLETIONS:
            return None
        found: list[Finding] = []
        cases = list(product(*domains))
        for case in [cases.pop(), *cases]:  # the extremes first, as they are the likeliest to differ
            completed = {**answers, **{ask.name: answer for ask, answer in zip(asks, case, strict=True)}}
            own = self.translator.translate(completed, [goal])
            found.append(last := self._with_assumptions(completed, own, self._assess_goal(own, goal)))
            is_decided = last.status in (Status.PROVED, Status.GRADED) and not last.needs
            if not is_decided or last.value != found[0].value:
                return None
        assumes = [*(ask.name for ask in asks if ask.range), *(name for f in found for name in f.assumes)]
        return replace(found[0], balances=(), assumes=tuple(dict.fromkeys(assumes)))

    def assess_ahead(self, answers: Answers, goals: Sequence[str]) -> tuple[dict[str, Finding], list[str]]:
        if self.is_direct(goals) and isinstance(self.inner, NeuralEngine):
            return self.inner.assess_ahead(answers, goals)
        assessment = self.assess(answers, goals)
        return assessment.findings, [assessment.question] if assessment.question else []

    def decide_all(self, cases: "Cases", goals: Sequence[str], with_ranges: bool) -> Iterator[Outcome]:
        from xshell.neural.batch import consult_rows

        if self.is_direct(goals):
            return self.inner.decide_all(cases, goals, with_ranges)
        return consult_rows(self, cases, goals)

    def required_states(self, answers: Answers, name: str) -> list[Value]:
        """For each required rule on a conclusion: True if it fires, False if it cannot, and else None."""
        flags = self.lowered.policies[name].flags
        core = self.inner.assess(self.translator.translate(answers, [name]).answers, flags)
        return [verdict(core.findings[flag].value) for flag in flags]

    def explainer(self, answers: Answers, name: str) -> "Explainer":
        from xshell.lowered.explanation import Explainer  # not needed for the first question

        return Explainer(self, answers, name)

    def rule(self, answers: Answers, finding: Finding) -> str | None:
        return self.explainer(answers, finding.name).rule(finding)

    def because(self, answers: Answers, finding: Finding) -> str:
        return self.explainer(answers, finding.name).because(finding)

    def explain(self, answers: Answers, finding: Finding) -> list[Section]:
        return self.explainer(answers, finding.name).explain(finding)

    def route(self, answers: Answers, name: str, value: bool | str) -> Route | None:
        from xshell.lowered.why_not import route

        return route(self, answers, name, value)

    def likeness(self, name: str, answer: Answer) -> Hashable:
        is_exact = name in self.operands or self.kb.inputs[name].is_any_of
        return answer if is_exact else self.inner.likeness(name, answer)


def _with_balance(finding: Finding) -> Finding:
    """With KNOWN and UNKNOWN: the middle of the totals still possible, and half their spread."""
    if not finding.range:
        return finding
    low, high = finding.range
    return replace(finding, balances=(KnownUnknown(None, (low + high) / 2, (high - low) / 2),))


def _number(name: str, number: Number) -> Finding:
    """A formula or a score has a value once it is exact, and until then a range."""
    if number.failure:
        return Finding(name, Status.OPEN, reason=Reason.NO_VALUE, about=dict([number.failure]))
    ends = number.interval and (float(number.interval.low), float(number.interval.high))
    if ends and not number.needs:
        return Finding(name, Status.GRADED, float(f"{sum(ends) / 2:.15g}"))
    ends = ends if ends and max(map(abs, ends)) < MAX_NUMBER else None
    if number.question:
        return Finding(name, Status.OPEN, reason=Reason.UNSETTLED, range=ends)
    return Finding(name, Status.OPEN, needs=number.needs, range=ends)
