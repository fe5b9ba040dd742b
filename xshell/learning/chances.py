"""Learning a conclusion's chances: a latent class model, trained by backpropagation and then calibrated.

Each training case has a random share of its answers hidden, so the model learns to judge from any of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import compress
from statistics import median_low
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats, Indices
from xshell.cases.columns import Cases, Column
from xshell.cases.privacy import min_group
from xshell.chances.mixture import SURPRISAL_SCALE, Input, owners
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Ask, Chances, Condition, Likelihood
from xshell.learning.features import even_cuts
from xshell.learning.optimizers import Adam, learning_rates
from xshell.learning.options import Options
from xshell.learning.targets import MIN_RECALL, Target, weighted_targets
from xshell.learning.validation import held_out_flags
from xshell.neural.activations import softmax
from xshell.text import decimal

MAX_CASES = 10_000
MAX_CELLS = 500  # lines of one model
MAX_COST = 100  # of a stand-in, where the usual question costs 1. A dearer one would never be asked.
MAX_OPTIONS = 30  # of one question; the rarer ones count as unknown
CALIBRATION_FOLDS = 2
MAX_MISS_COST = 30  # that a rare class is given by default
MAX_RARE = 3  # classes that can all be favoured
POWERS = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.25])
ODDS = np.array([1, 1.5, 2, 3, 5, 8, 12, 20, 40, 100, 300, 1000])


@dataclass
class Tuning:
    profiles: int = 24  # shared among the classes, each of which has at least one
    bins: int = 5
    candidate_cuts: int = 24
    stand_ins: int = 30  # inputs beyond those of the proofs
    steps: int = 240
    batch: int = 128
    rate: float = 0.12
    ridge: float = 0.25
    generative: float = 0.1  # the weight of the answers' own likelihood in the loss


TUNING = Tuning()


class Binned(NamedTuple):
    input: Input
    cells: Indices  # of each case, and -1 for a blank


class Model(NamedTuple):
    log_likelihoods: Floats  # (cells, profiles)
    log_prior: Floats  # (profiles,)

    def logits(self, answers: Floats) -> Floats:
        """(cases, profiles), from one-hot answers (cases, cells)."""
        return np.asarray(answers @ self.log_likelihoods + self.log_prior)


def learn_chances(
    kb: KnowledgeBase, cases: Cases, held_out: Sequence[Column], options: Options
) -> Iterator[Chances]:
    """For each target with classes. `held_out` has the verdicts of `kb`'s learner on unseen cases."""
    read, costs = kb.upstream(kb.conclusions), options.costs
    usual = median_low(costs.values() or [1])
    inputs = tuple(c for c in cases.inputs if c.name in read or costs[c.name] <= MAX_COST * usual)
    for target, verdicts in zip(weighted_targets(cases.targets, options.weights), held_out, strict=True):
        generator = np.random.default_rng(options.seed)
        rows = np.sort(generator.permutation(np.flatnonzero(target.weights))[:MAX_CASES])
        if len(rows) and not target.is_number:
            own = Cases(inputs, (target.column,), cases.rows).subset(rows)
            least = min_group(int(target.known.sum()))
            yield _learned(kb, own, target.subset(rows), verdicts.classes[rows], least, options.seed)


def _learned(
    kb: KnowledgeBase, cases: Cases, target: Target, verdicts: Indices, least: int, seed: int
) -> Chances:
    """Nothing in it rests on fewer than `least` cases."""
    names, reads = target.column.class_names, kb.upstream([target.column.name])
    binned = _select_inputs(kb, cases, target, reads, least) if target.counts.max() >= least else []
    network = Network(binned, target, least, seed)
    model = network.fit(np.ones(len(cases), bool))
    kept = network.large_profiles(model)
    is_read = np.array([b.input.ask.name in reads for b in binned], bool)
    held, chances, at_proof = network.held_out(held_out_flags(cases, seed), is_read)
    truth, said = target.classes[held], verdicts[held]
    power, _ = _calibration(chances, truth, np.full(len(truth), -1))
    has_verdict = said >= 0
    calibration = power, *_calibration(at_proof[has_verdict], truth[has_verdict], said[has_verdict])
    costs = target.miss_costs or _implied_costs(target, at_proof**power, truth, said)
    sizes = np.maximum((softmax(model.log_prior[kept]) * len(cases)).round(), least)
    surprisals = (-SURPRISAL_SCALE * model.log_likelihoods[:, kept]).round().astype(int).tolist()
    conditions = (condition for b in binned for condition in b.input.conditions)
    return Chances(
        target.column.name,
        tuple(
            (Decimal(int(size)), names[own]) for size, own in zip(sizes, network.classes[kept], strict=True)
        ),
        tuple(decimal(number) for number in calibration),
        tuple((decimal(cost), names[place]) for place, cost in costs.items()),
        tuple(Likelihood(tuple(row), c) for row, c in zip(surprisals, conditions, strict=True)),
    )


