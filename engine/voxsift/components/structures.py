"""Among a voxel's nested components, the one that a person would call "this structure".

A real structure has an edge: its volume stays about the same over many grey levels. So find the
component that spans the most levels before its volume doubles, and take the one halfway through.
"""

from numba import uint32

from voxsift.parallel import kernel
from voxsift.scan import Array
from voxsift.tree.maxtree import MaxTree
from voxsift.tree.passes import largest_children

LARGEST_SHARE = 0.05
"""Anything above this share of the image is background."""
LEAST_SCALE = 0.25
"""Components whose attributes differ by less than this factor (as a logarithm) always count as similar."""
_GROWTH = 1.3
"""A node whose parent is less than this much larger is the same structure at another threshold."""
_SEARCH = 64
"""How many times larger than a cut component its whole structure may be. It bounds the search."""


def structure_at(tree: MaxTree, node: int, speck_size: int, step: int = 0) -> int:
    """The structure that holds `node`, then `step` clearly larger or smaller ones."""
    voxels, parent, heights = tree.voxels, tree.parent, tree.heights.astype(float)
    limit = int(LARGEST_SHARE * tree.node_map.size)
    # A speck is the answer only when nothing else is, and part of the background only after that.
    for low, high in (speck_size, limit), (0, limit), (0, tree.node_map.size):
        if found := _most_stable(parent, voxels, heights, node, low, high):
            break
    for _ in range(min(abs(step), 100)):
        size = voxels[found] * (_GROWTH if step > 0 else 1 / _GROWTH)
        smaller, larger = _around(parent, voxels, node, size)
        found = (larger or found) if step > 0 else smaller
    return int(found)


def cut_short(tree: MaxTree, kept: Array, too_large: Array) -> Array:
    """Kept nodes whose parent is the same structure, and was dropped only for being too large."""
    nodes = (kept & too_large[tree.parent] & ~too_large).nonzero()[0]
    return nodes[tree.voxels[tree.parent[nodes]] < _GROWTH * tree.voxels[nodes]]


def whole_structures(tree: MaxTree, nodes: Array, speck_size: int) -> Array:
    """For each of `nodes`, the structure on its main branch, or the node itself if there is none."""
    largest, whole = tree.derived(_largest_children), nodes.copy()
    limit = int(LARGEST_SHARE * tree.node_map.size)
    _search_branches(tree.parent, largest, tree.voxels, tree.heights.astype(float), speck_size, limit, whole)
    return whole


def _largest_children(tree: MaxTree) -> Array:
    return largest_children(tree.parent, tree.voxels)


@kernel
def _search_branches(
    parent: Array, largest: Array, voxels: Array, heights: Array, low: int, high: int, nodes: Array
) -> None:
    for index in range(len(nodes)):
        peak = nodes[index]
        while largest[peak]:
            peak = largest[peak]
        reach = min(max(high, voxels[nodes[index]]), _SEARCH * voxels[nodes[index]])
        nodes[index] = _most_stable(parent, voxels, heights, peak, low, reach) or nodes[index]


@kernel
def _most_stable(parent: Array, voxels: Array, heights: Array, start: int, low: int, high: int) -> int:
    """Search the ancestors of `start` with more than `low` and at most `high` voxels. 0 if none."""
    node = doubled = uint32(start)
    best, widest = uint32(0), 0.0
    while node and voxels[node] <= high:
        while doubled and voxels[doubled] < 2 * voxels[node]:
            doubled = uint32(parent[doubled])
        if voxels[node] > low and heights[node] - heights[doubled] > widest:
            best, widest = node, heights[node] - heights[doubled]
        node = uint32(parent[node])
    halfway = heights[best] - widest / 2
    while parent[best] and heights[parent[best]] >= halfway:
        best = uint32(parent[best])
    return best


@kernel
def _around(parent: Array, voxels: Array, start: int, size: float) -> tuple[int, int]:
    """The ancestors of `start` on either side of `size` voxels."""
    smaller = larger = uint32(start)
    while larger and voxels[larger] < size:
        smaller, larger = larger, uint32(parent[larger])
    return smaller, larger
