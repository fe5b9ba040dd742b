"""Translating the whole language, once, into the core that the engines know.

| Written | Core |
| --- | --- |
| `any of` | A yes/no input for each option |
| `let`, and a number compared with another | An input whose answer is computed |
| `score` | A neuron: p points are a weight of p/2 on a condition that is worth ±1, and a bias of p/2 |
| `at least` | A step neuron that counts |
| `=`, `between` | Two comparisons |
| `whole` | One threshold between each two whole numbers |
| `ELSE IF` | Rules that also require the premises above them to fail |
| `REQUIRE` | Rules that pass on the conclusion's own value only where no required rule fires |
"""

import math
import operator
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import MAX_PREC, Decimal, localcontext
from functools import reduce
from itertools import combinations
from typing import NamedTuple

from xshell.errors import XshellError
from xshell.knowledge.base import ANY_NUMBER, KnowledgeBase, concluded
from xshell.knowledge.formulas import names_in
from xshell.knowledge.intervals import EVERYTHING, Interval, NoValue, evaluate
from xshell.knowledge.spelling import Phrase, spelled
from xshell.knowledge.statements import (
    Ask,
    Chances,
    Conclude,
    Condition,
    Consequent,
    Count,
    Cut,
    Example,
    Formula,
    Frequencies,
    Goal,
    Junction,
    Let,
    Neuron,
    Note,
    Operation,
    Premise,
    Rule,
    RuleChain,
    Score,
    Statement,
    Term,
    Variable,
    all_of,
    any_of,
    conditions,
    names_read,
    negation,
    unnegated,
    with_rows,
)
from xshell.knowledge.writing import subject, write_premise
from xshell.text import decimal

BRANCHES_PER_FLAG = 16  # earlier branches are ORed in groups, so that a long chain stays small and shallow


class Computed(NamedTuple):
    """An input of the core that is a formula's value or, given a comparison, whether that holds with 0."""

    formula: Formula
    comparison: str = ""


@dataclass
class Policy:
    """The required rules on one conclusion, as the yes/no names of the core that say when they fire."""

    required: dict[bool | str, str] = field(default_factory=dict)  # by the value that they give
    excluded: dict[str, str] = field(default_factory=dict)  # by the option that they rule out
    # By the options ruled out: the name of what the conclusion's own weights or rules give.
    bases: dict[frozenset[str], str] = field(default_factory=dict)

    @property
    def flags(self) -> list[str]:
        return [*self.required.values(), *self.excluded.values()]


@dataclass
class Lowered:
    core: KnowledgeBase
    members: dict[str, tuple[str, str]] = field(default_factory=dict)  # each one's question and option
    computed: dict[str, Computed] = field(default_factory=dict)
    guards: dict[str, str] = field(default_factory=dict)  # of the guarded numbers that formulas read
    policies: dict[str, Policy] = field(default_factory=dict)

    def question_of(self, name: str) -> str:
        """The `any of` question of which a name is an option; else the name itself."""
        return self.members[name][0] if name in self.members else name


def member(name: str, option: str) -> Phrase:
    """The yes/no input for one option of an `any of` question."""
    return Phrase(f"{spelled(name)} has {spelled(option)}")


def lower(kb: KnowledgeBase) -> Lowered:
    if not kb.needs_lowering:
        return Lowered(kb)
    with localcontext(prec=MAX_PREC):  # so that halving points never rounds
        return _Lowering(kb).run()


