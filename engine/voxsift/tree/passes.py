"""Passes along the tree's edges. Parents precede children, so each is one loop over the nodes."""

import numpy as np
from numba import uint32

from voxsift.parallel import kernel
from voxsift.scan import Array


@kernel
def sum_up(parent: Array, values: Array) -> None:
    """Turn the rows of `values` (nodes × columns) into sums over each node's subtree."""
    for node in range(len(parent) - 1, 0, -1):
        source, target = values[uint32(node)], values[uint32(parent[node])]
        for column in range(len(source)):
            target[column] += source[column]


@kernel
def max_up(parent: Array, values: Array) -> None:
    """Turn the rows of `values` (nodes × columns) into maxima over each node's subtree."""
    for node in range(len(parent) - 1, 0, -1):
        source, target = values[uint32(node)], values[uint32(parent[node])]
        for column in range(len(source)):
            target[column] = max(target[column], source[column])


def nearest_marked(parent: Array, marked: Array) -> Array:
    """For each node, the nearest marked one among itself and its ancestors, or else the root."""
    nearest = np.zeros(len(parent), np.int32)
    _inherit(parent, np.require(marked, requirements="CW"), nearest)
    return nearest


@kernel
def _inherit(parent: Array, marked: Array, nearest: Array) -> None:
    for node in range(1, len(parent)):
        inherited = nearest[uint32(parent[node])]
        nearest[node] = node if marked[node] else inherited


def under(parent: Array, marked: Array) -> Array:
    """Which nodes lie in the subtree of a marked node."""
    return marked[nearest_marked(parent, marked)]


def above(parent: Array, marked: Array) -> Array:
    """Which nodes have a marked node in their subtree."""
    reached = marked.astype(np.int32)
    max_up(parent, reached[:, None])
    return reached > 0


@kernel
def largest_children(parent: Array, voxels: Array) -> Array:
    """Each node's child with the most voxels; 0 for a leaf."""
    largest = np.zeros(len(parent), np.int32)
    for node in range(1, len(parent)):
        best = largest[parent[node]]
        if best == 0 or voxels[node] > voxels[best]:
            largest[parent[node]] = node
    return largest
