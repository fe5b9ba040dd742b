"""Whole columns of cases through a network at once: each row's verdict, wherever bounds settle it."""

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.columns import Cases, Column
from xshell.knowledge.statements import Kind
from xshell.neural.input_space import Box
from xshell.neural.known_unknown import UNCLEAR, verdicts
from xshell.neural.network import Network

CHUNK_VALUES = 2**17  # rows × signals that are bounded at once: few enough to stay in the cache


def settled(network: Network, goal: str, cases: Cases) -> Floats:
    """The goal's value in each row, encoded as in a column; NaN where bounds do not show it."""
    space, variable = network.space, network.kb.variables[goal]
    columns, count = {column.name: column for column in cases.inputs}, len(cases)
    picks = np.empty((len(space.inputs), count), np.intp)
    numbers = np.empty((2, len(space.bare), count))
    is_exact = np.ones(count, bool)
    for place, input in enumerate(space.inputs):
        column = columns.get(input.ask.name) or Column.unknown(input.ask, count)
        values = column.values.copy()
        values[[*column.labels]] = np.nan  # a bound's value only lies within it
        picks[place], is_blank = input.picks(values), np.isnan(values)
        is_exact &= ~is_blank
        if place in space.bare:
            limits = np.array(space.limits[place])[:, None]
            numbers[:, space.bare[place] - space.rows] = np.where(is_blank, limits, values)
    is_number = variable.kind is Kind.NUMBER
    found, box = np.full(count, np.nan), Box(space, {})
    step = max(CHUNK_VALUES // network.size, 1)
    for rows in (slice(start, start + step) for start in range(0, count, step)):
        z = network.bounds(box, picks[:, rows], numbers[:, :, rows])
        found[rows] = _number(network, goal, z, is_exact[rows]) if is_number else _class(network, goal, z)
    return 2 * found - 1 if variable.kind is Kind.YESNO else found


def _class(network: Network, goal: str, z: Floats) -> Floats:
    """[n]: the place of the value that is proved. A lead has closer bounds than its two sums."""
    options = network.kb.variables[goal].options
    if len(options) == 2:
        low, high = network.leads(goal, options[0]).bounds(z)[:, 0]
        return np.where(low > 0, 0, np.where(high < 0, 1, np.nan))
    places = verdicts(network, goal, z)
    if len(options) > 2 and len(unclear := np.flatnonzero(places == UNCLEAR)):
        leaders = z[:, network.outputs[goal]][:, :, unclear].sum(axis=0).argmax(axis=0)
        for leader in np.unique(leaders).tolist():
            rows = unclear[leaders == leader]
            leads = network.leads(goal, options[leader]).bounds(z.take(rows, axis=2))
            places[rows[leads[0].min(axis=0) > 0]] = leader
    return np.where(places >= 0, places, np.nan)


def _number(network: Network, goal: str, z: Floats, is_exact: Flags) -> Floats:
    """[n]: the number, where all is known and its bounds differ only by rounding."""
    low, high = z[:, network.outputs[goal][0]]
    is_tight = is_exact & (high - low <= 1e-9 * np.maximum(np.abs(low), np.abs(high)))
    return np.where(is_tight, (low + high) / 2, np.nan)
