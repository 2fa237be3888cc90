"""Widgets made from the engine's declarations of its settings."""

from collections.abc import Callable
from typing import Any

import panel_material_ui as pmui
import param

from voxsift_dashboard.state.picking import spoken
from voxsift_dashboard.views.view import View, select, switch

_AUTOMATIC = "automatic"
_LABELS = {"kmeans": "k-means", "fcm": "FCM", "pfcm": "PFCM", "pcm": "PCM", "mip": "maximum projection"}
_ACTED_ON_BY = {
    "m": ("fcm", "pfcm", "pcm"),
    "a": ("pfcm",),
    "b": ("pfcm",),
    "eta": ("pfcm", "pcm"),
    "K": ("pfcm", "pcm"),
    "bandwidth": ("mean_shift",),
    "k": ("k_flat",),
    "ancestors": ("branches",),
}
"""Settings that are shown only with these methods or rules."""


class Form:
    """One widget for each named parameter of `declared`. `change(name=value)` hears the user."""

    def __init__(self, view: View, declared: Any, names: list[str], change: Callable[..., object]) -> None:
        self.widgets = {name: _widget(declared.param[name]) for name in names}
        for name, widget in self.widgets.items():
            view.on(widget, lambda value, name=name: change(**{name: _setting(value)}))  # type: ignore[misc]

    def __getitem__(self, name: str) -> Any:
        return self.widgets[name]

    def show(self, settings: Any) -> None:
        variant = getattr(settings, "method", None) or getattr(settings, "rule", None)
        for name, widget in self.widgets.items():
            value = getattr(settings, name)
            if value is None and isinstance(widget, pmui.MultiChoice | pmui.Select):
                value = [] if isinstance(widget, pmui.MultiChoice) else _AUTOMATIC
            widget.param.update(value=value, visible=variant in _ACTED_ON_BY.get(name, (variant,)))


def choices(values: Any) -> dict[str, Any]:
    values = [_AUTOMATIC if value is None else value for value in values]
    return {_LABELS.get(value, spoken(str(value))): value for value in values}


def _setting(value: Any) -> Any:
    return None if value in (_AUTOMATIC, []) else value


def _widget(declared: Any) -> Any:
    label, tip = declared.label, declared.doc
    style = {
        "label": label,
        "description": tip,
        "size": "small",
        "margin": (6, 0),
        "sizing_mode": "stretch_width",
    }
    if isinstance(declared, param.Boolean):
        return switch(label, tip, declared.default).clone(align="start")
    if isinstance(declared, param.ListSelector):
        style["visual_size"] = style.pop("size")
        return pmui.MultiChoice(options=choices(declared.objects), **style)
    if isinstance(declared, param.Selector):
        return select(label, tip, choices(declared.objects))
    # The engine checks the bounds, and its sentence says what is allowed.
    kind = pmui.IntInput if isinstance(declared, param.Integer) else pmui.FloatInput
    return kind(value=declared.default, step=declared.step or 1, placeholder=_AUTOMATIC, **style)
