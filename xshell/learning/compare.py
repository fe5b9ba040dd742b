"""Cross-validating every model on one table, by real consultations, and picking one."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np

from xshell.arrays import Floats, Indices
from xshell.cases.columns import Cases, Column
from xshell.errors import XshellError
from xshell.evaluation import metrics
from xshell.evaluation.decide import decide
from xshell.evaluation.prediction import predict
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Neuron, Rule, Score, conditions
from xshell.learning.learn import learn
from xshell.learning.options import DEFAULTS, MODELS, Options, check
from xshell.learning.targets import Target, weighted_targets
from xshell.learning.validation import (
    FOLDS,
    MIN_TO_HOLD_OUT,
    assign_folds,
    copy_groups,
    describe_copies,
    distinct_cases,
)
from xshell.progress import Progress, Run, Watcher, unwatched
from xshell.readable import readable
from xshell.text import counted, listed

MAX_TESTED = 5_000  # cases, past which the figures hardly move
EXPLAINED = 8  # cases of each fold whose explanations are measured
MISSING = 0.25  # the share of the answers that are blanked
NOISE = 0.2  # of a number's standard deviation
PROOF_BONUS = 0.5  # questions, by which a model that proves its conclusions may be longer and still be picked
STOPPED = "Stopped by Ctrl-C."


class Entry(NamedTuple):
    """One model's results. Its held-out predictions are (targets, cases), encoded as in a column."""

    model: str
    intact: Floats
    missing: Floats  # with some answers blanked
    noisy: Floats | None  # with noise on the numbers, if there are any
    questions: float
    words: float | None  # in the explanation of one case; a peer gives none
    terms: float  # weights, conditions and coefficients in the knowledge base; a peer's nodes
    seconds: float  # to learn it once


class Pick(NamedTuple):
    entry: Entry
    best: Entry  # the one with the least loss; `entry` is within a standard error of it
    beats_guessing: bool


@readable
@dataclass(frozen=True)
class Comparison:
    tested: Cases
    entries: tuple[Entry, ...]
    skipped: dict[str, str]  # the reason for each model
    guesses: Floats  # the baseline's predictions: the commonest class, or the mean
    sample_weights: Floats  # (targets, cases)
    groups: Indices  # a number for each case, shared by its copies
    cautions: tuple[str, ...]
    peers: tuple[Entry, ...] = ()  # scikit-learn's models, which are shown but never picked
    left_out: int = 0  # cases of a large table that are not among those tested

    def _columns(self, predictions: Floats, place: int) -> tuple[Column, Column]:
        target = self.tested.targets[place]
        return target, Column(target.variable, predictions[place])

    def measure(self, predictions: Floats, place: int) -> float:
        """A target's accuracy, or its RMSE."""
        return metrics.measure(*self._columns(predictions, place)) or 0.0

    def rare_classes(self, place: int) -> dict[int, str]:
        """The names of a target's rare classes, by their places."""
        target = Target(self.tested.targets[place])
        rare = [] if target.is_number else np.flatnonzero(target.is_rare & (target.counts > 0)).tolist()
        return {own: target.column.class_names[own] for own in rare}

    def rare_caught(self, entry: Entry, place: int) -> float:
        """The recall of a target's rare classes together."""
        counts, rare = metrics.class_counts(*self._columns(entry.intact, place)), [*self.rare_classes(place)]
        return float(counts.caught[rare].sum() / counts.cases[rare].sum())

    @property
    def is_weighted(self) -> bool:
        """Whether some errors count for more than others."""
        is_mixed = len(self.tested.targets) > 1 and any(map(metrics.is_number, self.tested.targets))
        return is_mixed or bool(np.ptp(self.sample_weights[self.sample_weights > 0]) > 0)

    def summary(self) -> dict[str, object]:
        """What `--json` prints."""
        return {
            "cases": len(self.tested),
            "models": {entry.model: self._figures(entry) for entry in self.entries},
            "peers": {entry.model: self._figures(entry) for entry in self.peers},
            "skipped": self.skipped,
            "pick": self.pick.entry.model,
        }

    def _figures(self, entry: Entry) -> dict[str, object]:
        predictions = {"": entry.intact, "_missing": entry.missing, "_noisy": entry.noisy}
        targets = {
            target.name: {
                ("rmse" if metrics.is_number(target) else "accuracy") + suffix: self.measure(own, place)
                for suffix, own in predictions.items()
                if own is not None
            }
            for place, target in enumerate(self.tested.targets)
        }
        figures = {"mean_questions": entry.questions, "explanation_words": entry.words}
        return {"targets": targets, **figures, "terms": entry.terms, "seconds": entry.seconds}

    @property
    def pick(self) -> Pick:
        """The model with the fewest questions, among those within a standard error of the best."""
        losses = [(self._losses(entry.intact) + self._losses(entry.missing)) / 2 for entry in self.entries]
        least, best = min(zip(losses, self.entries, strict=True), key=lambda pair: pair[0].sum())
        guessing = self._losses(self.guesses)
        beats_guessing = any(self._beats(own, guessing, 2) for own in (least, self._losses(best.intact)))
        equals = self.entries  # unless some model beats guessing, the ranking is noise
        if beats_guessing:
            equals = tuple(e for e, own in zip(equals, losses, strict=True) if not self._beats(least, own))
        entry = min(equals, key=lambda e: e.questions - (PROOF_BONUS if e.model == "neural" else 0))
        return Pick(entry, best, beats_guessing)

    def _losses(self, predictions: Floats) -> Floats:
        losses = [metrics.losses(*self._columns(predictions, place)) for place in range(len(predictions))]
        return np.asarray((np.array(losses) * self.sample_weights).sum(axis=0))

    def _beats(self, losses: Floats, rival: Floats, margin: float = 1) -> bool:
        """Whether the loss is lower by `margin` standard errors, paired by case. Copies are one case."""
        places = np.unique(self.groups, return_inverse=True)[1]
        gains = np.bincount(places, rival - losses)
        return bool(gains.mean() > margin * gains.std(ddof=1) / len(gains) ** 0.5)


