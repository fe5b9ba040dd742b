"""A server on loopback and a browser, one of each for a test worker."""

import shutil
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Thread

import pytest

from xshell.files import bundled
from xshell.web import app, server

# Without these, each page costs over twice as much. Chromium ignores a feature that it does not have.
UNUSED_FEATURES = (
    "RenderDocument,PaintHolding,InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    "WebUIOmniboxFullPopup,Translate,OptimizationHints,MediaRouter,LensOverlay,AutofillServerCommunication"
)
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-software-rasterizer", f"--disable-features={UNUSED_FEATURES}"]


@contextmanager
def serving(application):
    running = server.Server(application)
    with server.listen("127.0.0.1", 0) as listener:
        thread = Thread(target=running.run, args=[[listener]], daemon=True)
        thread.start()
        yield server.address(listener)
        running.should_exit = True
        thread.join()


@pytest.fixture(scope="session")
def site():
    """The address of every bundled knowledge base."""
    with serving(app(*bundled(".kb").values(), classroom=True)) as address:
        yield address


@pytest.fixture(scope="module")  # Playwright's event loop would be in the way of other modules' tests
def window():
    """Gives the page with scripts, or the one without. A new page costs more than most tests."""
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        yield cache(lambda scripts: browser.new_page(java_script_enabled=scripts))


@pytest.fixture
def visit(window, site):
    """Opens a page. An error in its console, as a breach of the security policy gives, fails the test."""
    errors = []
    listeners = {
        "console": lambda message: message.type == "error" and errors.append(message.text),
        "request": lambda request: request.url.startswith(site) or errors.append(request.url),
    }

    def visit(path, width=375, scripts=True):
        page = window(scripts)
        page.set_viewport_size({"width": width, "height": 720})
        for event, listener in listeners.items():
            page.on(event, listener)
            stack.callback(page.remove_listener, event, listener)
        page.goto(site + path)
        return page

    with ExitStack() as stack:
        yield visit
    assert errors == []
