"""The max-tree of one block, by non-recursive flooding (Salembier et al.; Nistér and Stewénius).

Indices are unsigned throughout, which spares Numba's test for negative ones.
"""

from typing import Any

import numpy as np
from numba import uint32, uint64
from numba.cpython.unsafe import numbers

from voxsift.parallel import kernel
from voxsift.scan import Array

# Their annotations count an argument that Numba supplies.
leading_zeros: Any = numbers.leading_zeros
trailing_zeros: Any = numbers.trailing_zeros


def flood_block(ranks: Array, levels: int, steps: Array) -> tuple[Array, Array, Array]:
    """Each node's parent and rank, and a padded array that holds minus its node at every voxel."""
    shape = np.array(ranks.shape)
    padded = shape + 2 * (shape > 1)
    # The allocator reuses one large piece from block to block. Several smaller ones cost page faults.
    cells, waiting, parent, rank = np.empty((4, padded.prod()), np.int32)
    cells.fill(0)
    starts, rows = np.zeros(levels + 1, np.uint32), np.empty(shape[0] * shape[1], np.int64)
    rows = rows[: _lay_out(ranks, cells.reshape(padded), starts, rows)]
    starts = starts.cumsum(dtype=np.uint32)

    offsets = steps[~steps[:, shape == 1].any(axis=1)] @ (padded[1] * padded[2], padded[2], 1)
    # A step of 0 finds nothing new. Padding with it lets thin blocks share a compiled kernel.
    neighbours = (*offsets.tolist(), *[0] * (max(len(steps), 6) - len(offsets)))
    bitmaps = np.zeros(levels // 64 + 1, np.uint64), np.zeros(levels // 4096 + 1, np.uint64)
    stacks = waiting.view(np.uint32), starts, starts.copy(), np.zeros(levels, np.int32), *bitmaps
    nodes = _flood(cells, rows, shape[2], neighbours, offsets, *stacks, parent, rank)
    return parent[:nodes], rank[:nodes], cells.reshape(padded)


@kernel
def _lay_out(ranks: Array, cells: Array, counts: Array, rows: Array) -> int:
    """Copy `ranks` into the middle of `cells`, and count rank r in `counts[r + 1]`.

    Lists in `rows` where each row that is not all background starts in `cells`, and returns how many.
    """
    depth, height, width = ranks.shape
    pad_z, pad_y, pad_x = depth > 1, height > 1, width > 1
    found = 0
    for z in range(depth):
        for y in range(height):
            used = 0
            for x in range(width):
                used |= ranks[z, y, x]
            if used == 0:
                continue
            rows[found] = ((z + pad_z) * cells.shape[1] + y + pad_y) * cells.shape[2] + pad_x
            found += 1
            for x in range(width):
                cells[uint64(z + pad_z), uint64(y + pad_y), uint64(x + pad_x)] = ranks[z, y, x]
            for x in range(width):
                if ranks[z, y, x]:
                    counts[uint32(ranks[z, y, x] + 1)] += 1
    return found


@kernel
def _flood(
    cells: Array,
    rows: Array,
    width: int,
    neighbours: tuple[int, ...],
    offsets: Array,
    waiting: Array,
    starts: Array,
    tops: Array,
    open_node: Array,
    fine: Array,
    coarse: Array,
    parent: Array,
    rank: Array,
) -> int:
    """Fill in each node's `parent` and `rank`, leave minus its node in every cell, and count the nodes.

    A cell holds its voxel's rank until the flood reaches it, so "positive" means "not yet reached".
    Padding and the voxels of rank 0 both read as node 0, the root, and are never flooded.
    `neighbours` and `offsets` are the same steps: the tuple unrolls, the array can be indexed.
    `waiting` holds a stack for each level, from `starts` to `tops`. `fine` has a bit for each level with
    voxels waiting, and `coarse` one for each non-zero word of `fine`.
    """
    parent[0] = rank[0] = 0
    nodes = 1
    one = uint64(1)

    row = x = 0
    while row < len(rows):
        while x < width and cells[uint32(rows[row] + x)] <= 0:
            x += 1
        if x == width:
            row, x = row + 1, 0
            continue
        voxel = uint32(rows[row] + x)
        level = uint32(cells[voxel])
        cells[voxel] = 0
        while level:
            node = open_node[level]
            if node == 0:
                node = open_node[level] = nodes
                rank[uint32(node)] = level
                nodes += 1

            # A mask of the unreached neighbours costs one unpredictable branch in place of one each.
            unreached = uint64(0)
            for step in range(len(neighbours)):
                unreached |= uint64(cells[uint32(voxel + neighbours[step])] > 0) << uint64(step)
            climbed = False
            while unreached and not climbed:
                other = uint32(voxel + offsets[trailing_zeros(unreached)])
                unreached &= unreached - one
                other_level = uint32(cells[other])
                cells[other] = 0
                if other_level > level:  # flood the higher one first, while this one waits
                    voxel, other, level, other_level = other, voxel, other_level, level
                    climbed = True
                waiting[tops[other_level]] = other
                tops[other_level] += 1
                fine[other_level >> 6] |= one << uint64(other_level & 63)
                coarse[other_level >> 12] |= one << uint64((other_level >> 6) & 63)
            if climbed:
                continue
            cells[voxel] = -node

            if tops[level] == starts[level]:  # the node is complete: its parent is the next level down
                open_node[level] = 0
                word, group = uint32(level >> 6), uint32(level >> 12)
                fine[word] &= ~(one << uint64(level & 63))
                if fine[word] == 0:
                    coarse[group] &= ~(one << uint64(word & 63))
                    while group and coarse[group] == 0:
                        group = uint32(group - 1)
                    if coarse[group] == 0:
                        parent[uint32(node)] = 0
                        break
                    word = uint32(group * 64 + 63 - uint32(leading_zeros(coarse[group])))
                level = uint32(word * 64 + 63 - uint32(leading_zeros(fine[word])))
                if open_node[level] == 0:
                    open_node[level] = nodes
                    rank[uint32(nodes)] = level
                    nodes += 1
                parent[uint32(node)] = open_node[level]
            tops[level] -= 1
            voxel = waiting[tops[level]]
    return nodes


def write_back(
    cells: Array, node_map: Array, box: tuple[slice, ...], base: int, first: Array, owned: Array
) -> None:
    """Write a flooded block into `node_map` at `box`, its nodes numbered from `base`.

    Fills in each node's `first` own voxel in the image's raster order, and how many it has `owned`.
    """
    shape, corner = node_map[box].shape, tuple(part.start for part in box)
    first[:] = owned[:] = 0
    _write_back(cells, shape, corner, node_map, base, first, owned)


@kernel
def _write_back(
    cells: Array,
    shape: tuple[int, int, int],
    corner: tuple[int, int, int],
    node_map: Array,
    base: int,
    first: Array,
    owned: Array,
) -> None:
    depth, height, width = shape
    for z in range(depth - 1, -1, -1):
        for y in range(height - 1, -1, -1):
            source = cells[z + (depth > 1), y + (height > 1), int(width > 1) :]
            target = node_map[z + corner[0], y + corner[1], corner[2] :]
            start = ((z + corner[0]) * node_map.shape[1] + y + corner[1]) * node_map.shape[2] + corner[2]
            used = 0
            for x in range(width):
                target[x] = base - source[x]
                used |= source[x]
            if used == 0:
                first[0] = start
                owned[0] += width
                continue
            for x in range(width - 1, -1, -1):
                node = uint32(-source[uint32(x)])
                first[node] = start + x
                owned[node] += 1
