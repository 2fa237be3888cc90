"""The passes over the points. Each works on tiles of `WIDTH` rows, widened to float64.

`columns` is (d, n) and `prototypes` (c, d). Distances are squared. Sums are taken about the prototypes, so
that points far from the origin lose no digits and equal points have themselves as their mean.

The kernels share this file because Numba's cache notices edits only to the file of the outermost kernel.
"""

from typing import Any

import numpy as np

from voxsift.clustering.lanes import WIDTH, fetch, filled, if_less, load, multiply_add, store
from voxsift.parallel import kernel
from voxsift.scan import Array

MASS, COST = -2, -1
"""A row of sums holds d weighted offsets from the prototype, then its weight and its part of the objective."""


@kernel
def _fill(tile: Array, columns: Array, first: int, count: int) -> None:
    for axis in range(len(columns)):
        store(tile, axis, fetch(columns, axis * columns.shape[1] + first, count))


@kernel
def _distance(tile: Array, prototypes: Array, cluster: int) -> Any:
    total = filled(0.0)
    for axis in range(prototypes.shape[1]):
        offset = load(tile, axis) - prototypes[cluster, axis]
        total = multiply_add(offset, offset, total)
    return total


@kernel
def assign(
    columns: Array,
    weights: Array,
    start: int,
    stop: int,
    prototypes: Array,
    tile: Array,
    labels: Array,
    distances: Array,
    sums: Array,
) -> None:
    """Write each row's nearest prototype and its distance. With any weights, add up k-means' sums too.

    `tile` is scratch of d + 2 rows.
    """
    clusters, axes = prototypes.shape
    for first in range(start, stop, WIDTH):
        count = min(WIDTH, stop - first)
        _fill(tile, columns, first, count)
        least, winner = filled(np.inf), filled(0.0)
        for cluster in range(clusters):
            distance = _distance(tile, prototypes, cluster)
            winner = if_less(distance, least, cluster, winner)
            least = if_less(distance, least, distance, least)
        store(tile, axes, least)
        store(tile, axes + 1, winner)
        for lane in range(count):
            row = np.uint64(first + lane)
            distances[row] = tile[axes, lane]
            labels[row] = np.int32(tile[axes + 1, lane])
        for lane in range(count if len(weights) else 0):
            row = np.uint64(first + lane)
            label, weight = np.uint32(labels[row]), weights[row]
            for axis in range(axes):
                sums[label, axis] += weight * (tile[axis, lane] - prototypes[label, axis])
            sums[label, axes] += weight
            sums[label, axes + 1] += weight * distances[row]


@kernel
def try_candidates(
    columns: Array, weights: Array, candidates: Array, least: Array, tile: Array, trials: Array, costs: Array
) -> None:
    """For k-means++: each row's distance, and the objective, if one of the candidates joined the prototypes.

    `least` is the distance so far. `trials` is scratch (candidates, tiles), and `costs` (candidates).
    """
    for block in range(trials.shape[1]):
        first = block * WIDTH
        count = min(WIDTH, len(weights) - first)
        _fill(tile, columns, first, count)
        before, weight = fetch(least, first, count), fetch(weights, first, count)
        for candidate in range(len(candidates)):
            distance = _distance(tile, candidates, candidate)
            after = if_less(distance, before, distance, before)
            store(trials, candidate * trials.shape[1] + block, after)
            store(costs, candidate, multiply_add(weight, after, load(costs, candidate)))
