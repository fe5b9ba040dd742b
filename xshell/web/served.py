"""A served knowledge base: its last good version, its engines, and the threads that work for it."""

import asyncio
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from threading import Lock
from typing import TypeVar

from fastapi import HTTPException, Request

from xshell.consultation import Consultation
from xshell.engines import load
from xshell.errors import XshellError
from xshell.i18n import N_, speaking
from xshell.knowledge.base import KnowledgeBase

T = TypeVar("T")
MAX_THREADS = 4  # for each knowledge base
MAX_LONG_THREADS = 2  # more, for its long pages
MAX_SECONDS = 10.0  # that a request may wait and work


class Version:
    """One reading of a file, with the engines that run it."""

    def __init__(self, kb: KnowledgeBase, backend: str | None) -> None:
        self.kb, self._backend = kb, backend
        self.stamp = f"{zlib.crc32(kb.text.encode(errors='replace')):x}"  # the same in every worker
        self._idle = [self._started()]

    def _started(self) -> Consultation:
        consultation = Consultation(self.kb, self._backend)
        if not consultation.findings:
            raise XshellError("It concludes nothing. Declare a conclusion with `conclude`.")
        return consultation

    @contextmanager
    def consultation(self) -> Iterator[Consultation]:
        """A new consultation on a warm engine. Another engine is made only while all are in use.

        An engine fills its caches without locks, so no two threads have the same one.
        """
        try:
            blank = self._idle.pop()
        except IndexError:
            blank = self._started()
        try:
            yield copy(blank)
        finally:
            self._idle.append(blank)


class Served:
    def __init__(self, path: Path, lang: str | None, backend: str | None, notify: Callable[[str], None]):
        self.path, self.name = path.absolute(), path.stem
        self._lang, self._backend, self._notify = lang, backend, notify
        self._seen, self._reading = self._file_state(), Lock()
        self.version = self._read()
        self._threads, self._long_threads = map(ThreadPoolExecutor, (MAX_THREADS, MAX_LONG_THREADS))

    @property
    def title(self) -> str:
        return self.version.kb.title or self.name

    @property
    def language(self) -> str:
        return self._lang or self.version.kb.settings.get("language", "en")

    def _read(self) -> Version:
        kb = load(self.path)
        try:
            return Version(kb, self._backend)
        except XshellError as error:
            raise XshellError(f"{self.path}: {error}") from error

    def _file_state(self) -> tuple[int, ...]:
        with suppress(OSError):
            found = self.path.stat()
            return found.st_mtime_ns, found.st_size, found.st_ino
        return ()

    def refresh(self) -> None:
        """Read the file again if it has changed. Meanwhile, other requests use the version before."""
        if not self._reading.acquire(blocking=False):
            return
        try:
            if (state := self._file_state()) != self._seen:
                self._seen = state
                self.version = self._read()
                self._notify(f"{self.path} has changed, and is served as it is now.")
        except XshellError as error:
            self._notify(f"{error}\nThe last good version of {self.name} is still served.")
        finally:
            self._reading.release()

    async def run(self, work: Callable[[Consultation, Version], T], is_long: bool = False) -> T:
        """Do work on a new consultation, in a thread."""

        def task() -> T:
            self.refresh()
            version = self.version
            with speaking(self.language), version.consultation() as consultation:
                return work(consultation, version)

        threads = self._long_threads if is_long else self._threads
        return await awaited(threads.submit(task), MAX_SECONDS)


async def awaited(job: Future[T], seconds: float) -> T:
    """A job's result, or a 503 after so many seconds. A job that has not started by then is dropped."""
    try:
        return await asyncio.wait_for(asyncio.wrap_future(job), seconds)
    except TimeoutError:
        raise HTTPException(503, N_("The server is too busy. Try again in a moment.")) from None


def named(request: Request, name: str) -> Served:
    """The served knowledge base of a name, which is only ever a key and never becomes a path."""
    bases: dict[str, Served] = request.app.state.bases
    if name not in bases:
        raise HTTPException(404)
    return bases[name]
