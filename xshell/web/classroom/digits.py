"""Character recognition: a network reads a drawn digit, proves its reading, and learns from corrections."""

from functools import cache, lru_cache
from typing import Annotated, NamedTuple

import numpy as np
from fastapi import Request, Response
from pydantic import Field, Json

from xshell import api
from xshell.arrays import Flags, Indices
from xshell.cases.columns import Cases, Column
from xshell.errors import XshellError
from xshell.files import bundled
from xshell.i18n import _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.french import localised
from xshell.knowledge.reading import assemble
from xshell.knowledge.statements import Neuron
from xshell.learning import digits
from xshell.learning.digits import NAMES, PIXELS
from xshell.learning.kbann.task import Task, training_task
from xshell.learning.kbann.to_statements import with_weights
from xshell.neural.engine import NeuralEngine
from xshell.web.classroom.view import State, posted, queued, rendered

MAX_SEGMENTS = 1000
MAX_CORRECTIONS = 20
MAX_STEPS = 60  # of gradient descent, after a correction
RATE = 0.05
TOLERANCE = 0.05  # the cross-entropy at which a correction is learned
REHEARSED = 300  # generated digits that are trained with the corrections, so that they are not forgotten
HELD_OUT = 1000
GOAL = "digit"
BLANK = "0" * len(PIXELS)

Place = Annotated[int, Field(ge=0, le=100)]
Segment = tuple[Place, Place, Place, Place]
Picture = Annotated[str, Field(pattern=f"^[01]{{{len(PIXELS)}}}$")]
Correction = tuple[Picture, Annotated[int, Field(ge=0, le=9)]]


class Controls(State):
    examples: int = Field(default=0, ge=0, le=10**9)  # shown so far
    is_example: bool = False
    segments: Json[Annotated[list[Segment], Field(max_length=MAX_SEGMENTS)]] = Field(default=[])
    picture: Picture = BLANK
    corrections: Json[Annotated[list[Correction], Field(max_length=MAX_CORRECTIONS)]] = Field(default=[])


class Reader(NamedTuple):
    engine: NeuralEngine
    accuracy: float  # on the held-out digits


async def view(request: Request) -> Response:
    state = await posted(request, Controls) if request.method == "POST" else Controls(act="example")
    if not _trained.cache_info().currsize:
        await queued(request, _trained, is_long=True)
    return await rendered(request, "digits", lambda: _values(state))


@cache
def _trained() -> KnowledgeBase:
    """What `learn digits --hidden 0` gives, as plain neurons."""
    kb = api.learn(bundled(".csv")["digits"], hidden=0).core
    return assemble([*kb.inputs.values(), *kb.conclusions.values(), *kb.neurons[GOAL]])


@cache
def _generated(count: int, seed: int) -> tuple[Flags, Indices]:
    ink = np.array([[row[pixel] for pixel in PIXELS] for row in digits.rows(count, seed)], bool)
    return ink, np.arange(count) % 10


def _task(kb: KnowledgeBase, ink: Flags, meant: Indices) -> Task:
    inputs = tuple(Column(ask, 2.0 * ink[:, PIXELS.index(name)] - 1) for name, ask in kb.inputs.items())
    places = np.array([kb.conclusions[GOAL].options.index(name) for name in NAMES], float)
    cases = Cases(inputs, (Column(kb.conclusions[GOAL], places[meant]),), np.arange(len(ink)))
    return training_task(kb, cases, recruits=True)


def _ink(picture: str) -> Flags:
    return np.array([pixel == "1" for pixel in picture])


def _corrected(corrections: tuple[Correction, ...]) -> KnowledgeBase:
    """Gradient descent from the trained weights, until it reads the corrected pictures as it was told to."""
    (ink, meant), count = _generated(REHEARSED, 2), len(corrections)
    ink = np.vstack([*(_ink(picture) for picture, _digit in corrections), ink])
    task = _task(_trained(), ink, np.r_[[digit for _picture, digit in corrections], meant])
    shares = np.r_[np.ones(count), np.full(REHEARSED, 10 / REHEARSED)][None]
    weights, network = task.network.weights[None].copy(), task.network
    for _step in range(MAX_STEPS):
        outputs = network.forward(weights, task.features[:, :count])
        losses, _gradient = task.objectives[0].loss(outputs, slice(count))
        if losses.max() < TOLERANCE:
            break
        weights[:, task.free] -= RATE * task.loss_and_gradient(weights, slice(None), shares, 1.0)[1]
    return with_weights(task, weights[0], 0.01)


