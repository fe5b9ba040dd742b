"""Learning a knowledge base from a table, refining one, and the single steps that a class works through."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from xshell import api
from xshell.files import write_file
from xshell.i18n import _
from xshell.progress import Trained
from xshell.shell.arguments import column_options, learning_options, output_option, reading_options
from xshell.shell.command import command
from xshell.shell.results import BLANK, Notice, Results, Text
from xshell.shell.session import Session, Version

OUTPUT = output_option("Where to save the knowledge base. Optional at the prompt.")


@command(
    "Learning",
    "learn vote -o vote.kb",
    "learn cases.csv -o my.kb --target diagnosis --ignore notes --weight urgent=20",
    completes="tables",
)
@click.argument("cases")
@column_options
@learning_options("learn")
@OUTPUT
@reading_options
def learn(
    session: Session, cases: str, like: str | None, output: str | None, force: bool, **options: Any
) -> Results:
    """Build a knowledge base from a table of cases.

    Options that name a column or a class may be repeated. Ctrl-C keeps the best weights so far.
    """
    path = _destination(session, output, force)
    old = session.read_kb(like) if like else None
    learned = session.watched(api.learn_result, session.table(cases), like=old, **options)
    yield from _adopt(session, learned, path, is_new=True)


@command(
    "Learning",
    "train cases.csv",
    "train cases.csv -o better.kb --weight urgent=20",
    "train xor --method classic --epochs 500",
    on_kb=True,
    completes="tables",
)
@click.argument("cases")
@learning_options("train")
@OUTPUT
@reading_options
def train(session: Session, cases: str, output: str | None, force: bool, **options: Any) -> Results:
    """Refine the weights and rules on a table of cases.

    Questions, advice, comments and intermediate names are kept. Ctrl-C keeps the best weights so far.

    The default method, backprop, changes as little as the cases call for. classic is the textbook's
    case-by-case rule; `step` shows one update of it. genetic trains step neurons as they are, with fewer
    questions as a second aim. hybrid is for Sugeno systems.
    """
    path = _destination(session, output, force)
    trained = session.watched(api.train_result, session.kb, session.table(cases), **options)
    yield from _adopt(session, trained, path)


@command("Learning", "network xor --hidden 2", "network iris --hidden 3,2 -o net.kb", completes="tables")
@click.argument("cases")
@column_options
@learning_options("network")
@OUTPUT
@reading_options
def network(session: Session, cases: str, output: str | None, force: bool, **options: Any) -> Results:
    """Make an untrained network with chosen layers, to fit a table.

    The table gives it its questions and conclusions. Its weights are random until `train` moves them.
    """
    path = _destination(session, output, force)
    made = api.network(session.table(cases), notify=session.notify, **options)
    yield from _adopt(session, made, path, is_new=True)


@command("Learning", "step xor", "step xor --row 3 --rate 0.1", on_kb=True, completes="tables")
@click.argument("cases")
@click.option(
    "--row", type=int, metavar="N", help="The case's row, as a spreadsheet numbers it; else the first."
)
@learning_options("step")
@reading_options
def step(session: Session, cases: str, **options: Any) -> Results:
    """Go through one update of a network's training.

    It shows each neuron's output, then its error, then every weight's change: by `train --method classic`
    for a neural network, by backpropagation for Mamdani rules, and by one hybrid epoch for Sugeno rules.
    On a terminal it waits for Enter between them. At the prompt the new weights are kept, so that another
    step can follow.
    """
    frontend = session.frontend
    trained = api.step(session.kb, session.table(cases), notify=session.notify, **options)
    tables = [stage for stage in trained.report if stage.rows]
    for stage in trained.report:
        yield stage
        if stage in tables[:-1] and frontend.is_interactive and frontend.is_screen:
            with suppress(EOFError):
                frontend.ask(_("Enter goes on") + " ")
        elif stage.rows:
            yield BLANK
    if session.in_dialogue:
        session.revise(trained.kb)
        yield Text(_("The new weights are loaded. `undo` takes the step back."), "hint")


def _destination(session: Session, output: str | None, force: bool) -> Path | None:
    """Where the result will be saved. Call it before the training starts."""
    if output is None and not session.in_dialogue:
        raise click.UsageError("Say where to save the knowledge base, as in -o my.kb.")
    return None if output is None else session.writable(output, force, ".kb")


def _adopt(session: Session, trained: Trained, path: Path | None, is_new: bool = False) -> Results:
    """Save a result to `path` if there is one, load it, and report.

    A new knowledge base inherits neither the file nor the answers of the one that is loaded.
    """
    if path:
        write_file(path, trained.kb.text)
    if is_new:
        session.consultation.restart()
        if session.has_unsaved_edits:
            yield Notice(
                _("The edits to {name} were not saved. `undo` goes back to them.", name=session.name)
            )
    unsaved = Version(trained.kb) if is_new else session.version._replace(kb=trained.kb)
    session.adopt(unsaved._replace(path=path, saved=trained.kb) if path else unsaved)
    session.trained = trained
    if trained.interrupted:
        yield Notice(_("Stopped by Ctrl-C. The best weights so far are kept."))
    for section in trained.report:
        yield from (section, BLANK) if section.rows else (section,)
    if path:
        yield Text(_("Saved {path}.", path=path), "good")
    if not session.in_dialogue:
        yield Text(_("Try it: xshell consult {path}", path=path), "faint")
    elif path:
        yield Text(_("`consult` tries it, and `undo` takes it back."), "hint")
    else:
        yield Text(_("`consult` tries it, `save FILE` keeps it, and `undo` takes it back."), "hint")