def _select_inputs(
    kb: KnowledgeBase, cases: Cases, target: Target, reads: set[str], least: int
) -> list[Binned]:
    """The inputs that the verdict reads and, for a network, the others that say most about the target."""
    has_stand_ins = kb.model == "neural" and not reads.isdisjoint(kb.inputs)
    cuts: dict[str, set[Decimal]] = {}
    for condition in (c for c in kb.conditions() if c.comparison):
        cuts.setdefault(condition.name, set()).add(condition.threshold)
    columns = (column for column in cases.inputs if has_stand_ins or column.name in reads)
    every = (_binned(column, target, cuts.get(column.name, set()), least) for column in columns)
    binned = {b.input.ask.name: b for b in every if len(b.input.conditions) > 1}
    scores = {name: _association(b, target) for name, b in binned.items()}
    ranked = sorted(scores, key=lambda name: -scores[name])
    noise_z = np.sqrt(2 * np.log(len(scores) + 1))  # what the best of so many noise columns would score
    others = [name for name in ranked if name not in reads and scores[name] > noise_z]
    wanted = [*(name for name in ranked if name in reads), *others[: TUNING.stand_ins]]
    sizes = np.cumsum([len(binned[name].input.conditions) for name in wanted])
    kept = set(compress(wanted, sizes <= MAX_CELLS))
    return [b for name, b in binned.items() if name in kept]


def _binned(column: Column, target: Target, cuts: set[Decimal], least: int) -> Binned:
    """An input's cells, none of which holds too few cases."""
    ask, name = column.variable, column.name
    assert isinstance(ask, Ask)
    if ask.range:
        edges = _edges(column, target, sorted(cuts.union(even_cuts(column, TUNING.candidate_cuts))), least)
        conditions = [Condition(name, comparison="<=", threshold=edge) for edge in edges[:1]]
        conditions += [Condition(name, comparison=">", threshold=edge) for edge in edges]
    else:
        conditions = [Condition(name, (option,)) for option in ask.options]
        conditions = conditions or [Condition(name, negated=True), Condition(name)]
        cells = Input(ask, "", tuple(conditions)).cells(column.values)
        counts = np.bincount(cells[cells >= 0], minlength=len(conditions))
        common = np.sort(np.argsort(-counts, kind="stable")[:MAX_OPTIONS])
        conditions = [conditions[place] for place in common if counts[place] >= least]
    input = Input(ask, "", tuple(conditions))
    return Binned(input, input.cells(column.values))


def _edges(column: Column, target: Target, cuts: Sequence[Decimal], least: int) -> list[Decimal]:
    """The few cuts that best part the classes, chosen one at a time as in a decision tree."""
    places = np.searchsorted(np.array(cuts, float), column.values)
    below = _contingency(np.where(column.known, places + 1, -1), len(cuts) + 2, target).cumsum(axis=0)
    ends, candidates = [0, len(cuts) + 1], np.arange(1, len(cuts) + 1)
    for _ in range(TUNING.bins - 1):
        after = np.searchsorted(ends, candidates)
        left = below[candidates] - below[np.take(ends, after - 1)]
        right = below[np.take(ends, after)] - below[candidates]
        is_allowed = np.minimum(left.sum(axis=1), right.sum(axis=1)) >= least
        if is_allowed.any():
            gains = _entropy(left + right) - _entropy(left) - _entropy(right)
            ends = sorted([*ends, candidates[np.where(is_allowed, gains, -1).argmax()]])
    return [cuts[end - 1] for end in ends[1:-1]]


