"""Ties a state to what shows it: a server's session, or a notebook's kernel."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

import panel as pn
from bokeh.document import without_document_lock
from bokeh.server.tornado import DEFAULT_SESSION_TOKEN_EXPIRATION
from panel.io.state import set_curdoc

import voxsift as vs
from voxsift_dashboard.state.state import State
from voxsift_dashboard.views.view import View


def _keep_until_joined(document: Any) -> None:
    """Keep a session for a slow browser, for as long as the page's token is valid.

    Bokeh drops it after 15 s. The session that replaces it would take its styles from the internet.
    """

    @without_document_lock
    async def wait() -> None:
        session = document.session_context.session
        session.block_expiration()
        deadline = time.monotonic() + DEFAULT_SESSION_TOKEN_EXPIRATION
        while not session.connection_count and time.monotonic() < deadline:
            await asyncio.sleep(0.5)
        session.unblock_expiration()

    document.add_next_tick_callback(wait)


def session_state(document: Any) -> State:
    """Hands a job's outcome to the session's event loop, where views may be changed."""
    calls: deque[Callable[[], None]] = deque()
    loop: asyncio.AbstractEventLoop | None = None

    async def run() -> None:  # Bokeh 3.10 would call a plain function on another thread
        nonlocal loop
        loop = asyncio.get_running_loop()
        # Bokeh sends held changes in order. Panel's own hold sends some at once and queues others,
        # so that a change can reach the browser before the widget that it is about.
        if not document.callbacks.hold_value:
            document.hold("combine")
        try:
            with set_curdoc(document):
                while calls:
                    calls.popleft()()
        finally:
            document.unhold()

    def dispatch(call: Callable[[], None]) -> None:
        calls.append(call)
        # Only the loop may touch the document. Even to add a callback changes Bokeh's current document,
        # which all threads share, and the callback can be lost in a hold that is just ending.
        if loop:
            loop.call_soon_threadsafe(
                lambda: document.session_context and document.add_next_tick_callback(run)
            )

    # Panel drops the changes made while the browser is still drawing the page, so they wait.
    pn.state.onload(lambda: document.add_next_tick_callback(run))
    _keep_until_joined(document)
    state = State(dispatch=dispatch)
    pn.state.on_session_destroyed(lambda _: state.close())
    # A timer of Panel's can outlive the session, and must not reach the views through its document.
    pn.state.on_session_destroyed(lambda _: document.models.flush_synced())
    return state


def local_state() -> State:
    try:
        return NotebookState(asyncio.get_running_loop())
    except RuntimeError:
        return State()


class NotebookState(State):
    """Hands a job's outcome to the kernel's event loop, which runs between cells."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(dispatch=self._post)
        self._loop, self._is_filling = loop, False
        self._outcomes: deque[Callable[[], None]] = deque()
        self._views: list[View] = []

    def filled(self, make: Callable[[State], View]) -> View:
        """A view with its content in it. Changes sent before its output is drawn can lose their order."""
        with suppress(vs.InputError):  # the screen says why nothing is open
            self.newest()
        self._deliver()
        self._is_filling = True
        try:
            self._views.append(view := make(self))
        finally:
            self._is_filling = False
        return view

    def later(self, key: Hashable, compute: Callable[[], Any], show: Callable[[Any], object]) -> None:
        if self._is_filling:
            show(compute())
        else:
            super().later(key, compute, show)

    def _post(self, call: Callable[[], None]) -> None:
        self._outcomes.append(call)
        self._loop.call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        while self._outcomes:
            self._outcomes.popleft()()
        # Panel sends its own changes, but not those made to a Bokeh figure, such as a brush's.
        pn.io.push_notebook(*(view.layout for view in self._views))
