"""Widgets made from the engine's declarations of its settings."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel_material_ui as pmui
import param

from voxsift_dashboard.state.picking import spoken
from voxsift_dashboard.views.view import View, select, switch

_AUTOMATIC = "automatic"
_LABELS = {"kmeans": "k-means", "fcm": "FCM", "pfcm": "PFCM", "pcm": "PCM", "mip": "maximum projection"}
_SMALL_CHIPS = {
    "& .MuiSelect-select": {"padding": "10px 26px 8px 8px !important"},
    "& .MuiChip-root": {"height": 22, "bgcolor": "action.selected", "color": "text.primary"},
    "& .MuiChip-label": {"paddingLeft": "8px", "paddingRight": "7px"},
    "& .MuiChip-root .MuiChip-deleteIcon": {"fontSize": 14, "color": "text.secondary"},
}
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

    def __init__(
        self,
        view: View,
        declared: Any,
        names: list[str],
        change: Callable[..., object],
        unset: str = _AUTOMATIC,
    ) -> None:
        self._unset = unset
        self.widgets = {name: _widget(declared.param[name]) for name in names}
        for name, widget in self.widgets.items():
            view.on(widget, partial(_tell, change, name))

    def __getitem__(self, name: str) -> Any:
        return self.widgets[name]

    def show(self, settings: Any) -> None:
        variant = getattr(settings, "method", None) or getattr(settings, "rule", None)
        for name, widget in self.widgets.items():
            value = getattr(settings, name)
            if isinstance(widget, pmui.TextInput):
                value = self._unset if value is None else f"{value:.10g}"
            elif value is None:
                value = _AUTOMATIC
            widget.param.update(value=value, visible=variant in _ACTED_ON_BY.get(name, (variant,)))


def choices(values: Any) -> dict[str, Any]:
    values = [_AUTOMATIC if value is None else value for value in values]
    return {_LABELS.get(value, spoken(str(value))): value for value in values}


def typed_number(text: str) -> Any:
    """None for no value. Text that is no number stays text, for the engine to refuse in its own words."""
    if text.strip().lower() in ("", "any", "auto", _AUTOMATIC):
        return None
    try:
        value = float(text)
    except ValueError:
        return text
    return int(value) if value.is_integer() else value


def _tell(change: Callable[..., object], name: str, value: Any) -> None:
    if isinstance(value, str):
        value = typed_number(value)
    change(**{name: None if value == [] else value})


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
        style.update(visual_size=style.pop("size"), sx=_SMALL_CHIPS)
        return pmui.MultiChoice(options=choices(declared.objects), **style)
    if isinstance(declared, param.Selector):
        return select(label, tip, choices(declared.objects))
    if declared.default is None and declared.name != "clusters":
        return pmui.TextInput(**style)  # a number input cannot be empty
    # The engine checks the bounds, and its sentence says what is allowed.
    kind = pmui.IntInput if isinstance(declared, param.Integer) else pmui.FloatInput
    steppers = {"& .MuiIconButton-root": {"color": "text.secondary"}}
    return kind(value=declared.default, step=declared.step or 1, sx=steppers, **style)
