"""The connected objects of a mask: chosen, numbered and measured."""

import math
from dataclasses import dataclass

import numpy as np

from voxsift.attributes import offered
from voxsift.attributes.inertia import lengths
from voxsift.errors import InputError
from voxsift.lazy import cached_property
from voxsift.progress import report
from voxsift.scan import Array, Scan
from voxsift.selection.contents import contents
from voxsift.settings import SelectionSettings, plain
from voxsift.tree.lookup import look_up
from voxsift.tree.maxtree import MaxTree, max_tree

_SHAPES = ("sphericity", "non_compactness", "elongation", "flatness", "sparseness")


@dataclass(frozen=True, eq=False)
class Objects:
    """Objects numbered from 1, largest first."""

    scan: Scan
    _tree: MaxTree
    """The mask's own max-tree, whose components are the objects."""
    _nodes: Array

    def __len__(self) -> int:
        return len(self._nodes)

    def __repr__(self) -> str:
        return f"<{len(self):,} objects>"

    @cached_property
    def labels(self) -> Array:
        """Each voxel's object; 0 outside them."""
        numbers = np.zeros(len(self._tree), np.uint16 if len(self) < 2**16 else np.uint32)
        numbers[self._nodes] = np.arange(1, len(self) + 1)
        return look_up(numbers, self._tree.node_map)

    @cached_property
    def table(self) -> dict[str, Array]:
        """One column for each measurement, as `save_table` and `pandas.DataFrame` take them.

        Positions are RAS, intensities are the scan's, and `voxel_*` is a point inside the object.
        """
        scan, tree, nodes = self.scan, self._tree, self._nodes
        report("Measuring objects")
        unit, volume = scan.unit, tree.attribute("volume")[nodes]
        ball = math.pi / 6 if scan.ndim == 3 else math.pi / 4
        centres, inner, mean, low, high = contents(tree, nodes, scan.data)
        return {
            "object": np.arange(1, len(self) + 1),
            f"volume_{unit}3" if scan.ndim == 3 else f"area_{unit}2": volume,
            "voxels": tree.voxels[nodes],
            f"diameter_{unit}": (volume / ball) ** (1 / scan.ndim),
            f"length_{unit}": lengths(tree, nodes)[:, 0],
            **{f"{axis}_{unit}": column for axis, column in zip("xyz", self._places(centres), strict=False)},
            "mean": mean,
            "min": low,
            "max": high,
            **{name: tree.attribute(name)[nodes] for name in _SHAPES if name in offered(scan.ndim)},
            "cut_by_border": _on_border(tree)[nodes],
            **{
                f"voxel_{axis}": index
                for axis, index in zip("zyx"[-scan.ndim :], np.unravel_index(inner, scan.shape), strict=True)
            },
        }

    def _places(self, centres: Array) -> Array:
        """A picture has no anatomy: there x runs to the right and y down."""
        positions = self.scan.position(centres).T
        if self.scan.oriented:
            return positions
        return (self.scan.axes @ positions)[::-1]


def find_objects(scan: Scan, mask: Array, connectivity: int | None, settings: SelectionSettings) -> Objects:
    """Fill holes, then drop objects by point, size and border, then keep the largest."""
    if settings.fill_holes:
        mask = _filled(mask)
    tree = max_tree(scan.with_data(mask), connectivity)
    volume, keep = tree.attribute("volume"), tree.level.copy()
    if settings.keep_at:
        keep &= _holding(tree, settings.keep_at)
    keep &= ~_holding(tree, settings.drop_at)
    keep &= volume >= (settings.min_volume or 0)
    if settings.max_volume is not None:
        keep &= volume <= settings.max_volume
    if settings.drop_border:
        keep &= ~_on_border(tree)
    nodes = np.flatnonzero(keep)
    return Objects(scan, tree, nodes[np.argsort(-volume[nodes], kind="stable")][: settings.largest])


def checked_voxel(voxel: object, shape: tuple[int, ...]) -> tuple[int, ...]:
    index = plain(voxel)
    if not (
        isinstance(index, list)
        and len(index) == len(shape)
        and all(
            type(place) is int and 0 <= place < length for place, length in zip(index, shape, strict=True)
        )
    ):
        raise InputError(f"{voxel} is not a voxel of a scan of shape {shape}.")
    return tuple(index)


def _holding(tree: MaxTree, voxels: list[list[int]]) -> Array:
    holds = np.zeros(len(tree), bool)
    for voxel in voxels:
        holds[tree.node_map[checked_voxel(voxel, tree.scan.shape)]] = True
    return holds


def _on_border(tree: MaxTree) -> Array:
    """An axis of length 1 has no border: a single slice would cut everything."""
    touches = np.zeros(len(tree), bool)
    for axis in np.flatnonzero(np.array(tree.scan.shape) > 1):
        touches[np.moveaxis(tree.node_map, axis, 0)[[0, -1]]] = True
    return touches


def _filled(mask: Array) -> Array:
    outside = max_tree(~mask)
    return look_up(~(outside.level & _on_border(outside)), outside.node_map) if mask.any() else mask
