"""Serving consultations to a browser."""

from contextlib import suppress
from urllib.parse import quote

import click

from xshell.errors import XshellError
from xshell.shell.arguments import backend_option, lang_option
from xshell.shell.command import command
from xshell.shell.results import Notice, Results, Text
from xshell.shell.session import Session


@command("Consulting", "serve car-start", "serve car-start my.kb --port 8080", completes="bases")
@click.argument("kbs", metavar="KB...", nargs=-1)
@click.option("--host", default="127.0.0.1", metavar="HOST", help="0.0.0.0 lets other machines connect.")
@click.option(
    "--port",
    default=8000,
    type=click.IntRange(0, 65535),
    metavar="N",
    help="8000 by default; 0 picks a free port.",
)
@lang_option("The pages' language; by default each file's own.")
@click.option("--classroom", is_flag=True, help="Add the live views and the lessons; needs no KB.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@backend_option
def serve(
    session: Session,
    kbs: tuple[str, ...],
    host: str,
    port: int,
    lang: str | None,
    classroom: bool,
    no_browser: bool,
    backend: str | None,
) -> Results:
    """Serve consultations as web pages and a JSON API, until Ctrl-C.

    It serves the files as they are saved, and picks up edits to them. No answer is logged or stored.
    With --classroom, a .lesson file among them joins the bundled lessons.
    """
    files = session.frontend.files
    if files.refusal or files.folder is None:
        raise XshellError("No server can be started from here.")
    if not kbs and not classroom:
        raise XshellError("Name what to serve, as in `serve car-start`. `list` shows what is bundled.")
    from xshell.web import app, server
    from xshell.web.guard import is_loopback

    sources = [files.source(kb, ".kb") for kb in kbs]
    site = app(*sources, lang=lang, backend=backend, hosts=[host], classroom=classroom, notify=session.notify)
    with server.listen(host, port) as listener, suppress(KeyboardInterrupt):
        first, *others = ["classroom"] if classroom else site.state.bases
        url = server.address(listener) + ("" if others else quote(first))
        yield Text(f"Serving at {url}")
        yield Text("Ctrl-C stops it.", "faint")
        if not is_loopback(listener.getsockname()[0]):
            yield Notice("Anyone who can reach this machine can consult, and answers travel unencrypted.")
        if not no_browser and session.frontend.is_screen:
            server.open_browser(url)
        server.run(site, listener)
