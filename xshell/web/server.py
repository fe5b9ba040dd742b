"""Running the application on this machine, until Ctrl-C."""

import asyncio
import errno
import os
import socket
import sys
import webbrowser
from ipaddress import ip_address
from threading import Thread

import uvicorn
from fastapi import FastAPI

from xshell.errors import XshellError

MAX_CONNECTIONS = 1000
SWITCH_INTERVAL = 0.0002  # seconds; at Python's 0.005, a long request delays each step of every other


def listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError) as error:
        raise XshellError(f"{host} is not a name or an address of this machine.") from error
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise XshellError(f"Port {port} is in use. Choose another with --port.") from error
        reason = os.strerror(error.errno or 0)
        raise XshellError(f"Cannot listen on {host}, port {port}: {reason}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a page's body waits 40 ms
    return listener


def address(listener: socket.socket) -> str:
    """Where a browser on this machine finds it."""
    host, port = listener.getsockname()[:2]
    host = "localhost" if ip_address(host).is_unspecified else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}/"


def open_browser(url: str) -> None:
    """Only on a desktop: elsewhere a text browser would take over the terminal."""
    if sys.platform in ("win32", "darwin") or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        Thread(target=webbrowser.open, args=[url], daemon=True).start()


class Server(uvicorn.Server):
    """Logs no request, and looks at the served files every second."""

    def __init__(self, site: FastAPI) -> None:
        super().__init__(
            uvicorn.Config(
                site,
                log_level="error",
                access_log=False,
                server_header=False,
                ws="none",
                lifespan="off",
                limit_concurrency=MAX_CONNECTIONS,
                timeout_graceful_shutdown=2,
            )
        )
        self.bases = site.state.bases.values()

    async def on_tick(self, counter: int) -> bool:
        for base in self.bases if counter % 10 == 0 else ():
            await asyncio.to_thread(base.refresh)
        return await super().on_tick(counter)


def run(site: FastAPI, listener: socket.socket) -> None:
    sys.setswitchinterval(SWITCH_INTERVAL)
    Server(site).run([listener])