class _Lowering:
    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb, self.result = kb, Lowered(kb)
        self.statements: list[Statement] = []
        self.line = 0
        self.flags: dict[object, Condition] = {}
        self.thresholds: dict[tuple[str, int], bool] = {}  # for each `x >= k`, whether written `x > k - 1`
        # The premises of required rules, by name, value, and whether they rule that value out.
        self.required: dict[tuple[str, bool | str, bool], list[Premise]] = defaultdict(list)
        self.ranges: dict[str, Interval] = {}
        self.costs: dict[str, float] = {}  # of the costliest question that each name rests on

    def run(self) -> Lowered:
        for name in self.kb.depths:
            self._declare(self.kb.variables[name])
        order = {name: place for place, name in enumerate(self.kb.variables)}
        self.statements.sort(
            key=lambda statement: order.get(self.result.question_of(_names(statement)[0]), 0)
        )
        for statement in self.kb.statements:
            self.line = statement.line
            self.statements += [*self._statement(statement)]
        for (name, value, is_excluded), premises in self.required.items():
            policy = self.result.policies.setdefault(name, Policy())
            flags = policy.excluded if is_excluded else policy.required
            flags[value] = self._flag(any_of(*premises)).name  # type: ignore[index]
        own = self._pop_definitions() if self.kb.model == "neural" else {}
        for name, policy in self.result.policies.items():
            self._enforce(self.kb.variables[name], policy, own.get(name, []))
        generated = {name for s in self.statements for name in _names(s) if isinstance(name, Phrase)}
        if taken := generated & {name for name in self.kb.variables if not isinstance(name, Phrase)}:
            raise XshellError(f'The name "{min(taken)}" is also how a condition reads. Rename it.')
        return replace(self.result, core=KnowledgeBase(tuple(self.statements)))

    def _declare(self, variable: Variable) -> None:
        name, self.line = variable.name, variable.line
        cost = self.kb.cost(name) if isinstance(variable, Ask) else 0
        self.costs[name] = max([cost, *(self.costs[source] for source in self.kb.sources[name])])
        if variable.range:
            self.ranges[name] = self._range(variable)
        if name in self.kb.lets:
            ends = variable.range if name in self.kb.conclusions else _decimals(self.ranges[name])
            self._compute(Ask(name, range=ends), Computed(self.kb.lets[name].formula))
        elif isinstance(variable, Ask):
            guard = variable.guard and self._premise(variable.guard)
            if not variable.is_any_of:
                self.statements.append(replace(variable, guard=guard, is_whole=False))
            for option in variable.options if variable.is_any_of else ():
                self.result.members[member(name, option)] = name, option
                self._ask(Ask(member(name, option), guard=guard), cost)
        elif variable.range and not isinstance(variable, Conclude):
            self.statements.append(replace(variable, range=_decimals(self.ranges[name])))
        else:
            self.statements.append(replace(variable, is_whole=False))

    def _range(self, variable: Variable) -> Interval:
        """What a number can be while its inputs lie in their ranges."""
        if let := self.kb.lets.get(variable.name):
            with suppress(NoValue):
                return evaluate(let.formula, self.ranges)
            return EVERYTHING
        if variable.name in self.kb.scores:
            lines = self.kb.scores[variable.name][0].lines
            spans = [(line.points, Decimal(0) if line.premise else line.points) for line in lines]
            return Interval.of(sum(map(min, spans)), sum(map(max, spans)))
        return Interval.of(*variable.range or (), *([0] if self._guard(variable.name) else []))

    def _guard(self, name: str) -> Premise | None:
        return self.kb.inputs[name].guard if name in self.kb.inputs else None

    def _compute(self, ask: Ask, computed: Computed) -> None:
        self.result.computed[ask.name] = computed
        sources = list(names_in(computed.formula))
        for name in sources:
            if guard := self._guard(name):
                self.result.guards[name] = self._flag(self._premise(guard)).name
        self._ask(ask, max((self.costs[name] for name in sources), default=0) or 1)

    def _ask(self, ask: Ask, cost: float) -> None:
        self.statements += [replace(ask, line=self.line), Note("cost", ask.name, None, (str(cost),))]

    def _statement(self, statement: Statement) -> Iterator[Statement]:
        match statement:
            case Variable() | Let() | Goal() | Example() | Chances():
                pass
            case Neuron(_, terms):
                yield with_rows(statement, (part for term in terms for part in self._term(term)))
            case Score(name, lines, option):
                weights = (term for n in lines for term in self._points(n.points, n.premise, n.line))
                yield Neuron(name, _with_one_bias(*weights), option, line=statement.line)
            case RuleChain(branches, is_required=True):
                for rule in self._exclusive(branches):
                    self._require(rule)
            case Rule() | RuleChain():
                yield from (part for rule in self._exclusive(statement.branches) for part in _split(rule))
            case Frequencies(rows=rows):
                yield with_rows(statement, map(_lowered_count, rows))
            case _:
                yield statement

    def _premise(self, premise: Premise) -> Premise:
        if isinstance(premise, Condition):
            lowered = self._condition(unnegated(premise))
        elif premise.minimum:
            lowered = self._at_least(unnegated(premise))
        else:
            return replace(premise, parts=tuple(map(self._premise, premise.parts)))
        return negation(lowered) if premise.negated else lowered

    def _condition(self, condition: Condition) -> Premise:
        name = condition.name
        if condition.is_membership:
            return Condition(member(name, condition.values[0]))
        if condition.comparison in ("=", "between"):
            upper = condition.upper if condition.comparison == "between" else condition.threshold
            lowest = replace(condition, comparison=">=", upper=Decimal(0))
            return all_of(*map(self._condition, (lowest, replace(lowest, comparison="<=", threshold=upper))))
        if condition.other:
            return self._relation(condition)
        is_whole = name in self.kb.inputs and self.kb.inputs[name].is_whole
        return self._whole(condition) if is_whole and condition.comparison else condition

    def _whole(self, condition: Condition) -> Condition:
        """`x > 2` and `x >= 3` become the same threshold, spelled as it first was."""
        (threshold, is_strict), is_above = Cut.of(condition), ">" in condition.comparison
        least = math.floor(threshold) + 1 if is_strict else math.ceil(threshold)
        is_strict = self.thresholds.setdefault((condition.name, least), is_strict)
        comparison = (">" if is_above else "<=") if is_strict else (">=" if is_above else "<")
        return replace(condition, comparison=comparison, threshold=Decimal(least - is_strict))

    def _relation(self, condition: Condition) -> Condition:
        """`a > b` and `a <= b` read one input."""
        pair, is_inclusive = (condition.name, condition.other), "=" in condition.comparison
        key = pair if Cut.of(condition).strict else pair[::-1]
        if key not in self.flags:
            name, guards = Phrase(write_premise(condition)), list(filter(None, map(self._guard, pair)))
            ask = Ask(name, guard=self._premise(all_of(*guards)) if guards else None)
            self._compute(ask, Computed(Operation("-", pair), condition.comparison))
            self.flags[key] = Condition(name, negated=is_inclusive)
        return replace(self.flags[key], negated=self.flags[key].negated != is_inclusive)

    def _at_least(self, junction: Junction) -> Condition:
        if junction not in self.flags:
            name = Phrase(write_premise(junction))
            self.flags[junction] = Condition(name)
            if self.kb.model == "neural":
                terms = (t for part in junction.parts for t in self._points(Decimal(1), part, self.line))
                bias = Term(Decimal("0.5") - junction.minimum)
                self.statements.append(Neuron(name, _with_one_bias(*terms, bias), line=self.line))
            else:
                ways = combinations(map(self._premise, junction.parts), junction.minimum)
                self._define(name, any_of(*(all_of(*way) for way in ways)))
        return self.flags[junction]

    def _flag(self, premise: Premise) -> Condition:
        """A yes/no name that is TRUE where a lowered premise holds. Its NOT holds everywhere else."""
        if premise not in self.flags:
            name = Phrase(f"({write_premise(premise) or 'ALWAYS'})")
            self._define(name, premise)
            self.flags[premise] = Condition(name)
        return self.flags[premise]

    def _define(self, name: str, *parts: Premise, option: str | None = None) -> None:
        self.statements.append(Rule(all_of(*parts), (Consequent(name, option),), line=self.line))

    def _term(self, term: Term) -> list[Term]:
        lowered = term.condition and self._premise(term.condition)
        if not isinstance(lowered, Junction):
            return [replace(term, condition=lowered)]
        half = term.weight / 2  # on two flags, as neither holds under a false guard
        halves = (half, lowered), (-half, negation(lowered))
        return [replace(term, weight=weight, condition=self._flag(premise)) for weight, premise in halves]

    def _points(self, points: Decimal, premise: Premise | None, line: int) -> Iterator[Term]:
        """The terms of a neuron that add `points` where a premise holds, and nothing elsewhere."""
        if premise is None:
            yield Term(points, line=line)
            return
        for sign, condition in self._indicators(premise):
            yield from (Term(sign * points / 2, part, line=line) for part in (condition, None))

    def _indicators(self, premise: Premise) -> list[tuple[int, Condition | None]]:
        """Signed conditions, each counting 1 or 0, that sum to a premise's truth. None always counts 1."""
        written, premise = premise, self._premise(premise)
        if any(map(self._guard, names_read(written))) or any(map(self.kb.is_bare, conditions(written))):
            return [(1, self._flag(premise))]
        if isinstance(premise, Condition):
            return [(1, premise)]
        subjects = {c.name if c.comparison else "" for c in conditions(premise)}
        if len(subjects) == 1 and "" not in subjects:
            return _steps(premise)  # on one number, which keeps the bounds of the sum tight
        is_learned = self.kb.learned and _is_conjunction(premise)
        return [(1, self._conjunction(premise) if is_learned else self._flag(premise))]

    def _conjunction(self, conjunction: Junction) -> Condition:
        """A learned AND as one step neuron, in which an unknown part counts at its average."""
        name = Phrase(write_premise(conjunction))
        if name not in self.flags:
            terms = [Term(Decimal(1), part) for part in conditions(conjunction)]
            self.statements.append(Neuron(name, (*terms, Term(Decimal(1 - len(terms)))), line=self.line))
            self.flags[name] = Condition(name)
        return self.flags[name]

    def _exclusive(self, branches: Sequence[Rule]) -> Iterator[Rule]:
        """Each branch as a rule that fires only where none above it does."""
        above: list[Condition] = []
        for rule in branches:
            self.line, premise = rule.line, self._premise(rule.premise)
            yield replace(rule, premise=all_of(premise, *map(negation, above)))
            if rule is not branches[-1]:
                above.append(self._flag(premise))
            if len(above) > BRANCHES_PER_FLAG:
                name = Phrase(f"(earlier branches {len(self.statements)})")
                self._define(name, any_of(*above))
                above = [Condition(name)]

    def _require(self, rule: Rule) -> None:
        for name, option, is_negated, *_ in rule.consequents:
            others = [other for other in self.kb.variables[name].options if other != option]
            if option and is_negated and len(others) == 1:
                option, is_negated = others[0], False
            self.required[name, option or not is_negated, bool(option) and is_negated].append(rule.premise)

    def _pop_definitions(self) -> dict[str, list[Statement]]:
        """Remove and return the statements that define each conclusion that has required rules."""
        own, kept = defaultdict(list), list[Statement | None]()
        for statement in self.statements:
            names = [n for n in _names(statement) if n in self.result.policies and _is_definition(statement)]
            for name in names:
                own[name].append(statement)
            if not names:
                kept.append(statement)
            elif isinstance(statement, Rule):
                kept.append(statement.concluding(c for c in statement.consequents if c.name not in names))
        self.statements = list(filter(None, kept))
        return own

    def _enforce(self, variable: Variable, policy: Policy, own: list[Statement]) -> None:
        """Put the required rules between a conclusion's own definition and all that reads it."""
        name, self.line = variable.name, self.kb.chains[variable.name][0].line
        if self.kb.model != "neural":  # nothing reads it, and the engine weighs the flags beside it
            policy.bases[frozenset()] = name
            return
        flags = {value: Condition(flag) for value, flag in policy.required.items()}
        exclusions = {option: Condition(flag) for option, flag in policy.excluded.items()}
        for value in filter(None, flags):  # FALSE needs no rule
            rivals = [f for v, f in flags.items() if v != value]
            rivals += (f for option, f in exclusions.items() if option == value)
            option = value if isinstance(value, str) else None
            self._define(name, flags[value], *map(negation, rivals), option=option)
        for excluded in (
            frozenset(s) for size in range(len(exclusions) + 1) for s in combinations(exclusions, size)
        ):
            options = tuple(option for option in variable.options if option not in excluded)
            state = [*map(negation, flags.values())]
            state += (f if option in excluded else negation(f) for option, f in exclusions.items())
            if excluded and len(options) < 2:
                for option in options:
                    self._define(name, *state, option=option)
                continue
            without = "".join(f", not {spelled(option)}" for option in exclusions if option in excluded)
            base = policy.bases[excluded] = Phrase(f"({subject(name)} before REQUIRE{without})")
            self.statements.append(Variable(base, options=options, line=self.line))
            self.statements += filter(None, (_renamed(statement, name, base, excluded) for statement in own))
            for option in options:
                self._define(name, Condition(base, (option,)), *state, option=option)
            if not options:
                self._define(name, Condition(base), *state)


