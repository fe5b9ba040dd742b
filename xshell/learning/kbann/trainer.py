"""Refining a neural knowledge base by backpropagation, the classic rule or a genetic algorithm."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.columns import Cases
from xshell.cases.privacy import singled_out
from xshell.i18n import _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.editing import swapped
from xshell.learning.frequencies import count_answers
from xshell.learning.kbann import classic
from xshell.learning.kbann.backpropagation import backpropagate
from xshell.learning.kbann.changes import moved_weights, rule_changes
from xshell.learning.kbann.genetic import evolve
from xshell.learning.kbann.simplify import protected, with_round_points
from xshell.learning.kbann.task import Refined, Task, training_task
from xshell.learning.kbann.to_statements import with_weights
from xshell.learning.learn_report import sample_questions
from xshell.learning.models import Refinement
from xshell.learning.options import Options
from xshell.learning.targets import MIN_RECALL, Target, weighted_targets
from xshell.learning.validation import MIN_TO_HOLD_OUT, held_out_flags
from xshell.progress import Run

RARE_WEIGHT = 3  # by which a rare class is weighted up, if it is mostly missed
SAMPLED_ANSWERS = 150  # from which the genetic algorithm estimates a network's mean questions
GRAINS = (None, 1e-4, 1e-7)  # to which changes are rounded, coarsest first
MAX_ROUNDING_LOSS = 0.01  # of the cost of the mistakes


def refine(kb: KnowledgeBase, cases: Cases, options: Options, run: Run) -> Refinement:
    is_backprop, is_classic = options.method in (None, "backprop"), options.method == "classic"
    task = training_task(kb, cases, recruits=is_backprop, centred=not is_classic)
    _freeze_rare_features(task)
    copy, whole, held = task.copy, np.ones(task.cases, bool), held_out_flags(task.copy.cases, options.seed)
    if not is_classic:
        task = task.weighted([own.weights for own in weighted_targets(copy.cases.targets, options.weights)])
    if options.method == "genetic":
        refined = _evolved(task, cases, held, options, run)
    else:
        refined = (classic.train_online if is_classic else backpropagate)(task, held, options, run)
    if (
        is_backprop
        and not (run.interrupted or options.weights)
        and (upweighted := _upweighted(task, refined))
    ):
        again = backpropagate(upweighted, held, options, run)
        task, refined = (task, refined) if run.interrupted else (upweighted, again)
    weights = with_round_points(task, protected(task, refined.weights), whole)
    new, trials = _written(task, weights, whole, is_classic), []
    with run.stoppable():
        for out, found in () if run.interrupted else refined.trials:
            trials.append((out, _written(task, with_round_points(task, found, ~out), ~out, is_classic)))
    return Refinement(
        new,
        copy.with_trained_targets(cases),
        [*rule_changes(task, weights), *moved_weights(kb, new), *refined.report],
        refined.losses,
        kb,
        preface=copy.report(),
        trials=trials,
        sample_weights=None if is_classic else task.sample_weights,
    )


def _freeze_rare_features(task: Task) -> None:
    """A weight on an answer that too few cases give would single them out."""
    columns = {column.name: column for column in task.copy.cases.inputs}
    for condition in task.network.features:
        if condition.name in columns and singled_out(columns[condition.name].holds(condition)).any():
            task.free[:, task.network.columns[condition]] = False


def _evolved(task: Task, cases: Cases, held: Flags, options: Options, run: Run) -> Refined:
    """Evolve on all the cases, and without one fold only, since populations share no work."""

    def evolve_on(among: Flags, stage: str) -> Refined:
        def mean_questions(weights: Floats) -> float:
            kb = _written(task, weights, among)
            return fmean(map(len, sample_questions(kb, cases.subset(among), SAMPLED_ANSWERS)))

        return evolve(task.subset(among), mean_questions, options, run, stage)

    refined = evolve_on(np.ones(task.cases, bool), "evolution")
    if run.interrupted or not len(held):
        return refined
    return refined._replace(trials=[(held[0], evolve_on(~held[0], _("held-out trial")).weights)])


def _upweighted(task: Task, refined: Refined) -> Task | None:
    """The task with more weight on each rare class that is mostly missed, if there is one."""
    state = task.network.forward(refined.weights[None], task.features)
    targets, weights = map(Target, task.copy.cases.targets), np.array(task.sample_weights)
    for target, objective, own in zip(targets, task.objectives, weights, strict=True):
        if not target.is_number:
            missed = objective.mistakes(state, slice(None))[0]
            for members in target.members[target.is_rare & (target.counts >= MIN_TO_HOLD_OUT)]:
                if missed[members].mean() > 1 - MIN_RECALL:
                    own[members] *= RARE_WEIGHT
    return None if np.array_equal(weights, task.sample_weights) else task.weighted(list(weights))


def _written(task: Task, weights: Floats, among: Flags, is_classic: bool = False) -> KnowledgeBase:
    """The knowledge base, in the fewest digits that keep the fit to these cases, with their frequencies."""
    copy, allowed = task.copy, task.cost(weights)[among].sum() * (1 + MAX_ROUNDING_LOSS) + 1e-9
    for grain in [classic.GRAIN] if is_classic else GRAINS:
        if (kb := with_weights(task, weights, grain)) is copy.kb:
            return copy.written
        rounded = training_task(kb, copy.cases).weighted(task.sample_weights)
        if rounded.cost(rounded.network.weights)[among].sum() <= allowed:
            break
    read = kb.upstream(kb.conclusions)
    cases = replace(copy.cases, inputs=tuple(column for column in copy.cases.inputs if column.name in read))
    tables = count_answers(kb, cases.subset(among))
    stale = [kb.frequencies[table.name] for table in tables if table.name in kb.frequencies]
    return copy.restored(swapped(kb, stale, tables))
