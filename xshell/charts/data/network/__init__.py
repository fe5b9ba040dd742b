"""The graph of a knowledge base, cut down to what a chart shows, with the answers lit."""

from xshell.charts.data.network.fuzzy import FuzzyView
from xshell.charts.data.network.neural import NeuralView
from xshell.charts.data.network.written import WrittenView
from xshell.charts.panels import Chart, Graph
from xshell.charts.scene import Scene
from xshell.i18n import N_, _

TITLES = {
    "neural": N_("the network"),
    "mamdani": N_("the Mamdani network"),
    "sugeno": N_("the Sugeno network"),
}


def chart(scene: Scene) -> Chart:
    scene.require_conclusions()
    title, (first, *others) = _(TITLES[scene.kb.model]), scene.kb.conclusions.values()
    if first.options and not others:
        title = _("{network} for {name}", network=title, name=first.name)
    return Chart(title, [panel(scene)])


def panel(scene: Scene) -> Graph:
    view = WrittenView if scene.kb.needs_lowering else NeuralView if scene.kb.model == "neural" else FuzzyView
    return view(scene).panel()