def _contingency(cells: Indices, size: int, target: Target) -> Indices:
    """(cells, classes): how many cases each pair has. A cell of -1 is a blank."""
    width = len(target.counts)
    return np.bincount((cells * width + target.classes)[cells >= 0], minlength=size * width).reshape(size, -1)


def _entropy(counts: Indices) -> Floats:
    """Each row's entropy, times its total."""
    totals = counts.sum(axis=1, keepdims=True)
    return np.asarray((counts * np.log(np.maximum(totals, 1) / np.maximum(counts, 1))).sum(axis=1))


def _association(binned: Binned, target: Target) -> float:
    """The chi-squared statistic of an input against the target, in standard errors above its mean."""
    table = _contingency(binned.cells, len(binned.input.conditions), target)
    table = table[:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    searched = 2 if binned.input.ask.range else 0  # the search for a cut is worth two degrees of freedom
    freedom = max((len(table) - 1) * (table.shape[1] - 1 + searched), 1)
    return float(((np.square(table - expected) / expected).sum() - freedom) / np.sqrt(2 * freedom))


class Network:
    """The latent class model as a network: one-hot answers, a softmax over profiles, and their sums by class.

    Its weights are log-probabilities. They are trained as departures from the answers' overall frequencies,
    and for a number as steps from each bin to the next, so that the ridge keeps neighbouring bins alike.
    """

    def __init__(self, binned: Sequence[Binned], target: Target, least: int, seed: int) -> None:
        self.target, self.least, self.generator = target, least, np.random.default_rng(seed)
        self.owners = owners([len(b.input.conditions) for b in binned])
        one_hot = (b.cells[:, None] == np.arange(len(b.input.conditions)) for b in binned)
        self.answers = np.hstack([np.empty((len(target.classes), 0)), *one_hot], dtype=np.float32)
        self.sums = (np.arange(len(binned))[:, None] == self.owners).astype(np.float32)  # (inputs, cells)
        counts = self.answers.sum(axis=0)
        shares = counts / (self.sums @ counts)[self.owners]
        self.base = np.log(shares)[:, None]
        is_kin = self.owners[:, None] == self.owners
        is_number = np.array([bool(b.input.ask.range) for b in binned], bool)[self.owners]
        steps = np.where(is_number, 0.7 * np.tril(is_kin), np.eye(len(shares)))
        self.basis = (steps - (is_kin * shares) @ steps).astype(np.float32)
        allotted = TUNING.profiles * np.sqrt(target.counts) / np.sqrt(target.counts).sum()
        profiles = np.minimum(allotted, target.counts / least)
        counted = np.maximum(profiles.round() if binned else 0, target.counts > 0).astype(int)
        self.classes = np.arange(len(counted)).repeat(counted)  # of each profile

    def likelihoods(self, weights: Floats) -> Floats:
        """(cells, profiles): the probability of each answer."""
        odds = np.exp(np.clip(self.base + self.basis @ weights, -30, 30))
        return np.asarray(odds / (self.sums @ odds)[self.owners])

    def gradients(self, weights: Floats, biases: Floats, answers: Floats, classes: Indices) -> list[Floats]:
        """Of the mean of -ln P(class | answers) - generative × ln P(answers)."""
        likelihoods = self.likelihoods(weights)
        logits = np.log(likelihoods).T @ answers.T + biases[:, None]  # (profiles, cases)
        own = softmax(np.where(self.classes[:, None] == classes, logits, -np.inf), axis=0)
        errors = ((1 - TUNING.generative) * softmax(logits, axis=0) - own) / len(classes)
        by_cell, by_profile = answers.T @ errors.T, errors.sum(axis=1)
        by_cell -= likelihoods * (self.sums @ by_cell)[self.owners]
        return [self.basis.T @ by_cell, by_profile - softmax(biases) * by_profile.sum()]

    def hidden(self, answers: Floats) -> Floats:
        """The answers, each case with a random share of them hidden."""
        draws = self.generator.random((len(answers), len(self.sums) + 1), np.float32)
        return np.asarray(answers * (draws[:, 1:] < draws[:, :1])[:, self.owners])

    def fit(self, among: Flags) -> Model:
        """Train on some of the cases. An answer that too few of a class gave is hidden, for privacy."""
        target, count = self.target, int(among.sum())
        shares = among * (1.0 if target.column.weights is None else target.column.weights + 1e-12)
        shares = shares / shares.sum()
        totals = np.bincount(target.classes, shares * count, len(target.counts))
        sizes = (totals[self.classes] + 0.5) / np.bincount(self.classes)[self.classes]
        weights = self.generator.normal(0, 0.3, (len(self.owners), len(sizes))).astype(np.float32)
        biases = np.log(sizes).astype(np.float32)
        optimizers = Adam.like(weights), Adam.like(biases)
        answers = self.answers * ((target.members & among) @ self.answers >= self.least)[target.classes]
        steps = TUNING.steps if len(self.owners) else 0
        batches = self.generator.choice(len(among), (steps, TUNING.batch), p=shares)
        for rows, rate in zip(batches, learning_rates(TUNING.rate, steps), strict=True):
            gradients = self.gradients(weights, biases, self.hidden(answers[rows]), target.classes[rows])
            weights -= optimizers[0].step(gradients[0] + TUNING.ridge / count * weights, rate)
            biases -= optimizers[1].step(gradients[1], rate)
        return Model(np.log(self.likelihoods(weights)), biases)

    def large_profiles(self, model: Model) -> Indices:
        """The profiles left after dropping, smallest first, each that would give its few cases away."""
        logits = np.where(self.target.classes[:, None] == self.classes, model.logits(self.answers), -np.inf)
        kept = np.arange(len(self.classes))
        while len(kept) > 1 and len(self.owners):
            sizes = np.bincount(logits[:, kept].argmax(axis=1), minlength=len(kept))
            if sizes.min() >= self.least:
                break
            kept = np.delete(kept, sizes.argmin())
        return kept

    def held_out(self, folds: Flags, is_read: Flags) -> tuple[Flags, Floats, Floats]:
        """Held-out cases; their chances from random answers, and from those that a proof reads."""
        folds = folds[folds.any(axis=1) & ~folds.all(axis=1)][:CALIBRATION_FOLDS]
        shown = np.array([self.hidden(self.answers), self.answers * is_read[self.owners]])
        members = np.eye(len(self.target.counts))[self.classes]
        chances = np.zeros((2, len(self.answers), members.shape[1]))
        for held in folds:
            chances[:, held] = softmax(self.fit(~held).logits(shown[:, held])) @ members
        held = np.asarray(folds.any(axis=0))
        return held, chances[0, held], chances[1, held]


def _calibration(chances: Floats, truth: Indices, verdicts: Indices) -> tuple[float, float]:
    """The power of the chances, and the odds on a verdict, that give the least held-out cross-entropy."""
    if not len(truth):
        return 1, 1
    raised, rows = (chances + 1e-12) ** POWERS[:, None, None], np.arange(len(truth))
    extra = (ODDS[:, None, None] - 1) * (verdicts >= 0) * raised[:, rows, verdicts]
    right = (raised[:, rows, truth] + extra * (verdicts == truth)) / (raised.sum(axis=2) + extra)
    losses = -np.log(right + 1e-3).mean(axis=2)  # (odds, powers)
    odds, power = np.unravel_index(losses.argmin(), losses.shape)
    return float(POWERS[power]), float(ODDS[odds])


def _implied_costs(target: Target, chances: Floats, truth: Indices, verdicts: Indices) -> dict[int, float]:
    """Miss costs at which the chances name a rare class that they would miss as often as the verdicts do."""
    costs = {}
    for place in target.rare.tolist() if len(target.rare) <= MAX_RARE else ():
        behind = np.delete(chances, place, axis=1).max(axis=1) / (chances[:, place] + 1e-12)
        is_missed = np.sum((behind < 1) & (truth == place)) < MIN_RECALL * np.sum(truth == place)
        if is_missed and (cost := float(np.quantile(behind, np.mean(verdicts == place)))) > 1.1:
            costs[place] = float(f"{min(cost, MAX_MISS_COST):.2g}") if place in verdicts else 1
    return {place: cost for place, cost in costs.items() if cost > 1}
