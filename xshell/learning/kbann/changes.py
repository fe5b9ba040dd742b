"""What training changed in a neural knowledge base: the fate of each rule, and the moved weights."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from heapq import nlargest

import numpy as np

from xshell.arrays import Floats
from xshell.findings import Section
from xshell.i18n import _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.french import localised
from xshell.knowledge.statements import Neuron, Premise, Score
from xshell.knowledge.writing import subject, write_premise, write_statement
from xshell.learning.kbann.task import Task
from xshell.learning.kbann.trainable import TrainableNetwork
from xshell.text import counted, listed

MAX_ROWS = 40
MAX_MOVES = 20
MIN_REPORTED = 0.1  # change of a rule's weight in its conclusion, as a share


def rule_changes(task: Task, weights: Floats) -> Iterator[Section]:
    """Each changed rule's fate, a count of the others, and the names whose rules a neuron now weighs."""
    network, changed, kept = task.network, [], []
    before, after = (task.outputs(own).sum(axis=1).round().astype(int) for own in (network.weights, weights))
    rules = [
        (unit.rule, place) for place, unit in enumerate(network.units) if unit.rule and unit.rule.line >= 0
    ]
    for rule, place in sorted(rules, key=lambda pair: pair[0].line):
        if fates := _("; ").join(_fates(network, weights, place, int(before[place]), int(after[place]))):
            heading = _("{subject}: {value}", subject=network.units[place].name, value=fates)
            changed.append(Section(heading, lines=(localised(write_statement(rule)),)))
        else:
            kept.append(place)
    yield from _capped(changed, counted(len(changed) - MAX_ROWS, "more rule"))
    if kept:
        heading = _("Kept {kept} as written", kept=counted(len(kept), "rule"))
        if untested := np.sum(before[kept] == 0):
            heading = _("{heading}, {untested} met by no case", heading=heading, untested=untested)
        yield Section(heading)
    neurons = []
    for name, places in network.heads.items():
        if name in task.copy.kb.rules and (weights[places] != network.weights[places]).any():
            links = dict.fromkeys(words for place in places for words in _new_links(network, weights, place))
            neurons.append(
                Section(_("; ").join([_("{name} is now a neuron that weighs its rules", name=name), *links]))
            )
    yield from _capped(neurons, counted(len(neurons) - MAX_ROWS, "more name"))


def _capped(sections: list[Section], rest: str) -> Iterator[Section]:
    yield from sections[:MAX_ROWS]
    if sections[MAX_ROWS:]:
        yield Section(_("And {rest} changed.", rest=rest))


def _fates(network: TrainableNetwork, weights: Floats, place: int, was: int, now: int) -> Iterator[str]:
    """What happened to a rule. It is stronger if it weighs more in its conclusion, or fires more often."""
    unit, changes, column = (
        network.units[place],
        weights[place] - network.weights[place],
        network.first + place,
    )
    if network.is_dropped(unit, weights):
        yield _("dropped (it fired in {was})", was=counted(was, "case"))
        return
    if changes.any():
        fate = _("strengthened") if now > was else _("weakened") if now < was else _("reworked")
        yield _("{fate}; it fires in {now} (was {was:,})", fate=fate, now=counted(now, "case"), was=was)
        if changes[1:].any():
            yield from _new_links(network, weights, place)
        elif (needed := int((len(unit.links) - unit.bias - changes[0] * unit.size) // 2) + 1) > 0:
            yield _(
                "it needs {needed} of its {count}", needed=needed, count=counted(len(unit.links), "condition")
            )
        else:
            yield _("it always fires")
    for head in np.flatnonzero(network.weights[:, column]):
        name, ratio = network.units[head].name, weights[head, column] / network.weights[head, column]
        if abs(ratio - 1) > MIN_REPORTED:
            fate = _("strengthened") if ratio > 1 else _("weakened") if ratio > 0 else _("reversed")
            yield _("{fate}, its weight in {name} × {ratio:.2g}", fate=fate, name=name, ratio=ratio)


def _new_links(network: TrainableNetwork, weights: Floats, place: int) -> Iterator[str]:
    is_new = (weights[place] != 0) & ~network.linked[place]
    if new := [localised(write_premise(c)) for c in network.features if is_new[network.columns[c]]]:
        yield _("it now reads {names}", names=listed(new, most=4))


def moved_weights(old: KnowledgeBase, new: KnowledgeBase) -> Iterator[Section]:
    """The largest changes to weights, for names that were neurons already or had no definition."""
    was, now, names = _weights(old), _weights(new), old.variables.keys() - old.rules
    if not (moved := [key for key in now if key[0] in names and now[key] != was[key]]):
        return
    largest, rows = nlargest(MAX_MOVES, moved, key=lambda key: abs(now[key] - was[key])), []
    for key in filter(largest.__contains__, moved):
        name, option, premise = key
        read = localised(write_premise(premise)) if premise else _("bias")
        rows.append(
            (localised(subject(name, option)), read, f"{float(was[key]):+g}", f"{float(now[key]):+g}")
        )
    heading = _("Moved {number}", number=counted(len(moved), "weight"))
    if len(rows) < len(moved):
        heading = _("{moved}, these the most", moved=heading)
    is_scored = all(key[0] in new.scores for key in moved)
    columns = (_("score"), _("points for")) if is_scored else (_("neuron"), _("weight on"))
    yield Section.table(heading, (*columns, _("was"), _("now")), rows)


def _weights(kb: KnowledgeBase) -> dict[tuple[str, str | None, Premise | None], Decimal]:
    """The total on each condition, and on the bias, of each neuron and score."""
    weights: dict[tuple[str, str | None, Premise | None], Decimal] = defaultdict(Decimal)
    for neuron in kb.every(Neuron):
        for term in neuron.terms:
            weights[neuron.name, neuron.option, term.condition] += term.weight
    for score in kb.every(Score):
        for line in score.lines:
            weights[score.name, score.option, line.premise] += line.points
    return weights
