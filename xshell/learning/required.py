"""What required rules mean for learning: the names that are frozen, and the cases that they decide."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.cells import in_rows
from xshell.cases.columns import Cases, Column, encode
from xshell.engines import engine_for
from xshell.errors import XshellError
from xshell.findings import Section, Value, verdict
from xshell.knowledge.answers import Answer, Selection
from xshell.knowledge.base import KnowledgeBase, fresh_name
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import (
    Chances,
    Condition,
    Consequent,
    FuzzySet,
    Rule,
    RuleChain,
    Statement,
    Variable,
    all_of,
    conditions,
    map_conditions,
    names_read,
    premises_of,
)
from xshell.knowledge.writing import write_statement
from xshell.learning.rounding import numbered_name
from xshell.text import counted


def required_rules(kb: KnowledgeBase) -> list[RuleChain]:
    return [chain for chain in kb.every(RuleChain) if chain.is_required]


def locked(kb: KnowledgeBase, chain: RuleChain | None = None) -> set[str]:
    """The names on which the premises of one required rule rest, or of them all."""
    chains = [chain] if chain else required_rules(kb)
    return kb.upstream(name for own in chains for premise in premises_of(own) for name in names_read(premise))


def locked_sets(kb: KnowledgeBase) -> list[FuzzySet]:
    """The fuzzy sets on which the premises of the required rules rest."""
    own = (c for chain in required_rules(kb) for rule in chain.branches for c in conditions(rule.premise))
    read = {(c.name, value) for c in (*own, *kb.conditions(locked(kb))) for value in c.values}
    return [s for s in kb.every(FuzzySet) if (s.name, s.label) in read]


def without_locked_labels(kb: KnowledgeBase, learned: Sequence[Statement]) -> Iterator[Statement]:
    """The learned statements, with a new label for each set that has the label of a locked one."""
    old, new = locked_sets(kb), KnowledgeBase(tuple(learned)).every(FuzzySet)
    taken = {(fold(s.name), fold(s.label)) for s in old}
    clashing = (s for s in new if (fold(s.name), fold(s.label)) in taken)
    labels = {(s.name, s.label): fresh_name(s.label, (other.label for other in old + new)) for s in clashing}

    def relabelled(condition: Condition) -> Condition:
        return replace(condition, values=tuple(labels.get((condition.name, v), v) for v in condition.values))

    for s in learned:
        if isinstance(s, FuzzySet):
            yield replace(s, label=labels.get((s.name, s.label), s.label))
        else:
            yield replace(s, premise=map_conditions(relabelled, s.premise)) if isinstance(s, Rule) else s


def check_unchanged(old: KnowledgeBase, new: KnowledgeBase) -> None:
    """Raise XshellError unless every required rule is as it was, and so is all that its premise rests on."""
    kept = required_rules(new)
    for chain in required_rules(old):
        read = (name for premise in premises_of(chain) for name in names_read(premise))
        if chain not in kept or any(old.fingerprint(name) != new.fingerprint(name) for name in read):
            raise XshellError(f"Nothing was changed, as learning would have altered {quoted_rule(chain)}.")


def quoted_rule(chain: RuleChain) -> str:
    return f"`{' '.join(write_statement(replace(chain, comment='')).split())}`"


class Requirement(NamedTuple):
    """One thing that a required rule concludes."""

    chain: RuleChain
    consequent: Consequent
    flag: str  # the name that holds, in the probe, where its branch fires

    def allowed(self, variable: Variable) -> list[Answer]:
        """The values that it leaves the conclusion."""
        _, option, is_negated, *_ = self.consequent
        if option is None:
            return [not is_negated]
        return [other for other in variable.options if (fold(other) == fold(option)) != is_negated]


def probe(kb: KnowledgeBase) -> tuple[KnowledgeBase, list[Requirement]]:
    """The base with a yes/no name for each branch of each required rule, which holds where it fires."""
    taken, statements = set(map(fold, kb.variables)), list(kb.statements)
    requirements: list[Requirement] = []
    for chain in required_rules(kb):
        flags = {numbered_name("required-", taken): rule for rule in chain.branches}
        statements += (Rule(all_of(), (Consequent(flag, negated=True),)) for flag in flags)
        branches = tuple(Rule(rule.premise, (Consequent(flag),)) for flag, rule in flags.items())
        statements.append(replace(chain, branches=branches))
        requirements += (Requirement(chain, c, f) for f, rule in flags.items() for c in rule.consequents)
    return KnowledgeBase(tuple(s for s in statements if not isinstance(s, Chances))), requirements


def _answers(ask: Variable, column: Column) -> list[Answer]:
    """A column's answers as `ask` spells them, and don't-know for any that it does not offer."""
    answers, options = column.answers(), {fold(option): option for option in ask.options}
    if column.variable.kind is not ask.kind:
        return [None] * len(answers)
    if ask.is_any_of:
        chosen = (set(map(fold, a)) if isinstance(a, Selection) else None for a in answers)
        return [None if c is None else Selection(o for o in ask.options if fold(o) in c) for c in chosen]
    return [options.get(fold(a)) if options and isinstance(a, str) else a for a in answers]


class Firing(NamedTuple):
    """A required rule's effect on one target."""

    chain: RuleChain
    fired: Floats  # by case: 1 where it fires, 0 where not, and NaN where it may
    allowed: list[float]  # encoded as in the column

    def contradicted_by(self, values: Floats) -> Flags:
        return np.asarray(~np.isnan(values) & ~np.isin(values, self.allowed))