def _names(statement: Statement) -> list[str]:
    return concluded(statement) if isinstance(statement, Rule) else [getattr(statement, "name", "")]


def _is_conjunction(junction: Junction) -> bool:
    is_and = junction.operator == "AND" and not junction.negated
    return is_and and all(isinstance(part, Condition) or _is_conjunction(part) for part in junction.parts)


def _decimals(interval: Interval) -> tuple[Decimal, Decimal]:
    low, high = (decimal(float(end)) for end in interval)
    return (low, high) if low < high else ANY_NUMBER


def _lowered_count(row: Count) -> Count:
    return replace(row, name=member(row.name, row.member), member="") if row.member else row


def _split(rule: Rule) -> list[Rule]:
    """One rule for each consequent, where each has its own strength."""
    own = ((c._replace(strength=None), c.strength) for c in rule.consequents if c.strength is not None)
    return [replace(rule, consequents=(c,), strength=strength) for c, strength in own] or [rule]


def _with_one_bias(*terms: Term) -> tuple[Term, ...]:
    bias = sum((term.weight for term in terms if not term.condition), Decimal(0))
    return (*(term for term in terms if term.condition), Term(bias))


def _steps(premise: Junction) -> list[tuple[int, Condition | None]]:
    """A premise on one number as a sum of steps: +1 at each threshold where it starts to hold, else -1."""
    name, cuts = next(conditions(premise)).name, sorted({*map(Cut.of, conditions(premise))})

    def bits(part: Premise) -> int:
        """Bit i is set if the part holds between cuts i - 1 and i."""
        if isinstance(part, Junction):
            held = reduce(operator.and_ if part.operator == "AND" else operator.or_, map(bits, part.parts))
        else:
            above = -1 << bisect_right(cuts, Cut.of(part))
            held = above if ">" in part.comparison else ~above
        return ~held if part.negated else held

    held = bits(premise)
    steps: list[tuple[int, Condition | None]] = [(held & 1, None)]
    for place, (threshold, is_strict) in enumerate(cuts):
        if step := ((held >> (place + 1)) & 1) - ((held >> place) & 1):
            steps.append((step, Condition(name, (), ">" if is_strict else ">=", threshold)))
    return steps


def _is_definition(statement: Statement) -> bool:
    is_default = isinstance(statement, Note) and statement.keyword in ("otherwise", "incomplete")
    return is_default or isinstance(statement, Rule | Neuron | Frequencies)


def _renamed(statement: Statement, name: str, base: str, excluded: frozenset[str]) -> Statement | None:
    """A part of a name's definition as one of `base`, unless it is about an excluded option."""
    match statement:
        case Rule():
            own = (c for c in statement.consequents if c.name == name and c.value not in excluded)
            return statement.concluding(consequent._replace(name=base) for consequent in own)
        case Frequencies() if not excluded:
            return replace(statement, name=base)
        case Neuron(option=option) | Note(value=option) if option not in excluded:
            return replace(statement, name=base)
    return None
