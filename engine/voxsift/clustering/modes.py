"""Mean shift with a flat kernel."""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from voxsift.clustering import kernels
from voxsift.clustering.assignment import assign, squared_distances
from voxsift.clustering.descent import Descent, Step
from voxsift.clustering.fit import Fit
from voxsift.clustering.kernels import COST, MASS
from voxsift.clustering.lanes import scratch, totals
from voxsift.clustering.points import Points, as_columns, draw, equal_columns, generator, number, whole
from voxsift.errors import InputError
from voxsift.parallel import parallel, spans
from voxsift.progress import Progress, report, reporting
from voxsift.scan import Array

_SAMPLE = 8192
_SEEDS_AT_ONCE = 128


def mean_shift(
    points: ArrayLike,
    *,
    bandwidth: float | None = None,
    weights: ArrayLike | None = None,
    seed: int = 0,
    max_clusters: int | None = None,
    min_share: float = 0.01,
    max_iterations: int = 300,
    tolerance: float = 1e-3,
    progress: Progress | None = None,
) -> Fit:
    """Find the modes of the density, densest first, and give each point its nearest.

    Modes are found on a sample and then climb on all points, until they move by less than `tolerance`
    times the bandwidth. The smallest clusters merge into their neighbours until each has `min_share` of
    the weight and there are at most `max_clusters`. Without a `bandwidth`, one is estimated.
    """
    data, rng = Points.checked(points, weights), generator(seed)
    descent = Descent(max_iterations, tolerance)
    most = len(data) if max_clusters is None else whole(max_clusters, "max_clusters", 1)
    if number(min_share, "min_share", 0, or_equal=True) > 1:
        raise InputError(f"min_share is a fraction of the weight, from 0 to 1, not {min_share}.")
    with reporting(progress):
        report("Finding modes")
        radius = _estimate(data, rng) if bandwidth is None else number(bandwidth, "The bandwidth", 0)
        sample = data.sample(_SAMPLE, rng)
        modes = _peaks(sample, radius, descent)
        # A thin sample has many false peaks. Only those that could pass `min_share` climb on all points.
        shares = assign(sample.columns, modes, sample.weights)[2][:, MASS]
        modes = modes[np.argsort(-shares, kind="stable")[: math.ceil(2 / max(min_share, 1 / _SAMPLE))]]
        report("Refining modes")
        modes, density, iterations = _climb(data, modes, radius, descent)
        # A window can stall on a few stray points, and would then claim a slope of the true peak.
        is_dense = density >= min_share * density.max()
        modes = _apart(modes[is_dense], density[is_dense], radius)
        labels, modes, sums = _merge_small(data, modes, min_share, most)
    objective = float(sums[:, COST].sum()) * data.unit
    return Fit(data.columns.T, modes, labels, iterations, objective, bandwidth=radius)


def _estimate(data: Points, rng: np.random.Generator) -> float:
    """The mean radius that holds a fraction of the weight around a point.

    The fraction shrinks with the number of points at the rate that suits estimates of a density's gradient.
    """
    axes, count = len(data.columns), min(data.weights.sum() ** 2 / np.square(data.weights).sum(), _SAMPLE)
    fraction = np.clip(count ** (-axes / (axes + 6)), 0.08, 0.3)
    centres, others = (data.rows(draw(data.weights, size, rng)) for size in (256, 1024))
    distances = np.sqrt(squared_distances(centres, others))
    rank = int(fraction * len(others))
    if radius := float(np.partition(distances, rank)[:, rank].mean()):
        return radius
    # A few repeated values hold the weight, and each should be a mode. With one value, any radius does.
    return float(distances[distances > 0].min()) / 2 if distances.any() else 1.0


