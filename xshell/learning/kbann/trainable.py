"""A knowledge base as layers of units, each of which may read the inputs and any earlier unit.

Weights come as a stack (networks, units, columns), so that folds or a population run side by side.
The columns are the bias, then the input features, then the units.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.errors import XshellError
from xshell.knowledge.statements import Condition, Premise, Rule
from xshell.neural.activations import ACTIVATIONS, HARD, Activation

MAX_UNITS = 2500
MAX_WEIGHTS = 1_000_000  # from the features and from lower layers


class Affine(NamedTuple):
    """A premise's value in the knowledge base, as offset + scale × the value of a feature or unit."""

    source: "Condition | Unit"
    offset: float = 0.0
    scale: float = 1.0

    def negated(self) -> "Affine":
        return Affine(self.source, -self.offset, -self.scale)


class Link(NamedTuple):
    weight: float
    value: Affine
    premise: Premise | None = None  # how the knowledge base says it


@dataclass(frozen=True, eq=False)
class Unit:
    """A neuron, a rule's premise, a sum of rules, or, with no name, a fixed part that is never trained."""

    activation: str
    links: tuple[Link, ...]
    bias: float
    size: float = 1.0  # its sum in the knowledge base is this times its sum in the network
    name: str = ""
    option: str | None = None
    rule: Rule | None = None  # whose premise it is

    @cached_property
    def depth(self) -> int:
        sources = (link.value.source for link in self.links)
        return 1 + max((source.depth for source in sources if isinstance(source, Unit)), default=0)


class Pass(NamedTuple):
    """A forward pass. Both are (networks, units, cases)."""

    sums: Floats
    outputs: Floats


class TrainableNetwork:
    """The units in order of depth, with the weights that the knowledge base gives them."""

    def __init__(self, features: dict[Condition, Affine], units: list[Unit]) -> None:
        self.features = features
        self.units = sorted(units, key=lambda unit: (unit.depth, unit.activation))
        self.first = 1 + len(features)  # the first unit's column
        sources: list[Condition | Unit] = [*features, *self.units]
        self.columns = {source: column for column, source in enumerate(sources, 1)}
        self.heads: dict[str, list[int]] = {}  # the place of each name's unit, or of each of its options
        for unit in units:
            if unit.name and not unit.rule:
                self.heads.setdefault(unit.name, []).append(self.place(unit))
        self.layers: list[tuple[slice, Activation]] = []
        for (_, activation), layer in groupby(self.units, lambda unit: (unit.depth, unit.activation)):
            start = self.layers[-1][0].stop if self.layers else 0
            self.layers.append((slice(start, start + len(list(layer))), ACTIVATIONS[activation]))
        self.size = sum((layer.stop - layer.start) * (self.first + layer.start) for layer, _ in self.layers)
        if len(units) > MAX_UNITS or self.size > MAX_WEIGHTS:
            raise XshellError(
                f"As a network this has {len(units):,} units and {self.size:,} possible weights, "
                f"and the limits are {MAX_UNITS:,} and {MAX_WEIGHTS:,}. "
                "Train a few conclusions at a time, with a table that has only their columns."
            )
        self.weights = np.zeros((len(units), self.first + len(units)))
        self.linked = np.zeros(self.weights.shape, bool)
        for unit, weights, linked in zip(self.units, self.weights, self.linked, strict=True):
            weights[0], linked[0] = unit.bias, True
            for weight, (source, offset, scale), _ in unit.links:
                weights[0] += weight * offset
                weights[self.columns[source]] += weight * scale
                linked[self.columns[source]] = True
            weights /= unit.size

    def is_dropped(self, unit: Unit, weights: Floats) -> bool:
        """Whether a unit is a rule that can no longer fire."""
        own = weights[self.place(unit)]
        return unit.rule is not None and own[0] <= 0 and not own[1:].any()

    def place(self, unit: Unit) -> int:
        return self.columns[unit] - self.first

    def forward(self, weights: Floats, features: Floats, sharpness: float = HARD) -> Pass:
        """Every unit's sums and outputs. `features` is (columns before the units, cases)."""
        sums = weights[:, :, : self.first] @ features
        outputs = np.empty_like(sums)
        for layer, activation in self.layers:
            if layer.start:
                below = weights[:, layer, self.first : self.first + layer.start]
                sums[:, layer] += below @ outputs[:, : layer.start]
            outputs[:, layer] = activation.output(sums[:, layer], sharpness)
        return Pass(sums, outputs)

    def backward(self, weights: Floats, outputs: Floats, errors: Floats, sharpness: float) -> None:
        """Add to each unit's error, in place, its derivative times its readers' weighted errors."""
        for layer, activation in self.layers[-2::-1]:
            above = weights[:, layer.stop :, self.first + layer.start : self.first + layer.stop]
            slopes = activation.derivative(outputs[:, layer], sharpness)
            errors[:, layer] += slopes * (above.mT @ errors[:, layer.stop :])

    def gradient(self, features: Floats, outputs: Floats, errors: Floats, free: Flags) -> Floats:
        """(networks, free weights): each one's input times its unit's error, summed over the cases."""
        parts = []
        for layer, _ in self.layers:
            own = errors[:, layer]
            block = np.concatenate([own @ features.T, own @ outputs[:, : layer.start].mT], axis=2)
            parts.append(
                block.reshape(len(block), -1).compress(free[layer, : block.shape[2]].ravel(), axis=1)
            )
        return np.hstack(parts)
