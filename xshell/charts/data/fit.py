"""The conclusions against a table's right answers."""

from collections import Counter
from dataclasses import replace

import numpy as np

from xshell.arrays import Floats
from xshell.cases.columns import Cases, Column
from xshell.charts.panels import Chart, Confusion, Curves, Panel, Series
from xshell.charts.scene import Scene
from xshell.charts.words import omission_note
from xshell.errors import XshellError
from xshell.evaluation import metrics
from xshell.evaluation.prediction import predict
from xshell.findings import answer_word
from xshell.i18n import N_, _, ngettext
from xshell.knowledge.answers import Answer
from xshell.text import figure, listed, percent

MAX_TARGETS = 3
MAX_CLASSES = 30
MAX_DOTS = 2000
MAX_IN_ORDER = 600  # cases that can be told apart along a row


def select(scene: Scene) -> Cases:
    scene.require_conclusions()
    return scene.require_cases()


def chart(scene: Scene) -> Chart:
    cases, wanted = select(scene), scene.conclusions if scene.goals else scene.kb.conclusions
    if not (targets := [t for t in cases.targets if t.name in wanted and t.known.any()]):
        raise XshellError(
            f"{cases.source} has no right answers to plot. It needs a column named {listed(wanted, 'or')}."
        )
    shown = replace(cases, targets=tuple(targets[:MAX_TARGETS]))
    predictions = predict(scene.kb, shown, scene.consultation.backend).columns
    panels: list[Panel] = []
    notes = omission_note([target.name for target in targets[MAX_TARGETS:]], "--goal")
    for target, predicted in zip(shown.targets, predictions, strict=True):
        if target.variable.range:
            curves = _numbers(target, predicted, cases.rows.astype(float), notes)
            panels += curves[:1] if targets[1:] else curves
        else:
            panels.append(_classes(target, predicted, notes))
    return Chart(_("the fit to {table}", table=cases.source), panels, notes)


def _numbers(target: Column, predicted: Column, rows: Floats, notes: list[str]) -> list[Curves]:
    """Predicted against expected values; and both row by row, where neighbouring rows are alike."""
    name, both = target.name, np.flatnonzero(target.known & predicted.known)
    if not len(both):
        raise XshellError(f"{name} is open in every case, so there is no fit to plot. `test` says more.")
    if unanswered := int(target.known.sum()) - len(both):
        note = ngettext(
            "{name} is open, and left out, in {count:,} case.",
            "{name} is open, and left out, in {count:,} cases.",
            unanswered,
            name=name,
        )
        notes.append(note)
    title = ngettext(
        "{name}: RMSE {rmse} over {count:,} case",
        "{name}: RMSE {rmse} over {count:,} cases",
        len(both),
        name=name,
        rmse=figure(metrics.rmse(target, predicted) or 0, 4),
    )
    if len(both) > MAX_DOTS:
        note = _("The dots of {name} are {shown:,} of the cases, drawn at random.", name=name, shown=MAX_DOTS)
        notes.append(note)
        both = np.random.default_rng(0).choice(both, MAX_DOTS, replace=False)
    expected, found = target.values[both], predicted.values[both]
    ends = np.array([expected.min(), expected.max()])
    series = [Series(_("perfect"), ends, ends, "reference", 1), Series(_("cases"), expected, found, "dots")]
    panels = [Curves(title, _("in the table"), _("found"), series)]
    if 2 < len(both) <= MAX_IN_ORDER and np.abs(np.diff(expected)).mean() < expected.std() / 2:
        panels.append(row_by_row(name, rows[both], expected, found))
    return panels


def row_by_row(name: str, rows: Floats, expected: Floats, found: Floats) -> Curves:
    series = [Series(_("found"), rows, found, "line", 1), Series(_("in the table"), rows, expected, "dots")]
    return Curves(_("Row by row"), _("row"), name, series)


def _classes(target: Column, predicted: Column, notes: list[str]) -> Confusion:
    name, pairs = target.name, metrics.confusion(target, predicted)
    right, total = sum(count for (a, b), count in pairs.items() if a == b), pairs.total()
    sizes = Counter(expected for expected, _found in pairs.elements())
    if len(sizes) > MAX_CLASSES:
        note = N_("The {shown} commonest of the {total} classes of {name}.")
        notes.append(_(note, shown=MAX_CLASSES, total=len(sizes), name=name))
    labels: list[Answer] = [*(target.variable.options or (True, False)), None]
    kept = dict(sizes.most_common(MAX_CLASSES))
    rows = [label for label in labels if label in kept]
    columns = rows + [b for b in labels if b not in kept and any(pairs[a, b] for a in rows)]
    names = [_("open") if label is None else answer_word(label) for label in columns]
    counts = np.array([[pairs[a, b] for b in columns] for a in rows])
    title = N_("{name}: {right:,} of {total:,} right ({share})")
    title = _(title, name=name, right=right, total=total, share=percent(right / total))
    return Confusion(title, names[: len(rows)], names, counts)
