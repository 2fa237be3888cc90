"""Radial moments (paper A, eqs. 28 and 29), integrated over the voxels' boxes.

Order 2β needs up to 286 raw moments, too many to hold for every node. So the voxels are ordered such
that each component is a range that starts with its largest child's. One set of moments then grows
along each path of largest children, about an origin inside the components, where little cancels.
A voxel is on at most log₂(voxels) such paths.
"""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numba import uint32

from voxsift.attributes.sweep import relative_spacing, volume_of
from voxsift.attributes.table import attribute
from voxsift.limits import require_memory
from voxsift.parallel import kernel, parallel, spans
from voxsift.progress import report
from voxsift.scan import Array
from voxsift.tree.passes import largest_children

if TYPE_CHECKING:
    from voxsift.tree.maxtree import MaxTree


def radial_moment(beta: int, tree: "MaxTree") -> Array:
    """The volume over that of the ball with the same moment."""
    require_memory(4 * tree.node_map.size + 40 * len(tree), "Measuring radial moments")
    report("Measuring radial moments")
    nodes, spacing, ndim = volume_of(tree), relative_spacing(tree)[0], tree.scan.ndim
    largest = largest_children(tree.parent, tree.voxels)
    starts, order = _nested_order(tree.parent, largest, tree.voxels, nodes.ravel())
    orders = range(2 * beta + 1)
    binomial = np.array([[math.comb(n, k) for k in orders] for n in orders], float)
    moments = np.empty(len(tree))
    paths = (tree.parent, largest, tree.voxels, starts, order, nodes.shape, spacing, binomial, moments)
    leaves = np.flatnonzero(largest == 0)
    leaves = np.roll(leaves, -np.argmin(starts[leaves]))  # the root's path is the longest job: first
    parallel(lambda part: _follow_paths(leaves[part], *paths), spans(len(leaves), 2**12))
    power, sphere = 2 * beta + ndim, 2 * math.pi * (ndim - 1)
    return tree.voxels / (sphere / ndim * (moments * power / sphere) ** (ndim / power))


for _beta in range(1, 6):
    attribute(
        "shape",
        name="radial_moment" + f"_{_beta}" * (_beta > 1),
        description=f"How closely it gathers about its centre (β = {_beta}). 1 for a ball, else less.",
    )(partial(radial_moment, _beta))


@kernel
def _nested_order(parent: Array, largest: Array, voxels: Array, nodes: Array) -> tuple[Array, Array]:
    """Where each component's range starts, and the voxels: largest child, other children, own ones."""
    starts, free = np.zeros(len(parent), np.int32), np.zeros(len(parent), np.int32)
    for node in range(len(parent)):
        if node and largest[parent[node]] == node:
            starts[node] = starts[parent[node]]
        elif node:
            starts[node] = free[parent[node]]
            free[parent[node]] += voxels[node]
        free[node] = starts[node] + (voxels[largest[node]] if largest[node] else 0)
    order = np.empty(len(nodes), np.uint32)
    for voxel in range(len(nodes)):
        node = uint32(nodes[voxel])
        order[uint32(free[node])] = voxel
        free[node] += 1
    return starts, order


@kernel
def _follow_paths(
    leaves: Array,
    parent: Array,
    largest: Array,
    voxels: Array,
    starts: Array,
    order: Array,
    shape: tuple[int, int, int],
    spacing: Array,
    binomial: Array,
    out: Array,
) -> None:
    size = len(binomial)
    raw, plane, line = np.zeros((size, size, size)), np.zeros((size, size)), np.zeros(size)
    shifts = np.zeros((3, size, size))
    for node in leaves:
        raw.reshape(-1)[:] = 0
        done = starts[node]
        origin = order[done]
        while True:
            end = starts[node] + voxels[node]
            _add_voxels(order[done:end], origin, shape, raw, plane, line)
            out[node] = _central_moment(raw, spacing, binomial, shifts, line)
            if node == 0 or largest[parent[node]] != node:
                break
            node, done = parent[node], end


@kernel
def _add_voxels(
    voxels: Array, origin: int, shape: tuple[int, int, int], raw: Array, plane: Array, line: Array
) -> None:
    """Add z^i y^j x^k to `raw[i, j, k]`, summing along lines and planes first where voxels share them."""
    size, height, width = len(line), uint32(shape[1]), uint32(shape[2])
    row0 = origin // width
    z0, y0, x0 = float(row0 // height), float(row0 % height), float(origin % width)
    line[:] = 0
    row = voxels[0] // width
    z = row // height
    for index in range(len(voxels)):
        power, x = 1.0, voxels[index] - row * width - x0
        for k in range(size):
            line[k] += power
            power *= x
        last = index + 1 == len(voxels)
        next_row = row if last else voxels[index + 1] // width
        if last or next_row != row:
            power, y = 1.0, row - z * height - y0
            for j in range(size):
                for k in range(size - j):
                    plane[j, k] += power * line[k]
                power *= y
            line[:] = 0
            row = next_row
            if last or row // height != z:
                power, sums = 1.0, plane.reshape(-1)
                for i in range(size):
                    layer = raw[i].reshape(-1)
                    for entry in range((size - i) * size):
                        layer[entry] += power * sums[entry]
                    power *= z - z0
                sums[:] = 0
                z = row // height


@kernel
def _central_moment(raw: Array, spacing: Array, binomial: Array, shifts: Array, box: Array) -> float:
    """∫ |r - centroid|^(2β), expanded into even powers along each axis. `box` is scratch space."""
    size = len(binomial)
    beta, count = size // 2, raw[0, 0, 0]
    for axis, first in enumerate((raw[1, 0, 0], raw[0, 1, 0], raw[0, 0, 1])):
        # box[n] is the mean of (u - centroid)^n over a voxel, u from -1/2 to 1/2.
        upper, lower = 0.5 - first / count, -0.5 - first / count
        high, low, scale = upper, lower, 1.0
        for n in range(size):
            box[n] = (high - low) / (n + 1)
            high, low = high * upper, low * lower
        for a in range(beta + 1):
            for n in range(2 * a + 1):
                shifts[axis, a, n] = scale * binomial[2 * a, n] * box[2 * a - n]
            scale *= spacing[axis] ** 2
    total = 0.0
    for a in range(beta + 1):
        for b in range(beta + 1 - a):
            c, term = beta - a - b, 0.0
            for i in range(2 * a + 1):
                for j in range(2 * b + 1):
                    along = 0.0
                    for k in range(2 * c + 1):
                        along += shifts[2, c, k] * raw[i, j, k]
                    term += shifts[0, a, i] * shifts[1, b, j] * along
            total += binomial[beta, a] * binomial[beta - a, b] * term
    return total
