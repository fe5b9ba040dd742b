"""The API's results as text and as HTML, in the words of the commands."""

import io

from rich.console import Console

from xshell.consultation import Consultation, Effects, Purpose, stated
from xshell.evaluation.coverage import Coverage
from xshell.evaluation.decide import Decision, Decisions
from xshell.evaluation.diff import Diff
from xshell.evaluation.rule_extraction import RuleSet
from xshell.evaluation.score import Score
from xshell.findings import Faults, Finding, Findings, Report, Section, Sections
from xshell.i18n import _, current_language, speaking
from xshell.knowledge.base import KnowledgeBase
from xshell.learning.compare import Comparison, Summary
from xshell.learning.teach.teach import Taught
from xshell.plain.words import with_chance
from xshell.progress import Trained
from xshell.shell import conclusions, views
from xshell.shell.commands import analyse, compare, decide, diff, explain
from xshell.shell.html import Html
from xshell.shell.results import BLANK, Code, Grid, Results, Text, parts
from xshell.terminal.rendering import lines

WIDTH = 100  # of the text
MAX_HTML_ROWS = 200  # of one table or listing
STYLES = {  # inline, since a notebook that is not trusted drops style sheets
    "p": "margin:.4em 0",
    "pre": "margin:.4em 1em;font-family:monospace;white-space:pre-wrap;word-break:normal",
    "table": "margin-left:0",
    "text": "text-align:left;white-space:pre-wrap",
    "figure": "text-align:right",
    **dict.fromkeys(("heading", "good", "doubt"), "font-weight:bold"),
    **{f"indent-{spaces}": f"margin-left:{spaces / 2}em" for spaces in (2, 3, 4)},
}


def text(value: object) -> str:
    console = Console(file=io.StringIO(), width=WIDTH, force_jupyter=False)
    shown = (str(line) for result in _results(value) for line in lines(result, console, wrap=False))
    return "\n".join(shown).strip("\n")


def html(value: object) -> str:
    """The classes keep MathJax from reading a pair of dollar signs as a formula."""
    elements = map(Html(styles=STYLES).element, _truncated(_results(value)))
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(elements)}</div>'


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


def _truncated(results: Results) -> Results:
    """The same results, with long tables and listings cut short."""
    for result in results:
        match result:
            case Section():
                yield from _truncated(parts(result))
            case Grid(columns, rows) if len(rows) > MAX_HTML_ROWS:
                yield from (Grid(columns, rows[:MAX_HTML_ROWS]), _rest(len(rows)))
            case Code(texts) if len(texts) > MAX_HTML_ROWS:
                yield from (Code(texts[:MAX_HTML_ROWS]), _rest(len(texts)))
            case _:
                yield result


def _rest(total: int) -> Text:
    return Text(_("… and {count} more; `print` shows them all.", count=total - MAX_HTML_ROWS))
