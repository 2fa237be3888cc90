"""The passes over the points. Each works on tiles of `WIDTH` rows, widened to float64.

`columns` is (d, n) and `prototypes` (c, d). Distances are squared. Sums are taken about the prototypes, so
that points far from the origin lose no digits and equal points have themselves as their mean.

The kernels share this file because Numba's cache notices edits only to the file of the outermost kernel.
"""

from typing import Any

import numpy as np

from voxsift.clustering.lanes import (
    FOLDED,
    WIDTH,
    add_offset,
    add_product,
    all_less,
    fetch,
    filled,
    if_less,
    load,
    multiply_add,
    raised,
    store,
    transpose,
)
from voxsift.parallel import kernel
from voxsift.scan import Array

MASS, COST = -2, -1
"""A cluster's sums are d weighted offsets from its prototype, its weight, and its part of the objective."""


@kernel
def _fill(tile: Array, columns: Array, first: int, count: int) -> None:
    for axis in range(len(columns)):
        store(tile, axis, fetch(columns, axis * columns.shape[1] + first, count))


@kernel
def _towards(tile: Array, prototypes: Array, cluster: int, axis: int) -> Any:
    """From the rows to a prototype. In this order, x86 loads and subtracts in one instruction."""
    return prototypes[cluster, axis] - load(tile, axis)


@kernel
def _distance(tile: Array, prototypes: Array, cluster: int) -> Any:
    total = filled(0.0)
    for axis in range(prototypes.shape[1]):
        offset = _towards(tile, prototypes, cluster, axis)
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
    rows: Array,
    origins: Array,
    sums: Array,
) -> None:
    """Write each row's nearest prototype and its distance. With any weights, add up k-means' sums too.

    A row adds its coordinates, a 1 and its distance, less `origins`: the prototypes padded with zeros.
    These and `sums` are totals (c, groups). `tile` is scratch (groups × FOLDED) and `rows` totals (WIDTH).
    """
    (clusters, axes), groups = prototypes.shape, sums.shape[1]
    for first in range(start, stop, WIDTH):
        count = min(WIDTH, stop - first)
        _fill(tile, columns, first, count)
        least, winner = filled(np.inf), filled(0.0)
        for cluster in range(clusters):
            distance = _distance(tile, prototypes, cluster)
            winner = if_less(distance, least, cluster, winner)
            least = if_less(distance, least, distance, least)
        store(tile, axes, winner)
        store(tile, axes + 1, least)
        for lane in range(count):
            row = np.uint64(first + lane)
            labels[row], distances[row] = np.int32(tile[axes, lane]), tile[axes + 1, lane]
        store(tile, axes, filled(1.0))
        for group in range(groups if len(weights) else 0):
            transpose(tile, group * FOLDED, rows)
            for lane in range(count):
                row = np.uint64(first + lane)
                add_offset(sums, origins, labels[row] * groups + group, rows, lane, weights[row])


