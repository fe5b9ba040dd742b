"""Choosing the question that is expected to end the consultation soonest, for its cost."""

import numpy as np

from xshell.arrays import Floats, Indices
from xshell.knowledge.statements import Frequencies, Kind
from xshell.neural.known_unknown import UNCLEAR, Inference, verdicts
from xshell.neural.network import Network
from xshell.neural.proof import Claim

MAX_SHORTLIST = 24  # questions whose answers are tried out
TRIAL_WORK = 15_000  # for those trials, as a number with many thresholds has as many answers
MAX_CLASSES = 3  # likeliest values whose proofs are followed
INFORMATION_WEIGHT = 0.3  # the weight of one bit of information gain, where a proof's whole margin weighs 1
PROOF_BONUS = 0.5  # the bonus for completing a proof


class QuestionSelector:
    """Ranks the inputs by influence for their cost, then tries out the answers to the first few."""

    def __init__(self, network: Network) -> None:
        self.network, self.space = network, network.space
        self.costs = np.array([network.kb.cost(name) for name in self.space.place])
        tables = network.kb.frequencies
        self.tables = {goal: tables[goal] for goal in network.goals if goal in tables}
        self.likelihoods = {goal: self._likelihoods(table) for goal, table in self.tables.items()}
        self._log_priors = {goal: np.log(np.add(table.totals, 0.5)) for goal, table in self.tables.items()}
        self._max_trials = network.boxes_within(TRIAL_WORK)
        self._is_one_sum = len(network.compiled.units) == 1 and not (self.space.bare or self.tables)

    def _likelihoods(self, table: Frequencies) -> Floats:
        """[rows, classes]: the probability of each cell in each class, smoothed."""
        sizes = np.append(self.space.sizes, 1)[self.space.owners[: self.space.rows]]
        counts: Floats = self.space.counts(table) + (self.space.is_cell / sizes)[:, None]
        totals = np.add.reduceat(counts, self.space.firsts)
        counts[1:] /= np.repeat(totals, self.space.sizes + 1, axis=0)
        return counts

    def questions(self, inference: Inference) -> list[str]:
        """The next question, if there is one, and those that are sure to follow whatever the answers."""
        priority = inference.influence * inference.is_askable / self.costs
        ranked = (-priority.astype(np.float32)).argsort(kind="stable")[: np.count_nonzero(priority)]
        if not (count := self._count_certain(inference, ranked)):
            shortlist, count = ranked[:MAX_SHORTLIST], 1
            tried = shortlist[inference.box.counts[shortlist].cumsum() <= self._max_trials]
            if len(tried) > 1:
                ranked = tried[[self._scores(inference, tried).round(9).argmax()]]
        return [self.space.names[place] for place in ranked[:count].tolist()]

    def _count_certain(self, inference: Inference, ranked: Indices) -> int:
        """How many of the ranked inputs will be asked in that order, so that no answer need be tried out.

        In a single sum, answers leave the ranking as it is until one of them could settle the goal.
        """
        if len(ranked) <= MAX_SHORTLIST or not self._is_one_sum:
            return 0
        goal, last = self.network.goals[0], len(ranked) - MAX_SHORTLIST
        if self.network.kb.variables[goal].range:
            return last
        low, high = inference.bounds(goal)
        swings = inference.influence[ranked] / inference.influence.sum() * (high - low)
        reach = swings.cumsum() - swings + np.maximum.accumulate(swings[::-1])[::-1]
        return int(np.cumprod(reach[:last] < 0.999999 * min(-low, high)).sum())

    def _scores(self, inference: Inference, places: Indices) -> Floats:
        """[places]: the expected gain of asking for each input, for its cost."""
        box = inference.box
        counts, costs = box.counts[places], self.costs[places]
        picks = box.split(box.picks, places)
        owners = np.arange(len(places)).repeat(counts)
        cells = picks[places[owners], np.arange(len(owners))]
        z = self.network.bounds(box, np.concatenate([picks, box.picks], axis=1))  # the last is the present
        goals = [goal for goal in inference.open if self.network.kb.variables[goal].kind is not Kind.NUMBER]
        gains = np.zeros(len(cells))
        for goal in goals:
            if goal in self.tables:
                gains += self._informed_gains(inference, goal, cells, z)
            else:
                gains += (verdicts(self.network, goal, z)[:-1] != UNCLEAR) / counts[owners] / len(goals)
        influence = inference.influence[places] / inference.influence.sum()
        is_informed = any(goal in self.tables for goal in goals)
        scores = np.bincount(owners, gains) + influence * (0.01 if is_informed else 1)
        return np.asarray(scores / costs / (1 / costs).max())

    def _informed_gains(self, inference: Inference, goal: str, cells: Indices, z: Floats) -> Floats:
        """[cells]: each answer's probability times its information gain plus the part of a proof it gives."""
        table, likelihoods = self.tables[goal], self.likelihoods[goal]
        known, given = inference.box.picks[~inference.is_unknown, 0], likelihoods[cells]
        evidence = self._log_priors[goal] + np.log(likelihoods[known]).sum(axis=0)
        posterior = np.exp(evidence - evidence.max())  # naive Bayes
        posterior /= posterior.sum()
        joint = given * posterior
        gains: Floats = INFORMATION_WEIGHT * (joint * np.log2(given / joint.sum(axis=1, keepdims=True))).sum(
            axis=1
        )
        is_choice = bool(self.network.kb.variables[goal].options)
        for column in (-posterior).argsort(kind="stable")[:MAX_CLASSES].tolist():
            label = table.classes[column]
            claim = Claim(self.network, goal, label if is_choice else label == "yes")
            holds, missing = claim.shortfall(z)
            supplied = np.maximum(1 - missing[:-1] / max(missing[-1], 1e-12), holds[:-1])
            gains += joint[:, column] * (supplied + PROOF_BONUS * holds[:-1])
        return gains
