"""The max-tree as a value: a parent array, and arrays over its nodes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from voxsift import attributes
from voxsift.errors import InputError
from voxsift.limits import require_room
from voxsift.parallel import frozen
from voxsift.progress import Progress, reporting
from voxsift.scan import Array, Scan, as_scan
from voxsift.tree import rules
from voxsift.tree.build import CONNECTIVITIES, build, neighbour_steps
from voxsift.tree.lookup import look_up
from voxsift.tree.passes import inherited, sum_up
from voxsift.tree.ranks import without_nan

Derived = TypeVar("Derived")


@dataclass(frozen=True, eq=False, repr=False)
class MaxTree:
    """The connected components of a scan's threshold sets, nested by inclusion (Salembier et al.).

    Nodes are numbered by level, then by their first own voxel. Node 0 is the root, and is its own
    parent. The arrays are read-only.
    """

    scan: Scan
    parent: Array
    level: Array
    """Each node's grey value, in the scan's type."""
    owned: Array
    """How many voxels have each node as their smallest component."""
    node_map: Array
    """Each voxel's smallest component."""
    connectivity: int
    dark: bool
    _derived: dict[Any, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.parent)

    def __repr__(self) -> str:
        return f"<{'Min' if self.dark else 'Max'}-tree of {len(self):,} nodes, {self.connectivity}-connected>"

    def derived(self, function: Callable[..., Derived], *arguments: Any) -> Derived:
        """`function(tree, *arguments)`, kept until it is asked for with other arguments."""
        known = self._derived.get(function)
        if known is None or known[0] != arguments:
            value: Any = function(self, *arguments)
            value = frozen(value) if isinstance(value, np.ndarray) else value
            known = self._derived[function] = arguments, value
        return known[1]

    @property
    def voxels(self) -> Array:
        """How many voxels each component holds."""
        return self.derived(_voxels)

    @property
    def heights(self) -> Array:
        """The levels as finite numbers that rise from the root, and whose differences never overflow."""
        return self.derived(_heights)

    def attribute(self, name: str, *, beta: int | None = None, progress: Progress | None = None) -> Array:
        """One value per node. `voxsift.ATTRIBUTES` lists the names; `beta` picks a radial moment."""
        if beta is not None and (name, beta) != ("radial_moment", 1):
            name = f"{name}_{beta}"
        with reporting(progress):
            return self.derived(attributes.find(name, self.scan.ndim).compute)

    def filter(
        self, keep: ArrayLike, rule: str = "subtractive", *, k: float = 0, ancestors: int = 8
    ) -> Array:
        """The image with only the nodes where `keep` is true, in the scan's shape and type.

        `k` belongs to the `k_flat` rule and `ancestors` to `branches`.
        """
        passes = np.ascontiguousarray(keep)
        if passes.dtype != bool or passes.shape != (len(self),):
            raise InputError(f"A filter needs one true or false for each of the {len(self):,} nodes.")
        kept = rules.kept_nodes(self, passes, rule, k, ancestors)
        return look_up(rules.restore(self, kept, rule, k), self.node_map)

    def pruned(self, keep: Array) -> tuple["MaxTree", Array]:
        """The tree of the kept nodes, and the node there that holds each node of this tree.

        `keep` must hold the root and all ancestors of its nodes. Sizes and shapes are unchanged.
        """
        nodes = np.flatnonzero(keep)
        number = np.zeros(len(self), np.int32)
        number[nodes] = np.arange(len(nodes))
        holder = inherited(self.parent, keep, number)
        parent, voxels = holder[self.parent[nodes]], self.voxels[nodes]
        owned = voxels - np.bincount(parent[1:], voxels[1:], len(nodes)).astype(np.int32)
        level, node_map = frozen(self.level[nodes]), frozen(look_up(holder, self.node_map))
        tree = replace(
            self, parent=frozen(parent), level=level, owned=frozen(owned), node_map=node_map, _derived={}
        )
        return tree, holder


def max_tree(
    image: Scan | ArrayLike,
    connectivity: int | None = None,
    dark: bool = False,
    progress: Progress | None = None,
) -> MaxTree:
    """Build the tree of bright components, or of dark ones. It is exact for every type.

    `connectivity` is 4 (the default) or 8 in 2D, and 6 (the default), 18 or 26 in 3D.
    """
    scan = as_scan(image)
    connectivity = CONNECTIVITIES[scan.ndim][0] if connectivity is None else connectivity
    steps = neighbour_steps(scan.ndim, connectivity)
    require_room(scan.shape, 8, "Building the tree")
    with reporting(progress):
        parent, level, owned, node_map = map(frozen, build(without_nan(scan.data, dark), steps, dark))
    return MaxTree(scan, parent, level, owned, node_map, connectivity, bool(dark))


def _voxels(tree: MaxTree) -> Array:
    voxels = tree.owned.copy()
    sum_up(tree.parent, voxels[:, None])
    return voxels


def _heights(tree: MaxTree) -> Array:
    if tree.level.dtype.kind != "f":
        levels = tree.level.astype(np.uint64 if tree.level.itemsize > 4 else np.uint32)
        return levels[0] - levels if tree.dark else levels - levels[0]
    heights = tree.level.astype(float) * (-1 if tree.dark else 1)
    if np.isinf(heights[[0, -1]]).any():
        beyond = 2 * np.abs(heights[np.isfinite(heights)]).max(initial=1)
        heights = heights.clip(-beyond, beyond)
    return heights
