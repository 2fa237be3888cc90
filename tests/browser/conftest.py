import shutil
from contextlib import ExitStack

import panel as pn
import pytest
from playwright.sync_api import expect, sync_playwright

from browser_rig import HOST, until, watch
from voxsift_dashboard.resources import extension

TIMEOUT_MS = 60_000
FLAGS = [
    "--disable-gpu",
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}, EXCLUDE localhost",
]

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="session")
def browser():
    """The Chromium on the path, or else Playwright's own, with software WebGL."""
    with sync_playwright() as playwright:
        names = "chromium-headless-shell", "chromium", "chromium-browser"
        installed = next(filter(None, map(shutil.which, names)), None)
        chromium = playwright.chromium.launch(executable_path=installed, args=FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser):
    """Makes pages, each a separate user. An error or an outside request on any of them fails the test."""
    opened = []

    def open_page(width=1440, height=900, **options):
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.set_default_timeout(TIMEOUT_MS)
        opened.append((page, watch(page)))
        return page

    yield open_page
    faults = [fault for _, noted in opened for fault in noted]
    for page, _ in opened:
        page.close()
    assert not faults, "\n".join(faults)


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def serve_here(new_page):
    """Shows `make()` on a page from this process, so that a test can read and set its parameters."""
    with ExitStack() as stack:

        def serve(page, make):
            def app():
                extension()
                return make()

            thread = pn.serve(app, address=HOST, websocket_origin="*", threaded=True, show=False)
            stack.callback(thread.stop)
            stack.callback(page.goto, "about:blank")
            server = until(page, lambda: pn.state._servers.get(thread.server_id))[0]
            page.goto(f"http://{HOST}:{server.port}")

        yield serve
