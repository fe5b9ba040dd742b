"""Cross-validation: stratified folds that keep copies of a row together, and held-out predictions."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.cases.cells import in_rows
from xshell.cases.columns import Cases, Column
from xshell.evaluation.prediction import PredictedTargets, predict
from xshell.i18n import _
from xshell.knowledge.base import KnowledgeBase
from xshell.text import counted

FOLDS = 5
MIN_TO_HOLD_OUT = 10  # distinct cases
MAX_ANSWERS = 1500  # in the distinct consultations whose questions are counted
# Equal rows count as separate cases, rather than as copies, where new cases will equal old ones too:
MIN_COVERAGE = 0.9  # from this probability that a new row has been seen,
MAX_COPIES = 5  # or past this many cases for each possible row.
MIN_DISTINCT = 20  # With fewer distinct rows than this, those are taken to be all that are possible.
# The commonest classes are not stratified apart if they are:
TIED = 3  # within this many standard errors of each other,
MIN_UNSTRATIFIED = 20  # and have this many cases, so that every fold gets some anyway.


def by_target(cases: Cases, seed: int) -> Indices:
    """The cases in the order of their targets' values, and at random among equals."""
    shuffled = np.random.default_rng(seed).permutation(len(cases))
    return shuffled[np.lexsort([target.values[shuffled] for target in reversed(cases.targets)])]


def equal_rows(cases: Cases) -> Indices:
    """A number from 0 up for each case, shared by those with the same answers."""
    rows = np.zeros(len(cases), np.int64)
    for column in cases.inputs:
        if rows.max(initial=0) + 1 < len(cases):
            levels, places = np.unique(column.values, return_inverse=True)
            rows = np.unique(rows * len(levels) + places, return_inverse=True)[1]
    return rows


def copy_groups(cases: Cases) -> Indices:
    """A number from 0 up for each case, shared by its copies. In a truth table no row is a copy."""
    rows = equal_rows(cases)
    firsts = np.unique(rows, return_index=True)[1]
    return np.arange(len(cases)) if len(firsts) == len(cases) or _must_repeat(cases, firsts) else rows


def distinct_cases(cases: Cases) -> int:
    """How many cases there are, copies aside."""
    return len(np.unique(copy_groups(cases)))


def _must_repeat(cases: Cases, firsts: Indices) -> bool:
    """Whether new cases will equal old ones, as in a truth table. `firsts` has one of each distinct row."""
    chances, possible = np.ones(len(firsts)), 1
    for column in cases.inputs:
        _, places, counts = np.unique(column.values, return_inverse=True, return_counts=True)
        chances *= counts[places[firsts]] / len(cases)  # were the inputs independent
        possible *= len(counts)
    if len(firsts) < MIN_DISTINCT:
        possible = len(firsts)
    # A class that is one row cannot be learned without that row.
    is_lookup = any(len(firsts) < 2 * len(target.variable.options) for target in cases.targets)
    return bool(chances.sum() >= MIN_COVERAGE or len(cases) > MAX_COPIES * possible or is_lookup)


def assign_folds(cases: Cases, seed: int, count: int = FOLDS) -> Indices:
    """The fold in which each case is held out, with its copies.

    Each fold gets its share of every class, or range of values.
    """
    _, firsts, groups = np.unique(copy_groups(cases), return_index=True, return_inverse=True)
    targets = tuple(_strata(target.subset(firsts)) for target in cases.targets)
    order = by_target(Cases((), targets, cases.rows[firsts]), seed)
    return np.asarray(order.argsort()[groups] % count)


def _strata(target: Column) -> Column:
    """The target, with the classes that tie for commonest pooled into one stratum.

    Stratifying them would leak to every fold which one leads by chance, and inflate the baseline's accuracy.
    """
    levels, places, counts = np.unique(target.values, return_inverse=True, return_counts=True)
    is_tied = counts.max() - counts < TIED * np.sqrt(counts.max() + counts)
    is_pooled = is_tied & (counts >= MIN_UNSTRATIFIED) & (target.variable.range is None)
    return Column(target.variable, np.where(is_pooled, levels[counts.argmax()], levels)[places])


def blank_targets(cases: Cases) -> list[Column]:
    """An empty column for each target, to be filled with predictions."""
    return [Column.unknown(target.variable, len(cases)) for target in cases.targets]


def held_out_flags(cases: Cases, seed: int) -> Flags:
    """(folds, cases): the cases that each fold holds out. Too few cases give no folds."""
    count = FOLDS if distinct_cases(cases) >= MIN_TO_HOLD_OUT else 0
    return np.asarray(assign_folds(cases, seed) == np.arange(count)[:, None])


def cross_val_predict(
    cases: Cases, seed: int, predict_fold: Callable[[int, Cases, Cases], Sequence[Floats]]
) -> list[Column]:
    """Each target's held-out predictions, by `predict_fold(fold, training cases, test cases)`."""
    predictions = blank_targets(cases)
    for fold, held in enumerate(held_out_flags(cases, seed)):
        found = predict_fold(fold, cases.subset(~held), cases.subset(held))
        for column, values in zip(predictions, found, strict=True):
            column.values[held] = values
    return predictions


def predict_trials(cases: Cases, trials: Sequence[tuple[Flags, KnowledgeBase]]) -> PredictedTargets:
    """Predictions for each trial's held-out cases, by that trial's knowledge base."""
    found = PredictedTargets.empty(cases)
    for among, kb in trials:
        part = predict(kb, cases.subset(among), max_answers=max(MAX_ANSWERS // len(trials), int(among.sum())))
        found.questions[among], found.covered[among] = part.questions, True
        for column, own in zip(found.columns, part.columns, strict=True):
            column.values[among] = own.values
    return found


def predict_all(kb: KnowledgeBase, cases: Cases) -> PredictedTargets:
    """`predict`, with the questions counted on a sample of a large table."""
    return predict(kb, cases, max_answers=max(MAX_ANSWERS, len(cases)))


def describe_copies(cases: Cases) -> Iterator[str]:
    """How rows with the same answers were held out, if there are any."""
    rows = equal_rows(cases)
    counts = np.bincount(rows)
    if len(counts) == len(cases):
        return
    if distinct_cases(cases) == len(cases):
        yield _(
            "The {number:,} cases are {rows}, so few that new cases should repeat them. "
            "The held-out figures are for such cases.",
            number=len(cases),
            rows=counted(len(counts), "distinct row"),
        )
    else:
        yield _(
            "Copies: {number:,} of the {total:,} rows repeat another's answers, as in "
            "{example}. Each row was held out together with its copies.",
            number=len(cases) - len(counts),
            total=len(cases),
            example=in_rows(cases.rows[rows == rows[counts[rows] > 1][0]]),
        )
