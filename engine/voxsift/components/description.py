"""A cluster in plain words, from the attributes of the objects in its mask."""

import numpy as np

from voxsift.attributes.inertia import lengths
from voxsift.components.structures import LARGEST_SHARE
from voxsift.scan import Array, Scan
from voxsift.tree.maxtree import MaxTree

_KINDS = ("large", "branching or curved", "flat", "elongated", "round", "oval", "irregular")
_TRUE_LENGTHS = np.sqrt([[1, 0.9, 1, 0.75, 1, 1, 1], [1, 0.8, 0.8, 0.6, 1, 1, 1]])
"""By dimension and kind: a rod or a disc is shorter than the ellipsoid that has its inertia."""
_NOTHING = "Nothing but background"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe(tree: MaxTree, inside: Array) -> str:
    """The mask of the nodes `inside`: for example "14 round objects, 3 to 7 mm across"."""
    nodes = np.flatnonzero(inside & ~inside[tree.parent])
    if not len(nodes):
        return _NOTHING
    kinds = _kinds(tree, nodes)
    shares = np.bincount(kinds, tree.voxels[nodes]) / tree.voxels[nodes].sum()
    kind = _KINDS[shares.argmax()]
    sizes = lengths(tree, nodes)[:, 0] * _TRUE_LENGTHS[tree.scan.ndim - 2, kinds]
    span = _span(sizes.min(), sizes.max(), tree.scan)
    if np.mean(kinds == shares.argmax()) >= 0.8:
        noun = "large region" if kind == "large" else f"{kind} object"
        return f"{counted(len(nodes), noun)}, {span} {'long' if kind == 'elongated' else 'across'}"
    shape = f"mostly {kind}" if shares.max() > 0.5 else "mixed"
    return f"{counted(len(nodes), 'object')} ({shape}), {span} across"


def describe_specks(tree: MaxTree, members: Array) -> str:
    """A speck inside another is not counted again."""
    nodes = np.flatnonzero(members[1:]) + 1
    parents = tree.parent[nodes]
    outermost = nodes[~members[parents] | (parents == 0)]
    if not len(outermost):
        return _NOTHING
    size = counted(tree.voxels[outermost].max(), "voxel" if tree.scan.ndim == 3 else "pixel")
    return f"{counted(len(outermost), 'speck')} of up to {size}"


def _kinds(tree: MaxTree, nodes: Array) -> Array:
    """Each object's index into `_KINDS`: that of the first test that it meets."""
    elongation, sparseness = (tree.attribute(name)[nodes] for name in ("elongation", "sparseness"))
    flatness = tree.attribute("flatness")[nodes] if tree.scan.ndim == 3 else np.ones(len(nodes))
    tests = [
        tree.voxels[nodes] > LARGEST_SHARE * tree.node_map.size,
        sparseness > (4 if tree.scan.ndim == 3 else 2),
        flatness > np.maximum(6, elongation),
        elongation > 6,
        (np.maximum(elongation, flatness) < 2.2) & (sparseness < 1.4),
        sparseness < 1.4,
    ]
    return np.select(tests, range(len(tests)), len(tests))


def _span(low: float, high: float, scan: Scan) -> str:
    factor, unit = (1000, "µm") if scan.calibrated and high < 0.5 else (1, scan.unit)
    ends = dict.fromkeys(
        f"{size:.0f}" if size >= 3 else f"{size:.2g}" for size in (low * factor, high * factor)
    )
    return f"{' to '.join(ends)} {unit}"
