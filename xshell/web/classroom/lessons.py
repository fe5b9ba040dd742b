"""Lessons as pages. Each is played once, on a thread of its own; nothing that a visitor sends is run."""

import asyncio
import os
import re
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Thread

from fastapi import APIRouter, HTTPException, Request, Response

from xshell.charts.pictures import picture
from xshell.errors import XshellError
from xshell.findings import Section
from xshell.i18n import _, speaking
from xshell.shell.dialogue import Leave
from xshell.shell.frontend import Frontend
from xshell.shell.lessons import Lesson, Played, Player, bundled_lessons, read_lesson
from xshell.shell.results import Code, Gauges, Grid, Plot, Result
from xshell.web.classroom.view import queued
from xshell.web.responses import page

MAX_WAIT_SECONDS = 3  # for a step to be computed, before a page says that it is under way
POLL_SECONDS = 0.05
MAX_REPLY_LENGTH = 200
MAX_LARGE_LINES = 14  # of output, that fit a screen in large type
# A picture styles itself and may hold a bitmap. It runs no script, and fetches nothing.
PICTURE_HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}
VIEW = re.compile(r"/classroom(/\w[\w-]*)*(\?[\w=&-]*)?")

router = APIRouter(prefix="/lessons")


class Recording(Frontend):
    """The front end of a lesson on the web: nobody watches it play, and pages show what the player kept."""

    def __init__(self, lesson: Lesson, language: str, notify: Callable[[str], None]) -> None:
        self.lesson, self.language, self.notify = lesson, language, notify
        with speaking(language):
            self.player = Player(lesson, self)
        self.thread = Thread(target=self._play, daemon=True)
        self.failure = ""
        self.pictures: dict[tuple[int, int], bytes] = {}

    def _play(self) -> None:
        with speaking(self.language):
            try:
                self.player.show(self.lesson.steps)
            except Leave:
                self.failure = _("End of the lesson.")
            except XshellError as error:
                self.notify(str(error))  # it may name the teacher's folders, so no page quotes it

    async def has_played(self, step: int) -> bool:
        """Whether a step is ready, after a short wait. The first call starts the lesson."""
        if self.thread.ident is None:
            self.thread.start()
        for _poll in range(round(MAX_WAIT_SECONDS / POLL_SECONDS)):
            if step < len(self.player.played) or not self.thread.is_alive():
                break
            await asyncio.sleep(POLL_SECONDS)
        return step < len(self.player.played)


def recordings(own: Iterable[Path], language: str, notify: Callable[[str], None]) -> dict[str, Recording]:
    """The teacher's lessons and then the bundled ones, by name. Of namesakes, the teacher's is kept."""
    paths: dict[str, Path] = {}
    for path in map(Path, map(os.path.expanduser, own)):
        if paths.setdefault(path.stem, path) != path:
            raise XshellError(f"Two lessons are named {path.stem}. Give {path} another name.")
    with speaking(language):
        paths |= {name: path for name, path in bundled_lessons().items() if name not in paths}
    return {name: Recording(read_lesson(path), language, notify) for name, path in paths.items()}


def _recording(request: Request, name: str) -> tuple[Recording, int]:
    step = request.path_params.get("step", "0")
    recording: Recording | None = request.app.state.lessons.get(name)
    if recording is None or step not in map(str, range(recording.lesson.steps + 1)):
        raise HTTPException(404)
    return recording, int(step)


def _results(played: Played) -> list[Result]:
    return [result for part in played.parts if isinstance(part, list) for result in part]


def _lines(results: list[Result]) -> int:
    """About how many lines the results take. A picture counts as a screenful."""
    rows = sum(len(result.rows) for result in results if isinstance(result, Grid | Gauges | Section))
    lines = sum(len(result.lines) for result in results if isinstance(result, Code | Section))
    return len(results) + rows + lines + sum(MAX_LARGE_LINES for r in results if isinstance(r, Plot))


def _command(name: str, step: int, language: str) -> str:
    options = [f"--step {step}" if step else "", "" if language == "en" else f"--lang {language}"]
    return " ".join(filter(None, ["xshell lesson", shlex.quote(name), *options]))


@router.get("/{name}")
@router.get("/{name}/{step}")
async def step_page(request: Request, name: str, reply: str | None = None, reveal: str = "") -> Response:
    recording, number = _recording(request, name)
    played = recording.player.played[number] if await recording.has_played(number) else None
    exercise, typed = played and played.exercise, (reply or "")[:MAX_REPLY_LENGTH]
    has_stopped = not played and not recording.thread.is_alive() and number >= len(recording.player.played)
    with speaking(recording.language):
        return page(
            request,
            "classroom/lesson.html",
            200 if played else 422 if has_stopped else 202,
            name=name,
            number=number,
            recording=recording,
            played=played,
            has_stopped=has_stopped,
            reply=None if reply is None else typed,
            is_right=exercise.check(typed) if exercise and not reveal else None,
            is_revealed=bool(reveal),
            is_short=played and _lines(_results(played)) <= MAX_LARGE_LINES,
            command=_command(name, number, recording.language),
            is_view=VIEW.fullmatch,
        )


@router.get("/{name}/{step}/{place}.svg")
async def picture_file(request: Request, name: str, place: str) -> Response:
    recording, number = _recording(request, name)
    results = _results(recording.player.played[number]) if await recording.has_played(number) else []
    charts = [result.chart for result in results if isinstance(result, Plot)]
    if place not in map(str, range(len(charts))):
        raise HTTPException(404)
    key = number, int(place)

    def work() -> None:
        if key not in recording.pictures:  # a whole class may have asked at once
            recording.pictures[key] = picture(charts[int(place)], "svg").content

    if key not in recording.pictures:
        await queued(request, work, is_long=True)  # on one thread, as matplotlib's settings are global
    return Response(recording.pictures[key], headers=PICTURE_HEADERS, media_type="image/svg+xml")
