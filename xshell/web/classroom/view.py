"""What the classroom's views share. The page holds all of a visitor's work, and posts it each time."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Annotated, Any, TypeVar

import numpy as np
from fastapi import HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from xshell.arrays import Floats
from xshell.charts.data import why_unavailable
from xshell.charts.scene import NotApplicable, Scene
from xshell.engines import load
from xshell.files import bundled
from xshell.i18n import N_, speaking
from xshell.web.responses import page
from xshell.web.served import MAX_SECONDS, Served, Version, awaited

T = TypeVar("T")
S = TypeVar("S", bound="State")
Values = Callable[[], Mapping[str, Any]]  # computes what a template shows
# One thread each: more would only share the interpreter, and take its turns from the consultations.
QUICK, LONG, FRAMES = (ThreadPoolExecutor(1) for _kind in range(3))
MAX_LONG_SECONDS = 60
OUTSIDE_LIMITS = N_("A control of this view is outside its limits.")
POINT = r"-?[0-9]{1,3}\.[0-9]+,-?[0-9]{1,3}\.[0-9]+"


class State(BaseModel):
    """A view's controls, by name. Each view declares its own, with their limits."""

    model_config = ConfigDict(allow_inf_nan=False, extra="allow")
    __pydantic_extra__: dict[str, Annotated[str, Field(max_length=200)]] = Field(init=False)

    act: str = ""  # what was pressed, or the name of the control that changed
    at: str = Field(default="", max_length=30_000, pattern=f"^({POINT}(,{POINT})?( |$))*$")

    def named(self, prefix: str) -> dict[str, str]:
        """The values of the undeclared controls whose names have a prefix, by the rest of each name."""
        extra = (self.model_extra or {}).items()
        return {name.removeprefix(prefix): value for name, value in extra if name.startswith(prefix)}

    def moves(self) -> list[Floats]:
        """The pointer's presses (x, y) and drags (x, y, x, y), as fractions of its pad."""
        return [np.array(move.split(","), float).clip(0, 1) for move in self.at.split()]


async def posted(request: Request, model: type[S]) -> S:
    """The posted controls; for GET, their defaults."""
    try:
        return model.model_validate_json(await request.body() if request.method == "POST" else "{}")
    except ValidationError:
        raise HTTPException(422, OUTSIDE_LIMITS) from None


async def queued(request: Request, work: Callable[[], T], is_long: bool = False, is_frame: bool = False) -> T:
    """Do work on the classroom's own threads, in the server's language.

    Long work has a thread apart. Frames of animations queue apart, so a click waits for one at most.
    """
    task = speaking(request.app.state.language)(work)
    if is_long:
        return await awaited(LONG.submit(task), MAX_LONG_SECONDS)
    job = FRAMES.submit(lambda: QUICK.submit(task).result()) if is_frame else QUICK.submit(task)
    return await awaited(job, MAX_SECONDS)


async def rendered(request: Request, view: str, values: Values, **queue: bool) -> Response:
    """A view's page or, for POST, its parts that change. `queue` is as for `queued`."""
    template = f"classroom/{view}{'-parts' if request.method == 'POST' else ''}.html"
    return await queued(request, lambda: page(request, template, **values()), **queue)


def version_named(request: Request, name: str) -> Version:
    """A served knowledge base, or else a bundled one. The name is only ever a key."""
    served: Served | None = request.app.state.bases.get(name)
    if not served:
        return _bundled(name)
    served.refresh()
    return served.version


@cache
def _bundled(name: str) -> Version:
    if name not in bundled(".kb"):
        raise HTTPException(404)
    return Version(load(bundled(".kb")[name]), None)


@lru_cache(maxsize=64)
def why_inapplicable(version: Version, kind: str) -> str:
    """Why a kind of chart does not apply to a knowledge base; empty if it does."""
    with version.consultation() as blank:
        reason = why_unavailable(kind, Scene("", blank))
    return str(reason) if isinstance(reason, NotApplicable) else ""


def served_for(request: Request, kind: str) -> list[Served]:
    """The served knowledge bases to which a kind of chart applies."""
    return [base for base in request.app.state.bases.values() if not why_inapplicable(base.version, kind)]
