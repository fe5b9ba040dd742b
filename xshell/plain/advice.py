"""The advice for a conclusion, with the values that it names filled in."""

import re
from typing import NamedTuple

from xshell.findings import Engine, Value, verdict
from xshell.fuzzy.membership import membership
from xshell.knowledge.answers import Answers, write_answer
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.spelling import fold, unquoted
from xshell.knowledge.statements import UNSURE
from xshell.plain import words


class Adviser(NamedTuple):
    kb: KnowledgeBase
    engine: Engine
    answers: Answers

    def on(self, name: str, value: Value) -> tuple[str, ...]:
        """A conclusion's general advice, if it holds, and the advice for its value or best-fitting set."""
        return tuple(text for label in _labels(self.kb, name, value) for text in self.texts(name, label))

    def unsure(self) -> tuple[str, ...]:
        """What to say when a consultation ends open. A conclusion named `unsure` keeps its own advice."""
        texts = self.kb.words("advice", UNSURE)
        return self.texts(UNSURE) if texts and UNSURE not in map(fold, self.kb.variables) else ()

    def texts(self, name: str, label: str | None = None) -> tuple[str, ...]:
        texts = self.kb.words("advice", name, label)
        return tuple(re.sub(r"\{([^{}]+)\}", self._filled, text) for text in texts)

    def _filled(self, braces: re.Match[str]) -> str:
        kb, word = self.kb, unquoted(braces[1])
        alike = (name for name in kb.variables if fold(name) == fold(word))
        name = word if word in kb.variables else next(alike, None)
        if name is None:
            return braces[0]
        if ask := kb.inputs.get(name):
            answer = self.answers.get(name)
            if answer is None and ask.range:
                return words.span(kb, name, ask.limits)
            return words.answer_words(kb, name, answer, has_unit=False)
        finding = self.engine.assess(self.answers, [name]).findings[name]
        if finding.range and kb.variables[name].range:
            return words.span(kb, name, finding.range)
        return words.value_words(kb, name, finding.value)


def _labels(kb: KnowledgeBase, name: str, value: Value) -> list[str | None]:
    """The values under which the advice for this one is filed. None stands for the general advice."""
    if value is None:
        return []
    if isinstance(value, float) and kb.variables[name].range:
        advised = any(kb.note("advice", name, fuzzy_set.label) for fuzzy_set in kb.sets.get(name, []))
        degrees = {s.label: float(membership(s, value)) for s in kb.sets[name]} if advised else {}
        return [None, *(label for label, degree in degrees.items() if 0 < degree == max(degrees.values()))]
    return ["no"] if verdict(value) is False else [None, write_answer(verdict(value))]
