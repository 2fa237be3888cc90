"""A histogram to brush and a density to lasso."""

from functools import partial
from typing import Any

import numpy as np
import panel_material_ui as pmui
from bokeh.events import SelectionGeometry
from bokeh.models import BoxSelectTool, LassoSelectTool
from bokeh.models.annotations.geometry import BoxAnnotation

import voxsift as vs
from voxsift_dashboard.components.panels import Text
from voxsift_dashboard.state.distributions import Bins, counts, stacked
from voxsift_dashboard.state.picking import spoken
from voxsift_dashboard.state.state import State
from voxsift_dashboard.state.work import Work
from voxsift_dashboard.views import charts
from voxsift_dashboard.views.form import choices, typed_number
from voxsift_dashboard.views.view import View, column, row, select, switch

_SELECTED: dict[str, Any] = {
    "fill_color": charts.ACCENT,
    "fill_alpha": 0.15,
    "line_color": charts.ACCENT,
    "line_alpha": 1,
}


class Attributes(View):
    height = 620

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._x = select("Histogram of", "Drag across its histogram to keep a range.", choices(["volume"]))
        self._y = select(
            "Against", "The second attribute. Draw a lasso around what to keep.", choices(["non_compactness"])
        )
        self._log = switch("Log values", "Logarithmic axes for attributes that are positive.", True)
        self._log_counts = switch("Log counts", "A logarithmic height for the histogram.", True)
        self._weighted = switch(
            "By weight", "Count each component by how much it adds to the image, and not as one.", True
        )
        self._controls = self._x, self._y, self._log, self._log_counts, self._weighted
        for widget in self._controls:
            self.on(widget, lambda _: self._draw())
        self._histogram, self._density = charts.frame("vs-histogram"), charts.frame("vs-density")
        self._hint = Text()
        self._ends = [
            pmui.TextInput(
                label=label,
                description=f"The range's {end} end. Type a number, or drag in the histogram.",
                size="small",
                width=84,
                margin=(6, 0),
            )
            for label, end in (("From", "lower"), ("To", "upper"))
        ]
        for end in self._ends:
            self.on(end, lambda _: self._typed())
        self._second_row = row(self._y)
        self._drawn: tuple[Any, ...] = ()
        self._marks: dict[str, Any] = {}
        self.layout = column(
            row(self._x, *self._ends, gap=6),
            row(self._log, self._log_counts, self._weighted, gap=0),
            self._histogram,
            self._second_row,
            self._density,
            self._hint,
            sizing_mode="stretch_both",
        )
        self.follow(self._show, "work")
        self.follow(self._mark, "pick")
        self.follow(self._show_ends, "settled")
        self.on(self._x, lambda _: self._show_ends())

    def _show(self) -> None:
        work = self.state.work
        names = work.analysis.attribute_names
        for widget, usual in (self._x, "volume"), (self._y, "non_compactness"):
            if list(widget.options.values()) != names:
                widget.param.update(options=choices(names), value=usual if usual in names else names[0])
        self._second_row.visible = self._density.visible = not work.is_grey
        self._hint.value = "Drag across the histogram" + (
            "." if work.is_grey else ", or lasso in the density. Dots are prototypes."
        )
        self._draw()
        self._mark()

    def _show_ends(self) -> None:
        brush = self.state.work and self.state.work.parts.get(("range", self._x.value))
        with self.quietly():
            for widget, name in zip(self._ends, ("low", "high"), strict=True):
                end = getattr(brush, name, None)
                widget.value = "any" if end is None else f"{end:.10g}"

    def _typed(self) -> None:
        name, ends = self._x.value, [typed_number(widget.value) for widget in self._ends]
        self.state.set_part(("range", name), None if ends == [None, None] else lambda: vs.Range(name, *ends))

    def _draw(self) -> None:
        work, options = self.state.work, [widget.value for widget in self._controls]
        if work and (wanted := (work.analysis, work.colours, options)) != self._drawn:
            self._drawn = wanted
            self.state.later(self.name, partial(self._figures, work, *options), self._place)

    def _figures(
        self, work: Work, x: str, y: str, log: bool, log_counts: bool, weighted: bool
    ) -> dict[str, Any]:
        analysis = work.analysis
        weights = analysis.item_weights if weighted else None

        def axis(name: str, count: int) -> tuple[Any, Bins, str]:
            values, entry = analysis.attribute(name), vs.ATTRIBUTES[name]
            unit = entry.unit(work.scan)
            return (
                values,
                Bins.spanning(values, count, log and entry.kind != "grey"),
                spoken(name) + (unit and f" ({unit})"),
            )

        values, bins, label = axis(x, 64)
        vs.report("Counting components")
        counted = (
            ("pixels" if weighted else "grey levels")
            if work.is_grey
            else ("weight" if weighted else "components")
        )
        figure = charts.histogram(
            bins,
            stacked(bins, values, analysis.item_cards, weights),
            work.colours,
            (label, counted),
            log_counts,
        )
        _select_with(
            figure, BoxSelectTool(dimensions="width", continuous=True), partial(self._brushed, x, bins)
        )
        figure.add_layout(brush := BoxAnnotation(visible=False, **_SELECTED))
        marks = {"analysis": analysis, "x": x, "y": y, "histogram": figure, "brush": brush}
        marks["line"] = charts.line(figure, "height", charts.PICKED, visible=False)
        if work.is_grey:
            return marks

        others, rows, other_label = axis(y, 36)
        table = counts(bins.index(values), rows.index(others), (len(bins), len(rows)), weights)
        figure = charts.density(bins, rows, table, (label, other_label))
        _select_with(figure, LassoSelectTool(continuous=False), partial(self._lassoed, x, y, bins, rows))
        centres = _centres(analysis, {x: bins.log, y: rows.log})
        figure.scatter(
            centres[x],
            centres[y],
            size=11,
            fill_color=np.take(work.colours, centres["cluster"]),
            line_color="#14181e",
            nonselection_alpha=1,
        )
        # A glyph's two coordinates reach the browser together. An annotation's can be drawn in between.
        lasso = figure.patch([], [], **_SELECTED)
        dot = figure.scatter(
            [], [], marker="x", size=14, line_width=3, color=charts.PICKED, nonselection_alpha=1
        )
        return marks | {"density": figure, "lasso": lasso, "dot": dot}

    def _place(self, marks: dict[str, Any]) -> None:
        self._marks = marks
        self._mark()
        self._histogram.object, self._density.object = marks["histogram"], marks.get("density")

    def _brushed(self, name: str, bins: Bins, geometry: dict[str, Any]) -> None:
        """A brush that reaches the first or the last bar is open at that end."""
        low, high = sorted(_rounded(geometry[end]) for end in ("x0", "x1"))
        ends = None if low <= bins.edges[1] < high else low, None if low < bins.edges[-2] <= high else high
        if low < high:
            self.state.set_part(("range", name), lambda: vs.Range(name, *ends))

    def _lassoed(self, x: str, y: str, columns: Bins, rows: Bins, geometry: dict[str, Any]) -> None:
        every = -(-len(geometry["x"]) // 60) or 1
        corners = tuple(zip(*(map(_rounded, list(geometry[axis])[::every]) for axis in "xy"), strict=True))
        if len(corners) >= 3:
            self.state.set_part("lasso", lambda: vs.Polygon(x, y, corners, (columns.log, rows.log)))

    def _mark(self) -> None:
        marks, work, pick = self._marks, self.state.work, self.state.pick
        if not marks or marks["analysis"] is not work.analysis:
            return
        x, y, span = marks["x"], marks["y"], marks["histogram"].x_range
        brush, lasso = work.parts.get(("range", x)), work.parts.get("lasso")
        if isinstance(brush, vs.Range):
            marks["brush"].update(
                left=span.start if brush.low is None else brush.low,
                right=span.end if brush.high is None else brush.high,
            )
        marks["brush"].visible = isinstance(brush, vs.Range)
        if work.is_grey:
            return
        corners = lasso.corners if isinstance(lasso, vs.Polygon) and (lasso.x, lasso.y) == (x, y) else ()
        marks["lasso"].data_source.data = {"x": [at[0] for at in corners], "y": [at[1] for at in corners]}
        xs, ys = ([float(work.analysis.attribute(name)[pick.node])] if pick else [] for name in (x, y))
        marks["line"].update(visible=bool(pick), location=xs[0] if pick else None)
        marks["dot"].data_source.data = {"x": xs, "y": ys}


def _select_with(figure: Any, tool: Any, act: Any) -> None:
    tool.renderers = []
    figure.add_tools(tool)
    figure.toolbar.active_drag = tool
    figure.on_event(SelectionGeometry, lambda event: act(event.geometry))


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")


def _centres(parts: vs.Decomposition, logs: dict[str, bool]) -> dict[str, list[Any]]:
    """The prototypes. Along an attribute that was not clustered, a cluster's weighted mean stands in."""
    prototypes, mass = parts.prototypes, np.bincount(parts.labels, parts.item_weights, len(parts))
    centres: dict[str, list[Any]] = {"cluster": [number for number in prototypes if mass[number]]}
    for name, log in logs.items():
        if all(name in prototype for prototype in prototypes.values()):
            centres[name] = [prototypes[number][name] for number in centres["cluster"]]
            continue
        values = np.log(parts.attribute(name)) if log else parts.attribute(name)
        means = (
            np.bincount(parts.labels, parts.item_weights * values, len(parts))[centres["cluster"]]
            / mass[centres["cluster"]]
        )
        centres[name] = (np.exp(means) if log else means).tolist()
    return centres
