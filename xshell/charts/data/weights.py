"""Every weight of a layer in one table, for networks too dense to draw as links."""

from collections import defaultdict

import numpy as np

from xshell.charts.panels import Chart, Weights
from xshell.charts.scene import Missing, NotApplicable, Scene
from xshell.charts.words import left_out, phrase
from xshell.i18n import N_, _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.graph import Graph, Name
from xshell.knowledge.statements import Premise, conditions
from xshell.text import listed

MAX_CONDITIONS = 36
MAX_NEURONS = 24
MAX_LAYERS = 3


def select(scene: Scene) -> list[Name]:
    """The neurons and scores that the conclusions rest on."""
    kb, names = scene.kb, scene.kb.upstream(scene.conclusions)
    sums = {name: [one.option for one in own] for name, own in (kb.neurons | kb.scores).items()}
    if kb.upstream(kb.conclusions).isdisjoint(sums):
        raise NotApplicable(_("it has no neurons and no score"))
    if names.isdisjoint(sums):
        raise Missing(_("another --goal: this one rests on no neuron and no score"))
    return [
        Name(name, option) for name in sums if name in names for option in scene.options(name) or sums[name]
    ]


def chart(scene: Scene) -> Chart:
    kb, neurons, graph = scene.kb, select(scene), Graph(scene.kb)
    depths = sorted({kb.depths[neuron.name] for neuron in neurons})[-MAX_LAYERS:]
    layers = [[n for n in neurons if kb.depths[n.name] == depth][:MAX_NEURONS] for depth in depths]
    tables, notes = [], []
    for layer in layers:
        labels, values = _table(kb, graph, layer)
        kept = np.sort(np.argsort(-np.nan_to_num(np.abs(values)).max(axis=1), kind="stable")[:MAX_CONDITIONS])
        tables.append(
            Weights([labels[row] for row in kept], [n.option or n.name for n in layer], values[kept])
        )
        if len(labels) > MAX_CONDITIONS:
            note = N_("The {shown} of {total:,} conditions with the largest weights; --goal narrows it.")
            notes.append(_(note, shown=MAX_CONDITIONS, total=len(labels)))
    names = dict(neurons)
    if scores := listed(filter(kb.scores.get, names), most=4):
        notes.append(_("For {names}, a line adds its points when it holds, and else nothing.", names=scores))
    hidden = [n.option or n.name for n in neurons if not any(n in layer for layer in layers)]
    title = _("the weights") if names.keys() & kb.neurons else _("the points")
    return Chart(title, tables, notes + left_out(hidden, "--goal"))


def _table(kb: KnowledgeBase, graph: Graph, neurons: list[Name]) -> tuple[list[str], np.ndarray]:
    """The conditions that the neurons read, and then any bias, with their weights: (conditions, neurons)."""
    rows: dict[Premise, dict[Name, float]] = defaultdict(dict)
    for name in dict(neurons):
        for table in graph.weights(name).values():
            for condition, weights in table.items():
                rows[condition] |= {
                    Name(name, option): weight for option, weight in weights.items() if weight
                }
        for score in kb.scores.get(name, []):
            for line in score.lines:
                if line.premise:
                    row, column = rows[line.premise], Name(name, score.option)
                    row[column] = row.get(column, 0) + float(line.points)
    places = {name: place for place, name in enumerate(kb.variables)}
    read = [premise for premise, row in rows.items() if row.keys() & neurons]
    read.sort(key=lambda premise: [(places[c.name], c.threshold, c.values) for c in conditions(premise)])
    labels, values = [*map(phrase, read)], [[rows[p].get(neuron, np.nan) for neuron in neurons] for p in read]
    biases = [float(graph.biases.get(neuron, 0)) or np.nan for neuron in neurons]
    if read and np.isnan(biases).all():
        return labels, np.array(values)
    return [*labels, _("bias")], np.array([*values, biases])
