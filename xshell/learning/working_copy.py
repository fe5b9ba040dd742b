"""A knowledge base in the core language, for training, and the way back to what its author wrote.

Neurons, scores and plain rules can be trained. Any other statement comes back as it was.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TypeGuard, cast

import numpy as np

from xshell.cases.columns import Cases, Column, encode
from xshell.cases.selections import raised, with_members
from xshell.errors import XshellError
from xshell.findings import Section
from xshell.knowledge.answers import Answer, Bound
from xshell.knowledge.base import ANY_NUMBER, KnowledgeBase, concluded
from xshell.knowledge.formulas import names_in
from xshell.knowledge.lowering import member
from xshell.knowledge.reading import assemble
from xshell.knowledge.spelling import Phrase, fold
from xshell.knowledge.statements import (
    Condition,
    Consequent,
    Frequencies,
    FuzzySet,
    Neuron,
    Note,
    Points,
    Premise,
    Remark,
    Rule,
    RuleChain,
    Score,
    Setting,
    Statement,
    Term,
    Variable,
    is_core,
    map_conditions,
    names_read,
    negation,
    with_rows,
)
from xshell.knowledge.writing import write_premise
from xshell.learning.required import Firings, locked, quoted_rule, required_rules
from xshell.learning.rounding import numbered_name
from xshell.lowered.translation import Translator
from xshell.neural.engine import NeuralEngine
from xshell.text import decimal, listed

SUPPORT = -1  # the line of a statement that only the working copy has
POINT_PLACES = 6  # the decimal places to which trained points are written


@dataclass(frozen=True)
class Kept(Remark):
    """Holds the place of a statement that training does not see."""

    statement: Statement


def frozen_names(kb: KnowledgeBase, targets: set[str]) -> dict[str, str]:
    """The names whose definitions no training may change, each with the reason."""
    reasons = dict.fromkeys(kb.chains.keys() - targets, "is given by required rules or `ELSE IF`")
    chains = (chain for chain in kb.every(RuleChain) if not chain.is_required)
    reasons |= {name: "is given by an `ELSE IF` chain" for chain in chains for name in concluded(chain)}
    read = (name for computed in kb.lowered.computed.values() for name in names_in(computed.formula))
    reasons |= dict.fromkeys(kb.upstream(read), "is read by a formula or compared with another number")
    reasons |= dict.fromkeys(kb.lets, "is a formula")
    for chain in required_rules(kb):
        reasons |= dict.fromkeys(locked(kb, chain), f"is read by {quoted_rule(chain)}")
    return {name: reasons[name] for name in kb.variables if name in reasons and name not in kb.inputs}


class WorkingCopy:
    """`kb` and `cases` are what a trainer works on.

    The targets' required rules are left out of `kb`, and the cases that they decide have blanks.
    """

    def __init__(self, written: KnowledgeBase, cases: Cases) -> None:
        self.written = self.kb = written
        self.cases, self.firings = cases, Firings(written, cases)
        self.reasons = frozen_names(written, {target.name for target in cases.targets})
        self.frozen = set(self.reasons)
        self.premises: dict[str, Premise] = {}  # by the yes/no name that stands for each
        self.originals: dict[object, tuple[Sequence[Statement], Statement]] = {}
        self.scores = {n: _point_unit(own) for n, own in written.scores.items() if n not in self.frozen}
        if written.needs_lowering:
            self._translate(self.firings.undecided())

    def _translate(self, cases: Cases) -> None:
        written, statements = self.written, list[Statement]()
        for statement in written.statements:
            parts = [self._lowered(part) for part in self._split(statement)]
            self.originals[_keyed(parts[0])] = parts, statement
            statements += parts
        targets = tuple(t for t in cases.targets if t.known.any() and self._is_trainable(t.name))
        if not targets:
            raise XshellError(f"There is nothing to train: {self._causes()}.")
        cases = _core_cases(written, replace(cases, targets=targets))
        support = [replace(s, line=SUPPORT) for s in self._support(cases)]
        self.kb = assemble([*support, *statements])
        self.frozen |= {name for name in self.kb.variables if isinstance(name, Phrase)}
        self.frozen -= written.lowered.members.keys()
        inputs = tuple(replace(column, variable=self.kb.inputs[column.name]) for column in cases.inputs)
        self.cases = replace(cases, inputs=inputs)

    def _is_trainable(self, name: str) -> bool:
        """Whether a target is free or, in a neural base, rests on something that is."""
        kb = self.written
        below = kb.upstream([name]) if kb.model == "neural" and name not in kb.lets else {name}
        return bool(below - self.frozen - kb.inputs.keys())

    def with_trained_targets(self, cases: Cases) -> Cases:
        names = {target.name for target in self.cases.targets}
        return replace(cases, targets=tuple(target for target in cases.targets if target.name in names))

    def report(self) -> list[Section]:
        causes = self._causes()
        return [*self.firings.report(), *([Section(f"Left as written: {causes}.")] if causes else [])]

    def _causes(self) -> str:
        """Why the names that the targets rest on stay as they are."""
        needed = self.written.upstream(target.name for target in self.firings.cases.targets)
        names: dict[str, list[str]] = defaultdict(list)
        for name in filter(needed.__contains__, self.reasons):
            names[self.reasons[name]].append(name)
        return "; ".join(f"{'each of ' if own[1:] else ''}{listed(own)} {why}" for why, own in names.items())

    def _split(self, statement: Statement) -> list[Statement]:
        """A rule as one for each thing concluded, where they differ in strength or in being frozen."""
        if not isinstance(statement, Rule):
            return [statement]
        groups: dict[tuple[Decimal, bool], list[Consequent]] = defaultdict(list)
        for c in statement.consequents:
            groups[statement.strength_of(c), c.name in self.frozen].append(c._replace(strength=None))
        return [replace(statement, consequents=tuple(own), strength=key[0]) for key, own in groups.items()]

    def _lowered(self, statement: Statement) -> Statement:
        match statement:
            case Remark() | Setting() | FuzzySet():
                return statement
            case Frequencies(name):
                return self.written.core.frequencies[name]
            case _ if (defined := _defined(statement)) is None or defined in self.frozen:
                return Kept(statement, line=statement.line)
            case Rule(premise):
                return replace(statement, premise=self._premise(premise))
            case Neuron(_, terms):
                new = (replace(t, condition=t.condition and self._condition(t.condition)) for t in terms)
                return with_rows(statement, new)
            case Score(name, lines, option):
                halves = [Term(p.points / 2, self._indicator(p.premise)) for p in lines if p.premise]
                bias = sum((p.points / 2 if p.premise else p.points for p in lines), Decimal(0))
                return Neuron(name, (*halves, Term(bias)), option, line=statement.line)
        return statement

    def _premise(self, premise: Premise) -> Premise:
        if isinstance(premise, Condition):
            return self._condition(premise)
        if premise.minimum:
            return self._named(premise)
        return replace(premise, parts=tuple(map(self._premise, premise.parts)))

    def _condition(self, condition: Condition) -> Condition:
        if condition.is_membership:
            return Condition(member(condition.name, condition.values[0]), negated=condition.negated)
        return condition if is_core(condition) else self._named(condition)

    def _indicator(self, premise: Premise) -> Condition:
        """A condition that is +1 where a premise holds, and -1 everywhere else."""
        return self._condition(premise) if self._is_two_valued(premise) else self._named(premise)

    def _is_two_valued(self, premise: Premise) -> TypeGuard[Condition]:
        kb = self.written
        is_guarded = any(name in kb.inputs and kb.inputs[name].guard for name in names_read(premise))
        return isinstance(premise, Condition) and not is_guarded and not kb.is_bare(premise)

    def _named(self, premise: Premise) -> Condition:
        name = f"[{write_premise(premise)}]"
        self.premises[name] = premise
        return Condition(name)

    def _support(self, cases: Cases) -> Iterator[Statement]:
        """The declarations, and the lowered definitions of all that is frozen."""
        helpers = [Rule(premise, (Consequent(name),)) for name, premise in self.premises.items()]
        core = KnowledgeBase((*map(self._without_policy, self.written.statements), *helpers)).core
        seen = {column.name: column.values for column in cases.inputs if column.known.any()}

        def is_fixed(name: str | None) -> bool:
            return name in self.frozen or name in self.premises or isinstance(name, Phrase)

        for statement in core.statements:
            match statement:
                case Variable(name) if name in self.premises:
                    yield Variable(Phrase(name))
                case Variable(name) if statement.range == ANY_NUMBER and name in seen:  # too wide to scale
                    low, high = decimal(np.nanmin(seen[name])), decimal(np.nanmax(seen[name]))
                    yield replace(statement, range=(low, high if low < high else low + 1))
                case Rule(_, consequents):
                    if rule := statement.concluding(c for c in consequents if is_fixed(c.name)):
                        yield rule
                case _ if isinstance(statement, Variable) or is_fixed(_defined(statement)):
                    yield statement

    def _without_policy(self, statement: Statement) -> Statement:
        """A neural base's required rule, less what it says of the names that are trained."""
        if not isinstance(statement, RuleChain) or self.written.model != "neural":
            return statement
        branches = (
            replace(rule, consequents=tuple(c for c in rule.consequents if c.name in self.frozen))
            for rule in statement.branches
        )
        return with_rows(statement, branches)

    def restored(self, trained: KnowledgeBase) -> KnowledgeBase:
        """The written base, with the changes that training made to the working copy."""
        if self.kb is self.written:
            return trained
        if trained is self.kb:
            return self.written
        own, statements, place = [s for s in trained.statements if s.line != SUPPORT], list[Statement](), 0
        taken = set(map(fold, trained.variables))
        while place < len(own):
            parts, original = self.originals.get(_keyed(own[place]), ((), own[place]))
            is_unchanged = parts and parts == own[place : place + len(parts)]
            statements += [original] if is_unchanged else self._raised(own[place], taken)
            place += len(parts) if is_unchanged else 1
        return assemble(raised(statement, self.written.lowered.members) for statement in statements)

    def _raised(self, statement: Statement, taken: set[str]) -> Iterator[Statement]:
        match statement:
            case Kept(kept):
                yield kept
            case Rule(premise):
                yield replace(statement, premise=map_conditions(self._written, premise))
            case Neuron(name) if name in self.scores:
                yield self._score(statement)
            case Neuron(name, terms):
                new = []
                for term in terms:
                    read = term.condition and self._written(term.condition)
                    if read and read != term.condition and not self._is_term(name, read):
                        helper = numbered_name(f"{name}-", taken)
                        yield Rule(read, (Consequent(helper),))
                        read = Condition(helper)
                    new.append(replace(term, condition=cast(Condition | None, read)))
                yield with_rows(statement, new)
            case Frequencies(rows=rows):
                yield with_rows(statement, (r for r in rows if r.name not in self.written.lowered.computed))
            case _:
                yield statement

    def _is_term(self, name: str, premise: Premise) -> bool:
        """Whether a neuron can read a premise directly, and get the value that it was trained with."""
        return self._is_two_valued(premise) or (
            isinstance(premise, Condition) and name in self.written.neurons
        )

    def _written(self, condition: Condition) -> Premise:
        if (premise := self.premises.get(condition.name)) is None:
            return condition
        return negation(premise) if condition.negated else premise

    def _score(self, neuron: Neuron) -> Score:
        """The score that a neuron was made from, with that neuron's points."""
        blank = Score(neuron.name, (), neuron.option)
        old = next((s for s in self.written.scores[neuron.name] if s.option == neuron.option), blank)
        halves = [term.weight for term in neuron.terms if term.condition]
        constant = sum(t.weight for t in neuron.terms if not t.condition) - sum(halves)
        gain = _points(constant - sum(line.points for line in old.lines if not line.premise))
        lines, weights = [], iter(halves)
        for line in old.lines:
            if line.premise:
                points = _points(2 * next(weights))
            else:
                points, gain = line.points + gain, Decimal(0)
            lines.append(line if points == line.points else replace(line, points=points))
        return replace(old, lines=(*lines, *([Points(gain)] if gain else [])))


