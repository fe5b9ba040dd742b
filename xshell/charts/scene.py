"""The data that a chart is made from, and the reasons why one cannot be made."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xshell.arrays import Floats
from xshell.cases.columns import Cases
from xshell.charts.panels import Level, as_level
from xshell.consultation import Consultation
from xshell.findings import Finding
from xshell.fuzzy.engine import FuzzyEngine
from xshell.fuzzy.system import System, as_case
from xshell.i18n import _
from xshell.knowledge.answers import Answers
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Premise
from xshell.progress import Trained


class Unavailable(Exception):
    """Why a kind of chart cannot be made, as part of a sentence."""


class NotApplicable(Unavailable):
    """The kind never suits this knowledge base."""


class Missing(Unavailable):
    """What must be given first. Any words after a colon say how."""


@dataclass(frozen=True)
class Scene:
    title: str
    consultation: Consultation
    goals: tuple[tuple[str, str | None], ...] = ()  # conclusions, or options, that the user picked
    inputs: tuple[str, ...] = ()  # that the user picked
    cases: Cases | None = None
    trained: Trained | None = None  # the training that gave this knowledge base
    before: KnowledgeBase | None = None

    @property
    def kb(self) -> KnowledgeBase:
        return self.consultation.kb

    @cached_property
    def answers(self) -> Answers:
        return self.consultation.answers

    @cached_property
    def conclusions(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.goals) or self.consultation.goals)

    def options(self, name: str) -> list[str | None]:
        """The options of a conclusion that the user picked."""
        return [option for goal, option in self.goals if goal == name and option]

    def findings(self, names: Sequence[str]) -> dict[str, Finding]:
        return self.consultation.engine.assess(self.answers, names).findings

    def require_conclusions(self) -> None:
        if not self.kb.conclusions:
            raise NotApplicable(_("it concludes nothing"))

    def require_cases(self) -> Cases:
        if self.cases is None:
            raise Missing(_("cases: --cases CASES"))
        return self.cases

    @cached_property
    def system(self) -> System:
        """The compiled fuzzy system."""
        engine = self.consultation.engine
        return engine.system if isinstance(engine, FuzzyEngine) else System(self.kb)

    def membership(self, premise: Premise) -> Level:
        """The degree of a fuzzy rule's premise, a guard or a condition on one value, once it is known."""
        node = self.system.circuit.node(premise)
        return as_level(self._bounds[node]) if self.answers and node < len(self._bounds) else None

    @cached_property
    def _bounds(self) -> Floats:
        boxes = {
            name: np.array(self.kb.inputs[name].limits, float)[:, None]
            if np.isnan(x[0])
            else np.array([x, x])
            for name, x in as_case(self.kb, self.answers).items()
        }
        return self.system.enclose(boxes)[0][:, :, 0]
