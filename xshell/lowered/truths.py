"""Three-valued evaluation of premises as they were written. For explanations, never for proofs."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from typing import TYPE_CHECKING

from xshell.findings import Finding, verdict
from xshell.knowledge.answers import Answers, Selection
from xshell.knowledge.frequencies import interval
from xshell.knowledge.intervals import Ends, compare
from xshell.knowledge.statements import COMPARISONS, Condition, Points, Premise, names_read
from xshell.lowered.translation import Translation
from xshell.text import decimal

if TYPE_CHECKING:
    from xshell.lowered.engine import LoweredEngine

Truth = bool | None  # None while unknown, and for a graded answer
ScoreLines = dict[tuple[str, ...], list[tuple[Points, Truth]]]  # by the names that they read


class Truths:
    def __init__(self, engine: "LoweredEngine", answers: Answers, goal: str) -> None:
        self.engine, self.kb, self.answers, self.goal = engine, engine.kb, answers, goal
        self.finding, self.points = cache(self._finding), cache(self._points)
        self.interval = cache(self._interval)

    @cached_property
    def translation(self) -> Translation:
        return self.engine.translator.translate(self.answers, [self.goal])

    def _finding(self, name: str) -> Finding:
        return self.engine.assess(self.answers, [name]).findings[name]

    def _points(self, name: str, option: str | None) -> ScoreLines:
        """Each line of a score, with whether it holds."""
        groups: ScoreLines = defaultdict(list)
        for line in (n for score in self.kb.scores[name] if score.option == option for n in score.lines):
            holds = self.holds(line.premise) if line.premise else True
            groups[tuple(dict.fromkeys(names_read(line.premise)))].append((line, holds))
        return groups

    def applies(self, name: str) -> Truth:
        ask = self.kb.inputs.get(name)
        return self.holds(ask.guard) if ask and ask.guard else True

    def holds(self, premise: Premise, negated: bool = False) -> Truth:
        """No condition holds on a question that does not apply, negated or not."""
        negated ^= premise.negated
        if isinstance(premise, Condition):
            truth = _xor(negated, self._is_met(premise))
            if not self.engine.has_guards:
                return truth
            return _at_least(3, [truth, self.applies(premise.name), self.applies(premise.other)])
        if premise.minimum:
            return _xor(negated, _at_least(premise.minimum, map(self.holds, premise.parts)))
        needed = len(premise.parts) if (premise.operator == "AND") != negated else 1
        return _at_least(needed, (self.holds(part, negated) for part in premise.parts))

    def _is_met(self, condition: Condition) -> Truth:
        name = condition.name
        if condition.comparison:
            return self._compares(condition)
        if name in self.kb.inputs:
            value = self.answers.get(name)
        else:
            finding = self.finding(name)
            value = None if finding.needs else verdict(finding.value)
        if isinstance(value, Selection):
            return condition.values[0] in value
        if isinstance(value, str):
            return value in condition.values
        return value if isinstance(value, bool) else None

    def _compares(self, condition: Condition) -> Truth:
        own = self.interval(condition.name)
        other = self.interval(condition.other) if condition.other else (condition.threshold,) * 2
        if own is None or other is None:
            return None
        if condition.comparison in COMPARISONS:
            return compare(own, condition.comparison, other)
        upper = (condition.upper,) * 2 if condition.comparison == "between" else other
        return _at_least(2, [compare(own, ">=", other), compare(own, "<=", upper)])

    def _interval(self, name: str) -> Ends | None:
        """What a number can be; None where it may have no value. An unknown input is unbounded."""
        if name in self.kb.inputs:
            low, high = interval(self.kb.inputs[name], self.answers.get(name), in_range=False)
            return decimal(low), decimal(high)
        if name in self.translation.numbers:
            return self.translation.numbers[name].interval
        return self.engine.translator.number(self.translation, name).interval if self.engine.crisp else None


def _at_least(needed: int, truths: Iterable[Truth]) -> Truth:
    given = list(truths)
    if given.count(True) >= needed:
        return True
    return None if len(given) - given.count(False) >= needed else False


def _xor(negated: bool, truth: Truth) -> Truth:
    return None if truth is None else truth != negated
