"""Volume and extents."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numba import uint32

from voxsift.attributes.sweep import find_runs, sweep, volume_of
from voxsift.attributes.table import attribute
from voxsift.parallel import kernel
from voxsift.scan import Array

if TYPE_CHECKING:
    from voxsift.tree.maxtree import MaxTree


@attribute("size", (2, 3))
def volume(tree: "MaxTree") -> Array:
    """The component's volume; its area in 2D."""
    return tree.voxels * math.prod(tree.scan.spacing)


@attribute("size", (1, 1))
def extent_x(tree: "MaxTree") -> Array:
    """The length of its bounding box along x."""
    return tree.derived(_box_lengths)[:, 2] * tree.scan.spacing[-1]


@attribute("size", (1, 1))
def extent_y(tree: "MaxTree") -> Array:
    """The length of its bounding box along y."""
    return tree.derived(_box_lengths)[:, 1] * tree.scan.spacing[-2]


@attribute("size", (None, 1))
def extent_z(tree: "MaxTree") -> Array:
    """The length of its bounding box along z."""
    return tree.derived(_box_lengths)[:, 0] * tree.scan.spacing[-3]


def _box_lengths(tree: "MaxTree") -> Array:
    nodes = volume_of(tree)
    reach = sweep(tree, partial(_visit, nodes), 6, add=False)
    return reach[:, :3] + reach[:, 3:] - reach[0, :3]


@kernel
def _visit(nodes: Array, start: int, stop: int, reach: Array) -> None:
    """How far each node reaches from the image's near faces, and from its far ones."""
    depth, height, width = nodes.shape
    ends = np.empty(width, np.int64)
    for row in range(start, stop):
        z, y = row // height, row % height
        line, first = nodes[z, y], 0
        for run in range(find_runs(line, ends)):
            node, values = (
                uint32(line[uint32(first)]),
                (z + 1, y + 1, ends[run], depth - z, height - y, width - first),
            )
            for column in range(len(values)):
                reach[node, column] = max(reach[node, column], values[column])
            first = ends[run]
