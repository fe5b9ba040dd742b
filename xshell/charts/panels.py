"""What a chart shows, with nothing of how it is drawn. Every string is plain text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from xshell.arrays import Floats, Indices

LinkKind = Literal["wire", "weight", "points", "rule", "spread"]  # a spread is a weight of unknown sign
Level = float | None  # how far something holds, from 0 to 1; None while the answers leave that open


def as_level(bounds: Floats | Sequence[float]) -> Level:
    """The value at which a lower and an upper bound meet, if they do."""
    return float(bounds[0]) if bounds[-1] - bounds[0] <= 1e-9 * max(abs(bounds[0]), 1) else None


def complement(level: Level) -> Level:
    return None if level is None else 1 - level


def conjunction(a: Level, b: Level, join: Callable[[float, float], float] = min) -> Level:
    """The level of A AND B. It is 0 if either is 0, even while the other is open."""
    return 0 if 0 in (a, b) else None if a is None or b is None else join(a, b)


@dataclass(eq=False)
class Node:
    label: str
    role: Literal["input", "condition", "gate", "unit", "conclusion"]
    level: Level = None
    detail: str = ""  # its answer or value
    bias: float = 0
    margin: float = 0  # KNOWN over UNKNOWN, or a degree, which ranks the nodes of one level
    is_formula: bool = False  # whether its label holds a `let` formula


class Link(NamedTuple):
    source: Node
    target: Node
    text: str = ""  # the condition or premise that it carries
    level: Level = None  # of that text
    weight: float | None = None
    kind: LinkKind = "wire"
    negated: bool = False

    @property
    def is_weight(self) -> bool:
        return self.kind in ("weight", "points", "spread")

    @property
    def size(self) -> float:
        return abs(self.weight or 0)


class Graph(NamedTuple):
    """Every node comes after those that it reads. In a `merged` one, a link sums an input's weights."""

    nodes: list[Node]
    links: list[Link]
    is_lit: bool = False
    is_merged: bool = False
    layers: Sequence[str] = ()  # the names of its columns, if it has a textbook's layers

    def incoming(self) -> dict[Node, list[Link]]:
        into: dict[Node, list[Link]] = {node: [] for node in self.nodes}
        for link in self.links:
            into[link.target].append(link)
        return into

    def depths(self) -> dict[Node, int]:
        """The length of the longest path to each node."""
        depth: dict[Node, int] = {}
        for node, links in self.incoming().items():
            depth[node] = max((depth[link.source] + 1 for link in links), default=0)
        return depth


@dataclass(eq=False)
class Branch:
    """A part of a tree: the condition that leads to it, and either further branches or an outcome."""

    label: str
    level: Level = None  # of the whole path to here
    branches: list["Branch"] = field(default_factory=list)
    outcome: str = ""
    verdict: str = ""  # of the root: what all the leaves give together


class Weights(NamedTuple):
    conditions: list[str]
    neurons: list[str]
    values: Floats  # (conditions, neurons); NaN where there is no link

    @property
    def largest(self) -> float:
        """The largest absolute weight."""
        return float(np.nan_to_num(np.abs(self.values)).max(initial=0))


class Track(NamedTuple):
    """KNOWN and UNKNOWN of one conclusion, before the first answer and after each."""

    title: str
    steps: list[str]
    known: Floats  # NaN once an option is beaten
    unknown: Floats
    verdicts: list[str]  # empty while it is open
    counts: Sequence[int]  # of the answers given by each step


class Series(NamedTuple):
    label: str
    x: Floats
    y: Floats
    style: Literal["line", "dots", "area", "reference"] = "line"  # a reference is dashed
    colour: int = 0

    @property
    def peak(self) -> float:
        """The middle of the stretch where it is highest."""
        top = self.x[self.y >= self.y.max() - 1e-3]
        return float(top[np.abs(top - (top[0] + top[-1]) / 2).argmin()])


class Curves(NamedTuple):
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    scale: Literal["linear", "log", "degree"] = "linear"  # curves of degrees are named at their peaks
    mark: float | None = None  # an x to point out

    @property
    def lines(self) -> list[Series]:
        """The solid lines, in the order of their peaks."""
        return sorted((series for series in self.series if series.style == "line"), key=lambda s: s.peak)

    @property
    def heights(self) -> list[Floats]:
        """The y of each series on a linear axis."""
        return [np.log10(series.y) if self.scale == "log" else series.y for series in self.series]

    @property
    def has_reference(self) -> bool:
        return any(series.style == "reference" for series in self.series)


class Strips(NamedTuple):
    """The weights of rules during training."""

    labels: list[str]
    weights: Floats  # (rules, epochs + 1), from 0 to 1: before the first epoch and after each
    dropped: list[bool]


class Confusion(NamedTuple):
    """The found labels are the expected ones, and then any others."""

    title: str
    expected: list[str]
    found: list[str]
    counts: Indices


class Axis(NamedTuple):
    name: str
    points: Floats
    labels: Sequence[str] = ()  # of the points, if they are no numbers


class Surface(NamedTuple):
    name: str
    x: Axis
    y: Axis
    values: Floats  # (y, x): a number, or the place of a class; NaN where the conclusion is open
    classes: Sequence[str] = ()
    cases: Floats | None = None  # (3, cases): x, y and the true value of those within the axes
    sums: Floats | None = None  # (y, x), of a yes/no neuron: its boundary is where they pass 0

    @property
    def distinct(self) -> Floats:
        """The values that occur, in order."""
        return np.unique(self.values[np.isfinite(self.values)])


class Cell(NamedTuple):
    """A degree and, if it comes from a number, a small plot over `x`."""

    label: str
    level: Level
    x: Floats | None = None
    curve: Floats | None = None  # a set
    shaded: Floats | None = None  # as far as that holds
    stems: Sequence[tuple[float, float]] = ()  # single values, each with its strength
    mark: float | None = None  # the answer, or the defuzzified value


class Firing(NamedTuple):
    """One fuzzy rule at work."""

    number: int
    text: str
    operator: str  # that joins its cells
    cells: list[Cell | None]
    weight: float
    strength: float  # the weight included
    share: float | None  # the normalised strength, where an average is taken
    output: Cell


class Inference(NamedTuple):
    columns: list[str]  # empty where each cell names its own input
    name: str
    rows: list[Firing]
    result: list[Cell]  # the aggregate, or the leading options
    verdict: str
    working: list[str]  # how the verdict is computed


Panel = Inference | Graph | Branch | Weights | Track | Curves | Strips | Confusion | Surface


class Chart(NamedTuple):
    """Its panels are all of one type, but for `fit`."""

    title: str
    panels: Sequence[Panel]
    notes: Sequence[str] = ()
    language: str = "en"  # of its words, and so of those that a front end adds
