"""Which rules, branches and lines of scores a table of cases exercises."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple, TypeVar

from xshell.cases.columns import Cases
from xshell.engines import verdict_engine
from xshell.evaluation.probes import Probes
from xshell.findings import Value
from xshell.knowledge.answers import Answers
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import (
    Ask,
    Condition,
    Points,
    Premise,
    Rule,
    RuleChain,
    Score,
    Statement,
    all_of,
    negation,
)
from xshell.knowledge.writing import write_statement
from xshell.readable import readable

SWITCH = "\0switch"  # a name that no file can hold
S = TypeVar("S", bound=Statement)


class Line(NamedTuple):
    line: int
    text: str


@readable
@dataclass(frozen=True)
class Coverage:
    """A rule decides a case where some conclusion would have another value without it."""

    rules: int
    never_fired: list[Line]
    never_decided: list[Line]  # though they fired

    def summary(self) -> dict[str, object]:
        """What `--json` prints."""
        return {
            "rules": self.rules,
            "never_fired": [line._asdict() for line in self.never_fired],
            "never_decided": [line._asdict() for line in self.never_decided],
        }


def coverage(kb: KnowledgeBase, cases: Cases, backend: str | None = None) -> Coverage:
    probes = Probes(kb)
    lines = probes.of_lines(kb.statements)
    if not lines:
        return Coverage(0, [], [])
    numbers = {id(own): Decimal(number) for number, (_, own) in enumerate(lines.values(), 1)}
    engine, switched = verdict_engine(probes.kb, backend), verdict_engine(_with_switch(kb, numbers), backend)

    def verdicts(answers: Answers, without: str = "") -> list[Value]:
        switch = {SWITCH: float(numbers[id(lines[without][1])]) if without else 0.0}
        return [f.value for f in switched.assess({**answers, **switch}, [*kb.conclusions]).findings.values()]

    fired, decisive = set[str](), set[str]()
    rows = (dict.fromkeys(kb.inputs) | cases.answers(case) for case in range(len(cases)))
    for answers in {tuple(engine.likeness(*pair) for pair in row.items()): row for row in rows}.values():
        findings = engine.assess(answers, list(lines)).findings
        firing = {name for name, finding in findings.items() if (finding.range or [finding.value])[0]}
        fired |= firing
        if undecided := firing - decisive:
            with_all = verdicts(answers)
            decisive |= {name for name in undecided if verdicts(answers, without=name) != with_all}
    idle = fired - decisive
    unfired = [_line(*lines[name]) for name in lines if name not in fired]
    return Coverage(len(lines), unfired, [_line(*lines[name]) for name in lines if name in idle])


def _with_switch(kb: KnowledgeBase, numbers: dict[int, Decimal]) -> KnowledgeBase:
    """The knowledge base with an input that switches one line off. `numbers` has each line's, by its `id`.

    One engine then serves for the removal of any line, where compiling one for each would take far longer.
    """

    def is_off(line: Statement) -> Premise:
        return all_of(*(Condition(SWITCH, (), comparison, numbers[id(line)]) for comparison in (">=", "<=")))

    def switched(statement: S) -> S:
        match statement:
            case Rule(premise):
                return replace(statement, premise=all_of(premise, negation(is_off(statement))))
            case RuleChain(branches):
                return replace(statement, branches=tuple(map(switched, branches)))
            case Score(lines=lines):  # cancelled, so that an unknown input still counts by its average
                cancelling = (
                    Points(-line.points, all_of(line.premise, is_off(line))) for line in lines if line.premise
                )
                return replace(statement, lines=(*lines, *cancelling))
        return statement

    return KnowledgeBase(
        (*map(switched, kb.statements), Ask(SWITCH, range=(Decimal(0), Decimal(len(numbers)))))
    )


def _line(block: Statement, own: Rule | Points) -> Line:
    if not isinstance(block, RuleChain):
        return Line(own.line, write_statement(own))
    return Line(
        own.line, write_statement(block) if own is block.branches[0] else f"ELSE {write_statement(own)}"
    )
