"""A tree's nodes as weighted points, measured without the specks wherever they are not needed."""

import numpy as np

from voxsift import clustering
from voxsift.attributes import find
from voxsift.components.model import Axis, Model, default_attributes, fit_partition
from voxsift.parallel import parallel
from voxsift.scan import Array
from voxsift.settings import ComponentSettings
from voxsift.tree.maxtree import MaxTree


class Nodes:
    """Specks are over nine in ten nodes of a scan, so `body`, the tree without them, is far cheaper."""

    def __init__(self, tree: MaxTree, speck_size: int) -> None:
        self.tree, self.speck_size = tree, min(speck_size, tree.node_map.size)
        self.large, body, self._in_body = tree.derived(_without_specks, speck_size)
        self.body = body or tree
        self.clustered = self.large[1:]
        """The nodes above speck size, without the root. In `body` they need no look-up."""

    @property
    def has_specks(self) -> bool:
        return len(self.large) < len(self.tree)

    def attribute(self, name: str, nodes: Array) -> Array:
        if self.has_specks and find(name, self.tree.scan.ndim).kind != "grey":
            if nodes is self.clustered:
                return self.body.attribute(name)[1:]
            places = self._in_body[nodes]
            if places.min(initial=0) >= 0:
                return self.body.attribute(name)[places]
        return self.tree.attribute(name)[nodes]

    def weights(self, nodes: Array | slice, weighted: bool) -> Array:
        """The step from the parent times the root of the volume: neither noise nor the trunk dominates."""
        tree, nodes = (self.body, slice(1, None)) if nodes is self.clustered else (self.tree, nodes)
        if not weighted:
            return np.ones(len(tree.parent[nodes]))
        steps = tree.heights[nodes] - tree.heights[tree.parent[nodes]]
        return steps * np.sqrt(tree.voxels[nodes])

    def fit_axes(self, names: list[str], nodes: Array, weights: Array, scaling: str) -> tuple[Axis, ...]:
        columns, ndim = {name: self.attribute(name, nodes) for name in names}, self.tree.scan.ndim
        return tuple(parallel(lambda name: Axis.fitted(name, columns[name], weights, scaling, ndim), names))

    def points(self, axes: tuple[Axis, ...], nodes: Array) -> Array:
        """nodes × axes, stored by column. Unscaled attributes need double precision."""
        points = np.empty((len(axes), len(nodes)), np.float32 if all(axis.log for axis in axes) else float)
        columns = [self.attribute(axis.attribute, nodes) for axis in axes]
        parallel(lambda row: np.copyto(points[row], axes[row].forward(columns[row])), range(len(axes)))
        return points.T

    def fit(self, settings: ComponentSettings) -> Model:
        """Cluster the components above speck size. The root is left out."""
        names = list(dict.fromkeys(settings.attributes or default_attributes(self.tree.scan.ndim)))
        members = self.clustered
        weights = self.weights(members, settings.weighted)
        axes = self.fit_axes(names, members, weights, settings.scaling)
        points, volumes = self.points(axes, members), self.tree.voxels[members]
        numbers = list(range(int(self.has_specks and settings.clusters > 1), settings.clusters))
        partition = fit_partition(points, weights, volumes, numbers, settings.method, settings)
        spread = 0.0
        if len(members):
            spread = float(np.average(clustering.nearest(points, partition.prototypes)[1], weights=weights))
        return Model(self.speck_size if self.has_specks else 0, axes, partition, spread)


def _without_specks(tree: MaxTree, speck_size: int) -> tuple[Array, MaxTree | None, Array]:
    """The root and the nodes above speck size, their own tree, and each node's number there or -1."""
    is_large = tree.voxels > speck_size
    is_large[0] = True
    large = np.flatnonzero(is_large).astype(np.int32)
    if len(large) == len(tree):
        return large, None, large
    body, holder = tree.pruned(is_large)
    holder.fill(-1)
    holder[large] = np.arange(len(large))
    return large, body, holder
