"""What follows from prototypes alone. A row's result never depends on the other rows."""

import numpy as np
from numpy.typing import ArrayLike

from voxsift.clustering import kernels
from voxsift.clustering.lanes import scratch
from voxsift.clustering.points import columns_and_prototypes, over_rows
from voxsift.scan import Array


def assign(columns: Array, prototypes: Array, weights: Array | None = None) -> tuple[Array, Array, Array]:
    """Labels, squared distances, and the (c, d + 2) sums of k-means, which are zero without weights."""
    axes, count = columns.shape
    labels, distances = np.empty(count, np.int32), np.empty(count)
    weights = np.empty(0) if weights is None else weights

    def task(start: int, stop: int) -> Array:
        sums = np.zeros((len(prototypes), axes + 2))
        kernels.assign(columns, weights, start, stop, prototypes, scratch(axes + 2), labels, distances, sums)
        return sums

    return labels, distances, np.add.reduce(over_rows(task, count))


def nearest(points: ArrayLike, prototypes: ArrayLike) -> tuple[Array, Array]:
    """Each point's nearest prototype (int32, the first of equals), and the squared distance to it."""
    return assign(*columns_and_prototypes(points, prototypes))[:2]
