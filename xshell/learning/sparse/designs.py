"""The table of candidate designs: how each is fitted, and when it is worth its time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf, log2, sqrt
from statistics import median_low
from typing import NamedTuple

import numpy as np

from xshell.i18n import N_
from xshell.knowledge.statements import conditions
from xshell.learning.features import Feature, even_cuts, input_features, ranked
from xshell.learning.options import Options
from xshell.learning.sparse.boosting import Boosting
from xshell.learning.sparse.conjunctions import Patterns, covering_patterns
from xshell.learning.sparse.cross_validation import CrossValidation
from xshell.learning.sparse.discriminant import discriminants
from xshell.learning.sparse.pruning_path import Fits, Plan, closed_fit, prune
from xshell.learning.sparse.tuning import TUNING

MAX_PATTERN_CELLS = 80_000_000  # cases × the boosted patterns of all the networks


class Problem:
    """One target's cases and options, and the least held-out error of each design tried so far."""

    def __init__(self, validation: CrossValidation, options: Options) -> None:
        self.validation, self.options = validation, options
        self.inputs, self.target = validation.cases.inputs, validation.target
        typical = median_low(options.costs.values())
        self.costs = {name: cost / typical for name, cost in options.costs.items()}
        self.bare = input_features(self.inputs, {})  # the inputs as they are
        self.cuts = {column.name: even_cuts(column) for column in self.inputs if column.variable.range}
        self.errors: dict[Design, float] = {}

    def plan(self, features: list[Feature], hidden: tuple[int, ...] = ()) -> Plan:
        """The usual settings for a network on these features."""
        parts = ([self.costs[c.name] for c in conditions(feature.premise)] for feature in features)
        costs = np.array([sum(part) / sqrt(len(part)) for part in parts], np.float32)
        stacked = np.tile(costs, (len(self.validation.weights), 1))
        first = TUNING.first_regression_penalty if self.target.is_number else TUNING.first_penalty
        return Plan(features, stacked, first, TUNING.ridge, hidden)

    def path(self, plan: Plan) -> Fits:
        return prune(plan, self.validation.batch(plan.features), self.validation.loss, self.options)


class Design(NamedTuple):
    name: str
    fits: Callable[[Problem], Fits]  # none, where the design does not apply
    margin: float = 0  # standard errors by which it must beat one layer, being harder to read
    asked: float = 0  # the share of its inputs that a consultation asks for, where it seldom proves early


def designs(problem: Problem) -> Iterator[Design]:
    """The designs to try. Each is fitted before the next is named, so larger ones come only if needed."""
    hidden, errors = problem.options.hidden, problem.errors
    if hidden:
        yield CHOSEN
        return
    has_many_classes = len(problem.target.counts) >= TUNING.many_classes
    if has_many_classes:
        yield DISCRIMINANT
        if errors.get(DISCRIMINANT, inf) <= TUNING.solved:
            return
    yield from (PLAIN, THRESHOLDS, RANKS)
    if hidden is None:
        yield from (COVERING, NARROW)
        if min(errors.values()) > TUNING.solved and not has_many_classes:
            yield BOOSTED
        if min(errors.values()) == errors[NARROW] > TUNING.solved:
            yield WIDE


def _discriminant(problem: Problem) -> Fits:
    """On no more numbers than the yes/no questions that so many classes need at the least."""
    if numbers := [feature for feature in problem.bare if problem.inputs[feature.group].variable.range]:
        plan, most = problem.plan(numbers), int(log2(len(problem.target.counts)))
        yield from discriminants(numbers, plan.costs[-1], problem.validation.batch(numbers), most)


def _plain(problem: Problem) -> Fits:
    plan = problem.plan(problem.bare)
    if problem.target.is_number:  # it may be an exact formula, which any shrinking or jitter would spoil
        plan = plan._replace(first_penalty=1e-4, ridge=1e-4, epsilon=0.05)
    return problem.path(plan)


def _thresholds(problem: Problem) -> Fits:
    if any(len(cuts) > 1 for cuts in problem.cuts.values()):
        yield from problem.path(problem.plan(input_features(problem.inputs, problem.cuts)))


def _ranks(problem: Problem) -> Fits:
    ranks = [ranked(feature, problem.inputs[feature.group]) for feature in problem.bare]
    if ranks != problem.bare:
        yield from problem.path(problem.plan(ranks))


def _covering(problem: Problem) -> Fits:
    if not problem.target.is_number:
        classes, weights = problem.target.classes, problem.validation.weights
        yield from _pattern_path(problem, covering_patterns(problem.inputs, problem.cuts, classes, weights))


def _boosted(problem: Problem) -> Fits:
    """Twice as many patterns each time, while that gives the least error so far.

    Their own small weights classify better than refitted ones. A number's are refitted beside its trend.
    """
    validation, least = problem.validation, min(problem.errors.values())
    boosting = Boosting(validation, problem.costs, problem.options.seed)
    most = min(TUNING.boosted_patterns, MAX_PATTERN_CELLS // validation.weights.size)
    if problem.target.is_number:
        yield from _pattern_path(problem, boosting.patterns(most // 4))
        return
    for count in (most // 8, most // 4, most // 2, most):
        if features := boosting.patterns(count).features:
            yield closed_fit(features, boosting.layer(features), validation.batch(features))
        if problem.errors.get(BOOSTED, inf) >= least:
            return
        least = problem.errors[BOOSTED]


def _pattern_path(problem: Problem, found: Patterns) -> Fits:
    """One layer on the patterns. A number also reads the bare inputs, for its trend."""
    if found.features:
        bare, rate = (problem.bare, TUNING.fine_rate) if problem.target.is_number else ([], None)
        patterns = [replace(f, group=f.group + len(problem.inputs)) for f in found.features]
        plan = problem.plan(bare + patterns)
        plan.costs[:, len(bare) :] *= np.where(found.is_found, 1, np.inf)
        yield from problem.path(plan._replace(rate=rate))


def _tanh(problem: Problem, *hidden: int) -> Fits:
    return problem.path(problem.plan(problem.bare, hidden))


DISCRIMINANT = Design(N_("discriminant analysis"), _discriminant, asked=1)
PLAIN = Design(N_("one layer"), _plain)
THRESHOLDS = Design(N_("one layer on thresholds"), _thresholds)
RANKS = Design(N_("one layer on ranks"), _ranks)
COVERING = Design(N_("pattern units"), _covering, margin=1)
NARROW = Design(N_("tanh units"), lambda problem: _tanh(problem, TUNING.narrow), margin=1, asked=1)
BOOSTED = Design(N_("boosted pattern units"), _boosted, margin=0.25, asked=0.6)
WIDE = Design(N_("more tanh units"), lambda problem: _tanh(problem, TUNING.wide), margin=1, asked=1)
CHOSEN = Design(
    N_("tanh units"), lambda problem: _tanh(problem, *problem.options.hidden or ()), margin=1, asked=1
)