class Firings:
    """The cases in which each required rule of a base fires."""

    def __init__(self, kb: KnowledgeBase, cases: Cases) -> None:
        self.cases = cases
        self.by_target: dict[str, list[Firing]] = {target.name: [] for target in cases.targets}
        if not required_rules(kb):
            return
        probed, requirements = probe(kb)
        flags = list(dict.fromkeys(requirement.flag for requirement in requirements))
        engine, read = engine_for(probed), probed.upstream(flags)
        asks = {fold(name): ask for name, ask in kb.inputs.items() if name in read}
        pairs = ((asks.get(fold(column.name)), column) for column in cases.inputs)
        columns = {ask.name: _answers(ask, column) for ask, column in pairs if ask}
        unknown: dict[str, Answer] = {name: None for name in kb.inputs if name in read}

        @cache
        def firing(*answers: Answer) -> list[Value]:
            findings = engine.assess(unknown | dict(zip(columns, answers, strict=True)), flags).findings
            return [verdict(findings[requirement.flag].value) for requirement in requirements]

        rows = [firing(*(column[case] for column in columns.values())) for case in range(len(cases))]
        targets = {fold(target.name): target.variable for target in cases.targets}
        for requirement, fired in zip(requirements, np.array(rows, float).T, strict=True):
            if target := targets.get(fold(requirement.consequent.name)):
                allowed = [encode(target, value) for value in requirement.allowed(target)]
                self.by_target[target.name].append(Firing(requirement.chain, fired, allowed))

    def undecided(self) -> Cases:
        """The cases, with a blank for each target that a required rule decides or contradicts."""
        targets = tuple(replace(target, values=target.values.copy()) for target in self.cases.targets)
        for target in targets:
            for own in self.by_target[target.name]:
                is_decided = own.contradicted_by(target.values) | (len(own.allowed) == 1)
                target.values[(own.fired == 1) & is_decided] = np.nan
        if any(self.by_target.values()) and not any(target.known.any() for target in targets):
            raise XshellError("The required rules decide every case, so nothing is left to learn.")
        return replace(self.cases, targets=targets)

    def enforced(self, predicted: Column) -> Column:
        """Predictions with the required rules applied. One that a rule may overturn is a blank."""
        values = predicted.values.copy()
        for own in self.by_target[predicted.name]:
            values[(own.fired != 0) & own.contradicted_by(values)] = np.nan
            if len(own.allowed) == 1:
                values[own.fired == 1] = own.allowed[0]
        return replace(predicted, values=values)

    def report(self) -> Iterator[Section]:
        """For each required rule on a target, the cases that it fires in and those that contradict it."""
        by_chain = defaultdict(list)
        for target in self.cases.targets:
            for own in self.by_target[target.name]:
                fired = own.fired == 1
                by_chain[own.chain].append((fired, fired & own.contradicted_by(target.values)))
        for chain, pairs in by_chain.items():
            fired, against = np.any(pairs, axis=0)
            count = int(against.sum())
            where = f" ({in_rows(self.cases.rows[against])})" if count else ""
            yield Section(
                f"Kept {quoted_rule(chain)}. It fires in {counted(int(fired.sum()), 'case')}, and "
                f"{counted(count, 'case')} {'contradicts' if count == 1 else 'contradict'} it{where}."
            )
