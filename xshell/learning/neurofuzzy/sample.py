"""Weighted training cases for the fuzzy networks, their validation folds, and a draft base over them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import sqrt
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from xshell.arrays import Floats, Indices
from xshell.cases.columns import Cases, Column
from xshell.knowledge.base import KnowledgeBase, concluded
from xshell.knowledge.statements import Condition, FuzzySet, Kind, Remark, Rule, Setting, Statement, Variable
from xshell.learning.options import Options
from xshell.learning.targets import weighted_targets
from xshell.learning.validation import FOLDS, assign_folds, distinct_cases
from xshell.progress import Run, Trained

MAX_CASES = 20_000  # that are trained on: a few hundred parameters gain nothing from more
TRIAL_CASES = 2_000  # that a candidate is trained on in each fold
MIN_TO_VALIDATE = 20
PATIENCE = 4  # epochs or tree sizes without improvement
SUGENO = {"model": "sugeno"}

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class EncodedTarget:
    """A target as the outputs that a fuzzy network should give."""

    variable: Variable
    y: Floats  # (outputs, cases): the number, the degree of yes, or the degree of each option
    weights: Floats  # (cases,), summing to 1; 0 where the value is blank
    scale: float  # the error that counts as 1, so that targets in different units add up

    @classmethod
    def of(cls, column: Column, weights: Floats) -> Self:
        variable, known = column.variable, column.known
        if variable.kind is Kind.CHOICE:
            y = (column.values == np.arange(len(variable.options))[:, None]).astype(float)
        else:
            y = (column.values[None] + 1) / 2 if variable.kind is Kind.YESNO else column.values[None]
        y = filled(np.where(known, y, np.nan))
        scale = float(y.std()) if variable.kind is Kind.NUMBER else 1.0
        return cls(variable, y, shares(weights * known), scale or 1.0)

    @property
    def options(self) -> Sequence[str | None]:
        """What each output stands for; None for the only one of a number or a yes/no."""
        return self.variable.options_or_none

    @property
    def mean(self) -> Floats:
        """(outputs, 1): the prediction where no rule fires."""
        return (self.y @ self.weights)[:, None]

    def loss(self, outputs: Floats) -> float:
        """The weighted mean squared error, in units of `scale`."""
        return float((((outputs - self.y) / self.scale) ** 2).sum(axis=0) @ self.weights)


@dataclass(frozen=True, eq=False)
class Sample:
    """Input columns and weighted targets."""

    columns: Mapping[str, Column]
    targets: tuple[EncodedTarget, ...]
    fixed: Mapping[Condition, Floats] = field(default_factory=dict)  # conditions on what other rules conclude
    guards: Mapping[str, Floats] = field(default_factory=dict)  # how far each input's guard holds
    frozen: frozenset[str] = frozenset()  # inputs whose sets must stay, since those rules or guards read them

    def __len__(self) -> int:
        return len(self.targets[0].weights)

    @cached_property
    def numbers(self) -> dict[str, Floats]:
        """The known values of each number input."""
        return {n: c.values[c.known] for n, c in self.columns.items() if c.variable.kind is Kind.NUMBER}

    def subset(self, which: Indices, factors: Floats | float = 1.0) -> Self:
        """These cases, their weights multiplied by `factors`."""
        columns = {name: Column(c.variable, c.values[which]) for name, c in self.columns.items()}
        targets = tuple(
            replace(target, y=target.y[:, which], weights=shares(target.weights[which] * factors))
            for target in self.targets
        )
        fixed = {condition: degrees[which] for condition, degrees in self.fixed.items()}
        guards = {name: degrees[which] for name, degrees in self.guards.items()}
        return replace(self, columns=columns, targets=targets, fixed=fixed, guards=guards)

    def loss(self, outputs: list[Floats]) -> float:
        return sum(target.loss(output) for target, output in zip(self.targets, outputs, strict=True))

    def rmse(self, loss: float) -> float:
        """The RMSE for a loss: in the target's units, or in standard deviations if there are several."""
        return sqrt(loss / len(self.targets)) * (self.targets[0].scale if len(self.targets) == 1 else 1)


