"""What the shell holds between commands: a knowledge base, its edits, and a consultation."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from xshell import engines
from xshell.consultation import Consultation
from xshell.errors import XshellError
from xshell.files import as_kb_file, is_bundled, locate, refuse_unwritable, write_file
from xshell.i18n import _
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.editing import without_stale_figures
from xshell.progress import Trained
from xshell.shell.frontend import Frontend
from xshell.shell.results import Notice
from xshell.text import listed

if TYPE_CHECKING:
    from xshell.learning.teach.teach import Lesson

T = TypeVar("T")


class Version(NamedTuple):
    """A knowledge base, the file that it belongs to, and what that file holds."""

    kb: KnowledgeBase
    path: Path | None = None
    saved: KnowledgeBase | None = None
    taught: "tuple[Lesson, ...]" = ()  # the cases of `teach`, which are never saved with it


class Session:
    def __init__(self, frontend: Frontend) -> None:
        self.frontend = frontend
        self.in_dialogue = False  # else it runs one command and ends
        self.version = Version(KnowledgeBase(), saved=KnowledgeBase())
        self.earlier: list[Version] = []  # for `undo`
        self.consultation = Consultation(self.kb)
        self.trained: Trained | None = None  # the last training, for its charts
        self.drafts: dict[str, Path] = {}  # files whose edits were not loaded, by their original text
        # What the user chose. With None, the knowledge base's style and language decide.
        self.is_tracing: bool | None = None
        self.wants_plain: bool | None = None
        self.wanted_language: str | None = None
        self.is_consulting = True  # off while editing, so that questions do not interrupt
        self.must_announce = False  # whether the consultation has changed since it was last shown
        self.has_failed = False  # for the exit status of a command that otherwise ran to its end

    @property
    def kb(self) -> KnowledgeBase:
        return self.version.kb

    @property
    def path(self) -> Path | None:
        return self.version.path

    @property
    def bundled_name(self) -> str:
        """Empty unless the knowledge base is a bundled one."""
        return self.path.stem if self.path and is_bundled(self.path) else ""

    @property
    def name(self) -> str:
        return self.bundled_name or str(self.path or self.kb.title or "the new knowledge base")

    @property
    def is_plain(self) -> bool:
        return self.kb.settings.get("style") == "plain" if self.wants_plain is None else self.wants_plain

    @property
    def shows_trace(self) -> bool:
        return not self.is_plain if self.is_tracing is None else self.is_tracing

    @property
    def language(self) -> str:
        """A knowledge base's own language is for the dialogue, and not for a command that a program runs."""
        return self.wanted_language or (self.kb.settings.get("language", "en") if self.in_dialogue else "en")

    @property
    def has_unsaved_edits(self) -> bool:
        saved = self.version.saved
        return saved is not self.kb and (saved is None or saved.text != self.kb.text)

    def notify(self, notice: str) -> None:
        self.frontend.show(Notice(notice))

    def watched(self, work: Callable[..., T], /, *args: Any, **keywords: Any) -> T:
        """Call a long function of the API, and show its progress and notices meanwhile."""
        with self.frontend.progress() as watch:
            return work(*args, watch=watch, notify=self.notify, **keywords)

    def may_drop_edits(self) -> bool:
        question = _("The edits to {name} are not saved. Drop them?", name=self.name)
        return not self.has_unsaved_edits or self.frontend.confirm(question, is_final=True)

    def load(self, name: str, encoding: str | None = None) -> None:
        source = self.frontend.files.source(name, ".kb")
        self.open(engines.load(source, encoding), locate(source, ".kb"))

    def read_kb(self, name: str) -> KnowledgeBase:
        """Another knowledge base, which does not replace the loaded one."""
        return engines.load(self.frontend.files.source(name, ".kb"))

    def table(self, name: str) -> str:
        """The name or path under which to read a table of cases."""
        return self.frontend.files.source(name, ".csv")

    def open(self, kb: KnowledgeBase, path: Path | None) -> None:
        """Start again on a knowledge base that has no unsaved edits."""
        consultation = Consultation(kb)
        if not self.may_drop_edits():
            raise XshellError(_("The edits are still loaded. `save` writes them."))
        self.version, self.earlier = Version(kb, path, kb), []
        self.consult(consultation)

    def consult(self, consultation: Consultation | None = None) -> None:
        """Have the dialogue show where the consultation, or a new one, now stands."""
        self.consultation = consultation or self.consultation
        self.is_consulting = self.must_announce = True

    def revise(self, kb: KnowledgeBase) -> None:
        """Apply an edit. It keeps the answers and can be undone."""
        self.adopt(self.version._replace(kb=without_stale_figures(self.kb, kb)))

    def adopt(self, version: Version) -> None:
        """Move on to another knowledge base or file, in a way that can be undone."""
        current = self.version
        self._carry(version)
        self.earlier.append(current)

    def undo(self) -> None:
        if not self.earlier:
            raise XshellError(_("There is no edit to undo. `back` takes back an answer."))
        earlier = self.earlier.pop()
        self._carry(earlier._replace(saved=self.version.saved) if earlier.path == self.path else earlier)

    def _carry(self, version: Version) -> None:
        answered = self.consultation.answers
        backend = self.consultation.backend if version.kb.model == self.kb.model else None
        self.consultation, self.version = self.consultation.carried_to(version.kb, backend), version
        kept = self.consultation.answers
        self.is_consulting = self.must_announce = bool(kept)
        if lost := [name for name in answered if name not in kept]:
            self.notify(_("The answers to {names} no longer fit, and are dropped.", names=listed(lost)))

    def writable(self, name: str, force: bool, *suffixes: str) -> Path:
        """The path to write to, once it is clear that no file will be lost. Call it before any long work.

        If `suffixes` are given, the name must end in one of them. A name with none gets the first.
        """
        path = self.frontend.files.target(name)
        is_folder = os.path.basename(name) in ("", os.curdir, os.pardir)  # as `out/` is, even if it is new
        if suffixes and not is_folder and not re.search(r".\.\w+$", path.name):
            path = Path(f"{path}{suffixes[0]}")
        if is_folder or os.path.isdir(path):
            raise XshellError(_("{path} is a folder.", path=path))
        if ".kb" in suffixes:
            as_kb_file(path)  # whose refusal points to `export`
        if suffixes and path.suffix.lower() not in suffixes:
            right = listed(suffixes, "or")
            raise XshellError(_("The name must end in {right}, not {wrong}.", right=right, wrong=path.suffix))
        refuse_unwritable(path)
        if not os.path.isdir(path.parent):
            raise XshellError(_("{path} is in a folder that does not exist.", path=path))
        question = _("Replace {path}?", path=path)
        if force or not os.path.exists(path) or self.frontend.confirm(question, is_final=True):
            return path
        raise XshellError(
            _("{path} exists, and is left as it is. Use --force to replace it, or another name.", path=path)
        )

    def save(self, path: Path) -> None:
        """Write the knowledge base to a path that `writable` gave, which becomes its file."""
        write_file(path, self.kb.text)
        self.earlier = [v._replace(path=path) if v.path == self.path else v for v in self.earlier]
        self.version = self.version._replace(path=path, saved=self.kb)
