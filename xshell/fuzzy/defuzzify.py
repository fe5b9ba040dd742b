"""Defuzzification: a conclusion's value from its rules' strengths, and its bounds from theirs.

Strengths are (rules, cases) and values (channels, cases), with a channel for each option of a choice.
Bounds have a middle axis of two, lowest then highest. NaN means that no rule fires, or can.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.fuzzy.circuit import JOINS, Circuit
from xshell.fuzzy.findings import TIE
from xshell.fuzzy.membership import centre, membership
from xshell.knowledge.fuzzy_checks import GRID_POINTS
from xshell.knowledge.spelling import Phrase
from xshell.knowledge.statements import Consequent, Kind, Rule, Variable


def output_for(circuit: Circuit, variable: Variable) -> "Output":
    kb = circuit.kb
    if kb.model == "sugeno" or variable.name not in kb.rules:
        return Formulas(circuit, variable)
    if variable.kind is Kind.NUMBER:
        return (Centres if circuit.operators["defuzzifier"] == "centres" else Area)(circuit, variable)
    is_opposed = any(vote.strength.is_signed() for vote in kb.votes(variable.name))
    return (Centres if is_opposed else Support)(circuit, variable)


class Output(ABC):
    """The rules for one conclusion, and their defuzzifier."""

    def __init__(self, circuit: Circuit, variable: Variable) -> None:
        self.operators, self.defuzzifier = circuit.operators, circuit.operators["defuzzifier"]
        self.rules = circuit.kb.rules.get(variable.name, [])
        self.readers: dict[str, Any] = {}  # the rules whose formulas read each input

    @abstractmethod
    def value(self, strengths: Floats, table: Floats) -> Floats:
        """The defuzzified value. Formulas read their inputs from the circuit's `table`."""

    @abstractmethod
    def bounds(self, strengths: Floats, table: Floats) -> Floats:
        """The lowest and highest value."""

    def support(self, values: Floats) -> Any:
        """How much each rule supports each case's winning option; 1 where there are no options."""
        return 1

    def undecided(self, strengths: Floats) -> Any:
        """Which rules could still move the value, given the bounds of their strengths."""
        return strengths[:, 0] < strengths[:, 1]


def coefficients(rules: list[Rule], variable: Variable) -> tuple[list[str | None], Floats]:
    """The inputs of Sugeno formulas, after None for the constant, and their coefficients.

    Those are (channels, inputs, rules), and NaN where a formula has no such term.
    """
    channels = {option: place for place, option in enumerate(variable.options_or_none)}
    inputs: dict[str | None, int] = {None: 0}
    sums: dict[tuple[int, int, int], float] = defaultdict(float)
    for place, rule in enumerate(rules):
        for c in (c for c in rule.consequents if c.name == variable.name):
            for factor, name in c.formula or [(not c.negated, None)]:
                sums[channels[c.value], inputs.setdefault(name, len(inputs)), place] += float(factor)
    factors = np.full((len(channels), len(inputs), len(rules)), np.nan)
    for cell, total in sums.items():
        factors[cell] = total
    return list(inputs), factors


class Formulas(Output):
    """Sugeno: the average or sum of the rules' formulas, weighted by their strengths."""

    def __init__(self, circuit: Circuit, variable: Variable) -> None:
        super().__init__(circuit, variable)
        if isinstance(variable.name, Phrase):  # it stands for a premise, whose degree an average would lose
            self.defuzzifier = "wtsum"
        self.averaged = self.defuzzifier != "wtsum"
        inputs, factors = coefficients(self.rules, variable)
        self.terms, self.factors = np.array([*map(circuit.number, inputs)]), np.nan_to_num(factors)
        self.readers = {name: self.factors[:, term].any(axis=0) for term, name in enumerate(inputs) if name}

    def support(self, values: Floats) -> Any:
        return self.factors[values.argmax(axis=0), 0].T if len(values) > 1 else 1

    def value(self, strengths: Floats, table: Floats) -> Floats:
        total = strengths.sum(axis=0)
        moments = self.factors @ (strengths / total if self.averaged else strengths)
        return np.where(total > 0, (moments * table[self.terms, 0]).sum(axis=1), np.nan)

    def results(self, table: Floats) -> Floats:
        """Each formula's lowest and highest result: (channels, rules, ends, cases)."""
        rising = np.tensordot(np.maximum(self.factors, 0), table[self.terms], (1, 0))
        falling = np.tensordot(np.minimum(self.factors, 0), table[self.terms, ::-1], (1, 0))
        return np.asarray(rising + falling)

    def bounds(self, strengths: Floats, table: Floats) -> Floats:
        live = strengths[:, 1].any(axis=1)
        if not live.any():
            return np.full((len(self.factors), *strengths.shape[1:]), np.nan)
        strengths, results = strengths[live], self.results(table)[:, live]
        if self.averaged:
            return np.array([mean_bounds(channel, strengths) for channel in results])
        least, most = results * strengths[:, :1], results * strengths[:, 1:]
        ends = [np.minimum(least, most)[:, :, 0], np.maximum(least, most)[:, :, 1]]
        return np.where(strengths[:, 1].any(axis=0), np.stack(ends, axis=2).sum(axis=1), np.nan)


