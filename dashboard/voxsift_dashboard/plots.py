"""Pictures for notebooks: images, masks over them, and a gallery. Call `resources.extension()` first."""

from collections.abc import Mapping
from html import escape
from typing import Any

import holoviews as hv
import numpy as np
import panel as pn
from numpy.typing import ArrayLike
from PIL import Image

import voxsift as vs
from voxsift.previews import rgb

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#e69f00", "#009e73", "#9aa3ad"
"""Apart under colour blindness."""


def picture(
    image: vs.Scan | ArrayLike,
    title: str = "",
    masks: Mapping[str, ArrayLike] | None = None,
    width: int = 300,
) -> Any:
    """An image from its darkest grey to its brightest, with each mask painted in its "#rrggbb" colour.

    A volume shows its maximum along y, with the last slice on top. Show it in a Panel layout.
    """
    scan = vs.as_scan(image)

    def flat(array: ArrayLike) -> Any:
        return np.fmax.reduce(array, axis=1)[::-1] if scan.ndim == 3 else np.asarray(array)

    grey = flat(scan.data).astype(float)
    finite = grey[np.isfinite(grey)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    shade = np.nan_to_num((grey - low) / (high - low or 1)).clip(0, 1)
    painted = np.dstack([(255 * shade).round().astype(np.uint8)] * 3)
    for colour, mask in (masks or {}).items():
        painted[flat(mask).astype(bool)] = rgb(colour)
    down, across = (scan.shape[axis] * scan.spacing[axis] for axis in (0, -1))
    return hv.RGB(painted, bounds=(0, 0, across, down)).opts(
        title=title,
        frame_width=width,
        frame_height=max(1, round(width * down / across)),
        xaxis=None,
        yaxis=None,
        toolbar=None,
        shared_axes=False,
        active_tools=[],
        fontsize={"title": "10pt"},
    )


def gallery(analysis: vs.Analysis, size: int = 160) -> Any:
    """Each cluster's picture over its name and description, in rows that wrap."""
    cards = [
        pn.Column(
            pn.pane.PNG(Image.fromarray(preview.picture(colour)), margin=0),
            pn.pane.HTML(
                f"<b>{escape(preview.title)}</b><br>{escape(preview.description)}",
                width=size,
                margin=(4, 0),
                styles={"font-size": "12px"},
            ),
            margin=6,
        )
        for preview, colour in zip(vs.gallery(analysis, size), vs.colours(analysis), strict=True)
    ]
    return pn.FlexBox(*cards)
