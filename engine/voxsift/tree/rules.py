"""Filtering rules: from the nodes that pass a criterion to a new grey value for every node."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numba import uint32

from voxsift.errors import InputError
from voxsift.parallel import frozen, kernel
from voxsift.scan import Array
from voxsift.tree.lookup import look_up
from voxsift.tree.passes import above, max_up, nearest_marked, under

if TYPE_CHECKING:
    from voxsift.tree.maxtree import MaxTree

RULES = ("subtractive", "direct", "min", "max", "viterbi", "branches", "k_flat")


def kept_nodes(tree: "MaxTree", passes: Array, rule: str, k: float, ancestors: int) -> Array:
    """The nodes that `rule` keeps, given those that pass the criterion."""
    if rule not in RULES:
        raise InputError(f"There is no rule {rule!r}. The rules are {', '.join(RULES)}.")
    if not (0 <= k < np.inf and ancestors >= 0):
        raise InputError(f"k and ancestors must be finite and not negative, not {k} and {ancestors}.")
    parent = tree.parent
    match rule:
        case "min":
            return _prune(parent, passes)
        case "max":
            return above(parent, passes)
        case "viterbi":
            return _prune(parent, _gains(parent, frozen(passes)) >= 0)
        case "branches":
            leaves = passes.copy()
            leaves[parent] = False
            return _reach(parent, leaves, int(min(ancestors, len(tree)))) > 0
        case "k_flat":
            return passes & (contrasts(tree) > _as_height(tree, k))
    return passes


def restore(tree: "MaxTree", keep: Array, rule: str = "subtractive", k: float = 0) -> Array:
    """Each node's grey value in the filtered image, in the image's type."""
    if rule in ("direct", "min", "max", "viterbi"):
        return look_up(tree.level, nearest_marked(tree.parent, keep))
    heights = tree.heights
    credit = np.zeros(len(tree) if rule == "k_flat" else 0, heights.dtype)
    out = np.empty_like(heights)
    _subtract(tree.parent, heights, frozen(keep), _as_height(tree, k), credit, out)
    if heights.dtype.kind == "f":
        # Levels that pass through are copied, so that no conversion can touch them.
        levels = np.where(out == heights, tree.level, -out if tree.dark else out)
        return np.where(out == heights[0], tree.level[0], levels).astype(tree.level.dtype)
    root = tree.level[:1].astype(heights.dtype)
    return (root - out if tree.dark else root + out).astype(tree.level.dtype, copy=False)


def contrasts(tree: "MaxTree") -> Array:
    """The height from each node's parent to the top of its subtree."""
    peaks = tree.heights.copy()
    max_up(tree.parent, peaks[:, None])
    return peaks - look_up(tree.heights, tree.parent)


def _as_height(tree: "MaxTree", k: float) -> Any:
    """On an integer image only the whole part of k can be restored."""
    kind = tree.heights.dtype
    return kind.type(k if kind.kind == "f" else min(int(k), np.iinfo(kind).max))


def _prune(parent: Array, passes: Array) -> Array:
    """The min rule: a node survives if it and all its ancestors pass. The root always does."""
    fails = ~passes
    fails[0] = False
    return ~under(parent, fails)


@kernel
def _gains(parent: Array, passes: Array) -> Array:
    """How many disagreements keeping a node saves, when its subtree is then pruned at best."""
    gain = np.zeros(len(parent), np.int32)
    for node in range(len(parent) - 1, 0, -1):
        gain[node] += 1 if passes[node] else -1
        gain[parent[node]] += max(gain[node], 0)
    return gain


@kernel
def _reach(parent: Array, leaves: Array, ancestors: int) -> Array:
    """Positive for the given leaves and up to `ancestors` nodes below each."""
    reach = np.zeros(len(parent), np.int32)
    for node in range(len(parent) - 1, 0, -1):
        if leaves[node]:
            reach[node] = ancestors + 1
        reach[parent[node]] = max(reach[parent[node]], reach[node] - 1)
    return reach


@kernel
def _subtract(parent: Array, heights: Array, keep: Array, k: Any, credit: Array, out: Array) -> None:
    """The subtractive rule, or with a `credit` for every node (zeros at first) the k-flat rule."""
    out[0] = heights[0]
    for node in range(1, len(parent)):
        below = uint32(parent[node])
        step = heights[node] - heights[below]
        rise = step if keep[node] else step - step
        if len(credit):
            rise = step if keep[node] else min(step, credit[below])
            credit[node] = k if keep[node] else credit[below] - rise
        # Where nothing has been removed the height is copied: adding up steps would round floats.
        intact = (rise == step) & (out[below] == heights[below])
        out[node] = heights[node] if intact else min(out[below] + rise, heights[node])
