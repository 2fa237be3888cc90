"""A max-tree whose nodes are clustered (paper A)."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from voxsift import clustering
from voxsift.analysis import Analysis, Card
from voxsift.attributes import find, offered
from voxsift.components import description, structures
from voxsift.components.filtering import NodeTables, node_tables
from voxsift.components.model import Model, Partition, Split, default_attributes, fit_partition
from voxsift.components.nodes import Nodes
from voxsift.errors import InputError
from voxsift.lazy import cached_property
from voxsift.parallel import frozen
from voxsift.progress import Progress, report, reporting
from voxsift.scan import Array, Scan, as_scan
from voxsift.selection.criteria import Clusters, Criterion, Near
from voxsift.selection.objects import checked_voxel
from voxsift.selection.result import Tables
from voxsift.settings import MAX_CLUSTERS, ComponentSettings, SelectionSettings
from voxsift.steps import ComponentPass, Source
from voxsift.tree.maxtree import MaxTree, max_tree

SPECK_SIZES = {2: 6, 3: 27}


def decompose(
    image: Scan | MaxTree | ArrayLike,
    *,
    preset: str = "default",
    progress: Progress | None = None,
    **settings: Any,
) -> "Decomposition":
    """Cluster an image's components by size and shape. The keywords are those of `ComponentSettings`.

    `image` may be an array, a scan, the result of an earlier pass, or a tree that is already built.
    `preset="paper"` starts from paper A's own scheme: raw size attributes.
    """
    scan = image.scan if isinstance(image, MaxTree) else as_scan(image)
    checked = ComponentSettings(**ComponentSettings.preset(preset, scan.ndim) | settings)
    for name in checked.attributes or ():
        find(name, scan.ndim)
    with reporting(progress):
        if isinstance(image, MaxTree):
            tree = image
            if settings.get("dark", tree.dark) != tree.dark or checked.connectivity not in (
                None,
                tree.connectivity,
            ):
                raise InputError("This tree was built with another polarity or connectivity.")
            stated = checked.connectivity if tree.connectivity in (4, 6) else tree.connectivity
            checked = checked.but(dark=tree.dark, connectivity=stated)
        else:
            tree = max_tree(scan, checked.connectivity, checked.dark)
        nodes = Nodes(tree, SPECK_SIZES[scan.ndim] if checked.speck_size is None else checked.speck_size)
        return Decomposition(nodes, checked, nodes.fit(checked))


class Decomposition(Analysis):
    """Clusters are numbered by size, specks first. The root has label 0 and belongs to no picture."""

    settings: ComponentSettings

    def __init__(self, nodes: Nodes, settings: ComponentSettings, model: Model, source: Source | None = None):
        self.nodes, self.settings, self.model, self._source = nodes, settings, model, source
        self.tree, self.scan, self.item_map = nodes.tree, nodes.tree.scan, nodes.tree.node_map
        self.connectivity = self.tree.connectivity
        report("Assigning components")
        labels = np.zeros(len(self.tree), np.int8)
        self._nearest, self._distances = np.empty(0, np.int32), np.empty(0)
        if model.partition.numbers:
            members = nodes.clustered
            self._nearest, self._distances = clustering.nearest(
                self._points(members), model.partition.prototypes
            )
            labels[members] = np.take(model.partition.numbers, self._nearest)
        for split in model.splits:
            members = _members(labels, split.cluster)
            nearest = clustering.nearest(self._points(members), split.partition.prototypes)[0]
            labels[members] = np.take(split.partition.numbers, nearest)
        self.labels = self.item_labels = frozen(labels)

    def __len__(self) -> int:
        return self.model.clusters

    def __repr__(self) -> str:
        return f"<Decomposition of {len(self.tree):,} components into {len(self)} clusters>"

    def as_components(self) -> "Decomposition":
        return self

    def _points(self, members: Array) -> Array:
        return self.nodes.points(self.model.axes, members)

    @property
    def cards(self) -> list[Card]:
        return [Card(f"Cluster {number}", Clusters((number,))) for number in range(len(self))]

    @property
    def item_cards(self) -> Array:
        return self.labels

    @cached_property
    def item_weights(self) -> Array:
        return self.nodes.weights(slice(None), True)

    @property
    def attribute_names(self) -> list[str]:
        return offered(self.scan.ndim)

    def attribute(self, name: str, items: Array | None = None) -> Array:
        return self.tree.attribute(name) if items is None else self.nodes.attribute(name, items)

    @property
    def prototypes(self) -> dict[int, dict[str, float]]:
        """Each cluster's prototype, in the attributes' own units. Specks have none."""
        return {
            number: {axis.attribute: axis.back(x) for axis, x in zip(self.model.axes, point, strict=True)}
            for partition in self.model.partitions
            for number, point in zip(partition.numbers, partition.prototypes, strict=True)
        }

    @property
    def spread(self) -> float:
        """The mean squared distance from the components to their prototypes."""
        if not len(self._distances):
            return 0.0
        weights = self.nodes.weights(self.nodes.clustered, self.settings.weighted)
        return float(np.average(self._distances, weights=weights))

    @cached_property
    def item_typicality(self) -> Array:
        """Specks and the root are typical. A split does not change what is atypical."""
        typicality = np.ones(len(self.tree))
        if len(self._distances):
            gamma = np.take(self.model.partition.gamma, self._nearest)
            values = clustering.typicality(self._distances, gamma, self.settings.b, self.settings.eta)
            typicality[self.nodes.clustered] = values
        return frozen(typicality)

    @property
    def typicality(self) -> Array:
        """Each node's typicality for its own cluster (paper B, eq. 6)."""
        return self.item_typicality

    def item_membership(self, cluster: int) -> Array:
        """A split shares a cluster's membership among its parts."""
        self.check_clusters([cluster])
        shares = []
        for split in reversed(self.model.splits):
            if cluster in split.partition.numbers:
                shares.append((split.partition, cluster))
                cluster = split.cluster
        membership, large = np.full(len(self.tree), float(cluster == 0)), self.nodes.clustered
        if self.model.partition.numbers:
            membership[large] = self._membership(large, self.model.partition, cluster)
        members = np.flatnonzero(membership)
        for partition, part in shares:
            membership[members] *= self._membership(members, partition, part)
        return membership

    membership = item_membership

    def _membership(self, members: Array, partition: Partition, cluster: int) -> Array | float:
        if cluster not in partition.numbers:
            return 0.0
        points, index = self._points(members), partition.numbers.index(cluster)
        return clustering.membership(points, partition.prototypes, self.settings.m, index)

    def split(self, cluster: int, parts: int = 2, *, progress: Progress | None = None) -> "Decomposition":
        """Divide one cluster. Its smallest part keeps its number, and the others get new ones."""
        self.check_clusters([cluster])
        if not isinstance(parts, int | np.integer) or not 2 <= parts <= MAX_CLUSTERS + 1 - len(self):
            raise InputError(
                f"A cluster splits into at least 2 parts, and there can be {MAX_CLUSTERS} clusters."
            )
        members, numbers = _members(self.labels, cluster), [cluster, *range(len(self), len(self) + parts - 1)]
        # Mean shift would find the one mode that made the cluster, and PFCM's prototypes would collapse.
        method = "kmeans" if self.settings.method in ("kmeans", "mean_shift") else "fcm"
        with reporting(progress):
            weights, volumes = self.nodes.weights(members, self.settings.weighted), self.tree.voxels[members]
            partition = fit_partition(self._points(members), weights, volumes, numbers, method, self.settings)
            if len(partition.numbers) < 2:
                raise InputError(f"Cluster {cluster} cannot be split: its components are all alike.")
            splits = (*self.model.splits, Split(cluster, parts, partition))
            model = msgspec.structs.replace(self.model, splits=splits)
            return Decomposition(self.nodes, self.settings, model, self._source)

    def structure_at(self, voxel: ArrayLike, step: int = 0) -> int:
        """The node that a person pointing at `voxel` would mean, or one `step` sizes larger or smaller."""
        node = int(self.item_map[checked_voxel(voxel, self.scan.shape)])
        if not isinstance(step, int | np.integer):
            raise InputError(f"The step is a whole number of sizes, not {step!r}.")
        return structures.structure_at(self.tree, node, self.nodes.speck_size, step)

    def similar(self, voxel: ArrayLike, radius: float = 1.0, step: int = 0) -> Near:
        """A criterion for the components like the structure at `voxel`, within `radius` deviations."""
        node = self.structure_at(voxel, step)
        if not node:
            raise InputError(f"There is no structure at {tuple(np.ravel(voxel).tolist())}, only background.")
        is_speck = self.tree.voxels[node] <= self.nodes.speck_size
        members = np.arange(1, len(self.tree)) if is_speck else self.nodes.clustered
        names = default_attributes(self.scan.ndim)
        axes = self.nodes.fit_axes(names, members, self.nodes.weights(members, True), "log")
        return Near(
            {name: self.attribute(name, np.array([node]))[0] for name in names},
            radius,
            scale={axis.attribute: max(axis.scale, structures.LEAST_SCALE) for axis in axes},
            log=True,
            min_voxels=0 if is_speck else self.nodes.speck_size + 1,
        )

    def tables(self, criterion: Criterion, settings: SelectionSettings) -> NodeTables:
        return node_tables(self, criterion, settings)

    def describe(self, card: int, tables: Tables | None = None) -> str:
        self.check_clusters([card])
        if not (self.labels[self.nodes.clustered] == card).any():
            return description.describe_specks(self.tree, self.labels == card)
        if not isinstance(tables, NodeTables):
            tables = self.tables(Clusters((card,)), SelectionSettings())
        return description.describe(tables.tree, tables.inside)

    def step(self, criterion: Criterion, settings: SelectionSettings) -> ComponentPass:
        source = self._source or Source.of(self.scan)
        return ComponentPass(self.settings.values(), criterion, settings.values(), source, self.model)


def _members(labels: Array, cluster: int) -> Array:
    return np.flatnonzero(labels[1:] == cluster) + 1
