"""Three linked slices and the 3D view; for a 2D image, the original and the result side by side."""

from functools import partial
from typing import Any

import numpy as np

from voxsift_dashboard.components.packing import pack_surfaces, pack_volume
from voxsift_dashboard.components.planes import Tile, planes
from voxsift_dashboard.components.scene import GHOST_SIDE, SceneCanvas
from voxsift_dashboard.components.slices import SliceCanvas
from voxsift_dashboard.state.pictures import slice_picture, surfaces, windowed
from voxsift_dashboard.state.state import State
from voxsift_dashboard.views.view import View, column

_SHARED = ("crosshair", "region", "window", "tool")


class Slices(View):
    def __init__(self, state: State, *others: Any) -> None:
        super().__init__(state)
        self._canvases = [
            SliceCanvas(render=partial(self._render, slot), group=self.name) for slot in range(3)
        ]
        self._cells = [*self._canvases, *others]
        for canvas in self._canvases:
            for name in ("pointer", *_SHARED):
                self.on(canvas, partial(setattr, state, name), name)
            canvas.on_click(state.pick_at)
        for cell in self._cells:
            cell.param.watch(lambda _: self._arrange(), "enlarged")
        self.layout = column(*self._cells, sizing_mode="stretch_both")
        self._arrange()
        self.follow(self._show_scan, "work", "display")
        self.follow(self._share, *_SHARED)
        self.follow(self._refresh, "work", "display", "pick")

    def _render(self, slot: int, tile: Tile) -> Any:
        state, work = self.state, self.state.work
        display = "original" if work.scan.ndim == 2 and slot == 0 else state.display
        return slice_picture(work, display, state.window, state.pick, tile.cut)

    def _show_scan(self) -> None:
        scan = self.state.work.scan
        titles = ["Original", self.state.display.capitalize(), ""] if scan.ndim == 2 else [""] * 3
        if self._canvases[0].plane is None or self._canvases[0].plane.scan is not scan:
            shown: list[Any] = planes(scan) if scan.ndim == 3 else [*planes(scan) * 2, None]
            for canvas, plane in zip(self._canvases, shown, strict=True):
                canvas.param.update(plane=plane, enlarged=False, show_crosshair=True)
            self._arrange()
        for canvas, title in zip(self._canvases, titles, strict=True):
            canvas.title = title or (canvas.plane.name if canvas.plane else "")

    def _share(self) -> None:
        for canvas in self._canvases:
            canvas.param.update({name: getattr(self.state, name) for name in _SHARED})

    def _refresh(self) -> None:
        for canvas in self._canvases:
            canvas.refresh()

    def _arrange(self) -> None:
        scan = self.state.work and self.state.work.scan
        extents = np.multiply(scan.shape, scan.spacing) if scan else np.empty(0)
        cells = self._cells[:2] if len(extents) == 2 else self._cells
        shown = [cell for cell in cells if cell.enlarged][:1] or cells
        for cell in self._cells:
            cell.visible = cell in shown
        is_wide = len(extents) == 2 and extents[1] > 1.3 * extents[0]  # two of it are larger when stacked
        columns = 1 if is_wide else len(shown) if len(shown) < 4 else 2
        self.layout.styles = self.layout.styles | {
            "display": "grid",
            "gap": "6px",
            "grid-auto-rows": "0",
            "grid-template-columns": f"repeat({columns}, minmax(0, 1fr))",
            "grid-template-rows": f"repeat({len(shown) // columns}, minmax(0, 1fr))",
        }


class Scene(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.layout = SceneCanvas(title="3D")
        self.layout.on_click(self._clicked)
        self._drawn: tuple[Any, ...] = ()
        self._ghosted: tuple[Any, ...] = ()
        self.follow(self._show, "work", "rendering")
        self.follow(self._show_ghost, "work", "ghost", "window")
        self.follow(self._mark, "crosshair", "work")

    def _clicked(self, point: tuple[float, ...]) -> None:
        scan = self.state.work.scan
        index = np.linalg.solve(scan.affine, [*point, 1])[2::-1]
        self.state.crosshair = tuple(
            np.clip(index.round(), 0, np.subtract(scan.shape, 1)).astype(int).tolist()
        )
        self.state.pick_at(self.state.crosshair)

    def _mark(self) -> None:
        scan = self.state.work.scan
        self.layout.crosshair = scan.position(self.state.crosshair).tolist() if scan.ndim == 3 else None

    def _show(self) -> None:
        work, mode, scene = self.state.work, self.state.rendering, self.layout
        if (wanted := (work.result, work.colours, mode)) == self._drawn:
            return
        self._drawn = wanted
        if scene.scan is not work.scan or work.scan.ndim == 2:
            scene.clear()
        scene.param.update(scan=work.scan, message="")

        def pack() -> Any:
            if work.scan.ndim == 2 or not work.result.tables.cards.any():
                return pack_surfaces([])
            if mode == "surfaces":
                return pack_surfaces(surfaces(work))
            return pack_volume(work.result.view("strength"), work.scan.affine)

        def show(packed: Any) -> None:
            scene.show_surfaces(packed) if mode == "surfaces" else scene.show_volume(packed, mode=mode)
            empty = "Nothing meets all the criteria" if work.parts else "Tick a card to see it in 3D"
            scene.message = (
                "A 2D image has no 3D view" if work.scan.ndim == 2 else "" if packed.fields else empty
            )

        self.state.later((self.name, "content"), pack, show)

    def _show_ghost(self) -> None:
        scan, window = self.state.work.scan, self.state.window
        wanted = (scan, window) if self.state.ghost and scan.ndim == 3 else ()
        if wanted == self._ghosted:
            return
        self._ghosted = wanted

        def pack() -> Any:
            if wanted:
                return pack_volume(
                    np.stack([windowed(part, window) for part in scan.data]), scan.affine, GHOST_SIDE
                )
            return None

        self.state.later((self.name, "ghost"), pack, self.layout.show_ghost)
