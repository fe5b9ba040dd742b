"""KNOWN against UNKNOWN: set a neural base's inputs, drag its weights, and see the proofs follow."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, NamedTuple

from fastapi import HTTPException, Request, Response
from pydantic import Field, Json

from xshell.charts.data import network
from xshell.charts.pictures.diagrams import compact_network
from xshell.charts.scene import Scene
from xshell.charts.words import round_step
from xshell.consultation import Consultation
from xshell.errors import XshellError
from xshell.evaluation.rule_extraction import extract_rules
from xshell.findings import Status
from xshell.i18n import N_, _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.editing import replaced
from xshell.knowledge.french import localised
from xshell.knowledge.reading import assemble
from xshell.knowledge.statements import Chances, Neuron, Points, Score, Term, premise_of, rows_of, with_rows
from xshell.knowledge.writing import subject, write_premise, write_statement
from xshell.progress import unwatched
from xshell.text import decimal
from xshell.web.classroom.view import OUTSIDE_LIMITS, State, posted, rendered, version_named, why_inapplicable
from xshell.web.reasoning import gauges
from xshell.web.served import Version

MAX_INPUTS = 60
MAX_WEIGHTS = 1000
MAX_SMALL = 8  # inputs, and neurons, of a base whose minimal rules are all listed as a weight moves
MAX_RULES = 12
MAX_GAUGES = 4
MAX_PROOFS = 3
DEFAULTS = {"en": "flying-objects", "fr": "objets-volants"}
UNSUITED = N_(
    "This view needs a neural base with a yes/no or choice to prove, "
    "and at most {inputs} inputs and {weights} weights."
)


class Controls(State):
    """Each input is a further control, `in:NAME`, and so is each weight in view, `w:PLACE`."""

    version: str = ""
    neuron: int = Field(default=0, ge=0)
    changes: Json[Annotated[dict[int, float], Field(max_length=MAX_WEIGHTS)]] = Field(default={})


class Slider(NamedTuple):
    place: int  # among all the weights
    neuron: int
    label: str
    value: float
    limit: float  # on either side of zero


async def view(request: Request) -> Response:
    default, bases = DEFAULTS[request.app.state.language], request.app.state.bases
    name, state = request.path_params.get("name", default), await posted(request, Controls)
    version = await asyncio.to_thread(version_named, request, name)

    def values() -> dict[str, object]:
        served = (other for other in bases if request.method == "GET" and _suits(bases[other].version))
        return {"name": name, "names": dict.fromkeys([default, *served, name]), **_values(version, state)}

    return await rendered(request, "known", values, is_long=not _is_small(version.kb))


def _neurons(kb: KnowledgeBase) -> list[Neuron | Score]:
    return [statement for statement in kb.statements if isinstance(statement, Neuron | Score)]


def _suits(version: Version) -> bool:
    count = sum(len(rows_of(neuron)) for neuron in _neurons(version.kb))
    fits = len(version.kb.inputs) <= MAX_INPUTS and count <= MAX_WEIGHTS
    return fits and not why_inapplicable(version, "known")


def _is_small(kb: KnowledgeBase) -> bool:
    is_discrete = not any(ask.range or ask.options for ask in kb.inputs.values())
    return is_discrete and max(len(kb.inputs), len(_neurons(kb)), len(kb.all_rules)) <= MAX_SMALL


@lru_cache(maxsize=64)
def _sliders(version: Version) -> list[Slider]:
    """A slider for each weight. It goes well beyond its neuron's largest."""
    sliders: list[Slider] = []
    for number, neuron in enumerate(_neurons(version.kb)):
        values = [float(row.weight if isinstance(row, Term) else row.points) for row in rows_of(neuron)]
        limit = round_step(1.5 * max(map(abs, values), default=0) or 1)
        for value, premise in zip(values, map(premise_of, rows_of(neuron)), strict=True):
            label = write_premise(premise) if premise else "bias"
            sliders.append(Slider(len(sliders), number, label, value, limit))
    return sliders


