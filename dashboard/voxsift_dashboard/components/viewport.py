"""What the slice and 3D views share: a dark box with a title and buttons."""

from typing import Any, ClassVar

import param
from panel.custom import JSComponent

from voxsift_dashboard.components.files import source


class Viewport(JSComponent):
    """A picture that fills the box it is given."""

    title = param.String(doc="Shown at the top left, and the name of a saved picture.")
    enlarged = param.Boolean(doc="Toggled by the enlarge button. The layout around the view acts on it.")

    _stylesheets: ClassVar = [source("viewport.css")]
    __abstract = True

    def __init__(self, **params: Any) -> None:
        sizing = {} if {"width", "height"} & params.keys() else {"sizing_mode": "stretch_both"}
        super().__init__(**{"margin": 0, **sizing, **params})
