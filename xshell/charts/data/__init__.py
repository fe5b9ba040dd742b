"""The kinds of chart, and when each applies. These modules compute panels; none of them draws."""

from collections.abc import Callable

from xshell.charts.data import (
    fit,
    fuzzifier,
    inference,
    known,
    network,
    sets,
    surface,
    training,
    tree,
    weights,
)
from xshell.charts.panels import Chart
from xshell.charts.scene import Missing, NotApplicable, Scene, Unavailable
from xshell.errors import XshellError
from xshell.i18n import _, current_language
from xshell.text import listed

# For each kind, a quick check and the function that makes the chart. Both raise `Unavailable` alike.
CHARTS: dict[str, tuple[Callable[[Scene], object], Callable[[Scene], Chart]]] = {
    "network": (Scene.require_conclusions, network.chart),
    "weights": (weights.select, weights.chart),
    "known": (known.select, known.chart),
    "inference": (inference.select, inference.chart),
    "learning": (training.select_losses, training.losses_chart),
    "sets": (sets.select, sets.chart),
    "rules": (training.select_rules, training.rules_chart),
    "fit": (fit.select, fit.chart),
    "fuzzifier": (fuzzifier.select, fuzzifier.chart),
    "surface": (surface.select, surface.chart),
    "tree": (tree.select, tree.chart),
}


def chart(kind: str, scene: Scene) -> Chart:
    try:
        made = CHARTS[kind][1](scene)
    except Unavailable as reason:
        raise refusal(kind, scene, reason) from None
    title = _("{base}: {chart}", base=scene.title, chart=made.title)
    if scene.title.endswith((".", "?", "!")):
        title = f"{scene.title} ({made.title})"
    return made._replace(title=title, language=current_language.get())


def why_unavailable(kind: str, scene: Scene) -> Unavailable | None:
    """Why a kind of chart cannot be made; None if it can."""
    try:
        CHARTS[kind][0](scene)
    except Unavailable as reason:
        return reason
    return None


def refusal(kind: str, scene: Scene, reason: Unavailable) -> XshellError:
    why = _("`plot {kind}` does not apply to {title}: {reason}.", kind=kind, title=scene.title, reason=reason)
    if isinstance(reason, Missing):
        why = _("`plot {kind}` needs {lack}.", kind=kind, lack=reason)
    return XshellError(f"{why}\n{other_kinds(scene, kind)}")


def other_kinds(scene: Scene, besides: str) -> str:
    """A sentence that lists the other kinds that apply, grouped by what they need."""
    groups: dict[str, list[str]] = {"": []}
    for kind in CHARTS:
        if kind != besides and not isinstance(reason := why_unavailable(kind, scene), NotApplicable):
            groups.setdefault(str(reason or "").partition(":")[0].strip(), []).append(kind)
    parts = [
        _("with {lack}, {kinds}", lack=missing, kinds=listed(kinds)) if missing else listed(kinds)
        for missing, kinds in groups.items()
        if kinds
    ]
    if not parts:
        return _("No other plot applies.")
    return _("Other plots that apply: {kinds}.", kinds=_("; ").join(parts))
