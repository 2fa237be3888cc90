"""Joining the blocks' trees along their shared faces, by union-find over edges sorted by level.

Only nodes that reach a face take part, and no ancestor chain is walked twice, so the cost does not
depend on the tree's depth.
"""

from dataclasses import dataclass

import numpy as np
from numba import uint32

from voxsift.parallel import kernel, parallel
from voxsift.scan import Array


@dataclass
class Forest:
    """The nodes of all blocks, one entry each."""

    parent: Array
    rank: Array
    first: Array
    owned: Array


def merge(forest: Forest, node_map: Array, block: tuple[int, ...], steps: Array) -> Array:
    """Join `forest` in place into one tree. Returns the node that stands for each node from now on."""
    cuts = [
        (axis, position)
        for axis in range(3)
        for position in range(block[axis], node_map.shape[axis], block[axis])
    ]
    found = parallel(lambda cut: _edges_across(*cut, node_map, forest.rank, block, steps), cuts)
    crossing = np.concatenate([np.empty((0, 2), np.int32), *(edges for cut in found for edges in cut)])
    members, ends, keys = _boundary_graph(crossing, forest.parent, forest.rank)
    keys.sort()
    alias = np.arange(len(forest.parent), dtype=np.int32)
    _join(members, ends, keys, forest.parent, forest.rank, forest.first, forest.owned, alias)
    return alias


def _edges_across(
    axis: int, position: int, node_map: Array, rank: Array, block: tuple[int, ...], steps: Array
) -> list[Array]:
    planes = np.moveaxis(node_map, axis, 0)
    near, far = np.ascontiguousarray(planes[position - 1 : position + 1])
    sizes = np.delete(block, axis)
    shifts = np.delete(steps[steps[:, axis] == 1], axis, axis=1)
    return [_strongest_edges(near, far, rank, *shift, *sizes) for shift in shifts]


@kernel
def _strongest_edges(
    near: Array, far: Array, rank: Array, down: int, right: int, block_rows: int, block_columns: int
) -> Array:
    """The pairs (near[y, x], far[y + down, x + right]) that the merge needs.

    An edge's weight is its lower end's rank. Beside an edge at least as heavy between the same two
    blocks it connects nothing new, so only local maxima of the weights are kept.
    """
    height, width = near.shape
    weight = np.full((height + 2, width + 2), -1, np.int32)
    for y in range(max(0, -down), min(height, height - down)):
        for x in range(max(0, -right), min(width, width - right)):
            weight[y + 1, x + 1] = min(rank[uint32(near[y, x])], rank[uint32(far[y + down, x + right])])
    joined_rows, joined_columns = _joined(height, down, block_rows), _joined(width, right, block_columns)
    edges = np.empty((height * width + 1, 2), np.int32)
    count = 0
    for y in range(max(0, -down), min(height, height - down)):
        for x in range(max(0, -right), min(width, width - right)):
            own = weight[y + 1, x + 1]
            beaten = (
                (joined_rows[y] & (weight[y, x + 1] >= own))
                | (joined_columns[x] & (weight[y + 1, x] >= own))
                | (joined_rows[y + 1] & (weight[y + 2, x + 1] > own))
                | (joined_columns[x + 1] & (weight[y + 1, x + 2] > own))
            )
            edges[count, 0], edges[count, 1] = near[y, x], far[y + down, x + right]
            count += not beaten
    return edges[:count].copy()


@kernel
def _joined(length: int, shift: int, block: int) -> Array:
    """Whether positions i - 1 and i lie in one block, on both sides of the face."""
    joined = np.empty(length + 1, np.bool_)
    for index in range(length + 1):
        joined[index] = index % block != 0 and (index + shift) % block != 0
    return joined


@kernel
def _boundary_graph(crossing: Array, parent: Array, rank: Array) -> tuple[Array, Array, Array]:
    """The crossing edges' ends and their ancestors, the edges between them, and the edges' sort keys."""
    slot = np.zeros(len(parent), np.int32)  # one more than a node's index in `members`
    members = np.empty(len(parent), np.int32)
    count = 0
    for end in crossing.reshape(-1):
        node = uint32(end)
        while slot[node] == 0:
            members[count] = node
            count += 1
            slot[node] = count
            node = uint32(parent[node])
    ends = np.empty((count + len(crossing), 2), np.int32)
    keys = np.empty(len(ends), np.int64)
    for edge in range(len(ends)):
        if edge < count:
            one = uint32(members[edge])
            other = uint32(parent[one])
        else:
            one, other = uint32(crossing[edge - count, 0]), uint32(crossing[edge - count, 1])
        ends[edge, 0], ends[edge, 1] = slot[one] - 1, slot[other] - 1
        keys[edge] = (-np.int64(min(rank[one], rank[other])) << 32) | edge
    return members[:count].copy(), ends, keys


@kernel
def _find(sets: Array, member: int) -> int:
    at = uint32(member)
    while sets[at] != at:
        sets[at] = sets[sets[at]]
        at = sets[at]
    return at


@kernel
def _join(
    members: Array,
    ends: Array,
    keys: Array,
    parent: Array,
    rank: Array,
    first: Array,
    owned: Array,
    alias: Array,
) -> None:
    """Kruskal's algorithm from the highest edge down. Each set is named by its lowest node."""
    sets = np.empty(len(members), np.uint32)
    below, same, ranks = np.empty_like(sets), np.empty_like(sets), np.empty(len(members), np.int32)
    for member in range(len(members)):
        sets[member] = below[member] = same[member] = member
        ranks[member] = rank[uint32(members[member])]
    ordered = np.empty_like(ends)  # gathered apart, so that these cache misses overlap
    for position in range(len(keys)):
        edge = uint32(keys[position] & 0xFFFFFFFF)
        ordered[position, 0], ordered[position, 1] = ends[edge, 0], ends[edge, 1]

    for position in range(len(keys)):
        high, low = _find(sets, ordered[position, 0]), _find(sets, ordered[position, 1])
        if high == low:
            continue
        if ranks[high] < ranks[low] or (ranks[high] == ranks[low] and high < low):
            high, low = low, high
        sets[high] = low
        if ranks[high] == ranks[low]:
            same[high] = low
        else:
            below[high] = low

    for member in range(len(members)):
        node, kept = uint32(members[member]), uint32(members[_find(same, np.int32(member))])
        parent[node] = members[below[member]]
        if kept != node:
            alias[node] = kept
            first[kept] = min(first[kept], first[node])
            owned[kept] += owned[node]
