"""Backpropagation through smoothed steps, with an L1 penalty on the distance from the given weights.

The steps start smooth, so that a rule that nearly fires has a gradient, and end hard, as they are saved.
Thresholds move freely. Any other change is penalised, and a new link more so.
"""

from collections.abc import Iterator
from math import sqrt

import numpy as np

from xshell.arrays import Flags, Floats, Indices, distinct_rows
from xshell.learning.kbann.simplify import simplified
from xshell.learning.kbann.task import Refined, Task
from xshell.learning.optimizers import Adam, minibatches, soft_threshold
from xshell.learning.options import Options
from xshell.progress import Progress, Run, Watcher

STEPS = 400
BATCH = 100
RATE = 0.06
FINAL_SHARPNESS = 20
PENALTIES = 4  # strengths of the L1 penalty that are tried
FIRST_PENALTY = 0.15  # over the root of the cases: chance alone seldom overcomes it
LAST_PENALTY = 0.05  # over the cases: a single one can overcome it
NEW_LINK = 3  # times the penalty on changing an old one
RANDOM_LINK = 0.1  # the same for a link that starts at random


def backpropagate(task: Task, held: Flags, options: Options, run: Run) -> Refined:
    """Train at every penalty, on all the cases and without each fold. `held` is (folds, cases)."""
    used, given = np.vstack([np.ones(task.cases, bool), ~held]), task.network.weights[task.free]
    # A descent needs few digits, and single precision is twice as fast.
    changes, losses = np.zeros((len(used) * PENALTIES, len(given)), np.float32), list[Floats]()
    with run.stoppable():
        losses += _descend(task, used, changes, options, run.watch)
        costs = task.costs_at(given + changes).reshape(len(used), PENALTIES, -1)
        held_out = (costs[1:] * held[:, None]).sum(axis=0) if len(held) else costs[0]
        # A fold's penalty is chosen without its held-out cases.
        chosen = [_one_standard_error(held_out[:, own], costs[n][:, own]) for n, own in enumerate(used)]
        weights, *trials = (
            simplified(task.subset(own), task.weights_at(given + changes[n * PENALTIES + chosen[n]]))
            for n, own in enumerate(used)
        )
        curve = tuple(float(loss[chosen[0]]) for loss in losses)
        return Refined(weights, curve, list(zip(held, trials, strict=True)))
    best = given + changes[task.costs_at(given + changes[:PENALTIES]).sum(axis=1).argmin()]
    return Refined(simplified(task, task.weights_at(best)), tuple(float(loss.min()) for loss in losses))


def _descend(task: Task, used: Flags, changes: Floats, options: Options, watch: Watcher) -> Iterator[Floats]:
    """Proximal Adam, in place, on the free weights' `changes` for each subset of the cases and each penalty.

    After each epoch, this yields each penalty's loss on all the cases.
    """
    generator, is_random = np.random.default_rng(options.seed), _symmetric(task)
    factors = np.select([is_random, task.network.linked], [RANDOM_LINK, 1.0], NEW_LINK)
    factors[:, 0] = 0  # the biases
    strengths = np.geomspace(FIRST_PENALTY / sqrt(task.cases), LAST_PENALTY / task.cases, PENALTIES)
    penalties = np.outer(np.tile(strengths, len(used)), factors[task.free]).astype(np.float32)
    changes += (generator.normal(0, 2, is_random.shape) * is_random)[task.free]
    rows, shares = _distinct(task, used)
    parts, adam = -(-len(rows) // BATCH), Adam.like(changes)
    epochs = options.epochs or -(-STEPS // parts)
    stack = np.tile(task.network.weights.astype(np.float32), (len(changes), 1, 1))
    places = np.flatnonzero(np.broadcast_to(task.free, stack.shape)).reshape(changes.shape)
    given = stack.take(places[0])
    for epoch in range(epochs):
        total = np.zeros(len(changes))
        for step, part in enumerate(minibatches(len(rows), parts, generator), epoch * parts + 1):
            sharpness = FINAL_SHARPNESS ** max(0, 2 * step / (epochs * parts) - 1)
            stack.reshape(-1)[places] = given + changes
            loss, gradient = task.loss_and_gradient(stack, rows[part], shares[:, part] * parts, sharpness)
            sizes = adam.step_sizes(gradient, gradient**2, (options.rate or RATE) / sqrt(sharpness))
            changes[:] = soft_threshold(changes - sizes * adam.mean, sizes * penalties)
            total += loss / parts
        yield total[:PENALTIES]
        watch(Progress("backpropagation", epoch + 1, epochs, float(total[:PENALTIES].min())))


def _symmetric(task: Task) -> Flags:
    """The zero weights into and out of hidden neurons that have no others. Left so, they learn nothing."""
    network = task.network
    is_blank = np.array([unit.activation != "sum" and not unit.rule for unit in network.units])
    is_blank &= ~network.weights[:, 1:].any(axis=1)
    is_blank[task.places] = False
    touches = is_blank[:, None] | np.append(np.zeros(network.first, bool), is_blank)
    return np.asarray(task.free & network.linked & touches & (network.weights == 0))


def _distinct(task: Task, used: Flags) -> tuple[Indices, Floats]:
    """One of each set of equal cases, and the set's share in each network's loss."""
    columns = (np.vstack([objective.targets, objective.sample_weights]).T for objective in task.objectives)
    rows, places = distinct_rows(task.features.T, *columns)
    return rows, np.repeat([np.bincount(places, own) / own.sum() for own in used], PENALTIES, axis=0)


def _one_standard_error(held_out: Floats, training: Floats) -> int:
    """The strongest penalty within a standard error of the best, or the first such that makes no mistake."""
    behind = held_out - held_out[held_out.sum(axis=1).argmin()]
    close = behind.sum(axis=1) <= np.linalg.norm(behind, axis=1)
    faultless = close & ~training.any(axis=1)
    return int((faultless if faultless.any() else close).argmax())
