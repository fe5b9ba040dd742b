"""Pages from templates, JSON, and refusals as either."""

import json
from collections.abc import Mapping
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException

from xshell.i18n import N_, _, current_language, ngettext, speaking
from xshell.shell.html import Html

TEMPLATES = Environment(
    loader=PackageLoader("xshell.web"),
    extensions=["jinja2.ext.i18n"],
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(gettext=_, ngettext=ngettext, Html=Html)
MESSAGES = {
    404: N_("There is nothing at this address."),
    405: N_("This address does not take that kind of request."),
}


def page(request: Request, template: str, status: int = 200, **values: object) -> Response:
    """A template, filled in the current language. `root` starts every link, for a site under a prefix."""
    root = quote(request.scope.get("root_path", ""))
    text = TEMPLATES.get_template(template).render(values, root=root, language=current_language.get())
    return Response(text.encode(errors="replace"), status, media_type="text/html")


def data(content: Mapping[str, object], status: int = 200) -> Response:
    return Response(json.dumps(content), status, {"Cache-Control": "no-store"}, "application/json")


def refusal(request: Request, error: Exception) -> Response:
    """An error as `{"error": …}` for the API, which is in English, and otherwise as a page."""
    is_api = request.scope["path"].removeprefix(request.scope.get("root_path", "")).startswith("/api/")
    with speaking("en" if is_api else request.app.state.language):
        if isinstance(error, HTTPException):
            status, message = error.status_code, _(MESSAGES.get(error.status_code, error.detail))
        else:
            status, message = 422, _message(error)
        if is_api:
            response = data({"error": message}, status)
        else:
            response = page(request, "error.html", status, message=message)
    response.headers.update(getattr(error, "headers", None) or {})
    return response


def _message(error: Exception) -> str:
    if not isinstance(error, RequestValidationError):
        return str(error)
    match error.errors()[0]["loc"]:
        case ("body", "answers", name, *_):
            return f"The answer to {name} must be true, false, null, a number, text or a list of options."
    return 'Send JSON of the form {"answers": {"NAME": VALUE}}, with Content-Type: application/json.'
