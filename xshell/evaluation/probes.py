"""Premises as yes/no conclusions of their own, so that any engine can say whether they hold."""

from collections.abc import Iterable
from functools import cached_property

from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import (
    Conclude,
    Consequent,
    Points,
    Premise,
    Rule,
    RuleChain,
    Score,
    Statement,
)


class Probes:
    """Add the probes first, then take `kb`."""

    def __init__(self, source: KnowledgeBase) -> None:
        self.source = source
        self._added: list[Statement] = []

    @cached_property
    def kb(self) -> KnowledgeBase:
        return KnowledgeBase((*self.source.statements, *self._added))

    def _rule(self, premise: Premise) -> Rule:
        name = f"\0probe {len(self._added)}"  # which no file can hold
        self._added.append(Conclude(name))
        return Rule(premise, (Consequent(name),))

    def of(self, premise: Premise) -> str:
        """The name that is TRUE where a premise holds."""
        self._added.append(rule := self._rule(premise))
        return rule.consequents[0].name

    def of_lines(self, blocks: Iterable[Statement]) -> dict[str, tuple[Statement, Rule | Points]]:
        """Each rule, branch and line of a score with its statement, by the name that is TRUE if it fires."""
        return {name: (block, own) for block in blocks for name, own in self._lines(block).items()}

    def _lines(self, statement: Statement) -> dict[str, Rule | Points]:
        match statement:
            case Rule(premise):
                return {self.of(premise): statement}
            case Score(lines=lines):
                return {self.of(line.premise): line for line in lines if line.premise}
            case RuleChain(branches):
                rules = tuple(self._rule(branch.premise) for branch in branches)
                self._added.append(RuleChain(rules))
                return {rule.consequents[0].name: own for rule, own in zip(rules, branches, strict=True)}
        return {}
