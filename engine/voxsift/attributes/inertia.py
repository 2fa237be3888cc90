"""Shape from the moment of inertia tensor (Westenberg et al.; paper A, eqs. 22 to 27)."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numba import uint32, uint64

from voxsift.attributes.sweep import find_runs, relative_spacing, sweep, volume_of
from voxsift.attributes.table import attribute
from voxsift.errors import InputError
from voxsift.parallel import kernel, parallel, spans
from voxsift.scan import Array

if TYPE_CHECKING:
    from voxsift.tree.maxtree import MaxTree


@attribute("shape")
def non_compactness(tree: "MaxTree") -> Array:
    """How spread out it is for its volume. A ball has the least, 0.23; vessels have far more."""
    return sum(tree.derived(_variances)) / tree.voxels ** (2 / tree.scan.ndim)


@attribute("shape")
def elongation(tree: "MaxTree") -> Array:
    """The squared ratio of its longest axis to the next. 1 for a ball or a disc."""
    return np.divide(*tree.derived(_variances)[:2])


@attribute("shape", (None, 0))
def flatness(tree: "MaxTree") -> Array:
    """The squared ratio of its middle axis to its shortest. 1 for a ball or a rod."""
    return np.divide(*tree.derived(_variances)[1:])


@attribute("shape")
def sparseness(tree: "MaxTree") -> Array:
    """Its ellipsoid's volume over its own. 1 when solid; more when hollow, curved or branched."""
    ellipsoid = math.pi / 6 * 20**1.5 if tree.scan.ndim == 3 else math.pi / 4 * 16
    return ellipsoid * np.sqrt(tree.derived(_variances).prod(axis=0)) / tree.voxels


def lengths(tree: "MaxTree", nodes: Array) -> Array:
    """The axes of the nodes' ellipsoids in millimetres, longest first (eq. 26): nodes × dimensions."""
    factor = 20 if tree.scan.ndim == 3 else 16
    return np.sqrt(factor * tree.derived(_variances)[:, nodes].T) * relative_spacing(tree)[1]


def moments(tree: "MaxTree") -> Array:
    """Each component's sums of z, y, x, zz, yy, xx, zy, zx and yx."""
    nodes = volume_of(tree)
    if nodes.size * max(nodes.shape) ** 2 > 2**64:
        raise InputError(f"An image of shape {tree.scan.shape} is too long and thin to measure shapes in.")
    x = np.arange(nodes.shape[2], dtype=np.int64)
    before = np.pad([x.cumsum(), (x * x).cumsum()], ((0, 0), (1, 0)))
    return sweep(tree, partial(_visit, nodes, *before), 9)


def _variances(tree: "MaxTree") -> Array:
    """The tensor's eigenvalues over the volume, for voxels of volume 1: dimensions × nodes, descending."""
    sums, voxels = moments(tree), tree.voxels
    spacing = relative_spacing(tree)[0]
    variances = np.empty((3, len(tree)))
    parallel(
        lambda part: _principal(sums, voxels, spacing, part.start, part.stop, variances),
        spans(len(tree), 2**14),
    )
    return variances[: tree.scan.ndim]


@kernel
def _visit(nodes: Array, x_before: Array, xx_before: Array, start: int, stop: int, sums: Array) -> None:
    """One run of equal nodes at a time. The `_before` arrays sum x and xx over all earlier positions."""
    height, width = nodes.shape[1:]
    ends = np.empty(width, np.int64)
    for row in range(start, stop):
        z, y = row // height, row % height
        line, x = nodes[z, y], uint64(0)
        zz, yy, zy = z * z, y * y, z * y
        for run in range(find_runs(line, ends)):
            node, end = uint32(line[x]), uint64(ends[run])
            n, sx, sxx = np.int64(end - x), x_before[end] - x_before[x], xx_before[end] - xx_before[x]
            sums[node, 0] += n * z
            sums[node, 1] += n * y
            sums[node, 2] += sx
            sums[node, 3] += n * zz
            sums[node, 4] += n * yy
            sums[node, 5] += sxx
            sums[node, 6] += n * zy
            sums[node, 7] += sx * z
            sums[node, 8] += sx * y
            x = end


@kernel
def _covariance(n: int, sum_a: int, sum_b: int, sum_ab: int) -> float:
    """Centred on the nearest voxel in exact integers first, so that nothing cancels in floating point."""
    share = 1 / n
    a, b = int(sum_a * share + 0.5), int(sum_b * share + 0.5)
    centred = sum_ab - a * sum_b - b * sum_a + n * a * b
    return (centred - (sum_a - n * a) * share * (sum_b - n * b)) * share


@kernel
def _principal(sums: Array, voxels: Array, spacing: Array, start: int, stop: int, out: Array) -> None:
    """Eigenvalues by Jacobi rotations. The closed form loses the small ones of a long, thin component."""
    sz, sy, sx = spacing[0], spacing[1], spacing[2]
    for node in range(start, stop):
        s, n = sums[node], np.int64(voxels[node])
        # 1/12 is the variance of a voxel's own box, which keeps thin components finite.
        a = (_covariance(n, s[0], s[0], s[3]) + 1 / 12) * sz * sz
        b = (_covariance(n, s[1], s[1], s[4]) + 1 / 12) * sy * sy
        c = (_covariance(n, s[2], s[2], s[5]) + 1 / 12) * sx * sx
        ab = _covariance(n, s[0], s[1], s[6]) * sz * sy
        ac = _covariance(n, s[0], s[2], s[7]) * sz * sx
        bc = _covariance(n, s[1], s[2], s[8]) * sy * sx
        for _ in range(60):
            if ab * ab <= 1e-22 * a * b and ac * ac <= 1e-22 * a * c and bc * bc <= 1e-22 * b * c:
                break
            if ab != 0:
                half = (b - a) / 2
                tangent = ab / (half + math.copysign(math.sqrt(half * half + ab * ab), half))
                cosine = 1 / math.sqrt(1 + tangent * tangent)
                a, b, ab = a - tangent * ab, b + tangent * ab, 0.0
                ac, bc = cosine * (ac - tangent * bc), cosine * (bc + tangent * ac)
            a, b, c, ab, bc, ac = b, c, a, bc, ac, ab  # rename the axes, to clear the next pair
        low, high = min(a, b), max(a, b)
        out[0, node], out[1, node], out[2, node] = max(high, c), max(low, min(high, c)), min(low, c)
