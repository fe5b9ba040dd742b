"""Charts as results for a terminal or a pipe. Colour only ever repeats what a symbol already says."""

from collections.abc import Callable, Iterator
from typing import Any

from rich.text import Text as Styled

from xshell.charts import panels
from xshell.i18n import speaking
from xshell.shell.results import Result, Text
from xshell.terminal.charts import bars, curves, maps, outlines
from xshell.terminal.rendering import Drawing, Drawn

MIN_WIDTH, MAX_WIDTH = 40, 110
# Each takes a panel and a width. It yields results, and lines that are printable and fit that width.
DRAWERS: dict[type, Callable[[Any, int], Iterator[Result | Styled]]] = {
    panels.Graph: outlines.graph,
    panels.Branch: outlines.tree,
    panels.Inference: bars.inference,
    panels.Track: bars.track,
    panels.Strips: bars.strips,
    panels.Confusion: bars.confusion,
    panels.Weights: maps.weights,
    panels.Surface: maps.surface,
    panels.Curves: curves.curves,
}


def results(chart: panels.Chart, width: int) -> Iterator[Drawn]:
    yield Text(chart.title, "heading")
    for panel in chart.panels:
        with speaking(chart.language):
            pieces = [Text(""), *DRAWERS[type(panel)](panel, min(max(width - 1, MIN_WIDTH), MAX_WIDTH))]
        yield from (Drawing((piece,)) if isinstance(piece, Styled) else piece for piece in pieces)
    yield from (Text(note, "faint") for note in chart.notes)