def _core_cases(kb: KnowledgeBase, cases: Cases) -> Cases:
    """With the columns of `kb.core`: one for each option of an `any of` question, and for each formula."""
    computed, columns = kb.lowered.computed, list(with_members(cases).inputs)
    if computed:
        translator = Translator(kb, NeuralEngine(kb.core) if kb.model == "neural" else None)
        blank = dict.fromkeys(kb.inputs)
        rows = [translator.translate(blank | cases.answers(n), computed).answers for n in range(len(cases))]
        for ask in map(kb.core.inputs.__getitem__, computed):
            columns.append(Column(ask, np.array([_exact(ask, row.get(ask.name)) for row in rows])))
    return replace(cases, inputs=tuple(columns))


def _exact(variable: Variable, answer: Answer) -> float:
    """A computed answer as a column holds it; NaN where a blank leaves it a range."""
    if isinstance(answer, Bound):
        is_exact = answer.upper is not None and np.isclose(answer.number, answer.upper)
        return answer.number if is_exact else np.nan
    return encode(variable, answer) if isinstance(answer, bool | float) else np.nan


def _defined(statement: Statement) -> str | None:
    """The name that a trainable kind of statement defines; of a rule, the first."""
    match statement:
        case Neuron(name) | Score(name) | Note("otherwise" | "incomplete", name):
            return name
        case Rule(_, consequents) if consequents:
            return consequents[0].name
    return None


def _keyed(statement: Statement) -> tuple[Statement, int, str]:
    """A key that tells equal statements apart."""
    return statement, statement.line, statement.comment


def _points(number: Decimal | int) -> Decimal:
    return decimal(round(float(number), POINT_PLACES) + 0.0)


def _point_unit(scores: Sequence[Score]) -> float:
    """1, or the last decimal place that the points use. A bias may have more, to break ties."""
    points = (line.points for score in scores for line in score.lines if line.premise)
    return 10.0 ** min([0, *(int(p.normalize().as_tuple().exponent) for p in points)])