def _peaks(data: Points, radius: float, descent: Descent) -> Array:
    """Climb from a point in each occupied cell of a grid, heavy cells first, skipping known basins."""
    rows, weights = data.rows(np.flatnonzero(data.weights)), data.weights[data.weights > 0]
    first, cell = equal_columns(np.rint(rows.T / max(radius, 1e-180)))
    seeds = rows[first[np.argsort(-np.bincount(cell, weights), kind="stable")]]
    peaks, total = seeds[:0], len(seeds)
    while len(seeds):
        report(fraction=1 - len(seeds) / total)
        batch = _SEEDS_AT_ONCE if len(peaks) else 16
        found, density, _ = _climb(data, seeds[:batch], radius, descent, known=peaks)
        found, seeds = _apart(found, density, radius / 2), seeds[batch:]
        peaks = np.concatenate([peaks, found])
        seeds = seeds[_is_beyond(seeds, found, radius)]
    return peaks


def _is_beyond(rows: Array, peaks: Array, radius: float) -> Array:
    if len(peaks) == 0:
        return np.ones(len(rows), bool)
    return assign(as_columns(rows), peaks)[1] > radius * radius


def _climb(
    data: Points, starts: Array, radius: float, descent: Descent, known: Array | None = None
) -> tuple[Array, Array, int]:
    """Where the windows stop, the weight in each, and the most steps that one took.

    A window that comes within half a radius of a `known` peak is in that peak's basin, and is dropped.
    """
    centres, density = starts.copy(), np.zeros(len(starts))
    moving, iterations = np.arange(len(starts)), 0
    while len(moving) and iterations < descent.max_iterations:
        iterations += 1
        sums = _window_sums(data, centres[moving], radius)
        step = Step(centres[moving], sums)
        centres[moving], density[moving] = step.moved, sums[:, MASS]
        is_new = np.True_ if known is None else _is_beyond(step.moved, known, radius / 2)
        density[moving] *= is_new
        moves = np.linalg.norm(step.moved - step.prototypes, axis=1)
        moving = moving[is_new & (moves > max(descent.tolerance, 1e-13) * radius)]
    return centres[density > 0], density[density > 0], iterations


def _window_sums(data: Points, centres: Array, radius: float) -> Array:
    axes = len(data.columns)
    pieces, groups = spans(len(data), 2**15), spans(len(centres), 32)

    def task(job: tuple[slice, slice]) -> Array:
        rows, windows = job[0], centres[job[1]]
        sums = totals(len(windows), axes + 2)
        kernels.window_sums(
            data.columns, data.weights, rows.start, rows.stop, windows, radius, scratch(axes), sums
        )
        return sums.sum(axis=2)

    sums = np.concatenate(parallel(task, list(itertools.product(pieces, groups))))
    return sums.reshape(len(pieces), len(centres), axes + 2).sum(axis=0)


def _apart(modes: Array, density: Array, radius: float) -> Array:
    """The modes, densest first, less those within `radius` of a denser one that is kept."""
    rest, kept = modes[np.argsort(-density, kind="stable")], [modes[:0]]
    while len(rest):
        kept.append(rest[:1].copy())
        rest = rest[_is_beyond(rest, rest[:1], radius)]
    return np.concatenate(kept)


def _merge_small(data: Points, modes: Array, min_share: float, most: int) -> tuple[Array, Array, Array]:
    """Drop the lightest cluster, whose points go to their nearest other mode, until all are large enough."""
    labels, _, sums = assign(data.columns, modes, data.weights)
    mass, kept = sums[:, MASS], np.arange(len(modes))
    least = max(min_share * mass.sum(), np.finfo(float).smallest_subnormal)
    while len(kept) > most or (len(kept) > 1 and mass[kept].min() < least):
        report()
        lightest = kept[mass[kept].argmin()]
        kept = kept[kept != lightest]
        orphans = data.subset(np.flatnonzero(labels == lightest))
        adopted, _, gains = assign(orphans.columns, modes[kept], orphans.weights)
        labels[labels == lightest] = kept[adopted]
        mass[kept] += gains[:, MASS]
    if len(kept) < len(modes):
        labels, _, sums = assign(data.columns, modes[kept], data.weights)
    return labels, modes[kept], sums
