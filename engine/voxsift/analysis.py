"""What both papers' results have in common: voxels map to items, and items belong to clusters.

An item is a node of the tree, or a grey level. Everything shown is a table over items.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from voxsift.errors import InputError
from voxsift.lazy import cached_property
from voxsift.parallel import frozen
from voxsift.progress import Progress, reporting
from voxsift.scan import Array, Scan
from voxsift.selection.criteria import Criterion, as_criterion
from voxsift.selection.result import Result, Tables
from voxsift.settings import SelectionSettings, Settings

if TYPE_CHECKING:
    from voxsift.components.decomposition import Decomposition
    from voxsift.steps import ComponentPass, GreyPass


@dataclass(frozen=True)
class Card:
    """One choice in a gallery."""

    title: str
    criterion: Criterion


class Analysis(ABC):
    """A scan whose items have been clustered."""

    scan: Scan
    settings: Settings
    item_map: Array
    """Each voxel's item."""
    item_labels: Array
    """Each item's cluster; -1 where it takes no part."""
    connectivity: int | None = None
    """Which voxels touch, for objects. None is the fewest neighbours."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of clusters."""

    @property
    @abstractmethod
    def cards(self) -> list[Card]:
        """The parts that the scan falls into: clusters, or their sub-groups."""

    @property
    @abstractmethod
    def item_cards(self) -> Array:
        """Each item's card; -1 where it takes no part."""

    @property
    @abstractmethod
    def item_weights(self) -> Array:
        """How much each item matters to the picture."""

    @property
    @abstractmethod
    def item_typicality(self) -> Array:
        """Each item's typicality for its own cluster."""

    @abstractmethod
    def item_membership(self, cluster: int) -> Array:
        """Each item's membership of `cluster`."""

    @property
    @abstractmethod
    def attribute_names(self) -> list[str]:
        """What criteria can ask about."""

    @abstractmethod
    def attribute(self, name: str, items: Array | None = None) -> Array:
        """An attribute of all items, or of those at the given indices."""

    @abstractmethod
    def tables(self, criterion: Criterion, settings: SelectionSettings) -> Tables:
        """A selection as look-up tables."""

    @abstractmethod
    def describe(self, card: int, tables: Tables | None = None) -> str:
        """A card in plain words. Its `tables`, if they are at hand, save making them again."""

    @abstractmethod
    def step(self, criterion: Criterion, settings: SelectionSettings) -> "ComponentPass | GreyPass":
        """This analysis and a selection, as a step of a recipe."""

    def select(
        self, criterion: Criterion | Iterable[int] | int, *, progress: Progress | None = None, **settings: Any
    ) -> Result:
        """The part of the scan that meets `criterion`, which may simply be cluster numbers.

        The keywords are those of `SelectionSettings`: the rule, the mask's threshold, choices of objects.
        """
        criterion, checked = as_criterion(criterion), SelectionSettings(**settings)
        with reporting(progress):
            return Result(self, criterion, checked, self.tables(criterion, checked))

    def image(self, criterion: Criterion | Iterable[int] | int, **settings: Any) -> Array:
        """`select(...).image`."""
        return self.select(criterion, **settings).image

    def as_components(self) -> "Decomposition":
        """This analysis, if its items are the nodes of a tree."""
        raise InputError("This criterion is about components, and a sub-segmentation has none.")

    def own_membership(self) -> Array:
        """Each item's membership of the cluster that it is in."""
        return self._own_membership

    @cached_property
    def _own_membership(self) -> Array:
        own = np.ones(len(self.item_labels))
        for cluster in range(len(self)):
            np.copyto(own, self.item_membership(cluster), where=self.item_labels == cluster)
        return frozen(own)

    def check_clusters(self, clusters: Iterable[int]) -> None:
        for cluster in clusters:
            if not isinstance(cluster, int | np.integer) or not 0 <= cluster < len(self):
                raise InputError(f"There is no cluster {cluster}: they are numbered 0 to {len(self) - 1}.")

    def per_cluster(self, alpha: float | Sequence[float]) -> Array:
        """One threshold for each item, from one for all clusters or one for each."""
        if not isinstance(alpha, Sequence):
            return np.asarray(alpha)
        if len(alpha) != len(self):
            raise InputError(
                f"alpha needs one value, or one for each of {len(self)} clusters, not {len(alpha)}."
            )
        return np.asarray(alpha)[self.item_labels]
