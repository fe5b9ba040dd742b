"""One run of `learn`, for every model: check the options, fit, write the file and report."""

from dataclasses import replace

import numpy as np

from xshell.cases.columns import Cases
from xshell.cases.privacy import with_round_ranges
from xshell.cases.selections import raised, with_members
from xshell.evaluation.metrics import measures
from xshell.knowledge.reading import assemble
from xshell.knowledge.statements import Frequencies, Neuron, Remark
from xshell.learning.learn_report import closing_report
from xshell.learning.learned_file import LearnedFile
from xshell.learning.models import Fitted
from xshell.learning.options import DEFAULTS, Options, check
from xshell.learning.required import Firings, without_locked_labels
from xshell.learning.validation import blank_targets
from xshell.progress import Run, Trained, Watcher, unwatched


def learn(cases: Cases, options: Options = DEFAULTS, watch: Watcher = unwatched) -> Trained:
    """Learn a knowledge base from a table of cases."""
    check(options, "learn", options.model)
    cases = with_round_ranges(cases)
    if options.method in ("classic", "genetic"):
        return _train_random_network(cases, options, watch)
    file, run = LearnedFile(cases, options), Run(watch)
    fitted = _fit(file, run)
    kb = file.written(fitted.definitions, fitted.held_out, with_chances=not run.interrupted)
    return Trained(
        kb,
        closing_report(kb, cases, fitted.held_out, fitted.report),
        fitted.losses,
        file.written(fitted.start, blank_targets(cases)) if fitted.start else None,
        fitted.rule_weights,
        run.interrupted,
        measures(cases.targets, fitted.held_out),
        cases.notices,
    )


def _fit(file: LearnedFile, run: Run) -> Fitted:
    """Fit a model to the cases that the older file's required rules leave undecided.

    The learner sees a yes/no column for each option of an `any of` question. The held-out predictions
    are those of the model together with the required rules.
    """
    if file.options.model == "neural":
        from xshell.learning.sparse.learner import fit
    else:
        from xshell.learning.neurofuzzy.learners import fit

    firings = Firings(file.old, file.cases)
    undecided = firings.undecided()
    is_left = np.any([target.known for target in undecided.targets], axis=0)
    fitted = fit(with_members(undecided.subset(is_left)), file.options, run)
    definitions, start = (
        [raised(statement, file.members) for statement in without_locked_labels(file.old, statements)]
        for statements in (fitted.definitions, fitted.start)
    )
    held_out = blank_targets(file.cases)
    for column, found in zip(held_out, fitted.held_out, strict=True):
        column.values[is_left] = found.values
    if any(column.known.any() for column in held_out):
        held_out = list(map(firings.enforced, held_out))
    report = [*fitted.report, *firings.report()]
    return fitted._replace(definitions=definitions, start=start, held_out=held_out, report=report)


def _train_random_network(cases: Cases, options: Options, watch: Watcher) -> Trained:
    """Train one network from random weights, as the classic and genetic methods select no architecture."""
    from xshell.learning.kbann.random_network import new_network
    from xshell.learning.train import train

    activation = "step" if options.method == "genetic" else "sigmoid"
    random = new_network(cases, options.hidden, activation, options.seed)
    targets = tuple(replace(target, variable=random.conclusions[target.name]) for target in cases.targets)
    cases = replace(cases, targets=targets)
    neurons = [line for neuron in random.every(Neuron) for line in (Remark(), neuron)]
    worded = LearnedFile(cases, options).written(neurons, blank_targets(cases))
    # With frequencies it would pass for a network that has seen these cases, and none would be held out.
    start = assemble(statement for statement in worded.statements if not isinstance(statement, Frequencies))
    return train(start, cases, replace(options, hidden=None, like=None, costs={}), watch)
