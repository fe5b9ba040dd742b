"""Backpropagation on two inputs, one case at a time, by the classic trainer. The page holds the weights."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

import numpy as np
from contourpy import LineType, contour_generator
from fastapi import Request, Response
from pydantic import Field, Json

from xshell.arrays import Floats
from xshell.cases.columns import Cases, Column
from xshell.charts.pictures.sketch import svg_points
from xshell.errors import XshellError
from xshell.i18n import N_, _
from xshell.knowledge.statements import Ask, Conclude
from xshell.learning.kbann.classic import MAX_WEIGHT, update
from xshell.learning.kbann.random_network import new_network
from xshell.learning.kbann.task import Task, training_task
from xshell.text import decimal
from xshell.web.classroom.view import State, posted, rendered

MAX_LAYERS = 4
MAX_UNITS = 6  # in a layer
MAX_WEIGHTS = MAX_LAYERS * MAX_UNITS * (MAX_UNITS + 1)
MAX_POINTS = 80
MAX_UPDATES = 1_000_000
MAX_LOSSES = 200  # points of the curve
MAX_FIGURES = 14  # weights that are written on their links
FRAME = 80  # updates, at most, between two pictures
RATES = (0.01, 0.03, 0.1, 0.3, 0.5, 1, 2, 5, 10)
EXTENT = 1.25  # of the plane, on each side of zero
AXIS = np.linspace(-EXTENT, EXTENT, 33)
PLANE = np.array([np.ones(AXIS.size**2), *(grid.ravel() for grid in np.meshgrid(AXIS, -AXIS))])
WIDTH, HEIGHT = 820, 440  # of the network's picture

Place = Annotated[float, Field(ge=-EXTENT, le=EXTENT)]
Point = tuple[Place, Place, Literal[0, 1]]
Weight = Annotated[float, Field(gt=-MAX_WEIGHT, lt=MAX_WEIGHT)]
# A count of updates, and the loss after them
Loss = tuple[Annotated[int, Field(ge=0, le=MAX_UPDATES)], Annotated[float, Field(ge=0, le=2)]]

XOR: list[Point] = [(-1, -1, 0), (-1, 1, 1), (1, -1, 1), (1, 1, 0)]
RING: list[Point] = [
    (round(radius * float(np.cos(2.4 * n)), 2), round(radius * float(np.sin(2.4 * n)), 2), 0 if n % 2 else 1)
    for n in range(40)  # by the golden angle, which spreads them evenly
    for radius in [1.05 + n / 400 if n % 2 else 0.1 + 0.3 * n / 40]
]
PROBLEMS = {"xor": XOR, "ring": RING, "own": []}


class Controls(State):
    problem: Literal["xor", "ring", "own"] = "xor"
    layers: str = Field(default="{3, 2, 1}", max_length=100)
    shape: str = Field(default="{3, 2, 1}", max_length=100)  # the layers that were last entered
    activation: Literal["sigmoid", "tanh"] = "sigmoid"
    rate: float = Field(default=0.5, gt=0, le=max(RATES))
    pen: Literal["0", "1", "erase"] = "1"
    seed: int = Field(default=0, ge=0, le=10**9)
    updates: int = Field(default=0, ge=0, le=MAX_UPDATES)
    points: Json[Annotated[list[Point], Field(max_length=MAX_POINTS)]] = XOR
    weights: Json[Annotated[list[Weight], Field(max_length=MAX_WEIGHTS)]] = Field(default=[])
    losses: Json[Annotated[list[Loss], Field(max_length=MAX_LOSSES + 1)]] = Field(default=[])


class Unit(NamedTuple):
    name: str
    x: float
    y: float
    shades: list[str]
    output: float
    error: float | None = None
    bias: float | None = None


async def view(request: Request) -> Response:
    state = await posted(request, Controls)
    is_frame = state.act == "frame"
    return await rendered(request, "backpropagation", lambda: Training(state).values(), is_frame=is_frame)


def _layers(text: str) -> tuple[int, ...]:
    words = re.findall(r"[^\s,;{}\[\]()]+", text)
    sizes = tuple(int(word) if word.isdecimal() else 0 for word in words)
    if sizes[-1:] != (1,) or len(sizes) > MAX_LAYERS or not 1 <= min(sizes) <= max(sizes) <= MAX_UNITS:
        message = N_("Give up to {layers} layers of 1 to {units} neurons, the last being 1, as in {example}.")
        raise XshellError(_(message, layers=MAX_LAYERS, units=MAX_UNITS, example="{3, 2, 1}"))
    return sizes


def _cases(points: list[Point]) -> Cases:
    *places, targets = np.array(points, float).T
    inputs = (Column(Ask(f"x{n}", range=(decimal(-1), decimal(1))), x) for n, x in enumerate(places, 1))
    return Cases(tuple(inputs), (Column(Conclude("y"), 2 * targets - 1),), np.arange(len(points)) + 2)


@lru_cache(maxsize=128)
def _task(layers: tuple[int, ...], activation: str, seed: int, points: tuple[Point, ...]) -> Task:
    """The first weights are those of `network` on the XOR table, whatever the points."""
    kb = new_network(_cases(XOR), layers[:-1], activation, seed)
    return training_task(kb, _cases([*points]))


def _clicked(state: Controls) -> list[Point]:
    """The points after a click, which adds one or erases the nearest."""
    points = [*state.points]
    for click in state.moves():
        x, y = ((2 * click[:2] - 1) * (EXTENT, -EXTENT)).round(2).tolist()
        if state.pen != "erase":
            points.append((x, y, 1 if state.pen == "1" else 0))
        elif points:
            points.remove(min(points, key=lambda point: np.hypot(point[0] - x, point[1] - y)))
    if len(points) > MAX_POINTS:
        raise XshellError(_("There can be at most {count} points.", count=MAX_POINTS))
    return points


class Training:
    """Applies what was pressed to the state. The points are taken in their order, again and again."""

    def __init__(self, state: Controls) -> None:
        if state.act == "layers":  # at other times the box may hold half-typed text
            state.shape = state.layers
        self.state, self.layers = state, _layers(state.shape)
        self.is_crowded = max(self.layers) > 3  # figures then stand beside the neurons
        if state.act == "problem":
            state.points = PROBLEMS[state.problem]
        elif state.act == "point":
            state.points = _clicked(state)
        state.seed += state.act == "seed"
        self.task = _task(self.layers, state.activation, state.seed, tuple(state.points or XOR))
        self.weights, free = self.task.network.weights[None].copy(), self.task.free
        restarts = state.act in ("problem", "layers", "activation", "seed", "restart")
        if restarts or len(state.weights) != free.sum():
            state.updates, state.losses = 0, []
        else:
            self.weights[0, free] = state.weights
        self._train(self._due())
        state.weights = self.weights[0, free].tolist()

    def _due(self) -> int:
        """How many updates to make now. A frame is whole epochs, so that the case in view stays the same."""
        act, count = self.state.act, len(self.state.points)
        if act in ("step", "epoch", "frame") and not count:
            raise XshellError(_("Click the plane to place some points first."))
        epochs = {"epoch": 1, "frame": FRAME // max(count, 1)}.get(act)
        return epochs * count - self.state.updates % count if epochs else int(act == "step")

    def _train(self, count: int) -> None:
        state = self.state
        if state.updates + count > MAX_UPDATES:
            raise XshellError(_("Training ends after {count} updates. Start again.", count=MAX_UPDATES))
        for done in range(state.updates, state.updates + count):
            self.weights += state.rate * update(self.task, self.weights, done % self.task.cases).changes
        state.updates += count

    def values(self) -> dict[str, object]:
        state, task = self.state, self.task
        case = state.updates % task.cases
        outputs = task.network.forward(self.weights, task.features, 1.0).outputs[0, -1]
        misses = task.objectives[0].targets[0] - outputs
        loss = float(np.mean(misses**2)) / 2
        planes = task.network.forward(self.weights, PLANE, 1.0).outputs[0]
        units, links = list(self._units(case, planes)), np.argwhere(task.free[:, 1:]).tolist()
        return {
            "state": state,
            "rates": RATES,
            "units": units,
            "lines": [(units[source], units[n + 2], self.weights[0, n, source + 1]) for n, source in links],
            "has_figures": len(links) <= MAX_FIGURES,
            "is_crowded": self.is_crowded,
            "side": 54 if self.is_crowded else 84,
            "shades": _shades(planes[-1], (0.1, 0.3, 0.5, 0.7, 0.9)),
            "points": [(50 + 50 * x / EXTENT, 50 - 50 * y / EXTENT, wanted) for x, y, wanted in state.points],
            "case": case,
            "loss": loss,
            "right": int(np.sum(np.abs(misses) < 0.5)),
            "curve": self._curve(loss) if state.points else "",
        }

    def _curve(self, loss: float) -> str:
        """Adds this loss to the curve, and gives its points, on a logarithmic scale from 1 to 0.0001."""
        state = self.state
        kept = [point for point in state.losses if point[0] < state.updates]
        if len(kept) >= MAX_LOSSES:  # one point for each stretch of the axis
            thinned = {MAX_LOSSES // 2 * point[0] // state.updates: point for point in reversed(kept)}
            kept = [*thinned.values()]
        state.losses = sorted([*kept, (state.updates, float(f"{loss:.3g}"))])
        updates, losses = np.array(state.losses).T
        heights = -25 * np.log10(losses.clip(1e-4))
        return svg_points(np.column_stack([100 * updates / max(state.updates, 1), heights]))

    def _units(self, case: int, planes: Floats) -> Iterator[Unit]:
        """The inputs and the neurons, each with its output over the plane and its figures for a case."""
        task, sizes, step = self.task, (2, *self.layers), update(self.task, self.weights, case)
        columns = np.linspace(*((-44, WIDTH - 120) if self.is_crowded else (46, WIDTH - 60)), len(sizes))
        columns[0] = 46  # an input has no figures beside it
        places = [(x, HEIGHT * (n + 0.5) / k) for x, k in zip(columns, sizes, strict=True) for n in range(k)]
        for n in (1, 2):
            yield Unit(f"x{n}", *places[n - 1], _shades(PLANE[n], (-0.6, 0, 0.6)), task.features[n, case])
        for n, (unit, plane) in enumerate(zip(task.network.units, planes, strict=True)):
            shades = _shades(plane, (-0.5, 0, 0.5) if unit.activation == "tanh" else (0.25, 0.5, 0.75))
            figures = step.outputs[0, n, 0], step.errors[0, n, 0], self.weights[0, n, 0]
            yield Unit(unit.name, *places[n + 2], shades, *figures)


def _shades(values: Floats, levels: tuple[float, ...]) -> list[str]:
    """For each level, an SVG path around the part of the plane that lies above it."""
    edges = np.r_[-99, np.linspace(0, 100, AXIS.size), 199]  # a low rim closes each contour, out of sight
    grid = np.pad(values.reshape(AXIS.size, -1), 1, constant_values=-9)
    lines = contour_generator(edges, edges, grid, line_type=LineType.Separate).lines
    return ["".join(f"M{svg_points(np.asarray(line))}Z" for line in lines(level)) for level in levels]
