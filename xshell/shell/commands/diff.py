"""Comparing two versions of a knowledge base."""

from collections.abc import Iterator, Sized
from typing import TYPE_CHECKING, Any

import click

from xshell import api
from xshell.knowledge.answers import write_answer
from xshell.shell.arguments import json_option, reading_options
from xshell.shell.command import command
from xshell.shell.results import Code, Grid, Results, Text, headed, json_line, texts
from xshell.shell.session import Session
from xshell.text import counted, listed

if TYPE_CHECKING:
    from xshell.evaluation.changes import Change
    from xshell.evaluation.diff import Diff

MAX_CHANGES = 40
MAX_EXAMPLES = 10
MAX_FLIPS = 20


@command("Analysing", "diff old.kb new.kb", "diff old.kb new.kb --cases cases.csv", completes="files")
@click.argument("old")
@click.argument("new")
@click.option("--cases", metavar="CASES", help="List the rows whose verdicts change.")
@json_option
@reading_options
def diff(session: Session, old: str, new: str, cases: str | None, as_json: bool, **reading: Any) -> Results:
    """Show what changed between two versions, and whether any verdict did.

    It proves that none did, or gives answers on which they differ. The exit status is 0 only with that proof.
    """
    before, after = session.read_kb(old), session.read_kb(new)
    table = session.table(cases) if cases else None
    found = api.diff(before, after, table, notify=session.notify, **reading)
    session.has_failed = not found.same
    yield from [json_line(found.summary())] if as_json else diff_results(found)


def diff_results(found: "Diff") -> Results:
    if found.changes:
        yield Text(counted(len(found.changes), "change") + _cut(found.changes, MAX_CHANGES), "heading")
        yield Code([line for change in found.changes[:MAX_CHANGES] for line in _lines(change)], indent=2)
    else:
        yield Text("No statement has changed.", "heading")
    yield from _verdicts(found)
    if found.flips:
        rows = [(str(f.row), f.conclusion, str(f.old), str(f.new)) for f in found.flips[:MAX_FLIPS]]
        count = counted(len({flip.row for flip in found.flips}), "row")
        heading = f"Verdicts change in {count}{_cut(found.flips, MAX_FLIPS)}"
        yield from headed(heading, Grid(("row", "conclusion", "old", "new"), rows))
    elif found.flips is not None:
        yield from headed("No row's verdicts change.")


def _cut(parts: Sized, most: int) -> str:
    return f" (the first {most}; --json has all)" if len(parts) > most else ""


def _lines(change: "Change") -> Iterator[str]:
    place = f"{'old ' if change.kind == 'removed' else ''}line {change.line}"
    yield f"# {place}{change.within and f', in {change.within}'}: {change.kind}"
    if change.old and change.old != change.new:  # they are equal where only a block's rows differ
        yield f"- {change.old}"
    if change.new:
        yield f"{'+' if change.kind != 'moved' and change.old != change.new else ' '} {change.new}"


def _verdicts(found: "Diff") -> Results:
    if found.same:
        yield from headed("The verdicts are the same, whatever the answers (proved).")
    elif found.examples:
        yield from headed(f"The verdicts differ{_cut(found.examples, MAX_EXAMPLES)}.")
    for example in found.examples[:MAX_EXAMPLES]:
        given = "; ".join(f"{name} = {write_answer(answer)}" for name, answer in example.answers.items())
        yield Text(given or "With no answer at all", indent=2)
        yield Text(f"{example.conclusion}: {example.old} -> {example.new}", indent=4)
    if names := listed(found.undecided):
        yield from headed(
            f"Undecided for {names}: the search found no difference, and no proof that there is none."
        )
    yield from texts(found.notes, "doubt")
