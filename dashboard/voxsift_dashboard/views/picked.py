"""What can be done with the structure that was clicked."""

import math

import msgspec

import voxsift as vs
from voxsift_dashboard.components.panels import Text
from voxsift_dashboard.state.picking import measure
from voxsift_dashboard.state.state import State
from voxsift_dashboard.state.work import Work
from voxsift_dashboard.views.view import View, button, column, fill, heading, row, select, slider

_SEARCHES = {
    "similar ones": "euclidean",
    "similar ones (Mahalanobis)": "mahalanobis",
    "all but those": "unlike",
}


class Picked(View):
    height = 200

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._text = Text()
        self._radius = slider(
            "Difference allowed",
            "How unlike the picked structure a similar one may be.",
            start=0.1,
            end=3,
            step=0.05,
            value=1,
        )
        self.on(self._radius, lambda _: self._find_similar())
        self._kind = select(
            "Keep", "Mahalanobis distance allows for attributes that vary together.", _SEARCHES
        )
        self.on(self._kind, lambda _: self._find_similar())
        wide = {"sizing_mode": "stretch_width"}
        self._tools = column(
            row(
                button("Smaller", "Pick a part of this structure.", lambda: self._resize(-1), **wide),
                button("Larger", "Pick the structure that holds this one.", lambda: self._resize(1), **wide),
                gap=6,
            ),
            row(
                button("This one", "Select the picked structure alone.", self._select, **wide),
                button(
                    "Find similar",
                    "Select all structures of this size and shape.",
                    self._find_similar,
                    variant="contained",
                    **wide,
                ),
                gap=6,
            ),
            self._radius,
            self._kind,
            gap=6,
            margin=(6, 0, 0, 0),
        )
        self._slot = column()
        self.layout = column(heading("Picked structure"), self._text, self._slot)
        self.follow(self._show, "work", "pick")

    def _resize(self, by: int) -> None:
        if pick := self.state.pick:
            self.state.pick_at(pick.voxel, pick.step + by)

    def _select(self) -> None:
        if pick := self.state.pick:
            self.state.edit("pick", lambda work: work.selecting(vs.Structure(pick.voxel, pick.step)))

    def _find_similar(self) -> None:
        """A first search replaces the selection, whose ticks would hide its finds."""
        if not (pick := self.state.pick):
            return
        radius, kind = self._radius.value, self._kind.value

        def change(work: Work) -> Work:
            similar = work.analysis.similar(pick.voxel, radius, pick.step)
            if kind == "mahalanobis":
                similar = msgspec.structs.replace(similar, metric=kind, scale=None)
            similar = ~similar if kind == "unlike" else similar
            return work.with_part("pick", similar) if "pick" in work.parts else work.selecting(similar)

        self.state.edit("pick", change)

    def _show(self) -> None:
        work, pick = self.state.work, self.state.pick
        self.layout.visible = not work.is_grey
        fill(self._slot, *[self._tools] * bool(pick))
        search = work.parts.get("pick")
        near = search.criterion if isinstance(search, vs.Not) else search
        self._radius.visible = self._kind.visible = isinstance(near, vs.Near)
        if isinstance(near, vs.Near):
            self._radius.value = min(max(near.radius, self._radius.start), self._radius.end)
            self._kind.value = near.metric if near is search else "unlike"
        if pick:
            size = measure(work, "volume", pick.tree.voxels[pick.node] * math.prod(work.scan.spacing))
            self._text.value = f"{size}, in {work.titles[work.analysis.labels[pick.node]]}"
        else:
            self._text.value = "Click a structure in any view."
