"""Charts as PNG or SVG, drawn by matplotlib. No window is ever opened."""

import io
import math
import warnings
from base64 import b64encode
from collections.abc import Sequence
from contextlib import AbstractContextManager
from textwrap import wrap
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure, SubFigure

from xshell.charts import panels
from xshell.charts.pictures import curves, diagrams, maps, rule_viewer, sketch, style, training
from xshell.charts.words import short
from xshell.i18n import speaking
from xshell.text import printable

DPI = 110
NOTEBOOK_DPI = 72
INSET = 0.05  # inches
GAP = 0.15  # inches, under the title and above the notes


class Picture(NamedTuple):
    content: bytes
    lacks_letters: bool  # whether no font had some character


def _own_style() -> AbstractContextManager[None]:
    """The user's own matplotlib settings play no part."""
    return matplotlib.style.context(["default", style.settings()])


class ChartFigure(Figure):
    """A figure that keeps its style, title and notes when it is saved or shown in a notebook."""

    def savefig(self, fname: Any, **keywords: Any) -> None:
        with _own_style():
            super().savefig(fname, **{"dpi": DPI, "bbox_inches": "tight", "pad_inches": 0.25, **keywords})

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        """It needs no pyplot, and comes before the formatter that pyplot gives IPython."""
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=NOTEBOOK_DPI)
        return {"image/png": b64encode(file.getvalue()).decode(), "text/plain": self.get_label()}


def picture(chart: panels.Chart, form: str) -> Picture:
    file = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        metadata = {"Date": None, "Creator": None} if form == "svg" else {"Software": None}
        drawn(chart).savefig(file, format=form, metadata=metadata)
    return Picture(file.getvalue(), form == "png" and any("Glyph" in str(w.message) for w in caught))


def drawn(chart: panels.Chart) -> Figure:
    with _own_style():
        figure = ChartFigure(layout="constrained")
        figure.set_label(printable(chart.title))
        with speaking(chart.language):
            _fill(figure, chart)
    return figure


def _fill(figure: Figure, chart: panels.Chart) -> None:
    count = len(chart.panels)
    columns = count if count <= 3 else 2 if count == 4 else 3
    rows = math.ceil(count / columns)
    parts = figure.subfigures(rows, columns, squeeze=False).flat
    sizes = [_draw(part, panel, chart.panels) for part, panel in zip(parts, chart.panels, strict=False)]
    width, height = columns * max(w for w, _ in sizes), rows * max(h for _, h in sizes)
    figure.set_size_inches(width, height)
    # Above and below the figure, which is widened to hold them as it is saved.
    title, left, gap = short(chart.title, max(60, int(width * 6))), INSET / width, GAP / height
    figure.text(left, 1 + gap, title, size=style.SIZE + 6, weight="bold", va="bottom")
    lines = [line for note in chart.notes for line in wrap(printable(note), max(60, int(width * 9.5)))]
    figure.text(left, -gap, "\n".join(lines), size=style.SIZE - 1, color=style.FAINT, va="top")


def _draw(part: SubFigure, panel: panels.Panel, among: Sequence[panels.Panel]) -> tuple[float, float]:
    """Draw a panel. Returns the inches that it needs, among the chart's others."""
    match panel:
        case panels.Graph():
            return sketch.draw(part, diagrams.network(panel))
        case panels.Branch():
            return sketch.draw(part, diagrams.tree(panel))
        case panels.Inference():
            return sketch.draw(part, rule_viewer.RuleViewer(panel).sketch)
        case panels.Strips():
            return sketch.draw(part, training.strips(panel))
        case panels.Weights():
            tallest = max(len(other.values) for other in among if isinstance(other, panels.Weights))
            return maps.weights(part, panel, tallest)
        case panels.Confusion():
            return maps.confusion(part, panel, len(among))
        case panels.Surface():
            return maps.surface(part, panel)
        case panels.Track():
            return curves.track(part, panel, len(among))
        case panels.Curves():
            return curves.curves(part, panel, len(among))
