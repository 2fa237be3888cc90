"""Sets Panel up so that the browser fetches nothing from the internet."""

import json
import re
import sys
import warnings
from base64 import b64encode
from functools import cache
from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh
import panel as pn
from panel.io.resources import CDN_DIST, DIST_DIR
from panel_material_ui.base import BUNDLE_PATH, MaterialComponent
from panel_material_ui.base import CDN_DIST as MATERIAL_SCRIPT

from voxsift_dashboard.components.files import source

_PANEL_STYLES = ["css/*.css", "bundled/theme/*.css", "bundled/datatabulator/*/dist/css/*.min.css"]
_MATERIAL_STYLE = MATERIAL_SCRIPT.replace(".js", ".css")
_FONTS = re.compile(r"material-icons|roboto-(latin|greek|math|symbols)-\d")

_loaded_by: dict[str, str | None] = {}
"""The notebook cell whose output holds the scripts, and the run of it that put them there."""


def extension() -> None:
    """Load Material UI, HoloViews' Bokeh backend, Tabulator and vtk.js, all from the installed packages.

    Call it before building a page. In a notebook it puts them in the cell's output, which is large, so
    later calls do nothing unless that cell is run again.
    """
    hv.Store.set_current_backend("bokeh")
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel") and not (pn.state.curdoc and pn.state.curdoc.session_context):
        # Importing PyVista imports tqdm's notebook bar, which nothing here shows.
        warnings.filterwarnings("ignore", "IProgress not found")
        if _claim_cell(shell.get_parent()):  # type: ignore[union-attr]
            _publish_files()
            _share_material_script()
            pn.extension("tabulator", inline=True)
    else:
        repairs = "data:text/javascript;base64," + b64encode(source("repairs.js").encode()).decode()
        pn.extension("vtk", "tabulator", js_modules={**pn.config.js_modules, "voxsift": repairs})


def _claim_cell(request: dict[str, Any]) -> bool:
    """Whether the running cell is to hold the scripts: it is the first to ask, or that one run again."""
    cell, run = request.get("metadata", {}).get("cellId"), request.get("msg_id")
    if _loaded_by and (_loaded_by["cell"] != cell or _loaded_by["run"] == run):
        return False
    _loaded_by.update(cell=cell, run=run)
    return True


def _publish_files() -> None:
    """Send the page the files that Panel's inline mode still leaves on the internet, and vtk.js.

    Panel 1.9 indents the scripts that it inlines, which breaks a string in vtk.js.
    """
    from IPython.display import Javascript, display

    files = {
        CDN_DIST + path.relative_to(DIST_DIR).as_posix(): ["text/css", path.read_text("utf-8")]
        for pattern in _PANEL_STYLES
        for path in DIST_DIR.glob(pattern)
    }
    files[_MATERIAL_STYLE] = ["text/css", _material_style()]
    files[MATERIAL_SCRIPT] = ["text/javascript", source("repairs.js") + BUNDLE_PATH.read_text("utf-8")]
    vtk = next(DIST_DIR.glob("bundled/abstractvtkplot/*/vtk.js")).read_text("utf-8")
    display(Javascript(f"{source('notebook.js')}\ninstall(...{json.dumps([files, _MATERIAL_STYLE, vtk])})"))


def _material_style() -> str:
    """Material UI's style sheet with its icons and the commonly used parts of its font inside."""

    def embed(found: re.Match[str]) -> str:
        if not _FONTS.match(found[1]):
            return ""
        font = b64encode(BUNDLE_PATH.with_name(found[1]).read_bytes()).decode()
        return f"src:url(data:font/woff2;base64,{font})"

    sheet = BUNDLE_PATH.with_suffix(".css").read_text("utf-8")
    return re.sub(r'src:\s*url\("\./([^"]+\.woff2)"\)[^;}]*', embed, sheet)


@cache
def _share_material_script() -> None:
    """Point a notebook's Material widgets at the published files. Each would carry its own 1.4 MB copy."""
    own_properties = MaterialComponent._get_properties
    script = f"export default (await import(window.voxsiftFiles[{json.dumps(MATERIAL_SCRIPT)}])).default"
    icon_classes = re.sub(r"@font-face\s*{[^}]*}", "", BUNDLE_PATH.with_suffix(".css").read_text("utf-8"))

    def properties(component: MaterialComponent, document: Any) -> dict[str, Any]:
        found = own_properties(component, document)
        if found["bundle"] not in (None, "url"):
            found |= {"esm": script, "css_bundle": icon_classes}
        return found

    MaterialComponent._get_properties = properties  # type: ignore[method-assign, assignment]
    # Otherwise the page is told to fetch the style sheet by its path on the kernel's disk.
    MaterialComponent._bundle_css = []  # type: ignore[method-assign, assignment]
