"""What the objects of a mask hold: their centres, a voxel inside each, and the scan's grey values."""

import math
from typing import NamedTuple

import numpy as np
from numba import uint32

from voxsift.attributes.inertia import moments
from voxsift.attributes.sweep import find_runs, volume_of
from voxsift.parallel import kernel, spans
from voxsift.progress import report
from voxsift.scan import Array
from voxsift.tree.maxtree import MaxTree

_BAND_VOXELS = 2**17
_DISTANCE, _INNER, _TOTAL, _KNOWN, _LOW, _HIGH = range(6)


class Contents(NamedTuple):
    centres: Array
    """Objects × axes, in voxels."""
    inner: Array
    """The flat index of the object's first voxel among those nearest to its centre."""
    mean: Array
    """Of the finite values. A filled hole can hold NaN."""
    low: Array
    high: Array


def contents(tree: MaxTree, nodes: Array, data: Array) -> Contents:
    """Measure `data` in the leaves `nodes` of a mask's tree, a band of rows at a time."""
    centres = moments(tree)[nodes, :3] / tree.voxels[nodes, None]
    numbers = np.full(len(tree), -1, np.int32)
    numbers[nodes] = np.arange(len(nodes))
    found = np.tile([np.inf, 0, 0, 0, np.inf, -np.inf], (len(nodes), 1))
    volume = volume_of(tree)
    depth, height, width = volume.shape
    data, rows = data.reshape(volume.shape), math.ceil(_BAND_VOXELS / width)
    for slab in spans(depth, math.ceil(rows / height)):
        report(fraction=slab.start / depth)
        for band in spans(height, rows):
            grey = data[slab, band].astype(float, "C")
            _visit(volume, numbers, slab.start, band.start, grey, centres, found)
    _, inner, total, known, low, high = found.T
    low, high = np.where(low <= high, [low, high], np.nan)
    return Contents(centres[:, -tree.scan.ndim :], inner.astype(int), total / np.maximum(known, 1), low, high)


@kernel
def _visit(
    nodes: Array, numbers: Array, front: int, top: int, grey: Array, centres: Array, found: Array
) -> None:
    height, width = nodes.shape[1:]
    ends = np.empty(width, np.int64)
    for z in range(front, front + grey.shape[0]):
        for y in range(top, top + grey.shape[1]):
            line, values, end = nodes[z, y], grey[z - front, y - top], 0
            for run in range(find_runs(line, ends)):
                start, end = end, ends[run]
                number = numbers[line[start]]
                if number < 0:
                    continue
                x = min(max(math.ceil(centres[number, 2] - 0.5), start), end - 1)
                distance = (z - centres[number, 0]) ** 2 + (y - centres[number, 1]) ** 2
                distance += (x - centres[number, 2]) ** 2
                if distance < found[number, _DISTANCE]:
                    found[number, _DISTANCE], found[number, _INNER] = distance, (z * height + y) * width + x
                total, known, low, high = 0.0, 0, found[number, _LOW], found[number, _HIGH]
                for x in range(start, end):
                    value = values[uint32(x)]
                    low, high = value if value < low else low, value if value > high else high
                    if math.isfinite(value):
                        total, known = total + value, known + 1
                found[number, _TOTAL] += total
                found[number, _KNOWN] += known
                found[number, _LOW], found[number, _HIGH] = low, high
