"""The fuzzy rule viewer: a slider for each input, and a row for each rule."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from fastapi import Request, Response

from xshell.charts import data
from xshell.charts.data.inference import concluded
from xshell.charts.panels import Inference
from xshell.charts.pictures.rule_viewer import RuleViewer
from xshell.charts.scene import Scene
from xshell.errors import XshellError
from xshell.i18n import N_, _
from xshell.knowledge.statements import Ask, Rule
from xshell.text import figure
from xshell.web.classroom.view import State, posted, rendered, served_for, version_named, why_inapplicable

BUNDLED = ("fan", "xor-5-rules", "bike-ride")  # the first is the default
MAX_INPUTS = 40
MAX_RULES = 1000
MIN_STEPS = 30  # of a slider
TOO_LARGE = N_("The rule viewer takes up to {inputs} inputs and {rules} rules.")


class Controls(State):
    """Each input is a further control, `answer:NAME`."""

    goal: str = ""


class Control(NamedTuple):
    """A slider, or else a list of options."""

    name: str
    value: str
    options: Mapping[str, str]  # each with its label
    limits: tuple[float, float] = (0, 0)
    step: float = 0


async def view(request: Request, kb: str = BUNDLED[0]) -> Response:
    state = await posted(request, Controls)
    return await rendered(request, "rule-viewer", lambda: _values(request, kb, state))


def _values(request: Request, name: str, state: Controls) -> dict[str, object]:
    version = version_named(request, name)
    kb = version.kb
    if reason := why_inapplicable(version, "inference"):
        raise XshellError(_("The rule viewer cannot show {name}: {reason}.", name=name, reason=reason))
    if len(kb.inputs) > MAX_INPUTS or len(kb.every(Rule)) > MAX_RULES:
        raise XshellError(_(TOO_LARGE, inputs=MAX_INPUTS, rules=MAX_RULES))
    answers, values = state.named("answer:"), dict[str, object]()
    if request.method == "GET":
        controls = [_control(ask) for ask in kb.inputs.values()]
        answers = {control.name: control.value for control in controls}
        bases = dict.fromkeys([*BUNDLED, *(served.name for served in served_for(request, "inference"))])
        values = {"name": name, "title": kb.title or name, "bases": bases, "controls": controls}
    with version.consultation() as blank:
        scene = Scene(kb.title, blank.supposing(answers), tuple((goal, None) for goal in kb.conclusions))
        goals = concluded(scene)
        if (goal := state.goal or goals[0]) not in goals:
            raise XshellError(_("No rule concludes {name}.", name=goal))
        chart = data.chart("inference", replace(scene, goals=((goal, None),)))
    [panel] = chart.panels
    assert isinstance(panel, Inference)
    shown = [answers.get(name, "") for name in kb.inputs]
    return values | {"sketch": RuleViewer(panel).sketch, "chart": chart, "goals": goals, "values": shown}


def _control(ask: Ask) -> Control:
    """An input's control. A slider starts a little off the middle, where several rules tend to fire."""
    if not ask.range:
        options = {option: option for option in ask.options} or {"no": _("no"), "yes": _("yes")}
        return Control(ask.name, next(iter(options)), options)
    low, high = ask.limits
    step = max(10.0 ** math.floor(math.log10((high - low or 1) / (MIN_STEPS + 1))), float(ask.is_whole))
    start = low + step * round(0.55 * (high - low) / step)
    return Control(ask.name, figure(start, 12), {}, (low, high), step)
