"""The side bar: the few settings that matter, and the rest folded away."""

import re
from typing import Any

import panel_material_ui as pmui

import voxsift as vs
from voxsift_dashboard.components.panels import Text
from voxsift_dashboard.state.picking import number
from voxsift_dashboard.state.pictures import automatic_window
from voxsift_dashboard.state.state import State
from voxsift_dashboard.state.work import Work
from voxsift_dashboard.views.form import Form, choices
from voxsift_dashboard.views.picked import Picked
from voxsift_dashboard.views.view import View, button, column, fill, heading, row, slider

_COMPONENTS = ["clusters", "method", "attributes", "dark"]
_GREY = ["clusters", "method", "remove_background"]
_FOLD = {
    "background": "none",
    "boxShadow": "none",
    "& .MuiAccordionSummary-root": {"padding": 0, "minHeight": "36px"},
    "& .MuiAccordionSummary-content": {"margin": 0},
    "& .MuiAccordion-root.Mui-disabled, &.MuiAccordion-root.Mui-disabled": {"display": "none"},
    "& .MuiAccordionDetails-root": {"padding": 0},
}


class Settings(View):
    height = 760

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._forms = {
            kind: Form(self, kind, [name for name in _ordered(kind) if name != "alpha"], state.configure)
            for kind in (vs.ComponentSettings, vs.GreySettings)
        }
        presets = row(
            button(
                "Defaults", "voxsift's own scheme of attributes and scaling.", lambda: self._preset("default")
            ),
            button(
                "Paper A", "Paper A's scheme: raw size attributes, unweighted.", lambda: self._preset("paper")
            ),
            margin=(4, 0),
        )
        self._boxes, self._main, self._more = {}, column(), column()
        for kind, main, extra in (vs.ComponentSettings, _COMPONENTS, [presets]), (vs.GreySettings, _GREY, []):
            widgets = self._forms[kind].widgets
            rest = [widget for name, widget in widgets.items() if name not in main]
            self._boxes[kind] = [*map(widgets.get, main)], [*extra, *rest]
        self._rule = Form(self, vs.SelectionSettings, ["rule", "k", "ancestors"], state.choose)
        self._view = Form(self, State, ["display", "rendering", "ghost"], state.param.update)
        self._window = slider(
            "Window",
            "The grey values shown as black and white. A right-drag on a slice moves it too.",
            pmui.RangeSlider,
        )
        self.on(self._window, lambda window: setattr(state, "window", tuple(window)))
        automatic = button(
            "Automatic window",
            "Fit the window to the scan.",
            self._reset_window,
            variant="text",
            align="start",
        )
        self._picked = Picked(state)
        folded = {
            "More clustering settings": self._more,
            "Filtering rule": column(*self._rule.widgets.values()),
            "Window and level": column(self._window, automatic),
            "Region, spacing, next pass": self._scan_tools(),
        }
        self._folds = pmui.Accordion(
            # With a plain string as a title, Panel imports all of VTK, which takes a second.
            *((Text(value=title, kind="fold"), body) for title, body in folded.items()),
            margin=(8, 0),
            sizing_mode="stretch_width",
            disable_gutters=True,
            dynamic=True,
            sx=_FOLD,
        )
        self.layout = column(
            heading("Clustering"),
            self._main,
            self._picked.layout,
            heading("View"),
            *self._view.widgets.values(),
            self._folds,
            sizing_mode="stretch_height",
            width=248,
            styles={
                "overflow": "hidden auto",
                "padding": "0 12px",
                "flex": "none",
                "scrollbar-width": "thin",
            },
        )
        self.follow(self._show, "settled")
        self.follow(self._show_view, "settled", "display", "rendering", "ghost", "window", "tool", "region")

    def _scan_tools(self) -> Any:
        state = self.state
        self._draw = button(
            "Draw a region", "Drag a box on a slice. Adjust its depth on another.", self._toggle_drawing
        )
        self._crop = button(
            "Crop", "Work on the drawn region alone. Undo brings the rest back.", self._crop_to_region
        )
        self._spacing = pmui.TextInput(
            label="Spacing in mm (x y z)",
            description="The distance between voxels, for a file that states none or a wrong one.",
            size="small",
            margin=(10, 0, 6, 0),
            sizing_mode="stretch_width",
        )
        self.on(self._spacing, lambda text: state.edit("spacing", lambda work: _respaced(work, text)))
        again = button(
            "Use the result as input",
            "Start another pass on the filtered image. The recipe keeps both.",
            lambda: state.edit("pass", _next_pass),
            align="start",
        )
        self._notes = Text(margin=(6, 0))
        return column(row(self._draw, self._crop), self._spacing, again, self._notes)

    def _preset(self, name: str) -> None:
        kind = vs.ComponentSettings
        defaults = {key: kind.param[key].default for preset in kind.PRESETS.values() for key in preset}
        if self.state.work:
            self.state.configure(**defaults | kind.preset(name, self.state.work.scan.ndim))

    def _reset_window(self) -> None:
        if self.state.work:
            self.state.window = automatic_window(self.state.work.scan)

    def _toggle_drawing(self) -> None:
        self.state.param.update(tool="pan" if self.state.tool == "region" else "region", region=None)

    def _crop_to_region(self) -> None:
        if region := self.state.region:
            self.state.edit("crop", lambda work: work.on(work.scan.crop(region)))

    def _show(self) -> None:
        work = self.state.work
        scan, settings = work.scan, work.analysis.settings
        form = self._forms[type(settings)]
        if work.is_grey:
            form.show(settings.but(clusters=settings.clusters or len(work.analysis)))
        else:
            form["attributes"].options = choices(work.analysis.attribute_names)
            form["connectivity"].options = choices([None, *([4, 8] if scan.ndim == 2 else [6, 18, 26])])
            form.show(settings.but(attributes=[axis.attribute for axis in work.analysis.model.axes]))
        for box, widgets in zip((self._main, self._more), self._boxes[type(settings)], strict=True):
            fill(box, *widgets)
        self._rule.show(work.result.settings)
        self._folds.disabled = [1] if work.is_grey else []  # grey levels have no filtering rule
        self._spacing.value = (
            " ".join(f"{step:.6g}" for step in scan.spacing[::-1]) if scan.calibrated else ""
        )
        self._notes.value = " ".join(work.result.notes)

    def _show_view(self) -> None:
        state, scan = self.state, self.state.work.scan
        self._view.show(state)
        self._view["rendering"].visible = self._view["ghost"].visible = scan.ndim == 3
        low, high = min(scan.grey_range[0], state.window[0]), max(scan.grey_range[1], state.window[1])
        label = " to ".join(map(number, state.window))
        self._window.param.update(
            start=low, end=high, step=(high - low) / 500, value=state.window, value_label=label
        )
        self._draw.variant = "contained" if state.tool == "region" else "outlined"
        self._crop.disabled = state.region is None


def _ordered(kind: Any) -> list[str]:
    """A class's own settings before the ones that it inherits."""
    return sorted(kind.names(), key=lambda name: name not in vars(kind))


def _respaced(work: Work, text: str) -> Work:
    try:
        steps = [float(word) for word in re.split(r"[\s×x;]+|,\s+", text.strip())]
    except ValueError as error:
        raise vs.InputError(
            f"The spacing is numbers with a decimal point, such as 0.5 0.5 2, not {text!r}."
        ) from error
    return work.on(work.scan.with_spacing(steps * work.scan.ndim if len(steps) == 1 else steps[::-1]))


def _next_pass(work: Work) -> Work:
    if not work.parts:
        raise vs.InputError("Select something first: the next pass starts from the filtered image.")
    return work.on(work.result.scan)
