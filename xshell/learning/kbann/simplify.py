"""Tidying trained weights: undoing needless changes, keeping cases private, and keeping points round."""

from collections.abc import Iterator

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.privacy import singled_out
from xshell.learning.kbann.task import Task
from xshell.learning.kbann.trainable import TrainableNetwork
from xshell.neural.activations import TIE

MAX_WORK = 10**10  # multiplications in one search, past which it keeps what it has


def simplified(task: Task, trained: Floats) -> Floats:
    """The weights with each change undone that no case needs."""
    network, weights, costs = task.network, trained.copy(), task.cost(trained)
    if task.cost(network.weights).sum() <= costs.sum():
        return network.weights
    attempts = MAX_WORK // (network.size * task.cases)
    for place, unit in reversed(list(enumerate(network.units))):
        places = network.heads.get(unit.name, [place])  # a choice's options change together
        if place != places[0]:
            continue
        kept = weights[places]
        for simpler in _simpler(network, kept, places):
            if np.array_equal(simpler, kept) or (attempts := attempts - 1) < 0:
                break
            weights[places] = simpler
            if ((found := task.cost(weights)) <= costs).all():
                kept, costs = simpler, found
                break
        weights[places] = kept
    return weights


def _simpler(network: TrainableNetwork, trained: Floats, places: list[int]) -> Iterator[Floats]:
    """Simpler weights to try, in order: as given, the rule dropped, a new threshold only, no new link."""
    given = network.weights[places]
    yield given
    if network.units[places[0]].rule:
        yield never(given)
    yield np.hstack([trained[:, :1], given[:, 1:]])
    yield trained * network.linked[places]


def never(weights: Floats) -> Floats:
    """The weights of a rule that never fires: a bias of -1 alone."""
    return np.broadcast_to(-1.0 * (np.arange(weights.shape[-1]) == 0), weights.shape)


def protected(task: Task, trained: Floats) -> Floats:
    """The weights less any training of, or on, a rule or hidden step that fires in too few cases."""
    network, given, weights = task.network, task.network.weights, trained.copy()
    before, after = task.outputs(given), task.outputs(weights)
    for place, unit in enumerate(network.units):
        if unit.activation != "step" or place in task.places:
            continue
        was_rare, is_rare = singled_out(before[place]).any(), singled_out(after[place]).any()
        if not (is_rare or (was_rare and not after[place].any())):
            continue
        if unit.rule and not was_rare and after[place].mean() < 0.5 and task.free[place].any():
            weights[place] = never(given[place])
        else:
            column = network.columns[unit]
            weights[place], weights[:, column] = given[place], given[:, column]
        if not np.array_equal(weights[place], trained[place]):
            after = task.outputs(weights)
    return weights


def with_round_points(task: Task, trained: Floats, among: Flags) -> Floats:
    """The weights with each score changed by whole points: rounded, then hill-climbed on these cases."""
    if not (moves := dict(_one_point_more(task))):
        return trained
    weights, given, task = trained.copy(), task.network.weights, task.subset(among)
    steps = []
    for place, own in moves.items():
        counts = np.round(np.linalg.lstsq(own.T, weights[place] - given[place])[0])
        weights[place] = given[place] + counts @ own
        # A line's points may also move against the bias, which shifts only the cases that lack its condition.
        steps += [(place, sign * step) for step in (*own, *(own[1:] - own[0])) for sign in (1, -1)]

    def moved(place: int, step: Floats) -> Floats:
        new = weights.copy()
        new[place] += step
        return new

    for _ in range(MAX_WORK // (len(steps) * weights.size * task.cases)):
        costs = [task.cost(moved(*step)).sum() for step in steps]
        if min(costs) >= task.cost(weights).sum() - TIE:
            break
        weights = moved(*steps[np.argmin(costs)])
    return np.where(np.isclose(weights, given, rtol=0, atol=1e-12), given, weights)


def _one_point_more(task: Task) -> Iterator[tuple[int, Floats]]:
    """For each score's unit, what one more point adds to its weights: on the bias, then on each line."""
    network, points = task.network, task.copy.scores
    outputs = task.outputs(network.weights) if points else ()
    # A line that holds in too few cases would give them away.
    rare = {column for column, own in enumerate(outputs, network.first) if singled_out(own).any()}
    for place, unit in enumerate(network.units):
        if unit.name in points and task.free[place].any():
            moves, seen = [np.eye(1, network.weights.shape[1])[0]], set(rare)
            for _, (source, offset, scale), _ in unit.links:
                if (column := network.columns[source]) not in seen and task.free[place, column]:
                    seen.add(column)  # a change is written to the first line on its column
                    moves.append(moves[0] * (1 + offset) / 2)
                    moves[-1][column] = scale / 2
            yield place, np.array(moves) * points[unit.name] / unit.size
