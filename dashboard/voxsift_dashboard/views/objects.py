"""The mask's threshold, and its objects as a table."""

from typing import Any

import pandas as pd
import panel as pn
from bokeh.models.widgets.tables import NumberFormatter

import voxsift as vs
from voxsift_dashboard.components.panels import Text
from voxsift_dashboard.state.picking import number
from voxsift_dashboard.state.state import State
from voxsift_dashboard.state.work import Work
from voxsift_dashboard.views.form import Form
from voxsift_dashboard.views.view import SHRINKABLE, View, button, column, row, select, slider

_CUTS = {"automatic": "auto", "Otsu": "otsu", "everything selected": "all", "by the slider": "slider"}
_TABLE_STYLE = """
.tabulator, .tabulator .tabulator-header, .tabulator .tabulator-header .tabulator-col, .tabulator-row,
.tabulator .tabulator-tableholder .tabulator-table, .tabulator .tabulator-footer, .tabulator-page
  { background: none !important; color: inherit !important; font-size: 12px;
    border-color: #80889444 !important; }
.tabulator-row .tabulator-cell, .tabulator .tabulator-header .tabulator-col .tabulator-col-content
  { padding: 4px 6px !important; }
.tabulator-row .tabulator-cell { height: 26px !important; min-height: 0 !important; }
.tabulator-row { min-height: 0 !important; cursor: pointer; }
.tabulator-row:hover { background: #8088941c !important; }
.tabulator-row.tabulator-selected { background: #3d94e655 !important; }
.tabulator-paginator { color: inherit !important; }
.tabulator-page.active { color: #3d94e6 !important; }
"""


class Objects(View):
    height = 620

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._cut = select(
            "Mask", vs.SelectionSettings.param.threshold.doc, _CUTS, sizing_mode=None, width=176
        )
        self._level = slider("Threshold", "The grey value of the filtered image at which the mask is cut.")
        self.on(self._cut, lambda cut: state.choose(threshold=self._level.value if cut == "slider" else cut))
        self.on(self._level, lambda level: state.choose(threshold=level))
        form = self._form = Form(
            self,
            vs.SelectionSettings,
            ["min_volume", "max_volume", "largest", "fill_holes", "drop_border"],
            state.choose,
            "any",
        )
        self._summary = Text(kind="line", align="center", css_classes=["vs-summary"])
        self._table = pn.widgets.Tabulator(
            pd.DataFrame(),
            disabled=True,
            show_index=False,
            pagination="remote",
            page_size=50,
            row_height=26,
            theme="simple",
            layout="fit_data",
            sizing_mode="stretch_both",
            margin=0,
            styles=SHRINKABLE,
            stylesheets=[_TABLE_STYLE],
            configuration={"paginationButtonCount": 3},
        )
        self.on(self._table, self._jump, "selection")
        self._keep = button(
            "Keep only", "Keep the marked rows' objects and drop the rest.", lambda: self._decide("keep_at")
        )
        self._drop = button("Drop", "Drop the marked rows' objects.", lambda: self._decide("drop_at"))
        self._mask_row = row(self._cut, self._level)
        self._voxels: Any = None
        self._listed: Any = None
        self.layout = column(
            self._mask_row,
            row(form["min_volume"], form["max_volume"], form["largest"]),
            row(form["fill_holes"], form["drop_border"]),
            row(self._summary, self._keep, self._drop, margin=(4, 0)),
            self._table,
            sizing_mode="stretch_both",
        )
        self.follow(self._show, "settled")

    def _marked(self) -> list[list[int]]:
        return [] if self._voxels is None else self._voxels[self._table.selection].tolist()

    def _jump(self, _: list[int]) -> None:
        marked = self._marked()
        self._keep.disabled = self._drop.disabled = not marked
        if marked:
            self.state.crosshair = tuple(marked[-1])

    def _decide(self, name: str) -> None:
        marked = self._marked()

        def change(work: Work) -> Work:
            earlier = work.result.settings.drop_at if name == "drop_at" else []
            return work.selecting(**{name: [*earlier, *marked]})

        self.state.edit(object(), change)

    def _show(self) -> None:
        work = self.state.work
        result = work.result
        self._form.show(result.settings)
        self._mask_row.visible = not work.is_grey
        if not work.is_grey:
            cut, levels = result.settings.threshold, result.tables.levels
            low, high = (
                min(max(float(end), work.scan.grey_range[0]), work.scan.grey_range[1])
                for end in (levels.min(), levels.max())
            )
            self._cut.value = cut if isinstance(cut, str) else "slider"
            self._level.param.update(
                start=min(low, result.threshold),
                end=max(high, result.threshold) if high > low else low + 1,
                step=(high - low) / 200 or 1,
                value=result.threshold,
                value_label=number(result.threshold),
                disabled=high == low,
            )
        if result is not self._listed:
            self._listed, self._voxels, self._summary.value = result, None, "Measuring…"
            self._keep.disabled = self._drop.disabled = True
            self.state.later(self.name, lambda: pd.DataFrame(result.objects.table), self._list)

    def _list(self, table: pd.DataFrame) -> None:
        scan = self.state.work.scan
        self._voxels = table.filter(regex="^voxel_").to_numpy()
        total = f"{number(table.iloc[:, 1].sum())} {vs.ATTRIBUTES['volume'].unit(scan)}"
        self._summary.value = (
            f"{len(table):,} object{'s' * (len(table) != 1)}, {total} in all" if len(table) else "No objects"
        )
        shown = table.drop(columns=table.filter(regex="^voxel").columns)
        titles = {name: name.replace("_", " ").replace("3", "³").replace("2", "²") for name in shown} | {
            "object": "#"
        }
        digits = {
            name: NumberFormatter(
                format="0,0.00" if shown[name].abs().max() >= 0.1 else "0.00e+0", text_align="right"
            )
            for name in shown.select_dtypes(float)
        }
        with self.quietly():
            self._table.param.update(selection=[], page=1, value=shown, titles=titles, formatters=digits)