@readable
class Summary(dict[str, object]):
    """A comparison's summary, which prints as the comparison does."""

    def __init__(self, comparison: Comparison) -> None:
        super().__init__(comparison.summary())
        self.comparison = comparison


class Fold(NamedTuple):
    train: Cases
    tests: list[Cases]  # the held-out cases: intact, with answers missing and, if any is a number, with noise


def compare(
    cases: Cases, models: Sequence[str] = MODELS, options: Options = DEFAULTS, watch: Watcher = unwatched
) -> Comparison:
    """Cross-validate models on the same folds, missing answers and noise. Ctrl-C keeps those done."""
    check(options, "compare")
    if unknown := [model for model in models if model not in MODELS]:
        raise XshellError(f"There is no model named {listed(unknown, 'or')}. Choose {listed(MODELS, 'or')}.")
    if (distinct := distinct_cases(cases)) < MIN_TO_HOLD_OUT:
        count = counted(distinct, "case" if distinct == len(cases) else "distinct case")
        raise XshellError(
            f"{cases.source or 'The table'} has {count}, and comparing needs "
            f"{MIN_TO_HOLD_OUT} to hold some out. `learn` works with fewer."
        )
    generator = np.random.default_rng(options.seed)
    places = assign_folds(cases, options.seed)
    is_tested = generator.permutation(len(cases)) < MAX_TESTED
    parts = [np.flatnonzero(is_tested & (places == place)) for place in range(FOLDS)]
    folds = [_fold(cases.subset(places != p), cases.subset(part), generator) for p, part in enumerate(parts)]
    for target in (target for fold in folds for target in fold.train.targets):
        if len(np.unique(target.values[target.known])) < 2:
            raise XshellError(
                f"{target.name} has only one value once a fifth of the cases is held out. "
                "Comparing needs more cases that end otherwise."
            )
    order = np.concatenate(parts)
    tested = cases.subset(order)
    weights = [t.weights / max(t.weights.sum(), 1) for t in weighted_targets(tested.targets, options.weights)]
    entries, skipped, peers = _entries(folds, models, options, Run(watch))
    return Comparison(
        tested,
        tuple(entries),
        skipped,
        _baseline(cases, len(tested)),
        np.array(weights),
        copy_groups(cases)[order],
        tuple(describe_copies(cases)),
        tuple(peers),
        len(cases) - len(tested),
    )


def _baseline(train: Cases, count: int) -> Floats:
    return np.array([metrics.baseline(target, count).values for target in train.targets])


def _fold(train: Cases, intact: Cases, generator: np.random.Generator) -> Fold:
    def blanked(column: Column) -> Column:
        is_missing = generator.random(len(intact)) < MISSING
        labels = {case: label for case, label in column.labels.items() if not is_missing[case]}
        return Column(column.variable, np.where(is_missing, np.nan, column.values), labels)

    def noisy(column: Column) -> Column:
        if not column.variable.range or not column.known.any():
            return column
        return replace(column, values=generator.normal(column.values, NOISE * np.nanstd(column.values)))

    changes = [blanked, noisy] if any(column.variable.range for column in intact.inputs) else [blanked]
    return Fold(train, [intact, *(replace(intact, inputs=tuple(map(c, intact.inputs))) for c in changes)])


