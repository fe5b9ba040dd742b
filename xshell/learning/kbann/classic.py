"""The textbook's backpropagation (Rumelhart, Hinton and Williams, 1986): one case at a time.

An output S that should be A has the error δ = S(1 − S)(A − S), and a hidden unit δ = S(1 − S) Σ δₖwₖ over
the units that read it. Each weight then gains rate × δ × its input. A tanh has 1 − S² for S(1 − S).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from xshell.arrays import Flags, Floats
from xshell.cases.columns import Cases
from xshell.errors import XshellError
from xshell.findings import Section, answer_word
from xshell.i18n import N_, _
from xshell.knowledge.base import KnowledgeBase, concluded
from xshell.knowledge.editing import without_stale_figures
from xshell.knowledge.french import localised
from xshell.knowledge.statements import Condition, Kind, Neuron
from xshell.knowledge.writing import subject, write_premise
from xshell.learning.kbann.task import Refined, Task, training_task
from xshell.learning.kbann.to_statements import with_weights
from xshell.learning.kbann.trainable import Unit
from xshell.learning.options import Options, check
from xshell.learning.train import labelled
from xshell.neural.activations import ACTIVATIONS, Activation
from xshell.progress import Progress, Run, Trained
from xshell.text import figure

RATE = 0.5
UPDATES = 30_000  # with no number of epochs given, about this many at most
TOLERANCE = 0.001  # an epoch's mean of ½(A − S)², below which training ends sooner
GRAIN = 1e-5  # of the saved weights, which keeps even one small update
MAX_WEIGHT = 1e12
MAX_ROWS = 60  # in a table of `step`
DESCENT = N_("Mean loss, ½ Σ (A − S)²: {first} in the first epoch, {last} after {number:,}.")
STEP_LOSS = N_("This case's loss, ½ Σ (A − S)², goes from {before:.4f} to {after:.4f}.")


class Update(NamedTuple):
    """One case's update to each of a stack of networks. Most are (networks, units, 1)."""

    sums: Floats
    inputs: Floats  # (networks, columns, 1)
    outputs: Floats  # S
    misses: Floats  # A − S of the outputs
    errors: Floats  # δ
    changes: Floats  # like the weights, before the rate


def update(task: Task, weights: Floats, case: int) -> Update:
    features = task.features[:, case : case + 1]
    sums, values = task.network.forward(weights, features, 1.0)
    outputs, misses, errors = values.copy(), np.zeros_like(sums), np.zeros_like(sums)
    for objective in task.objectives:
        if objective.sample_weights[case]:
            places, wanted = objective.places, objective.targets[:, case, None]
            if objective.kind is not Kind.NUMBER and objective.activation == "tanh":
                wanted = 2 * wanted - 1
            output, derivative = _activation(task.network.units[places[0]])
            outputs[:, places] = found = output(sums[:, places], 1.0)
            misses[:, places] = miss = wanted - found
            errors[:, places] = derivative(found, 1.0) * miss
    task.network.backward(weights, values, errors, 1.0)
    inputs = np.hstack([features[None].repeat(len(weights), axis=0), values])
    return Update(sums, inputs, outputs, misses, errors, errors * inputs.mT * task.free)


def _activation(unit: Unit) -> Activation:
    """A choice rests on its options' sums alone, so their plain neurons can learn as sigmoids."""
    return ACTIVATIONS["sigmoid" if unit.option and unit.activation == "sum" else unit.activation]


def _prepare(task: Task, rate: float | None) -> float:
    """Refuse hidden steps, give no bias to a network that is written without any, and return the rate."""
    network = task.network
    for place, unit in enumerate(network.units):
        if task.free[place].any() and unit.activation == "step" and place not in task.places:
            cause = f"{concluded(unit.rule)[0]} is made of rules" if unit.rule else f"{unit.name} is a step"
            raise XshellError(
                f"The classic method needs sigmoid or tanh hidden neurons, and {cause}. "
                "Use --method backprop or genetic, or make a sigmoid network with `network`."
            )
    terms = [term for neuron in task.copy.kb.every(Neuron) for term in neuron.terms]
    is_written = all(unit.links for unit in network.units) and not network.weights[:, 0].any()
    if terms and is_written and all(term.condition for term in terms):  # as many worked examples are
        task.free[:, 0] = False
    if any(own.kind is Kind.NUMBER and own.activation == "sum" for own in task.objectives):  # it overshoots
        return rate or RATE / float((task.features**2).sum(axis=0).max() + len(network.units))
    return rate or RATE