class Mamdani(Output):
    """Aggregates the rules that have the same consequent, which are kept side by side."""

    def __init__(self, circuit: Circuit, variable: Variable) -> None:
        super().__init__(circuit, variable)
        self.sets = {fuzzy_set.label: fuzzy_set for fuzzy_set in circuit.kb.sets.get(variable.name, [])}
        self.join = JOINS[self.operators["aggregation"]]
        groups: dict[Consequent, list[Rule]] = {}
        for rule in self.rules:
            for consequent in rule.consequents:
                if consequent.name == variable.name:
                    groups.setdefault(consequent, []).append(rule)
        self.consequents = list(groups)
        self.rules = [rule for group in groups.values() for rule in group]
        self.sizes = [len(group) for group in groups.values()]
        self.groups = [slice(*ends) for ends in pairwise(accumulate(self.sizes, initial=0))]

    def joined(self, strengths: Floats) -> Floats:
        """The strength of each of the `consequents`."""
        if len(self.groups) == len(self.rules):
            return strengths
        return np.array([self.join(strengths[group]) for group in self.groups])

    def undecided(self, strengths: Floats) -> Any:
        if self.operators["aggregation"] != "max":
            return super().undecided(strengths)
        return strengths[:, 1] > self.joined(strengths[:, 0]).repeat(self.sizes, axis=0)


class Support(Mamdani):
    """An option's degree, or that of a yes with no rule against it, is the strength of its rules."""

    def __init__(self, circuit: Circuit, variable: Variable) -> None:
        super().__init__(circuit, variable)
        options = variable.options_or_none
        self.width = len(options)
        self.channels = [options.index(consequent.value) for consequent in self.consequents]

    def support(self, values: Floats) -> Any:
        return np.repeat(self.channels, self.sizes)[:, None] == values.argmax(axis=0)

    def value(self, strengths: Floats, table: Floats) -> Floats:
        degrees = np.zeros((self.width, *strengths.shape[1:]))
        degrees[self.channels] = self.joined(strengths)
        return np.where(strengths.any(axis=0), degrees, np.nan)

    def bounds(self, strengths: Floats, table: Floats) -> Floats:
        found = self.value(strengths, table)
        found[:, 0] = np.where(np.isnan(found[:, 0]), 0 * found[:, 1], found[:, 0])
        return found


class Centres(Mamdani):
    """The average of the sets' centres, weighted by their strengths. Yes stands at 1 and no at 0."""

    def __init__(self, circuit: Circuit, variable: Variable) -> None:
        super().__init__(circuit, variable)
        centres = [
            centre(self.sets[c.value], *variable.limits) if c.value else not c.negated
            for c in self.consequents
        ]
        self.centres = np.array([centres], float)

    def value(self, strengths: Floats, table: Floats) -> Floats:
        joined = self.joined(strengths)
        return np.asarray(self.centres @ (joined / joined.sum(axis=0)))

    def bounds(self, strengths: Floats, table: Floats) -> Floats:
        return mean_bounds(self.centres.T[:, None], self.joined(strengths))[None]


