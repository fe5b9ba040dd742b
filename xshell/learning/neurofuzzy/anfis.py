"""ANFIS (Jang): Sugeno rules as a network, trained by the hybrid rule or by Levenberg-Marquardt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import NamedTuple

import numpy as np

from xshell.arrays import Floats
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.editing import replaced
from xshell.knowledge.fuzzy_checks import operators
from xshell.knowledge.statements import Consequent, Rule
from xshell.learning.neurofuzzy.premise_layers import Premises
from xshell.learning.neurofuzzy.sample import EncodedTarget, Sample, filled, rules_for, shares
from xshell.learning.neurofuzzy.trainable_sets import Sets
from xshell.learning.rounding import fewest_digits, rounded
from xshell.text import decimal

RIDGES = 10.0 ** np.arange(-12, 0.1, 0.5)  # per case: 1e-12 suits clean data, about 1e-4 noisy data


@dataclass(frozen=True)
class Tuning:
    """The ANFIS learner's tuned numbers."""

    clusters: tuple[int, ...] = (2, 3, 5, 7)
    grids: tuple[int, ...] = (2, 3, 4, 5, 7)  # sets an input
    small_grid: int = 27  # rules, allowed on request however few the cases
    cluster_inputs: int = 4
    max_cells: int = 8  # into which the choices split the clusters
    widths: tuple[int, ...] = (16, 8, 4)  # inputs in the formulas
    improvement: float = 0.98  # the ratio of held-out losses that justifies more rules
    formula_improvement: float = 0.9  # the ratio that justifies formulas in place of constants
    tail_improvement: float = 0.5  # the ratio that justifies a formula over a long tail
    max_epochs: int = 30
    patience: int = 4  # epochs without improvement
    hybrid_epochs: int = 100
    hybrid_step: float = 0.1
    first_damping: float = 10.0  # times the cost: long first steps drive the sets into their limits
    min_firing: float = 0.01  # for a case to count towards a rule's privacy


TUNING = Tuning()


