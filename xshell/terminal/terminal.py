"""The front end for a terminal or a pipe."""

import math
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path

import click
from rich.cells import cell_len
from rich.console import Console
from rich.control import Control
from rich.segment import ControlType

from xshell.errors import XshellError
from xshell.i18n import _
from xshell.progress import Progress, Watcher, unwatched
from xshell.shell.frontend import Frontend
from xshell.shell.results import BLANK, Data, Notice, Result, Text
from xshell.shell.session import Session
from xshell.terminal.rendering import lines, render, write
from xshell.text import printable

MAX_LINE_LENGTH = 1_000_000
PROMPT_ROWS = 2  # the prompt and its status bar


class Terminal(Frontend):
    """Reads through `prompter` where a person is typing, and else plain lines from standard input."""

    def __init__(self, is_json: bool = False) -> None:
        self.is_json = is_json  # then only `Data` goes to standard output
        self.out = Console(file=sys.stdout, markup=False, emoji=False, highlight=False)
        self.err = Console(file=sys.stderr, markup=False, emoji=False, highlight=False)
        self.is_interactive, self.is_screen = sys.stdin.isatty(), self.out.is_terminal
        self.prompter: Callable[[str], str] | None = None
        self.in_dialogue = False
        self._unread: list[str] = []
        self._rows, self._is_skipping = 0, False  # on the screen since the last prompt

    def for_dialogue(self, session: Session) -> "Terminal":
        terminal = copy(self)
        terminal.in_dialogue = True
        if self.is_interactive and self.is_screen:
            from xshell.terminal.prompt import prompter

            terminal.prompter = prompter(session)
        return terminal

    def show(self, result: Result, wrap: bool = False) -> None:
        if wrap and self.prompter:
            self._page(result, self.prompter)
        elif isinstance(result, Notice):
            self.out.file.flush()
            render(result, self.err)
        elif isinstance(result, Data) or not self.is_json:
            render(result, self.out, wrap)
        elif self.is_interactive and self.in_dialogue:
            render(result, self.err)

    def _page(self, result: Result, ask: Callable[[str], str]) -> None:
        """Pause before a line would leave the screen unread. What fits on a screen is not split."""
        room, shown = max(self.out.height - PROMPT_ROWS, 1), list(lines(result, self.out, wrap=True))
        heights = [math.ceil(cell_len(str(line)) / self.out.width) or 1 for line in shown]
        if result == BLANK and self._rows >= room:
            return
        for place, (line, height) in enumerate(zip(shown, heights, strict=True)):
            needed = sum(heights) if not place and sum(heights) <= room else height
            if self._rows and self._rows + needed > room:
                self._pause(ask)
            if not self._is_skipping:
                write(line, self.out)
                self._rows += height

    def _pause(self, ask: Callable[[str], str]) -> None:
        """A line typed here, such as `quit`, skips what is left, and is kept for the next prompt."""
        try:
            line = ask(_("Enter shows more> "))
        except (EOFError, KeyboardInterrupt):
            line = "quit"
        self._rows, self._is_skipping = 0, bool(line.strip())
        if self._is_skipping:
            self.unread(line)
        else:
            self.out.control(Control((ControlType.CURSOR_UP, 1), (ControlType.ERASE_IN_LINE, 2)))

    def ask(self, prompt: str = "> ") -> str:
        self._rows, self._is_skipping = 0, False
        if self._unread:
            return self._unread.pop()
        if self.prompter:
            return self.prompter(printable(prompt))
        if self.is_interactive:
            self.err.print(printable(prompt), end="", soft_wrap=True)
        self.out.file.flush()
        line = sys.stdin.readline(MAX_LINE_LENGTH)
        if not line:
            raise EOFError
        line = line.lstrip("\ufeff").rstrip("\r\n")
        if not self.is_interactive:
            self.show(Text(f"{prompt}{line}", "faint"))
        return line

    def unread(self, line: str) -> None:
        self._unread.append(line)

    def confirm(self, question: str, is_final: bool = False) -> bool:
        return (self.is_interactive or self.in_dialogue) and super().confirm(question, is_final)

    def edit(self, path: Path) -> None:
        # Ctrl-C reaches both programs, and is the editor's to act on.
        usual = signal.signal(signal.SIGINT, lambda *_: None)
        try:
            click.edit(filename=str(path))
        except (click.ClickException, ValueError) as error:
            cause = str(error).rstrip(".")
            raise XshellError(f"The editor failed ({cause}). VISUAL or EDITOR holds its command.") from error
        finally:
            signal.signal(signal.SIGINT, usual)

    @contextmanager
    def progress(self) -> Iterator[Watcher]:
        """A watcher that draws a bar with the loss, where there is someone to see it."""
        if not self.err.is_terminal:
            yield unwatched
            return
        from rich import progress

        stage = progress.TextColumn("{task.description}", markup=False)
        bar = progress.BarColumn(24), progress.TaskProgressColumn(), "{task.fields[loss]}"
        with progress.Progress(stage, *bar, console=self.err, transient=True) as bars:
            task = bars.add_task("", loss="", visible=False)

            def watch(at: Progress) -> None:
                loss = "" if at.loss is None else _("loss {loss:.4g}", loss=at.loss)
                name = printable(at.stage)
                bars.update(
                    task, description=name, completed=at.done, total=at.total, loss=loss, visible=True
                )

            yield watch
