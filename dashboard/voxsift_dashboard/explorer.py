"""The dashboard as one Python object."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import panel as pn
from numpy.typing import ArrayLike

import voxsift as vs
from voxsift_dashboard.hosts import NotebookState, local_state, session_state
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
        self.state = session_state(document) if self._is_served else local_state()
        if self._is_served:
            pn.config.theme = "dark"  # type: ignore[misc]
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
        return self.state.filled(make) if isinstance(self.state, NotebookState) else make(self.state)

    def _begin(self, scan: Input | None) -> None:
        if scan is None:
            source = Source(sample="volume")
        elif isinstance(scan, str | os.PathLike):
            self.state.served, source = Served(Path(scan).expanduser().resolve()), Source(served="")
        else:
            source = Source(scan=vs.as_scan(scan))
        self.state.open(source)
