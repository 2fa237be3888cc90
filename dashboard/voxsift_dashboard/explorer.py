"""The dashboard as one Python object."""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any

import panel as pn
from bokeh.document import without_document_lock
from bokeh.server.tornado import DEFAULT_SESSION_TOKEN_EXPIRATION
from numpy.typing import ArrayLike
from panel.io.state import set_curdoc

import voxsift as vs
from voxsift_dashboard.resources import extension
from voxsift_dashboard.state.sources import Served, Source
from voxsift_dashboard.state.state import State
from voxsift_dashboard.views.attributes import Attributes
from voxsift_dashboard.views.gallery import Gallery
from voxsift_dashboard.views.objects import Objects
from voxsift_dashboard.views.pictures import Scene, Slices
from voxsift_dashboard.views.screen import Screen
from voxsift_dashboard.views.settings import Settings
from voxsift_dashboard.views.typicality import Typicality
from voxsift_dashboard.views.view import View

Input = vs.Scan | ArrayLike | str | os.PathLike[str]
_CELL_HEIGHT = 880


class Explorer(pn.viewable.Viewer):
    """Explore a scan, an array, a file or a folder; with none, the built-in sample.

    It shows in Jupyter and is `.servable()`. `gallery`, `slices`, `scene`, `attributes`, `typicality`,
    `objects` and `settings` are linked views that show alone. Methods return when the work is done, and
    raise `InputError` if it cannot be.
    """

    def __init__(self, scan: Input | None = None) -> None:
        super().__init__()
        extension()
        document: Any = pn.state.curdoc
        self._is_served = bool(document and document.session_context)
        self.state = state = _session_state(document) if self._is_served else _local_state()
        if self._is_served:
            pn.config.theme = "dark"  # type: ignore[misc]
            _keep_until_joined(document)
            pn.state.on_session_destroyed(lambda _: state.close())
            # A timer of Panel's can outlive the session, and must not reach the views through its document.
            pn.state.on_session_destroyed(lambda _: document.models.flush_synced())
        self._begin(scan)

    def __panel__(self) -> Any:
        screen = self._view(lambda state: Screen(state, self._is_served)).layout
        if self._is_served:
            return screen
        # The screen fills what holds it, and a cell's output has no height of its own.
        return pn.Column(
            screen, height=_CELL_HEIGHT, sizing_mode="stretch_width", styles={"overflow": "auto"}
        )

    @property
    def result(self) -> vs.Result:
        """The current selection: its `.image`, `.mask`, `.objects`, `.mesh()` and `.analysis`."""
        return self.state.wait().result

    @property
    def recipe(self) -> vs.Recipe:
        return self.state.wait().recipe

    def open(self, scan: Input) -> None:
        self._begin(scan)
        self.state.wait()

    def configure(self, mode: str | None = None, **settings: Any) -> None:
        """Change the keywords of `decompose`, or with `mode="grey"` those of `subsegment`."""
        modes = {"components": vs.ComponentSettings, "grey": vs.GreySettings}
        if mode is not None and mode not in modes:
            raise vs.InputError(f"The mode is components or grey, not {mode!r}.")
        if mode:
            self.state.use_mode(modes[mode])
        self.state.configure(**settings)
        self.state.wait()

    def select(self, criterion: Any = None, **settings: Any) -> None:
        """Select cluster numbers or a criterion, with the keywords of `Analysis.select`."""
        self.state.edit(object(), lambda work: work.selecting(criterion, **settings))
        self.state.wait()

    def apply(self, recipe: vs.Recipe) -> None:
        self.state.edit(object(), lambda work: work.following(recipe))
        self.state.wait()

    gallery = property(lambda self: self._view(Gallery))
    slices = property(lambda self: self._view(Slices))
    scene = property(lambda self: self._view(Scene))
    attributes = property(lambda self: self._view(Attributes))
    typicality = property(lambda self: self._view(Typicality))
    objects = property(lambda self: self._view(Objects))
    settings = property(lambda self: self._view(Settings))

    def _view(self, make: Callable[[State], View]) -> View:
        return self.state.filled(make) if isinstance(self.state, _NotebookState) else make(self.state)

    def _begin(self, scan: Input | None) -> None:
        if scan is None:
            source = Source(sample="volume")
        elif isinstance(scan, str | os.PathLike):
            self.state.served, source = Served(Path(scan).expanduser().resolve()), Source(served="")
        else:
            source = Source(scan=vs.as_scan(scan))
        self.state.open(source)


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


def _session_state(document: Any) -> State:
    """Hands a job's outcome to the session's event loop, where views may be changed."""
    calls: deque[Callable[[], None]] = deque()

    def run() -> None:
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
        if is_drawn.is_set():
            document.add_next_tick_callback(run)

    def begin() -> None:
        is_drawn.set()
        document.add_next_tick_callback(run)

    # Panel drops the changes made while the browser is still drawing the page, so they wait.
    is_drawn = threading.Event()
    pn.state.onload(begin)
    return State(dispatch=dispatch)


def _local_state() -> State:
    try:
        return _NotebookState(asyncio.get_running_loop())
    except RuntimeError:
        return State()


class _NotebookState(State):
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
