"""Sets of minimal rules: all of a claim's (the shortest, if they are too many), or a cover of cases."""

import math
from itertools import islice
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Indices
from xshell.neural.input_space import Box, Conjunction, Space
from xshell.neural.prime_implicants import Cube, Cubes, Expansion
from xshell.neural.proof import Claim, proves
from xshell.neural.reasons import Generaliser

MAX_COMPLETIONS = 2**16  # up to which every case is tried
SAMPLED_CASES = 2048
MAX_CASE_WORK = 2_000_000  # for trying those cases
MAX_CONDITIONS = 200_000  # in all the rules made from them
MAX_WORK_PER_RULE = 50_000  # of searches, on average over the rules that are asked for
MAX_FAILURES = 12  # of cases that a growing rule cannot take in, before it stops
MAX_LONE_RULES = 5  # on bare numbers, that add a single case each


class MinimalRules(NamedTuple):
    conjunctions: list[Conjunction]
    is_complete: bool


def minimal_rules(generaliser: Generaliser, limit: int) -> MinimalRules:
    """A claim's minimal rules: shortest first, and among equals those with the widest margin."""
    conjunctions, is_complete = _primes(generaliser, limit)
    if len(conjunctions) > 1:
        corners = np.hstack([Box.corner(generaliser.space, rule).picks for rule in conjunctions])
        margins = generaliser.claim.at(Box(generaliser.space, {}), corners).bounds[0].min(axis=0)
        conjunctions = [conjunctions[rule] for rule in np.lexsort([-margins, [*map(len, conjunctions)]])]
    return MinimalRules(conjunctions, is_complete)


def _primes(generaliser: Generaliser, limit: int) -> MinimalRules:
    """The prime implicants, by consensus over a whole cover; or else each cube is generalised alone."""
    claim = generaliser.claim
    cubes, keep = Cubes(claim.network.space), max(5 * limit, 200)
    cover, is_whole = [], False
    if Expansion.suits(claim.network):
        expansion = Expansion(claim.network, keep)
        cover, is_whole = expansion.where(claim), expansion.is_whole
    rules: list[Cube] = []
    primes = cubes.primes(cover, 2 * keep) if is_whole else None
    if primes is None:
        claim.total.work = MAX_WORK_PER_RULE * keep / 5
        for part in islice(cubes.intervals(cubes.in_order(cover)), limit):
            if claim.total.work > 0:
                rules.append(cubes.of(generaliser.generalised(cubes.conjunction(part))))
        if not is_whole and len(rules) < limit:
            rules, is_whole = _cover_by_cases(generaliser, cubes, rules, limit)
            primes = cubes.primes(rules, 2 * keep) if is_whole else None
    found = [*map(cubes.conjunction, islice(cubes.absorbed(rules) if primes is None else primes, limit + 1))]
    return MinimalRules(found[:limit], primes is not None and len(found) <= limit)


def _cover_by_cases(
    generaliser: Generaliser, cubes: Cubes, cover: list[Cube], limit: int
) -> tuple[list[Cube], bool]:
    """Generalise complete cases, widest margin first, until each that proves the claim is covered."""
    claim, space = generaliser.claim, generaliser.space
    box = Box(space, {})
    completions, affordable = math.prod(space.sizes.tolist()), claim.network.boxes_within(MAX_CASE_WORK)
    is_whole = completions <= min(MAX_COMPLETIONS, affordable)
    samples = int(np.clip(affordable, 1, SAMPLED_CASES))
    picks = box.enumeration(np.flatnonzero(space.sizes > 1)) if is_whole else box.samples(samples)
    margins = claim.at(box, picks)
    is_whole &= bool((margins.holds | margins.fails).all()) and not space.bare
    by_margin = np.argsort(-margins.bounds[0].min(axis=0), kind="stable")
    picks = picks[:, by_margin[margins.holds[by_margin]]]
    for cube in cover:
        picks = picks[:, ~covered(space, cubes.conjunction(cube), picks)]
    room = MAX_CONDITIONS  # a cover that can be whole is not cut for the work of its searches
    while picks.shape[1] and len(cover) < 2 * limit and room > 0 and (is_whole or claim.total.work > 0):
        rule = generaliser.generalised(space.cells(picks[:, 0]))
        cover, picks = [*cover, cubes.of(rule)], picks[:, ~covered(space, rule, picks)]
        room -= len(rule)
    return cover, is_whole and not picks.shape[1]


