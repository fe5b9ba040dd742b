"""Reading and playing `.lesson` files: `# Title`, `## Step`, paragraphs, indented lines and `> commands`."""

from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from xshell.errors import XshellError
from xshell.files import BUNDLED, read_text
from xshell.i18n import _, current_language
from xshell.knowledge.grammar import STATEMENTS
from xshell.knowledge.spelling import fold
from xshell.progress import Watcher
from xshell.shell.command import named
from xshell.shell.dialogue import announcement, enter, perform
from xshell.shell.exercises import EXERCISE, TALLY, Exercise, exercise_of, tally_of
from xshell.shell.frontend import Files, Frontend
from xshell.shell.results import BLANK, Code, Grid, Notice, Result, Text
from xshell.shell.session import Session
from xshell.text import did_you_mean

SUFFIX = ".lesson"
MAX_FILE_MB = 1
FORBIDDEN = ("edit", "lesson")  # commands that a lesson may not run, since it may come from anyone


class Line(NamedTuple):
    number: int
    text: str


Typed = list[Line]  # a run of lines to enter, as at the prompt


class Stage(NamedTuple):
    """What is shown between two pauses."""

    heading: str
    parts: list[Text | Code | Typed]
    exercise: Line | None


class Lesson(NamedTuple):
    path: Path
    title: str
    stages: list[Stage]  # the introduction, then the steps

    @property
    def steps(self) -> int:
        return len(self.stages) - 1


def bundled_lessons() -> dict[str, Path]:
    """In order, by name, in the current language. A file's name starts with its number."""
    language = current_language.get()
    folder = BUNDLED / "lessons" / ("" if language == "en" else language)
    return {path.stem.partition("-")[2]: path for path in sorted(folder.glob(f"*{SUFFIX}"))}


def find_lesson(name: str, files: Files) -> Path:
    """The user's file, else the bundled lesson of that name or number."""
    if own := files.own(name + SUFFIX, "") or files.own(name, ""):
        return own
    shipped = bundled_lessons()
    for number, (known, path) in enumerate(shipped.items(), 1):
        if name.casefold() in (str(number), known):
            return path
    hint = did_you_mean(name, shipped) or f" {_('`lesson` lists them.')}"
    raise XshellError(_("There is no lesson {name}.", name=name) + hint)


def read_lesson(path: Path, encoding: str | None = None) -> Lesson:
    text = read_text(path, MAX_FILE_MB, encoding)
    lines = [Line(number, line.rstrip()) for number, line in enumerate(text.splitlines(), 1)]
    first = next((line for line in lines if line.text), Line(1, ""))
    if not first.text.startswith("# ") or not any(_mark(line) == ">" for line in lines):
        raise XshellError(
            f"{path} is not a lesson, which starts with `# Its title` and has commands after `>`. "
            "`lesson 1 -o my.lesson` writes an example."
        )
    stages: list[tuple[str, list[Line]]] = [("", [])]
    for line in lines[first.number :]:
        if line.text.startswith("## "):
            stages.append((line.text[3:].strip(), []))
        else:
            stages[-1][1].append(line)
    return Lesson(path, first.text[2:].strip(), [_stage(path, heading, body) for heading, body in stages])


def _stage(path: Path, heading: str, lines: list[Line]) -> Stage:
    for place, line in enumerate(lines):
        if _mark(line) == ">" and _first_word(_typed(line).text) == EXERCISE:
            if any(later.text for later in lines[place + 1 :]):
                raise XshellError(
                    f"{path}, line {line.number}: An exercise ends its step. Add a `## Heading`."
                )
            return Stage(heading, list(_parts(lines[:place])), _typed(line))
    return Stage(heading, list(_parts(lines)), None)


def _first_word(text: str) -> str:
    return next(iter(text.lower().split()), "")


def _typed(line: Line) -> Line:
    return Line(line.number, line.text.lstrip()[1:].strip())


def _mark(line: Line) -> str:
    if line.text.lstrip().startswith(">"):
        return ">"
    return "code" if line.text.startswith(("    ", "\t")) else "prose" if line.text else ""


def _parts(lines: list[Line]) -> Iterator[Text | Code | Typed]:
    for mark, run in groupby(lines, _mark):
        if mark == ">":
            yield list(map(_typed, run))
        elif mark == "code":
            yield Code([line.text.expandtabs(4) for line in run])
        elif mark:
            yield Text(" ".join(line.text.strip() for line in run))


