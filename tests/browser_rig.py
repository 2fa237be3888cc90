"""Servers on free loopback ports, browser pages that watch for faults, and pixels."""

import io
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
from PIL import Image

HOST = "127.0.0.1"
START_SECONDS = 180
ICONS_ARE_LOADED = "[...document.fonts].some(font => /Icons/.test(font.family) && font.status === 'loaded')"


def is_outside(url):
    parts = urlsplit(url)
    return parts.scheme in ("http", "https", "ws", "wss") and parts.hostname not in (HOST, "localhost")


def watch(page):
    """Abort the page's outside requests. Returns the list in which they and its errors are noted."""
    faults = []

    def refuse(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    def note(message):
        if message.type == "error":
            faults.append(f"console error: {message.text} ({message.location['url']})")

    page.context.route(is_outside, refuse)
    page.on("websocket", lambda link: is_outside(link.url) and faults.append(f"outside socket: {link.url}"))
    page.on("console", note)
    page.on("pageerror", lambda error: faults.append(f"page error: {error.stack or error}"))
    return faults


@contextmanager
def serve(*command, env=None, cwd=None):
    """Run a server and give its address. "{port}" in an argument becomes a free port.

    What the server printed goes to standard output at the end, where pytest shows it for a failed test.
    """
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        port = probe.getsockname()[1]
    arguments = [str(argument).replace("{port}", str(port)) for argument in command]
    with tempfile.TemporaryFile() as log:
        server = psutil.Popen(
            arguments, env=os.environ | (env or {}), cwd=cwd, stdout=log, stderr=subprocess.STDOUT
        )
        try:
            _wait_for(server, port)
            yield f"http://{HOST}:{port}"
        finally:
            _stop(server)
            log.seek(0)
            print(log.read().decode(errors="replace"))


def panel_serve(app, *arguments, **options):
    """`panel serve` of a file, which is at the address that this gives."""
    command = [sys.executable, "-m", "panel", "serve", app, "--address", HOST, "--port", "{port}"]
    return serve(*command, "--allow-websocket-origin", HOST + ":{port}", *arguments, **options)


@contextmanager
def jupyter_lab(folder):
    """JupyterLab on a folder, with none of the user's settings. A notebook is at ADDRESS/lab/tree/NAME."""
    with tempfile.TemporaryDirectory() as home:
        names = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
        env = {name: str(Path(home, name)) for name in [*names, "JUPYTERLAB_SETTINGS_DIR"]}
        env["JUPYTERLAB_WORKSPACES_DIR"] = str(Path(home, "workspaces"))
        env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        for plugin, settings in {
            "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
            "notebook-extension/tracker": {"windowingMode": "none"},
        }.items():
            file = Path(env["JUPYTERLAB_SETTINGS_DIR"], "@jupyterlab", f"{plugin}.jupyterlab-settings")
            file.parent.mkdir(parents=True)
            file.write_text(json.dumps(settings))
        with serve(
            *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--expose-app-in-browser"),
            *(f"--ip={HOST}", "--port={port}", "--ServerApp.port_retries=0", "--IdentityProvider.token="),
            *("--LabApp.extension_manager=readonly", f"--ServerApp.root_dir={folder}"),
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            env=env,
        ) as address:
            yield address


def open_notebook(page, address, name):
    """Open a notebook in JupyterLab and wait for its kernel."""
    page.goto(f"{address}/lab/tree/{name}")
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
    )


def run_cell(page, number):
    """Run the open notebook's cell, counted from 0, wait for it to end, and give its output area."""
    page.evaluate(
        """async (number) => {
            jupyterapp.shell.currentWidget.content.activeCellIndex = number
            await jupyterapp.commands.execute("notebook:run-cell")
        }""",
        number,
    )
    return page.locator(".jp-Notebook .jp-Cell").nth(number).locator(".jp-OutputArea")


def pixels(locator):
    """What a locator or page shows, as (rows, columns, RGB) integers."""
    return np.asarray(Image.open(io.BytesIO(locator.screenshot())).convert("RGB")).astype(int)


def until(page, condition, seconds=60):
    """Let the page run until `condition()` is true, and give its value."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        assert waited < seconds, "The condition never became true."
        page.wait_for_timeout(min(50 + 200 * waited, 1000))  # screenshots slow down what they wait for
    return value


def hurry(slider, label, values):
    """Give a slider each value as soon as it shows the one before, as a server does to a busy browser.

    Returns the values that its model went through.
    """
    slider.evaluate(
        """(input, [label, values]) => {
            const { data } = Bokeh.index.query_one((view) => view.model.data?.label === label).model
            window.hurried = []
            data.properties.value.change.connect(() => hurried.push(data.value))
            const next = () => {
                if (!values.length) return
                // A notebook sends Python even the changes that are marked as not to be sent.
                Object.defineProperty(data.properties.value, "syncable", { value: false, configurable: true })
                data.value = values.shift()
                delete data.properties.value.syncable
            }
            new MutationObserver(next).observe(input, { attributeFilter: ["aria-valuenow"] })
            next()
        }""",
        [label, values],
    )
    until(slider.page, lambda: slider.evaluate("(_, count) => hurried.length >= count", len(values)))
    return slider.evaluate("() => hurried")


def _wait_for(server, port):
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as client:
            if client.connect_ex((HOST, port)) == 0:
                return
        time.sleep(0.1)
    raise RuntimeError(f"The server did not start: {server.args}")


def _stop(server):
    if server.poll() is not None:
        return
    family = [server, *server.children(recursive=True)]
    server.terminate()
    for survivor in psutil.wait_procs(family, timeout=10)[1]:
        survivor.kill()
