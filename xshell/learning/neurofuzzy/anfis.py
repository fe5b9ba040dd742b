"""ANFIS (Jang): Sugeno rules as a network, trained by the hybrid rule or by Levenberg-Marquardt."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.errors import XshellError
from xshell.fuzzy import defuzzify
from xshell.knowledge.base import KnowledgeBase, concluded
from xshell.knowledge.editing import replaced
from xshell.knowledge.fuzzy_checks import operators
from xshell.knowledge.statements import Consequent
from xshell.learning.neurofuzzy.premise_layers import Network
from xshell.learning.neurofuzzy.sample import EncodedTarget, Sample, filled, shares
from xshell.learning.rounding import fewest_digits, rounded
from xshell.text import decimal

RIDGES = 10.0 ** np.arange(-12, 0.1, 0.5)  # per case: 1e-12 suits clean data, about 1e-4 noisy data
MAX_TERMS = 3_000  # coefficients of one output, all solved together
HYBRID_STEP = 0.1
FIRST_DAMPING = 10.0  # times the cost: long first steps drive the sets into their limits


class Solution(NamedTuple):
    design: Floats  # (terms, cases)
    gram: Floats  # (terms, terms), the ridge included
    coefficients: Floats  # (outputs, rules, inputs)
    outputs: Floats  # (outputs, cases)


class Fit(NamedTuple):
    """The least-squares consequents for one choice of the sets' parameters."""

    parameters: Floats
    signals: Floats
    solutions: list[Solution]
    loss: float
    cost: float  # the loss plus the ridge's penalty: what training lowers


