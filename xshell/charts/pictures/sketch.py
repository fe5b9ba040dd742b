"""A drawing as plain shapes and text, which matplotlib or a page's SVG can show. y grows downwards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.figure import SubFigure
from matplotlib.patches import Polygon
from numpy.typing import ArrayLike

from xshell.arrays import Floats
from xshell.charts.pictures.style import HALO, INK, text_width
from xshell.charts.words import short

MARGIN = 4  # around a sketch, for the strokes on its edge
ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}
Anchor = Literal["start", "middle", "end"]


class Pen(NamedTuple):
    stroke: str = "none"
    width: float = 1
    fill: str = "none"
    dashes: tuple[float, ...] = ()  # the lengths of a dash and of a gap
    opacity: float = 1


class Label(NamedTuple):
    x: float
    y: float  # of its middle
    text: str
    size: float
    colour: str = INK
    anchor: Anchor = "start"
    is_bold: bool = False
    key: str = ""  # names it in a page
    has_halo: bool = False  # so that it can be read over a line


@dataclass
class Sketch:
    width: float
    height: float
    shapes: list[tuple[Floats, Pen]] = field(default_factory=list)  # each (points, 2)
    labels: list[Label] = field(default_factory=list)

    def paths(self) -> Iterator[tuple[str, Pen]]:
        return ((svg_points(points), pen) for points, pen in self.shapes)

    def add(self, points: ArrayLike, pen: Pen) -> None:
        self.shapes.append((np.asarray(points), pen))

    def line(self, points: ArrayLike, colour: str, width: float, is_dashed: bool = False) -> None:
        self.add(points, Pen(colour, width, dashes=(7, 5) if is_dashed else ()))

    def area(self, points: Floats, colour: str) -> None:
        self.add(points, Pen(fill=colour))

    def write(
        self,
        at: tuple[float, float],
        text: str,
        size: float = 20,
        colour: str = INK,
        anchor: Anchor = "start",
        is_bold: bool = False,
        room: float = np.inf,
        key: str = "",
    ) -> None:
        """Text that is wider than its `room` is set smaller, and then loses its middle."""
        text = short(text, 120)
        if room < size * len(text) and (excess := text_width(text, size, is_bold) / room) > 1:
            shrink = min(excess, 1.25)
            size, text = size / shrink, short(text, int(len(text) * shrink / excess))
        self.labels.append(Label(*at, text, size, colour, anchor, is_bold, key))


class Frame(NamedTuple):
    """A rectangle of a sketch, and the ranges of x and y that it shows."""

    left: float
    top: float
    width: float
    height: float
    across: Sequence[float] = (0, 1)
    up: Sequence[float] = (0, 1)

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def outline(self) -> Floats:
        return self.under(self.across, self.up[1])

    def at(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """Values as points of the sketch, (points, 2), kept within the rectangle."""
        right = np.interp(np.asarray(x, float), self.across, (self.left, self.left + self.width))
        down = np.interp(np.asarray(y, float), self.up, (self.bottom, self.top))
        return np.column_stack(np.broadcast_arrays(right, down))

    def under(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """The outline of the area under a curve."""
        curve = self.at(x, y)
        return np.vstack([curve, [(end, self.bottom) for end in curve[[-1, 0], 0]]])


def svg_points(points: Floats) -> str:
    return ("%.1f,%.1f " * len(points)) % tuple(points.ravel().tolist())


def draw(part: SubFigure, sketch: Sketch) -> tuple[float, float]:
    """Draw with matplotlib. Returns the size in inches at which a unit of the sketch is a point."""
    axes = part.subplots()
    for points, (stroke, width, fill, dashes, opacity) in sketch.shapes:
        shape = Polygon(points, closed=False, ec=stroke, lw=width, fc=fill, alpha=opacity)
        axes.add_artist(shape).set(ls=(0, [dash / width for dash in dashes]))  # which it scales by the width
    for x, y, text, size, colour, anchor, is_bold, _, has_halo in sketch.labels:
        label = axes.text(x, y, text, size=size, color=colour, ha=ALIGNMENTS[anchor], va="center_baseline")
        label.set(weight="bold" if is_bold else "normal", bbox=HALO if has_halo else None)
    axes.set(xlim=(-MARGIN, sketch.width + MARGIN), ylim=(sketch.height + MARGIN, -MARGIN))
    axes.set_axis_off()
    axes.set_position((0, 0, 1, 1))  # which also keeps the layout engine from scaling it
    return (sketch.width + 2 * MARGIN) / 72, (sketch.height + 2 * MARGIN) / 72
