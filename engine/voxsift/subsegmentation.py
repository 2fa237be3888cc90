"""Sub-segmentation of grey levels by typicality (paper B).

PFCM sees only grey values, so it runs on the histogram, and that is exact.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from voxsift import clustering
from voxsift.analysis import Analysis, Card
from voxsift.errors import InputError
from voxsift.lazy import cached_property
from voxsift.levels import Levels, Region
from voxsift.progress import Progress, reporting
from voxsift.scan import Array, Scan
from voxsift.selection.criteria import SIDES, Criterion, Subgroups
from voxsift.selection.result import Tables
from voxsift.settings import GreySettings, SelectionSettings
from voxsift.steps import GreyPass, Groups, Source
from voxsift.tree.lookup import look_up
from voxsift.tree.maxtree import MaxTree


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
        method, keywords = getattr(clustering, checked.method), checked.keywords(checked.method)
        fit = method(levels.values[used].astype(float), clusters, weights=levels.counts[used], **keywords)
        order = np.argsort(fit.prototypes[:, 0], kind="stable")
        return Subsegmentation(levels, checked, Groups(fit.prototypes[order, 0], fit.gamma[order], fit.K))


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
        other = copy.copy(self)
        for name in "item_cards", "atypical", "bright", "dark", "subgroups":
            vars(other).pop(name, None)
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

    def describe(self, card: int, tables: Tables | None = None) -> str:
        self.check_clusters([card // len(SIDES)])
        members = (self.item_cards == card) & (self.levels.counts > 0)
        if not members.any():
            return "Empty at this α"
        share = self.levels.counts.sum(where=members) / self.levels.counts.sum()
        # Two significant digits, and enough decimals to tell nearly all from all.
        digits = max(0, -math.floor(math.log10(100 * min(share / 10, 1 - share or 1))))
        ends = dict.fromkeys(f"{value:.5g}" for value in self._values[members][[0, -1]])
        whole = "image" if self.levels.roi is None else "region"
        return f"{100 * share:.{digits}f}% of the {whole}, grey {' to '.join(ends)}"

    def step(self, criterion: Criterion, settings: SelectionSettings) -> GreyPass:
        roi = self.levels.roi
        if isinstance(roi, np.ndarray):
            raise InputError("A recipe cannot hold a region given as a mask. Give it as a box.")
        source = self._source or Source.of(self.scan)
        return GreyPass(self.settings.values(), criterion, settings.values(), source, self.model, roi)
