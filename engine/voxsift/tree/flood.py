"""The max-tree of one block, by non-recursive flooding (Salembier et al.; Nistér and Stewénius).

Indices are unsigned throughout, which spares Numba's test for negative ones.
"""

import numpy as np
from numba import uint32, uint64
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from voxsift.parallel import kernel
from voxsift.scan import Array


@kernel
def lay_out(ranks: Array, cells: Array, levels: int) -> Array:
    """Copy a block's ranks into the middle of `cells`, and return where each level's stack starts."""
    depth, height, width = ranks.shape
    pad_z, pad_y, pad_x = min(depth - 1, 1), min(height - 1, 1), min(width - 1, 1)
    starts = np.zeros(levels + 1, np.uint32)
    for z in range(depth):
        for y in range(height):
            source, target = ranks[z, y], cells[z + pad_z, y + pad_y, pad_x:]
            for x in range(width):
                target[x] = source[x]
                if source[x]:
                    starts[uint32(source[x] + 1)] += 1
    for level in range(levels):
        starts[level + 1] += starts[level]
    return starts


@kernel
def flood(cells: Array, neighbours: tuple[int, ...], offsets: Array, starts: Array) -> tuple[Array, Array]:
    """Return each node's parent and rank, and leave minus its node in every cell.

    A cell holds its voxel's rank until the flood reaches it, so "positive" means "not yet reached".
    Padding and the voxels of rank 0 both read as node 0, the root, and are never flooded.
    `neighbours` and `offsets` are the same steps: the tuple unrolls, the array can be indexed.
    """
    levels = len(starts) - 1
    waiting = np.empty(starts[levels], np.uint32)  # one stack per level
    tops = starts.copy()
    open_node = np.zeros(levels, np.int32)
    fine = np.zeros(levels // 64 + 1, np.uint64)  # a bit for each level with voxels waiting
    coarse = np.zeros(levels // 4096 + 1, np.uint64)  # a bit for each non-zero word of `fine`
    parent = np.empty(starts[levels] + 1, np.int32)
    rank = np.empty(starts[levels] + 1, np.int32)
    parent[0] = rank[0] = 0
    nodes = 1
    one = uint64(1)

    for seed in range(len(cells)):
        if cells[seed] <= 0:
            continue
        voxel, level = uint32(seed), uint32(cells[seed])
        cells[seed] = 0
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
    return parent[:nodes].copy(), rank[:nodes].copy()


@kernel
def write_back(cells: Array, node_map: Array, box: Array, base: int, nodes: int) -> tuple[Array, Array]:
    """Write a flooded block into `node_map` at `box`, its nodes numbered from `base`.

    Returns each node's first own voxel in the image's raster order, and how many voxels it owns.
    """
    depth, height, width = box[0, 1] - box[0, 0], box[1, 1] - box[1, 0], box[2, 1] - box[2, 0]
    pad_z, pad_y, pad_x = min(depth - 1, 1), min(height - 1, 1), min(width - 1, 1)
    first = np.empty(nodes, np.int32)
    owned = np.zeros(nodes, np.int32)
    flat = node_map.reshape(-1)
    for z in range(depth - 1, -1, -1):
        for y in range(height - 1, -1, -1):
            start = ((z + box[0, 0]) * node_map.shape[1] + y + box[1, 0]) * node_map.shape[2] + box[2, 0]
            source, target = cells[z + pad_z, y + pad_y, pad_x:], flat[start:]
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
    return first, owned
