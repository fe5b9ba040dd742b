"""The multilayer perceptron of `learn`: forward pass, losses and backpropagation.

A stack of networks of one shape is trained side by side on the same cases. Arrays are indexed
(network, unit, case), so that the first layer of the whole stack is one matrix product.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from xshell.arrays import Floats, Indices, distinct_rows
from xshell.learning.optimizers import minibatches

# Sums (networks, outputs, cases) and targets (outputs, cases) give each case's loss and its gradient.
Loss = Callable[[Floats, Floats], tuple[Floats, Floats]]


class Layer(NamedTuple):
    weights: Floats  # (networks, units, inputs)
    biases: Floats  # (networks, units, 1)


class Batch(NamedTuple):
    features: Floats  # (cases, features)
    targets: Floats  # (outputs, cases)
    sample_weights: Floats  # (networks, cases): each row sums to 1, and is 0 where a case is held out

    def take(self, which: Indices, scale: float) -> "Batch":
        """Some of the cases, with their weights multiplied by `scale`."""
        weights = self.sample_weights.take(which, 1) * scale
        return Batch(self.features[which], self.targets.take(which, 1), weights)

    def split(self, size: int, generator: np.random.Generator) -> Iterator["Batch"]:
        """Endless batches: all the cases at once if they fit, else epochs of shuffled mini-batches."""
        count = -(-len(self.features) // size)
        while count == 1:
            yield self
        while True:
            for part in minibatches(len(self.features), count, generator):
                yield self.take(part, count)

    def distinct(self) -> tuple["Batch", Indices]:
        """Equal cases as one, with the sum of their weights; and where each case went."""
        firsts, places = distinct_rows(self.features, self.targets.T)
        weights = np.array([np.bincount(places, row) for row in self.sample_weights], np.float32)
        features = np.ascontiguousarray(self.features[firsts])
        return Batch(features, self.targets.take(firsts, 1), weights), places


def squared_error(sums: Floats, targets: Floats) -> tuple[Floats, Floats]:
    misses = sums - targets
    return 0.5 * np.square(misses).sum(axis=1), misses


def cross_entropy(sums: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The loss of a softmax over the outputs, or of a sigmoid if there is only one, and its gradient."""
    if sums.shape[1] == 1:
        losses = np.log1p(np.exp(-np.minimum(np.abs(sums), 30))) + np.maximum(sums, 0) - sums * targets
        return losses[:, 0], 0.5 * np.tanh(0.5 * sums) + (0.5 - targets)
    sums = sums - sums.max(axis=1, keepdims=True)
    odds = np.exp(np.maximum(sums, -30))  # smaller odds are subnormal in the products to come, and slow
    total = odds.sum(axis=1, keepdims=True)
    odds /= total
    odds -= targets
    return np.log(total[:, 0]) - np.einsum("nuc,uc->nc", sums, targets), odds


def class_scores(sums: Floats) -> Floats:
    """The sums with a row for every class: a single output has a rival of zeros before it."""
    return np.concatenate([np.zeros_like(sums), sums], axis=-2) if sums.shape[-2] == 1 else sums


def random_layers(networks: int, sizes: Sequence[int], generator: np.random.Generator) -> list[Layer]:
    """Initial weights, the same for every network: Glorot's with hidden layers, and else zeros."""
    layers = []
    for inputs, units in pairwise(sizes):
        spread = np.sqrt(2 / (inputs + units)) if len(sizes) > 2 else 0
        weights = generator.normal(0, spread, (1, units, inputs)).astype(np.float32)
        layers.append(Layer(weights.repeat(networks, axis=0), np.zeros((networks, units, 1), np.float32)))
    return layers


def forward(layers: Sequence[Layer], features: Floats) -> list[Floats]:
    """Each hidden layer's tanh outputs, then the last layer's sums."""
    networks, units, inputs = layers[0].weights.shape
    sums = layers[0].weights.reshape(networks * units, inputs) @ features.T
    outputs: list[Floats] = [sums.reshape(networks, units, len(features))]
    outputs[0] += layers[0].biases
    for weights, biases in layers[1:]:
        outputs.append(weights @ np.tanh(outputs[-1], out=outputs[-1]) + biases)
    return outputs


def loss_and_gradient(layers: Sequence[Layer], batch: Batch, loss: Loss) -> tuple[Floats, list[Layer]]:
    """Each network's loss, and its gradient by backpropagation."""
    *hidden, sums = forward(layers, batch.features)
    losses, errors = loss(sums, batch.targets)
    errors *= batch.sample_weights[:, None]
    ones = np.ones((len(batch.features), 1), errors.dtype)
    gradient = []
    for (weights, _), below in zip(layers[:0:-1], hidden[::-1], strict=True):
        gradient.append(Layer(errors @ below.mT, errors @ ones))
        errors = weights.mT * errors if weights.shape[1] == 1 else weights.mT @ errors
        errors *= np.subtract(1, np.square(below, out=below), out=below)
    first = errors.reshape(-1, len(batch.features)) @ batch.features
    gradient.append(Layer(first.reshape(layers[0].weights.shape), errors @ ones))
    return np.vecdot(losses, batch.sample_weights), gradient[::-1]
