import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import MeanShift
from sklearn.datasets import make_blobs

from voxsift.clustering import mean_shift


def blobs(sizes, axes):
    centres = 12 * np.arange(len(sizes))[:, None] * np.ones(axes) / np.sqrt(axes)
    return make_blobs(sizes, axes, centers=centres, random_state=0)


@pytest.mark.parametrize(("sizes", "axes"), [([90, 60, 30], 1), ([400, 300, 200, 100], 2), ([6000, 4000], 4)])
def test_finds_the_modes_of_scikit_learn(sizes, axes):
    points, _ = blobs(sizes, axes)
    peer, fit = MeanShift(bandwidth=3, bin_seeding=True).fit(points), mean_shift(points, bandwidth=3)
    np.testing.assert_allclose(fit.prototypes, peer.cluster_centers_, atol=0.05)
    np.testing.assert_array_equal(fit.labels, peer.labels_)


def test_a_mode_is_the_weighted_mean_of_its_window():
    points, _ = blobs([9000, 5000], 3)
    weights = np.random.default_rng(0).lognormal(size=len(points))
    fit = mean_shift(points, weights=weights, tolerance=0)
    pull = (cdist(fit.prototypes, points) <= fit.bandwidth) * weights
    np.testing.assert_allclose(fit.prototypes, pull @ points / pull.sum(axis=1, keepdims=True), atol=1e-9)


@pytest.mark.parametrize(("groups", "axes"), [(1, 1), (1, 2), (1, 5), (3, 1), (3, 2), (6, 2), (8, 5)])
def test_the_estimated_bandwidth_finds_the_groups(groups, axes):
    points, truth = blobs([2000] * groups, axes)
    fit = mean_shift(points)
    assert len(fit.prototypes) == len(set(zip(fit.labels, truth, strict=True))) == groups


def test_small_clusters_join_their_neighbours():
    points, truth = blobs([1000, 500, 100, 3], 2)
    for limits, kept in ({"min_share": 0}, 4), ({}, 3), ({"max_clusters": 2}, 2), ({"min_share": 1}, 1):
        fit = mean_shift(points, bandwidth=4, **limits)
        np.testing.assert_array_equal(fit.labels, np.minimum(truth, kept - 1))


@pytest.mark.parametrize("bandwidth", [1e-300, 0.05, 1e300])
def test_a_poor_bandwidth_gives_no_flood_of_clusters(bandwidth):
    points, _ = blobs([700], 3)
    assert np.bincount(mean_shift(points, bandwidth=bandwidth).labels).min() >= 7
