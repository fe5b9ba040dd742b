"""Cases as typed columns: what learning and evaluation work on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.knowledge.answers import MAX_NUMBER, Answer, Bound, Selection
from xshell.knowledge.frequencies import interval
from xshell.knowledge.statements import COMPARISONS, Condition, Kind, Variable


@runtime_checkable
class DataFrame(Protocol):
    """A pandas or polars frame."""

    @property
    def dtypes(self) -> Any: ...

    @property
    def columns(self) -> Any: ...

    @property
    def shape(self) -> tuple[int, int]: ...


def encode(variable: Variable, answer: Answer) -> float:
    """An answer as a column holds it. A bound is the middle of what it allows, or else its only end.

    A don't-know is NaN, and so is a word that is not an option, such as a fuzzy set's name.
    """
    if isinstance(answer, Bound):
        low, high = interval(variable, answer)
        return low if high == MAX_NUMBER else high if low == -MAX_NUMBER else (low + high) / 2
    if isinstance(answer, Selection):
        return float(len(answer))
    if isinstance(answer, bool):
        return 1.0 if answer else -1.0
    if isinstance(answer, str):
        return float(variable.options.index(answer)) if answer in variable.options else np.nan
    return np.nan if answer is None else answer


def decode(variable: Variable, value: float) -> Answer:
    """The answer that a column's value stands for."""
    if value != value:
        return None
    if variable.kind is Kind.CHOICE:
        return variable.options[int(value)]
    if variable.kind is Kind.YESNO and abs(value) == 1:
        return bool(value > 0)
    return float(value)


@dataclass(frozen=True, eq=False)
class Column:
    """Yes is +1 and no -1 (a grade lies between), an option is its index, and don't-know is NaN."""

    variable: Variable
    values: Floats
    # By case: a number given as a fuzzy set's name (its value is NaN) or as a bound (a value within it),
    # or the options chosen at an `any of` question (its value is only a code).
    labels: Mapping[int, str | Bound | Selection] = field(default_factory=dict)
    weights: Floats | None = None  # a target's sample weights, if the user gave any

    @classmethod
    def unknown(cls, variable: Variable, count: int) -> "Column":
        return cls(variable, np.full(count, np.nan))

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def known(self) -> Flags:
        return ~np.isnan(self.values)

    @property
    def classes(self) -> Indices:
        """Each case's place among `class_names`, and -1 for a blank."""
        places = self.values if self.variable.options else self.values > 0
        return np.where(self.known, places, -1).astype(np.intp)

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.variable.class_names

    def holds(self, condition: Condition) -> Floats:
        """What a weight on a condition multiplies in each case: ±1, a grade or a bare number; else NaN."""
        if condition.values:
            places = [self.variable.options.index(value) for value in condition.values]
            is_met = np.equal.outer(places, self.values).any(axis=0)
        elif condition.comparison:
            is_met = COMPARISONS[condition.comparison](self.values, float(condition.threshold))
        else:
            return -self.values if condition.negated else self.values
        return np.where(self.known, np.where(is_met != condition.negated, 1.0, -1.0), np.nan)

    def answer(self, value: float) -> Answer:
        return decode(self.variable, value)

    def answers(self) -> list[Answer]:
        """Each case's answer, labels included."""
        distinct, places = np.unique(self.values, return_inverse=True)
        decoded = [decode(self.variable, value) for value in distinct.tolist()]
        answers = [decoded[place] for place in places.tolist()]
        for case, label in self.labels.items():
            answers[case] = label
        return answers

    def subset(self, which: Indices | Flags) -> Self:
        kept = np.arange(len(self.values))[which].tolist() if self.labels else []
        labels = {new: self.labels[old] for new, old in enumerate(kept) if old in self.labels}
        weights = None if self.weights is None else self.weights[which]
        return replace(self, values=self.values[which], labels=labels, weights=weights)


@dataclass(frozen=True, eq=False)
class Cases:
    """The variables of `inputs` are `Ask` statements and those of `targets` are `Conclude` statements."""

    inputs: tuple[Column, ...]
    targets: tuple[Column, ...]
    rows: Indices  # each case's row, as a spreadsheet numbers it
    source: str = ""  # the table's file name
    notices: tuple[str, ...] = ()  # what the user should know about how it was read
    likelier_target: str = ""  # a column whose name suggests it, where the last was taken by default

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, which: Indices | Flags) -> Self:
        inputs, targets = (
            tuple(column.subset(which) for column in columns) for columns in (self.inputs, self.targets)
        )
        return replace(self, inputs=inputs, targets=targets, rows=self.rows[which])

    def answers(self, case: int) -> dict[str, Answer]:
        return {c.name: c.labels[case] if case in c.labels else c.answer(c.values[case]) for c in self.inputs}