def train_online(task: Task, held: Flags, options: Options, run: Run) -> Refined:
    """Update after every case: in the table's order for the first epoch, and then shuffled."""
    rates = _prepare(task, options.rate) * np.vstack([np.ones(task.cases), ~held]).T[:, :, None, None]
    weights = np.repeat(task.network.weights[None], 1 + len(held), axis=0)
    total, generator = options.epochs or -(-UPDATES // task.cases), np.random.default_rng(options.seed)
    best, losses, least = task.network.weights, list[float](), np.inf
    with run.stoppable():
        # A number is never exact, so it gets all its epochs.
        while len(losses) < total and (options.epochs or least > TOLERANCE or task.cost(weights[0]).any()):
            order = generator.permutation(task.cases) if losses else np.arange(task.cases)
            losses.append(_epoch(task, weights, rates, order.tolist()))
            if losses[-1] < least:
                best, least = weights[0].copy(), losses[-1]
            run.watch(Progress("classic backpropagation", len(losses), total, losses[-1]))
        best = weights[0]
    report = (
        [_(DESCENT, first=figure(losses[0], 3), last=figure(losses[-1], 3), number=len(losses))]
        if losses
        else []
    )
    return Refined(best, tuple(losses), list(zip(held, weights[1:], strict=True)), list(map(Section, report)))


def _epoch(task: Task, weights: Floats, rates: Floats, order: list[int]) -> float:
    """Move the weights in place, and return the first network's mean of ½(A − S)²."""
    loss = 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        for case in order:
            made = update(task, weights, case)
            weights += rates[case] * made.changes
            loss += float(np.vdot(made.misses[0], made.misses[0]))
    if not (np.abs(weights) < MAX_WEIGHT).all():
        raise XshellError(f"At a rate of {rates.max():g} the weights grow without end. Lower --rate.")
    return loss / 2 / len(order)


def step(kb: KnowledgeBase, cases: Cases, row: int | None = None, rate: float | None = None) -> Trained:
    """One update with every number shown, on a `row` as a spreadsheet numbers it, or else the first."""
    check(Options(rate=rate), "step")
    cases = labelled(kb, cases)
    rows = cases.rows.tolist()
    if (row := rows[0] if row is None else row) not in rows:
        raise XshellError(
            f"{cases.source} has no case with a conclusion in row {row}. Try {rows[0]} to {rows[-1]}."
        )
    case = rows.index(row)
    if kb.model != "neural":
        from xshell.learning.neurofuzzy.step import step as fuzzy_step

        return fuzzy_step(kb, cases, case, rate)
    task = training_task(kb, cases)
    if not any(own[case] for own in task.sample_weights):
        raise XshellError(f"A required rule decides row {row}, so it moves no weight. Try another --row.")
    rate, given = _prepare(task, rate), task.network.weights[None]
    made = update(task, given, case)
    weights = given + rate * made.changes
    before, after = (float(np.sum(each.misses**2)) / 2 for each in (made, update(task, weights, case)))
    cells = (f"{c.name} = {answer_word(c.answers()[case])}" for c in (*cases.inputs, *cases.targets))
    report = (
        Section(_("Row {row}: {cells}", row=row, cells=", ".join(cells))),
        *_tables(task, case, made, rate),
        Section(_(STEP_LOSS, before=before, after=after)),
    )
    new = task.copy.restored(with_weights(task, weights[0], GRAIN))
    return Trained(without_stale_figures(kb, new), report, (before,), kb)


def _tables(task: Task, case: int, made: Update, rate: float) -> Iterator[Section]:
    """The forward pass, the backward pass and the changes of weights, for the neurons that can change."""
    network, forward, backward, moves = task.network, [], [], []
    sums, inputs, outputs, misses, errors = (part[0, :, 0] for part in made[:-1])
    wanted = {place for own in task.objectives if own.sample_weights[case] for place in own.places}
    sources = [_("bias"), *(_source(task, source) for source in network.columns)]
    for place in np.flatnonzero(task.free.any(axis=1)):
        unit, output = network.units[place], outputs[place]
        name = localised(subject(unit.name, unit.option))
        target = f"{output + misses[place] + 1e-12:.4f}" if place in wanted else ""
        forward.append((name, f"{sums[place]:+.4f}", f"{output:.4f}", target))
        slope = _activation(unit).derivative(output, 1)
        error = misses[place] + errors @ network.weights[:, network.first + place]
        backward.append((name, f"{slope:.4f}", f"{error:+.4f}", f"{errors[place]:+.4f}"))
        for column in sorted(np.flatnonzero(task.free[place]), key=lambda column: column == 0)[::-1]:
            was, gain = network.weights[place, column], rate * made.changes[0, place, column]
            numbers = (f"{number + 0.0:+.4f}" for number in (inputs[column], was, gain, was + gain))
            moves.append((name, sources[column], *numbers))
    heading = _("Forward: each neuron's sum and output S")
    yield Section.table(heading, (_("neuron"), _("sum"), "S", _("wanted A")), forward, MAX_ROWS)
    heading = _("Backward: each error δ is the slope at S, times A − S or the weighted errors above")
    yield Section.table(heading, (_("neuron"), _("slope"), _("A − S or Σ δw"), "δ"), backward[::-1], MAX_ROWS)
    columns = _("neuron"), _("weight on"), _("input"), _("was"), _("gains"), _("now")
    yield Section.table(
        _("Each weight gains {rate:g} × δ × its input", rate=rate), columns, moves[::-1], MAX_ROWS
    )


def _source(task: Task, source: Condition | Unit) -> str:
    if isinstance(source, Unit):
        return source.name or "(derived)"
    words = localised(write_premise(source))
    return words if task.network.features[source].scale == 1 else _("{name} (scaled)", name=words)
