"""One plane of a scan on a canvas.

The browser asks and Python answers. A request carries what the user did and the tile that is wanted; the
answer carries the state and, if the browser lacks them, the pixels. Python only ever volunteers that
something has changed, so a slow link never builds up a queue of pictures.
"""

from collections.abc import Callable
from typing import Any, ClassVar
from uuid import uuid4
from weakref import WeakKeyDictionary

import numpy as np
import param

from voxsift.scan import Array, Scan
from voxsift_dashboard.components.files import source
from voxsift_dashboard.components.planes import Plane, Tile, Voxel
from voxsift_dashboard.components.viewport import Viewport

_scan_keys: WeakKeyDictionary[Scan, str] = WeakKeyDictionary()


class SliceCanvas(Viewport):
    """Shows the slice of `plane` that holds `crosshair`. Voxels and boxes are in the array's order."""

    plane: Any = param.ClassSelector(class_=Plane, doc="What is shown. The view is empty without one.")
    render = param.Callable(doc="Turns a `Tile` into uint8 grey, RGB or RGBA pixels of its `cut`'s shape.")
    crosshair = param.Parameter(doc="A voxel; the middle one is shown for None.")
    show_crosshair = param.Boolean(True)
    pointer = param.Parameter(doc="The voxel under the mouse, or None.")
    region = param.Parameter(doc="A (start, stop) for each axis, or None.")
    window = param.Parameter(doc="The (low, high) grey levels, changed by a right-drag; None turns that off.")
    tool: Any = param.Selector(objects=["pan", "region"], doc="What a drag does.")
    group = param.String(
        doc="Views of one scan with the same group, if it is not empty, zoom and pan together."
    )

    _esm = source("viewport.js", "slice_link.js", "slices.js")
    _rename: ClassVar = dict.fromkeys(["plane", "render", "crosshair", "pointer", "region", "window"])

    def __init__(
        self, plane: Plane | None = None, render: Callable[[Tile], Array] | None = None, **params: Any
    ):
        self._version = self._picture_version = 0
        self._click_callbacks: list[Callable[[Voxel], object]] = []
        super().__init__(plane=plane, render=render, **params)

    def on_click(self, callback: Callable[[Voxel], object]) -> None:
        """Call `callback(voxel)` after each click on the picture, once the crosshair has moved there."""
        self._click_callbacks.append(callback)

    @param.depends("plane", "render", "window", watch=True)
    def refresh(self) -> None:
        """Draw the picture again. Calls in quick succession lead to one call of `render`."""
        self._picture_version += 1
        self._announce()

    @param.depends("crosshair", "region", watch=True)
    def _announce(self) -> None:
        self._version += 1
        self._send_msg({"version": self._version})

    @param.depends("plane", watch=True)
    def _forget_pointer(self) -> None:
        self.pointer = None

    def _handle_msg(self, request: dict[str, Any]) -> None:
        answer = {"to": request["from"], "serial": request["serial"]}
        try:
            if self._shows(request["key"]):
                self._apply(request["edits"], request["clicks"])
            if self._shows(request["key"]) and request["tile"] and self.render is not None:
                answer |= self._picture(request["tile"], request["held"])
        finally:
            # The browser waits for an answer, even when a callback fails.
            state = None if self.plane is None else self._state()
            self._send_msg(answer | {"version": self._version, "state": state})

    def _shows(self, key: str | None) -> bool:
        return self.plane is not None and key == self._key

    @property
    def _scan_key(self) -> str:
        return _scan_keys.setdefault(self.plane.scan, uuid4().hex)

    @property
    def _key(self) -> str:
        """Names the geometry, so that what was done on another scan is not applied to this one."""
        return f"{self._scan_key}/{self.plane.axis}"

    @property
    def _voxel(self) -> Voxel:
        """The crosshair, inside the scan even if it was set for another."""
        shape = self.plane.scan.shape
        if self.crosshair is None or len(self.crosshair) != len(shape):
            return tuple(length // 2 for length in shape)
        return tuple(np.clip(self.crosshair, 0, np.subtract(shape, 1)).astype(int).tolist())

    @property
    def _has_region(self) -> bool:
        return self.region is not None and len(self.region) == self.plane.scan.ndim

    @property
    def _depth(self) -> list[int]:
        """The slices that the region spans."""
        if self.plane.axis is None or not self._has_region:
            return [0, self.plane.count]
        return [int(end) for end in self.region[self.plane.axis]]

    def _apply(self, edits: dict[str, Any], clicks: list[list[int]]) -> None:
        plane, changes = self.plane, dict[str, Any]()
        index = edits.get("index", plane.index(self._voxel))
        if edits.keys() & {"index", "pixel"}:
            changes["crosshair"] = plane.voxel(edits.get("pixel", plane.pixel(self._voxel)), index)
        if "pointer" in edits:
            changes["pointer"] = plane.voxel(edits["pointer"], index) if edits["pointer"] else None
        if "rectangle" in edits:
            changes["region"] = plane.box(edits["rectangle"], self._depth)
        if "window" in edits:
            changes["window"] = tuple(map(float, edits["window"]))
        self.param.update(changes)
        for *pixel, clicked_index in clicks:
            for callback in self._click_callbacks:
                callback(plane.voxel(pixel, clicked_index))

    def _state(self) -> dict[str, Any]:
        plane = self.plane
        return {
            **{name: getattr(plane, name) for name in ("name", "axis", "axes", "flipped", "letters")},
            **{name: getattr(plane, name) for name in ("shape", "spacing", "count")},
            "view": self.name,
            "key": self._key,
            "scan": self._scan_key,
            "calibrated": bool(plane.scan.calibrated),
            "index": plane.index(self._voxel),
            "pixel": plane.pixel(self._voxel),
            "rectangle": plane.rectangle(self.region) if self._has_region else None,
            "depth": self._depth,
            "window": None if self.window is None else [float(level) for level in self.window],
        }

    def _picture(self, tile: list[list[int]], held: str | None) -> dict[str, Any]:
        index = self.plane.index(self._voxel)
        content = f"{self._picture_version}/{index}"
        if held == content:
            return {}
        rows, columns = (slice(*part) for part in tile)
        pixels = np.atleast_3d(self.render(Tile(self.plane, index, rows, columns)))
        shape = tuple(len(range(*part)) for part in tile)
        if pixels.dtype != np.uint8 or pixels.shape not in [(*shape, channels) for channels in (1, 3, 4)]:
            raise ValueError(
                f"render must give uint8 pixels of shape {shape}, not {pixels.dtype} {pixels.shape}."
            )
        return {"picture": {"content": content, "index": index, "tile": tile, "bytes": pixels.tobytes()}}
