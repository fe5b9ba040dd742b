"""The held-out error of a stack of networks, for regression and for classification.

Each of five networks leaves out one fold, and the last sees every case. One network's sums are
(outputs, cases). An error is the root of the mean of the cases' errors. No case's target is blank.
"""

from abc import ABC, abstractmethod
from math import sqrt

import numpy as np

from xshell.arrays import Floats
from xshell.cases.columns import Cases
from xshell.learning.features import Feature, encode
from xshell.learning.sparse.mlp import Batch, Loss, class_scores, cross_entropy, forward, squared_error
from xshell.learning.sparse.pruning_path import Fit
from xshell.learning.sparse.rare_classes import class_offsets, written_offsets
from xshell.learning.sparse.to_statements import Output
from xshell.learning.sparse.tuning import TUNING
from xshell.learning.targets import Target
from xshell.learning.validation import FOLDS, assign_folds, distinct_cases
from xshell.neural.activations import softmax


class CrossValidation(ABC):
    """For the one target of `cases`."""

    loss: Loss
    targets: Floats  # (outputs, cases)
    baseline: float  # the error of a network that reads no input

    def __init__(self, cases: Cases, target: Target, seed: int) -> None:
        self.cases, self.target = cases, target
        self.folds, self.distinct = assign_folds(cases, seed), distinct_cases(cases)
        self.weights = (self.folds != np.arange(FOLDS + 1)[:, None]) * target.weights  # (networks, cases)
        self.shares = self.weights / self.weights.sum(axis=1, keepdims=True)

    def batch(self, features: list[Feature]) -> Batch:
        return Batch(encode(features, self.cases.inputs), self.targets, self.shares.astype(np.float32))

    def sums(self, fit: Fit) -> Floats:
        """(networks, outputs, cases)"""
        return forward(fit.layers, encode(fit.features, self.cases.inputs))[-1]

    def held_out(self, sums: Floats) -> Floats:
        """(outputs, cases): each case's sums in the network that never saw it."""
        return sums[self.folds, :, np.arange(len(self.cases))].T

    def errors(self, sums: Floats) -> Floats:
        """For each network, the held-out error over its own training cases. The last has them all."""
        seen = min((TUNING.few_cases / self.distinct) ** 2, 1)
        errors = (1 - seen) * self.case_errors(self.held_out(sums)) + seen * self.case_errors(sums[-1])
        return np.asarray(np.sqrt(self.shares @ errors))

    def verdicts(self, fit: Fit) -> Floats:
        """Each case's verdict from the network that never saw it; NaN where it has no answer at all."""
        is_answered = np.any([column.known for column in self.cases.inputs], axis=0)
        sums = self.held_out(self.sums(fit))
        return np.where(is_answered, self.decode(sums, sums), np.nan)

    def predict(self, fit: Fit, cases: Cases) -> Floats:
        """The last network's verdicts on other cases."""
        sums = forward(fit.layers, encode(fit.features, cases.inputs))[-1]
        return self.decode(sums[-1], self.held_out(self.sums(fit)))

    def guesses(self) -> Floats:
        """Each case's verdict with no input: the other folds' commonest class, or their mean."""
        means = (self.shares @ self.targets.T)[self.folds].T
        sums = means if self.target.is_number else means - 0.5
        return self.decode(sums, sums)

    @abstractmethod
    def case_errors(self, sums: Floats) -> Floats: ...

    @abstractmethod
    def standard_error(self, error: float) -> float: ...

    @abstractmethod
    def price_scale(self, error: float) -> float:
        """The share of the usual prices that applies, where this is the least error."""

    @abstractmethod
    def decode(self, sums: Floats, held_out: Floats) -> Floats:
        """One network's verdicts, as the target's column holds them. `held_out` sets any thresholds."""

    @abstractmethod
    def outputs(self, sums: Floats) -> list[Output]:
        """How the last network's outputs are written, from the sums of the whole stack."""


class Regression(CrossValidation):
    def __init__(self, cases: Cases, target: Target, seed: int) -> None:
        super().__init__(cases, target, seed)
        values = target.column.values
        self.mean, self.deviation = float(values.mean()), float(values.std())
        self.targets = np.array([(values - self.mean) / self.deviation], np.float32)
        self.loss, self.baseline = squared_error, sqrt(0.5)

    def case_errors(self, sums: Floats) -> Floats:
        return np.asarray(np.square(sums[0] - self.targets[0], dtype=float) / 2)

    def standard_error(self, error: float) -> float:
        return error / 2 / sqrt(self.distinct)

    def price_scale(self, error: float) -> float:
        """In proportion to a small error, so that a slight input may still count."""
        return min(error, TUNING.usual_error)

    def decode(self, sums: Floats, held_out: Floats) -> Floats:
        return np.asarray(self.mean + self.deviation * sums[0].astype(float))

    def outputs(self, sums: Floats) -> list[Output]:
        error = max(sqrt(self.case_errors(self.held_out(sums)).mean()), 1e-4)
        return [Output(self.target.column.name, None, self.mean, self.deviation, TUNING.grain * error)]


class Classification(CrossValidation):
    """Of two classes, the first needs no output: it wins unless the second's sum is positive."""

    def __init__(self, cases: Cases, target: Target, seed: int) -> None:
        super().__init__(cases, target, seed)
        members = target.members
        self.targets = (members[1:] if len(members) == 2 else members).astype(np.float32)
        gini = 1 - np.square(members @ self.shares[-1]).sum()
        self.loss, self.baseline = cross_entropy, sqrt(max(gini, 0) / 2)

    def case_errors(self, sums: Floats) -> Floats:
        """Half of each case's Brier score, which is steadier than a count of the misses.

        Only verdicts matter, so overconfident sums are first calibrated by temperature scaling.
        """
        chances = (softmax(class_scores(sums) * scale, 0) for scale in TUNING.temperatures)
        errors = (np.square(own - self.target.members).sum(axis=0) / 2 for own in chances)
        return np.asarray(min(errors, key=lambda own: own @ self.target.weights))

    def standard_error(self, error: float) -> float:
        return min(0.5 / sqrt(self.distinct), TUNING.max_standard_error)

    def price_scale(self, error: float) -> float:
        """Less where the error is so large that a step in it is many cases."""
        return TUNING.usual_error / max(error, TUNING.usual_error)

    def decode(self, sums: Floats, held_out: Floats) -> Floats:
        offsets = class_offsets(self.target, class_scores(held_out))
        places = (class_scores(sums) + offsets[:, None]).argmax(axis=0).astype(float)
        return np.asarray(places if self.target.column.variable.options else 2 * places - 1)

    def outputs(self, sums: Floats) -> list[Output]:
        name, options = self.target.column.name, self.target.column.variable.options
        offsets = written_offsets(
            self.target, class_scores(self.held_out(sums)), class_scores(sums[-1])
        ).tolist()
        if len(offsets) == 2:
            return [Output(name, options[1] if options else None, offsets[1] - offsets[0], 1, TUNING.grain)]
        return [Output(name, *pair, 1, TUNING.grain) for pair in zip(options, offsets, strict=True)]