class Head:
    """Layers 4 to 6 for one target: normalised strengths, times the consequents, summed.

    A term is one rule's constant, or its coefficient of one input. Inputs are standardised, so that
    the ridge treats them alike whatever their units.
    """

    def __init__(
        self, rules: Sequence[Rule], target: EncodedTarget, sample: Sample, is_average: bool
    ) -> None:
        self.name, self.is_average = target.variable.name, is_average
        self.options: list[str | None] = [*target.variable.options] or [None]
        said = [[c for c in rule.consequents if c.name == self.name] for rule in rules]
        self.rules = [place for place, own in enumerate(said) if own]
        self.strengths = np.array([[float(rules[rule].strength)] for rule in self.rules])
        terms: dict[tuple[int, str | None], Floats] = {}
        for place, rule in enumerate(self.rules):
            terms[place, None] = np.zeros(len(self.options))
            for consequent in said[rule]:
                for factor, name in consequent.formula or [(Decimal(not consequent.negated), None)]:
                    factors = terms.setdefault((place, name), np.zeros(len(self.options)))
                    factors[self.options.index(consequent.value)] += float(factor)
        self.inputs = list(dict.fromkeys(name for _, name in terms if name))
        self.term_rules = np.array([place for place, _ in terms])
        self.term_inputs = np.array([1 + self.inputs.index(name) if name else 0 for _, name in terms])
        self.constants = np.flatnonzero(self.term_inputs == 0)
        self.averages = filled(self._given(sample)).mean(axis=1, keepdims=True)
        values = self._values(sample)
        self.means = np.append(0, values.mean(axis=1))
        self.scales = np.append(1, np.where(np.ptp(values, axis=1) > 0, values.std(axis=1), 1))
        self.start = self._standard(np.array(list(terms.values())).T)

    def _given(self, sample: Sample) -> Floats:
        return np.array([sample.columns[name].values for name in self.inputs]).reshape(-1, len(sample))

    def _values(self, sample: Sample) -> Floats:
        """The inputs (inputs, cases), with the mean for a blank and 0 where a guard fails."""
        given = self._given(sample)
        values = np.where(np.isnan(given), self.averages, given)
        for row, name in zip(values, self.inputs, strict=True):
            row *= sample.applies.get(name, 1)
        return values

    def _by_rule(self, terms: Floats) -> Floats:
        return np.add.reduceat(terms, self.constants, axis=1)

    def _standard(self, written: Floats) -> Floats:
        """Convert coefficients from the inputs' own units to standardised ones."""
        coefficients: Floats = written * self.scales[self.term_inputs]
        coefficients[:, self.constants] += self._by_rule(written * self.means[self.term_inputs])
        return coefficients

    def features(self, sample: Sample) -> Floats:
        """(1 + inputs, cases): ones, then the standardised inputs."""
        values = np.vstack([np.ones(len(sample)), self._values(sample)])
        return np.asarray((values - self.means[:, None]) / self.scales[:, None])

    def design(self, strengths: Floats, features: Floats) -> Floats:
        """The design matrix (terms, cases): the output is the coefficients times this."""
        weights = strengths[self.rules] * self.strengths
        weights = shares(weights) if self.is_average else weights
        return np.asarray(weights[self.term_rules] * features[self.term_inputs])

    def derivatives(
        self, strengths: Floats, features: Floats, coefficients: Floats, output: Floats
    ) -> Floats:
        """The derivative of one output by every rule's firing strength, (rules, cases)."""
        table = np.zeros((len(self.rules), len(features)))
        table[self.term_rules, self.term_inputs] = coefficients
        own = table @ features
        if self.is_average:
            total = (strengths[self.rules] * self.strengths).sum(axis=0)
            own = (own - output) / np.where(total > 1e-300, total, np.inf)
        by_strength = np.zeros_like(strengths)
        by_strength[self.rules] = own * self.strengths
        return by_strength

    def written(self, coefficients: Floats, unit: float, digits: int) -> Floats:
        """Rounded coefficients in the inputs' units. Each constant absorbs its rule's rounding error."""
        factors = rounded(
            coefficients / self.scales[self.term_inputs], unit / self.scales[self.term_inputs], digits
        )
        constants = coefficients[:, self.constants] - self._by_rule(factors * self.means[self.term_inputs])
        factors[:, self.constants] = rounded(constants, unit, digits)
        return factors

    def shortest(self, coefficients: Floats, design: Floats, target: EncodedTarget) -> Floats:
        """The coefficients in the inputs' units, with the fewest digits that keep the fit."""
        return fewest_digits(
            lambda digits: self.written(coefficients, target.scale, digits),
            lambda written: target.loss(self._standard(written) @ design),
            target.loss(coefficients @ design),
        )

    def consequents(self, written: Floats) -> Iterator[tuple[int, list[Consequent]]]:
        """Yield each rule's index and its new consequents, without the terms that are 0."""
        names = [None, *self.inputs]
        for rule, terms in zip(
            self.rules, np.split(np.arange(written.shape[1]), self.constants[1:]), strict=True
        ):
            formulas = [
                tuple((decimal(factors[t]), names[self.term_inputs[t]]) for t in terms if factors[t])
                for factors in written
            ]
            said = [
                Consequent(self.name, o, formula=f) for o, f in zip(self.options, formulas, strict=True) if f
            ]
            yield rule, said or [Consequent(self.name, self.options[0], formula=((Decimal(0), None),))]


class Solution(NamedTuple):
    design: Floats  # (terms, cases)
    gram: Floats  # (terms, terms), the ridge included
    coefficients: Floats  # (outputs, terms)
    outputs: Floats  # (outputs, cases)


@dataclass(frozen=True)
class Fit:
    """The least-squares consequents for one choice of the sets' parameters."""

    parameters: Floats
    signals: Floats
    solutions: list[Solution]
    loss: float
    cost: float  # the loss plus the ridge's penalty: what training lowers


