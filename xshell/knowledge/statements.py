"""The statements of the `.kb` language, as plain data."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

FORMAT = 2  # the newest. A file that needs nothing of it is written as format 1.
AT_LEAST = "at least"
OPEN = "open"  # what an example expects where there is no verdict
UNSURE = "unsure"  # the subject of the advice for a consultation that ends open
STYLES = ("plain", "expert")
LANGUAGES = ("en", "fr")
LEARNED = "Learned from "  # starts the `source` line that `learn` writes
MODELS = ("neural", "mamdani", "sugeno")
OPERATORS = ("and", "or", "implication", "aggregation", "defuzzifier")  # what `use` may choose
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}


class Kind(StrEnum):
    YESNO = "yesno"
    CHOICE = "choice"
    NUMBER = "number"
    ANY_OF = "any-of"


@dataclass(frozen=True, slots=True)
class Condition:
    """`name`, `name is one of (values)` or `name > threshold`, possibly negated.

    Lowering leaves only those. Before it, there are also `name = threshold`, `name > other`,
    `name between threshold and upper` and `name has value`.
    """

    name: str
    values: tuple[str, ...] = ()
    comparison: str = ""
    threshold: Decimal = Decimal(0)
    negated: bool = False
    upper: Decimal = Decimal(0)
    other: str = ""
    is_membership: bool = False


class Cut(NamedTuple):
    """The boundary `x > at` if strict, else `x >= at`. Cuts sort from left to right."""

    at: Decimal
    strict: bool

    @classmethod
    def of(cls, condition: Condition) -> Cut:
        return cls(condition.threshold, condition.comparison in (">", "<="))

    @property
    def comparison(self) -> str:
        """The comparison that holds above the cut."""
        return ">" if self.strict else ">="


@dataclass(frozen=True)
class Junction:
    """Parts joined by AND or OR, or before lowering `at least` a minimum. An AND of no parts holds."""

    operator: str
    parts: tuple[Premise, ...]
    negated: bool = False
    minimum: int = 0


Premise = Condition | Junction
P = TypeVar("P", bound=Premise)


def all_of(*parts: Premise) -> Premise:
    return parts[0] if len(parts) == 1 else Junction("AND", parts)


def any_of(*parts: Premise) -> Premise:
    return parts[0] if len(parts) == 1 else Junction("OR", parts)


def negation(premise: P) -> P:
    return replace(premise, negated=not premise.negated)


def unnegated(premise: P) -> P:
    return negation(premise) if premise.negated else premise


def conditions(premise: Premise | None) -> Iterator[Condition]:
    if isinstance(premise, Condition):
        yield premise
    elif premise is not None:
        for part in premise.parts:
            yield from conditions(part)


def map_conditions(change: Callable[[Condition], Premise], premise: Premise) -> Premise:
    if isinstance(premise, Condition):
        return change(premise)
    return replace(premise, parts=tuple(map_conditions(change, part) for part in premise.parts))


def names_read(premise: Premise | None) -> Iterator[str]:
    return (name for condition in conditions(premise) for name in (condition.name, condition.other) if name)


def without_outer_not(junction: Junction) -> Junction:
    """De Morgan's law, one level deep."""
    if not junction.negated:
        return junction
    return Junction("OR" if junction.operator == "AND" else "AND", tuple(map(negation, junction.parts)))


@dataclass(frozen=True, kw_only=True)
class Statement:
    """A line or a block. Its line number, comments and keyword language are ignored by `==`."""

    line: int = field(default=0, compare=False, repr=False)
    comment: str = field(default="", compare=False, repr=False)  # with its `#`
    above: tuple[str, ...] = field(default=(), compare=False, repr=False)  # comments inside a block
    is_french: bool = field(default=False, compare=False, repr=False)  # in its keywords


@dataclass(frozen=True)
class Remark(Statement):
    """A line that holds only its `comment`, or nothing."""


@dataclass(frozen=True)
class Setting(Statement):
    """`format`, `title`, `source`, `model`, `style`, `language`, or a fuzzy operator chosen by `use`."""

    key: str
    value: str


