"""The `xshell` program: every command that works outside the prompt, and the shell itself."""

import io
import os
import signal
import sys
from contextlib import suppress
from typing import Any, NoReturn

import click

import xshell.shell.commands.consult  # noqa: F401  (declares the command that starts most runs)
from xshell.shell.command import Command, commands, named
from xshell.shell.dialogue import NO_MEMORY, perform
from xshell.shell.results import Results
from xshell.shell.session import Session
from xshell.terminal.terminal import Terminal
from xshell.text import did_you_mean, printable

FIRST_KNOWLEDGE_BASE = "flying-objects"


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for name, command in commands().items() if not command.prompt_only)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command = named(cmd_name)
        if command is None and not ctx.resilient_parsing:
            hint = " Put one before the file: `consult` for a knowledge base, or `learn` for a table."
            hint = hint if os.path.isfile(cmd_name) else did_you_mean(cmd_name, self.list_commands(ctx))
            ctx.fail(f"There is no command {cmd_name}.{hint}")
        if command and command.prompt_only:
            ctx.fail(f"{command.name} works at the prompt, which `xshell consult KB` opens.")
        return _on_command_line(command) if command else None


@click.group(
    cls=Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="xshell")
@click.pass_context
def cli(context: click.Context) -> None:
    """A connectionist expert-system shell. With no command, it consults flying-objects.

    KB is a path or the name of a bundled knowledge base, and CASES is a table; `list` names both.
    """
    if context.invoked_subcommand is None:
        _, consult, arguments = cli.resolve_command(context, ["consult", FIRST_KNOWLEDGE_BASE])
        assert consult
        consult.invoke(consult.make_context("consult", arguments, context))


def _on_command_line(command: Command) -> click.Command:
    def results(session: Session, params: dict[str, Any]) -> Results:
        if command.on_kb:
            session.load(params.pop("kb"), params.pop("kb_encoding", None))
        yield from command.handler(session, **params)

    def run(**params: Any) -> None:
        session = Session(Terminal(params.get("as_json", False)))
        if not perform(session, results(session, params)) or (session.has_failed and not session.in_dialogue):
            raise click.exceptions.Exit(1)

    params = [click.Argument(["kb"]), *command.params] if command.on_kb else [*command.params]
    if command.on_kb and all(param.name != "encoding" for param in params):
        about = "KB's encoding, if it is misread."
        params.append(click.Option(["--encoding", "kb_encoding"], metavar="NAME", help=about))
    text = "\n\n".join(command.paragraphs)
    return click.Command(command.name, callback=run, params=params, help=text, short_help=command.summary)


class Stopped(BaseException):
    """A signal to end the program, raised so that half-written files are removed on the way out."""


def _stop(number: int, _frame: object) -> None:
    raise Stopped(signal.Signals(number))


def main() -> None:
    _prepare_streams()
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        if number and signal.getsignal(number) is signal.SIG_DFL:  # `nohup` has it ignored
            signal.signal(number, _stop)
    try:
        try:
            cli(prog_name="xshell")
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        _leave("Interrupted.", 128 + signal.SIGINT)
    except Stopped as stop:
        _leave(f"Stopped by {stop.args[0].name}.", 128 + stop.args[0])
    except MemoryError:
        _leave(NO_MEMORY, 1)
    except BrokenPipeError:
        _leave("", 1)  # the reader has had enough, as `head` does
    except OSError as error:
        _leave(f"{error.filename or 'Input or output failed'}: {error.strerror or error}.", 1)


def _prepare_streams() -> None:
    for name in ("stdin", "stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # closed, as under some schedulers
            setattr(sys, name, io.StringIO())
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def _leave(message: str, status: int) -> NoReturn:
    """Exit with one line. Output that could not be written is dropped, or Python would try it again."""
    with suppress(OSError):
        sys.stderr.write(message and f"{printable(message)}\n")
        sys.stderr.flush()
    sys.stdout = sys.stderr = io.StringIO()
    sys.exit(status)
