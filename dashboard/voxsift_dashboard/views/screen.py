"""The whole screen."""

from collections.abc import Callable
from typing import Any

import panel_material_ui as pmui

import voxsift as vs
from voxsift_dashboard.components.panels import Browser, Status, Text
from voxsift_dashboard.state.picking import readout
from voxsift_dashboard.state.state import State
from voxsift_dashboard.views.attributes import Attributes
from voxsift_dashboard.views.gallery import Gallery
from voxsift_dashboard.views.keeping import Keeping
from voxsift_dashboard.views.objects import Objects
from voxsift_dashboard.views.opening import Opening
from voxsift_dashboard.views.pictures import Scene, Slices
from voxsift_dashboard.views.settings import Settings
from voxsift_dashboard.views.typicality import Typicality
from voxsift_dashboard.views.view import View, button, column, row

_MODES = {"Components": vs.ComponentSettings, "Grey levels": vs.GreySettings}
_TABS = {"Attributes": Attributes, "Typicality": Typicality, "Objects": Objects}
_THEME = {
    mode: {
        "typography": {"fontSize": 12.5},
        "palette": {"primary": {"main": "#2b87dc"}, "background": {"default": ground, "paper": ground}},
    }
    for mode, ground in (("light", "#f6f7f9"), ("dark", "#151920"))
}
_LINE = "1px solid #80889444"
_TOGGLES = {
    "& .MuiToggleButton-root": {
        "textTransform": "none",
        "padding": "4px 14px",
        "whiteSpace": "nowrap",
        "fontSize": 13,
    }
}


