"""The clustering methods, at the size of paper A's largest tree, and sub-segmentation."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from pfcm_ekm.PFCM import pfcm as peer_pfcm
from pfcm_ekm.PFCM import pstepfcm
from skfuzzy.cluster._cmeans import _cmeans0
from sklearn.cluster import KMeans, MeanShift

import voxsift as vs
from benchmarks.inputs import Inputs
from benchmarks.rows import Line, agree, per_iteration, row, timed
from voxsift.clustering import membership, nearest, typicality
from voxsift.clustering.assignment import squared_distances
from voxsift.scan import Array

NODES, CLUSTERS = 1_550_000, 23


@row
def kmeans(inputs: Inputs) -> Iterator[Line]:
    points, start, name = _paper_sized(inputs)

    def own(iterations: int) -> Array:
        return vs.kmeans(points, CLUSTERS, init=start, max_iterations=iterations, tolerance=0).prototypes

    def peer(iterations: int) -> Array:
        return KMeans(CLUSTERS, init=start, max_iter=iterations, tol=0).fit(points).cluster_centers_

    agree(np.allclose(own(3), peer(3), atol=1e-2), "The prototypes after 3 iterations")
    yield Line(
        "k-means, an iteration", name, per_iteration(own, 20), "scikit-learn", per_iteration(peer, 20), 2, 4
    )

    ours, fit = timed(partial(vs.kmeans, points, CLUSTERS))
    theirs, fitted = timed(partial(KMeans(CLUSTERS, random_state=0).fit, points))
    inertia = nearest(points, fit.prototypes)[1].sum() / nearest(points, fitted.cluster_centers_)[1].sum()
    agree(inertia < 1.01, "The inertias")
    note = f"inertia {inertia:.3f} of the peer's"
    yield Line("k-means, a whole fit", name, ours, "scikit-learn", theirs, 10, 30, note=note)


@row
def fuzzy(inputs: Inputs) -> Iterator[Line]:
    points, start, name = _paper_sized(inputs)

    def fcm(iterations: int) -> vs.Fit:
        return vs.fcm(points, CLUSTERS, init=start, max_iterations=iterations, tolerance=0)

    def pfcm(iterations: int) -> vs.Fit:
        return vs.pfcm(points, CLUSTERS, K=1, init=start, max_iterations=iterations, tolerance=0)

    # Both peers' steps go from memberships to prototypes to memberships.
    shares = np.ascontiguousarray(membership(points, start).T, float)
    theirs, step = timed(partial(_cmeans0, points.T, shares, CLUSTERS, 2, "euclidean"))
    agree(np.allclose(fcm(1).prototypes, step[0], atol=1e-3), "The prototypes of FCM")
    ours = per_iteration(fcm, 20)
    yield Line("FCM, an iteration", name, ours, "scikit-fuzzy", theirs, 80, 150)

    # A fit of PFCM runs as many iterations of FCM first.
    ours, start, fit = per_iteration(pfcm, 20) - ours, fcm(1).prototypes, pfcm(1)
    shares = np.ascontiguousarray(membership(points, start).T, float)
    typical = typicality(squared_distances(points, start), np.asarray(fit.gamma), 2, 2).T.astype(float, "C")
    theirs, step = timed(partial(pstepfcm, points, start, shares, typical, 2, 1, 2, 2, 0))
    agree(np.allclose(fit.prototypes, step[2], atol=1e-3), "The prototypes of PFCM")
    yield Line("PFCM, an iteration", name, ours, "pfcm-ekm", theirs, 80, 150)


@row
def subsegment(inputs: Inputs) -> Iterator[Line]:
    slices = inputs.scan("chest CT")
    image = np.block([list(strip) for strip in np.split(slices[:: len(slices) // 16], 4)])
    pixels = image.reshape(-1, 1).astype(float)

    def own() -> tuple[Array, Array]:
        found = vs.subsegment(image)
        return found.labels, found.atypical

    ours, (labels, _) = timed(own)
    np.random.seed(0)  # noqa: NPY002 - the peer draws from NumPy's global generator
    theirs, (centres, shares, _, costs) = timed(partial(peer_pfcm, pixels, 2, b=2, nc=2))
    # The peer takes γ for each pixel and not for each cluster, so its typicalities cannot be compared.
    same = np.mean(shares[np.argsort(centres[:, 0])].argmax(axis=0) == labels.ravel())
    agree(same > 0.98, "The clusters of the pixels")
    note = f"{same:.1%} of the labels agree; the peer ran {np.count_nonzero(costs)} iterations"
    yield Line(
        "`subsegment`", f"16 CT slices as {len(image)}²", ours, "pfcm-ekm", theirs, 500, 2000, note=note
    )


@row
def mean_shift(inputs: Inputs) -> Iterator[Line]:
    points = inputs.blobs(50_000, 8, 4)
    bandwidth = vs.mean_shift(points).bandwidth
    assert bandwidth
    ours, fit = timed(partial(vs.mean_shift, points, bandwidth=bandwidth))
    # On 2 cores the peer's worker processes make it slower, so it runs in one.
    theirs, peer = timed(partial(MeanShift(bandwidth=bandwidth, bin_seeding=True).fit, points))
    modes = peer.cluster_centers_
    agree(len(modes) == len(fit.prototypes), "The numbers of modes")
    agree(nearest(modes, fit.prototypes)[1].max() < (0.1 * bandwidth) ** 2, "The modes")
    note = f"the same {len(modes)} modes; the peer seeds from bins, on one core"
    yield Line("Mean shift", f"{len(points):,} × 6", ours, "scikit-learn", theirs, 100, 500, note=note)


def _paper_sized(inputs: Inputs) -> tuple[Array, Array, str]:
    """The points, prototypes to start from, and a name for them."""
    points = inputs.blobs(NODES, 30, 2)
    return points, points[:CLUSTERS] + np.float32(0.1), f"{len(points):,} × 6, {CLUSTERS} clusters"
