"""Mamdani rules: proposing them from cases, and reporting which training kept, dropped or left untested."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np

from xshell.arrays import Floats
from xshell.findings import Section
from xshell.fuzzy.membership import membership
from xshell.i18n import N_, _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.editing import replaced, struck_out
from xshell.knowledge.french import localised
from xshell.knowledge.statements import Consequent, FuzzySet, Kind, Premise, Rule
from xshell.knowledge.writing import write_statement
from xshell.learning.neurofuzzy.mamdani import (
    LEARNING_RATE,
    PRUNING_THRESHOLD,
    Backpropagation,
    Mamdani,
    batch_count,
    is_tested,
)
from xshell.learning.neurofuzzy.partitions import SHOULDERED, grid, output_sets
from xshell.learning.neurofuzzy.premise_layers import has_too_few, normalised_strengths
from xshell.learning.neurofuzzy.sample import (
    EncodedTarget,
    Fitter,
    Fold,
    Sample,
    draft,
    rules_for,
    without_unread_sets,
)
from xshell.learning.neurofuzzy.tree import TreeSettings, best_settings
from xshell.learning.options import Options
from xshell.progress import Run, Trained
from xshell.text import counted, decimal, figure, numeral

FIVE_LAYERS = {"model": "mamdani", "and": "product", "or": "probor"}
FIVE_LAYERS |= {"implication": "product", "aggregation": "probor", "defuzzifier": "centres"}
MAX_LISTED = 40
STEPS, MIN_EPOCHS = 200, 8  # of Adam, unless the epochs are given
PRUNED_AT = 0.75  # of the epochs, leaving time for the other rules to take over


def choose_mamdani(folds: Sequence[Fold], options: Options, run: Run) -> Fitter:
    given = TreeSettings(shape=options.shape or SHOULDERED, fuzzifier=options.fuzzifier, costs=options.costs)
    return partial(_learn, best_settings(given, folds, options.sets, run), options)


def _learn(settings: TreeSettings, options: Options, sample: Sample, run: Run) -> Trained:
    """Propose rules and train them. The premises are a small grid, or else a fuzzy tree's paths."""
    tree = settings.tree(sample)
    sets, is_grid = tree.splits.sets, len(tree.inputs()) == len(sample.columns) <= 2
    is_grid = is_grid and not has_too_few(normalised_strengths(grid(sample, sets), sets, sample)).any()
    premises = grid(sample, sets) if is_grid else tree.premises()
    degrees, rules = normalised_strengths(premises, sets, sample), list[Rule]()
    for target in sample.targets:
        outputs = output_sets(target)
        sets, rules = sets + outputs, [*rules, *_proposed(target, outputs, premises, degrees)]
    # A rule for each premise leaves no gap, and one for each outcome loses no class.
    needed = _groups([(rule.premise, rule.consequents[0].name), rule.consequents] for rule in rules)
    start = without_unread_sets(draft(sample, sets, rules, settings=FIVE_LAYERS))
    trained, fates = _train(start, sample, needed, options, run)
    kept = [s for s in trained.kb.statements if not (isinstance(s, Rule) and s.strength == 0)]
    found = _(
        "A Mamdani network of {number} {where}: {fates}",
        number=counted(len(rules), "rule"),
        where=_("on a grid") if is_grid else _("along a fuzzy tree"),
        fates=_tally(fates),
    )
    return replace(trained, kb=KnowledgeBase(tuple(kept)), report=(Section(found), *trained.report))


def _groups(keys: Iterable[Iterable[Hashable]]) -> list[list[int]]:
    """The places of the rules that share each key, given each rule's keys."""
    groups = defaultdict(list)
    for place, own in enumerate(keys):
        for key in own:
            groups[key].append(place)
    return list(groups.values())


