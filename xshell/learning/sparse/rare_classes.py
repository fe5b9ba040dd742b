"""Threshold moving: an offset on a rare class's score, so that the most accurate network still detects it.

Scores are (classes, cases), and the highest wins.
"""

from math import inf, sqrt

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.learning.sparse.tuning import TUNING
from xshell.learning.targets import MIN_RECALL, Target


def rank_z_scores(target: Target, scores: Floats) -> Floats:
    """How clearly the scores tell each rare class from the others."""
    best = scores.max(axis=0)
    return np.array([_rank_z(best - scores[place], target.classes == place) for place in target.rare])


def class_offsets(target: Target, scores: Floats) -> Floats:
    """What to add to each class's score to detect the rare ones. Zeros, if the user gave miss costs."""
    offsets, is_right = np.zeros(len(scores)), scores.argmax(axis=0) == target.classes
    for place in () if target.miss_costs else target.rare:
        own = target.members[place]
        behind = np.delete(scores, place, axis=0).max(axis=0) - scores[place]
        order = np.argsort(behind)
        enough = np.quantile(behind[own], MIN_RECALL, method="higher")
        too_many = np.quantile(behind, min(TUNING.max_alarms * own.mean(), 1), method="lower")
        too_costly = behind[order][(1 * is_right - own)[order].cumsum() > _allowed_losses(target)]
        offset = min(enough, too_many, too_costly.min(initial=inf) - 2 * TUNING.grain) + TUNING.grain
        if offset > 0 and _rank_z(behind, own) > TUNING.significant_z and (behind >= offset).any():
            offsets[place] = offset
    return offsets


def written_offsets(target: Target, held_out: Floats, own: Floats) -> Floats:
    """The offsets for held-out scores, raised where the final network's `own` would detect too few."""
    offsets = class_offsets(target, held_out)
    said = (own + offsets[:, None]).argmax(axis=0)
    caught = target.members[:, said == target.classes].sum(axis=1)
    is_lost = (offsets > 0) & (caught < MIN_RECALL / 4 * target.counts)
    return np.where(is_lost, np.maximum(offsets, class_offsets(target, own)), offsets)


def _allowed_losses(target: Target) -> float:
    """How many right verdicts may be given up for one rare class: more, if the rare cases are very few."""
    cases = len(target.classes)
    rarity = max(TUNING.very_rare * cases / target.counts[target.rare].sum(), 1)
    return float(TUNING.max_lost * rarity**2 * cases / len(target.rare))


def _rank_z(behind: Floats, own: Flags) -> float:
    """By how many standard errors a class's cases rank lower than by chance (Mann and Whitney's test)."""
    ordered = np.sort(behind)
    ranks = sum(np.searchsorted(ordered, behind[own], side) for side in ("left", "right")) / (2 * len(behind))
    return float(0.5 - np.mean(ranks)) / sqrt((1 - own.mean()) / (12 * own.sum()))
