"""From an image to its max-tree: flood blocks in parallel, merge them, number the nodes."""

import math
import random
import threading
from itertools import product
from statistics import fmean

import numpy as np
from numba import uint32

from voxsift.errors import InputError
from voxsift.limits import free_memory, require_memory
from voxsift.parallel import kernel, parallel, spans
from voxsift.progress import report
from voxsift.scan import Array
from voxsift.tree.flood import flood_block, write_back
from voxsift.tree.lookup import look_up
from voxsift.tree.merge import Forest, merge
from voxsift.tree.ranks import rank

BLOCK_VOXELS = 2**18
"""Small enough that a flood's random accesses stay in the cache, large enough that faces are few."""

NODE_BYTES = 64
"""The most that a node takes while the tree is built, besides two copies of its level."""

CONNECTIVITIES = {2: (4, 8), 3: (6, 18, 26)}
_SAMPLE = 32


def neighbour_steps(ndim: int, connectivity: int) -> Array:
    """The (z, y, x) steps to a voxel's neighbours. A 2D image is one slice."""
    if connectivity not in CONNECTIVITIES[ndim]:
        choices = " or ".join(map(str, CONNECTIVITIES[ndim]))
        raise InputError(f"The connectivity of a {ndim}D image is {choices}, not {connectivity}.")
    reach = CONNECTIVITIES[ndim].index(connectivity) + 1
    steps = np.array(list(product((-1, 0, 1) if ndim == 3 else (0,), (-1, 0, 1), (-1, 0, 1))))
    moves = np.abs(steps).sum(axis=1)
    return steps[(moves > 0) & (moves <= reach)]


def build(data: Array, steps: Array, dark: bool) -> tuple[Array, Array, Array, Array]:
    """Return the parent, level and own voxel count of every node, and the node of every voxel."""
    volume = data.reshape((1,) * (3 - data.ndim) + data.shape)
    block = _block_shape(volume.shape)
    node_map = np.empty(volume.shape, np.int32)
    report("Building the tree")
    forest, values = _flood_blocks(volume, node_map, block, steps, dark)
    report("Joining the tree")
    alias = merge(forest, node_map, block, steps)
    parent, ranks, owned = _renumber(forest, alias, node_map)
    return parent, look_up(values, ranks), owned, node_map.reshape(data.shape)


def _block_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Blocks as large and as near to cubes as they may be, so that their faces are few."""
    block = list(shape)
    while math.prod(block) > BLOCK_VOXELS:
        longest = block.index(max(block))
        pieces = math.ceil(shape[longest] / (block[longest] - 1))
        block[longest] = math.ceil(shape[longest] / pieces)
    return tuple(block)


def _flood_blocks(
    volume: Array, node_map: Array, block: tuple[int, ...], steps: Array, dark: bool
) -> tuple[Forest, Array]:
    """Flood every block. Returns their nodes, and the grey value of each rank."""
    boxes = list(product(*map(spans, volume.shape, block)))
    node_bytes = NODE_BYTES + 2 * volume.itemsize
    # Room for as many nodes as there can be, or as memory could hold. What is never written costs nothing.
    room = min(volume.size + len(boxes), free_memory() // node_bytes)
    parent, first, owned, levels = (np.empty(room, kind) for kind in (*[np.int32] * 3, volume.dtype))
    total = 0
    lock = threading.Lock()

    def flood(box: tuple[slice, ...]) -> float:
        nonlocal total
        ranks, values = rank(np.ascontiguousarray(volume[box]), dark)
        below, node_ranks, cells = flood_block(ranks, len(values), steps)
        with lock:
            own = slice(total, total := total + len(below))
        if own.stop > room:
            raise InputError(
                f"The tree has over {room:,} nodes, which need more than the {room * node_bytes / 1e9:.1f} "
                "GB of memory that is free. Crop the scan to a region of interest."
            )
        parent[own], levels[own] = below + own.start, values.take(node_ranks)
        write_back(cells, node_map, box, own.start, first[own], owned[own])
        return len(below) / math.prod(block)

    if volume.size * (node_map.itemsize + node_bytes) > free_memory():
        # There may be a node for every voxel, or almost none. A sample of the blocks tells which.
        random.Random(0).shuffle(boxes)
        nodes = volume.size * fmean(parallel(flood, boxes[:_SAMPLE]))
        require_memory(node_map.nbytes + nodes * node_bytes, f"Building a tree of some {nodes:,.0f} nodes")
        del boxes[:_SAMPLE]
    parallel(flood, boxes)
    require_memory(total * (node_bytes - 12 - volume.itemsize), f"Joining {total:,} nodes")
    ranks, values = rank(levels[:total], dark)
    return Forest(parent[:total], ranks, first[:total], owned[:total]), values


def _renumber(forest: Forest, alias: Array, node_map: Array) -> tuple[Array, Array, Array]:
    """Number the nodes by level, then by first voxel, whichever thread found them.

    The arrays of `forest` and `alias` are overwritten once read: fresh memory costs more than the work.
    """
    keys = np.empty(len(alias) + 1, np.int64)
    keys = keys[: _sort_keys(alias, forest.rank, forest.first, keys)]
    keys.sort()
    voxels = node_map.reshape(-1)
    old, ranks, number = np.empty(len(keys), np.int32), forest.rank[: len(keys)], forest.first
    parallel(
        lambda part: _assign(keys[part], part.start, voxels, alias, old[part], ranks[part], number),
        spans(len(keys), 2**16),
    )
    number = look_up(number, alias, out=alias)
    look_up(number, voxels, out=voxels)
    parent = look_up(look_up(number, forest.parent, out=forest.parent), old)
    return parent, ranks, look_up(forest.owned, old, out=old)


@kernel
def _sort_keys(alias: Array, ranks: Array, first: Array, keys: Array) -> int:
    count = 0
    for node in range(len(alias)):
        keys[count] = (np.int64(ranks[node]) << 32) | first[node]
        count += alias[node] == node
    return count


@kernel
def _assign(
    keys: Array, start: int, voxels: Array, alias: Array, old: Array, ranks: Array, number: Array
) -> None:
    """Find the node behind each sorted key through its first voxel. Short loops overlap their misses."""
    for index in range(len(keys)):
        ranks[index] = keys[index] >> 32
        old[index] = voxels[uint32(keys[index] & 0xFFFFFFFF)]
    for index in range(len(keys)):
        old[index] = alias[uint32(old[index])]
    for index in range(len(keys)):
        number[uint32(old[index])] = start + index