def shares(amounts: Floats) -> Floats:
    """Normalise along the first axis to a sum of 1, or to 0 where the sum is 0."""
    total = amounts.sum(axis=0)
    parts: Floats = amounts / np.where(total > 0, total, 1)
    return parts


def filled(values: Floats) -> Floats:
    """Replace each row's blanks by its mean, as a consultation does for an unknown input."""
    blank = np.isnan(values)
    if not blank.any():
        return values
    known = np.maximum((~blank).sum(axis=-1, keepdims=True), 1)
    return np.where(blank, np.nansum(values, axis=-1, keepdims=True) / known, values)


# A model whose settings are all chosen. It is fitted to all the cases, and again in each fold.
Fitter = Callable[[Sample, Run], Trained]


class Fold(NamedTuple):
    train: Sample
    test: Sample


class Trial(NamedTuple, Generic[T]):
    """A candidate's settings, its held-out loss, and a factor on that loss for its complexity."""

    settings: T
    loss: float
    penalty: float = 1.0

    @property
    def score(self) -> float:
        return self.loss * self.penalty


def while_improving(trials: Iterable[Trial[T]], patience: int = 1, ratio: float = 1) -> Iterator[Trial[T]]:
    """Yield each trial whose score is below `ratio` times the best, until `patience` in a row are not."""
    best, idle = np.inf, 0
    for trial in trials:
        if not trial.score >= ratio * best:
            best, idle = trial.score, 0
            yield trial
        elif (idle := idle + 1) == patience:
            return


def sample_of(cases: Cases, options: Options, most: int = MAX_CASES) -> Sample:
    """The cases with their sample weights; past `most`, a random draw that favours rare classes."""
    targets = weighted_targets(cases.targets, options.weights)
    encoded = tuple(EncodedTarget.of(target.column, target.weights) for target in targets)
    sample = Sample({column.name: column for column in cases.inputs}, encoded)
    if len(cases) <= most:
        return sample
    rarity = np.ones(len(cases))
    for target in (target for target in targets if not target.is_number):
        known = target.column.known
        rarity[known] += len(cases) / len(target.counts) / target.counts[target.column.classes[known]]
    chances: Floats = np.minimum(most * shares(rarity), 1)
    drawn = np.flatnonzero(np.random.default_rng(options.seed).random(len(cases)) < chances)
    return sample.subset(drawn, 1 / chances[drawn])


def inner_folds(cases: Cases, options: Options, count: int = FOLDS) -> list[Fold]:
    """Folds in which to compare candidates. A very small table is validated on itself."""
    if distinct_cases(cases) < MIN_TO_VALIDATE:
        return [Fold(*[sample_of(cases, options)] * 2)]
    folds = assign_folds(cases, options.seed + 1, count)  # not the folds that will score the winner
    found = []
    for fold in range(count if len(cases) < TRIAL_CASES else 2):
        train, test = (
            sample_of(cases.subset(p), options, TRIAL_CASES) for p in (folds != fold, folds == fold)
        )
        targets = (replace(own, scale=t.scale) for own, t in zip(test.targets, train.targets, strict=True))
        found.append(Fold(train, replace(test, targets=tuple(targets))))
    return found


def draft(
    sample: Sample, *sections: Iterable[Statement], settings: Mapping[str, str] = SUGENO
) -> KnowledgeBase:
    """A base of the sample's inputs and targets, followed by these sections."""
    statements: list[Statement] = [Setting(key, value) for key, value in settings.items()]
    statements += [column.variable for column in sample.columns.values()]
    statements += [target.variable for target in sample.targets]
    for section in filter(None, map(list, sections)):
        statements += [Remark(), *section]
    return KnowledgeBase(tuple(statements))


def rules_for(kb: KnowledgeBase, sample: Sample) -> list[Rule]:
    """The rules that conclude one of the sample's targets."""
    targets = {target.variable.name for target in sample.targets}
    return [rule for rule in kb.every(Rule) if targets.intersection(concluded(rule))]


def without_unread_sets(kb: KnowledgeBase) -> KnowledgeBase:
    """Remove the sets of each input that no premise reads."""
    read = {condition.name for condition in kb.conditions()}.union(kb.conclusions)
    return KnowledgeBase(tuple(s for s in kb.statements if not isinstance(s, FuzzySet) or s.name in read))
