"""Faults in examples, required rules, chains, scores and formulas."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

from xshell.engines import engine_for, verdict_engine
from xshell.evaluation.joining import Joined, satisfying, true_in_samples, within_ranges
from xshell.evaluation.probes import Probes
from xshell.evaluation.witnesses import Search, fewest, respelled
from xshell.findings import Fault, Finding, Reason, verdict, write_value
from xshell.fuzzy.membership import membership
from xshell.knowledge.answers import Answers, example_answers, write_answer
from xshell.knowledge.base import ANY_NUMBER, KnowledgeBase, concluded
from xshell.knowledge.formulas import names_in
from xshell.knowledge.intervals import EVERYTHING, Interval, NoValue, evaluate
from xshell.knowledge.spelling import fold, spelled
from xshell.knowledge.statements import (
    COMPARISONS,
    OPEN,
    Condition,
    Example,
    Points,
    Premise,
    Rule,
    RuleChain,
    Score,
    all_of,
    any_of,
    names_read,
)
from xshell.knowledge.writing import write_premise
from xshell.neural.proof import Undecided
from xshell.text import decimal, listed, numeral

SAMPLES_PER_LINE = 8


def failed_examples(kb: KnowledgeBase) -> Iterator[Fault]:
    if not (examples := kb.every(Example)):
        return
    engine = engine_for(kb)
    for example in examples:
        answers = example_answers(kb, example)
        names = list(dict.fromkeys(name for expected in example.expected for name in names_read(expected)))
        findings = engine.assess(answers, [name for name in names if name not in kb.inputs]).findings
        for expected in example.expected:
            finding, other = findings[expected.name], findings.get(expected.other)
            if not _meets(kb, finding, expected, other.value if other else answers.get(expected.other)):
                value = (
                    numeral(finding.value) if isinstance(finding.value, float) else write_value(finding.value)
                )
                found = f"{finding.name} is {value}{f' ({finding.note})' if finding.value is None else ''}"
                yield Fault(
                    example.line, f"this example expects `{write_premise(expected)}`, but {found}.", True
                )


def _meets(kb: KnowledgeBase, finding: Finding, expected: Condition, other: object) -> bool:
    """A number that is open meets what holds at both ends of its range, and between them."""
    value, sets = finding.value, kb.sets.get(finding.name, [])
    if expected.values == (OPEN,) and OPEN not in [
        *kb.variables[finding.name].options,
        *(s.label for s in sets),
    ]:
        return (value is None) != expected.negated
    if expected.comparison:
        ends = [decimal(end) for end in ([value] if isinstance(value, float) else finding.range or [])]
        at = decimal(other) if isinstance(other, float) else expected.threshold
        tests = {"=": [(">=", at), ("<=", at)], "between": [(">=", at), ("<=", expected.upper)]}
        held = [
            [COMPARISONS[c](end, limit) for end in ends]
            for c, limit in tests.get(expected.comparison, [(expected.comparison, at)])
        ]
        is_known = bool(ends) and (not expected.other or isinstance(other, float))
        return is_known and (not all(map(any, held)) if expected.negated else all(map(all, held)))
    if sets and isinstance(value, float):
        degrees = {fuzzy_set.label: float(membership(fuzzy_set, value)) for fuzzy_set in sets}
        value = max(degrees, key=degrees.__getitem__) if any(degrees.values()) else None
    return value is not None and (verdict(value) in (expected.values or [True])) != expected.negated


class WrittenChecks:
    """The joined network proves what cannot happen, and the engine confirms what can."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb, self.probes = kb, Probes(kb)
        blocks = (statement for statement in kb.statements if isinstance(statement, RuleChain | Score))
        self.lines = self.probes.of_lines(blocks)
        self.excesses = {
            (name, side): self.probes.of(Condition(name, (), comparison, end))
            for name, variable in kb.conclusions.items()
            if variable.range and kb.model == "neural" and (name in kb.lets or not kb.frequencies)
            for side, comparison, end in zip(("below", "above"), "<>", variable.range, strict=True)
        }
        self.engine = verdict_engine(self.probes.kb)

    @cached_property
    def joined(self) -> Joined:
        return Joined(self.probes.kb)

    def faults(self) -> Iterator[Fault]:
        yield from self._without_values()
        for name in self.kb.lowered.policies:
            yield from self._conflicts(name)
        if self.kb.model == "neural":
            yield from self._unreachable()
            yield from self._overflows()

    def _holds(self, probe: str) -> Condition:
        return Condition(self.joined.names[0][probe])

    def _suspects(self, premise: Premise, in_range: bool = False) -> list[Answers] | None:
        """Answers under which a premise of the joined network seems to hold; None where it never does."""
        goal = self.joined.flag(premise).name
        network = self.joined.network([goal])
        try:
            picks = satisfying(network, goal, within_ranges(network.space) if in_range else None)
        except Undecided:
            return []
        return None if picks is None else [self.joined.answers(network, picks)]

    def _findings(self, answers: Answers, names: list[str]) -> dict[str, Finding]:
        return self.engine.assess(respelled(self.kb, answers), names).findings

    def _witness(
        self, names: list[str], is_wanted: Callable[[dict[str, Finding]], bool], starts: list[Answers]
    ) -> Answers | None:
        """Few answers under which the findings of some names are as wanted."""

        def outcome(answers: Answers) -> tuple[object, ...]:
            findings = self._findings(answers, names)
            return is_wanted(findings), *(f.value is True for f in findings.values())

        read = self.probes.kb.upstream(names)
        search = Search((ask for ask in self.kb.inputs.values() if ask.name in read), [self.kb], outcome)
        found = search.find(lambda own: own[0], starts)
        return found and fewest(found, lambda some: bool(outcome(some)[0]))

    def _where(self, answers: Answers) -> str:
        given = (pair for pair in respelled(self.kb, answers).items() if fold(pair[0]) in answers)
        text = listed(f"{spelled(name)} is {write_answer(answer)}" for name, answer in given)
        return f"as where {text}" if text else "whatever the answers"

    def _unreachable(self) -> Iterator[Fault]:
        goals = {name: self._holds(name).name for name in self.lines}
        if not goals:
            return
        # Sampling clears most lines at once, where a search compiles a network for each.
        reached = true_in_samples(
            self.joined.network(sorted({*goals.values()})), SAMPLES_PER_LINE * len(goals)
        )
        for name, (block, own) in self.lines.items():
            if goals[name] in reached or self._suspects(self._holds(name)) is not None:
                continue
            if isinstance(own, Points):
                yield Fault(own.line, "this line never adds its points: its condition cannot hold.")
            elif isinstance(block, RuleChain) and own is not block.branches[0]:
                yield Fault(
                    own.line, "this branch is never reached: wherever it holds, one above it does.", True
                )
            else:
                yield Fault(own.line, "this rule can never fire: its conditions contradict each other.", True)

    def _conflicts(self, name: str) -> Iterator[Fault]:
        rules = {
            probe: own
            for probe, (block, own) in self.lines.items()
            if isinstance(block, RuleChain)
            and block.is_required
            and isinstance(own, Rule)
            and name in concluded(own)
        }
        values: tuple[bool | str, ...] = self.kb.variables[name].options or (True, False)
        against = [
            [probe for probe, rule in rules.items() if _forbids(rule, name, value)] for value in values
        ]
        if not all(against):
            return
        is_neural = self.kb.model == "neural"
        starts = (
            self._suspects(all_of(*(any_of(*map(self._holds, own)) for own in against))) if is_neural else []
        )
        if starts is None:
            return
        found = self._witness(
            [name, *rules], lambda findings: findings[name].reason is Reason.CONFLICT, starts
        )
        if found is not None:
            fired = [probe for probe, f in self._findings(found, list(rules)).items() if verdict(f.value)]
            lines = sorted({rules[probe].line for probe in fired or rules})
            where = f"on {'lines' if lines[1:] else 'line'} {listed(map(str, lines))}"
            yield Fault(
                lines[-1],
                f"the required rules {where} conflict over {name}, {self._where(found)}. "
                "Join them with ELSE IF, or narrow one.",
                True,
            )
        elif is_neural:
            line = max(rule.line for rule in rules.values())
            yield Fault(
                line,
                f"the required rules for {name} may conflict, though the search found no such answers.",
            )

    def _overflows(self) -> Iterator[Fault]:
        for (name, side), probe in self.excesses.items():
            variable = self.kb.conclusions[name]
            assert variable.range
            own = self._bounds[name] if name in self.kb.lets else None
            if own and (own.low >= variable.range[0] if side == "below" else own.high <= variable.range[1]):
                continue
            if (starts := self._suspects(self._holds(probe), in_range=True)) is None:
                continue
            what = "formula" if name in self.kb.lets else "score" if name in self.kb.scores else "sum"
            excess = f"go {side} its range, {' to '.join(map(numeral, variable.range))}"
            if (found := self._witness([probe], _all_true, starts)) is not None:
                message = f"the {what} for {name} can {excess}, {self._where(found)}."
                yield Fault(variable.line, message, is_error=what != "formula")
            elif what != "formula":
                message = f"the {what} for {name} may {excess}, though the search found no such answers."
                yield Fault(variable.line, message)

    @cached_property
    def _bounds(self) -> dict[str, Interval | None]:
        """What each number can be while its inputs lie in their ranges; None where it may have no value."""
        bounds: dict[str, Interval | None] = {}
        for name in self.kb.depths:
            variable = self.kb.core.variables.get(name)
            if let := self.kb.lets.get(name):
                bounds[name] = None
                with suppress(NoValue):
                    bounds[name] = evaluate(
                        let.formula, {n: bounds[n] or EVERYTHING for n in names_in(let.formula)}
                    )
            elif name in self.kb.inputs and variable and variable.range:
                bounds[name] = Interval.of(*variable.range, *([0] if self.kb.inputs[name].guard else []))
            elif variable and variable.range:
                ends = self._findings({}, [name])[name].range
                bounds[name] = Interval.of(*map(decimal, ends) if ends else ANY_NUMBER)
        return bounds

    def _without_values(self) -> Iterator[Fault]:
        for name, let in self.kb.lets.items():
            if self._bounds[name] or not all(self._bounds[source] for source in names_in(let.formula)):
                continue
            found = self._witness(
                [name], lambda f: any(own.reason is Reason.NO_VALUE for own in f.values()), []
            )
            if found is not None:
                cause = self._findings(found, [name])[name].note
                yield Fault(let.line, f"{cause}, {self._where(found)}. What rests on it is then open.")
            else:
                yield Fault(
                    let.line,
                    f"the search found no answers that leave {name} without a value, though some may.",
                )


def _all_true(findings: dict[str, Finding]) -> bool:
    return all(finding.value is True and not finding.assumes for finding in findings.values())


def _forbids(rule: Rule, name: str, value: bool | str) -> bool:
    return any((value == (c.value or True)) == c.negated for c in rule.consequents if c.name == name)
