"""What the views share: following the state, and small controls in one style."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import panel as pn
import panel_material_ui as pmui

from voxsift_dashboard.components.panels import Text
from voxsift_dashboard.state.state import State

SHRINKABLE = {"min-height": "0", "min-width": "0"}


class View(pn.viewable.Viewer):
    """A subclass builds `layout` and says what it follows."""

    layout: Any
    height = 520
    """Its height when it is shown alone."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state, self._quiet, self._paused = state, False, False
        self._updates: list[Callable[[], None]] = []

    def __panel__(self) -> Any:
        return pmui.Paper(self.layout, height=self.height, sizing_mode="stretch_width", elevation=0)

    def follow(self, show: Callable[[], object], *names: str) -> None:
        """Call `show` now and after each change of the named parameters, once a scan is open."""

        def update(*_: Any) -> None:
            if self.state.work and not self._paused:
                with self.quietly():
                    show()

        self.state.param.watch(update, list(names), onlychanged=False)
        self._updates.append(update)
        update()

    def pause(self, paused: bool) -> None:
        """Stop following the state while hidden, and catch up afterwards."""
        self._paused = paused
        for update in self._updates:
            update()

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """Values given to controls in here are not taken for the user's."""
        before, self._quiet = self._quiet, True
        try:
            yield
        finally:
            self._quiet = before

    def on(self, widget: Any, act: Callable[[Any], object], name: str = "value") -> Any:
        """Call `act(value)` when the user changes `widget`, and return the widget."""
        widget.param.watch(lambda event: None if self._quiet else act(event.new), name)
        return widget


def button(label: str, tip: str, act: Callable[[], object], **options: Any) -> Any:
    style = {
        "size": "small",
        "variant": "outlined",
        "margin": 0,
        "align": "center",
        "sx": {"textTransform": "none", "fontSize": 12.5, "whiteSpace": "nowrap", "padding": "3px 10px"},
    }
    return pmui.Button(label=label, description=tip, on_click=lambda _: act(), **style | options)


def select(label: str, tip: str, options: Any, **extra: Any) -> Any:
    style = {"size": "small", "margin": (6, 0), "sizing_mode": "stretch_width"}
    return pmui.Select(label=label, description=tip, options=options, **style | extra)


def switch(label: str, tip: str, value: bool = False) -> Any:
    return pmui.Switch(
        label=label,
        description=tip,
        value=value,
        size="small",
        margin=(4, 0, 4, 6),
        align="center",
    )


def slider(label: str, tip: str, kind: Any = pmui.FloatSlider, **options: Any) -> Any:
    style = {"size": "small", "margin": (0, 8), "sizing_mode": "stretch_width"}
    return kind(label=label, description=tip, **style | options)


def heading(text: str) -> Text:
    return Text(value=text, kind="heading", margin=(10, 0, 4, 0))


def row(*children: Any, gap: int = 8, **options: Any) -> Any:
    styles = {"gap": f"{gap}px", **SHRINKABLE, **options.pop("styles", {})}
    return pn.Row(*children, **{"sizing_mode": "stretch_width", "margin": 0, "styles": styles, **options})


def column(*children: Any, gap: int = 0, **options: Any) -> Any:
    styles = {"gap": f"{gap}px", **SHRINKABLE, **options.pop("styles", {})}
    return pn.Column(*children, **{"sizing_mode": "stretch_width", "margin": 0, "styles": styles, **options})


def fill(box: Any, *children: Any) -> None:
    """Give a box its children. What is left out is never sent, which keeps the page quick to load."""
    if box.objects != list(children):
        box[:] = children


def dialog(title: str, *children: Any, width: str = "sm") -> Any:
    style = {
        "& .MuiDialog-paper": {"backgroundImage": "none", "border": "1px solid #80889444"},
        "& .MuiDialogTitle-root": {"paddingLeft": "16px"},
        "& [aria-label=close]": {"color": "text.secondary"},
    }
    return pmui.Dialog(
        column(*children),
        title=title,
        width_option=width,
        show_close_button=True,
        close_on_click=True,
        sizing_mode="stretch_width",
        sx=style,
    )
