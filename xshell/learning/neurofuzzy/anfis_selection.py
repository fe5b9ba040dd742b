"""Learning ANFIS: cross-validation chooses a grid or clusters, the inputs of the formulas, and the epochs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import chain, product, repeat, takewhile
from operator import itemgetter
from statistics import fmean
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.privacy import is_too_few, singled_out
from xshell.errors import XshellError
from xshell.findings import Section
from xshell.i18n import _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.editing import replaced
from xshell.knowledge.spelling import Phrase
from xshell.knowledge.statements import Consequent, FuzzySet, Premise, Rule, all_of, conditions
from xshell.learning.neurofuzzy.anfis import HYBRID_STEP, MAX_TERMS, Fit, Sugeno, hybrid, levenberg_marquardt
from xshell.learning.neurofuzzy.partitions import (
    SHOULDERED,
    clustered,
    grid,
    grid_size,
    has_long_tail,
    partitions,
)
from xshell.learning.neurofuzzy.premise_layers import (
    Network,
    cases_touched,
    has_too_few,
    normalised_strengths,
)
from xshell.learning.neurofuzzy.sample import (
    PATIENCE,
    Fitter,
    Fold,
    Sample,
    Trial,
    draft,
    filled,
    rules_for,
    shares,
    while_improving,
    without_unread_sets,
)
from xshell.learning.neurofuzzy.tree import TreeSettings, by_size
from xshell.learning.options import Options
from xshell.progress import Progress, Run, Trained
from xshell.text import counted, figure, listed

MAX_CLASSES = 10
MAX_IN_FORMULAS = 30
MAX_EPOCHS = 30
HYBRID_EPOCHS = 100
CLUSTERS = 2, 3, 5, 7
GRIDS = 2, 3, 4, 5, 7  # sets an input
WIDTHS = 16, 8, 4  # inputs in the formulas
SMALL_GRID = 27  # rules, allowed on request however few the cases
CLUSTER_INPUTS = 4
MAX_CELLS = 8  # into which the choices split the clusters
IMPROVEMENT = 0.98  # the ratio of held-out losses that justifies more rules
# Factors on the held-out loss of what extrapolates: a formula, and above all one over a long tail.
FORMULA_PENALTY, TAIL_PENALTY = 1.1, 2.0
MIN_FIRING = 0.01  # for a case to count towards a rule's privacy


class Layout(NamedTuple):
    """A candidate structure: a grid of `size` sets an input, or `size` clusters."""

    size: int
    is_grid: bool
    options: Options
    cells: int = 0  # the splits on choices and yes/no answers, by which clusters are multiplied
    width: int = MAX_IN_FORMULAS  # how many inputs the formulas read, the most important first
    omitted: Sequence[str] = ()  # from the formulas
    penalty: float = 1.0
    epochs: int = 1

    def start(self, sample: Sample) -> KnowledgeBase:
        """The untrained base, in which every rule has the linear formula that best fits all the cases."""
        options, is_hybrid = self.options, self.options.method == "hybrid"
        names = list(sample.columns) if self.is_grid else _ranked(sample, options)
        readable = (name for name in names if name not in self.omitted)
        linear = _linear(sample, _terms(sample, readable, options, self.width))
        shape = options.shape or ("bell" if is_hybrid else SHOULDERED)
        if self.is_grid:
            sets = partitions(sample, self.size, shape, options.fuzzifier or ("even" if is_hybrid else None))
            premises = _grid(sample, sets)
        else:
            numbers = [name for name in names if len(np.unique(sample.numbers.get(name, []))) > 1]
            sets, clusters = clustered(sample, numbers[:CLUSTER_INPUTS], self.size, shape, options.fuzzifier)
            premises = _crossed(_residuals(sample, linear), self.cells, clusters)
        if sets and not is_hybrid:  # the textbook's grid is whole
            premises = _well_supported(premises, sets, sample)
        return without_unread_sets(draft(sample, sets, (replace(linear, premise=p) for p in premises)))


def _grid(sample: Sample, sets: list[FuzzySet]) -> list[Premise]:
    """A whole grid, unless a combination of choices has too few cases: a tree then joins those."""
    crisp = _crisp(sample)
    if not has_too_few(normalised_strengths(grid(crisp, []), [], crisp)).any():
        return grid(sample, sets)
    numeric = replace(sample, columns={name: sample.columns[name] for name in sample.numbers})
    return _crossed(crisp, grid_size(crisp, 0), grid(numeric, sets))


def _crossed(crisp: Sample, splits: int, regions: list[Premise]) -> list[Premise]:
    """Each region within each leaf of a tree over the crisp inputs."""
    cells = TreeSettings(forks=splits).tree(crisp).premises()
    return [all_of(*conditions(cell), *conditions(region)) for cell, region in product(cells, regions)]


def _crisp(sample: Sample) -> Sample:
    """The sample with its choice and yes/no inputs only."""
    return replace(sample, columns={n: c for n, c in sample.columns.items() if n not in sample.numbers})


def _well_supported(premises: list[Premise], sets: list[FuzzySet], sample: Sample) -> list[Premise]:
    """Drop the premises that cover too few cases, weakest first; overlapping sets take those over."""
    strengths = normalised_strengths(premises, sets, sample)
    while (is_weak := has_too_few(strengths)).any():
        weakest = np.where(is_weak, strengths.sum(axis=1), np.inf).argmin()
        premises = [*premises[:weakest], *premises[weakest + 1 :]]
        strengths = shares(np.delete(strengths, weakest, axis=0))
    return premises


def _ranked(sample: Sample, options: Options) -> list[str]:
    """The inputs by importance: those that a fuzzy tree splits on, then the rest by correlation."""
    values = filled(np.array([column.values for column in sample.columns.values()]))
    y = np.vstack([(target.y - target.mean) / target.scale for target in sample.targets])
    covariances = np.abs((values - values.mean(axis=1, keepdims=True)) @ y.T).max(axis=1)
    correlations = dict(zip(sample.columns, covariances / (values.std(axis=1) + 1e-300), strict=True))
    first = TreeSettings(costs=options.costs, forks=12).tree(sample).inputs()
    return list(dict.fromkeys([*first, *sorted(correlations, key=lambda name: -correlations[name])]))


def _terms(sample: Sample, names: Iterable[str], options: Options, most: int = MAX_IN_FORMULAS) -> list[str]:
    """The first of these inputs that a formula can read, in the order of the columns."""
    columns = (sample.columns[name] for name in names if not isinstance(name, Phrase))  # as in `a has b`
    readable = [c.name for c in columns if not c.variable.options and not singled_out(c.values).any()]
    return [] if options.order == 0 else [name for name in sample.columns if name in readable[:most]]


def _with_terms(rule: Rule, sample: Sample, names: Sequence[str]) -> Rule:
    """The rule with a constant and a coefficient of just these inputs in each formula, to be trained."""
    targets = {target.variable.name for target in sample.targets}

    def widened(consequent: Consequent) -> Consequent:
        formula = consequent.formula or [(Decimal(not consequent.negated), None)]
        known = {name: factor for factor, name in formula}
        terms = tuple((known.get(name, Decimal(0)), name) for name in [None, *names])
        return consequent._replace(negated=False, formula=terms)

    return replace(rule, consequents=tuple(widened(c) if c.name in targets else c for c in rule.consequents))


def _linear(sample: Sample, names: Sequence[str]) -> Rule:
    """A rule with no premise, whose formula is the ridge regression on these inputs."""
    means = [
        Consequent(target.variable.name, option, formula=((Decimal(float(mean)), None),))
        for target in sample.targets
        for option, mean in zip(target.options, target.mean[:, 0], strict=True)
    ]
    network = Sugeno(draft(sample, [_with_terms(Rule(all_of(), tuple(means)), sample, names)]), sample)
    return _with_terms(network.regularised().knowledge(network.sets.start).every(Rule)[0], sample, names)


def _residuals(sample: Sample, linear: Rule) -> Sample:
    """A sample whose targets are the residuals of a linear formula, with no number inputs."""
    outputs = Sugeno(draft(sample, [linear]), sample).outputs(sample)
    targets = (replace(t, y=t.y - output) for t, output in zip(sample.targets, outputs, strict=True))
    return replace(_crisp(sample), targets=tuple(targets))


def _best_cells(folds: Sequence[Fold], options: Options) -> int:
    """The number of splits on choices and yes/no inputs that best fits held-out residuals."""
    if not _crisp(folds[0].train).columns:
        return 0
    residuals = []
    for train, test in folds:
        linear = _linear(train, _terms(train, train.columns, options))
        residuals.append(Fold(_residuals(train, linear), _residuals(test, linear)))
    # With no epoch, since the perceptron would hold a class's residual between 0 and 1.
    trials = by_size(TreeSettings(epochs=0), residuals, range(MAX_CELLS))
    *__, best = while_improving(trials, PATIENCE, IMPROVEMENT)
    return best.settings.forks


def _grids(sample: Sample, cases: int, options: Options) -> list[Layout]:
    """The grids with no more coefficients than the cases can determine."""
    width = 1 + len(_terms(sample, sample.columns, options))
    is_asked = options.sets or options.method == "hybrid"
    most = max(min(cases if is_asked else cases / 2, MAX_TERMS / 3) / width, SMALL_GRID if is_asked else 4)
    counts = {grid_size(sample, count): count for count in ([options.sets] if options.sets else GRIDS[::-1])}
    return [Layout(count, True, options) for rules, count in sorted(counts.items()) if rules <= most]


def _families(folds: Sequence[Fold], cases: int, options: Options) -> list[list[Layout]]:
    """The candidate grids and clusterings, each family in order of size."""
    sample = folds[0].train
    target = max(sample.targets, key=lambda target: len(target.y))
    if len(target.y) > MAX_CLASSES:
        raise XshellError(
            f"ANFIS gives every rule a formula for each class, and {target.variable.name} has "
            f"{len(target.y)} classes, past its limit of {MAX_CLASSES}. Try --model fuzzy-tree."
        )
    families = [_grids(sample, cases, options)]
    if not families[0] and not sample.numbers:
        raise XshellError(
            "ANFIS needs number inputs, or few enough choices for a grid, and this table has neither. "
            "Try --model fuzzy-tree."
        )
    if not families[0] or not (options.sets or options.method == "hybrid" or len(sample.numbers) < 3):
        cells, sizes = _best_cells(folds, options), [options.sets] if options.sets else CLUSTERS
        families.append([Layout(size, False, options, cells) for size in sizes])
    if options.order is None and options.method != "hybrid":
        families = _with_safe_extrapolation(families, sample, cases, options)
    return [family for family in families if family]


def _with_safe_extrapolation(
    families: list[list[Layout]], sample: Sample, cases: int, options: Options
) -> list[list[Layout]]:
    """Put first the layouts that extrapolate safely: with constants, or with no formula over a long tail."""
    tails = [name for name, values in sample.numbers.items() if len(values) and has_long_tail(values)]
    room = cases if tails else min(cases, 2 * SMALL_GRID)  # a large grid is slow, and unreadable
    constants = [] if options.sets else _grids(sample, room, replace(options, order=0))
    safer = [[c._replace(omitted=tails, penalty=FORMULA_PENALTY) for c in family] for family in families]
    over_tails = [[c._replace(penalty=TAIL_PENALTY) for c in family] for family in families if tails]
    return [constants, *safer, *over_tails]


def _best_epochs(starts: Sequence[KnowledgeBase], folds: Sequence[Fold], most: int) -> Trial[int]:
    """The epoch with the least held-out loss, by early stopping in all folds. Epoch 1 moves no set."""
    losses = map(fmean, zip(*map(_held_out_losses, starts, folds), strict=True))
    *__, best = while_improving(map(Trial, range(1, most + 1), losses), PATIENCE, 0.995)
    return best


def _held_out_losses(start: KnowledgeBase, fold: Fold) -> Iterator[float]:
    network = Sugeno(start, fold.train).regularised()
    for fit in levenberg_marquardt(network):
        yield (loss := fold.test.loss(network.outputs(fold.test, fit)))
    yield from repeat(loss)


def _search(families: list[list[Layout]], folds: Sequence[Fold]) -> Iterator[Trial[Layout]]:
    """Yield the best layout so far: each family is tried by size, and then formulas with fewer inputs."""

    def trial(layout: Layout) -> Trial[Layout]:
        starts = [layout.start(fold.train) for fold in folds]
        epochs, loss, __ = _best_epochs(starts, folds, layout.options.epochs or MAX_EPOCHS)
        return Trial(layout._replace(epochs=epochs), loss + 1e-10, layout.penalty)

    best = Trial(families[0][0], np.inf)
    for family in families:
        for found in while_improving(map(trial, family), 1, IMPROVEMENT):
            best = found if found.score < IMPROVEMENT * best.score else best
            yield best
    layout, sample = best.settings, folds[0].train
    readable = 0 if layout.is_grid else len(_terms(sample, sample.columns, layout.options))
    narrower = (trial(layout._replace(width=width)) for width in WIDTHS if width < readable)
    yield from while_improving(chain([best], narrower))  # each input left out is a question saved


def choose_anfis(folds: Sequence[Fold], cases: int, options: Options, run: Run) -> Fitter:
    families = _families(folds, cases, options)
    layout, total = families[0][0], sum(map(len, families)) + len(WIDTHS) + 1
    if options.method != "hybrid":
        with run.stoppable():
            for done, best in enumerate(_search(families, folds), 1):
                layout = best.settings
                run.watch(Progress(_("choosing the rules"), done, total, folds[0].train.rmse(best.loss)))
    return partial(_learn, layout)


def _learn(layout: Layout, sample: Sample, run: Run) -> Trained:
    start = layout.start(sample)
    trained, rules = _fit(start, sample, layout.epochs, layout.options, run), start.every(Rule)
    clusters = _("from clusters over {value}", value=listed(start.sets) or _("no number"))
    found = _(
        "ANFIS of order {order}: {rules} {where}",
        order=int(any(name for c in rules[0].consequents for __, name in c.formula)),
        rules=counted(len(rules), "rule"),
        where=_("on a grid") if layout.is_grid else clusters,
    )
    return replace(trained, report=(Section(found), *trained.report))


def _fit(start: KnowledgeBase, sample: Sample, epochs: int, options: Options, run: Run) -> Trained:
    """Train for `epochs` at most, unless the options say otherwise, and keep the epoch of least cost."""
    network = Sugeno(start, sample)
    if is_hybrid := options.method == "hybrid":
        fits, epochs = hybrid(network, options.rate or HYBRID_STEP), HYBRID_EPOCHS
    else:
        fits = _while_private(levenberg_marquardt(network.regularised()), network)
    steps = ((sample.rmse(fit.loss), fit.cost, fit.parameters) for fit in fits)
    history = run.follow(_("training"), steps, options.epochs or epochs, itemgetter(0))
    kb, count = network.knowledge(min(history, key=itemgetter(1))[2]), len(history)
    error = sample.rmse(sample.loss(Sugeno(kb, sample).outputs(sample)))
    passes = counted(count, "hybrid epoch") if is_hybrid else counted(count, "Levenberg-Marquardt epoch")
    told = _("Training RMSE {error} after {passes}", error=figure(error, 3), passes=passes)
    if count > 1:
        told = _("{told} ({first} after the first)", told=told, first=figure(history[0][0], 3))
    else:
        told = _("{told}: the sets are as they started", told=told)
    return Trained(kb, (Section(told),), tuple(step[0] for step in history), start)


def _while_private(fits: Iterator[Fit], network: Sugeno) -> Iterator[Fit]:
    """Yield the fits until the sets move so far that a rule comes to fire in too few cases."""
    sample = network.sample
    complete = np.all([column.known for column in sample.columns.values() if column.known.any()], axis=0)

    def too_few(firing: Floats) -> Flags:
        return is_too_few(((firing > MIN_FIRING) & complete).sum(axis=1), len(sample))

    before = too_few(network.firing(network.sets.start))
    return takewhile(lambda fit: not (too_few(fit.signals[network.premises]) & ~before).any(), fits)


def train_sugeno(
    kb: KnowledgeBase, sample: Sample, folds: Sequence[Fold], options: Options, run: Run
) -> Trained:
    """Train an existing Sugeno base. Early stopping chooses the epochs unless the options give them."""
    start, epochs = kb, 1
    if options.order is not None:
        rules, names = rules_for(kb, sample), _terms(sample, sample.columns, options)
        start = replaced(kb, rules, [_with_terms(rule, sample, names) for rule in rules])
    if not options.epochs and options.method != "hybrid":
        with run.stoppable():
            epochs = _best_epochs([start] * len(folds), folds, MAX_EPOCHS).settings
    trained = _fit(start, sample, epochs, options, run)
    return replace(trained, kb=protected(kb, trained.kb, sample), start=kb)


def protected(old: KnowledgeBase, new: KnowledgeBase, sample: Sample) -> KnowledgeBase:
    """Restore each rule that fires in too few cases, since its trained formula would reveal them."""
    given, network = rules_for(old, sample), Network(new, sample)
    rare = np.flatnonzero(is_too_few(cases_touched(network.firing(network.sets.start)), len(sample)))
    return replaced(new, [network.rules[place] for place in rare], [given[place] for place in rare])
