"""What commands yield. Every string in a result is plain text, never markup."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from xshell.findings import Section

if TYPE_CHECKING:
    from xshell.charts.panels import Chart

Tone = Literal["plain", "heading", "good", "doubt", "faint", "hint"]  # a hint says what to type next
_NUMERIC = re.compile(r"[-+±]?[\d.,]+(e[-+]?\d+)?%?|[?·-]?")


class Text(NamedTuple):
    text: str
    tone: Tone = "plain"
    indent: int = 0


class Item(NamedTuple):
    """One entry of a list."""

    text: str
    mark: str = "-"
    indent: int = 0


class Notice(NamedTuple):
    """A message beside the results, for standard error."""

    text: str
    is_error: bool = False


class Code(NamedTuple):
    """Lines of the language or commands, which are never broken."""

    lines: Sequence[str]
    indent: int = 0


class Grid(NamedTuple):
    """A table. Where it is too wide, it is split into several, each with the first column."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def are_numeric(self) -> list[bool]:
        """For each column, whether it holds only figures."""
        return [all(_NUMERIC.fullmatch(row[n]) for row in self.rows) for n in range(len(self.columns))]


class Gauge(NamedTuple):
    """A figure with a bar, filled from `start` to `end` of its length; a negative one is shaded."""

    label: str
    figure: str
    end: float
    start: float = 0.0


class Gauges(NamedTuple):
    """Lines of a name, its gauges and a remark."""

    rows: tuple[tuple[str, tuple[Gauge, ...], str], ...]


class Plot(NamedTuple):
    """A chart as its panels, which each front end draws in its own way."""

    chart: "Chart"


class Data(NamedTuple):
    """Output for a program, such as JSON, written as it is."""

    text: str


Result = Text | Item | Notice | Code | Grid | Gauges | Plot | Section | Data
Results = Iterable[Result]
BLANK = Text("")


def texts(lines: Iterable[str], tone: Tone = "plain", indent: int = 0) -> list[Result]:
    return [Text(line, tone, indent) for line in lines]


def json_line(value: object) -> Data:
    return Data(json.dumps(value) + "\n")


def parts(section: Section) -> list[Result]:
    """A section as its heading, its table and its lines."""
    table = [Grid(section.columns, section.rows)] if section.rows else []
    lines = [Code(section.lines, indent=2)] if section.lines else []
    return [Text(section.heading, "heading" if table or lines else "plain"), *table, *lines]


def headed(heading: str, *results: Result) -> list[Result]:
    """Results under a blank line and a heading."""
    return [BLANK, Text(heading, "heading"), *results]
