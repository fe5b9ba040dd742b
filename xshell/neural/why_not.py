"""The fewest changed answers that would give a wanted conclusion."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations, compress, islice

import numpy as np

from xshell.arrays import Indices
from xshell.errors import XshellError
from xshell.explanation import NO_ROUTE_FOUND, route_to
from xshell.findings import Route
from xshell.i18n import _
from xshell.knowledge.answers import Answers, Bound
from xshell.neural.input_space import Box, Conjunction, Input, Points, Space
from xshell.neural.proof import BATCH, THOROUGH, Budget, Claim, Undecided, find
from xshell.neural.reasons import Generaliser
from xshell.text import decimal

MAX_SUBSETS = 5000  # of one size; past that, answers are changed from the most harmful on
MAX_BISECTIONS = 30
NARROWING = 10  # how many times more work it is to bound a box that allows some of an input's cells
ALTERNATIVES = 8  # equally few changes, compared by what else they need


def route(claim_with: Callable[[Points], Claim], answers: Answers) -> Route | None:
    """The fewest changes that prove a claim. A bare number's cells are bisected where they are too coarse."""
    space = claim_with({}).network.space
    bare = [space.inputs[place] for place in space.bare]
    points = {i.ask.name: [*map(float, i.ask.range or ()), *(float(cut.at) for cut in i.cuts)] for i in bare}
    for __ in range(MAX_BISECTIONS if bare else 0):
        claim = claim_with(points)
        try:
            return _search(claim, answers, may_skip=False)
        except Undecided as undecided:
            if undecided.picks is None or not (middles := _middles(claim.network.space, undecided.picks)):
                break
            points |= {name: [*points[name], middle] for name, middle in middles.items()}
    return _search(claim_with(points), answers, may_skip=True)


def _middles(space: Space, picks: Indices) -> dict[str, float]:
    """For each bare number, the roundest value near the middle of the cell that was picked."""
    middles = {}
    for place in space.bare:
        input = space.inputs[place]
        low, high = input.edges[picks[place] - input.first :][:2] if space.is_cell[picks[place]] else (0, 0)
        roundings = (float(decimal((low + high) / 2, digits)) for digits in range(1, 16))
        if near := [number for number in roundings if abs(2 * number - low - high) < (high - low) / 2]:
            middles[input.ask.name] = near[0]
    return middles


def _search(claim: Claim, answers: Answers, may_skip: bool) -> Route | None:
    """With `may_skip`, a number of changes that stays undecided is passed over."""
    space = claim.network.space
    given = space.conjunction(answers)
    with suppress(Undecided):
        if find(claim, Box(space, {}), True) is None:
            return None
    generaliser, is_fewest = Generaliser.of(claim), True
    order = generaliser.ranked(given)[::-1]  # the most harmful answer first

    def may_suffice(size: int) -> bool:
        return claim.over(Box(space, {place: given[place] for place in order[size:]})) is not False

    least = bisect_left(range(len(given)), True, key=may_suffice)
    for size in range(len(given) + 1):
        is_listed = _are_few(len(given), size)
        is_fewest &= is_listed
        if not is_listed and size < least:
            continue
        subsets = combinations(given, size) if is_listed else iter([tuple(order[:size])])
        unsettled: list[Undecided] = []
        if witnesses := list(islice(_witnesses(claim, given, subsets, unsettled), ALTERNATIVES)):
            routes = (route_to(_case(generaliser, answers, given, w), answers, is_fewest) for w in witnesses)
            return min(routes, key=lambda found: len(found.further))
        if unsettled and not may_skip:
            raise unsettled[0]
        is_fewest &= not unsettled
    if is_fewest:
        return None
    raise XshellError(_(NO_ROUTE_FOUND))


def _are_few(count: int, size: int) -> bool:
    """Whether all the subsets of a size can be tried."""
    smaller = min(size, count - size)
    return smaller < MAX_SUBSETS.bit_length() and math.comb(count, smaller) <= MAX_SUBSETS


def _witnesses(
    claim: Claim, given: Conjunction, subsets: Iterator[tuple[int, ...]], unsettled: list[Undecided]
) -> Iterator[Indices]:
    """Picks that prove the claim and differ from what was given only within one of the subsets."""
    space = claim.network.space
    box, budget = Box(space, given), Budget(10 * THOROUGH)
    in_range = {place: _in_range(space.inputs[place]) for place in space.bare}
    while batch := list(islice(subsets, BATCH)):
        for subset in compress(batch, ~claim.at(Box(space, {}), box.without(batch)).fails):
            kept = {place: mask for place, mask in given.items() if place not in subset}
            try:
                if (witness := _witness(claim, in_range | kept, budget)) is not None:
                    yield witness
            except Undecided as undecided:
                unsettled.append(undecided)


def _witness(claim: Claim, conjunction: Conjunction, budget: Budget) -> Indices | None:
    """Picks that prove the claim. An input of very many cells is halved, and bounds rule out halves."""
    space, waiting = claim.network.space, [conjunction]
    while waiting:
        box = Box(space, conjunction := waiting.pop())
        if box.counts.max(initial=0) <= BATCH:
            if (witness := find(claim, box, True, budget)) is not None:
                return witness
            continue
        place = int(box.counts.argmax())
        mask = conjunction.get(place, space.inputs[place].every_cell)
        middle = int(np.flatnonzero(space.inputs[place].flags(mask))[box.counts[place] // 2])
        for half in (mask >> middle << middle, mask % (1 << middle)):
            budget.spend(NARROWING * claim.network.work(1))
            if claim.over(Box(space, conjunction | {place: half})) is not False:
                waiting.append(conjunction | {place: half})
    return None


def _in_range(input: Input) -> int:
    low, high = map(float, input.ask.range or ())
    return input.mask(Bound(">=", low)) & input.mask(Bound("<=", high))


def _case(generaliser: Generaliser, answers: Answers, given: Conjunction, witness: Indices) -> Answers:
    """The new answers of a witness that the proof needs."""
    space, conjunction = generaliser.space, generaliser.space.cells(witness)
    new = [place for place in generaliser.ranked(conjunction)[::-1] if conjunction[place] != given.get(place)]
    needed = ((space.inputs[p], conjunction[p]) for p in generaliser.shortened(conjunction, new).keys() & new)
    return {i.ask.name: i.example(mask.bit_length() - 1, answers.get(i.ask.name)) for i, mask in needed}
