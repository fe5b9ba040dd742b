"""One layer of a classifier as a `score`: few bands for each number, and small whole points."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise
from math import ceil, floor, sqrt

import numpy as np

from xshell.arrays import Floats
from xshell.knowledge.statements import Condition, Points, Premise, Remark, Score, Statement, all_of
from xshell.learning.features import Feature
from xshell.learning.sparse.mlp import Layer, class_scores
from xshell.learning.sparse.to_statements import Output
from xshell.learning.sparse.tuning import TUNING
from xshell.learning.targets import Target
from xshell.neural.activations import softmax

TOP_POINTS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 30, 40, 50, 70, 99, 200, 500, 1000)
MERGE_COSTS = (*(0.5**power for power in range(1, 10)), 0)  # in the variance of the log of the odds


class Scorecard:
    """Points are (outputs, features): what each premise adds where it holds."""

    def __init__(self, features: Sequence[Feature], values: Floats, target: Target) -> None:
        """`values` is the encoded (cases, features)."""
        self.premises, self.target = [feature.premise for feature in features], target
        self.scales = 2 * np.array([feature.scale for feature in features])
        self.shares = (1 + np.array([feature.mean for feature in features])) / 2
        self.centred = values.T / self.scales[:, None]
        self.steps: dict[str, dict[int, Condition]] = {}  # each number's thresholds by place, rising
        steps = {i: p for i, p in enumerate(self.premises) if isinstance(p, Condition) and p.comparison}
        for place, step in sorted(steps.items(), key=lambda item: item[1].threshold):
            self.steps.setdefault(step.name, {})[place] = step

    def write(self, layer: Layer, outputs: Sequence[Output]) -> list[Statement]:
        """The fewest bands, and then the smallest points, that are as accurate as the layer."""
        exact = layer.weights[-1] * self.scales
        biases = layer.biases[-1] + [[output.offset] for output in outputs]
        wanted = softmax(class_scores(exact @ self.centred + biases), 0)
        for cost in MERGE_COSTS:
            merged = np.array([self._merged(row, cost) for row in exact])
            if self._is_close(merged @ self.centred + biases, wanted, TUNING.rounding_loss / 2):
                break
        for top in TOP_POINTS:
            unit = np.abs(merged).max(initial=1) / top
            points = self._rounded(merged / unit)
            if self._is_close(unit * points @ self.centred + biases, wanted, TUNING.rounding_loss):
                break
        scores = [self._lines(row) for row in points]
        constants = biases[:, 0] / unit - points @ self.shares + [moved for _, moved in scores]
        return [
            statement
            for output, (lines, _), bias in zip(outputs, scores, _biases(constants, outputs), strict=True)
            for statement in (Remark(), Score(output.name, (*lines, Points(bias)), output.option))
        ]

    def _is_close(self, sums: Floats, wanted: Floats, standard_errors: float) -> bool:
        """Whether the expected Brier score rises by less than that, and each rare class is still caught."""
        chances, target = softmax(class_scores(sums), 0), self.target
        error = np.average(1 - wanted.max(axis=0), weights=target.weights)
        rise = np.average(np.square(chances - wanted).sum(axis=0), weights=target.weights) / 2
        now, before = (
            (target.members & (own.argmax(axis=0) == target.classes)).sum(axis=1) for own in (chances, wanted)
        )
        is_caught = (now >= 0.9 * before)[target.rare].all() and now.sum() >= 0.99 * before.sum()
        return bool(is_caught and rise <= standard_errors * sqrt(error * (1 - error) / len(target.weights)))

    def _bands(self, row: Floats, places: list[int]) -> tuple[Floats, Floats]:
        """A number's points in each band between these thresholds, and the band's share of the cases."""
        return np.cumsum([0, *row[places]]), np.maximum(-np.diff([1, *self.shares[places], 0]), 1e-9)

    def _merged(self, row: Floats, max_cost: float) -> Floats:
        """With neighbouring bands joined at their mean, the closest first (Ward's method)."""
        row = row.copy()
        for steps in self.steps.values():
            while places := [place for place in steps if row[place]]:
                shares = self._bands(row, places)[1]
                costs = np.square(row[places]) / (1 / shares[:-1] + 1 / shares[1:])
                if costs[at := int(costs.argmin())] > max_cost:
                    break
                upper = shares[at + 1] / (shares[at] + shares[at + 1])
                row[places[:at][-1:]] += row[places[at]] * upper
                row[places[at + 1 :][:1]] += row[places[at]] * (1 - upper)
                row[places[at]] = 0
        return row

    def _rounded(self, points: Floats) -> Floats:
        """A band's total is rounded, so that the errors of its thresholds do not add up."""
        whole = points.round()
        for places in map(list, self.steps.values()):
            whole[:, places] = np.diff(points[:, places].cumsum(axis=1).round(), prepend=0)
        return whole

    def _lines(self, row: Floats) -> tuple[list[Points], float]:
        """The lines, and the points that move to the bias because each number's commonest band gets none."""
        lines: dict[int, list[tuple[float, Premise]]] = {
            i: [(row[i], p)] for i, p in enumerate(self.premises)
        }
        moved, alike = 0.0, dict[tuple[str, float], tuple[int, tuple[str, ...]]]()
        for steps in self.steps.values():
            lines |= {place: [] for place in steps}
            if places := [place for place in steps if row[place]]:
                levels, shares = self._bands(row, places)
                moved += (usual := levels[shares.argmax()])
                lines[places[0]] = list(
                    zip(levels - usual, _intervals([steps[p] for p in places]), strict=True)
                )
        for place, option in enumerate(self.premises):  # options with equal points share a line
            if isinstance(option, Condition) and option.values and not option.negated:
                first, values = alike.get(key := (option.name, row[place]), (place, ()))
                alike[key], lines[place] = (first, values + option.values), []
                lines[first] = [(row[place], replace(option, values=values + option.values))]
        return [Points(Decimal(int(n)), premise) for own in lines.values() for n, premise in own if n], moved


def _intervals(steps: list[Condition]) -> Iterator[Premise]:
    """The bands that rising thresholds make."""
    yield replace(steps[0], comparison="<=")
    yield from (all_of(low, replace(high, comparison="<=")) for low, high in pairwise(steps))
    yield steps[-1]


def _biases(exact: Floats, outputs: Sequence[Output]) -> list[Decimal]:
    """Short biases that give whole sums the same verdicts. Options differ in their decimals, so never tie."""
    if outputs[0].option is None:
        return [Decimal(ceil(exact[0]))]
    count, ranks = len(exact), (exact % 1).argsort(kind="stable").argsort().tolist()
    digits = len(str(count - 1))
    decimals = (Decimal((2 * rank + 1) * 10**digits // (2 * count)).scaleb(-digits) for rank in ranks)
    return [floor(bias) + part for bias, part in zip(exact.tolist(), decimals, strict=True)]
