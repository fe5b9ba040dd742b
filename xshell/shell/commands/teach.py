"""Correcting a consultation's conclusion, so that the knowledge base learns the case."""

from collections.abc import Sequence
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

import click

from xshell import api
from xshell.cases.reading import Reading
from xshell.errors import XshellError
from xshell.files import bundled, write_file
from xshell.i18n import _
from xshell.knowledge.answers import Answer, Answers, write_answer
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.spelling import fold, quoted
from xshell.knowledge.statements import Ask
from xshell.shell.arguments import reading_options
from xshell.shell.command import command
from xshell.shell.dialogue import perform, question, take_answer
from xshell.shell.results import BLANK, Results, Text
from xshell.shell.session import Session
from xshell.shell.views import claim
from xshell.text import listed


@command(
    "Learning",
    "teach plane",
    "teach margin=-5",
    "teach not bird",
    "teach kind is jet --append cases.csv",
    prompt_only=True,
    completes="conclusions",
)
@click.argument("conclusion", nargs=-1, required=True)
@click.option("--cases", metavar="CASES", help="Known cases, whose conclusions should stay right.")
@click.option("--append", metavar="FILE", help="Add the case to this CSV table, whose rows are known cases.")
@reading_options
def teach(
    session: Session, conclusion: tuple[str, ...], cases: str | None, append: str | None, **reading: Any
) -> Results:
    """Give the right conclusion, and have it learned at once.

    It asks what more it needs, makes the smallest change that it can, and says which known cases that
    changes. A yes/no conclusion takes the place of those that were reached; `teach a, b` keeps both.
    """
    said = _conclusions(session.kb, conclusion)
    verdicts = session.consultation.corrections(said)
    path = session.writable(append, force=True) if append else None
    if path:
        # A table that cannot take the case is refused before any question.
        _with_row(session, path, {**session.consultation.answers, **verdicts}, reading)
    known = path if path and path.exists() else bundled(".csv").get(session.bundled_name)
    source = session.table(cases) if cases else known
    version, ask = session.version, partial(_ask, session)
    taught = api.teach(
        session.consultation, said, ask, source, lessons=version.taught, notify=session.notify, **reading
    )
    session.adopt(version._replace(kb=taught.kb, taught=taught.lessons))
    yield Text(_("Learned: {names}.", names=listed(starmap(claim, verdicts.items()))), "good")
    yield from taught.report
    if path:
        lesson = taught.lessons[-1]
        write_file(path, _with_row(session, path, {**lesson.answers, **lesson.verdicts}, reading))
        yield Text(_("Added the case to {path}.", path=path))
        yield Text(_("`save` keeps the change. `undo` takes it back, but not the row."), "hint")
    else:
        hint = _(
            "`save` keeps the change and `undo` takes it back. The case itself is known until you "
            "leave; `teach … --append FILE` adds it to a table."
        )
        yield Text(hint, "hint")


def _conclusions(kb: KnowledgeBase, words: Sequence[str]) -> list[str]:
    """The conclusions that were typed: one name or option as a whole, else those between commas."""
    text = " ".join(words)
    if any(fold(text) in map(fold, [v.name, *v.options]) for v in kb.conclusions.values()):
        return [text]
    parts: list[list[str]] = [[]]
    for word in words:
        bare = word.removesuffix(",")
        parts[-1].append(quoted(bare) if " " in bare and "=" not in bare else bare)  # as it was typed
        if bare != word:
            parts.append([])
    return [" ".join(part) for part in parts if part]


def _ask(session: Session, ask: Ask) -> Answer:
    """Ask until the answer is valid. A script gets one try."""
    frontend = session.frontend
    while ask.name not in session.consultation.answers:
        perform(session, [BLANK, *question(session, ask)])
        is_taken = perform(session, take_answer(session, ask, frontend.ask("teach> ")))
        if not is_taken and not frontend.is_interactive:
            raise XshellError(_("Nothing was learned, because {name} was not answered.", name=ask.name))
    return session.consultation.answers[ask.name]


def _with_row(session: Session, path: Path, case: Answers, reading: dict[str, Any]) -> bytes | str:
    from xshell.cases.writing import appended, csv_text

    cells = {name: "" if answer is None else write_answer(answer) for name, answer in case.items()}
    if path.exists():
        return appended(path, cells, Reading(**reading))
    if path.suffix.lower() != ".csv":
        raise XshellError(f"A new table is written as .csv, and {path} is not.")
    header = [*session.kb.inputs, *session.kb.conclusions]
    return csv_text(header, [[cells.get(name, "") for name in header]])
