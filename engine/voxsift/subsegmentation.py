"""Sub-segmentation of grey levels by typicality (paper B).

PFCM sees only grey values, so it runs on the histogram, and that is exact.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import uint32
from numpy.typing import ArrayLike

from voxsift import clustering
from voxsift.analysis import Analysis, Card
from voxsift.errors import InputError
from voxsift.lazy import cached_property
from voxsift.limits import require_room
from voxsift.parallel import kernel
from voxsift.progress import Progress, report, reporting
from voxsift.scan import Array, Box, Scan, as_scan
from voxsift.selection.criteria import SIDES, Criterion, Subgroups
from voxsift.settings import GreySettings, SelectionSettings
from voxsift.steps import Crop, GreyPass, Groups, Source
from voxsift.tree.lookup import look_up
from voxsift.tree.maxtree import MaxTree, max_tree
from voxsift.tree.passes import nearest_marked
from voxsift.tree.ranks import rank

BACKGROUND_SIZES = {2: 50, 3: 350}
Region = Box | Sequence[slice] | Array
"""A box, or a boolean mask of the image's shape."""


def subsegment(
    image: Scan | MaxTree | ArrayLike,
    *,
    roi: Region | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> "Subsegmentation":
    """Cluster the grey levels and find the atypical ones. The keywords are those of `GreySettings`.

    Only the pixels in `roi`, a box or a mask, take part. A tree spares building one for the background.
    """
    checked = GreySettings(**settings)
    with reporting(progress):
        levels = Levels(image, checked, roi)
        used = levels.counts > 0
        clusters = checked.clusters or (1 if checked.remove_background else 2)
        names = {"fcm": ("m",), "pcm": ("m", "eta", "K"), "pfcm": ("m", "a", "b", "eta", "K")}[checked.method]
        fit = getattr(clustering, checked.method)(
            levels.values[used].astype(float),
            clusters,
            weights=levels.counts[used],
            **{name: getattr(checked, name) for name in (*names, "seed")},
        )
        order = np.argsort(fit.prototypes[:, 0], kind="stable")
        return Subsegmentation(levels, checked, Groups(fit.prototypes[order, 0], fit.gamma[order], fit.K))


class Levels:
    """An image as its histogram. The last item stands for pixels that take no part."""

    def __init__(self, image: Scan | MaxTree | ArrayLike, settings: Any, roi: Region | None) -> None:
        tree = image if isinstance(image, MaxTree) else None
        self.scan = scan = tree.scan if tree else as_scan(image)  # type: ignore[arg-type]
        require_room(scan.shape, 32 if scan.data.dtype.kind == "f" else 8, "Sub-segmenting")
        report("Counting grey levels")
        is_box = roi is not None and getattr(roi, "dtype", None) != bool  # noqa: E721
        self.roi = Crop.of(scan.region(roi), scan.shape) if is_box else roi  # type: ignore[arg-type]
        outside = self._outside()
        if settings.remove_background:
            tree = tree if tree and tree.dark == settings.dark else max_tree(scan, dark=settings.dark)
            ranks, values = rank(_residue(tree, settings.background_size or BACKGROUND_SIZES[scan.ndim]))
            self.item_map = look_up(ranks, tree.node_map)
        else:
            self.item_map, values = rank(scan.data if outside is None else _neutral(scan.data, outside))
        if outside is not None:
            self.item_map[outside] = len(values)
        self.values = np.append(values, values[:1])
        self.counts = np.zeros(len(self.values), np.int64)
        _count(self.item_map.ravel(), self.counts)
        self.counts[-1] = 0

    def _outside(self) -> Array | None:
        scan, outside = self.scan, None
        if isinstance(self.roi, Crop):
            outside = np.ones(scan.shape, bool)
            outside[scan.region(self.roi.slices)] = False
        elif self.roi is not None:
            outside = ~np.asarray(self.roi)
            if outside.shape != scan.shape:
                raise InputError(f"The region's shape {outside.shape} is not the image's, {scan.shape}.")
        if scan.data.dtype.kind == "f" and not (finite := np.isfinite(scan.data)).all():
            outside = ~finite if outside is None else outside | ~finite
        if outside is not None and outside.all():
            raise InputError("The region holds no pixel with a value.")
        return outside


def _neutral(data: Array, outside: Array) -> Array:
    """`data` with a value from inside the region wherever it is outside."""
    return np.where(outside, data.flat[outside.argmin()], data)


def _residue(tree: MaxTree, size: int) -> Array:
    """Each node's grey value less that of the background under it: a top-hat by area."""
    residue = tree.heights - look_up(tree.heights, nearest_marked(tree.parent, tree.voxels >= size))
    if residue.dtype.kind != "f":
        residue = residue.astype(np.int32 if tree.level.itemsize < 4 else float)
    return -residue if tree.dark else residue


@kernel
def _count(items: Array, counts: Array) -> None:
    for item in items:
        counts[uint32(item)] += 1


@dataclass(frozen=True, eq=False)
class LevelTables:
    """See `Tables`. The mask is the selection itself."""

    item_map: Array
    levels: Array
    background: Any
    strength: Array
    cards: Array
    inside: Array
    threshold: None = None


class Subsegmentation(Analysis):
    """Clusters of grey levels, each with a typical core and a dark and a bright atypical side.

    Per-pixel arrays are made when they are first read. Outside the region the label is -1.
    """

    settings: GreySettings

    def __init__(self, levels: Levels, settings: GreySettings, model: Groups, source: Source | None = None):
        self.levels, self.settings, self.model, self._source = levels, settings, model, source
        self.scan, self.item_map = levels.scan, levels.item_map
        self.prototypes, self.gamma = np.array(model.prototypes), np.array(model.gamma)
        self._values = levels.values.astype(float)
        self.item_labels, self._distances = clustering.nearest(self._values, self.prototypes[:, None])
        self.item_labels[-1] = -1
        self.per_cluster(settings.alpha)

    def __len__(self) -> int:
        return len(self.prototypes)

    def __repr__(self) -> str:
        return f"<Subsegmentation about {self.prototypes.round(2).tolist()} at α = {self.settings.alpha}>"

    def with_alpha(self, alpha: float | Sequence[float]) -> "Subsegmentation":
        """The same clusters at another threshold. Nothing is fitted again."""
        other = object.__new__(Subsegmentation)
        by_alpha = "item_cards", "atypical", "bright", "dark", "subgroups"
        vars(other).update({name: value for name, value in vars(self).items() if name not in by_alpha})
        other.settings = self.settings.but(alpha=alpha)
        other.per_cluster(other.settings.alpha)
        return other

    @cached_property
    def labels(self) -> Array:
        """Each pixel's cluster: that of its largest membership."""
        return look_up(self.item_labels.astype(np.int8), self.item_map)

    @cached_property
    def typicality(self) -> Array:
        """Each pixel's typicality for its own cluster."""
        return look_up(self.item_typicality, self.item_map)

    @cached_property
    def atypical(self) -> Array:
        """True where the typicality is below α."""
        return self._on_sides("dark", "bright")

    @cached_property
    def bright(self) -> Array:
        """Atypical, and above the cluster's prototype."""
        return self._on_sides("bright")

    @cached_property
    def dark(self) -> Array:
        """Atypical, and below the cluster's prototype."""
        return self._on_sides("dark")

    @cached_property
    def subgroups(self) -> Array:
        """3 × the pixel's cluster, plus 0 if it is dark atypical, 1 if typical, 2 if bright atypical."""
        return look_up(self.item_cards, self.item_map)

    def side(self, *sides: str) -> Subgroups:
        """A criterion for the "dark", "typical" or "bright" sub-group of every cluster."""
        return Subgroups(tuple((cluster, side) for cluster in range(len(self)) for side in sides))

    def _on_sides(self, *sides: str) -> Array:
        return look_up(self.side(*sides).passes(self), self.item_map)

    def membership(self, cluster: int) -> Array:
        """Each pixel's membership of `cluster`."""
        return look_up(self.item_membership(cluster), self.item_map)

    def curves(self, values: Array) -> tuple[Array, Array]:
        """Membership and typicality of any grey values, each values × clusters."""
        distances = np.square(values[:, None] - self.prototypes)
        membership = clustering.membership(values, self.prototypes[:, None], self.settings.m)
        return membership, self._typicality(distances, self.gamma)

    def _typicality(self, distances: Array, gamma: Array) -> Array:
        b = 1 if self.settings.method == "pcm" else self.settings.b
        return clustering.typicality(distances, gamma, b, self.settings.eta)

    @property
    def spread(self) -> float:
        """The mean squared distance from the pixels to their prototypes."""
        return float(np.average(self._distances, weights=self.levels.counts))

    @cached_property
    def item_typicality(self) -> Array:
        typicality = self._typicality(self._distances, self.gamma[self.item_labels])
        typicality[-1] = 1
        return typicality

    def item_membership(self, cluster: int) -> Array:
        self.check_clusters([cluster])
        membership = clustering.membership(self._values, self.prototypes[:, None], self.settings.m, cluster)
        membership[-1] = 0
        return membership

    @cached_property
    def item_cards(self) -> Array:
        atypical = self.item_typicality < self.per_cluster(self.settings.alpha)
        side = np.where(self._values > self.prototypes[self.item_labels], np.int8(1), np.int8(-1)) * atypical
        return np.maximum(3 * self.item_labels + 1 + side, -1).astype(np.int8)

    @property
    def cards(self) -> list[Card]:
        groups = self.side(*SIDES).groups
        return [Card(f"Group {cluster} {side}", Subgroups(((cluster, side),))) for cluster, side in groups]

    @property
    def item_weights(self) -> Array:
        return self.levels.counts

    @property
    def attribute_names(self) -> list[str]:
        return ["level"]

    def attribute(self, name: str, items: Array | None = None) -> Array:
        if name != "level":
            raise InputError(f"Grey levels have no attribute {name!r}, only level.")
        return self._values if items is None else self._values[items]

    def tables(self, criterion: Criterion, settings: SelectionSettings) -> LevelTables:
        inside, values = criterion.passes(self) & (self.item_labels >= 0), self.levels.values
        background = values.max() if self.settings.remove_background and self.settings.dark else values.min()
        levels, cards = (
            np.where(inside, values, background),
            ((self.item_cards + 1) * inside).astype(np.uint8),
        )
        return LevelTables(self.item_map, levels, background, inside * np.uint8(255), cards, inside)

    def describe(self, card: int, tables: Any = None) -> str:
        members = (self.item_cards == card) & (self.levels.counts > 0)
        if not members.any():
            return "Empty at this α"
        share = self.levels.counts.sum(where=members) / self.levels.counts.sum()
        digits = max(0, 1 - math.floor(math.log10(100 * share)))
        ends = dict.fromkeys(f"{value:.5g}" for value in self._values[members][[0, -1]])
        return f"{100 * share:.{digits}f}% of the image, grey {' to '.join(ends)}"

    def step(self, criterion: Criterion, settings: SelectionSettings) -> GreyPass:
        roi = self.levels.roi
        if not isinstance(roi, Crop | None):
            raise InputError("A recipe cannot hold a region given as a mask. Give it as a box.")
        source = self._source or Source.of(self.scan)
        return GreyPass(self.settings.values(), criterion, settings.values(), source, self.model, roi)  # type: ignore[arg-type]