class Script(Frontend):
    """The front end of a lesson's own commands. It reads the lesson's lines, and shows each as if typed."""

    def __init__(self, lesson: Lesson, audience: Frontend) -> None:
        self.audience = audience
        folder = None if audience.files.folder is None else lesson.path.parent
        self.files = Files(folder, "A lesson writes no files. Leave that to the student.")
        self.waiting: deque[Line] = deque()
        self.line = Line(0, "")
        self.shown: list[Result] = []
        self.is_seen = True

    def show(self, result: Result, wrap: bool = True) -> None:
        """An error ends the lesson, since the rest would make no sense."""
        if isinstance(result, Notice) and result.is_error:
            raise XshellError(result.text)
        if isinstance(result, Text) and result.tone == "hint":  # the lesson says what to try
            return
        self.shown.append(result)
        if self.is_seen:
            self.audience.show(result, wrap)

    def ask(self, prompt: str = "> ") -> str:
        if not self.waiting:
            raise EOFError
        if self.waiting[0] != self.line:  # else it was put back, and has been shown
            self.show(Text(f"{prompt}{self.waiting[0].text}", "heading"))
        self.line = self.waiting.popleft()
        return self.line.text

    def unread(self, line: str) -> None:
        self.waiting.appendleft(self.line)

    def progress(self) -> AbstractContextManager[Watcher]:
        return self.audience.progress()


class Scratch(Session):
    """A dialogue that holds none of the user's work, so it drops edits without asking."""

    def __init__(self, frontend: Frontend) -> None:
        super().__init__(frontend)
        self.frontend, self.in_dialogue = frontend.for_dialogue(self), True
        self.wanted_language = current_language.get()

    @property
    def has_unsaved_edits(self) -> bool:
        return False

    def mirror(self, other: Session) -> None:
        """Become an independent copy of another session, without its file."""
        self.version = other.version if other.bundled_name else other.version._replace(path=None)
        self.earlier = [self.version._replace(kb=version.kb) for version in other.earlier]
        self.consultation, self.trained = other.consultation.supposing({}), other.trained
        self.is_tracing, self.is_consulting = other.is_tracing, other.is_consulting
        self.must_announce = False


class Played(NamedTuple):
    """A stage as it was shown, and what it left."""

    parts: list[Text | Code | list[Result]]  # with the results of each run of commands in its place
    exercise: Exercise | None
    session: Scratch


class Player:
    """Plays a lesson in a session of its own, in the current language. Each stage is computed once."""

    def __init__(self, lesson: Lesson, frontend: Frontend) -> None:
        self.lesson, self.script = lesson, Script(lesson, frontend)
        self.session = Scratch(self.script)
        self.played: list[Played] = []
        self.tally = Grid((), ())

    def show(self, number: int) -> Played:
        """Show a stage. Those before it that are still to be played are played unseen."""
        script = self.script
        script.is_seen = False
        while len(self.played) < number:
            self._play_next()
        script.is_seen = True
        if number:
            heading = f"{number}/{self.lesson.steps}  {self.lesson.stages[number].heading}"
            script.show(BLANK)
            script.show(Text(heading, "good"))
        if number == len(self.played):
            self._play_next()
        else:
            for part in filter(None, self.played[number].parts):
                for result in [BLANK, *(part if isinstance(part, list) else [part])]:
                    script.show(result)
        return self.played[number]

    def _play_next(self) -> None:
        stage, script = self.lesson.stages[len(self.played)], self.script
        try:
            parts = [self._play_part(part) for part in stage.parts]
            script.line = stage.exercise or script.line
            exercise = stage.exercise and exercise_of(self.session, stage.exercise.text)
        except (XshellError, EOFError) as error:
            cause = str(error) or "This command asks for more lines than follow it."
            raise XshellError(f"{self.lesson.path}, line {script.line.number}: {cause}") from error
        after = Scratch(script)
        after.mirror(self.session)
        self.played.append(Played(parts, exercise, after))

    def _play_part(self, part: Text | Code | Typed) -> Text | Code | list[Result]:
        self.script.show(BLANK)
        if not isinstance(part, list):
            self.script.show(part)
            return part
        self.script.shown = []
        self.script.waiting += part
        while self.script.waiting:
            self._type_line()
        return [*self.script.shown]

    def _type_line(self) -> None:
        """The first question is shown only when it is about to be answered: `load` may be for a plot."""
        session, text = self.session, self.script.waiting[0].text
        if _first_word(text) == TALLY:
            self.tally = tally_of(session, self.script.ask(), self.tally)
            self.script.show(self.tally)
            return
        command = named(word := _first_word(text.removeprefix(":")))
        if word and not command and fold(word) not in STATEMENTS:
            perform(session, announcement(session))
        line = self.script.ask()
        if command and command.name in FORBIDDEN:
            raise XshellError(f"A lesson may not run `{command.name}`. Leave that to the student.")
        perform(session, enter(session, line))
        if session.consultation.answers or (command and command.name == "consult"):
            perform(session, announcement(session))
