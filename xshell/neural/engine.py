"""The neural engine: proofs by bounds on weighted sums, for crisp answers."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np

from xshell.findings import Assessment, Finding, Outcome, Reason, Route, Section, Status
from xshell.knowledge.answers import Answer, Answers, Bound
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.frequencies import interval
from xshell.knowledge.writing import write_statement
from xshell.neural.findings import findings_of
from xshell.neural.input_space import Box, Points, Space
from xshell.neural.known_unknown import FIRES, Inference
from xshell.neural.network import Network
from xshell.neural.proof import Claim
from xshell.neural.questions import QuestionSelector

if TYPE_CHECKING:
    from xshell.cases.columns import Cases
    from xshell.neural.explanation import Explainer

MAX_SPLIT_CELLS = 100


class NeuralEngine:
    takes_grades = False

    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb = kb
        self.network = lru_cache(maxsize=512 + len(kb.conclusions))(lambda *goals: Network(kb, goals))
        self._selector = lru_cache(maxsize=8)(QuestionSelector)
        self._incomplete = [note.name for note in kb.notes("incomplete")]

    def assess(self, answers: Answers, goals: Sequence[str]) -> Assessment:
        findings, questions = self.assess_ahead(answers, goals)
        return Assessment(findings, questions[0] if questions else None)

    def assess_ahead(self, answers: Answers, goals: Sequence[str]) -> tuple[dict[str, Finding], list[str]]:
        """The findings, and as many of the next questions as do not depend on each other's answers."""
        network = self.network(*goals)
        inference = Inference(network, answers, self.network)
        return self.findings(inference), self._selector(network).questions(inference)

    def findings(self, inference: Inference) -> dict[str, Finding]:
        """The goals' findings. One that rests on the default of an incomplete list of rules is not proved."""
        findings = findings_of(inference)
        unfired = [n for n in self._incomplete if all(state < FIRES for _, state in inference.firings(n))]
        for goal in [goal for goal, f in findings.items() if unfired and f.status is Status.PROVED]:
            if name := next(filter(self.kb.upstream([goal]).__contains__, unfired), None):
                findings[goal] = replace(
                    findings[goal], status=Status.LIKELY, reason=Reason.INCOMPLETE, about={name: None}
                )
        return findings

    def bounds(self, answers: Answers, name: str, in_range: bool = True) -> tuple[float, float]:
        """The least and the most that a number can be; without `in_range`, whatever the inputs' ranges."""
        box = Box.answered(self.network(name).space, answers, in_range)
        network = self.network(name).within(box)
        [output], unknown = network.outputs[name], np.flatnonzero(box.counts > 1)
        low, high = network.bounds(box, box.picks)[:, output, 0]
        if not network.is_tight and 0 < box.counts[unknown].sum() <= MAX_SPLIT_CELLS:
            # Lines of a score that read one input often exclude each other, which splitting on it shows.
            lows, highs = network.bounds(box, box.split(box.picks, unknown))[:, output]
            starts = box.counts[unknown].cumsum() - box.counts[unknown]
            low, high = np.minimum.reduceat(lows, starts).max(), np.maximum.reduceat(highs, starts).min()
        return float(low), float(high)

    def claim(self, answers: Answers, name: str, value: bool | str, points: Points = {}) -> Claim:  # noqa: B006
        """A claim on a network whose cells hold these answers, and any further points, exactly."""
        network, own = self.network(name), {}
        for ask in (network.space.inputs[place].ask for place in network.space.bare):
            answer = answers.get(ask.name)
            given = interval(ask, answer, closed=True) if isinstance(answer, float | Bound) else ()
            own[ask.name] = [*given, *points.get(ask.name, ())]
        return Claim(Network(self.kb, [name], own) if any(own.values()) else network, name, value)

    def decide_all(self, cases: "Cases", goals: Sequence[str], with_ranges: bool) -> Iterator[Outcome]:
        from xshell.neural.batch import consult_rows

        return consult_rows(self, cases, goals)

    def rule(self, answers: Answers, finding: Finding) -> str | None:
        rule = self.explainer.minimal_rule(answers, finding)
        return write_statement(rule) if rule else None

    def because(self, answers: Answers, finding: Finding) -> str:
        return self.explainer.because(answers, finding)

    def explain(self, answers: Answers, finding: Finding) -> list[Section]:
        return self.explainer.explain(answers, finding)

    @cached_property
    def explainer(self) -> "Explainer":
        from xshell.neural.explanation import Explainer  # not needed for the first question

        return Explainer(self)

    def route(self, answers: Answers, name: str, value: bool | str) -> Route | None:
        from xshell.neural.why_not import route

        return route(partial(self.claim, answers, name, value), answers)

    @cached_property
    def _space(self) -> Space:
        return Space(self.kb, self.kb.variables, {})

    def likeness(self, name: str, answer: Answer) -> Hashable:
        place = self._space.place[name]
        if not isinstance(answer, float) or place in self._space.bare:
            return answer
        return self._space.inputs[place].cell(answer)
