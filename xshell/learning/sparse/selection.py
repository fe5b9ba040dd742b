"""Model selection: every design at every sparsity, scored by its held-out error and its questions."""

from dataclasses import replace
from functools import cache
from itertools import islice
from math import inf, log1p
from typing import NamedTuple

import numpy as np

from xshell.arrays import Floats
from xshell.i18n import _
from xshell.learning.options import Options
from xshell.learning.sparse.cross_validation import CrossValidation
from xshell.learning.sparse.designs import CHOSEN, PLAIN, Design, Problem, designs
from xshell.learning.sparse.early_proof import shorten_proofs
from xshell.learning.sparse.mlp import class_scores
from xshell.learning.sparse.pruning_path import Fit, Fits, eliminate
from xshell.learning.sparse.rare_classes import rank_z_scores
from xshell.learning.sparse.tuning import TUNING
from xshell.learning.validation import FOLDS
from xshell.progress import Progress, Watcher, unwatched


class Candidate(NamedTuple):
    design: Design
    fit: Fit
    errors: Floats  # held out, over each network's own cases
    margin: float  # by which it must beat a more usual choice
    rank_z_scores: Floats  # of the rare classes
    questions: float  # their mean cost: simulated where proofs were shortened, else estimated
    proves_early: bool

    def error(self, network: int = -1) -> float:
        return float(self.errors[network]) + self.margin


