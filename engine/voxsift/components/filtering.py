"""A set of kept nodes as look-up tables: filtered values, colours and the mask."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import uint32

from voxsift.attributes import ATTRIBUTES
from voxsift.components.structures import cut_short, whole_structures
from voxsift.lazy import cached_property
from voxsift.parallel import frozen, kernel
from voxsift.scan import Array
from voxsift.selection.criteria import Criterion, Not, Polygon, Range, Structure, conjuncts
from voxsift.settings import SelectionSettings
from voxsift.tree import rules
from voxsift.tree.lookup import look_up
from voxsift.tree.maxtree import MaxTree
from voxsift.tree.passes import above, nearest_marked

if TYPE_CHECKING:
    from voxsift.components.decomposition import Decomposition

_BINS = 1024
_RULES_BLIND_TO_SPECKS = ("subtractive", "direct", "min", "max")


def node_tables(parts: "Decomposition", criterion: Criterion, settings: SelectionSettings) -> "NodeTables":
    """Apply the criterion and the rule."""
    tree, labels, large, passes = parts.tree, parts.labels, parts.nodes.large, criterion.passes(parts)
    limits = [limit for part in conjuncts(criterion) if (limit := _size_limit(part))]
    nodes: Array | slice = slice(None)
    # Most nodes are specks. Where none passes, the far smaller tree without them gives the same image.
    in_body = look_up(passes, large)
    if settings.rule in _RULES_BLIND_TO_SPECKS and np.count_nonzero(passes) == np.count_nonzero(in_body):
        tree, nodes, passes, labels = parts.nodes.body, large, in_body, look_up(labels, large)
    too_large = np.any([~limit.passes(parts)[nodes] for limit in limits], axis=0) if limits else None
    kept = rules.kept_nodes(tree, passes, settings.rule, settings.k, settings.ancestors)
    cut = settings.threshold
    if cut == "auto":
        cut = "all" if any(map(_fixes_level, conjuncts(criterion))) else "otsu"
    return NodeTables(tree, kept, labels, settings, cut, too_large, parts.nodes.speck_size)


def _size_limit(criterion: Criterion) -> Criterion | None:
    """The criterion, if a component can fail it by being too large."""
    match criterion:
        case Range(name, _, end) | Not(Range(name, end, _)) if end is not None:
            names = [name]
        case Polygon(x, y):
            names = [x, y]
        case _:
            names = []
    return criterion if any(ATTRIBUTES[name].kind == "size" for name in names) else None


def _fixes_level(criterion: Criterion) -> bool:
    return isinstance(criterion, Structure) or (
        isinstance(criterion, Range) and criterion.attribute == "level"
    )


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
        levels = self.levels
        if levels.dtype.kind == "f":
            heights = np.clip(levels, *sorted(self.tree.attribute("level")[[0, -1]]), dtype=float)
            return np.abs(heights - heights[0])
        levels = levels.view(f"u{levels.itemsize}")  # differences that wrap around are exact
        return (levels[0] - levels if self.tree.dark else levels - levels[0]).astype(float)

    @cached_property
    def strength(self) -> Array:
        scaled = self._heights / (self._heights.max() or 1)
        scaled *= 255
        return np.ceil(scaled, out=scaled).astype(np.uint8)

    @cached_property
    def cards(self) -> Array:
        cards, lead = np.zeros(len(self.tree), np.uint8), np.zeros(len(self.tree), np.float32)
        _vote(self.tree.parent, frozen(self.kept), frozen(self.labels), self._heights, cards, lead)
        # The mask of a structure that a size limit cut short reaches beyond the kept nodes.
        cut, whole = self._completed
        if len(cut):
            cards[whole] = np.where(cards[whole], cards[whole], cards[cut]) * (whole > 0)
            cards = cards[self._nearest(cards > 0)]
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
        """The components in the mask that a size limit cut short, and their whole structures or 0."""
        if self.too_large is None or not isinstance(self.cut, str):
            return np.empty(0, int), np.empty(0, int)
        nodes = cut_short(self.tree, self.kept, self.too_large, self.speck_size)
        nodes = nodes[above(self.tree.parent, self._beyond_threshold)[nodes]]
        return nodes, whole_structures(self.tree, nodes, self.speck_size)

    @cached_property
    def inside(self) -> Array:
        if not len(self._completed[0]):
            return self._beyond_threshold
        tree, (cut, whole) = self.tree, self._completed
        # Within a cut component the structure's level is the threshold, so that touching objects stay.
        floor = np.zeros(len(tree), np.int32)
        floor[cut] = np.where(whole, whole, -1)
        floor = floor[self._nearest(cut)]
        inside = np.where(floor, (floor > 0) & (tree.heights >= tree.heights[floor]), self._beyond_threshold)
        return inside | (self._nearest(whole) > 0)

    def _nearest(self, nodes: Array) -> Array:
        """For each node, the nearest of `nodes` among itself and its ancestors, or else 0."""
        marked = np.zeros(len(self.tree), bool)
        marked[nodes] = True
        return nearest_marked(self.tree.parent, marked)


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
