"""What every gradient descent shares: Adam, the lasso's proximal step, mini-batches and a rate schedule."""

from dataclasses import dataclass

import numpy as np

from xshell.arrays import Floats, Indices

BETA1 = 0.9
BETA2 = 0.95
EPSILON = 1e-6


@dataclass
class Adam:
    """Running averages of a gradient and of its square, corrected for bias (Kingma and Ba, 2015)."""

    mean: Floats
    square: Floats
    epsilon: float = EPSILON
    steps: int = 0

    @classmethod
    def like(cls, parameters: Floats, epsilon: float = EPSILON) -> "Adam":
        return cls(np.zeros_like(parameters), np.zeros_like(parameters), epsilon)

    def step_sizes(self, gradient: Floats, squares: Floats, rate: float) -> Floats:
        """Update the averages, and return what `mean` is to be multiplied by.

        A proximal step needs these sizes. `squares` may be pooled, so that a group of weights shares one.
        """
        self.steps += 1
        self.mean += (gradient - self.mean) * ((1 - BETA1) / (1 - BETA1**self.steps))
        self.square += (squares - self.square) * ((1 - BETA2) / (1 - BETA2**self.steps))
        return rate / (np.sqrt(self.square) + self.epsilon)

    def step(self, gradient: Floats, rate: float) -> Floats:
        """Update the averages, and return what to subtract from the parameters."""
        return self.step_sizes(gradient, np.square(gradient), rate) * self.mean


def soft_threshold(weights: Floats, limit: Floats) -> Floats:
    """The proximal step of an L1 penalty: each weight moves `limit` towards zero, and stops there."""
    return np.asarray(weights - np.minimum(np.maximum(weights, -limit), limit))


def minibatches(cases: int, count: int, generator: np.random.Generator) -> list[Indices]:
    """One epoch: the cases shuffled into `count` batches of nearly equal size."""
    return np.array_split(generator.permutation(cases), count)


def learning_rates(rate: float, steps: int) -> list[float]:
    """A rate for each step: steady for the first half, then falling linearly, so that the weights settle."""
    return [rate * min(1, 2 * (1 - step / steps)) for step in range(steps)]