@dataclass(frozen=True)
class Variable(Statement):
    """An intermediate conclusion, and the base class of inputs and conclusions."""

    name: str
    text: str = ""
    options: tuple[str, ...] = ()
    range: tuple[Decimal, Decimal] | None = None
    is_whole: bool = field(default=False, kw_only=True)
    unit: str = field(default="", kw_only=True)
    is_any_of: bool = field(default=False, kw_only=True)  # whether several options may hold at once

    @property
    def kind(self) -> Kind:
        if self.is_any_of:
            return Kind.ANY_OF
        return Kind.CHOICE if self.options else Kind.NUMBER if self.range else Kind.YESNO

    @property
    def options_or_none(self) -> tuple[str | None, ...]:
        """What has a sum or a degree of its own: each option, or else None for the variable itself."""
        return self.options or (None,)

    @property
    def values(self) -> tuple[bool | str, ...]:
        """What a choice or a yes/no can be."""
        return self.options or (False, True)

    @property
    def class_names(self) -> tuple[str, ...]:
        """Those values in words."""
        return self.options or ("no", "yes")

    @property
    def limits(self) -> tuple[float, float]:
        """The least and greatest value in a column of cases: the range, the options' places, or ±1."""
        if self.range:
            return float(self.range[0]), float(self.range[1])
        return (0, len(self.options) - 1) if self.options else (-1, 1)


@dataclass(frozen=True)
class Ask(Variable):
    guard: Premise | None = None


class Conclude(Variable):
    """A conclusion that is shown to the user."""


@dataclass(frozen=True)
class Term(Statement):
    """One line of a neuron. The bias has no condition."""

    weight: Decimal
    condition: Condition | None = None


@dataclass(frozen=True)
class Neuron(Statement):
    name: str
    terms: tuple[Term, ...] = ()
    option: str | None = None
    activation: str = "step"  # or tanh, sigmoid


class Consequent(NamedTuple):
    """What follows THEN. A Sugeno `formula` pairs coefficients with inputs, the constant with None."""

    name: str
    value: str | None = None
    negated: bool = False
    formula: tuple[tuple[Decimal, str | None], ...] = ()
    strength: Decimal | None = None  # where each thing concluded has its own, before lowering


@dataclass(frozen=True)
class Rule(Statement):
    premise: Premise
    consequents: tuple[Consequent, ...]
    strength: Decimal = Decimal(1)
    is_long: bool = field(default=False, compare=False, repr=False)  # whether it runs over several lines

    @property
    def branches(self) -> tuple[Rule, ...]:
        """The rule itself, so that it can stand in for a chain."""
        return (self,)

    def strength_of(self, consequent: Consequent) -> Decimal:
        return self.strength if consequent.strength is None else consequent.strength

    def concluding(self, consequents: Iterable[Consequent]) -> Rule | None:
        """The rule with these consequents, or None if there are none."""
        return replace(self, consequents=kept) if (kept := tuple(consequents)) else None


@dataclass(frozen=True)
class RuleChain(Statement):
    """`IF … ELSE IF …`, of which the first branch that holds fires; or a `REQUIRE`, of one branch or more."""

    branches: tuple[Rule, ...]
    is_required: bool = False


@dataclass(frozen=True)
class Points(Statement):
    """One line of a score. The bias has no premise."""

    points: Decimal
    premise: Premise | None = None


@dataclass(frozen=True)
class Score(Statement):
    name: str
    lines: tuple[Points, ...] = ()
    option: str | None = None


class Operation(NamedTuple):
    operator: str  # + - * / ^, negate, or a function
    operands: tuple[Formula, ...]


Formula = Decimal | str | Operation


@dataclass(frozen=True)
class Let(Statement):
    name: str
    formula: Formula