class FormulaLayers:
    """Layers 4 to 6 for one target: normalised strengths, times the consequents, summed.

    Coefficients are (outputs, rules, inputs), the first input being the constant 1. A term is a coefficient
    that its rule has. Inputs are standardised, so that the ridge treats them alike whatever their units.
    """

    def __init__(self, network: Network, target: EncodedTarget) -> None:
        self.target, self.is_average = target, operators(network.kb)["defuzzifier"] == "wtaver"
        name, rules = target.variable.name, network.rules
        self.rules = [place for place, rule in enumerate(rules) if name in concluded(rule)]
        self.certainties = np.array([[float(rules[rule].strength)] for rule in self.rules])
        self.inputs, factors = defuzzify.coefficients([rules[place] for place in self.rules], target.variable)
        self.is_term: Flags = np.transpose(~np.isnan(factors).all(axis=0))
        self.is_term[:, 0] = True
        values = self._values(network.sample)
        self.means, self.scales = values.mean(axis=1), np.where(np.ptp(values, axis=1), values.std(axis=1), 1)
        self.means[0] = 0
        self.start = self._standardised(np.nan_to_num(factors).swapaxes(1, 2))
        self.features = self.encode(network.sample)

    def _values(self, sample: Sample) -> Floats:
        """(inputs, cases), with the mean for a blank and 0 where a guard fails."""
        given = (filled(sample.columns[n].values) * sample.guards.get(n, 1) for n in self.inputs if n)
        return np.array([np.ones(len(sample)), *given])

    def encode(self, sample: Sample) -> Floats:
        """The standardised inputs: (inputs, cases)."""
        return np.asarray((self._values(sample) - self.means[:, None]) / self.scales[:, None])

    def _standardised(self, written: Floats) -> Floats:
        """Convert coefficients from the inputs' own units."""
        coefficients: Floats = written * self.scales
        coefficients[:, :, 0] += written @ self.means
        return coefficients

    def design(self, firing: Floats, features: Floats) -> Floats:
        """The design matrix (terms, cases), from all the rules' firing strengths."""
        strengths, (rules, inputs) = firing[self.rules] * self.certainties, self.is_term.nonzero()
        return np.asarray((shares(strengths) if self.is_average else strengths)[rules] * features[inputs])

    def outputs(self, coefficients: Floats, design: Floats) -> Floats:
        """(outputs, cases), with the target's mean for a case on which no rule fires."""
        return np.where(design.any(axis=0), coefficients[:, self.is_term] @ design, self.target.mean)

    def solve(self, firing: Floats, ridge: float) -> Solution:
        """Ridge regression, which shrinks the coefficients towards their start."""
        design, coefficients, weights = (
            self.design(firing, self.features),
            self.start.copy(),
            self.target.weights,
        )
        scaled = design * np.sqrt(weights)
        gram = scaled @ scaled.T + ridge * np.eye(len(design))
        errors = (self.target.y - self.outputs(self.start, design)) * weights
        coefficients[:, self.is_term] += np.linalg.solve(gram, design @ errors.T).T
        return Solution(design, gram, coefficients, self.outputs(coefficients, design))

    def leave_one_out(self, firing: Floats) -> Floats:
        """The leave-one-out loss with each of the RIDGES, in closed form."""
        design, root = self.design(firing, self.features), np.sqrt(self.target.weights)
        eigenvalues, eigenvectors = np.linalg.eigh((design * root) @ (design * root).T)
        projected, inverses = eigenvectors.T @ design * root, 1 / (np.abs(eigenvalues) + RIDGES[:, None])
        errors = (self.target.y - self.outputs(self.start, design))[:, None] * root / self.target.scale
        residuals = errors - (errors @ projected.T * inverses) @ projected
        return np.asarray(((residuals / np.maximum(1 - inverses @ projected**2, 1e-9)) ** 2).sum(axis=(0, 2)))

    def derivatives(self, firing: Floats, coefficients: Floats, output: Floats) -> Floats:
        """The derivative of one output by every rule's firing strength: (rules, cases)."""
        results, by_firing = coefficients @ self.features, np.zeros_like(firing)
        if self.is_average:
            total = (firing[self.rules] * self.certainties).sum(axis=0)
            results = (results - output) / np.where(total > 1e-300, total, np.inf)
        by_firing[self.rules] = results * self.certainties
        return by_firing

    def _rounded(self, coefficients: Floats, digits: int) -> Floats:
        """Rounded coefficients in the inputs' units. Each constant absorbs its rule's rounding error."""
        written = rounded(coefficients / self.scales, self.target.scale / self.scales, digits)
        written[:, :, 0] = rounded(coefficients[:, :, 0] - written @ self.means, self.target.scale, digits)
        return written

    def consequents(self, solution: Solution) -> Iterator[list[Consequent]]:
        """Yield each rule's consequents, with the fewest digits that keep the fit, and no term that is 0."""
        name, options, loss = self.target.variable.name, self.target.options, self.target.loss
        written = fewest_digits(
            partial(self._rounded, solution.coefficients),
            lambda short: loss(self.outputs(self._standardised(short), solution.design)),
            loss(solution.outputs),
        )
        for rule in written.swapaxes(0, 1):
            formulas = [tuple((decimal(row[p]), self.inputs[p]) for p in np.flatnonzero(row)) for row in rule]
            found = [Consequent(name, o, formula=f) for o, f in zip(options, formulas, strict=True) if f]
            yield found or [Consequent(name, options[0], formula=((Decimal(0), None),))]