@lru_cache(maxsize=64)
def _changed(version: Version, changes: frozenset[tuple[int, float]]) -> Version:
    """With these weights, on the neural engine, and without the chances that the old weights went with."""
    kb, new = version.kb, dict(changes)
    values = (decimal(new.get(slider.place, slider.value)) for slider in _sliders(version))
    neurons = [with_rows(n, tuple(_weighted(row, next(values)) for row in rows_of(n))) for n in _neurons(kb)]
    statements = replaced(kb, _neurons(kb), neurons).statements
    return Version(assemble([line for line in statements if not isinstance(line, Chances)]), None)


def _weighted(row: Term | Points, value: Decimal) -> Term | Points:
    return replace(row, weight=value) if isinstance(row, Term) else replace(row, points=value)


def _values(version: Version, state: Controls) -> dict[str, object]:
    if not _suits(version):
        raise XshellError(_(UNSUITED, inputs=MAX_INPUTS, weights=MAX_WEIGHTS))
    if state.version not in ("", version.stamp):
        raise XshellError(_("The knowledge base has changed. Reload the page."))
    kb, changes = version.kb, _changes(state, _sliders(version))
    sliders = [
        slider._replace(label=localised(slider.label), value=changes.get(slider.place, slider.value))
        for slider in _sliders(version)
        if slider.neuron == state.neuron
    ]
    changed = _changed(version, frozenset(changes.items()))
    neurons, read = _neurons(kb), kb.upstream(kb.goals)
    goal = neurons[state.neuron].name if sliders and neurons[state.neuron].name in kb.conclusions else None
    answers = {name: given for name, given in state.named("in:").items() if given.strip()}
    with changed.consultation() as blank:
        figures = _figures(blank.supposing(answers))
    return figures | {
        "inputs": [ask for ask in kb.inputs.values() if ask.name in read],
        "state": state,
        "stamp": version.stamp,
        "changes": changes,
        "neurons": [localised(subject(neuron.name, neuron.option)) for neuron in neurons],
        "sliders": sliders,
        "goal": goal,
        "rules": [*map(localised, _rules(changed, goal))] if _is_small(kb) else None,
        "most_rules": MAX_RULES,
        "most_inputs": MAX_SMALL,
    }


def _changes(state: Controls, sliders: list[Slider]) -> dict[int, float]:
    """The changed weights, by place. Only the slider that moved is read, as the others round to a step."""
    changes = {} if state.act == "reset" else dict(state.changes)
    with suppress(ValueError, LookupError):
        if state.act.startswith("w:"):
            changes[int(state.act[2:])] = float(state.named("w:")[state.act[2:]])
        if all(n >= 0 and abs(weight) <= 1.001 * sliders[n].limit for n, weight in changes.items()):
            return changes
    raise HTTPException(422, OUTSIDE_LIMITS)


def _figures(consultation: Consultation) -> dict[str, object]:
    proved = [finding for finding in consultation.findings.values() if finding.status is Status.PROVED]
    proved.sort(key=lambda finding: not finding.is_positive)
    proofs = (consultation.engine.rule(consultation.answers, finding) for finding in proved[:MAX_PROOFS])
    return {
        "diagram": compact_network(network.panel(Scene("", consultation))),
        "gauges": gauges(consultation, MAX_GAUGES),
        "proofs": [localised(proof) for proof in proofs if proof],
        "question": consultation.question,
    }


@lru_cache(maxsize=64)
def _rules(version: Version, goal: str | None) -> list[str]:
    """The minimal rules: one more than are shown, if there are more."""
    found = extract_rules(version.kb, [(goal, None)] if goal else [], None, MAX_RULES + 1, unwatched)
    return [write_statement(rule) for extraction in found.extractions for rule in extraction.rules]