@dataclass(frozen=True)
class Goal(Statement):
    """What a consultation pursues by default."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class Example(Statement):
    """A test case: each input with the words of its answer, and what must then hold."""

    answers: tuple[tuple[str, tuple[str, ...]], ...]
    expected: tuple[Condition, ...]  # `name is open` expects no verdict


@dataclass(frozen=True)
class Note(Statement):
    """An annotation on a name, or on one of its values.

    | keyword    | value                    | words                        |
    | otherwise  | the default option       |                              |
    | incomplete |                          |                              |
    | help       |                          | the text                     |
    | advice     | an option, if a choice   | the text (no name: for none) |
    | label      | an option, if for one    | the text                     |
    | synonyms   | an option, if for one    | the other spellings          |
    | cost       |                          | a number                     |
    | held-out   | an option, `yes` or `no` | right and total, or an RMSE  |
    """

    keyword: str
    name: str
    value: str | None = None
    words: tuple[str, ...] = ()
    fingerprint: str = ""  # of what a held-out figure was measured on


@dataclass(frozen=True)
class Count(Statement):
    """How many cases of each class gave one answer: an option, `yes`, `no`, or a typical number."""

    counts: tuple[int, ...]
    name: str
    value: str
    member: str = ""  # of an `any of` question, whose answer is then yes or no


@dataclass(frozen=True)
class Frequencies(Statement):
    """Answer counts by the classes of conclusion `name`; with no name, one column for all cases."""

    name: str
    classes: tuple[str, ...]
    totals: tuple[int, ...]
    rows: tuple[Count, ...] = ()


@dataclass(frozen=True)
class Likelihood(Statement):
    """How unusual an answer is in each profile, as -10 ln(probability)."""

    surprisals: tuple[int, ...]
    condition: Condition


@dataclass(frozen=True)
class Chances(Statement):
    """A latent class model of conclusion `name`, which gives its chances and never enters a proof."""

    name: str
    profiles: tuple[tuple[Decimal, str], ...]  # each one's cases, and its value
    calibration: tuple[Decimal, ...]  # the chances' power without a verdict and with one, and its odds
    miss_costs: tuple[tuple[Decimal, str], ...] = ()
    rows: tuple[Likelihood, ...] = ()
    fingerprint: str = ""  # of the weights and rules that it was calibrated with


@dataclass(frozen=True)
class FuzzySet(Statement):
    """`set name is label shape (parameters)`."""

    name: str
    label: str
    shape: str
    parameters: tuple[float, ...]


# By type of statement: the field that holds a block's rows, and the field that holds a line's premise.
_ROWS = {Neuron: "terms", Score: "lines", RuleChain: "branches", Frequencies: "rows", Chances: "rows"}
_PREMISE = {Ask: "guard", Rule: "premise", Term: "condition", Points: "premise"}


def rows_of(statement: Statement) -> tuple[Any, ...]:
    """The rows of a block or the branches of a chain. Other statements have none."""
    return getattr(statement, _ROWS.get(type(statement), ""), ())


def with_rows(statement: Statement, rows: Iterable[Statement]) -> Statement:
    changes: dict[str, Any] = {_ROWS[type(statement)]: tuple(rows)} if type(statement) in _ROWS else {}
    return replace(statement, **changes) if changes else statement


def premise_of(line: Statement) -> Premise | None:
    return getattr(line, _PREMISE.get(type(line), ""), None)


def premises_of(statement: Statement) -> Iterator[Premise]:
    """Every guard, weighted condition and premise in a statement."""
    return filter(None, map(premise_of, rows_of(statement) or [statement]))


def is_core(premise: Premise) -> bool:
    """Whether a premise holds only what the engines know."""
    if isinstance(premise, Junction):
        return not premise.minimum and all(map(is_core, premise.parts))
    return not (premise.other or premise.is_membership or premise.comparison in ("=", "between"))


def needs_lowering(statement: Statement) -> bool:
    match statement:
        case Score() | Let() | RuleChain() | Variable(is_whole=True) | Variable(is_any_of=True):
            return True
        case Rule(consequents=consequents) if consequents[0].strength is not None:
            return True
    return not all(map(is_core, premises_of(statement)))


def needs_format_2(statement: Statement) -> bool:
    match statement:
        case Chances() | Goal() | Example() | Note("label") | Setting("style" | "language"):
            return True
        case Rule(is_long=True):
            return True
    return needs_lowering(statement) or (isinstance(statement, Variable) and bool(statement.unit))
