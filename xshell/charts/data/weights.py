"""Every weight of a layer in one table, for networks too dense to draw as links."""

from collections import defaultdict

import numpy as np

from xshell.arrays import Floats
from xshell.charts.panels import Chart, Weights
from xshell.charts.scene import Missing, NotApplicable, Scene
from xshell.charts.words import omission_note, phrase
from xshell.i18n import N_, _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import (
    Neuron,
    Premise,
    Score,
    Term,
    conditions,
    negation,
    premise_of,
    rows_of,
)
from xshell.text import listed

MAX_CONDITIONS = 36
MAX_NEURONS = 24
MAX_LAYERS = 3


def select(scene: Scene) -> list[Neuron | Score]:
    """The neurons and scores that the conclusions rest on."""
    kb, names = scene.kb, scene.kb.upstream(scene.conclusions)
    sums: list[Neuron | Score] = [*kb.every(Neuron), *kb.every(Score)]
    if kb.upstream(kb.conclusions).isdisjoint(block.name for block in sums):
        raise NotApplicable(_("it has no neurons and no score"))
    sums = [s for s in sums if s.name in names and s.option in (scene.options(s.name) or [s.option])]
    if not sums:
        raise Missing(_("another --goal: this one rests on no neuron and no score"))
    return sums


def chart(scene: Scene) -> Chart:
    kb, sums, tables, notes = scene.kb, select(scene), [], []
    depths = sorted({kb.depths[block.name] for block in sums})[-MAX_LAYERS:]
    layers = [[block for block in sums if kb.depths[block.name] == depth][:MAX_NEURONS] for depth in depths]
    for layer in layers:
        labels, values = _table(kb, layer)
        kept = np.sort(np.argsort(-np.abs(values).max(axis=1), kind="stable")[:MAX_CONDITIONS])
        shown = np.where(values == 0, np.nan, values)[kept]
        tables.append(Weights([labels[row] for row in kept], [s.option or s.name for s in layer], shown))
        if len(labels) > MAX_CONDITIONS:
            note = N_("The {shown} of {total:,} conditions with the largest weights; --goal narrows it.")
            notes.append(_(note, shown=MAX_CONDITIONS, total=len(labels)))
    names = dict.fromkeys(block.name for block in sums)
    if scores := listed(filter(kb.scores.get, names), most=4):
        notes.append(_("For {names}, a line adds its points when it holds, and else nothing.", names=scores))
    hidden = [s.option or s.name for s in sums if not any(s in layer for layer in layers)]
    title = _("the weights") if names.keys() & kb.neurons else _("the points")
    return Chart(title, tables, notes + omission_note(hidden, "--goal"))


def _table(kb: KnowledgeBase, layer: list[Neuron | Score]) -> tuple[list[str], Floats]:
    """The conditions that a layer reads, and then any bias, with their weights: (conditions, neurons)."""
    rows: dict[Premise | None, Floats] = defaultdict(lambda: np.zeros(len(layer)))
    for column, block in enumerate(layer):
        for row in rows_of(block):
            if isinstance(row, Term) and row.condition and row.condition.negated:
                rows[negation(row.condition)][column] -= float(row.weight)
            else:
                rows[premise_of(row)][column] += float(row.weight if isinstance(row, Term) else row.points)
    places, read = {name: place for place, name in enumerate(kb.variables)}, [p for p in rows if p]
    read.sort(key=lambda premise: [(places[c.name], c.threshold, c.values) for c in conditions(premise)])
    shown = [*read, None] if rows[None].any() or not read else [*read]
    return [phrase(p) if p else _("bias") for p in shown], np.array([rows[p] for p in shown])
