"""Among a voxel's nested components, the one that a person would call "this structure".

A real structure has an edge: its volume stays about the same over many grey levels. So find the
component that spans the most levels before its volume doubles, and take the one halfway through.
"""

import numpy as np
from numba import uint32

from voxsift.parallel import kernel
from voxsift.scan import Array
from voxsift.tree.maxtree import MaxTree
from voxsift.tree.passes import largest_children, under

LARGEST_SHARE = 0.05
"""Anything above this share of the image is background."""
LEAST_SCALE = 0.25
"""Components whose attributes differ by less than this factor (as a logarithm) always count as similar."""
_GROWTH = 1.3
"""One step to a larger or smaller structure changes the volume by at least this factor."""
_SEARCH = 16
"""How many times larger than a cut component its whole structure may be. It bounds the search."""
_DISTINCT = 1 / 3
"""A structure on top of another counts as its own if it spans this share of the other's grey levels."""
_EDGE = 0.1
"""A component with a step of this share of the best span has an edge of its own: nothing cut it."""


def structure_at(tree: MaxTree, node: int, speck_size: int, step: int = 0) -> int:
    """The structure that holds `node`, then `step` clearly larger or smaller ones."""
    voxels, parent, heights = tree.voxels, tree.parent, tree.derived(_float_heights)
    limit = int(LARGEST_SHARE * tree.node_map.size)
    # A speck is the answer only when nothing else is, and part of the background only after that.
    for low, high in (speck_size, limit), (0, limit), (0, tree.node_map.size):
        if found := _structure(parent, voxels, heights, node, low, high)[1]:
            break
    for _ in range(min(abs(step), 100)):
        size = voxels[found] * (_GROWTH if step > 0 else 1 / _GROWTH)
        smaller, larger = _around(parent, voxels, node, size)
        found = (larger or found) if step > 0 else smaller
    return int(found)


def cut_short(tree: MaxTree, kept: Array, too_large: Array, speck_size: int) -> Array:
    """The outermost kept nodes whose parent was dropped for being too large, and is not far larger."""
    nodes = np.flatnonzero(kept & ~too_large & (tree.voxels > speck_size))
    parents = tree.parent[nodes]
    nodes = nodes[too_large[parents] & (tree.voxels[parents] // _SEARCH < tree.voxels[nodes])]
    marked = np.zeros(len(tree), bool)
    marked[nodes] = True
    return nodes[~under(tree.parent, marked)[tree.parent[nodes]]]


def whole_structures(tree: MaxTree, nodes: Array, speck_size: int) -> Array:
    """For each of `nodes`, the structure on its main branch; 0 if it is the tip of something far larger."""
    largest, whole = tree.derived(_largest_children), nodes.copy()
    _search_branches(tree.parent, largest, tree.voxels, tree.derived(_float_heights), speck_size, whole)
    return whole


def _largest_children(tree: MaxTree) -> Array:
    return largest_children(tree.parent, tree.voxels)


def _float_heights(tree: MaxTree) -> Array:
    return tree.heights.astype(float, copy=False)


@kernel
def _search_branches(
    parent: Array, largest: Array, voxels: Array, heights: Array, low: int, nodes: Array
) -> None:
    for index in range(len(nodes)):
        node = peak = nodes[index]
        while largest[peak]:
            peak = largest[peak]
        reach = min(_SEARCH * np.int64(voxels[node]), voxels[0] // 2)
        top, whole, span = _structure(parent, voxels, heights, peak, low, reach)
        below = parent[node]
        if voxels[below] // 2 >= voxels[node] and heights[node] - heights[below] > _EDGE * span:
            continue
        # If the best is at the end of the search, a better one may lie just beyond it.
        nodes[index] = whole if voxels[top] <= reach // 2 else 0


@kernel
def _structure(
    parent: Array, voxels: Array, heights: Array, start: int, low: int, high: int
) -> tuple[int, int, float]:
    """The top, middle and height of the innermost distinct span among the ancestors of `start`. 0 if none."""
    widest = _widest_span(parent, voxels, heights, start, low, high, np.inf)[1]
    top, span = _widest_span(parent, voxels, heights, start, low, high, _DISTINCT * widest)
    middle = top
    while parent[middle] and heights[parent[middle]] >= heights[top] - span / 2:
        middle = parent[middle]
    return top, middle, span


@kernel
def _widest_span(
    parent: Array, voxels: Array, heights: Array, start: int, low: int, high: int, enough: float
) -> tuple[int, float]:
    """Search the ancestors with more than `low` and at most `high` voxels, until a span of `enough` ends."""
    node = doubled = uint32(start)
    best, widest = uint32(0), 0.0
    while node and voxels[node] <= high:
        while doubled and voxels[doubled] < 2 * np.int64(voxels[node]):
            doubled = uint32(parent[doubled])
        span = heights[node] - heights[doubled]
        if voxels[node] > low and span > widest:
            best, widest = node, span
        # A span ends where the volume runs away: over few levels, or in one jump.
        if best and widest >= enough and (span < widest / 4 or voxels[parent[node]] // 4 >= voxels[node]):
            break
        node = uint32(parent[node])
    return int(best), widest


@kernel
def _around(parent: Array, voxels: Array, start: int, size: float) -> tuple[int, int]:
    """The ancestors of `start` on either side of `size` voxels."""
    smaller = larger = uint32(start)
    while larger and voxels[larger] < size:
        smaller, larger = larger, uint32(parent[larger])
    return int(smaller), int(larger)
