"""A set of kept nodes as look-up tables: filtered values, colours and the mask."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import uint32

from voxsift.components.structures import cut_short, whole_structures
from voxsift.lazy import cached_property
from voxsift.parallel import frozen, kernel
from voxsift.scan import Array
from voxsift.settings import SelectionSettings
from voxsift.tree import rules
from voxsift.tree.maxtree import MaxTree
from voxsift.tree.passes import above, nearest_marked, under

_BINS = 1024


@dataclass(frozen=True, eq=False)
class NodeTables:
    """See `Tables`. Each is computed when it is first read."""

    tree: MaxTree
    kept: Array
    labels: Array
    settings: SelectionSettings
    cut: str | float
    """Where the mask cuts: "otsu", "all" or a grey value."""
    too_large: Array | None
    """The nodes that an upper limit on size dropped."""
    speck_size: int

    @property
    def item_map(self) -> Array:
        return self.tree.node_map

    @property
    def background(self) -> Any:
        return self.tree.level[0]

    @cached_property
    def levels(self) -> Array:
        return rules.restore(self.tree, self.kept, self.settings.rule, self.settings.k)

    @cached_property
    def _heights(self) -> Array:
        """The filtered values' distance from the background."""
        ends = sorted(self.tree.level[[0, -1]].astype(float))
        if np.isinf(ends).any():
            ends = sorted(self.tree.attribute("level")[[0, -1]])
        heights = np.clip(self.levels, *ends, dtype=float)
        heights -= heights[0]
        return np.abs(heights, out=heights)

    @cached_property
    def strength(self) -> Array:
        return np.ceil(self._heights / (self._heights.max() or 1) * 255).astype(np.uint8)

    @cached_property
    def cards(self) -> Array:
        cards, lead = np.zeros(len(self.tree), np.uint8), np.zeros(len(self.tree), np.float32)
        _vote(self.tree.parent, frozen(self.kept), frozen(self.labels), self._heights, cards, lead)
        # The mask of a structure that a size limit cut short reaches beyond the kept nodes.
        for node, whole in zip(*self._completed, strict=True):
            cards[whole] = cards[whole] or cards[node]
        if len(self._completed[0]):
            cards = cards[nearest_marked(self.tree.parent, cards > 0)]
        return cards

    @cached_property
    def _height_cut(self) -> float:
        if self.cut == "otsu":
            return _otsu(self._heights, self.tree.owned)
        return 0.0

    @property
    def threshold(self) -> float:
        if not isinstance(self.cut, str):
            return float(self.cut)
        return float(self.background) + self._height_cut * (-1 if self.tree.dark else 1)

    @cached_property
    def _beyond_threshold(self) -> Array:
        if isinstance(self.cut, str):
            return self._heights > self._height_cut
        return self.levels < self.cut if self.tree.dark else self.levels > self.cut

    @cached_property
    def _completed(self) -> tuple[Array, Array]:
        """The components in the mask that a size limit cut short, and their whole structures."""
        if self.too_large is None or not isinstance(self.cut, str):
            return np.empty(0, int), np.empty(0, int)
        shown = self.kept & above(self.tree.parent, self._beyond_threshold)
        nodes = cut_short(self.tree, shown, self.too_large)
        return nodes, whole_structures(self.tree, nodes, self.speck_size)

    @cached_property
    def inside(self) -> Array:
        if not len(self._completed[0]):
            return self._beyond_threshold
        cut, whole = (
            under(self.tree.parent, np.bincount(nodes, minlength=len(self.tree)) > 0)
            for nodes in self._completed
        )
        return self._beyond_threshold & ~cut | whole


def _otsu(heights: Array, voxels: Array) -> float:
    """Otsu's threshold of the image, background included: the middle of the best gap between values."""
    width = heights.max() / (_BINS - 1)
    if not width:
        return 0.0
    counts = np.zeros(_BINS)
    _count(heights, voxels, 1 / width, counts)
    values = np.flatnonzero(counts)
    below, total = counts[values].cumsum(), (counts[values] * values).cumsum()
    between = (total[-1] * below / below[-1] - total)[:-1] ** 2 / (below * (below[-1] - below))[:-1]
    best = between.argmax()
    return float((values[best] + values[best + 1]) / 2 * width)


@kernel
def _count(heights: Array, voxels: Array, scale: float, counts: Array) -> None:
    for node in range(len(heights)):
        counts[uint32(heights[node] * scale + 0.5)] += voxels[node]


@kernel
def _vote(parent: Array, kept: Array, labels: Array, heights: Array, cards: Array, lead: Array) -> None:
    """A weighted majority vote (Boyer and Moore) among the clusters that lift each node."""
    for node in range(1, len(parent)):
        below = uint32(parent[node])
        card, margin = cards[below], lead[below]
        if kept[node]:
            rise = np.float32(heights[node] - heights[below])
            margin += rise if labels[node] + 1 == card else -rise
            if margin < 0:
                card, margin = np.uint8(labels[node] + 1), -margin
        cards[node], lead[node] = card, margin
