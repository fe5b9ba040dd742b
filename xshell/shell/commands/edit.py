"""Knowledge engineering at the prompt. Statements themselves are simply typed."""

import re
import tempfile
from pathlib import Path

import click

from xshell import engines
from xshell.errors import KnowledgeError, XshellError
from xshell.files import read_text
from xshell.i18n import _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.editing import retract, reweigh
from xshell.knowledge.reading import MAX_FILE_MB, read
from xshell.knowledge.spelling import quoted, unquoted
from xshell.knowledge.statements import FORMAT
from xshell.shell.arguments import encoding_option, force_option
from xshell.shell.command import command
from xshell.shell.results import Notice, Results, Text
from xshell.shell.session import Session
from xshell.text import counted


@command("Editing", "new Garden birds", rest="[TITLE]")
def new(session: Session, title: str) -> Results:
    """Start an empty knowledge base."""
    title_line = f"title {quoted(unquoted(title))}" if title else ""
    session.open(read(f"format {FORMAT}\n{title_line}"), None)
    session.is_consulting = session.must_announce = False
    yield Text(_("Type statements (`help language` shows them), then `consult` to try it and `save FILE`."))


@command("Editing", "load car-start", "load my.kb", prompt_only=True, completes="bases", aliases=("open",))
@click.argument("kb")
@encoding_option
def load(session: Session, kb: str, encoding: str | None) -> Results:
    """Open a knowledge base, by path or bundled name, and consult it."""
    session.load(kb, encoding)
    sizes = counted(len(session.kb.inputs), "question"), counted(len(session.kb.conclusions), "conclusion")
    yield Text((session.kb.title or session.name) + _(": ") + ", ".join(sizes), "heading")


@command("Editing", "save", "save my.kb", prompt_only=True, completes="files")
@click.argument("file", required=False)
@force_option
def save(session: Session, file: str | None, force: bool) -> Results:
    """Save the knowledge base, with its comments and order."""
    is_own = session.path and not session.bundled_name and session.path.suffix.lower() == ".kb"
    if file and file.lower().endswith(".json"):
        raise XshellError(f"`save` writes the knowledge base. For the answers, type `save-answers {file}`.")
    if not (file or is_own):
        raise XshellError("Name a file, as in `save my.kb`. Only a .kb file of your own is saved in place.")
    may_replace = force or (file is None and _is_file_unchanged(session))
    path = session.writable(file or str(session.path), may_replace, ".kb")
    session.save(path)
    yield Text(_("Saved {path}.", path=path))


def _is_file_unchanged(session: Session) -> bool:
    """Whether the file still holds what was loaded, so that saving loses no one else's work."""
    try:
        saved = session.version.saved
        return saved is not None and engines.load(str(session.path)).text == saved.text
    except XshellError:
        return False


@command(
    "Editing",
    "remove tail",
    "remove rule 3",
    "remove neuron plane",
    "remove ELSE IF points >= 5",
    rest="NAME | rule N | STATEMENT",
    completes="names",
)
def remove(session: Session, text: str) -> Results:
    """Remove a statement, or a name with all that defines it."""
    if not text:
        raise XshellError("Say what to remove: a name, `rule N`, or the start of a statement.")
    kb = retract(session.kb, text)
    lines = max(session.kb.text.count("\n") - kb.text.count("\n"), 1)
    session.revise(kb)
    yield Text(_("Removed {removed}. `undo` takes that back.", removed=counted(lines, "line")), "faint")


@command(
    "Editing",
    "weight bird +3.1 feathers",
    "weight bird -0.5 bias",
    "weight points 2 age >= 65",
    rest="NEURON WEIGHT CONDITION",
    completes="names",
)
def weight(session: Session, text: str) -> Results:
    """Set one weight of a neuron, or the points of one line of a score."""
    found = re.fullmatch(r'((?:"[^"]*"|\S+)(?:\s+is\s+(?:"[^"]*"|\S+))?)\s+([-+−]?[\d.].*\s.+)', text, re.I)
    if not found:
        raise XshellError(
            "Give a neuron or score, a weight and a condition, as in `weight bird +3.1 feathers`."
        )
    session.revise(reweigh(session.kb, found[1], found[2]))
    yield Text(_("Set. `undo` takes it back."), "hint")


@command("Editing", prompt_only=True)
def undo(session: Session) -> Results:
    """Take back the last edit, training or teaching."""
    session.undo()
    yield Text(_("Undone."), "faint")


@command("Editing", prompt_only=True)
def edit(session: Session) -> Results:
    """Edit in $EDITOR, then reload, keeping the answers.

    The editor works on a copy: `save` then writes the file. A copy that cannot be reloaded is kept.
    """
    session.frontend.files.target(session.name)  # refused where nothing may be written
    original = session.kb.text
    draft = session.drafts[original] = _kept_draft(session, original) or _new_draft(original)
    try:
        kb = _edited(session, draft)
        if kb.text != original:
            session.revise(kb)
        draft.unlink()
    finally:
        if _has_edits(draft, original):
            session.notify(_("Your edits are kept in {path}. `edit` goes on with them.", path=draft))
        else:
            draft.unlink(missing_ok=True)
    reloaded = _("Reloaded. `save` writes it; `undo` takes it back.")
    yield Text(_("Nothing has changed.") if kb.text == original else reloaded, "faint")


def _kept_draft(session: Session, original: str) -> Path | None:
    """The draft of an earlier `edit` that failed, if the user wants to go on with it."""
    draft = session.drafts.get(original)
    question = _("Go on with the edits in {path}?", path=draft)
    return draft if draft and _has_edits(draft, original) and session.frontend.confirm(question) else None


def _new_draft(text: str) -> Path:
    try:
        with tempfile.NamedTemporaryFile(suffix=".kb", prefix="xshell-draft-", delete=False) as file:
            file.write(text.encode())
    except OSError as error:
        raise XshellError(f"No draft can be written ({error.strerror}).") from error
    return Path(file.name)


def _has_edits(draft: Path, original: str) -> bool:
    return draft.is_file() and draft.read_bytes() != original.encode()


def _edited(session: Session, draft: Path) -> KnowledgeBase:
    while True:
        try:
            session.frontend.edit(draft)
            return read(read_text(draft, MAX_FILE_MB))
        except KnowledgeError as error:
            session.frontend.show(Notice(str(error), is_error=True))
            if not session.frontend.confirm(_("Edit it again?"), is_final=True):
                raise XshellError("The knowledge base is unchanged.") from error
