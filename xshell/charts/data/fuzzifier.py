"""The Kohonen fuzzifier's stages for one number: the map, each category's histogram, its filter, the sets."""

import numpy as np

from xshell.arrays import Floats
from xshell.cases.columns import Cases
from xshell.cases.privacy import top_coded
from xshell.charts.data.sets import POINTS, with_sets
from xshell.charts.panels import Chart, Curves, Series
from xshell.charts.scene import NotApplicable, Scene
from xshell.charts.words import omission_note
from xshell.errors import XshellError
from xshell.fuzzy.membership import membership
from xshell.i18n import _
from xshell.learning.neurofuzzy import kohonen
from xshell.learning.neurofuzzy.partitions import partition

MAX_CATEGORIES = 9
MAX_DOTS = 300


def select(scene: Scene) -> tuple[list[str], Cases]:
    """The picked inputs, or else all that have sets; and the table."""
    if not (numbers := [name for name in scene.kb.inputs if name in scene.kb.sets]):
        raise NotApplicable(_("no input has fuzzy sets"))
    return with_sets(scene, [*scene.inputs]) or numbers, scene.require_cases()


def chart(scene: Scene) -> Chart:
    (name, *others), cases = select(scene)
    given = next((c.values[c.known] for c in cases.inputs if c.name == name), np.empty(0))
    # A tree's `low-to-medium` is the union of two sets, and no category of its own.
    count = min(max(sum("-to-" not in s.label for s in scene.kb.sets[name]), 2), MAX_CATEGORIES)
    if not len(given) or not (sets := partition(name, given, count, "trapezoid", "kohonen")):
        problem = _("{table} has too few different values of {name} to sort.", table=cases.source, name=name)
        raise XshellError(problem)
    values = top_coded(given)
    passes = np.array(list(kohonen.passes(values, count)))
    categories = kohonen.categories(values, kohonen.kohonen_map(values, count))
    histograms = [kohonen.histogram(members) for members in categories]
    x = np.linspace(values.min(), values.max(), POINTS)
    before = [_bars(*histogram, place) for place, histogram in enumerate(histograms)]
    after = [_bars(kohonen.filtered(h), edges, place) for place, (h, edges) in enumerate(histograms)]
    outline = [series._replace(style="reference") for series in before]
    curves = [Series(s.label, x, membership(s, x), "line", place) for place, s in enumerate(sets)]
    panels = [
        Curves(_("1. The Kohonen map's units settle"), name, _("pass"), _map(passes, categories)),
        Curves(_("2. A histogram of each unit's cases"), name, _("cases"), before),
        Curves(_("3. After the morphological filter"), name, _("cases"), after + outline),
        Curves(_("4. The fuzzy sets"), name, _("membership"), curves, "degree"),
    ]
    notes = [
        _("Closing fills narrow holes, and then opening removes narrow spikes."),
        _("Each set is centred midway between its unit and its filtered histogram's peak."),
    ]
    title = _("the Kohonen fuzzifier on {name}", name=name)
    return Chart(title, panels, notes + omission_note(others, "--input"))


def _map(passes: Floats, categories: list[Floats]) -> list[Series]:
    """Each unit's path, ending among the values that it wins."""
    steps = np.arange(float(len(passes)))
    paths = [Series("", path, steps, "line", place) for place, path in enumerate(passes.T)]
    won = [np.unique(members) for members in categories]
    won = [values[:: len(values) // MAX_DOTS + 1] for values in won]
    return paths + [Series("", v, np.full(len(v), steps[-1]), "dots", place) for place, v in enumerate(won)]


def _bars(heights: Floats, edges: Floats, colour: int) -> Series:
    return Series("", edges.repeat(2), np.pad(heights.repeat(2), 1), "area", colour)
