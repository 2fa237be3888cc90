"""k-means."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from voxsift.clustering import kernels
from voxsift.clustering.assignment import assign
from voxsift.clustering.descent import ROUGH, Descent, Step, best, refine
from voxsift.clustering.fit import Fit
from voxsift.clustering.kernels import COST, MASS
from voxsift.clustering.lanes import WIDTH, scratch, totals
from voxsift.clustering.points import Points, as_prototypes, draw, generator, whole
from voxsift.progress import Progress, report, reporting
from voxsift.scan import Array

_RESTARTS = 10
_SAMPLING_ROUNDS = 8


def kmeans(
    points: ArrayLike,
    clusters: int,
    *,
    weights: ArrayLike | None = None,
    seed: int = 0,
    init: ArrayLike | None = None,
    max_iterations: int = 300,
    tolerance: float | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Minimise the weighted sum of squared distances from each point to its nearest prototype.

    The best of several starts on a sample is polished on all points. With `init`, the run is Lloyd's
    algorithm from those prototypes. It ends when no prototype moves by more than `tolerance` times its
    cluster's radius: by default 0.01 for the polish, and 0.0001 from `init`. No cluster is empty: with
    few distinct points there are fewer clusters.
    """
    data, rng = Points.checked(points, weights), generator(seed)
    clusters = whole(clusters, "The number of clusters", 1)
    if tolerance is None:
        tolerance = 1e-2 if init is None else 1e-4
    descent = Descent(max_iterations, tolerance, extrapolates=init is None)
    with reporting(progress):
        report("Clustering")
        if init is None:
            sample = summary(data, clusters, rng)
            rough = best(rough_fits(sample, clusters, rng, _RESTARTS))
            start = refine(partial(_lloyd, sample), rough)
        else:
            start = as_prototypes(init, len(data.columns), clusters)
        step, iterations = descent.run(partial(_lloyd, data), start)
    assert step.labels is not None
    return Fit(data.columns.T, step.prototypes, step.labels, iterations, step.objective * data.unit)


def summary(data: Points, clusters: int, rng: np.random.Generator) -> Points:
    """A weighted sample on which any `clusters` prototypes cost about what they cost on all points.

    Half of the draws follow each point's part in the objective of a rough clustering, and half are shared
    equally among its clusters, so that small and remote groups are kept.
    """
    size = max(4096, 400 * clusters)
    if len(data) <= size:
        return data.merged()
    rough = _seeds(data.sample(size, rng), clusters, rng)
    for _ in range(_SAMPLING_ROUNDS):
        labels, importance, sums = assign(data.columns, rough, data.weights)
        cost = sums[:, COST].sum()
        importance /= cost or 1
        importance += (1 / (len(rough) * np.maximum(sums[:, MASS], 1e-300))).take(labels)
        importance *= data.weights
        sample = data.sample(size, rng, importance)
        # With heavy tails, points that the rough clustering missed take the draws from all nearer groups.
        rough = _seeds(sample, clusters, rng)
        if _lloyd(sample, rough).objective >= cost / 2:
            break
    return sample


def rough_fits(data: Points, clusters: int, rng: np.random.Generator, restarts: int) -> list[Step]:
    """k-means from several starts, each run only until it can be compared with the others."""
    starts = [_seeds(data, clusters, rng) for _ in range(restarts if clusters > 1 else 1)]
    return [ROUGH.run(partial(_lloyd, data), start)[0] for start in starts]


def _seeds(data: Points, clusters: int, rng: np.random.Generator) -> Array:
    """Greedy k-means++. It stops early when every point is on a prototype."""
    tries = 2 + int(math.log(clusters))
    tile, trials = scratch(len(data.columns)), scratch(tries, -(-len(data) // WIDTH))
    first = data.rows(draw(data.weights, 1, rng))
    seeds, least = list(first), assign(data.columns, first)[1]
    while len(seeds) < clusters and (importance := least * data.weights).any():
        report()
        candidates, costs = data.rows(draw(importance, tries, rng)), totals(tries)
        kernels.try_candidates(data.columns, data.weights, candidates, least, tile, trials, costs)
        winner = costs.sum(axis=1).argmin()
        seeds.append(candidates[winner])
        least = trials[winner].ravel()[: len(data)].copy()
    return np.array(seeds)


def _lloyd(data: Points, prototypes: Array) -> Step:
    """One pass. An empty cluster first moves to the costliest point, or goes if no point costs anything."""
    while True:
        labels, distances, sums = assign(data.columns, prototypes, data.weights)
        is_used = sums[:, MASS] > 0
        if is_used.all():
            return Step(prototypes, sums, labels)
        costs = distances * data.weights
        if costs.any():
            prototypes = prototypes.copy()
            prototypes[is_used.argmin()] = data.rows([costs.argmax()])[0]
        else:
            prototypes = prototypes[is_used]
