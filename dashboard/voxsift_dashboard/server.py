"""The `voxsift-dashboard` command."""

import argparse
import signal
import socket
import sys
import warnings
from pathlib import Path
from typing import Any

import voxsift_dashboard

ADDRESS = "127.0.0.1"
PORT = 5006


def session(path: str | None) -> Any:
    """One browser tab's dashboard."""
    return voxsift_dashboard.Explorer(path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="voxsift-dashboard", description="Explore a scan in the browser.")
    parser.add_argument(
        "path", nargs="?", metavar="FILE_OR_FOLDER", help="the scan to open, or the folder to choose from"
    )
    parser.add_argument("--port", type=int, help=f"the port on {ADDRESS} (default: {PORT}, or any free one)")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    arguments = parser.parse_args()
    if arguments.path and not Path(arguments.path).expanduser().exists():
        parser.exit(2, f"voxsift-dashboard: {arguments.path} does not exist.\n")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # an orderly exit deletes the uploads

    import panel as pn

    from voxsift_dashboard.resources import extension

    try:
        with socket.create_server((ADDRESS, arguments.port or PORT)) as probe:
            port = probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        if arguments.port:
            parser.exit(2, f"voxsift-dashboard: port {arguments.port} cannot be used: {error}.\n")
        with socket.create_server((ADDRESS, 0)) as probe:
            port = probe.getsockname()[1]
    extension()
    warnings.filterwarnings("ignore", "reference already known")  # Bokeh's, when a dialog is first shown
    pn.serve(
        lambda: session(arguments.path),
        address=ADDRESS,
        port=port,
        websocket_origin=[f"{ADDRESS}:{port}", f"localhost:{port}"],
        show=not arguments.no_browser,
        title="voxsift",
        check_unused_sessions_milliseconds=5000,
    )