class Sugeno:
    """A Sugeno base and its training cases. The ridge shrinks each consequent towards the base's own."""

    def __init__(self, kb: KnowledgeBase, sample: Sample, ridge: float = RIDGES[0]) -> None:
        self.kb, self.sample, self.ridge = kb, sample, ridge
        self.rules = rules_for(kb, sample)
        self.sets = Sets(kb, sample)
        self.premises = Premises(kb, [rule.premise for rule in self.rules], self.sets)
        is_average = operators(kb)["defuzzifier"] == "wtaver"
        self.heads = [Head(self.rules, target, sample, is_average) for target in sample.targets]
        self.features = [head.features(sample) for head in self.heads]

    def fit(self, parameters: Floats) -> Fit:
        """The forward pass: fix the sets, and solve for the consequents."""
        signals = self.premises.forward(parameters, self.sample)
        solutions, penalty = [], 0.0
        for head, features, target in zip(self.heads, self.features, self.sample.targets, strict=True):
            design = head.design(signals[self.premises.outputs], features)
            scaled = design * np.sqrt(target.weights)
            gram = scaled @ scaled.T + self.ridge * np.eye(len(design))
            errors = (target.y - head.start @ design) * target.weights
            change = np.linalg.solve(gram, design @ errors.T).T
            coefficients = head.start + change
            solutions.append(Solution(design, gram, coefficients, _outputs(coefficients, design, target)))
            penalty += self.ridge * float(((change / target.scale) ** 2).sum())
        loss = self.sample.loss([solution.outputs for solution in solutions])
        return Fit(parameters, signals, solutions, loss, loss + penalty)

    def outputs(self, parameters: Floats, coefficients: Sequence[Floats], sample: Sample) -> list[Floats]:
        strengths = self.premises.forward(parameters, sample)[self.premises.outputs]
        return [
            _outputs(factors, head.design(strengths, head.features(sample)), target)
            for head, factors, target in zip(self.heads, coefficients, self.sample.targets, strict=True)
        ]

    def as_written(self) -> list[Floats]:
        """The outputs of the base before any training."""
        return self.outputs(self.sets.start, [head.start for head in self.heads], self.sample)

    def backward(self, fit: Fit) -> tuple[Floats, Floats]:
        """The backward pass: the cost's gradient by the sets' parameters, and its Gauss-Newton curvature.

        The curvature allows for the consequents' being solved anew (Kaufman's variable projection).
        """
        by_parameter = self.sets.derivatives(fit.parameters, self.sample)
        strengths = fit.signals[self.premises.outputs]
        gradient, curvature = np.zeros(len(by_parameter)), np.zeros((len(by_parameter),) * 2)
        for head, features, target, (design, gram, coefficients, outputs) in zip(
            self.heads, self.features, self.sample.targets, fit.solutions, strict=True
        ):
            for factors, output, y in zip(coefficients, outputs, target.y, strict=True):
                by_set = self.premises.backward(
                    fit.signals, head.derivatives(strengths, features, factors, output)
                )
                jacobian = by_set[self.sets.owners] * by_parameter / target.scale
                weighted = jacobian * target.weights
                shared = design @ weighted.T
                gradient += 2 * weighted @ (output - y) / target.scale
                curvature += 2 * (weighted @ jacobian.T - shared.T @ np.linalg.solve(gram, shared))
        return gradient, curvature

    def best_ridge(self) -> float:
        """The ridge penalty with the least leave-one-out error, found in closed form."""
        strengths = self.premises.forward(self.sets.start, self.sample)[self.premises.outputs]
        losses = np.zeros(len(RIDGES))
        for head, features, target in zip(self.heads, self.features, self.sample.targets, strict=True):
            design, root = head.design(strengths, features), np.sqrt(target.weights)
            eigenvalues, eigenvectors = np.linalg.eigh((design * root) @ (design * root).T)
            projected, inverses = eigenvectors.T @ design * root, 1 / (np.abs(eigenvalues) + RIDGES[:, None])
            one_minus_leverage = np.maximum(1 - inverses @ projected**2, 1e-9)
            for errors in (target.y - _outputs(head.start, design, target)) * root / target.scale:
                losses += (
                    ((errors - (inverses * (projected @ errors)) @ projected) / one_minus_leverage) ** 2
                ).sum(axis=1)
        return float(RIDGES[losses.argmin()])

    def knowledge(self, parameters: Floats) -> KnowledgeBase:
        """The base with these sets and their least-squares consequents, all rounded."""
        written, exact = partial(self.sets.short, parameters), self.fit(parameters).loss
        fit = self.fit(fewest_digits(written, lambda short: self.fit(short).loss, exact))
        rules = list(self.rules)
        for head, target, solution in zip(self.heads, self.sample.targets, fit.solutions, strict=True):
            for place, said in head.consequents(
                head.shortest(solution.coefficients, solution.design, target)
            ):
                old = rules[place].consequents
                at = [consequent.name for consequent in old].index(head.name)
                later = [consequent for consequent in old[at:] if consequent.name != head.name]
                rules[place] = replace(rules[place], consequents=(*old[:at], *said, *later))
        return replaced(self.kb, [*self.sets.sets, *self.rules], [*self.sets.written(fit.parameters), *rules])