@kernel
def try_candidates(
    columns: Array, weights: Array, candidates: Array, least: Array, tile: Array, trials: Array, costs: Array
) -> None:
    """For k-means++: each row's distance, and the objective, if one of the candidates joined the prototypes.

    `least` is the distance so far. `trials` is scratch (candidates, tiles), and `costs` totals (candidates).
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
            add_product(costs, candidate, weight, after)


@kernel
def _add_pull(sums: Array, tile: Array, prototypes: Array, cluster: int, pull: Any) -> None:
    """Add rows' offsets and weight to a cluster's totals: eq. 7 of paper B."""
    axes = prototypes.shape[1]
    for axis in range(axes):
        add_product(sums, cluster * (axes + 2) + axis, pull * -1.0, _towards(tile, prototypes, cluster, axis))
    add_product(sums, cluster * (axes + 2) + axes, pull, 1.0)


@kernel
def _shares(tile: Array, prototypes: Array, m: float, distances: Array, shares: Array) -> Any:
    """Write a tile's distances and shares. A membership is a share times the factor that is returned.

    This is eq. 5 of paper B. Before a power, each distance is divided into the least, so none exceeds 1.
    """
    total = filled(0.0)
    for cluster in range(len(prototypes)):
        distance = _distance(tile, prototypes, cluster)
        store(distances, cluster, distance)
        share = 1.0 / distance  # here, the division overlaps the next distance
        store(shares, cluster, share)
        total = total + share
    if m == 2 and all_less(total, 1e300):  # a row on a prototype needs the exact 0 and 1 below
        return 1.0 / total
    exponent, least, total = 1 / (m - 1), filled(np.inf), filled(0.0)
    for cluster in range(len(prototypes)):
        distance = load(distances, cluster)
        least = if_less(distance, least, distance, least)
    for cluster in range(len(prototypes)):
        distance = load(distances, cluster)
        share = raised(if_less(least, distance, least / distance, 1.0), exponent)
        store(shares, cluster, share)
        total = total + share
    return 1.0 / total


@kernel
def _typicality(distances: Array, cluster: int, scale: float, exponent: float) -> Any:
    """Eq. 6 of paper B. `scale` is b / γ, which is infinite for a cluster with no spread."""
    distance = load(distances, cluster)
    return 1.0 / (1.0 + raised(if_less(0.0, distance, distance * scale, 0.0), exponent))


@kernel
def fuzzy_sums(
    columns: Array,
    weights: Array,
    start: int,
    stop: int,
    prototypes: Array,
    gamma: Array,
    parameters: tuple[float, float, float, float],
    tile: Array,
    distances: Array,
    shares: Array,
    sums: Array,
) -> None:
    """One pass of PFCM with parameters (a, b, m, η). FCM has b = 0 and PCM has a = 0.

    `tile` is scratch (d), `distances` and `shares` are scratch (c), and `sums` is totals (c, d + 2).
    """
    a, b, m, eta = parameters
    clusters, axes = prototypes.shape
    exponent = 1 / (eta - 1)
    for first in range(start, stop, WIDTH):
        count = min(WIDTH, stop - first)
        _fill(tile, columns, first, count)
        weight, factor = fetch(weights, first, count), _shares(tile, prototypes, m, distances, shares)
        upcoming = _typicality(distances, 0, b / gamma[0], exponent) if b > 0 else filled(0.0)
        for cluster in range(clusters):
            distance = load(distances, cluster)
            pull = a * weight * raised(load(shares, cluster) * factor, m)
            cost_row = cluster * (axes + 2) + axes + 1
            add_product(sums, cost_row, pull, distance)
            if b > 0:
                # One cluster ahead, so that the slow division overlaps this cluster's sums.
                typicality, ahead = upcoming, min(cluster + 1, clusters - 1)
                upcoming = _typicality(distances, ahead, b / gamma[ahead], exponent)
                # At the typicality of eq. 6, its two terms in eq. 4 add up to b · t^(η − 1) · d².
                part = b * raised(typicality, eta - 1)
                pull = multiply_add(weight * part, typicality, pull)
                add_product(sums, cost_row, weight, if_less(0.0, typicality, part * distance, gamma[cluster]))
            _add_pull(sums, tile, prototypes, cluster, pull)


@kernel
def memberships(
    columns: Array,
    start: int,
    stop: int,
    prototypes: Array,
    m: float,
    tile: Array,
    distances: Array,
    shares: Array,
    offset: int,
    out: Array,
) -> None:
    """Fill rows of `out` with memberships of the clusters from `offset` on. Scratch is as in `fuzzy_sums`."""
    for first in range(start, stop, WIDTH):
        count = min(WIDTH, stop - first)
        _fill(tile, columns, first, count)
        factor = _shares(tile, prototypes, m, distances, shares)
        for column in range(out.shape[1]):
            store(tile, 0, load(shares, offset + column) * factor)
            for lane in range(count):
                out[first + lane, column] = tile[0, lane]


@kernel
def window_sums(
    columns: Array,
    weights: Array,
    start: int,
    stop: int,
    centres: Array,
    bandwidth: float,
    tile: Array,
    sums: Array,
) -> None:
    """For mean shift: the sums over the rows within `bandwidth` of each centre."""
    for first in range(start, stop, WIDTH):
        count = min(WIDTH, stop - first)
        _fill(tile, columns, first, count)
        weight = fetch(weights, first, count)
        for centre in range(len(centres)):
            pull = if_less(bandwidth * bandwidth, _distance(tile, centres, centre), 0.0, weight)
            _add_pull(sums, tile, centres, centre, pull)
