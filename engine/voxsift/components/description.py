"""A cluster in plain words, from the attributes of the objects in its mask."""

import numpy as np

from voxsift.attributes.inertia import lengths
from voxsift.components.filtering import NodeTables
from voxsift.components.structures import LARGEST_SHARE
from voxsift.scan import Array, Scan
from voxsift.tree.maxtree import MaxTree


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe(tables: NodeTables) -> str:
    """For example "14 round objects, 3 to 7 mm across"."""
    tree = tables.tree
    nodes = np.flatnonzero(tables.inside & ~tables.inside[tree.parent])
    if not len(nodes):
        return "Nothing but background"
    noun, measure = _kind(tree, nodes)
    sizes = np.percentile(lengths(tree, nodes)[:, 0], (0, 100) if len(nodes) < 20 else (5, 95))
    return f"{counted(len(nodes), noun)}, {_span(sizes, tree.scan)} {measure}"


def _kind(tree: MaxTree, nodes: Array) -> tuple[str, str]:
    def usual(name: str) -> float:
        values = tree.attribute(name)[nodes]
        return float(np.quantile(values, 0.5, weights=tree.voxels[nodes], method="inverted_cdf"))

    elongation, sparseness = usual("elongation"), usual("sparseness")
    flatness = usual("flatness") if tree.scan.ndim == 3 else 1
    if tree.voxels[nodes].max() > LARGEST_SHARE * tree.node_map.size:
        return "large region", "across"
    if sparseness > 4:
        return "branching or curved object", "across"
    if flatness > max(6, elongation):
        return "flat object", "across"
    if elongation > 6:
        return "elongated object", "long"
    if max(elongation, flatness) < 2.2 and sparseness < 1.4:
        return "round object", "across"
    return ("oval object" if sparseness < 1.4 else "irregular object"), "across"


def _span(sizes: Array, scan: Scan) -> str:
    unit = scan.unit
    if scan.calibrated and sizes[-1] < 0.5:
        sizes, unit = sizes * 1000, "µm"
    ends = dict.fromkeys(f"{size:.0f}" if size >= 3 else f"{size:.2g}" for size in sizes)
    return f"{' to '.join(ends)} {unit}"
