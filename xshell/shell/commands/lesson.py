"""Taking a lesson at a prompt: listing and copying them, the pauses, and answering the exercises."""

from contextlib import suppress
from pathlib import Path

import click

from xshell.errors import XshellError
from xshell.files import read_text, write_file
from xshell.i18n import _, speaking
from xshell.shell.arguments import encoding_option, lang_option, output_option
from xshell.shell.command import command, named
from xshell.shell.dialogue import Leave, announcement, enter, perform
from xshell.shell.frontend import Frontend
from xshell.shell.lessons import (
    MAX_FILE_MB,
    SUFFIX,
    Lesson,
    Played,
    Player,
    Scratch,
    bundled_lessons,
    find_lesson,
    read_lesson,
)
from xshell.shell.results import BLANK, Grid, Result, Text
from xshell.shell.session import Session


@command(
    "Teaching",
    "lesson",
    "lesson known-unknown",
    "lesson 3 --step 4 --lang fr",
    "lesson 3 -o my.lesson",
    "lesson my.lesson",
    completes=bundled_lessons,
    aliases=("lessons",),
)
@click.argument("name", required=False)
@click.option("--step", type=click.IntRange(1), metavar="N", help="Start at this step.")
@lang_option("The language of the bundled lessons and the messages.")
@output_option("Copy the lesson's text, to write one of your own.")
@encoding_option
def lesson(
    session: Session,
    name: str | None,
    step: int | None,
    lang: str | None,
    output: str | None,
    force: bool,
    encoding: str | None,
) -> list[Result]:
    """Play a guided lesson, or list them.

    NAME is a bundled lesson's name or number, or a file. A lesson runs real commands and pauses for you to
    try your own; without a terminal it plays straight through. It leaves your own work and files alone.
    """
    if name is None and (step or output):
        raise XshellError(f"Say which lesson, as in `lesson 1 {'--step 3' if step else '-o my.lesson'}`.")
    with speaking(lang or session.language):
        if name is None:
            return _listing()
        source = find_lesson(name, session.frontend.files)
        if not output:
            _play(read_lesson(source, encoding), step or 0, session.frontend)
            return []
    text = read_text(source, MAX_FILE_MB, encoding)
    path = session.writable(output, force, Path(output).suffix.lower() or SUFFIX)
    write_file(path, text)
    return [Text(f"Wrote {path}. Edit it, then play it with `lesson {path}`.")]


def _listing() -> list[Result]:
    rows = [
        (str(n), name, read_lesson(path).title) for n, (name, path) in enumerate(bundled_lessons().items(), 1)
    ]
    hint = _("`lesson NAME` or `lesson NUMBER` plays one. Add -o FILE to copy its text.")
    return [Grid(("", "", ""), rows), Text(hint, "faint")]


def _play(lesson: Lesson, first: int, frontend: Frontend) -> None:
    """On a screen there is a pause after each step, to try commands on a copy. Elsewhere it is a handout."""
    if first > lesson.steps:
        raise XshellError(_("This lesson's last step is {count}.", count=lesson.steps))
    copy = Scratch(frontend) if frontend.is_interactive and frontend.is_screen else None
    frontend = copy.frontend if copy else frontend
    player = Player(lesson, frontend)
    _show(frontend, Text(lesson.title, "good"))
    with suppress(Leave):
        if copy:
            _play_with_pauses(player, copy, first)
        else:
            _play_through(player, frontend, first)
    _show(frontend, BLANK, Text(_("End of the lesson."), "good"))


def _show(frontend: Frontend, *results: Result) -> None:
    for result in results:
        frontend.show(result, wrap=True)


def _stage(player: Player, frontend: Frontend, number: int) -> Played:
    played = player.show(number)
    if exercise := played.exercise:
        _show(frontend, *(Text(line, "doubt") for line in (exercise.given, exercise.hint) if line))
    return played


def _play_through(player: Player, frontend: Frontend, first: int) -> None:
    """Every stage, with the exercises' answers at the end."""
    exercises = {n: _stage(player, frontend, n).exercise for n in range(first, player.lesson.steps + 1)}
    for number, exercise in exercises.items():
        if exercise:
            key = _("The answer to step {number}: {answer}", number=number, answer=exercise.answer)
            _show(frontend, BLANK, Text(key, "faint"))


def _play_with_pauses(player: Player, copy: Scratch, number: int) -> None:
    welcome = _(
        "At each pause, Enter goes on, `back` goes back and `quit` ends the lesson. Anything else is "
        "tried on a copy, which lasts until you go on; `save FILE` keeps it."
    )
    _show(copy.frontend, Text(welcome, "faint"))
    while number <= player.lesson.steps:
        played = _stage(player, copy.frontend, number)
        has_pause = number or played.exercise or any(isinstance(part, list) for part in played.parts)
        move = _pause(copy, played, number == player.lesson.steps) if has_pause else 1
        number = max(number + move, 0)


def _pause(copy: Scratch, played: Played, is_last: bool) -> int:
    """Take lines until the student moves. Returns 1 for the next step, and -1 for the one before."""
    copy.mirror(played.session)
    frontend, exercise, answers = copy.frontend, played.exercise, copy.consultation.answers
    hint = _("Try any command. Enter ends the lesson.") if is_last else _("Try any command. Enter goes on.")
    task = _("Type your answer, or any command. Enter shows the answer.")
    _show(frontend, BLANK, Text(task if exercise else hint, "faint"))
    while True:
        try:
            line = frontend.ask(_("answer> ") if exercise else _("lesson> ")).strip()
            is_right = exercise.check(line) if exercise and line else None
            if exercise and (is_right or not line):
                verdict = Text(exercise.verdict(bool(is_right)), "good")
                _show(frontend, verdict, *exercise.working, BLANK, Text(hint, "faint"))
                exercise = None
            elif not line:
                return 1
            elif is_right is False:
                _show(frontend, Text(_("Not quite. Try again."), "doubt"))
            elif named(line) is named("back") and len(copy.consultation.answers) <= len(answers):
                return -1  # else it takes back the student's own answer
            elif exercise and not named(line.removeprefix(":").partition(" ")[0]):
                _show(frontend, Text(exercise.hint, "doubt"))
            else:
                perform(copy, enter(copy, line))
                perform(copy, announcement(copy))
        except KeyboardInterrupt:
            _show(frontend, Text(_("Cancelled. Ctrl-D or `quit` ends the lesson."), "faint"))
        except EOFError as error:
            raise Leave from error
