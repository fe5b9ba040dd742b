"""Each number's fuzzy sets, over those that it had before training."""

import numpy as np

from xshell.charts.panels import Chart, Curves, Series
from xshell.charts.scene import Missing, NotApplicable, Scene
from xshell.charts.words import omission_note
from xshell.findings import answer_word
from xshell.fuzzy.membership import membership
from xshell.fuzzy.system import as_number
from xshell.i18n import _
from xshell.knowledge.spelling import fold
from xshell.knowledge.statements import FuzzySet
from xshell.text import listed

MAX_PANELS = 9
MAX_SETS = 50  # of one name
POINTS = 401


def select(scene: Scene) -> list[str]:
    """The picked names, or else all that have sets."""
    if not scene.kb.sets:
        raise NotApplicable(_("it has no fuzzy sets"))
    picked = [*scene.inputs, *(scene.conclusions if scene.goals else ())]
    return with_sets(scene, picked) or [name for name in scene.kb.variables if name in scene.kb.sets]


def with_sets(scene: Scene, names: list[str]) -> list[str]:
    """The same names, all of which must have sets."""
    for name in names:
        if name not in scene.kb.sets:
            raise Missing(_("names with sets: {name} has none", name=name))
    return names


def chart(scene: Scene) -> Chart:
    names, before = select(scene), scene.before or (scene.trained and scene.trained.start)
    earlier = {fold(name): sets for name, sets in before.sets.items()} if before else {}
    panels = [_panel(scene, name, earlier.get(fold(name), [])[:MAX_SETS]) for name in names[:MAX_PANELS]]
    notes, title = omission_note(names[MAX_PANELS:], "--input"), _("the fuzzy sets")
    if crowded := [name for name in names[:MAX_PANELS] if scene.kb.sets[name][MAX_SETS:]]:
        notes.append(_("Only the first {shown} sets of {names}.", shown=MAX_SETS, names=listed(crowded)))
    if any(panel.has_reference for panel in panels):
        title = _("the fuzzy sets before and after training")
    elif any(fold(name) in earlier for name in names):
        notes.append(_("These sets have not moved."))
    elif before:
        notes.append(_("The earlier one has no sets for these."))
    return Chart(title, panels, notes)


def _panel(scene: Scene, name: str, earlier: list[FuzzySet]) -> Curves:
    sets, limits = scene.kb.sets[name][:MAX_SETS], scene.kb.variables[name].limits
    every = [*(old for old in earlier if old not in sets), *sets]
    corners = np.clip([corner for s in every for corner in s.parameters], *limits)
    x = np.union1d(np.linspace(*limits, POINTS), corners)  # so that no narrow peak falls between two points
    colours = {label: n for n, label in enumerate(dict.fromkeys(fold(s.label) for s in [*sets, *earlier]))}
    series = [
        Series(s.label, x, membership(s, x), "line" if s in sets else "reference", colours[fold(s.label)])
        for s in every
    ]
    panel = Curves(name, "", _("membership"), series, "degree")
    if (answer := scene.answers.get(name)) is None:
        return panel
    return panel._replace(title=f"{name}: {answer_word(answer)}", mark=as_number(scene.kb, name, answer))
