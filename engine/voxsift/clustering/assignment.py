"""What follows from prototypes alone. A row's result never depends on the other rows."""

import numpy as np
from numpy.typing import ArrayLike

from voxsift.clustering import kernels
from voxsift.clustering.lanes import FOLDED, WIDTH, scratch, totals
from voxsift.clustering.points import columns_and_prototypes, number, over_rows, real_array, whole
from voxsift.errors import InputError
from voxsift.limits import require_memory
from voxsift.scan import Array


def assign(columns: Array, prototypes: Array, weights: Array | None = None) -> tuple[Array, Array, Array]:
    """Labels, squared distances, and the (c, d + 2) sums of k-means, which are zero without weights."""
    axes, count = columns.shape
    labels, distances = np.empty(count, np.int32), np.empty(count)
    weights = np.empty(0) if weights is None else weights
    clusters, groups = len(prototypes), -(-(axes + 2) // FOLDED)

    def task(start: int, stop: int) -> Array:
        tile, rows, (origins, sums) = scratch(groups * FOLDED), totals(WIDTH), totals(2, clusters, groups)
        origins.reshape(clusters, -1)[:, :axes] = prototypes
        kernels.assign(
            columns, weights, start, stop, prototypes, tile, labels, distances, rows, origins, sums
        )
        return sums.reshape(clusters, -1)[:, : axes + 2]

    return labels, distances, np.add.reduce(over_rows(task, count))


def nearest(points: ArrayLike, prototypes: ArrayLike) -> tuple[Array, Array]:
    """Each point's nearest prototype (int32, the first of equals), and the squared distance to it."""
    return assign(*columns_and_prototypes(points, prototypes))[:2]


def membership(points: ArrayLike, prototypes: ArrayLike, m: float = 2, cluster: int | None = None) -> Array:
    """Fuzzy memberships, eq. 5 of paper B: (n, c), or (n,) for one `cluster` without building the matrix."""
    columns, centres = columns_and_prototypes(points, prototypes)
    m = number(m, "m", 1)
    offset, width = (0, len(centres)) if cluster is None else (whole(cluster, "The cluster", 0), 1)
    if offset >= len(centres):
        raise InputError(f"There is no cluster {cluster}: they are numbered 0 to {len(centres) - 1}.")
    axes, count = columns.shape
    require_memory(8 * count * width, "The membership matrix")
    out = np.empty((count, width))

    def task(start: int, stop: int) -> None:
        room = scratch(axes), *scratch(2, len(centres))
        kernels.memberships(columns, start, stop, centres, m, *room, offset, out)

    over_rows(task, count)
    return out if cluster is None else out[:, 0]


def typicality(squared_distance: ArrayLike, gamma: ArrayLike, b: float = 2, eta: float = 2) -> Array:
    """Typicality, eq. 6 of paper B, broadcast. Where γ = 0 it is 1 on the prototype and 0 elsewhere."""
    b, exponent = number(b, "b", 0), 1 / (number(eta, "eta", 1) - 1)
    distances, scales = real_array(squared_distance, "squared distances"), real_array(gamma, "values of γ")
    if not (distances.min(initial=0) >= 0 and scales.min(initial=0) >= 0 and np.isfinite(scales).all()):
        raise InputError("Squared distances and γ must not be negative or NaN, and γ must be finite.")
    try:
        shape = np.broadcast_shapes(distances.shape, scales.shape)
    except ValueError as error:
        raise InputError(f"Distances of shape {distances.shape} do not match γ's, {scales.shape}.") from error
    out = np.zeros(shape or (1,))
    distances, scales = np.broadcast_to(distances, out.shape), np.broadcast_to(scales, out.shape)

    def task(start: int, stop: int) -> None:
        part, distance = out[start:stop], distances[start:stop]
        with np.errstate(divide="ignore", over="ignore"):  # infinity gives the right limit, 0
            np.divide(distance, scales[start:stop], out=part, where=distance > 0, dtype=float)
            part *= b
            part **= exponent
        np.reciprocal(part + 1, out=part)

    over_rows(task, len(out))
    return out.reshape(shape)


def squared_distances(points: Array, prototypes: Array) -> Array:
    """The (n, c) matrix, from (n, d) points and (c, d) float64 prototypes."""
    total = np.zeros((len(points), len(prototypes)))
    for coordinates, centres in zip(points.T, prototypes.T, strict=True):
        total += np.square(coordinates[:, None] - centres)
    return total