def _entries(
    folds: Sequence[Fold], models: Sequence[str], options: Options, run: Run
) -> tuple[list[Entry], dict[str, str], list[Entry]]:
    """The results of the models that fit, why each of the others was skipped, and the peers' results."""
    entries, skipped, peers = [], {}, []
    with run.stoppable():
        for done, model in enumerate(models):
            trials = []
            try:
                for place, fold in enumerate(folds):
                    stage = f"{model}, fold {place + 1} of {FOLDS}"
                    step = Progress(stage, done * FOLDS + place, len(models) * FOLDS, 0.0)
                    trials.append(_trial(fold, replace(options, model=model, is_scored=False), run, step))
                entries.append(_pooled(trials))
            except XshellError as error:
                skipped[model] = str(error)
        if entries and set(models) == set(MODELS) and find_spec("sklearn"):
            from xshell.learning.peers import PEERS, is_small

            for name in PEERS if is_small(folds[0].train) else ():
                peers.append(_pooled(_peer_trial(name, fold, options.seed) for fold in folds))
    if not entries:
        run.stop_if_interrupted()
        raise XshellError("\n".join(["No model fits.", *(f"{m}: {why}" for m, why in skipped.items())]))
    return entries, skipped | dict.fromkeys(models[len(entries) + len(skipped) :], STOPPED), peers


def _pooled(trials: Iterable[Entry]) -> Entry:
    """One model's results in all the folds."""
    models, intact, missing, noisy, questions, words, terms, seconds = zip(*trials, strict=True)
    return Entry(
        models[0],
        np.hstack(intact),
        np.hstack(missing),
        None if noisy[0] is None else np.hstack(noisy),
        fmean(questions, [own.shape[1] for own in intact]),
        None if words[0] is None else fmean(words),
        fmean(terms),
        fmean(seconds),
    )


def _peer_trial(name: str, fold: Fold, seed: int) -> Entry:
    from xshell.learning.peers import Peer

    start = time.process_time()
    peer, seconds = Peer(name, fold.train, seed), time.process_time() - start
    intact, missing, *noisy = map(peer.predict, fold.tests)
    questions = peer.questions(fold.tests[0])
    return Entry(name, intact, missing, noisy[0] if noisy else None, questions, None, peer.nodes, seconds)


def _trial(fold: Fold, options: Options, run: Run, step: Progress) -> Entry:
    """Learn from one fold's training cases, and consult for its test cases."""
    run.watch(step)
    start = time.process_time()
    trained = learn(fold.train, options, lambda progress: run.watch(step._replace(loss=progress.loss)))
    if trained.interrupted:
        raise KeyboardInterrupt
    kb, seconds = trained.kb, time.process_time() - start
    found = [predict(kb, cases) for cases in fold.tests]
    # An open class stays open, and an open number is the baseline's.
    guesses = _baseline(fold.train, len(fold.tests[0]))
    guesses[[not metrics.is_number(target) for target in fold.train.targets]] = np.nan
    values = (np.array([column.values for column in own.columns]) for own in found)
    intact, missing, *noisy = (np.where(np.isnan(own), guesses, own) for own in values)
    figures = float(found[0].questions.mean()), fmean(_words(kb, fold.tests[0])), _terms(kb), seconds
    return Entry(options.model, intact, missing, noisy[0] if noisy else None, *figures)


def _words(kb: KnowledgeBase, cases: Cases) -> Iterator[int]:
    """The number of words that `how` says, for cases spread over the fold."""
    some = cases.subset(np.unique(np.linspace(0, len(cases) - 1, EXPLAINED).astype(np.int64)))
    for decision in decide(kb, some, with_ranges=False):
        parts = [s for f in decision.findings.values() for s in decision.engine.explain(decision.answers, f)]
        yield sum(len(text.split()) for s in parts for text in chain([s.heading], *s.rows, s.lines))


def _terms(kb: KnowledgeBase) -> int:
    """The conditions that are read, the biases, and the rules' consequents or their coefficients."""
    rules, lines = kb.every(Rule), [line for score in kb.every(Score) for line in score.lines]
    read = sum(len(list(conditions(rule.premise))) for rule in rules)
    read += sum(len(list(conditions(line.premise))) or 1 for line in lines)
    said = sum(len(consequent.formula) or 1 for rule in rules for consequent in rule.consequents)
    return read + said + sum(len(neuron.terms) for neuron in kb.every(Neuron))
