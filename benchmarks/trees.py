"""The max-tree and the area opening, 6-connected."""

from collections.abc import Iterator
from functools import partial

import diplib
import higra
import numpy as np
import pylena

import voxsift as vs
from benchmarks.inputs import SCANS, Inputs
from benchmarks.rows import Line, agree, row, timed
from voxsift.parallel import threads
from voxsift.scan import Array

OPENING_VOXELS = 500


@row
def tree(inputs: Inputs) -> Iterator[Line]:
    for name in SCANS:
        image = inputs.scan(name)
        ours, built = timed(partial(vs.max_tree, image))
        if image.dtype == np.uint8:
            theirs, peer = timed(partial(pylena.morpho.maxtree3d, image, 6))
            _same_tree(built, np.maximum(peer.parent, 0), peer.values, peer.nodemap)
            yield Line("Max-tree", name, ours, "pylena", theirs, 5, 10)
        theirs, (peer, levels) = timed(partial(higra_tree, image))
        _same_tree(built, peer.parents(), levels, peer.parents()[: image.size], image.size)
        yield Line("Max-tree", name, ours, "Higra", theirs, 12, 20, note=f"{len(built):,} nodes")


@row
def opening(inputs: Inputs) -> Iterator[Line]:
    diplib.SetNumberOfThreads(threads())
    for name in SCANS:
        image = inputs.scan(name)
        ours, opened = timed(partial(_area_opening, image))
        theirs, peer = timed(partial(diplib.AreaOpening, image, filterSize=OPENING_VOXELS, connectivity=1))
        agree(np.array_equal(opened, peer), f"The openings of {name}")
        yield Line("Area opening", name, ours, "DIPlib", theirs, 4, 8)


def higra_tree(image: Array) -> tuple[higra.Tree, Array]:
    """Higra's tree, whose leaves are the voxels, and its levels. The implicit graph is its fastest."""
    return higra.component_tree_max_tree(higra.get_6_adjacency_implicit_graph(image.shape), image)


def _area_opening(image: Array) -> Array:
    built = vs.max_tree(image)
    return built.filter(built.voxels >= OPENING_VOXELS, "direct")


def _same_tree(ours: vs.MaxTree, parent: Array, level: Array, node_map: Array, leaves: int = 0) -> None:
    """Equal up to the numbering of the nodes."""
    agree(len(ours) == len(parent) - leaves, "The numbers of nodes")
    match = np.zeros(len(ours), np.int64)
    match[ours.node_map.ravel()] = node_map.ravel()
    agree(np.array_equal(match[ours.node_map.ravel()], node_map.ravel()), "The voxels' nodes")
    agree(np.array_equal(match[ours.parent], parent[match]), "The parents")
    agree(np.array_equal(ours.level, level[match]), "The levels")
