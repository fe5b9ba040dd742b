"""The activation functions, each beside its derivative."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from xshell.arrays import Floats

HARD = float("inf")  # the sharpness at which a step is not smoothed at all
TIE = 1e-9  # a sum that is zero in decimals is within this in floats


class Activation(NamedTuple):
    """Both take a sharpness, which only `step` uses: in training it is a sigmoid of that gain."""

    output: Callable[[Floats, float], Floats]  # from the sums
    derivative: Callable[[Floats, float], Floats | float]  # from the outputs


def sigmoid(sums: Floats) -> Floats:
    """The logistic function, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * sums)


def softmax(logits: Floats, axis: int = -1) -> Floats:
    shifted = logits - logits.max(axis, keepdims=True)
    odds = np.exp(np.maximum(shifted, -40))  # smaller odds are subnormal, and slow
    return np.asarray(odds / odds.sum(axis, keepdims=True))


def step(sums: Floats, sharpness: float = HARD) -> Floats:
    return (sums > TIE).astype(float) if sharpness == HARD else sigmoid(sharpness * sums)


ACTIVATIONS = {
    "step": Activation(step, lambda outputs, sharpness: sharpness * outputs * (1 - outputs)),
    "sigmoid": Activation(lambda sums, _: sigmoid(sums), lambda outputs, _: outputs * (1 - outputs)),
    "tanh": Activation(lambda sums, _: np.tanh(sums), lambda outputs, _: 1 - outputs**2),
    "sum": Activation(lambda sums, _: sums, lambda outputs, _: 1.0),
    "clamp": Activation(
        lambda sums, _: sums.clip(-1, 1), lambda outputs, _: (abs(outputs) < 1).astype(float)
    ),
}
SQUASHING: dict[str, Callable[[Floats], Floats]] = {"tanh": np.tanh, "sigmoid": sigmoid}
