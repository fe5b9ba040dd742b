"""Declaring a command once, for the prompt, the command line, help and completion."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, Literal

import click

from xshell.errors import XshellError
from xshell.i18n import _, current_language, translated
from xshell.shell.results import Results
from xshell.shell.session import Session

Handler = Callable[..., Results]
Subject = Literal["Consulting", "Explaining", "Editing", "Analysing", "Learning", "Teaching", "The shell"]
Words = Literal["inputs", "conclusions", "names", "commands", "bases", "tables", "files"]
FRENCH_NAMES = {
    "answer": "répondre",
    "back": "retour",
    "consult": "consulter",
    "continue": "continuer",
    "help": "aide",
    "how": "comment",
    "lang": "langue",
    "quit": "quitter",
    "report": "rapport",
    "restart": "recommencer",
    "resume": "reprendre",
    "save-answers": "enregistrer-réponses",
    "status": "état",
    "what-if": "et-si",
    "why": "pourquoi",
    "why-not": "pourquoi-pas",
}


@dataclass(frozen=True)
class Command:
    handler: Handler
    subject: Subject
    examples: tuple[str, ...]  # as typed at the prompt
    name: str
    on_kb: bool = False  # works on the loaded knowledge base, which the command line names first
    prompt_only: bool = False  # as is every command with `rest`
    rest: str = ""  # the usage of a command that takes the rest of its line as one text
    completes: Words | Callable[[], Iterable[str]] = tuple
    aliases: tuple[str, ...] = ()

    @cached_property
    def params(self) -> list[click.Parameter]:
        return getattr(self.handler, "__click_params__", [])[::-1]

    @property
    def options(self) -> list[click.Option]:
        return [param for param in self.params if isinstance(param, click.Option)]

    @property
    def parser(self) -> click.Command:
        return click.Command(self.name, params=self.params, add_help_option=False)

    @property
    def paragraphs(self) -> list[str]:
        """The help, from the handler's docstring."""
        return [" ".join(text.split()) for text in (self.handler.__doc__ or "").split("\n\n")]

    @property
    def summary(self) -> str:
        return self.paragraphs[0]

    @property
    def local_name(self) -> str:
        """Its name in the current language. Either is understood in both."""
        return FRENCH_NAMES.get(self.name, self.name) if current_language.get() == "fr" else self.name

    @property
    def usage(self) -> str:
        options, *arguments = self.parser.collect_usage_pieces(click.Context(self.parser))
        words = [self.local_name, translated(self.rest), *arguments, options if self.options else ""]
        return " ".join(filter(None, words))

    def run(self, session: Session, arguments: str) -> Results:
        """Run it on the arguments that were typed at the prompt."""
        if self.rest:
            return self.handler(session, arguments.strip())
        try:
            context = self.parser.make_context(self.name, split(arguments), allow_extra_args=True)
        except click.UsageError as error:
            raise self._usage_error(error.format_message()) from error
        if context.args:
            message = _("Unexpected argument: {words}", words=" ".join(context.args))
            hint = _("At the prompt it works on the loaded knowledge base; `load KB` opens another.")
            raise self._usage_error(message, hint if self.on_kb else "")
        return self.handler(session, **context.params)

    def _usage_error(self, message: str, hint: str = "") -> XshellError:
        examples = [_("For example: {example}", example=translated(text)) for text in self.examples[:2]]
        lines = [message, _("Usage: {usage}", usage=self.usage), *examples, hint]
        return XshellError("\n".join(lines).rstrip())


_BY_SPELLING: dict[str, Command] = {}


def command(subject: Subject, *examples: str, name: str = "", **fields: Any) -> Callable[[Handler], Handler]:
    """Register a generator of results, which takes the session and then click's arguments and options.

    `fields` are those of `Command`.
    """

    fields.setdefault("prompt_only", "rest" in fields)

    def register(handler: Handler) -> Handler:
        new = Command(handler, subject, examples, name or handler.__name__.replace("_", "-"), **fields)
        french = FRENCH_NAMES.get(new.name, new.name)
        _BY_SPELLING.update(dict.fromkeys([new.name, *new.aliases, french, french.replace("é", "e")], new))
        return handler

    return register


@cache
def commands() -> dict[str, Command]:
    """All of them, by name. Their modules load only now, so that the first question need not wait."""
    package = import_module("xshell.shell.commands")
    for module in iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
    return {found.name: found for found in _BY_SPELLING.values()}


def local_names() -> list[str]:
    """The commands' names in the current language."""
    return [found.local_name for found in commands().values()]


def named(word: str) -> Command | None:
    """The command with this name or alias, in either language."""
    if word.lower() not in _BY_SPELLING and word[:1].isalpha():  # an answer such as 12 or ? loads nothing
        commands()
    return _BY_SPELLING.get(word.lower())


def split(arguments: str) -> list[str]:
    """Double quotes hold spaces. Backslashes and apostrophes are plain, as in paths and names."""
    lexer = shlex.shlex(arguments, posix=True)
    lexer.whitespace_split, lexer.quotes, lexer.escape, lexer.commenters = True, '"', "", ""
    try:
        return list(lexer)
    except ValueError as error:
        raise XshellError(_("A double quote is never closed.")) from error
