"""Counting answers by class. The counts guide the choice of questions, and average an unknown input."""

from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.cases.columns import Cases, Column
from xshell.cases.privacy import is_too_few, min_group
from xshell.cases.selections import member_columns, members_of, raised_count
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import COMPARISONS, Condition, Count, Cut, Frequencies, Kind, Variable
from xshell.text import decimal, numeral

BINS = 8  # for a number that is read bare, or through fuzzy sets


def count_answers(kb: KnowledgeBase, cases: Cases) -> list[Frequencies]:
    """A table for each target that has classes, or else one for all the cases. Columns match `kb` by name."""
    reads: dict[str, set[Condition]] = {}
    for condition in kb.core.conditions():
        reads.setdefault(condition.name, set()).add(condition)
    binned = [
        (column.variable, *_bins(column, reads.get(column.name, set())))
        for whole in cases.inputs
        if whole.name in kb.inputs
        for column in member_columns(whole)
    ]
    members = members_of(column.variable for column in cases.inputs)

    def table(name: str, names: tuple[str, ...], of_case: Indices) -> Frequencies:
        width = max(len(names), 1)
        rows = (raised_count(row, members) for input in binned for row in _counts(*input, of_case, width))
        totals = np.bincount(of_case[of_case >= 0], minlength=width)
        return Frequencies(name, names, tuple(totals.tolist()), tuple(rows))

    targets = [target for target in cases.targets if target.variable.kind is not Kind.NUMBER]
    tables = [table(target.name, target.class_names, target.classes) for target in targets]
    return tables or [table("", (), np.zeros(len(cases), np.intp))]


def _counts(
    ask: Variable, answers: tuple[str, ...], bins: Indices, of_case: Indices, width: int
) -> Iterator[Count]:
    """For each answer, its cases in each of `width` classes."""
    known = (bins >= 0) & (of_case >= 0)
    counts = np.bincount(bins[known] * width + of_case[known], minlength=len(answers) * width)
    table = counts.reshape(-1, width)
    is_common = table.sum(axis=1) >= min_group(len(bins))
    for place, own in enumerate(table.T):
        _merge_small(own, is_common, ask.range is not None, len(bins))
        # The total less these counts gives the blanks.
        if own.any() and is_too_few(blanks := np.sum(of_case == place) - own.sum(), len(bins)):
            own[own.argmax()] += blanks
    for answer, row in zip(answers, table.tolist(), strict=True):
        if any(row):
            yield Count(tuple(row), ask.name, answer)


def _merge_small(counts: Indices, is_common: Flags, is_number: bool, cases: int) -> None:
    """Merge, in place, each count that is small enough to identify a person; failing that, drop it.

    A number's count joins the nearest bin, and an option's the largest. Merely left out, it could be
    recovered by subtraction from the total.
    """
    while len(small := np.flatnonzero(is_too_few(counts, cases))):
        place = small[counts[small].argmin()]
        count, counts[place] = counts[place], 0
        hosts = np.flatnonzero(is_common & (counts >= (1 if is_number else min_group(cases))))
        if len(hosts):
            counts[hosts[(np.abs(hosts - place) if is_number else -counts[hosts]).argmin()]] += count


def _bins(column: Column, reads: set[Condition]) -> tuple[tuple[str, ...], Indices]:
    """A representative answer for each bin, and each case's bin. No bin straddles a threshold."""
    if column.variable.range is None:
        return column.class_names, column.classes
    known = column.known
    values = column.values[known]
    cuts = {Cut.of(read) for read in reads if read.comparison}
    if not cuts or not all(read.comparison for read in reads):
        low, high = map(float, column.variable.range)
        cuts |= {Cut(decimal(edge, 3), True) for edge in np.linspace(low, high, BINS + 1)[1:-1]}
    passed = sum(COMPARISONS[cut.comparison](values, float(cut.at)).astype(int) for cut in cuts)
    found, places = np.unique(passed, return_inverse=True)
    bins = np.full(len(known), -1, np.intp)
    bins[known] = places
    spread = float(np.ptp(values)) if len(values) else 0.0
    return tuple(numeral(_mean(values[places == place], spread)) for place in range(len(found))), bins


def _mean(values: Floats, spread: float) -> Decimal:
    """A bin's mean, in the fewest digits that stay inside it and within a thousandth of the spread."""
    mean = float(values.mean())
    low, high = max(values.min(), mean - spread / 1000), min(values.max(), mean + spread / 1000)
    roundings = (decimal(mean, digits) for digits in range(1, 16))
    return next((rounded for rounded in roundings if low <= float(rounded) <= high), decimal(values[0]))
