"""The web front end: consultations as pages and as a JSON API. Only `serve` imports it."""

import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from xshell.errors import XshellError
from xshell.files import locate
from xshell.knowledge.statements import LANGUAGES
from xshell.text import listed
from xshell.web import api, pages
from xshell.web.guard import Guard
from xshell.web.responses import refusal
from xshell.web.served import Served

LOG = logging.getLogger(__name__)
RESERVED_NAMES = ("classroom", "openapi.json")


def app(
    *kbs: str | os.PathLike[str],
    lang: str | None = None,
    backend: str | None = None,
    hosts: Iterable[str] = (),
    classroom: bool = False,
    notify: Callable[[str], None] = LOG.warning,
) -> FastAPI:
    """The ASGI application that serves these knowledge bases, each a path or a bundled name.

    `lang` overrules each file's language. `hosts` are the names that a proxy on this machine may pass on.
    `notify` is told of edits to the files, and of faults. `classroom` adds the live views and the lessons,
    with any `.lesson` files among `kbs`.
    """
    if lang not in (None, *LANGUAGES):
        raise XshellError(f"lang is {listed(LANGUAGES, 'or')}, not {lang}.")
    lessons = [kb for kb in kbs if Path(kb).suffix.lower() == ".lesson"]
    if lessons and not classroom:
        raise XshellError(f"{lessons[0]} is a lesson. Add --classroom to serve it.")
    bases: dict[str, Served] = {}
    for base in (Served(locate(kb, ".kb"), lang, backend, notify) for kb in kbs if kb not in lessons):
        if base.name in (*bases, *RESERVED_NAMES):
            raise XshellError(f"The address /{base.name} is taken. Give {base.path} another name.")
        bases[base.name] = base
    languages = {base.language for base in bases.values()}

    # FastAPI's own pages of documentation would load scripts from another host.
    site = FastAPI(title="xshell", version="1", description=api.__doc__ or "", docs_url=None, redoc_url=None)
    site.state.bases, site.state.notify, site.state.has_classroom = bases, notify, classroom
    site.state.language = lang or (languages.pop() if len(languages) == 1 else "en")
    site.add_middleware(Guard, hosts=[hosts] if isinstance(hosts, str) else hosts)
    for error in (HTTPException, RequestValidationError, XshellError):
        site.add_exception_handler(error, refusal)
    site.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    if classroom:
        from xshell.web.classroom import router as views  # which loads the trainers and the charts
        from xshell.web.classroom.lessons import recordings

        site.state.lessons = recordings(map(Path, lessons), site.state.language, notify)
        site.include_router(views)
    for router in (api.router, pages.router):  # pages come last, as /NAME matches any other address
        site.include_router(router)
    return site
