"""One update of a Mamdani network or of ANFIS, by their own trainers, with every number shown."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from xshell.cases.columns import Cases
from xshell.errors import XshellError
from xshell.findings import Section, answer_word
from xshell.fuzzy.circuit import JOINS
from xshell.fuzzy.engine import FuzzyEngine
from xshell.i18n import N_, _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.french import localised
from xshell.knowledge.reading import assemble
from xshell.knowledge.statements import Rule
from xshell.knowledge.writing import subject, write_consequent, write_statement
from xshell.learning.neurofuzzy import anfis, mamdani
from xshell.learning.neurofuzzy.anfis_selection import protected
from xshell.learning.neurofuzzy.learners import prepared
from xshell.learning.neurofuzzy.sample import MAX_CASES, Sample, rules_for
from xshell.learning.neurofuzzy.trainable_sets import ROLES, Sets
from xshell.learning.optimizers import Adam
from xshell.learning.options import Options
from xshell.progress import Trained
from xshell.text import figure, signed

MAX_ROWS = 60
DIGITS = 5
DERIVATIVES = {  # of each aggregation, by one rule's strength
    "max": N_("1 for the strongest rule (equals share it)"),
    "sum": "1",
    "probor": N_("the product of 1 − strength over its other rules"),
}
ROLE_NAMES = {
    "L": N_("left foot"),
    "P": N_("peak"),
    "R": N_("right foot"),
    "W": N_("width"),
    "E": N_("exponent"),
    "S": N_("slope"),
}


def step(kb: KnowledgeBase, cases: Cases, case: int, rate: float | None) -> Trained:
    """One update, for the first conclusion that the case gives. `case` is its place among the cases."""
    if kb.needs_lowering:
        raise XshellError(_("`step` follows plain fuzzy rules, and this has more. Use `train`."))
    row = cases.rows[case]
    given = tuple(t for t in cases.targets if t.known[case] and t.name in kb.rules)[:1]
    if not given:
        raise XshellError(_("No rule concludes what row {row} gives. Try another --row.", row=row))
    if len(cases) > MAX_CASES:
        raise XshellError(_("`step` takes a table of up to {limit:,} cases. Use `train`.", limit=MAX_CASES))
    start, cases, sample = prepared(kb, replace(cases, targets=given), Options())
    case, [target] = cases.rows.tolist().index(row), cases.targets
    answers = {column.name: column.answers()[case] for column in cases.inputs}
    whole = answers | {target.name: target.answers()[case]}
    cells = ", ".join(f"{name} = {answer_word(answer)}" for name, answer in whole.items())
    engine = FuzzyEngine(start)
    forward = engine.explain(answers, engine.assess(answers, [target.name]).findings[target.name])
    trained = _mamdani(start, sample, case, rate) if kb.model == "mamdani" else _anfis(start, sample, rate)
    report = (Section(_("Row {row}: {cells}", row=row, cells=cells)), *forward, *trained.report)
    return replace(trained, kb=assemble(trained.kb.statements), report=report, start=kb)


def _signed(number: float) -> str:
    return signed(number if abs(number) > 1e-12 else 0, DIGITS)


def _table(heading: str, columns: list[str], rows: Iterable[Sequence[str | float]]) -> Section:
    """A table whose numbers are shown with their signs."""
    cells = ([cell if isinstance(cell, str) else _signed(cell) for cell in row] for row in rows)
    return Section.table(heading, columns, cells, most=MAX_ROWS)


def _updates(heading: str, rows: Iterable[Sequence[str | float]]) -> Section:
    return _table(heading, [_("parameter"), "∂E/∂p", _("unit"), _("was"), _("moves"), _("now")], rows)


def _names(sets: Sets) -> list[str]:
    return [
        f"{localised(subject(s.name, s.label))}, {_(ROLE_NAMES[r])}"
        for s in sets.sets
        for r in ROLES[s.shape]
    ]


def _mamdani(kb: KnowledgeBase, sample: Sample, case: int, rate: float | None) -> Trained:
    network = mamdani.Mamdani(kb, sample)
    trainer, rate = mamdani.Backpropagation(network, []), rate or mamdani.LEARNING_RATE
    batch, before = sample.subset(np.array([case])), network.start
    batch = replace(batch, targets=(replace(batch.targets[0], scale=2**0.5),))  # so the loss is ½ (S − A)²
    gradient, move = network.gradient(before, batch), trainer.move(before, batch, Adam.like(before), rate)
    after = trainer.bounded(before, move)
    first, last = (batch.loss([network.outputs(p)[0][:, [case]]]) for p in (before, after))
    places = {id(rule): number for number, rule in enumerate(kb.every(Rule), 1)}
    numbers = [places[id(rule)] for rule in network.rules]
    names = [_("R{number}, weight", number=number) for number in numbers] + _names(network.sets)
    names += [_("{set}, shift", set=localised(subject(s.name, s.label))) for s in network.heads[0].sets.sets]
    rows = zip(names, gradient, map(figure, trainer.units), before, move, after, strict=True)
    heading = _(
        "Adam's first move is {rate} × the unit, against the gradient's sign. "
        "Limits then apply, and the largest weight is scaled to 1",
        rate=figure(rate),
    )
    updates = _updates(heading, compress(rows, (gradient != 0) | (after != before)))
    loss = _(
        "This case's loss, E = ½ Σ (S − A)², goes from {before} to {after}.",
        before=figure(first),
        after=figure(last),
    )
    report = (*_backward(network, batch, numbers), updates, Section(loss))
    return Trained(network.written(network.short(after, DIGITS)), report, (first,))


def _backward(network: mamdani.Mamdani, batch: Sample, numbers: list[int]) -> Iterator[Section]:
    """The chain rule, from the output back through layers 4, 3 and 2."""
    (weights, parameters, shifts), [head] = network.split(network.start), network.heads
    firing, by_strength, by_membership = network.errors(network.start, batch)[:3]
    strengths = np.vstack([weights[:, None] * firing, [0]])
    outputs, backward = head.defuzzify(JOINS[head.aggregation](strengths[head.links]), shifts)
    errors = outputs - batch.targets[0].y
    heading = _(
        "Backward, layer 4: δ = (S − A) × ∂S/∂strength, where S − A = {miss}",
        miss=", ".join(map(_signed, errors[:, 0])),
    )
    if head.is_number and not head.is_centroid:
        heading += "; " + _("∂S/∂strength = (centre − S) / Σ strength")
    conclusions = (localised(write_consequent(consequent)) for consequent in head.consequents)
    yield _table(heading, [_("conclusion"), "δ"], zip(conclusions, backward(errors)[0][:, 0], strict=True))
    heading = _(
        "Layer 3: a rule's δ is its conclusion's, times {slope}; ∂E/∂w = δ × premise",
        slope=_(DERIVATIVES[head.aggregation]),
    )
    rules = zip(numbers, firing[:, 0], by_strength[:, 0], network.rules, strict=True)
    rows = (
        (f"R{n}", figure(mu), delta, delta * mu, localised(write_statement(r)))
        for n, mu, delta, r in rules
        if mu
    )
    yield _table(heading, [_("rule"), _("premise"), "δ", "∂E/∂w", ""], rows)
    deltas, slopes = by_membership[network.sets.owners, 0], network.sets.derivatives(parameters, batch)[:, 0]
    if slopes.any():
        yield _table(
            _("Layer 2: a set's δ is Σ δ × weight × ∂premise/∂μ over its rules; ∂E/∂p = δ × ∂μ/∂p"),
            [_("parameter"), "δ", "∂μ/∂p", "∂E/∂p"],
            compress(zip(_names(network.sets), deltas, slopes, deltas * slopes, strict=True), slopes),
        )


def _anfis(kb: KnowledgeBase, sample: Sample, rate: float | None) -> Trained:
    """One epoch of the hybrid rule, which needs all the cases at once."""
    network, rate = anfis.Sugeno(kb, sample), rate or anfis.HYBRID_STEP
    solved, moved = islice(anfis.hybrid(network, rate), 2)
    sets, gradient = network.sets, network.gradient(solved)[0] * sample.targets[0].scale ** 2
    middle, last = (protected(kb, network.knowledge(fit.parameters), sample) for fit in (solved, moved))
    heading = _(
        "Forward pass: the sets stay, and least squares over all {count:,} cases gives the rules",
        count=len(sample),
    )
    forward = _table(
        heading, [_("rule")], ([localised(write_statement(r))] for r in rules_for(middle, sample))
    )
    heading = _(
        "Backward pass: with g = unit × ∂E/∂p for the mean squared error E, each parameter moves by "
        "−{rate} × unit × g / |g|, within its limits. One that a limit holds counts as g = 0",
        rate=figure(rate),
    )
    was, now = sets.start, moved.parameters
    rows = zip(_names(sets), gradient, map(figure, sets.units), was, now - was, now, strict=True)
    errors = _(
        "The RMSE goes from {before} to {solved} by least squares, and to {after} "
        "with the moved sets and least squares again. The result is then rounded.",
        before=figure(sample.rmse(sample.loss(network.outputs(sample)))),
        solved=figure(sample.rmse(solved.loss)),
        after=figure(sample.rmse(moved.loss)),
    )
    return Trained(last, (forward, _updates(heading, rows), Section(errors)), (sample.rmse(solved.loss),))
