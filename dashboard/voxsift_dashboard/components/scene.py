"""The 3D view. The browser draws it with vtk.js, so the server needs no OpenGL."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import param

from voxsift.scan import Array, Scan
from voxsift_dashboard.components.files import source
from voxsift_dashboard.components.packing import Packed, pack_surfaces, pack_volume
from voxsift_dashboard.components.viewport import Viewport

if TYPE_CHECKING:
    from pyvista import PolyData

Point = tuple[float, ...]
GHOST_SIDE = 128


class SceneCanvas(Viewport):
    """Surfaces, a volume rendering or a maximum projection, in RAS millimetres."""

    scan: Any = param.ClassSelector(
        class_=Scan, doc="Gives the outline. The camera resets when that changes."
    )
    crosshair = param.Parameter(doc="The RAS point that is marked, or None.")
    message = param.String(doc="A sentence shown over the picture.")

    # What the browser draws; set by the methods.
    content = param.Dict({})
    ghost = param.Dict({})
    outline = param.Dict({})
    marker = param.List([])

    _esm = source("viewport.js", "scene_picking.js", "scene_stage.js", "scene_layer.js", "scene.js")
    _rename: ClassVar = {"scan": None, "crosshair": None}

    def __init__(self, scan: Scan | None = None, **params: Any) -> None:
        self._click_callbacks: list[Callable[[Point], object]] = []
        super().__init__(scan=scan, **params)
        self._outline_scan()
        self._mark_crosshair()

    def show_surfaces(self, surfaces: Packed | Sequence[tuple["PolyData", str]]) -> None:
        """Show (mesh, "#rrggbb") pairs, or what `pack_surfaces` made of them."""
        packed = surfaces if isinstance(surfaces, Packed) else pack_surfaces(surfaces)
        self.content = packed.fields and {**packed.fields, "mode": "surfaces"}

    def show_volume(
        self, volume: Packed | Array, affine: Array | None = None, mode: Literal["volume", "mip"] = "volume"
    ) -> None:
        """Show a uint8 array, or what `pack_volume` made of one. The affine defaults to the scan's."""
        if mode not in ("volume", "mip"):
            raise ValueError(f'The mode is "volume" or "mip", not {mode!r}.')
        fields = self._fields(volume, affine)
        self.content = fields and {**fields, "mode": mode}

    def show_ghost(self, volume: Packed | Array | None, affine: Array | None = None) -> None:
        """Show a faint volume, given as for `show_volume`, with the content. None removes it."""
        self.ghost = {} if volume is None else self._fields(volume, affine, longest_side=GHOST_SIDE)

    def clear(self) -> None:
        """Remove the surfaces or the volume."""
        self.content = {}

    def on_click(self, callback: Callable[[Point], object]) -> None:
        """Call `callback(point)` after each click that hits something, with a RAS point just inside it."""
        self._click_callbacks.append(callback)

    def _handle_msg(self, point: list[float]) -> None:
        for callback in self._click_callbacks:
            callback(tuple(map(float, point)))

    def _fields(self, volume: Packed | Array, affine: Array | None, **options: int) -> dict[str, Any]:
        if isinstance(volume, Packed):
            return volume.fields
        return pack_volume(volume, self.scan.affine if affine is None else affine, **options).fields

    @param.depends("scan", watch=True)
    def _outline_scan(self) -> None:
        scan = self.scan
        if scan is None or scan.ndim != 3:
            self.outline = {}
            return
        corners = scan.position(list(product(*[(-0.5, length - 0.5) for length in scan.shape])))
        self.outline = {
            "corners": corners.tolist(),
            "voxel": min(scan.spacing),
            "oriented": bool(scan.oriented),
            "key": f"{self.name} {corners.tolist()}",
        }

    @param.depends("crosshair", watch=True)
    def _mark_crosshair(self) -> None:
        self.marker = [] if self.crosshair is None else np.asarray(self.crosshair, float).tolist()