class Search:
    """The search for one target's network. `options.costs` has every input."""

    def __init__(self, validation: CrossValidation, options: Options) -> None:
        self.problem, self.validation = Problem(validation, options), validation
        self.brevity = 1.0 if options.brevity is None else options.brevity
        self._candidates: list[Candidate] = []
        self._shortened: list[Candidate] = []

    def run(self, watch: Watcher) -> None:
        """Try the designs, and then cut the best ones' questions. It may be interrupted at any point."""
        validation, is_number = self.validation, self.validation.target.is_number
        for design in designs(self.problem):
            self._try(design, design.fits(self.problem), watch)
        best = self._best()
        if best.proves_early and not best.design.margin and self.brevity and len(best.fit.inputs) > 1:
            self._shorten(best, watch)
        dense = [c for c in self._candidates if (is_number or c.fit.layers[1:]) and c.error() <= best.error()]
        if dense:
            start = min(dense, key=lambda candidate: self._score(candidate, TUNING.question_price))
            cases = validation.batch(start.fit.features)
            self._try(start.design, eliminate(start.fit, cases, validation.loss, self.problem.costs), watch)

    def winner(self) -> Fit:
        """The fit that all the cases choose. A search that was stopped at once makes one quick fit now."""
        if not self._candidates:
            problem = Problem(self.validation, replace(self.problem.options, epochs=None))
            design = CHOSEN if problem.options.hidden else PLAIN
            self._try(design, islice(design.fits(problem), 1), unwatched)
        if self._is_noise():
            smallest = min((candidate.fit for candidate in self._candidates), key=lambda fit: fit.size)
            return smallest.without(self.problem.costs)
        return self._choice().fit

    def held_out(self) -> Floats:
        """Each case's verdict, from a network that was neither trained nor chosen on it.

        The winner's own held-out error is optimistic, being the least of many, so the choice is made again
        without each fold. Only one fit has had its proofs shortened: it is used where that choice agrees.
        """
        verdicts_of = cache(self.validation.verdicts)
        verdicts = usual = verdicts_of(self._best().fit)
        for fold in range(FOLDS):
            own = verdicts_of((chosen := self._choice(fold)).fit)
            if any(chosen is candidate for candidate in self._shortened):
                plain = verdicts_of(self._best(fold).fit)
                own = np.where(plain == usual, own, plain)
            verdicts = np.where(self.validation.folds == fold, own, verdicts)
        return verdicts

    def _try(self, design: Design, fits: Fits, watch: Watcher) -> None:
        """Add a design's candidates, until so much is pruned that no saving could make up for the error."""
        least, best_score = self.problem.errors, inf
        for stage, (fit, sums) in enumerate(fits, 1):
            self._candidates.append(candidate := self._candidate(design, fit, sums))
            least[design] = min(least.get(design, inf), error := candidate.errors[-1])
            watch(Progress(_(design.name), min(stage, TUNING.stages), TUNING.stages, fit.losses[-1]))
            best_score = min(best_score, self._score(candidate, TUNING.early_price))
            if candidate.error() > best_score + self.validation.standard_error(error):
                return

    def _candidate(self, design: Design, fit: Fit, sums: Floats) -> Candidate:
        validation, target = self.validation, self.validation.target
        errors, cost = validation.errors(sums), sum(self.problem.costs[name] for name in fit.inputs)
        # Bare numbers must beat the bands of a score. With more classes, bands would make long scores.
        is_bare = not target.is_number and len(target.counts) == 2 and any(f.is_bare for f in fit.network[0])
        margin = validation.standard_error(errors[-1]) * (design.margin or is_bare * min(self.brevity, 1) / 2)
        asked = 1 if target.is_number else design.asked
        z_scores = rank_z_scores(target, class_scores(validation.held_out(sums)))
        return Candidate(
            design, fit, errors, margin, z_scores, cost * asked or cost**TUNING.asked_power, not asked
        )

    def _shorten(self, best: Candidate, watch: Watcher) -> None:
        """Train for early proofs in stages. Held-out errors are noisy, so stopping short needs a margin."""
        validation, weights = self.validation, [weight * self.brevity for weight in TUNING.proof_weights]
        cases, seed = validation.batch(best.fit.features), self.problem.options.seed
        for stage, (fit, questions) in enumerate(shorten_proofs(best.fit, cases, weights, seed)):
            candidate = self._candidate(best.design, fit, validation.sums(fit))
            margin = (
                validation.standard_error(best.errors[-1]) * self._price_scale() * (1 - stage / len(weights))
            )
            self._shortened.append(candidate._replace(margin=margin, questions=questions))
            watch(Progress(_("shortening the proofs"), stage, len(weights), fit.losses[-1]))

    def _best(self, network: int = -1) -> Candidate:
        """The best fit before its questions are cut: one that proves early, if there is any."""
        eligible = self._eligible(self._candidates, network)
        early = [candidate for candidate in eligible if candidate.proves_early]
        return min(early or eligible, key=lambda c: self._score(c, TUNING.early_price, network))

    def _choice(self, network: int = -1) -> Candidate:
        """The best fit that proves early, against those that ask for nearly all that they read."""
        early = self._eligible(self._shortened, network) or [self._best(network)]
        dense = [c for c in self._eligible(self._candidates, network) if not c.proves_early]
        return min(early + dense, key=lambda c: self._score(c, TUNING.question_price, network))

    def _eligible(self, candidates: list[Candidate], network: int) -> list[Candidate]:
        """Those that beat the baseline and detect each rare class, where the most accurate fit does."""
        best = min(self._candidates, key=lambda candidate: candidate.errors[network])
        baseline, least = self.validation.baseline, best.errors[network]
        gain = baseline - least
        most = baseline - TUNING.min_gain * gain if gain > self.validation.standard_error(least) else inf
        lowest = np.where(best.rank_z_scores > TUNING.significant_z, best.rank_z_scores / 2, -inf)
        return [c for c in candidates if c.errors[network] <= most and (c.rank_z_scores >= lowest).all()]

    def _is_noise(self) -> bool:
        """Whether no fit beats the baseline by more than the best of many would by chance."""
        best = min(self._candidates, key=lambda candidate: candidate.errors[-1])
        most = self.validation.baseline - TUNING.min_signal * self.validation.standard_error(best.errors[-1])
        return best.errors[-1] > most and all(best.rank_z_scores < TUNING.significant_z)

    def _score(self, candidate: Candidate, question_price: float, network: int = -1) -> float:
        """A candidate's error, plus what its questions and weights cost."""
        price = question_price * log1p(candidate.questions) + TUNING.weight_price * log1p(candidate.fit.size)
        return candidate.error(network) + self._price_scale() * price

    def _price_scale(self) -> float:
        """The factor on all prices. It is less where little was learned, which they would wipe out."""
        least = min(self.problem.errors.values())
        gain = max(self.validation.baseline - least, 0)
        return self.brevity * min(self.validation.price_scale(least), gain / TUNING.usual_error)
