"""The dashboard as one Python object."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import panel as pn
from numpy.typing import ArrayLike
from panel.io.state import set_curdoc

import voxsift as vs
from voxsift_dashboard.resources import extension
from voxsift_dashboard.state.sources import Served, Source
from voxsift_dashboard.state.state import Dispatch, State
from voxsift_dashboard.views.attributes import Attributes
from voxsift_dashboard.views.gallery import Gallery
from voxsift_dashboard.views.objects import Objects
from voxsift_dashboard.views.pictures import Scene, Slices
from voxsift_dashboard.views.screen import Screen
from voxsift_dashboard.views.settings import Settings
from voxsift_dashboard.views.typicality import Typicality

Input = vs.Scan | ArrayLike | str | os.PathLike[str]


class Explorer(pn.viewable.Viewer):
    """Explore a scan, an array, a file or a folder; with none, the built-in sample.

    It shows in Jupyter and is `.servable()`. `gallery`, `slices`, `scene`, `attributes`, `typicality`,
    `objects` and `settings` are linked views that show alone. Methods return when the work is done, and
    raise `InputError` if it cannot be.
    """

    def __init__(self, scan: Input | None = None) -> None:
        super().__init__()
        extension()
        document = pn.state.curdoc
        self._is_served = bool(document and document.session_context)
        self.state = state = State(dispatch=_dispatcher(document if self._is_served else None))
        if self._is_served:
            pn.config.theme = "dark"
            pn.state.on_session_destroyed(lambda _: state.close())
        self._begin(scan)

    def __panel__(self) -> Any:
        return Screen(self.state, self._is_served).layout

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

    gallery = property(lambda self: Gallery(self.state))
    slices = property(lambda self: Slices(self.state))
    scene = property(lambda self: Scene(self.state))
    attributes = property(lambda self: Attributes(self.state))
    typicality = property(lambda self: Typicality(self.state))
    objects = property(lambda self: Objects(self.state))
    settings = property(lambda self: Settings(self.state))

    def _begin(self, scan: Input | None) -> None:
        if scan is None:
            source = Source(sample="volume")
        elif isinstance(scan, str | os.PathLike):
            self.state.served, source = Served(Path(scan).expanduser().resolve()), Source(served="")
        else:
            source = Source(scan=vs.as_scan(scan))
        self.state.open(source)


def _dispatcher(document: Any) -> Dispatch:
    """Hands a job's outcome to the session's event loop, or the notebook's, where views may be changed."""

    def in_session(call: Callable[[], None]) -> None:
        def run() -> None:
            with set_curdoc(document), pn.io.hold(document):
                call()

        document.add_next_tick_callback(run)

    if document:
        return in_session
    try:
        return asyncio.get_running_loop().call_soon_threadsafe
    except RuntimeError:
        return lambda call: call()
