"""Joining the blocks' trees along their shared faces, by union-find over edges sorted by level.

Only nodes that reach a face take part, and no ancestor chain is walked twice, so the cost does not
depend on the tree's depth.
"""

from dataclasses import dataclass

import numpy as np
from numba import uint32

from voxsift.parallel import kernel, parallel
from voxsift.scan import Array
from voxsift.tree.lookup import look_up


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
    alias = np.arange(len(forest.parent), dtype=np.int32)
    if not cuts:
        return alias
    members, ends = _boundary_graph(np.concatenate([edges for cut in found for edges in cut]), forest.parent)
    ranks = look_up(forest.rank, members)
    keys = np.empty(len(ends), np.int64)
    _sort_keys(ends, ranks, keys)
    keys.sort()
    heaviest_first = look_up(ends.view(np.int64).ravel(), keys.astype(np.int32)).view(np.int32).reshape(-1, 2)
    sets, below, same = (np.arange(len(members), dtype=np.uint32) for _ in range(3))
    _kruskal(heaviest_first, ranks, sets, below, same)
    _relink(members, below, same, forest.parent, forest.first, forest.owned, alias)
    return alias


def _edges_across(
    axis: int, position: int, node_map: Array, rank: Array, block: tuple[int, ...], steps: Array
) -> list[Array]:
    """For each step through the cut, the pairs of nodes that the merge needs."""
    planes = np.ascontiguousarray(np.moveaxis(node_map, axis, 0)[position - 1 : position + 1])
    ranks, shape = look_up(rank, planes), planes.shape[1:]
    edges, found = np.empty((planes[0].size, 2), np.int32), []
    for shift in np.delete(steps[steps[:, axis] == 1], axis, axis=1):
        near, far = (
            tuple(
                slice(max(0, -step), length - max(0, step)) for step, length in zip(way, shape, strict=True)
            )
            for way in (shift, -shift)
        )
        weight = np.full(np.add(shape, 2), -1, np.int32)
        np.minimum(ranks[0][near], ranks[1][far], out=weight[1:-1, 1:-1][near])
        joined = map(_joined, shape, shift, np.delete(block, axis))
        found.append(edges[: _strongest_edges(planes, weight, *shift, *joined, edges)].copy())
    return found


def _joined(length: int, shift: int, block: int) -> Array:
    """Whether positions i - 1 and i lie in one block, on both sides of the face."""
    joined = np.ones(length + 1, bool)
    joined[::block] = joined[-shift % block :: block] = False
    return joined


@kernel
def _strongest_edges(
    planes: Array, weight: Array, down: int, right: int, rows: Array, columns: Array, edges: Array
) -> int:
    """List pairs (planes[0, y, x], planes[1, y + down, x + right]) in `edges`, and return how many.

    An edge's `weight`, framed by -1, is its lower end's rank. Beside an edge at least as heavy between
    the same two blocks it connects nothing new, so only local maxima of the weights are kept.
    """
    count = 0
    for y in range(planes.shape[1]):
        for x in range(planes.shape[2]):
            own = weight[y + 1, x + 1]
            beaten = (
                (own < 0)
                | (rows[y] & (weight[y, x + 1] >= own))
                | (columns[x] & (weight[y + 1, x] >= own))
                | (rows[y + 1] & (weight[y + 2, x + 1] > own))
                | (columns[x + 1] & (weight[y + 1, x + 2] > own))
            )
            if not beaten:
                edges[count, 0], edges[count, 1] = planes[0, y, x], planes[1, y + down, x + right]
                count += 1
    return count


def _boundary_graph(crossing: Array, parent: Array) -> tuple[Array, Array]:
    """The crossing edges' ends with their ancestors, and all edges between those, as indices into them."""
    slot, members = np.full(len(parent), -1, np.int32), np.empty(len(parent), np.int32)
    members = members[: _with_ancestors(crossing.ravel(), parent, slot, members)].copy()
    inside = np.column_stack(
        [np.arange(len(members), dtype=np.int32), look_up(slot, look_up(parent, members))]
    )
    return members, np.concatenate([inside, look_up(slot, crossing)])


@kernel
def _with_ancestors(nodes: Array, parent: Array, slot: Array, members: Array) -> int:
    count = 0
    for index in range(len(nodes)):
        node = uint32(nodes[index])
        while slot[node] < 0:
            members[count], slot[node] = node, count
            count += 1
            node = uint32(parent[node])
    return count


@kernel
def _sort_keys(ends: Array, ranks: Array, keys: Array) -> None:
    for edge in range(len(ends)):
        one, other = ranks[uint32(ends[edge, 0])], ranks[uint32(ends[edge, 1])]
        keys[edge] = (-np.int64(one if one < other else other) << 32) | edge


@kernel
def _find(sets: Array, member: int) -> np.uint32:
    at = uint32(member)
    while sets[at] != at:
        sets[at] = sets[sets[at]]
        at = sets[at]
    return at


@kernel
def _kruskal(edges: Array, ranks: Array, sets: Array, below: Array, same: Array) -> None:
    """From the highest edge down. A set is named by its lowest node, which is `below` or the `same`."""
    for edge in range(len(edges)):
        high, low = _find(sets, edges[edge, 0]), _find(sets, edges[edge, 1])
        if high == low:
            continue
        if ranks[high] < ranks[low] or (ranks[high] == ranks[low] and high < low):
            high, low = low, high
        sets[high] = low
        if ranks[high] == ranks[low]:
            same[high] = low
        else:
            below[high] = low


@kernel
def _relink(
    members: Array, below: Array, same: Array, parent: Array, first: Array, owned: Array, alias: Array
) -> None:
    for member in range(len(members)):
        node, kept = uint32(members[member]), uint32(members[_find(same, np.int32(member))])
        parent[node] = members[below[member]]
        if kept != node:
            alias[node] = kept
            owned[kept] += owned[node]
            if first[node] < first[kept]:
                first[kept] = first[node]
