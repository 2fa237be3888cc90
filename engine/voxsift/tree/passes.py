"""Passes along the tree's edges. Parents precede children, so each is one loop over the nodes."""

import numpy as np
from numba import uint32

from voxsift.parallel import frozen, kernel
from voxsift.scan import Array


@kernel
def sum_up(parent: Array, values: Array) -> None:
    """Turn the rows of `values` (nodes × columns) into sums over each node's subtree."""
    for node in range(len(parent) - 1, 0, -1):
        for column in range(values.shape[1]):
            values[uint32(parent[node]), column] += values[uint32(node), column]


@kernel
def max_up(parent: Array, values: Array) -> None:
    """Turn the rows of `values` (nodes × columns) into maxima over each node's subtree."""
    for node in range(len(parent) - 1, 0, -1):
        below = uint32(parent[node])
        for column in range(values.shape[1]):
            values[below, column] = max(values[below, column], values[uint32(node), column])


def nearest_marked(parent: Array, marked: Array) -> Array:
    """For each node, the nearest marked one among itself and its ancestors, or else the root."""
    return inherited(parent, marked, np.arange(len(parent), dtype=np.int32))


def inherited(parent: Array, marked: Array, values: Array) -> Array:
    """Give each unmarked node the value of its nearest marked ancestor, or else the root's, in place."""
    _inherit(parent, frozen(np.ascontiguousarray(marked)), values)
    return values


@kernel
def _inherit(parent: Array, marked: Array, values: Array) -> None:
    for node in range(1, len(parent)):
        values[node] = values[uint32(node if marked[node] else parent[node])]


def under(parent: Array, marked: Array) -> Array:
    """Which nodes lie in the subtree of a marked node."""
    return inherited(parent, marked, marked.astype(np.int32)) > 0


def above(parent: Array, marked: Array) -> Array:
    """Which nodes have a marked node in their subtree."""
    reached = marked.astype(np.int32)
    max_up(parent, reached[:, None])
    return reached > 0


def largest_children(parent: Array, voxels: Array) -> Array:
    """Each node's child with the most voxels; 0 for a leaf."""
    largest = np.zeros(len(parent), np.int32)
    _pick_largest(parent, voxels, largest)
    return largest


@kernel
def _pick_largest(parent: Array, voxels: Array, largest: Array) -> None:
    for node in range(1, len(parent)):
        best = largest[parent[node]]
        if best == 0 or voxels[node] > voxels[best]:
            largest[parent[node]] = node
