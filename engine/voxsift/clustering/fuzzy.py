"""Fuzzy (FCM), possibilistic (PCM) and possibilistic fuzzy (PFCM) c-means. Equations are paper B's."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from voxsift.clustering import kernels
from voxsift.clustering.assignment import assign, squared_distances
from voxsift.clustering.descent import ROUGH, Descent, Step, best, refine
from voxsift.clustering.fit import Fit
from voxsift.clustering.hard import rough_fits, summary
from voxsift.clustering.kernels import MASS
from voxsift.clustering.lanes import scratch, totals
from voxsift.clustering.points import Points, as_prototypes, generator, number, over_rows, whole
from voxsift.progress import Progress, report, reporting
from voxsift.scan import Array

MAX_ITERATIONS = 300
TOLERANCE = 1e-7
_RESTARTS = 4
_GUARD_TOLERANCE = 1e-3
_GUARD_FACTORS = (1.0, 1 / 2, 1 / 4, 1 / 8, 1 / 16)


class _Parameters(NamedTuple):
    a: float
    b: float
    m: float
    eta: float


def fcm(
    points: ArrayLike,
    clusters: int,
    *,
    m: float = 2,
    weights: ArrayLike | None = None,
    seed: int = 0,
    init: ArrayLike | None = None,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
    progress: Progress | None = None,
) -> Fit:
    """Fuzzy c-means with the fuzzifier `m`. The other settings are those of `kmeans`."""
    descent = Descent(max_iterations, tolerance, extrapolates=init is None)
    with reporting(progress):
        return _fcm(Points.checked(points, weights), clusters, m, seed, init, descent)[0]


def pfcm(
    points: ArrayLike,
    clusters: int,
    *,
    a: float = 1,
    b: float = 2,
    m: float = 2,
    eta: float = 2,
    K: float | None = None,
    weights: ArrayLike | None = None,
    seed: int = 0,
    init: ArrayLike | None = None,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
    progress: Progress | None = None,
) -> Fit:
    """PFCM, from the prototypes of FCM and with γ fixed at K times each FCM cluster's spread.

    Without `K`, it is halved from 1 until no two prototypes end closer than half their FCM gap, and
    `Fit.gamma` stays at K = 1. `init` starts the FCM stage, and `max_iterations` limits each stage.
    """
    parameters = _Parameters(number(a, "a", 0), number(b, "b", 0), number(m, "m", 1), number(eta, "eta", 1))
    K = None if K is None else number(K, "K", 0)
    descent = Descent(max_iterations, tolerance, extrapolates=init is None)
    data = Points.checked(points, weights)
    with reporting(progress):
        return _possibilistic(data, *_fcm(data, clusters, m, seed, init, descent), parameters, K, descent)


def pcm(
    points: ArrayLike,
    clusters: int,
    *,
    m: float = 2,
    eta: float = 2,
    K: float | None = None,
    weights: ArrayLike | None = None,
    seed: int = 0,
    init: ArrayLike | None = None,
    max_iterations: int = MAX_ITERATIONS,
    tolerance: float = TOLERANCE,
    progress: Progress | None = None,
) -> Fit:
    """PCM: `pfcm` with a = 0, b = 1 and no guard, so prototypes may coincide. K is 1 unless given."""
    parameters = _Parameters(0.0, 1.0, number(m, "m", 1), number(eta, "eta", 1))
    K = 1.0 if K is None else number(K, "K", 0)
    descent = Descent(max_iterations, tolerance, extrapolates=init is None)
    data = Points.checked(points, weights)
    with reporting(progress):
        return _possibilistic(data, *_fcm(data, clusters, m, seed, init, descent), parameters, K, descent)


def _step(data: Points, parameters: _Parameters, gamma: Array, prototypes: Array) -> Step:
    clusters, axes = prototypes.shape

    def task(start: int, stop: int) -> Array:
        sums = totals(clusters, axes + 2)
        room = scratch(axes), *scratch(2, clusters)
        kernels.fuzzy_sums(
            data.columns, data.weights, start, stop, prototypes, gamma, tuple(parameters), *room, sums
        )
        return sums

    return Step(prototypes, np.add.reduce(over_rows(task, len(data))).sum(axis=2))


def _fcm(
    data: Points, clusters: int, m: float, seed: int, init: ArrayLike | None, descent: Descent
) -> tuple[Fit, Points]:
    """The fit, and the sample on which it began."""
    clusters, rng = whole(clusters, "The number of clusters", 1), generator(seed)
    parameters, no_gamma = _Parameters(1.0, 0.0, number(m, "m", 1), 2.0), np.empty(0)
    report("Clustering")
    if init is None:
        sample = summary(data, clusters, rng)
        on_sample = partial(_step, sample, parameters, no_gamma)
        starts = rough_fits(sample, clusters, rng, _RESTARTS)
        prototypes = refine(on_sample, best(ROUGH.run(on_sample, start.prototypes)[0] for start in starts))
    else:
        sample, prototypes = data, as_prototypes(init, len(data.columns), clusters)
    iterations = 0
    while True:
        step, more = descent.run(partial(_step, data, parameters, no_gamma), prototypes)
        iterations += more
        labels, _, sums = assign(data.columns, step.prototypes, data.weights)
        is_used = sums[:, MASS] > 0
        # A run from `init` that was cut short is returned as it stands: it is there to be compared.
        if is_used.all() or (init is not None and more == descent.max_iterations):
            break
        prototypes = step.prototypes[is_used]
    objective = step.objective * data.unit
    fit = Fit(data.columns.T, step.prototypes, labels, iterations, objective, step.spread, 1.0, m=float(m))
    return fit, sample


def _possibilistic(
    data: Points, start: Fit, sample: Points, parameters: _Parameters, K: float | None, descent: Descent
) -> Fit:
    """Continue from FCM, at the given K or under the collapse guard."""
    assert start.gamma is not None
    fit = replace(start, b=parameters.b, eta=parameters.eta, gamma=start.gamma * (K or 1))
    least_gaps = squared_distances(start.prototypes, start.prototypes) * (1 / 4 if K is None else 0)
    # The last digits of a fit are its slowest, and a plain collapse shows on the sample already.
    stages = [(data, descent, least_gaps)]
    if descent.extrapolates and descent.tolerance < _GUARD_TOLERANCE:
        rough = replace(descent, tolerance=_GUARD_TOLERANCE)
        stages.insert(0, (data, rough, least_gaps))
        if len(data) > 16 * len(sample):
            stages.insert(0, (sample, rough, least_gaps / 4))
    for factor in _GUARD_FACTORS if K is None else (K,):
        report("Fitting typicalities")
        prototypes = start.prototypes
        for points, stage, gaps in stages:
            step, more = stage.run(partial(_step, points, parameters, factor * start.gamma), prototypes)
            prototypes, fit = step.prototypes, replace(fit, iterations=fit.iterations + more)
            if (squared_distances(prototypes, prototypes) < gaps).any():
                break
        else:
            labels, _, sums = assign(data.columns, prototypes, data.weights)
            if K is not None or sums[:, MASS].all():
                objective = step.objective * data.unit
                return replace(fit, prototypes=prototypes, labels=labels, objective=objective, K=factor)
    return replace(fit, objective=parameters.a * start.objective, K=0.0)  # FCM is PFCM's limit at K = 0