def _outputs(coefficients: Floats, design: Floats, target: EncodedTarget) -> Floats:
    """The network's outputs, with the target's mean for a case on which no rule fires."""
    return np.where(design.any(axis=0), coefficients @ design, target.mean)


def hybrid(network: Sugeno, step: float = TUNING.hybrid_step) -> Iterator[Fit]:
    """Yield the fit after each epoch of Jang's hybrid rule.

    Least squares gives the consequents, and then the sets take a `step` down the gradient. The step
    grows by a tenth after four falls of the error, and shrinks by a tenth after two ups and downs.
    """
    sets, fit = network.sets, network.fit(network.sets.start)
    falls: list[bool] = []
    while True:
        yield fit
        gradient = network.backward(fit)[0] * sets.units
        gradient[np.where(gradient > 0, fit.parameters <= sets.low, fit.parameters >= sets.high)] = 0
        length = np.linalg.norm(gradient) or 1
        moved = network.fit(sets.bounded(fit.parameters - step * sets.units * gradient / length))
        falls.append(moved.loss < fit.loss)
        if falls[-4:] in ([True] * 4, [False, True] * 2):
            step *= 1.1 if falls[-2] else 0.9
            falls.clear()
        fit = moved


def levenberg_marquardt(network: Sugeno) -> Iterator[Fit]:
    """Yield the fit after each damped Gauss-Newton step on the sets, while the cost falls."""
    sets, fit = network.sets, network.fit(network.sets.start)
    damping = TUNING.first_damping
    while True:
        yield fit
        if fit.loss < 1e-20 or not len(sets.start):
            return
        gradient, curvature = network.backward(fit)
        gradient, curvature = gradient * sets.units, curvature * sets.units * sets.units[:, None]
        room = (np.array([sets.low, sets.high]) - fit.parameters) / sets.units
        for _ in range(8):
            step = _step(gradient, curvature + damping * fit.cost * np.eye(len(gradient)), room)
            moved = network.fit(sets.bounded(fit.parameters + step * sets.units))
            if moved.cost < fit.cost:
                break
            damping *= 4
        if not moved.cost < fit.cost * (1 - 1e-5):
            return
        fit, damping = moved, max(damping / 3, 1e-6)


def _step(gradient: Floats, curvature: Floats, room: Floats) -> Floats:
    """Newton's step within the bounds `room`: what crosses one is fixed there, and the rest re-solved."""
    step, free = np.zeros_like(gradient), np.where(gradient > 0, room[0] < 0, room[1] > 0)
    while True:
        free_gradient = gradient[free] + curvature[np.ix_(free, ~free)] @ step[~free]
        step[free] = -np.linalg.solve(curvature[np.ix_(free, free)], free_gradient)
        inside = step.clip(*room)
        if not (is_out := free & (np.abs(inside - step) > 0)).any():
            return step
        step, free = inside, free & ~is_out
