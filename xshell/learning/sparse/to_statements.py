"""One network of a stack as statements, with no more digits than it needs."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import compress
from typing import NamedTuple

import numpy as np

from xshell.knowledge.statements import Condition, Junction, Neuron, Remark, Statement, Term
from xshell.learning.features import Feature
from xshell.learning.rounding import numbered_name, quantum, round_to
from xshell.learning.sparse.mlp import Layer


class Output(NamedTuple):
    """A conclusion's neuron sums to `offset + scale × the network's output`."""

    name: str
    option: str | None = None
    offset: float = 0.0
    scale: float = 1.0
    grain: float = 1e-5  # the most that rounding one weight may move the network's output


class Source(NamedTuple):
    """What a weight is written beside; the network reads (its value - mean) × scale."""

    condition: Condition
    mean: float = 0.0
    scale: float = 1.0


def pruned(features: Sequence[Feature], layers: Sequence[Layer]) -> tuple[list[Feature], list[Layer]]:
    """The last network of a stack, less the units that are constant and whatever reaches no output.

    Each stair of a staircase becomes a feature of its own.
    """
    weights = [layer.weights[-1].astype(float) for layer in layers]
    biases = [layer.biases[-1].astype(float) for layer in layers]
    for depth in range(len(layers) - 1):
        is_constant = ~weights[depth].any(axis=1)
        biases[depth + 1] += weights[depth + 1][:, is_constant] @ np.tanh(biases[depth][is_constant])
        weights[depth + 1][:, is_constant] = 0
    is_read = np.ones(len(biases[-1]), dtype=bool)
    kept = []
    for weight, bias in zip(weights[::-1], biases[::-1], strict=True):
        weight, bias = weight[is_read], bias[is_read]
        is_read = weight.any(axis=0)
        kept.append(Layer(weight[None, :, is_read], bias[None]))
    parts = [feature.stairs or [feature] for feature in compress(features, is_read)]
    kept[-1] = kept[-1]._replace(weights=kept[-1].weights.repeat(list(map(len, parts)), axis=2))
    return [part for own in parts for part in own], kept[::-1]


def write_neurons(
    features: Sequence[Feature], layers: Sequence[Layer], outputs: Sequence[Output], taken: set[str]
) -> list[Statement]:
    """The network as neurons, with hidden names that are not `taken`."""
    neurons, sources = [], []
    for feature in features:
        if isinstance(condition := feature.premise, Junction):
            neurons.append(_all_of(numbered_name("pattern-", taken), condition))
            condition = Condition(neurons[-1].name)
        sources.append(Source(condition, feature.mean, feature.scale))
    for layer in layers[:-1]:
        units = [Output(numbered_name("h", taken), grain=outputs[0].grain / 4) for _ in layer.biases[-1]]
        neurons += _layer(units, sources, layer, "tanh")
        sources = [Source(Condition(unit.name)) for unit in units]
    neurons += _layer(outputs, sources, layers[-1], "step")
    return [statement for neuron in neurons for statement in (Remark(), neuron)]


def _all_of(name: str, pattern: Junction) -> Neuron:
    terms = [Term(Decimal(1), part) for part in pattern.parts if isinstance(part, Condition)]
    return Neuron(name, (*terms, Term(Decimal(1 - len(terms)))), comment="# TRUE when all of these hold")


def _layer(units: Sequence[Output], sources: list[Source], layer: Layer, activation: str) -> Iterator[Neuron]:
    for place, (unit, row) in enumerate(zip(units, layer.weights[-1].tolist(), strict=True)):
        terms, step = [], unit.grain * unit.scale
        bias = unit.offset + unit.scale * float(layer.biases[-1, place, 0])
        for source, weight in zip(sources, row, strict=True):
            if rounded := round_to(weight * source.scale * unit.scale, step * source.scale):
                terms.append(Term(rounded, source.condition))
                bias -= float(rounded) * source.mean
        whole = round_to(bias, step)
        if unit.option is not None:  # last digits of its own, so that no two options tie
            whole += quantum(step).scaleb(-len(str(len(units)))) * (place + 1)
        yield Neuron(unit.name, (*terms, Term(whole)), unit.option, activation)