@lru_cache(maxsize=64)
def reader(corrections: tuple[Correction, ...] = ()) -> Reader:
    kb = _corrected(corrections) if corrections else _trained()
    task = _task(kb, *_generated(HELD_OUT, 1))
    return Reader(NeuralEngine(kb), 1 - float(task.cost(task.network.weights).mean()))


def _apply(state: Controls) -> None:
    """Change the state as what was pressed asks."""
    match state.act.split(":"):
        case ["draw" | "example" | "clear" as act]:
            state.segments = _drawn(state) if act == "draw" else _example(state) if act == "example" else []
            state.examples += act == "example"
            state.is_example = act == "example"
            ink = digits.pixels(np.reshape(state.segments, (-1, 2, 2))) if state.segments else BLANK
            state.picture = "".join(str(int(pixel)) for pixel in ink)
        case ["flip", pixel] if pixel in PIXELS:
            flips = zip(PIXELS, state.picture, strict=True)
            state.picture = "".join("10"[int(bit)] if name == pixel else bit for name, bit in flips)
        case ["teach", name] if name in NAMES and "1" in state.picture:
            state.corrections = [*(dict(state.corrections) | {state.picture: NAMES.index(name)}).items()]
            if len(state.corrections) > MAX_CORRECTIONS:
                raise XshellError(_("It keeps at most {count} corrections.", count=MAX_CORRECTIONS))
        case ["forget"]:
            state.corrections = []


def _drawn(state: Controls) -> list[Segment]:
    """The drawing with the pen's last moves. The first stroke wipes an example away."""
    segments = [] if state.is_example else [*state.segments]
    for move in state.moves():
        ends = np.rint(100 * move).astype(int).tolist()
        segments.append((ends[0], ends[1], ends[-2], ends[-1]))
    if len(segments := [*dict.fromkeys(segments)]) > MAX_SEGMENTS:
        raise XshellError(_("The drawing is too long. Clear it, and draw again."))
    return segments


def _example(state: Controls) -> list[Segment]:
    strokes = digits.written((3 + 7 * state.examples) % 10, np.random.default_rng([3, state.examples]))
    places = np.rint(50 + 7.5 * (strokes - strokes.mean(axis=(0, 1)))).clip(0, 100).astype(int)
    return [(a, b, c, d) for a, b, c, d in places.reshape(-1, 4).tolist()]


def _values(state: Controls) -> dict[str, object]:
    _apply(state)
    (engine, accuracy), ink = reader(tuple(state.corrections)), _ink(state.picture)
    answers = {name: bool(ink[PIXELS.index(name)]) for name in engine.kb.inputs}
    finding = engine.assess(answers, [GOAL]).findings[GOAL]
    rule = (engine.rule(answers, finding) if ink.any() else None) or ""
    sums = {neuron.option: _sum(neuron, answers) for neuron in engine.kb.neurons[GOAL]}
    return {
        "state": state,
        "pixels": list(zip(PIXELS, ink.tolist(), strict=True)),
        "names": NAMES,
        "digit": NAMES.index(str(finding.value)) if rule else None,
        "rule": localised(rule),
        "proof": set(rule.split()).intersection(PIXELS),
        "sums": [sums[name] for name in NAMES] if ink.any() else [],
        "accuracy": accuracy,
        "held_out": HELD_OUT,
    }


def _sum(neuron: Neuron, answers: dict[str, bool]) -> float:
    terms = ((term.weight, term.condition) for term in neuron.terms)
    return float(sum(-w if c and answers[c.name] == c.negated else w for w, c in terms))