class Screen(View):
    def __init__(self, state: State, whole_page: bool) -> None:
        super().__init__(state)
        self._browser = Browser(whole_page=whole_page)
        self._browser.on_msg(lambda event: self._hear(event.data))
        self._has_recalled, self._shown_mode = False, "Components"
        self._status = Status()
        self._status.on_msg(
            lambda event: state.cancel() if event.data == "cancel" else setattr(state, "error", "")
        )
        opening, keeping, scene = Opening(state), Keeping(state, self._browser), Scene(state)
        settings, gallery, self._slices = Settings(state), Gallery(state), Slices(state, scene.layout)
        self._views: dict[str, View] = {}
        self._parts = opening, keeping, scene, settings, gallery

        main = column(
            gallery.layout,
            row(self._slices.layout, self._tabs(), gap=12, sizing_mode="stretch_both"),
            sizing_mode="stretch_both",
            styles={"padding": "8px 10px", "border-left": _LINE},
        )
        hidden = column(self._browser, styles={"position": "absolute"})
        for dialog in opening.layout, keeping.exports, keeping.recipes:
            _add_when_opened(dialog, hidden)
        self.layout = pmui.Paper(
            self._header(opening, keeping, whole_page),
            row(settings.layout, main, gap=0, sizing_mode="stretch_both"),
            self._status,
            hidden,
            theme_config=_THEME,
            elevation=0,
            square=True,
            margin=0,
            sizing_mode="stretch_both",
            styles={
                "height": "100vh" if whole_page else "860px",
                "min-height": "640px" if whole_page else "860px",
                "min-width": "1080px",
            },
            sx={"color": "text.primary", "height": "100%"},
            css_classes=["vs-screen"],
        )
        state.param.watch(lambda _: self._show_status(), ["progress", "error"])
        self._show_status()
        self.follow(self._show, "settled")
        self.follow(self._show_readout, "pointer", "work")

    def __panel__(self) -> Any:
        return self.layout

    def _header(self, opening: Opening, keeping: Keeping, whole_page: bool) -> Any:
        state = self.state

        def icon(name: str, tip: str, act: Callable[[], object]) -> Any:
            return pmui.IconButton(
                icon=name,
                description=tip,
                on_click=lambda _: act(),
                size="small",
                margin=0,
                align="center",
                css_classes=[f"vs-{name}"],
            )

        self._title = Text(kind="line", align="center", css_classes=["vs-title"])
        self._mode = pmui.RadioButtonGroup(
            options=list(_MODES),
            value="Components",
            description="Cluster components by size and shape (paper A), or grey levels (paper B).",
            size="small",
            margin=(0, 16),
            align="center",
            sx=_TOGGLES,
        )
        self.on(self._mode, lambda mode: state.use_mode(_MODES[mode]))
        self._undo = icon("undo", "Undo (Ctrl+Z)", lambda: state.travel(True))
        self._redo = icon("redo", "Redo (Ctrl+Shift+Z)", lambda: state.travel(False))
        return row(
            Text(value="voxsift", kind="brand", sizing_mode=None, width=82, align="center"),
            self._title,
            self._mode,
            self._undo,
            self._redo,
            button(
                "Open",
                "Open a sample, an upload or a file on the server.",
                lambda: state.dispatch(opening.offer),
                icon="folder_open",
            ),
            button(
                "Recipe",
                "Save or load a recipe, or copy as Python.",
                lambda: setattr(keeping.recipes, "open", True),
                icon="receipt_long",
            ),
            button(
                "Export",
                "Save images, surfaces and tables.",
                lambda: setattr(keeping.exports, "open", True),
                icon="download",
                variant="contained",
            ),
            *(
                [pmui.ThemeToggle(value=True, margin=0, align="center", css_classes=["vs-theme"])]
                if whole_page
                else []
            ),
            height=48,
            styles={"padding": "0 12px", "border-bottom": _LINE, "flex": "none"},
        )

    def _tabs(self) -> Any:
        self._tab = pmui.RadioButtonGroup(
            options=list(_TABS),
            value="Attributes",
            size="small",
            margin=0,
            sizing_mode="stretch_width",
            sx=_TOGGLES,
        )
        self._tab.param.watch(lambda _: self.state.dispatch(self._show_tab), "value")
        self._body = column(sizing_mode="stretch_both")
        enlarge = pmui.IconButton(
            icon="open_in_full",
            description="Enlarge this panel, or bring the pictures back.",
            size="small",
            margin=0,
            align="center",
        )
        enlarge.on_click(lambda _: setattr(self._slices.layout, "visible", not self._slices.layout.visible))
        self._show_tab()
        self._slices.layout.styles = self._slices.layout.styles | {"flex": "1.8 1 0"}
        return column(
            row(self._tab, enlarge, gap=4),
            self._body,
            gap=6,
            sizing_mode="stretch_both",
            styles={"flex": "1 1 0", "min-width": "380px"},
        )

    def _show_tab(self) -> None:
        """A tab is made when it is first shown, and computes nothing while it is hidden."""
        name = self._tab.value
        if name not in self._views:
            self._views[name] = _TABS[name](self.state)
        for other, view in self._views.items():
            view.pause(other != name)
        self._body[:] = [self._views[name].layout]

    def _hear(self, message: dict[str, Any]) -> None:
        if "back" in message:
            self.state.travel(message["back"])
        elif not self._has_recalled:
            self._has_recalled = True
            if message["recall"]:
                self.state.recall(message["recall"])
            elif self.state.work:
                self._browser.memento = self.state.memento()

    def _show(self) -> None:
        state, work = self.state, self.state.work
        scan = work.scan
        facts = [scan.name or "array", "×".join(map(str, scan.shape[::-1]))]
        facts += ["×".join(f"{step:.3g}" for step in scan.spacing[::-1]) + " mm"] if scan.calibrated else []
        self._title.value = "  ·  ".join([*facts, *work.original.notes, *work.result.notes])
        mode = "Grey levels" if work.is_grey else "Components"
        if mode != self._shown_mode:
            self._shown_mode, self._tab.value = mode, "Typicality" if work.is_grey else "Attributes"
        self._mode.value = mode
        self._undo.disabled, self._redo.disabled = (not can for can in state.can_travel)
        if work.source.scan is None and self._has_recalled:
            self._browser.memento = state.memento()

    def _show_status(self) -> None:
        stage, fraction = self.state.progress or ("", 0)
        self._status.param.update(stage=stage, fraction=fraction, error=self.state.error)

    def _show_readout(self) -> None:
        voxel = self.state.pointer
        wheel = ["Wheel: slice", "Ctrl+wheel: zoom"] if self.state.work.scan.ndim == 3 else ["Wheel: zoom"]
        hint = "  ·  ".join([*wheel, "Drag: pan", "Right-drag: window", "Click: pick"])
        self._status.readout = readout(self.state.work, voxel) if voxel else hint


def _add_when_opened(dialog: Any, box: Any) -> None:
    def add(*_: Any) -> None:
        if dialog.open and dialog not in box.objects:
            box.append(dialog)

    dialog.param.watch(add, "open")
    add()
