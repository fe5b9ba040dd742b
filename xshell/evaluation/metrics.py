"""Scores of a column of predictions against a column of right answers.

In `target` a NaN is a blank, which is not scored. In `predicted` it is an open conclusion.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.cases.columns import Column
from xshell.knowledge.answers import Answer
from xshell.knowledge.statements import Kind


class ClassCounts(NamedTuple):
    """For each class: its cases, those of them that were caught, and the cases predicted to be it."""

    cases: Indices
    caught: Indices
    predicted: Indices


def is_number(target: Column) -> bool:
    return target.variable.kind is Kind.NUMBER


def root_mean_square(errors: Sequence[float]) -> float | None:
    return math.hypot(*errors) / math.sqrt(len(errors)) if errors else None


def residuals(target: Column, predicted: Column) -> Floats:
    """Predicted less right, in the cases that have both."""
    return (predicted.values - target.values)[target.known & predicted.known]


def rmse(target: Column, predicted: Column) -> float | None:
    return root_mean_square(residuals(target, predicted).tolist())


def misclassified(target: Column, predicted: Column) -> Flags:
    """Whether each case's class is predicted wrongly, or left open."""
    return np.asarray((target.classes != predicted.classes) & target.known)


def accuracy(target: Column, predicted: Column) -> float | None:
    known = int(target.known.sum())
    return (known - int(misclassified(target, predicted).sum())) / known if known else None


def measure(target: Column, predicted: Column) -> float | None:
    """A number's RMSE, or a class's accuracy. None if nothing was predicted."""
    if not predicted.known.any():
        return None
    return (rmse if is_number(target) else accuracy)(target, predicted)


def exact_matches(targets: Sequence[Column], predictions: Sequence[Column]) -> Flags:
    """For each case that has a class to predict, whether all of its classes are right."""
    pairs = [pair for pair in zip(targets, predictions, strict=True) if not is_number(pair[0])]
    if not pairs:
        return np.zeros(0, bool)
    is_wrong = np.any([misclassified(*pair) for pair in pairs], axis=0)
    return np.asarray(~is_wrong[np.any([target.known for target, _ in pairs], axis=0)])


def losses(target: Column, predicted: Column) -> Floats:
    """Each case's 0-1 loss or, for a number, squared error over the variance. An open number is the mean."""
    if not is_number(target):
        return misclassified(target, predicted).astype(float)
    if not target.known.any():
        return np.zeros(len(target.values))
    values = np.where(predicted.known, predicted.values, np.nanmean(target.values))
    return np.asarray(np.nan_to_num(((values - target.values) / (np.nanstd(target.values) or 1)) ** 2))


def class_counts(target: Column, predicted: Column) -> ClassCounts:
    right, said = target.classes[target.known], predicted.classes[target.known]
    groups = right, right[right == said], said[said >= 0]
    return ClassCounts(*(np.bincount(group, minlength=len(target.class_names)) for group in groups))


def confusion(target: Column, predicted: Column) -> Counter[tuple[Answer, Answer]]:
    """The cases by right class and predicted class: an option, True or False, or None for open."""
    answers: list[Answer] = [*(target.variable.values), None]
    right, said = (column.classes[target.known].tolist() for column in (target, predicted))
    return Counter((answers[a], answers[b]) for a, b in zip(right, said, strict=True))


def baseline(target: Column, count: int) -> Column:
    """A constant prediction for so many cases: the target's mean, or its commonest class."""
    if is_number(target):
        return Column(target.variable, np.full(count, np.nanmean(target.values)))
    commonest = int(np.bincount(target.classes[target.known]).argmax())
    return Column(
        target.variable, np.full(count, float(commonest if target.variable.options else 2 * commonest - 1))
    )


def measures(targets: Sequence[Column], predictions: Sequence[Column]) -> dict[str, float]:
    """The `measure` of each target that has one, by name."""
    found = {target.name: measure(target, own) for target, own in zip(targets, predictions, strict=True)}
    return {name: figure for name, figure in found.items() if figure is not None}