class Area(Mamdani):
    """The sets, cut or scaled by their strengths, are joined over a grid and defuzzified."""

    def __init__(self, circuit: Circuit, variable: Variable) -> None:
        super().__init__(circuit, variable)
        low, high = variable.limits
        self.grid = np.linspace(low, high, GRID_POINTS)
        self.noise = TIE * (high - low)
        self.moments = np.array([np.ones(GRID_POINTS), self.grid])
        self.curves = np.array([membership(self.sets[str(c.value)], self.grid) for c in self.consequents])
        self.curves = np.where([[c.negated] for c in self.consequents], 1 - self.curves, self.curves)
        implication, aggregation = self.operators["implication"], self.operators["aggregation"]
        self.imply: np.ufunc = np.minimum if implication == "min" else np.multiply
        # Only with these operators may a set's rules be joined before the grid is touched.
        self.aggregates_first = aggregation == "max" or (implication, aggregation) == ("product", "sum")
        self.pieces: list[tuple[slice, Floats]] = []
        for curve, size in zip(self.curves, self.sizes, strict=True):
            inside = np.flatnonzero(curve)
            support = slice(inside[0], inside[-1] + 1) if len(inside) else slice(0)
            self.pieces += [(support, curve[support, None])] * (1 if self.aggregates_first else size)

    def aggregate(self, strengths: Floats) -> Floats:
        """The aggregated set's height over the grid: (points, cases)."""
        heights = np.zeros((GRID_POINTS, strengths.shape[1]))
        aggregation = self.operators["aggregation"]
        levels = self.joined(strengths) if self.aggregates_first else strengths
        for (support, curve), level in zip(self.pieces, levels, strict=True):
            part, piece = heights[support], self.imply(curve, level)
            if aggregation == "max":
                np.maximum(part, piece, out=part)
            else:
                part += piece if aggregation == "sum" else piece * (1 - part)
        return heights

    def value(self, strengths: Floats, table: Floats) -> Floats:
        heights = self.aggregate(strengths)
        if self.defuzzifier == "centroid":
            area, moment = self.moments @ heights
            found = moment / area
        elif self.defuzzifier == "bisector":
            found = self._bisector(heights, heights)
        elif self.defuzzifier == "mom":
            top = _could_be_highest(heights, heights)
            found = self.grid @ top / top.sum(axis=0)
        else:  # MATLAB takes the smallest and the largest by absolute value
            order = np.argsort(np.abs(self.grid) * (1 if self.defuzzifier == "som" else -1), kind="stable")
            found = self._first(_could_be_highest(heights, heights), order)
        found[np.abs(found) < self.noise] = 0
        return np.asarray(found[None])

    def _bisector(self, before: Floats, after: Floats) -> Floats:
        """The first point where the area of `before` up to it reaches the area of `after` beyond it."""
        reached, left = before.cumsum(axis=0), _sum_after(after)
        return self._first((reached >= left * (1 - TIE)) & (reached + left + after > 0))

    def bounds(self, strengths: Floats, table: Floats) -> Floats:
        low, high = self.aggregate(strengths[:, 0]), self.aggregate(strengths[:, 1])
        found = self._between(low, high)
        near_zero = np.flatnonzero(~low.any(axis=0) & high.any(axis=0))
        if len(near_zero) and self.aggregates_first:
            found[:, near_zero] = self._bounds_near_zero(self.joined(strengths[:, 1, near_zero]))
        return found[None]

    def _bounds_near_zero(self, most: Floats) -> Floats:
        """Tighter bounds for boxes in which every strength may be near 0.

        Scaling the aggregated set moves no defuzzifier, so each set in turn is taken as the strongest and
        scaled to 1.
        """
        live = (most > 0).astype(float)
        clips = self.operators["implication"] == "min"
        ceiling = np.minimum((self.curves > 0).T @ live, 1) if clips else self.curves.T @ live
        found = np.full((2, most.shape[1]), np.nan)
        for curve, level in zip(self.curves[:, :, None], most, strict=True):
            if level.any():
                floor = np.fmin(curve / level, curve > 0) if clips else curve * np.ones_like(level)
                low, high = np.where(level > 0, self._between(floor, ceiling), np.nan)
                found = np.array([np.fmin(found[0], low), np.fmax(found[1], high)])
        return found

    def _between(self, low: Floats, high: Floats) -> Floats:
        """The lowest and highest value of any aggregated set that lies between two."""
        if self.defuzzifier == "centroid":
            return mean_bounds(self.grid[:, None, None], np.stack([low, high], axis=1))
        reach = high > 0 if self.defuzzifier == "bisector" else _could_be_highest(low, high)
        first, last = self._first(reach), self._first(reach, slice(None, None, -1))
        if self.defuzzifier == "bisector":
            first = np.fmax(self._bisector(high, low), first)
            last = np.where(low.any(axis=0), self._bisector(low, high), last)
        return np.array([first, last])

    def _first(self, marked: Flags, order: Indices | slice = slice(None)) -> Floats:
        """For each case, the first marked point of the grid in this order; NaN if there is none."""
        return np.where(marked.any(axis=0), self.grid[order][marked[order].argmax(axis=0)], np.nan)


def _could_be_highest(low: Floats, high: Floats) -> Flags:
    """The points at which a set between these two could be at its highest."""
    return np.asarray((high >= low.max(axis=0) * (1 - TIE)) & (high > 0))


def mean_bounds(values: Floats, weights: Floats) -> Floats:
    """The bounds of a weighted mean, from those of its values and weights: (terms, 2, cases).

    After Karnik and Mendel: the lowest mean puts the most weight on the values up to some place in
    their order, and the least on the rest. Every place is tried.
    """
    ends = []
    for sign, signed in ((1, values[:, 0]), (-1, -values[:, -1])):
        order = signed.argsort(axis=0)
        ranked = np.take_along_axis(signed, order, 0)
        least, most = (
            weights[order[:, 0], end]
            if order.shape[1] == 1
            else np.take_along_axis(weights[:, end], order, 0)
            for end in (0, 1)
        )
        moments = (most * ranked).cumsum(axis=0) + _sum_after(least * ranked)
        ends.append(sign * np.fmin.reduce(moments / (most.cumsum(axis=0) + _sum_after(least))))
    return np.array(ends)


def _sum_after(terms: Floats) -> Floats:
    """For each term, the sum of those after it. Subtracting from the total would lose the tiny ones."""
    sums = np.zeros_like(terms)
    sums[:-1] = terms[:0:-1].cumsum(axis=0)[::-1]
    return sums
