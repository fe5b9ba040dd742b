"""From a person's answers to those of the core: options of `any of` questions, and formulas' values."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from functools import cache
from graphlib import TopologicalSorter

from xshell.knowledge.answers import Answer, Answers, Bound, Selection, is_graded
from xshell.knowledge.base import KnowledgeBase, reachable
from xshell.knowledge.formulas import names_in
from xshell.knowledge.frequencies import interval
from xshell.knowledge.intervals import EVERYTHING, Interval, NoValue, compare, evaluate
from xshell.knowledge.lowering import member
from xshell.knowledge.statements import Ask
from xshell.neural.engine import NeuralEngine
from xshell.text import decimal


@dataclass(frozen=True)
class Number:
    """The interval that a number lies in, given the answers so far."""

    interval: Interval | None  # None where it may have no value
    needs: tuple[str, ...] = ()  # the unknown inputs that can move it
    question: str | None = None  # the next of them to ask
    failure: tuple[str, str] | None = None  # the formula that has no value, and the cause


@dataclass
class Translation:
    answers: dict[str, Answer]  # to the core's inputs
    numbers: dict[str, Number] = field(default_factory=dict)  # each computed input, and all that it reads

    def failure(self, names: Iterable[str]) -> tuple[str, str] | None:
        """The first formula behind these names that has no value, and the cause."""
        return next(filter(None, (self.numbers[n].failure for n in names if n in self.numbers)), None)


class Translator:
    def __init__(self, kb: KnowledgeBase, crisp: NeuralEngine | None) -> None:
        """`crisp` bounds the scores and settles the guards that formulas read; a fuzzy system has none."""
        self.kb, self.lowered, self.crisp = kb, kb.lowered, crisp
        self.sources = dict(kb.core.sources)
        for name, computed in self.lowered.computed.items():
            read = list(names_in(computed.formula))
            guards = filter(None, map(self.lowered.guards.get, read))
            self.sources[name] = [*self.sources[name], *read, *guards]
        for name, policy in self.lowered.policies.items():  # in a fuzzy system, no rule reads these
            self.sources[name] = [*self.sources[name], *policy.flags]
        for name in kb.scores:  # `how` also shows the lines that lowering found to be constant
            self.sources[name] = [*self.sources[name], *filter(self.sources.__contains__, kb.sources[name])]
        self.order = cache(self._order)
        thresholds: dict[str, set[Decimal]] = {name: set() for name in self.lowered.computed}
        self.bare = set()
        for condition in (c for c in kb.core.conditions() if c.name in thresholds):
            if condition.comparison:
                thresholds[condition.name].add(condition.threshold)
            elif crisp:
                self.bare.add(condition.name)
        self.thresholds = {name: sorted(found) for name, found in thresholds.items()}

    def _order(self, *goals: str) -> list[str]:
        """The computed inputs that goals rest on, each after those that it reads."""
        found = reachable(self.sources, goals)
        graph = {name: sources for name, sources in self.sources.items() if name in found}
        return [name for name in TopologicalSorter(graph).static_order() if name in self.lowered.computed]

    def translate(self, answers: Answers, goals: Iterable[str], in_range: bool = True) -> Translation:
        """Without `in_range`, an unknown number may lie outside its range."""
        translation = Translation({})
        for name, answer in answers.items():
            ask = self.kb.inputs.get(name)  # None for an option of `any of`, answered on its own
            if ask and ask.is_any_of:
                for option in ask.options:
                    is_chosen = option in answer if isinstance(answer, Selection) else None
                    translation.answers[member(name, option)] = is_chosen
            else:
                translation.answers[name] = answer
        for name in self.order(*goals):
            formula, comparison = self.lowered.computed[name]
            for source in names_in(formula):
                if source not in translation.numbers:
                    translation.numbers[source] = self.number(translation, source, in_range)
            number = translation.numbers[name] = self._computed(translation, name)
            answer = self._answer(name, number, comparison)
            if answer is not None or not number.question:
                translation.answers[name] = answer
        return translation

    def number(self, translation: Translation, name: str, in_range: bool = True) -> Number:
        """An input, a score or a neuron's number."""
        if ask := self.kb.inputs.get(name):
            number = _given(ask, translation.answers, in_range)
            return self._guarded(translation, number, self.lowered.guards[name]) if ask.guard else number
        assert self.crisp
        answers = self.crisp_answers(translation)
        assessment = self.crisp.assess(answers, [name])
        needs = assessment.findings[name].needs or ((assessment.question,) if assessment.question else ())
        low, high = self.crisp.bounds(answers, name, in_range)
        return Number(
            Interval.of(decimal(low), decimal(high)),
            self.inputs(translation, needs),
            self.question(translation, assessment.question),
            translation.failure(needs),
        )

    def _guarded(self, translation: Translation, number: Number, guard: str) -> Number:
        """A number whose question does not apply is 0, as it is in a sum."""
        assert self.crisp and number.interval
        assessment = self.crisp.assess(self.crisp_answers(translation), [guard])
        finding, question = assessment.findings[guard], self.question(translation, assessment.question)
        if finding.value is not None:
            return number if finding.value else Number(Interval.of(0))
        needs = (*self.inputs(translation, finding.needs), *filter(None, [question]), *number.needs)
        return Number(Interval.of(*number.interval, 0), needs, question)

    def crisp_answers(self, translation: Translation) -> Answers:
        inputs = self.kb.core.inputs
        return {name: None if is_graded(inputs[name], a) else a for name, a in translation.answers.items()}

    def _computed(self, translation: Translation, name: str) -> Number:
        formula = self.lowered.computed[name].formula
        read = {source: translation.numbers[source] for source in names_in(formula)}
        if failure := translation.failure(read):
            return Number(None, failure=failure)
        needs = tuple(dict.fromkeys(need for number in read.values() for need in number.needs))
        questions = (number.question for number in read.values() if number.question)
        unsettled = Number(None, needs, min(questions, key=self.kb.cost, default=None))
        intervals = {source: number.interval for source, number in read.items() if number.interval}
        if len(intervals) < len(read):
            return unsettled
        try:
            value = evaluate(formula, intervals)
        except NoValue as error:
            return Number(None, failure=(name, error.cause)) if error.is_certain or not needs else unsettled
        return Number(value) if value.low == value.high else replace(unsettled, interval=value)

    def _answer(self, name: str, number: Number, comparison: str) -> Answer:
        """A float where no condition can tell it from the exact value, else the floats that enclose it."""
        if comparison:  # of a difference with 0
            return number.interval and compare(number.interval, comparison, Interval.of(0))
        if number.interval is None and name not in self.bare:
            return None
        low, high = number.interval or EVERYTHING
        below, above = _rounded(low, -math.inf), _rounded(high, math.inf)
        place = bisect_left(self.thresholds[name], decimal(below))
        is_clear = all(threshold > decimal(above) for threshold in self.thresholds[name][place:][:1])
        if below == above or (number.interval and not number.needs and is_clear and name not in self.bare):
            return float((low + high) / 2)
        return Bound(">=", below, above, is_askable=bool(number.question))

    def inputs(self, translation: Translation, names: Iterable[str]) -> tuple[str, ...]:
        """The questions behind some unknown inputs of the core."""
        found: list[str] = []
        for name in names:
            if name in self.lowered.computed:
                found += translation.numbers[name].needs
            else:
                found.append(self.lowered.question_of(name))
        return tuple(dict.fromkeys(found))

    def question(self, translation: Translation, name: str | None) -> str | None:
        if name in self.lowered.computed:
            return translation.numbers[name].question
        return name and self.lowered.question_of(name)


def _given(ask: Ask, answers: Answers, in_range: bool) -> Number:
    answer = answers.get(ask.name)
    if isinstance(answer, float):
        return Number(Interval.of(decimal(answer)))
    assert ask.range
    ends = map(decimal, interval(ask, answer, closed=True, in_range=in_range))
    allowed = Interval.of(*(ask.range if in_range and answer is None else ends))
    return Number(allowed, (ask.name,), None if ask.name in answers else ask.name)


def _rounded(number: Fraction, towards: float) -> float:
    """The nearest float whose shortest decimal does not lie on the wrong side of a number."""
    nearest = float(number)
    error = Fraction(decimal(nearest)) - number
    return math.nextafter(nearest, towards) if error and (error < 0) == (towards > 0) else nearest
