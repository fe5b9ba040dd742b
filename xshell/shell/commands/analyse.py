"""Looking at a knowledge base: its parts, its faults, its minimal rules, and its export to other programs."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from xshell import api
from xshell.errors import KnowledgeError, XshellError
from xshell.files import bundled, write_file
from xshell.findings import Fault
from xshell.i18n import _, current_language, speaking
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.statements import Setting
from xshell.knowledge.writing import write_statements
from xshell.shell.arguments import output_option, reading_options
from xshell.shell.command import command
from xshell.shell.results import BLANK, Code, Grid, Notice, Results, Text
from xshell.shell.session import Session
from xshell.text import counted, listed

if TYPE_CHECKING:
    from xshell.evaluation.rule_extraction import RuleSet


@command("Analysing", "show", "show --name bird", "show --source", on_kb=True, completes="names")
@click.option("--name", metavar="NAME", help="Show only what this name depends on.")
@click.option("--source", is_flag=True, help="Print the text of the knowledge base.")
def show(session: Session, name: str | None, source: bool) -> Results:
    """Show the questions, layers, weights and rules."""
    if source:
        yield Code(session.kb.text.splitlines())
    else:
        yield from outline_results(session.kb, session.name, name)


def outline_results(kb: KnowledgeBase, source: str, name: str | None = None) -> Results:
    sections = api.show(kb, name)
    yield Text(kb.title or source, "heading")
    yield from (Text(setting.value, "faint") for setting in kb.every(Setting) if setting.key == "source")
    for section in sections:
        yield from (BLANK, section)


@command("Analysing", on_kb=True)
def check(session: Session) -> Results:
    """Run the examples, and find unused inputs, unreachable conclusions and faulty rules."""
    faults = api.check(session.kb)
    session.has_failed = any(fault.is_error for fault in faults)
    yield from fault_results(faults, session.name)


def fault_results(faults: list[Fault], source: str = "") -> Results:
    for line, message, is_error in faults:
        place = ", ".join(filter(None, [source, _("line {line}", line=line) if line else ""]))
        words = _(": ").join(filter(None, [place, _("error") if is_error else _("warning"), message]))
        yield Text(words, "doubt" if is_error else "plain")
    errors = sum(fault.is_error for fault in faults)
    counts = f"{counted(errors, 'error')}, {counted(len(faults) - errors, 'warning')}."
    yield Text(counts if faults else _("No faults found."))


@command(
    "Analysing",
    "rules --goal bird",
    "rules --cases cases.csv -o rules.kb",
    on_kb=True,
    completes="conclusions",
)
@click.option("--goal", metavar="C", multiple=True, help="Only this conclusion, or this option.")
@click.option("--cases", metavar="CASES", help="Only a few rules that cover these cases.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="At most N rules a value; 200 by default.")
@output_option("Write the rules as a knowledge base.")
@reading_options
def rules(session: Session, cases: str | None, output: str | None, force: bool, **options: Any) -> Results:
    """List the minimal rules, shortest first."""
    path = output and session.writable(output, force, ".kb")
    table = session.table(cases) if cases else None
    with speaking("en" if path else current_language.get()):  # the rules' comments are saved with them
        found = session.watched(api.rules_result, session.kb, cases=table, **options)
    yield from rule_results(found)
    if path:
        write_file(path, found.kb.text)
        whole = _("Wrote the whole system to {path}, since its rules need their sets.", path=path)
        yield Notice(_("Wrote {path}.", path=path) if session.kb.model == "neural" else whole)


def rule_results(found: "RuleSet") -> Results:
    is_french = current_language.get() == "fr"
    shown = (replace(statement, is_french=is_french) for statement in found.statements)
    yield Code(write_statements(shown).splitlines())
    if found.summary:
        yield Code((found.summary,))
    yield from map(Notice, found.notices)


@command("The shell", name="list")
def list_bundled(session: Session) -> Results:
    """List the bundled knowledge bases and tables."""
    bases = {name: api.load(path) for name, path in bundled(".kb").items()}
    rows = [(name, kb.model, str(len(kb.inputs)), kb.title) for name, kb in bases.items()]
    yield Grid((_("knowledge base"), _("model"), _("questions"), _("title")), rows)
    yield BLANK
    yield Text(_("Tables: {value}.", value=", ".join(bundled(".csv"))))


@command(
    "Analysing",
    "export -o rules.clp",
    "export -o network.dot",
    "export -o x.fis",
    on_kb=True,
    completes="files",
)
@output_option("The file to write: .clp, .dot, .fis or .kb.", required=True)
def export(session: Session, output: str, force: bool) -> Results:
    """Export to CLIPS, Graphviz or MATLAB, or convert a .fis file to a .kb.

    The suffix picks the format: .clp for CLIPS, .dot for Graphviz, .fis for MATLAB's fuzzy systems.
    """
    from xshell.exchange.formats import WRITERS

    suffix = Path(output).suffix.lower()
    if suffix not in WRITERS:
        hint = " `plot` draws pictures." if suffix in (".png", ".svg", ".pdf") else ""
        raise XshellError(f"{output}: the name must end in {listed(WRITERS, 'or')}.{hint}")
    try:
        text = api.export(session.kb, suffix, notify=session.notify)
    except KnowledgeError as error:
        raise KnowledgeError(error.problems, session.name) from error
    path = session.writable(output, force)
    write_file(path, text)
    yield Text(_("Wrote {path}.", path=path))
