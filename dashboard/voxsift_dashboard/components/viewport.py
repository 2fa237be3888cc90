"""What the slice and 3D views share: a dark box with a title and buttons."""

from pathlib import Path
from typing import Any, ClassVar

import param
from panel.custom import JSComponent

_FOLDER = Path(__file__).parent


def script(*names: str) -> str:
    """The named files after viewport.js, as one module: Panel sends a component a single script."""
    return "\n".join((_FOLDER / name).read_text(encoding="utf-8") for name in ("viewport.js", *names))


class Viewport(JSComponent):
    """A picture that fills the box it is given."""

    title = param.String(doc="Shown at the top left, and the name of a saved picture.")
    enlarged = param.Boolean(doc="Toggled by the enlarge button. The layout around the view acts on it.")

    _stylesheets: ClassVar = [(_FOLDER / "viewport.css").read_text(encoding="utf-8")]
    __abstract = True

    def __init__(self, **params: Any) -> None:
        sizing = {} if {"width", "height"} & params.keys() else {"sizing_mode": "stretch_both"}
        super().__init__(**{"margin": 0, **sizing, **params})
