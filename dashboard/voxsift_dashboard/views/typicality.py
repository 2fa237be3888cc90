"""Membership and typicality, with thresholds to drag."""

import math
from functools import partial
from typing import Any

import numpy as np
from bokeh.models import LinearAxis, LinearScale, Range1d

import voxsift as vs
from voxsift_dashboard.components.panels import Text
from voxsift_dashboard.state.distributions import Bins, stacked
from voxsift_dashboard.state.state import State
from voxsift_dashboard.state.work import Work
from voxsift_dashboard.views import charts
from voxsift_dashboard.views.view import View, column, row, select, slider

_DECADES = 4
_TYPICALITY = Bins(np.geomspace(10**-_DECADES, 1, 57), True)
_MEMBERSHIP = Bins(np.linspace(0, 1, 51), False)
_SIDES = {"no filter": "off", "below it": "below", "above it": "above"}


class Typicality(View):
    height = 620

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._alpha = slider(
            "α",
            "What is less typical than this is atypical.",
            start=-_DECADES,
            end=0,
            step=0.01,
            value=-1,
            css_classes=["vs-alpha"],
        )
        self._epsilon = slider(
            "ε",
            "The threshold on a component's membership of its cluster.",
            start=0,
            end=1,
            step=0.01,
            value=0.5,
        )
        narrow = {"sizing_mode": None, "width": 128}
        self._scope = select("α of", "One α for all groups, or one for each.", {"all groups": -1}, **narrow)
        self._alpha_side = select("Keep", "Below α are the components that fit no cluster.", _SIDES, **narrow)
        self._epsilon_side = select(
            "Keep", "Below ε are the components that lie between clusters.", _SIDES, **narrow
        )
        self.on(self._alpha, lambda value: self._set_alpha(10**value))
        self.on(self._epsilon, self._set_epsilon)
        self.on(self._alpha_side, lambda side: self._set_alpha(10**self._alpha.value, side))
        self.on(self._epsilon_side, lambda side: self._set_epsilon(self._epsilon.value, side))
        self.on(self._scope, lambda _: self._show())
        self._share, self._hint = Text(kind="line", css_classes=["vs-share"]), Text()
        self._typicality, self._second = charts.frame("vs-typicality"), charts.frame("vs-membership")
        self._epsilon_row = row(self._epsilon, self._epsilon_side)
        self._drawn: tuple[Any, ...] = ()
        self._lines: dict[str, list[Any]] = {}
        self._places: dict[str, float] = {}
        self.layout = column(
            row(self._alpha, self._scope, self._alpha_side),
            self._share,
            self._typicality,
            self._epsilon_row,
            self._second,
            self._hint,
            sizing_mode="stretch_both",
        )
        self.follow(self._show, "settled")

    def _set_alpha(self, alpha: float, side: str | None = None) -> None:
        alpha, work = float(f"{min(max(alpha, 10**-_DECADES), 1):.3g}"), self.state.work
        if not work.is_grey:
            self._threshold(
                "alpha", vs.Atypical(alpha), side or self._alpha_side.value.replace("off", "below")
            )
        elif self._scope.value < 0:
            self.state.configure(alpha=alpha)
        else:
            each = np.broadcast_to(work.analysis.settings.alpha, len(work.analysis)).tolist()
            each[self._scope.value] = alpha
            self.state.configure(alpha=each)

    def _set_epsilon(self, epsilon: float, side: str | None = None) -> None:
        below = ~vs.Membership(round(min(max(float(epsilon), 0.0), 1.0), 3))
        self._threshold("epsilon", below, side or self._epsilon_side.value.replace("off", "below"))

    def _threshold(self, key: str, below: vs.Criterion, side: str) -> None:
        self.state.set_part(key, None if side == "off" else lambda: below if side == "below" else ~below)

    def _show(self) -> None:
        work = self.state.work
        analysis, is_grey = work.analysis, work.is_grey
        is_fuzzy = not is_grey and analysis.settings.method in ("fcm", "pfcm")
        with self.quietly():
            groups = {"all groups": -1} | {
                f"group {number}": number for number in range(len(analysis) * is_grey)
            }
            self._scope.param.update(
                options=groups, visible=is_grey, value=min(self._scope.value, len(groups) - 2)
            )
            self._alpha_side.visible = not is_grey
            self._epsilon_row.visible, self._second.visible = is_fuzzy, is_fuzzy or is_grey
            alpha, self._alpha_side.value = _read(work.parts.get("alpha"), "alpha", 10**self._alpha.value)
            epsilon, self._epsilon_side.value = _read(
                work.parts.get("epsilon"), "epsilon", self._epsilon.value
            )
            self._epsilon.value = epsilon
            alphas = analysis.settings.alpha if is_grey else alpha
            alpha = float(np.ravel(alphas)[max(self._scope.value, 0) if np.ndim(alphas) else 0])
            self._alpha.value = math.log10(max(alpha, 10**-_DECADES))
            self._alpha.value_label = f"{alpha:.3g}"
            self._move_lines()
        self._hint.value = (
            "Solid: typicality. Dashed: membership. Drag a line to move α."
            if is_grey
            else (
                "Drag a line to move it."
                + ("" if is_fuzzy else " Choose FCM or PFCM to threshold membership too.")
            )
        )
        self.state.later(
            (self.name, "share"), partial(_share, work, alphas), partial(setattr, self._share, "value")
        )
        if (wanted := (analysis.model, analysis.item_map.ctypes.data, work.colours, is_fuzzy)) != self._drawn:
            self._drawn = wanted
            self.state.later(self.name, partial(self._figures, work, is_fuzzy), self._place)

    def _figures(self, work: Work, is_fuzzy: bool) -> tuple[Any, Any, dict[str, list[Any]]]:
        analysis, second = work.analysis, None
        colours = work.colours[1::3] if work.is_grey else work.colours
        weights = analysis.item_weights if work.is_grey else _fitted(analysis)
        counted = "pixels" if work.is_grey else "components"

        def histogram(bins: Bins, values: Any, label: str) -> Any:
            return charts.histogram(
                bins, stacked(bins, values, analysis.item_labels, weights), colours, (label, counted), True
            )

        first = histogram(_TYPICALITY, analysis.item_typicality, "typicality")
        lines = {"alpha": [self._handle(first, "height", self._set_alpha)], "epsilon": []}
        if is_fuzzy:
            second = histogram(_MEMBERSHIP, analysis.own_membership(), "membership")
            lines["epsilon"].append(self._handle(second, "height", self._set_epsilon))
        elif work.is_grey:
            levels = analysis.attribute("level")
            bins = Bins.spanning(levels, 96, False)
            second = histogram(bins, levels, "grey level")
            second.renderers[0].glyph.fill_alpha = 0.3
            second.extra_y_ranges = {"degree": Range1d(start=0, end=1.04)}
            second.extra_y_scales = {"degree": LinearScale()}
            second.yaxis[0].visible = False
            second.add_layout(charts.styled(LinearAxis(y_range_name="degree", axis_label="degree")), "left")
            grid = np.union1d(np.linspace(bins.edges[0], bins.edges[-1], 400), analysis.prototypes)
            for curves, dash in zip(analysis.curves(grid), ("dashed", "solid"), strict=True):
                for curve, colour in zip(curves.T, work.colours[2::3], strict=True):
                    second.line(
                        grid, curve, color=colour, line_width=2, line_dash=dash, y_range_name="degree"
                    )
            lines["alpha"].append(self._handle(second, "width", self._set_alpha, y_range_name="degree"))
        return first, second, lines

    def _handle(self, figure: Any, dimension: str, move: Any, **options: Any) -> Any:
        line = charts.line(figure, dimension, charts.PICKED, editable=True, hover_line_width=5, **options)
        # A server calls back only after `quietly` has ended, so our own moves are known by their value.
        line.on_change("location", lambda attr, old, new: None if new in self._places.values() else move(new))
        return line

    def _place(self, figures: tuple[Any, Any, dict[str, list[Any]]]) -> None:
        self._lines = figures[2]
        self._move_lines()
        self._typicality.object, self._second.object = figures[:2]

    def _move_lines(self) -> None:
        self._places = {"alpha": 10**self._alpha.value, "epsilon": self._epsilon.value}
        for key, lines in self._lines.items():
            for line in lines:
                line.location = self._places[key]


def _read(part: Any, name: str, otherwise: float) -> tuple[Any, str]:
    """A threshold's value, and which side of it is kept."""
    if part is None:
        return otherwise, "off"
    is_negated = isinstance(part, vs.Not)
    return getattr(part.criterion if is_negated else part, name), "below" if is_negated == (
        name == "epsilon"
    ) else "above"


def _fitted(parts: vs.Decomposition) -> Any:
    """1 for the components that were clustered; 0 for specks and the root."""
    fitted = (parts.tree.voxels > parts.model.speck_size).astype(float)
    fitted[0] = 0
    return fitted


def _share(work: Work, alpha: Any) -> str:
    weights = work.analysis.item_weights if work.is_grey else _fitted(work.analysis)
    atypical = weights.sum(where=vs.Atypical(alpha).passes(work.analysis))
    noun = "pixels" if work.is_grey else "components"
    total = weights.sum()
    return f"Atypical: {atypical:,.0f} of {total:,.0f} {noun} ({100 * atypical / (total or 1):.3g}%)"