def _proposed(
    target: EncodedTarget, sets: list[FuzzySet], premises: list[Premise], degrees: Floats
) -> Iterator[Rule]:
    """Yield a rule for each supported consequent; only the best one where a premise has few cases."""
    name, y = target.variable.name, target.y
    consequents = [Consequent(name, value) for value in [s.label for s in sets] or target.options]
    if sets:
        y = np.array([membership(fuzzy_set, y[0]) for fuzzy_set in sets])
    elif target.variable.kind is Kind.YESNO:
        consequents, y = [*consequents, Consequent(name, negated=True)], np.vstack([y, 1 - y])
    support = (degrees + 1e-12) * target.weights @ y.T
    support /= support.max(axis=1, keepdims=True)
    least = np.where(is_tested(degrees[:, target.weights > 0]), PRUNING_THRESHOLD, 1)[:, None]
    for row, column in np.argwhere((support >= least) | (support == support.max(axis=0)) & (support > 0)):
        yield Rule(premises[row], (consequents[column],), decimal(max(round(support[row, column], 2), 0.01)))


def _train(
    start: KnowledgeBase, sample: Sample, needed: list[list[int]], options: Options, run: Run
) -> tuple[Trained, list[str]]:
    """Train, prune, and train again. Return the result, dropped rules at weight 0, and each rule's fate."""
    network = Mamdani(start, sample)
    trainer, generator = Backpropagation(network, needed), np.random.default_rng(options.seed)
    epochs = options.epochs or max(STEPS // batch_count(sample), MIN_EPOCHS)
    first, best, history = int(epochs * PRUNED_AT), network.start, []
    for stage, count in (_("training"), first), (_("training after pruning"), epochs - first):
        steps = trainer.epochs(best, count, options.rate or LEARNING_RATE, generator)
        passes = run.follow(
            stage, ((sample.rmse(network.loss(p)), p) for p in steps), count + 1, itemgetter(0)
        )
        history += passes[1:]
        best = trainer.pruned(min(passes, key=itemgetter(0))[1])
    fates = np.where(trainer.is_tested, np.where(network.split(best)[0] > 0, "kept", "dropped"), "untested")
    error, before = (figure(sample.rmse(network.loss(p)), 3) for p in (best, network.start))
    told = _(
        "Training RMSE {error} after {number} ({first_error} before)",
        error=error,
        number=counted(len(history), "epoch"),
        first_error=before,
    )
    places, rules = {id(rule): place for place, rule in enumerate(network.rules)}, start.every(Rule)
    weights = tuple(
        tuple(float(p[places[id(r)]] if id(r) in places else r.strength) for r in rules) for __, p in history
    )
    losses = tuple(loss for loss, __ in history)
    return Trained(network.knowledge(best), (Section(told),), losses, start, weights), fates.tolist()


def _tally(fates: list[str]) -> str:
    counts = {fate: fates.count(fate) for fate in (N_("kept"), N_("dropped"), N_("untested"))}
    return _("{kept:,} kept, {dropped:,} dropped, {untested:,} untested", **counts)


def train_mamdani(kb: KnowledgeBase, sample: Sample, options: Options, run: Run) -> Trained:
    """Train an existing Mamdani base. A dropped rule stays in it as a comment."""
    before = rules_for(kb, sample)
    # A yes that lost its last rule against would change its meaning, and a conclusion needs some rule.
    needed = _groups([(c.name, c.negated and not c.value) for c in rule.consequents] for rule in before)
    trained, fates = _train(kb, sample, needed, options, run)
    after, rows = rules_for(trained.kb, sample), []
    for old, new, fate in zip(before, after, fates, strict=True):
        text = localised(write_statement(replace(old, strength=decimal(1))))
        rows.append((_(fate), numeral(old.strength), numeral(new.strength), text))
    if len(rows) > MAX_LISTED:
        rows.sort(key=lambda row: row[0] == _("kept"))
    heading = _("{subject}: {value}", subject=counted(len(before), _("rule")), value=_tally(fates))
    table = Section.table(heading, (_("fate"), _("was"), _("now"), _("rule")), rows, most=MAX_LISTED)
    dropped = [place for place, fate in enumerate(fates) if fate == "dropped"]
    comments = [struck_out(before[place], "dropped in training") for place in dropped]
    kb = replaced(trained.kb, [after[place] for place in dropped], comments)
    return replace(trained, kb=kb, report=(*trained.report, table))