def covered(space: Space, conjunction: Conjunction, picks: Indices) -> Flags:
    """[n]: the cases whose picks meet every condition. An unknown input meets none."""
    return np.asarray(Box(space, conjunction).allowed[picks[list(conjunction)]].all(axis=0))


def covering_rules(generaliser: Generaliser, picks: Indices, limit: int) -> list[Conjunction]:
    """Few minimal rules that cover the cases [inputs, n] which prove the claim, by sequential covering."""
    claim, space = generaliser.claim, generaliser.space
    picks, weights = np.unique(picks, axis=1, return_counts=True)
    is_proved = [proves(claim, Box(space, space.cells(case))) for case in picks.T]
    picks, weights = picks[:, is_proved], weights[is_proved]
    rules: list[Conjunction] = []
    is_uncovered, lone = np.ones(len(weights), bool), 0
    while is_uncovered.any() and len(rules) < limit and not (space.bare and lone == MAX_LONE_RULES):
        rules.append(generaliser.generalised(_grown(claim, picks[:, is_uncovered])))
        is_new = is_uncovered & covered(space, rules[-1], picks)
        is_uncovered, lone = is_uncovered & ~is_new, lone + (weights @ is_new == 1)
    coverage = np.array([covered(space, rule, picks) for rule in rules])
    return [rules[r] for r in sorted(_irredundant(coverage), key=lambda r: -(coverage[r] @ weights))]


def _grown(claim: Claim, cases: Indices) -> Conjunction:
    """The case with the widest margin, grown to take in the nearest others while it proves the claim.

    Widened one at a time, the first number would use up the whole margin and leave the others no room.
    """
    space = claim.network.space
    is_number = np.array([input.ask.range is not None for input in space.inputs])[:, None]
    margins = claim.at(Box(space, {}), cases).bounds[0].min(axis=0)
    seed = cases[:, margins.argmax()]
    steps = np.abs(cases - seed[:, None])
    distances = np.where(is_number, np.square(steps / space.sizes[:, None]), (steps > 0) / 4).sum(axis=0)
    waiting = cases[:, np.argsort(distances - 0.2 * margins / (np.abs(margins).max() or 1), kind="stable")]
    rule, failures = space.cells(seed), 0
    while failures < MAX_FAILURES and (waiting := waiting[:, ~covered(space, rule, waiting)]).size:
        wider = _joined(space, rule, space.cells(waiting[:, 0]))
        is_proved = proves(claim, Box(space, wider))
        rule, failures, waiting = wider if is_proved else rule, failures + (not is_proved), waiting[:, 1:]
    return rule


def _joined(space: Space, one: Conjunction, other: Conjunction) -> Conjunction:
    """The least conjunction that holds both. A number takes every cell between theirs."""
    masks = {place: mask | other[place] for place, mask in one.items() if place in other}
    return {
        place: (1 << mask.bit_length()) - (mask & -mask) if space.inputs[place].ask.range else mask
        for place, mask in masks.items()
    }


def _irredundant(coverage: Flags) -> list[int]:
    """The rules of `coverage` [rules, cases], less each whose cases the others cover, from the last."""
    kept, counts = [*range(len(coverage))], coverage.sum(axis=0)
    for rule in kept[::-1]:
        if (counts[coverage[rule]] > 1).all():
            kept.remove(rule)
            counts -= coverage[rule]
    return kept
