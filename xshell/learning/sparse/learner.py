"""Fitting a sparse network to each target: the neural model of `learn`."""

from dataclasses import replace

import numpy as np

from xshell.arrays import Flags
from xshell.cases.columns import Cases
from xshell.evaluation.checks import relevant_inputs
from xshell.findings import Section
from xshell.i18n import _
from xshell.knowledge.reading import assemble
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import Junction, Score, Statement
from xshell.learning.features import CUTS, encode
from xshell.learning.models import Fitted
from xshell.learning.options import Options
from xshell.learning.sparse.cross_validation import Classification, CrossValidation, Regression
from xshell.learning.sparse.pruning_path import Fit
from xshell.learning.sparse.scorecard import Scorecard
from xshell.learning.sparse.selection import Search
from xshell.learning.sparse.to_statements import write_neurons
from xshell.learning.targets import weighted_targets
from xshell.learning.validation import blank_targets, by_target
from xshell.neural.network import Network
from xshell.progress import Run
from xshell.text import counted

MAX_CELLS = 50_000_000  # cases × the numbers held for each


def fit(cases: Cases, options: Options, run: Run) -> Fitted:
    taken = {fold(column.name) for column in (*cases.inputs, *cases.targets)}
    number, room, found = len(cases), _max_cases(cases, options), []
    if number > room:
        notice = _(
            "To fit in memory, learned from {room:,} of the {number:,} cases.", room=room, number=number
        )
        found.append(Section(notice))
    is_sampled = _sample(cases, min(room, number), options.seed)
    definitions: list[Statement] = []
    held_out = blank_targets(cases)
    for target, verdicts in zip(weighted_targets(cases.targets, options.weights), held_out, strict=True):
        used, unused = target.known & is_sampled, np.flatnonzero(target.known & ~is_sampled)
        own = replace(cases, targets=(target.column,)).subset(used)
        validation = (Regression if target.is_number else Classification)(
            own, target.subset(used), options.seed
        )
        search = Search(validation, options)
        if not run.interrupted:
            with run.stoppable():
                search.run(run.watch)
        winner, written = _written(search.winner(), validation, taken)
        definitions += written
        found.append(Section(_described(target.column.name, winner, written)))
        verdicts.values[used] = search.held_out() if winner.inputs else validation.guesses()
        for rows in (unused[start : start + room] for start in range(0, len(unused), room)):
            verdicts.values[rows] = validation.predict(winner, cases.subset(rows))
    return Fitted(definitions, held_out, found, winner.losses)


def _written(fit: Fit, validation: CrossValidation, taken: set[str]) -> tuple[Fit, list[Statement]]:
    """The fit less any inputs that cannot matter, and its scores or neurons."""
    cases, target, (features, layers) = validation.cases, validation.target, fit.network
    outputs = validation.outputs(validation.sums(fit))
    if target.is_number or layers[1:] or any(feature.is_bare for feature in features):
        written = write_neurons(features, layers, outputs, taken)
    else:
        written = Scorecard(features, encode(features, cases.inputs), target).write(layers[0], outputs)
    if irrelevant := _irrelevant_inputs(fit, written, cases):
        return _written(fit.without(irrelevant), validation, taken)
    return fit, written


def _irrelevant_inputs(fit: Fit, neurons: list[Statement], cases: Cases) -> list[str]:
    """The inputs of one layer whose weights are too small ever to change its verdict."""
    (target,), (features, layers) = cases.targets, fit.network
    if target.variable.range or layers[1:] or any(isinstance(f.premise, Junction) for f in features):
        return []
    kb = assemble([*(column.variable for column in cases.inputs), target.variable, *neurons]).core
    unused = kb.upstream([target.name]) - relevant_inputs(Network(kb, [target.name]), target.name)
    return [name for name in fit.inputs if name in unused]


def _max_cases(cases: Cases, options: Options) -> int:
    """How many cases can be learned from at once."""
    widths = [CUTS if c.variable.range else len(c.variable.options) or 1 for c in cases.inputs]
    outputs = max(len(target.variable.options) for target in cases.targets)
    return max(MAX_CELLS // (sum(widths) + 20 * outputs + 6 * sum(options.hidden or [16])), 500)


def _sample(cases: Cases, count: int, seed: int) -> Flags:
    """A systematic sample in the order of the targets, so that each class keeps its share."""
    return np.isin(by_target(cases, seed).argsort(), np.arange(count) * len(cases) // count)


def _described(name: str, fit: Fit, written: list[Statement]) -> str:
    features, layers = fit.network
    if not features:
        return _(
            "No column predicted {name} on held-out cases, so every case gets the same verdict.", name=name
        )
    if lines := sum(len(score.lines) for score in written if isinstance(score, Score)):
        return _(
            "The network for {name}: a score; {lines} of points", name=name, lines=counted(lines, "line")
        )
    patterns = sum(isinstance(feature.premise, Junction) for feature in features)
    hidden = [counted(layer.biases.size, "tanh unit") for layer in layers[:-1]]
    if patterns:
        hidden.append(counted(patterns, "pattern unit"))
    shape, weights = _(", then ").join(hidden) or _("one layer"), counted(fit.size, "weight")
    return _("The network for {name}: {shape}; {weights}", name=name, shape=shape, weights=weights)