class Sugeno(Network):
    """A Sugeno base and its training cases. The parameters are those of the sets."""

    def __init__(self, kb: KnowledgeBase, sample: Sample, ridge: float = RIDGES[0]) -> None:
        super().__init__(kb, sample)
        self.ridge, self.heads = ridge, [FormulaLayers(self, target) for target in sample.targets]
        if (terms := max(head.is_term.sum() for head in self.heads)) > MAX_TERMS:
            raise XshellError(
                f"The rules hold {terms:,} numbers to solve for together, past the limit of {MAX_TERMS:,}."
            )

    def regularised(self) -> Self:
        """The network with the ridge penalty that has the least leave-one-out error."""
        firing = self.firing(self.sets.start)
        self.ridge = RIDGES[np.argmin(sum(head.leave_one_out(firing) for head in self.heads))]
        return self

    def fit(self, parameters: Floats) -> Fit:
        """The forward pass: fix the sets, and solve for the consequents."""
        signals = self.forward(parameters, self.sample)
        solutions = [head.solve(signals[self.premises], self.ridge) for head in self.heads]
        loss = self.sample.loss([solution.outputs for solution in solutions])
        changes = (
            (s.coefficients - h.start) / h.target.scale for s, h in zip(solutions, self.heads, strict=True)
        )
        return Fit(
            parameters, signals, solutions, loss, loss + self.ridge * sum((c**2).sum() for c in changes)
        )

    def outputs(self, sample: Sample, fit: Fit | None = None) -> list[Floats]:
        """Each target's outputs for any cases: after a fit, or else as the base is written."""
        firing = self.forward(fit.parameters if fit else self.sets.start, sample)[self.premises]
        return [
            head.outputs(
                fit.solutions[p].coefficients if fit else head.start, head.design(firing, head.encode(sample))
            )
            for p, head in enumerate(self.heads)
        ]

    def gradient(self, fit: Fit) -> tuple[Floats, Floats]:
        """The backward pass: the cost's gradient by the sets' parameters, and its Gauss-Newton curvature.

        The curvature allows for the consequents' being solved anew (Kaufman's variable projection).
        """
        by_parameter, firing = self.sets.derivatives(fit.parameters, self.sample), fit.signals[self.premises]
        gradient, curvature = np.zeros(len(by_parameter)), np.zeros((len(by_parameter),) * 2)
        for head, (design, gram, coefficients, outputs) in zip(self.heads, fit.solutions, strict=True):
            for factors, output, y in zip(coefficients, outputs, head.target.y, strict=True):
                by_set = self.backward(fit.signals, head.derivatives(firing, factors, output))
                jacobian = by_set[self.sets.owners] * by_parameter / head.target.scale
                weighted = jacobian * head.target.weights
                shared = design @ weighted.T
                gradient += 2 * weighted @ (output - y) / head.target.scale
                curvature += 2 * (weighted @ jacobian.T - shared.T @ np.linalg.solve(gram, shared))
        return gradient, curvature

    def knowledge(self, parameters: Floats) -> KnowledgeBase:
        """The base with these sets and their least-squares consequents, all rounded."""
        written, exact = partial(self.sets.short, parameters), self.fit(parameters).loss
        fit = self.fit(fewest_digits(written, lambda short: self.fit(short).loss, exact))
        rules = list(self.rules)
        for head, solution in zip(self.heads, fit.solutions, strict=True):
            for place, new in zip(head.rules, head.consequents(solution), strict=True):
                old = rules[place].consequents
                at = [consequent.name for consequent in old].index(new[0].name)
                later = [consequent for consequent in old[at:] if consequent.name != new[0].name]
                rules[place] = replace(rules[place], consequents=(*old[:at], *new, *later))
        return replaced(self.kb, [*self.sets.sets, *self.rules], [*self.sets.written(fit.parameters), *rules])


def hybrid(network: Sugeno, step: float = HYBRID_STEP) -> Iterator[Fit]:
    """Yield the fit after each epoch of Jang's hybrid rule.

    Least squares gives the consequents, and then the sets take a `step` down the gradient. The step
    grows by a tenth after four falls of the error, and shrinks by a tenth after two ups and downs.
    """
    sets, fit = network.sets, network.fit(network.sets.start)
    falls: list[bool] = []
    while True:
        yield fit
        gradient = network.gradient(fit)[0] * sets.units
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
    damping = FIRST_DAMPING
    yield fit
    while fit.loss > 1e-20 and len(sets.start):
        gradient, curvature = network.gradient(fit)
        room = np.array([sets.low, sets.high]) - fit.parameters
        for _ in range(8):
            step = _newton_step(gradient, curvature + np.diag(damping * fit.cost / sets.units**2), room)
            moved = network.fit(sets.bounded(fit.parameters + step))
            if moved.cost < fit.cost:
                break
            damping *= 4
        else:
            return
        fit, damping = moved, damping / 3
        yield fit


def _newton_step(gradient: Floats, curvature: Floats, room: Floats) -> Floats:
    """Newton's step within the bounds `room`: what crosses one is fixed there, and the rest re-solved."""
    step, free = np.zeros_like(gradient), np.where(gradient > 0, room[0] < 0, room[1] > 0)
    while True:
        free_gradient = gradient[free] + curvature[np.ix_(free, ~free)] @ step[~free]
        step[free] = -np.linalg.solve(curvature[np.ix_(free, free)], free_gradient)
        inside = step.clip(*room)
        if not (is_out := free & (np.abs(inside - step) > 0)).any():
            return step
        step, free = inside, free & ~is_out
