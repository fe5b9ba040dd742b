"""Proofs: by bounds where they suffice, else by splitting on unknown inputs (branch and bound).

A search is limited by the work it does, never by a clock, so its result always repeats.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.neural.bounds import Block
from xshell.neural.input_space import Box
from xshell.neural.network import Network

THOROUGH = 150_000  # units of work for a search that will not be tried again
EXHAUSTIVE = 2**12  # with no more completions than this, a thorough search has no limit
SAMPLES = 48
BATCH = 256  # boxes that a search bounds at once
MAX_WAITING = 2**23  # picks that one split may add to a search with a budget


class Undecided(Exception):
    """The budget ran out, or some boxes can be neither settled nor split: `picks` holds the likeliest."""

    def __init__(self, picks: Indices | None = None) -> None:
        self.picks = picks


@dataclass
class Budget:
    work: float = math.inf

    def spend(self, work: float) -> None:
        self.work -= work
        if self.work < 0:
            raise Undecided


class Margins(NamedTuple):
    """For each of n boxes."""

    holds: Flags
    fails: Flags
    bounds: Floats  # [2, sums, n], where higher is better for the claim


@dataclass(frozen=True, eq=False)
class Claim:
    """That a goal has a value: its sum is above zero, or is not, or an option leads every rival."""

    network: Network
    goal: str
    value: bool | str
    max_work: float | None = None  # for each proof, where thorough ones would take too long
    # What is left for all its searches together. Whoever sets it checks it, so that none is cut short.
    total: Budget = field(default_factory=Budget)

    @cached_property
    def block(self) -> Block:
        network, value = self.network, self.value
        return network.leads(self.goal, value) if isinstance(value, str) else network.sums(self.goal)

    def within(self, box: Box) -> "Claim":
        return replace(self, network=self.network.within(box)) if box.is_narrowed else self

    def over(self, box: Box) -> bool | None:
        """Whether bounds alone show that it holds, or fails, all over a box; None if they show neither."""
        [holds], [fails], _ = self.within(box).at(box, box.picks)
        return bool(holds) if holds or fails else None

    def margins(self, z: Floats) -> Margins:
        bounds = self.block.bounds(z)
        above, not_above = (bounds[0] > 0).all(axis=0), (bounds[1] <= 0).any(axis=0)
        if self.value is False:
            return Margins(not_above, above, -bounds[::-1])
        return Margins(above, not_above, bounds)

    def shortfall(self, z: Floats) -> tuple[Flags, Floats]:
        """[n]: whether the claim is proved, and the total margin that it lacks."""
        low, high = self.block.bounds(z)
        if self.value is False:
            return high[0] <= 0, np.maximum(high[0], 0)
        return low.min(axis=0) > 0, -np.minimum(low, 0).sum(axis=0)

    def at(self, box: Box, picks: Indices) -> Margins:
        """The margins for each column of picks."""
        parts = [*map(self.margins, self.network.batches(box, picks))]
        if len(parts) == 1:
            return parts[0]
        return Margins(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))

    def influence(self, z: Floats, margins: Margins) -> Floats:
        """[inputs, n]: each input's influence on the sums that keep the claim unproved."""
        widths = self.network.widths(z)
        influence = np.zeros_like(widths)
        self.block.distribute((margins.bounds[0] <= 0).astype(float), widths, influence)
        return self.network.influence(widths, influence)


def proves(claim: Claim, box: Box, budget: Budget | None = None) -> bool:
    """Whether the claim surely holds all over the box. With no budget, the search is thorough."""
    if claim.network.is_tight:
        return bool(claim.over(box))
    try:
        return find(claim.within(box), box, False, budget) is None
    except Undecided:
        return False


def find(
    claim: Claim,
    box: Box,
    outcome: bool,
    budget: Budget | None = None,
    guesses: Callable[[], Indices] | None = None,
) -> Indices | None:
    """Picks within the box under which the claim surely holds (or surely fails); None if there are none.

    `guesses` gives the completions to try first, in place of random ones.
    """
    network, waiting = claim.network, [box.picks]
    unclear: list[tuple[float, Indices]] = []
    budget = Budget(claim.max_work) if claim.max_work else budget
    sampled, is_thorough_proof = 0, not (budget or outcome)
    while waiting:
        picks = _next_batch(waiting, min(BATCH, network.batch))
        claim.total.work -= (work := 2 * network.work(picks.shape[1]))
        if budget:
            budget.spend(work)
        z = network.bounds(box, picks)
        margins = claim.margins(z)
        found = margins.holds if outcome else margins.fails
        if found.any():
            return picks[:, found.argmax()]
        is_open = ~(margins.holds | margins.fails)
        if not is_open.any():
            continue
        influence = claim.influence(z, margins) * (picks == box.space.anys[:, None])
        # Most claims that are wrong are wrong at one of a few completions. A long search tries more.
        if (count := max(SAMPLES, picks.shape[1]) if is_thorough_proof else SAMPLES) > sampled:
            samples, sampled = guesses() if guesses and not sampled else box.samples(count), count
            holds, fails, _ = claim.at(box, samples)
            if (found := holds if outcome else fails).any():
                return samples[:, found.argmax()]
            budget = budget or _thorough(box, influence[:, 0] > 0)
        can_split = is_open & influence.any(axis=0)
        priority = margins.bounds.sum(axis=0).min(axis=0) * (1 if outcome else -1)
        if (is_stuck := is_open & ~can_split).any():
            best = np.flatnonzero(is_stuck)[priority[is_stuck].argmax()]
            unclear.append((priority[best], picks[:, best]))
            if not outcome:
                break
        order = np.flatnonzero(can_split)[np.argsort(priority[can_split], kind="stable")]
        places = influence[:, order].argmax(axis=0)
        if budget and budget.work < math.inf and (skipped := _count_unsplit(box, places)):
            unclear.append((priority[order[skipped - 1]], picks[:, order[skipped - 1]]))
            order, places = order[skipped:], places[skipped:]
        if len(order):
            waiting.append(box.split(picks[:, order], places))
    if unclear:
        raise Undecided(max(unclear, key=lambda pair: pair[0])[1])
    return None


def _thorough(box: Box, is_live: Flags) -> Budget:
    return Budget(math.inf if math.prod(box.counts[is_live].tolist()) <= EXHAUSTIVE else THOROUGH)


def _count_unsplit(box: Box, places: Indices) -> int:
    """How many of the first boxes must stay unsplit, for the parts of the others to fit in memory."""
    return int(np.count_nonzero(np.cumsum(box.counts[places][::-1]) * len(box.counts) > MAX_WAITING))


def _next_batch(waiting: list[Indices], size: int) -> Indices:
    """The boxes that came last, which are the deepest and most promising."""
    picks = waiting.pop()
    while waiting and picks.shape[1] < size:
        picks = np.hstack([waiting.pop(), picks])
    if picks.shape[1] > size:
        waiting.append(picks[:, :-size])
    return picks[:, -size:]
