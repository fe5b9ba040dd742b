"""From what a user asks for to a chart: the work of the `plot` command and of `xshell.plot`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from xshell import api
from xshell.cases.columns import Cases
from xshell.cases.reading import Reading
from xshell.charts import data
from xshell.charts.panels import Chart
from xshell.charts.scene import NotApplicable, Scene
from xshell.consultation import Consultation
from xshell.errors import XshellError
from xshell.evaluation.decide import decide
from xshell.i18n import current_language, speaking
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.phrases import wanted
from xshell.progress import Trained, Watcher
from xshell.text import listed

# The options that only some kinds of plot use.
KINDS_USING = {
    "--before": ("sets",),
    "--input": ("surface", "sets", "fuzzifier"),
    "--cases": ("fit", "surface", "fuzzifier", "learning", "rules"),
    "--goal": ("network", "weights", "known", "inference", "sets", "fit", "surface"),
    "--answer": ("network", "known", "inference", "sets", "surface", "tree"),
    "--row": ("network", "known", "inference", "sets", "surface", "tree"),
}


def scene_of(
    title: str,
    consultation: Consultation,
    trained: Trained | None,
    goals: Sequence[str],
    inputs: Sequence[str],
    before: KnowledgeBase | None,
    backend: str | None,
) -> Scene:
    """The scene for what the user picked. A plot never changes the consultation."""
    kb = consultation.kb
    picked = [wanted(kb, goal) for goal in goals]
    return Scene(
        kb.title or title,
        consultation.carried_to(kb, backend) if backend else consultation,
        tuple(dict.fromkeys((name, value if isinstance(value, str) else None) for name, value in picked)),
        tuple(dict.fromkeys(consultation.input(name).name for name in inputs)),
        trained=trained if trained and trained.kb == kb else None,
        before=before,
    )


def plotted(
    scene: Scene,
    kind: str | None,
    answers: Mapping[str, object],
    cases: api.Table | None,
    row: int | None,
    train: api.Table | None,
    training: Mapping[str, Any],
    reading: Reading,
    language: str | None,
    watch: Watcher,
    notify: api.Notify,
) -> tuple[Chart, str]:
    """The chart and, if no kind was chosen, a sentence that offers the others."""
    has_table = cases is not None and row is None
    values = scene.before, scene.inputs, has_table, scene.goals, answers, row is not None
    used = [flag for flag, value in zip(KINDS_USING, values, strict=True) if value]
    is_chosen, kind = kind is not None, kind or _default(scene, used, train is not None)
    if isinstance(reason := data.why_unavailable(kind, scene), NotApplicable):  # before any training
        raise data.refusal(kind, scene, reason)
    _refuse_unused(kind, used)
    if kind in ("learning", "rules"):
        train, cases = cases if train is None else train, None
    training = {name: value for name, value in training.items() if value is not None}
    if training and train is None:
        raise XshellError(f"--{next(iter(training))} goes with --train CASES.")
    if row is not None and cases is None:
        raise XshellError("--row goes with --cases CASES.")
    backend = scene.consultation.backend
    if train is not None:
        table = api.matched(scene.kb, train, vars(reading), notify, backend)
        trained = api.train_result(scene.kb, table, watch=watch, **training)
        consultation = scene.consultation.carried_to(trained.kb, backend)
        scene = replace(scene, consultation=consultation, cases=table, trained=trained)
    if cases is not None:
        table = api.matched(scene.kb, cases, vars(reading), notify, backend)
        consultation = scene.consultation if row is None else _consulted(scene, table, row)
        scene = replace(scene, consultation=consultation, cases=table)
    scene = replace(scene, consultation=scene.consultation.supposing(answers))
    with speaking(language or scene.kb.settings.get("language", current_language.get())):
        return data.chart(kind, scene), "" if is_chosen else data.other_kinds(scene, kind)


def _default(scene: Scene, used: list[str], is_training: bool) -> str:
    """The kind that the first of the options calls for. A fuzzy tree takes the place of the network."""
    kind = KINDS_USING[used[0]][0] if used else "learning" if is_training else "network"
    is_whole_network = kind == "network" and not scene.goals
    return "tree" if is_whole_network and not data.why_unavailable("tree", scene) else kind


def _refuse_unused(kind: str, used: list[str]) -> None:
    for flag in used:
        if kind not in (kinds := KINDS_USING[flag]):
            needs_row = flag == "--cases" and kind in KINDS_USING["--row"]
            hint = " Add --row N to consult for one row." if needs_row else ""
            raise XshellError(f"{flag} applies to plot {listed(kinds, 'or')}, not to plot {kind}.{hint}")


def _consulted(scene: Scene, cases: Cases, row: int) -> Consultation:
    """A consultation with the answers that it would ask of this row, and no others."""
    if row not in cases.rows:
        span = f" Its cases are in rows {cases.rows[0]} to {cases.rows[-1]}." if len(cases) else ""
        raise XshellError(f"{cases.source} has no case in row {row}.{span}")
    backend = scene.consultation.backend
    [decision] = decide(scene.kb, cases.subset(cases.rows == row), backend, scene.conclusions)
    return Consultation(scene.kb, backend, scene.conclusions).supposing(decision.answers)
