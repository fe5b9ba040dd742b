"""The line editor: completion, history and the status bar."""

from collections.abc import Callable, Iterable, Iterator

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from xshell.files import bundled
from xshell.i18n import _, translated
from xshell.knowledge.base import KnowledgeBase
from xshell.knowledge.formulas import FUNCTIONS
from xshell.knowledge.french import localised
from xshell.knowledge.grammar import KEYWORDS, STATEMENTS
from xshell.knowledge.spelling import fold, spelled
from xshell.knowledge.statements import LANGUAGES, STYLES, UNSURE, Kind, Variable
from xshell.plain.words import values
from xshell.shell import views
from xshell.shell.command import Command, local_names, named
from xshell.shell.dialogue import pending
from xshell.shell.session import Session
from xshell.text import printable

_BEFORE_VALUE = ("is", "not", "has", "est", "contient")


def prompter(session: Session) -> Callable[[str], str]:
    """History lasts as long as the shell: answers can be private, so none is kept on disk."""
    editor: PromptSession[str] = PromptSession(
        completer=Words(session), complete_while_typing=False, reserve_space_for_menu=4
    )
    return lambda prompt: editor.prompt(prompt, bottom_toolbar=status(session))


def status(session: Session) -> str:
    name = (session.path.stem if session.path else session.name)[:18]
    unsaved = " " + _("(unsaved)") if session.has_unsaved_edits else ""
    count, total = len(session.consultation.answers), len(session.kb.inputs)
    answered = _("{answered} of {total} answered", answered=count, total=total)
    keys = _("Tab, help, Ctrl-D")
    return printable(f" {name}{unsaved} | {views.backend(session.consultation)} | {answered} | {keys}")


class Words(Completer):
    def __init__(self, session: Session) -> None:
        self.session = session

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        text = document.text_before_cursor.lstrip().removeprefix(":")
        *before, word = f"{text}_".replace("=", " ").replace("(", " ").replace(",", " ").split()
        word = word[:-1]
        command = named(before[0]) if before else None
        for candidate in dict.fromkeys(self._candidates(command, before, word)):
            if fold(candidate.lstrip('"')).startswith(fold(word.lstrip('"'))):
                about = translated(found.summary) if not before and (found := named(candidate)) else ""
                yield Completion(printable(candidate), -len(word), display_meta=about)
        if command and (command.completes in ("bases", "tables", "files") or before[-1] in ("-o", "--cases")):
            yield from PathCompleter(expanduser=True).get_completions(Document(word), complete_event)

    def _candidates(self, command: Command | None, before: list[str], word: str) -> Iterable[str]:
        kb = self.session.kb
        if not before:
            ask = pending(self.session)
            keywords = [*local_names(), *STATEMENTS, localised("if"), localised("ELSE IF")]
            others = [*keywords, *map(spelled, kb.inputs)] if word or not ask else []
            return [*(_values(kb, ask) if ask else []), *others]
        if command and (options := _option_words(command, before[-1], word)):
            return options
        subject = next((w for w in reversed(before) if fold(w) not in _BEFORE_VALUE), "").strip('"')
        variable = next((v for name, v in kb.variables.items() if fold(name) == fold(subject)), None)
        if variable and (command or len(before) == 1 or fold(before[-1]) in _BEFORE_VALUE):
            return map(spelled, _values(kb, variable))
        return _command_words(kb, command) if command else _statement_words(kb, fold(before[0]))


def _statement_words(kb: KnowledgeBase, keyword: str) -> Iterable[str]:
    names, numbers = [*map(spelled, kb.variables)], [spelled(n) for n, v in kb.variables.items() if v.range]
    words: dict[str, Iterable[str]] = {
        "style": STYLES,
        "language": LANGUAGES,
        "goal": map(spelled, kb.conclusions),
        "let": [*numbers, *(f"{function}(" for function in FUNCTIONS)],
        "advice": [*names, "is", "otherwise", UNSURE],
    }
    operators = map(localised, ["IF", "AND", "OR", "NOT", "THEN", "is"])
    return words.get(keyword, [*names, *operators, *(word for word in KEYWORDS if "else" not in word)])


def _option_words(command: Command, previous: str, word: str) -> list[str]:
    """A command's flags; or the choices of the flag just typed, or else of its arguments."""
    if word.startswith("-"):
        return [flag for option in command.options for flag in option.opts]
    arguments: list[click.Parameter] = [
        param for param in command.params if isinstance(param, click.Argument)
    ]
    params = [p for p in command.params if previous in p.opts] or arguments
    return [str(choice) for p in params if isinstance(p.type, click.Choice) for choice in p.type.choices]


def _values(kb: KnowledgeBase, variable: Variable) -> Iterable[str]:
    return [_("yes"), _("no"), _("unknown")] if variable.kind is Kind.YESNO else values(kb, variable.name)


def _command_words(kb: KnowledgeBase, command: Command) -> Iterable[str]:
    if callable(command.completes):
        return command.completes()
    concluded = [*kb.conclusions, *kb.intermediates, *(o for c in kb.conclusions.values() for o in c.options)]
    words: dict[str, Iterable[str]] = {
        "inputs": map(spelled, kb.inputs),
        "conclusions": map(spelled, concluded),
        "names": map(spelled, [*kb.inputs, *concluded]),
        "commands": [*local_names(), "language", *STATEMENTS, *map(spelled, kb.inputs)],
        "bases": bundled(".kb"),
        "tables": bundled(".csv"),
    }
    return words.get(command.completes, ())
