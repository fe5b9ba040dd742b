"""The API's results as text and as HTML, in the words of the commands."""

import io
from collections.abc import Sequence
from html import escape

from rich.console import Console

from xshell.consultation import Consultation, Effects, Purpose, stated
from xshell.evaluation.coverage import Coverage
from xshell.evaluation.decide import Decision, Decisions, Score
from xshell.evaluation.diff import Diff
from xshell.evaluation.rule_extraction import RuleSet
from xshell.findings import Faults, Finding, Findings, Report, Section, Sections
from xshell.i18n import _, current_language, speaking
from xshell.knowledge.base import KnowledgeBase
from xshell.learning.compare import Comparison, Summary
from xshell.learning.teach.teach import Taught
from xshell.plain.words import with_chance
from xshell.progress import Trained
from xshell.shell import conclusions, views
from xshell.shell.commands import analyse, compare, decide, diff, explain
from xshell.shell.results import BLANK, Code, Grid, Item, Notice, Result, Results, Text, parts
from xshell.terminal.rendering import is_numeric, lines
from xshell.text import printable

WIDTH = 100  # of the text
MAX_HTML_ROWS = 200  # of one table or listing
LISTING_STYLE = "margin:.4em 1em;font-family:monospace;white-space:pre-wrap;word-break:normal"


def text(value: object) -> str:
    console = Console(file=io.StringIO(), width=WIDTH, force_jupyter=False)
    shown = (str(line) for result in _results(value) for line in lines(result, console, wrap=False))
    return "\n".join(shown).strip("\n")


def html(value: object) -> str:
    """The classes keep MathJax from reading a pair of dollar signs as a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_element, _results(value)))}</div>'


def _results(value: object) -> Results:
    match value:
        case KnowledgeBase():
            yield from analyse.outline_results(value, "A knowledge base")
        case Consultation():
            with speaking(value.kb.settings.get("language", current_language.get())):
                shown = list(_consultation(value))
            yield from shown
        case Finding():
            note = f": {value.note}" if value.note else ""
            yield Text(with_chance(value, stated(value)) + note)
        case Findings():
            yield from (result for finding in value.values() for result in _results(finding))
        case Section():
            yield value
        case Sections() | Report():
            for section in value:
                yield from (section, BLANK) if section.rows or section.lines else (section,)
        case Trained() | Taught():
            yield from _results(Sections(value.report))
        case Purpose():
            yield from explain.purpose_results(value)
        case Effects():
            yield explain.effect_grid(value)
        case Faults():
            yield from analyse.fault_results(value)
        case RuleSet():
            yield from analyse.rule_results(value)
        case Decision():
            yield Text(f"row {value.row}: {decide.decision_text(value)}")
            yield Code([*filter(None, value.reasons.values())], indent=2)
        case Decisions():
            rows = ((str(decision.row), decide.decision_text(decision)) for decision in value)
            yield Section.table("Decisions", ("row", "conclusions"), rows, decide.MAX_ROWS)
        case Score():
            yield from decide.score_results(value)
        case Coverage():
            yield from decide.coverage_results(value)
        case Diff():
            yield from diff.diff_results(value)
        case Comparison():
            yield from compare.comparison_results(value)
        case Summary():
            yield from compare.comparison_results(value.comparison)


def _consultation(consultation: Consultation) -> Results:
    """The answers so far, and then the next question or the conclusions."""
    is_plain = consultation.kb.settings.get("style") == "plain"
    if consultation.answers:
        yield from (views.answers(consultation, is_plain), BLANK)
    if ask := consultation.question:
        yield from views.question(consultation, ask, is_plain)
    else:
        yield from conclusions.ending(consultation, is_plain)


def _element(result: Result) -> str:
    match result:
        case Text(words, tone, indent) if words:
            bold = ";font-weight:bold" if tone in ("heading", "good", "doubt") else ""
            return f'<p style="margin:.4em 0 .4em {indent / 2:g}em{bold}">{_safe(words)}</p>'
        case Item(words, mark, indent):
            return _element(Text(f"{mark} {words}", indent=indent))
        case Notice(words):
            return _element(Text(words))
        case Code(texts) if texts:
            listing = "\n".join(map(_safe, texts[:MAX_HTML_ROWS]))
            return f'<pre style="{LISTING_STYLE}">{listing}</pre>{_rest(texts)}'
        case Grid(columns, rows):
            sides = ["right" if is_numeric(result, place) else "left" for place in range(len(columns))]
            head = f"<thead>{_row('th', columns, sides)}</thead>" if any(columns) else ""
            body = "".join(_row("td", row, sides) for row in rows[:MAX_HTML_ROWS])
            return f'<table style="margin-left:0">{head}<tbody>{body}</tbody></table>{_rest(rows)}'
        case Section():
            return "".join(map(_element, parts(result)))
    return ""


def _row(tag: str, cells: Sequence[str], sides: Sequence[str]) -> str:
    pairs = zip(cells, sides, strict=True)
    styled = (
        f'<{tag} style="text-align:{side};white-space:pre-wrap">{_safe(c)}</{tag}>' for c, side in pairs
    )
    return f"<tr>{''.join(styled)}</tr>"


def _rest(rows: Sequence[object]) -> str:
    count = len(rows) - MAX_HTML_ROWS
    return _element(Text(_("… and {count} more; `print` shows them all.", count=count))) if count > 0 else ""


def _safe(words: str) -> str:
    return escape(printable(words))
