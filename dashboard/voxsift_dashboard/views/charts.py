"""Binned data as Bokeh figures, drawn by HoloViews. Brushes and thresholds then move without a redraw."""

import threading
from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh
import numpy as np
import panel as pn
from bokeh.document import Document
from bokeh.models import CustomJSTickFormatter, FixedTicker, LogAxis, NoOverlap, SaveTool
from bokeh.models.annotations.geometry import Span

from voxsift.scan import Array
from voxsift_dashboard.state.distributions import Bins
from voxsift_dashboard.views.view import SHRINKABLE

INK = "#808a98"
"""Legible on both themes."""
ACCENT, PICKED = "#3d94e6", "#ff466e"
_drawing = threading.Lock()  # HoloViews keeps the options of all plots in one global store
# A figure has no event for being drawn, but its ticks are formatted then.
_WHEN_DRAWN = """
if (index === 0) requestAnimationFrame(() => {
  const view = Bokeh.index.find_one_by_id(figure)
  if (!view || view.size_watcher) return
  // Bokeh takes a button held still for 0.3 s as a press, and ignores the drag that follows.
  view.canvas_view.ui_event_bus.ui_gestures._start_timeout = () => {}
  // Under Panel 1.12 a figure misses being resized to its place, and stays collapsed.
  view.size_watcher = new ResizeObserver(() => requestAnimationFrame(() => {
    if (view.el.isConnected) view.compute_layout()
  }))
  view.size_watcher.observe(view.el)
})
"""
_TICKS = """
const size = Math.abs(tick), short = (value) => String(Number(value.toPrecision(4)))
if (size >= 1e12 || (size && size < 1e-4)) return tick.toExponential(0)
for (const [unit, letter] of [[1e9, "G"], [1e6, "M"]]) if (size >= unit) return short(tick / unit) + letter
return size >= 1e4 ? short(tick / 1e3) + "k" : short(tick)
"""


def frame(name: str) -> Any:
    return pn.pane.Bokeh(sizing_mode="stretch_both", margin=0, css_classes=[name], styles=SHRINKABLE)


def histogram(bins: Bins, counts: Array, colours: list[str], labels: tuple[str, str], log: bool) -> Any:
    """Bars stacked by card. On a logarithmic axis each bar is divided in proportion to its cards."""
    totals = counts.sum(axis=1, keepdims=True)
    shares = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0))) / np.where(totals > 0, totals, 1)
    top = totals.max() or 1
    floor = max(totals[totals > 0].min(initial=top) / 2, top / 1e8) if log else 0
    levels = floor * np.maximum(totals / floor, 1) ** shares if log else totals * shares
    bar, card = np.nonzero(counts)
    boxes = (
        bins.edges[bar],
        levels[bar, card],
        bins.edges[bar + 1],
        levels[bar, card + 1],
        np.take(colours, card),
    )
    with _drawing:
        bars = hv.Rectangles(boxes, vdims="colour").opts(
            color="colour", line_width=0, logx=bins.log, logy=log, backend="bokeh"
        )
        return _figure(bars, labels, bins.edges[[0, -1]], (floor, top * (2 if log else 1.05)))


def density(x: Bins, y: Bins, counts: Array, labels: tuple[str, str]) -> Any:
    i, j = np.nonzero(counts)
    depth = np.log(counts[i, j] / counts[i, j].min(initial=np.inf))
    boxes = (
        x.edges[i],
        y.edges[j],
        x.edges[i + 1],
        y.edges[j + 1],
        0.15 + 0.85 * depth / (depth.max(initial=0) or 1),
    )
    with _drawing:
        cells = hv.Rectangles(boxes, vdims="depth").opts(
            color=INK, alpha="depth", line_width=0, logx=x.log, logy=y.log, backend="bokeh"
        )
        return _figure(cells, labels, x.edges[[0, -1]], y.edges[[0, -1]])


def line(figure: Any, dimension: Any, colour: str, **options: Any) -> Span:
    span = Span(dimension=dimension, line_color=colour, line_width=2, **options)
    figure.add_layout(span)
    return span


def _figure(element: Any, labels: tuple[str, str], x_range: Any, y_range: Any) -> Any:
    limits = {"xlim": tuple(x_range), "ylim": tuple(y_range), "xlabel": labels[0], "ylabel": labels[1]}
    element = element.opts(
        responsive=True, default_tools=[], active_tools=[], show_legend=False, backend="bokeh", **limits
    )
    # Without a document of its own, HoloViews would take and restyle that of whichever user is being served.
    figure = hv.renderer("bokeh").instance(mode="server").get_plot(element, Document()).state
    figure.update(
        background_fill_alpha=0,
        border_fill_alpha=0,
        outline_line_alpha=0,
        min_border_top=8,
        min_border_right=4,
    )
    figure.update(toolbar_location="right", toolbar_inner=True, min_height=0, min_width=0)
    figure.output_backend = "canvas"  # a few thousand boxes draw sooner than a WebGL context starts
    figure.toolbar.update(logo=None, autohide=True, tools=[SaveTool(filename="plot")])
    figure.toolbar.stylesheets = [":host { background: transparent !important; }"]  # white, in a dark theme
    for renderer in figure.renderers:
        renderer.selection_glyph = renderer.nonselection_glyph = None
    for axis in figure.axis:
        styled(axis)
    for axis, (low, high) in (figure.xaxis[0], x_range), (figure.yaxis[0], y_range):
        # Over two decades or fewer, Bokeh would space a logarithmic axis's ticks evenly.
        if isinstance(axis, LogAxis) and 10 < high / low < 300:
            decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high))
            axis.update(ticker=FixedTicker(ticks=np.outer(decades, [1, 2, 5]).ravel().tolist()))
    figure.xaxis[0].formatter.update(code=_WHEN_DRAWN + _TICKS, args={"figure": str(figure.id)})
    return figure


def styled(axis: Any) -> Any:
    inked = "axis_label_text_color", "major_label_text_color", "axis_line_color", "major_tick_line_color"
    axis.update(
        formatter=CustomJSTickFormatter(code=_TICKS),
        axis_label_text_font_style="normal",
        axis_label_text_font_size="12px",
        minor_tick_line_alpha=0,
        major_label_policy=NoOverlap(min_distance=3),
        axis_label_standoff=2,
        major_label_standoff=2,
        major_label_text_font_size="11px",
        major_tick_in=0,
        major_tick_out=3,
        **dict.fromkeys(inked, INK),
    )
    return axis
