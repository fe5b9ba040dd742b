"""What an unknown input may be: its interval, and its distribution by the stored frequencies."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from xshell.arrays import Floats
from xshell.knowledge.answers import MAX_NUMBER, Answer, Bound
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Kind, Variable


def is_unknown(answer: Answer) -> bool:
    """Whether an answer is a don't-know, or only a bound."""
    return answer is None or isinstance(answer, Bound)


def interval(
    variable: Variable, answer: Answer, closed: bool = False, in_range: bool = True
) -> tuple[float, float]:
    """The least and greatest value that a number, a bound or a don't-know allows.

    A bound ends with the range, unless it lies at or beyond that end. `closed` reads > as >= and < as <=.
    Without `in_range`, the variable's range is ignored.
    """
    if isinstance(answer, float):
        return answer, answer
    low, high = variable.limits if in_range else (-MAX_NUMBER, MAX_NUMBER)
    if not isinstance(answer, Bound):
        return low, high
    if answer.upper is not None:
        return answer.number, answer.upper
    edge, is_lower = answer.number, ">" in answer.comparison
    if not closed and "=" not in answer.comparison:
        edge = math.nextafter(edge, math.inf if is_lower else -math.inf)
    if is_lower:
        return edge, high if answer.number < high else MAX_NUMBER
    return low if answer.number > low else -MAX_NUMBER, edge


class Distribution(NamedTuple):
    """An input's values, encoded as in a column of cases, and their probabilities."""

    values: Floats
    probabilities: Floats

    @property
    def mean(self) -> float:
        return float(self.values @ self.probabilities)


def distributions(kb: KnowledgeBase, even_points: int = 100) -> dict[str, Distribution]:
    """Each input's distribution by the stored frequencies, or else a uniform one.

    A uniform number lies at one of `even_points` along its range; a single point is the middle.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in (row for table in kb.frequencies.values() for row in table.rows):
        counts[row.name][row.value] += sum(row.counts)
    return {
        name: _counted(ask, counts[name]) if counts[name].total() else _uniform(ask, even_points)
        for name, ask in kb.inputs.items()
    }


def _counted(variable: Variable, counts: Counter[str]) -> Distribution:
    codes = {option: place for place, option in enumerate(variable.options)} or {"no": -1, "yes": 1}
    values = [float(value) if variable.range else codes[value] for value in counts]
    return Distribution(np.array(values, float), np.array(list(counts.values())) / counts.total())


def _uniform(variable: Variable, points: int) -> Distribution:
    low, high = variable.limits
    if variable.kind is Kind.NUMBER:
        values = low + (high - low) * (np.arange(points) + 0.5) / points
    else:
        values = np.array(range(len(variable.options)) or [low, high], float)
    return Distribution(values, np.full(len(values), 1 / len(values)))
