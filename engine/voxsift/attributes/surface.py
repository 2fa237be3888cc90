"""Two measures of a component's surface, and sphericity.

Both are incremental: voxels are taken from the highest node down, and each credits its node with the
change that it makes. Node numbers rise with level, so they give that order.
"""

import math
from functools import partial
from itertools import permutations, product
from typing import TYPE_CHECKING

import numpy as np
from numba import uint32

from voxsift.attributes.sweep import relative_spacing, sweep, volume_of
from voxsift.attributes.table import attribute
from voxsift.parallel import kernel
from voxsift.scan import Array
from voxsift.tree.build import CONNECTIVITIES

if TYPE_CHECKING:
    from voxsift.tree.maxtree import MaxTree

_OUTSIDE = -1
_FIXED_POINT = 2**26
_CORNERS = np.array(list(product((0, 1), repeat=3)))  # of a 2×2×2 cell; corner i is bit i of a pattern


@attribute("size")
def boundary_voxels(tree: "MaxTree") -> Array:
    """How many of its voxels have a face on the outside."""
    return sweep(tree, partial(_visit_faces, _padded(tree), tree.scan.ndim == 3), 1)[:, 0].astype(float)


@attribute("size", (1, 2))
def surface_area(tree: "MaxTree") -> Array:
    """Its surface area by Crofton's formula; its perimeter in 2D."""
    spacing, scale = relative_spacing(tree)
    ndim = tree.scan.ndim
    areas = cell_areas(spacing, ndim, tree.connectivity)
    patterns = np.arange(256)
    changes = np.array([areas[patterns | 1 << corner] - areas[patterns] for corner in range(2**ndim)])
    total = sweep(tree, partial(_visit_cells, _padded(tree), changes), 1)[:, 0]
    total[0] = _box_area(areas, tree.scan.shape)
    return total * (scale ** (ndim - 1) / _FIXED_POINT)


@attribute("shape")
def sphericity(tree: "MaxTree") -> Array:
    """The surface of a ball of its volume over its own surface. 1 for a ball; less for all else."""
    volume = tree.attribute("volume")
    ball = np.cbrt(36 * math.pi * volume**2) if tree.scan.ndim == 3 else np.sqrt(4 * math.pi * volume)
    return ball / tree.attribute("surface_area")


def cell_areas(spacing: Array, ndim: int, connectivity: int) -> Array:
    """The surface inside a cell for each pattern of its corners, in fixed point.

    A line between two corners counts when it leaves a connected part of the pattern. The table is
    thus a sum over those parts, which is what makes the incremental count exact.
    """
    count, reach = 2**ndim, CONNECTIVITIES[ndim].index(connectivity) + 1
    moves = np.abs(_CORNERS[:, None] - _CORNERS)
    weights = _line_weights(spacing, ndim)
    inside = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool)
    linked = inside[:, :, None] & inside[:, None, :] & (moves.sum(axis=2) <= reach)
    for _ in range(3):
        linked = linked @ linked
    areas = np.zeros(256, np.int64)
    for one, other in permutations(range(count), 2):
        move = moves[one, other]
        cells_on_line = 2 ** (ndim - move.sum())
        weight = round(weights[tuple(move)] / cells_on_line * _FIXED_POINT)
        areas += weight * (inside[:, one] & ~linked[:, one, other])
    return areas


def _box_area(areas: Array, shape: tuple[int, ...]) -> int:
    """The whole image's surface. Along each axis a cell is on the near face, inside or on the far one."""
    corners, total = _CORNERS[: 2 ** len(shape), -len(shape) :], 0
    for outside in product((0, None, 1), repeat=len(shape)):
        pattern = (1 << np.flatnonzero((corners != outside).all(axis=1))).sum()
        cells = math.prod(length - 1 for length, side in zip(shape, outside, strict=True) if side is None)
        total += areas[pattern] * cells
    return total


def _line_weights(spacing: Array, ndim: int) -> dict[tuple[int, ...], float]:
    """What one crossing of each kind of line adds: its share of all directions, over its line density."""
    index = np.arange(2**15) + 0.5
    z = index / len(index) * (ndim == 3)  # a golden spiral covers half of the sphere, or the circle
    angle = index * math.pi * (3 - math.sqrt(5))
    directions = np.column_stack([z, np.sqrt(1 - z * z) * np.sin(angle), np.sqrt(1 - z * z) * np.cos(angle)])
    moves = _CORNERS[1 : 2**ndim]
    lengths = np.linalg.norm(moves * spacing, axis=1)
    nearest = np.einsum("ij,kj->ik", np.abs(directions), moves * spacing / lengths[:, None]).argmax(axis=1)
    shares = np.bincount(nearest, minlength=len(moves)) / len(index) / 2 ** (moves.sum(axis=1) - 1)
    crofton = 2 if ndim == 3 else math.pi / 2
    return dict(zip(map(tuple, moves), crofton * shares / lengths, strict=True))


def _padded(tree: "MaxTree") -> Array:
    """The node map in a frame of outside voxels. A 2D image needs none above and below."""
    margin = int(tree.scan.ndim == 3)
    return np.pad(volume_of(tree), ((margin, margin), (1, 1), (1, 1)), constant_values=_OUTSIDE)


@kernel
def _visit_faces(nodes: Array, solid: bool, start: int, stop: int, counts: Array) -> None:
    """A voxel is on the boundary from its own node down to its lowest face neighbour's."""
    height, width = nodes.shape[1] - 2, nodes.shape[2] - 2
    for row in range(start, stop):
        z, y = row // height + solid, row % height + 1
        line, north, south = nodes[z, y], nodes[z, y - 1], nodes[z, y + 1]
        front, back = nodes[z - solid, y], nodes[z + solid, y]
        for x in range(1, width + 1):
            lowest = min(line[x - 1], line[x + 1], north[x], south[x], front[x], back[x])
            if lowest < line[x]:
                counts[uint32(line[x]), 0] += 1
                if lowest != _OUTSIDE:
                    counts[uint32(lowest), 0] -= 1


@kernel
def _visit_cells(nodes: Array, changes: Array, start: int, stop: int, areas: Array) -> None:
    """A voxel is one corner of each cell around it, and joins the corners that came before it.

    Rows of background are skipped, so the root's area is not found here.
    """
    height, width = nodes.shape[1] - 2, nodes.shape[2] - 2
    corners = len(changes)
    pattern, change = np.empty(width, np.int32), np.empty(width, np.int64)
    for row in range(start, stop):
        z, y = row // height + (corners == 8), row % height + 1
        line = nodes[z, y, 1:]
        used = 0
        for x in range(width):
            used |= line[x]
        if used == 0:
            continue
        change[:] = 0
        for corner in range(corners):
            pattern[:] = 0
            for other in range(corners):
                if other == corner:
                    continue
                dz, dy = (other >> 2) - (corner >> 2), (other >> 1 & 1) - (corner >> 1 & 1)
                beside = nodes[z + dz, y + dy, 1 + (other & 1) - (corner & 1) :]
                tie, bit = np.int32(other < corner), np.int32(1 << other)  # equal nodes go in raster order
                for x in range(width):
                    pattern[x] |= bit if np.int32(beside[x] + tie) > line[x] else np.int32(0)
            table = changes[corner]
            for x in range(width):
                change[x] += table[uint32(pattern[x])]
        for x in range(width):
            areas[uint32(line[x]), 0] += change[x]
