"""What the commands need of a front end, such as a terminal or a web page."""

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from xshell.errors import XshellError
from xshell.files import bundled, locate
from xshell.i18n import _
from xshell.knowledge.answers import NO, YES
from xshell.knowledge.spelling import fold
from xshell.progress import Watcher, unwatched
from xshell.shell.results import Result, Text
from xshell.text import did_you_mean

if TYPE_CHECKING:
    from xshell.shell.session import Session


class Files(NamedTuple):
    """The files that commands may use. Every file name that a user types is resolved here."""

    folder: Path | None = Path()  # where relative names start; with None, only bundled files can be read
    refusal: str = ""  # if given, nothing may be written, and this is the message

    def source(self, name: str, suffix: str) -> str:
        """The name or path to read: a file in the folder, else a bundled one."""
        if self.folder == Path():
            return name
        if self.folder is not None and (own := self.own(name, suffix)):
            return str(own)
        shipped = bundled(suffix)
        if found := shipped.get(name.casefold().removesuffix(suffix)):
            return str(found)
        raise XshellError(f"{name}: no such file.{did_you_mean(name, shipped)}")

    def locate(self, name: str, suffix: str) -> Path:
        return locate(self.source(name, suffix), suffix)

    def own(self, name: str, suffix: str) -> Path | None:
        """The user's file of that name, with or without the suffix, if there is one."""
        if self.folder is None:
            return None
        paths = (self.folder / os.path.expanduser(name + ending) for ending in ("", suffix))
        return next(filter(os.path.isfile, paths), None)

    def target(self, name: str | os.PathLike[str]) -> Path:
        """The path to write."""
        if self.refusal or self.folder is None:
            raise XshellError(self.refusal or "No file can be written here.")
        return self.folder / os.path.expanduser(name)


class Frontend:
    """The only way in which a command reaches a person or a file. This base class shows and reads nothing.

    A front end that cannot wait for a reply may raise from `ask` or `confirm`, and run the command again
    once it has the reply: a command asks before it changes the knowledge base or writes a file.
    """

    files = Files()
    is_interactive = False  # whether the lines come from a person, who can be asked again
    is_screen = True  # whether the results go to a person, and not to a file or a program

    def show(self, result: Result, wrap: bool = False) -> None:
        """Show one result. With `wrap` it is wrapped even in a file, and paged on a screen."""

    def ask(self, prompt: str = "> ") -> str:
        """One line. Raises EOFError at the end of the input, and KeyboardInterrupt on Ctrl-C."""
        raise EOFError

    def unread(self, line: str) -> None:
        """Put a line back, for the next `ask`."""

    def confirm(self, question: str, is_final: bool = False) -> bool:
        """Whether the user says yes. For what cannot be undone (`is_final`), a script must use a word."""
        self.show(Text(question, "doubt"))
        while True:
            try:
                line = self.ask(_("yes or no? "))
            except EOFError:
                return False
            word = fold(line.strip())
            if word in YES | NO and (word.isalpha() or self.is_interactive or not is_final):
                return word in YES
            if not self.is_interactive:  # the script did not expect the question
                self.unread(line)
                return False

    def progress(self) -> AbstractContextManager[Watcher]:
        """A watcher that shows the progress of long work."""
        return nullcontext(unwatched)

    def edit(self, path: Path) -> None:
        """Let the user edit a file, and wait until that is done."""
        raise XshellError("No file can be edited here.")

    def for_dialogue(self, session: "Session") -> "Frontend":
        """The front end for a dialogue with this session, whose names it may complete."""
        return self
