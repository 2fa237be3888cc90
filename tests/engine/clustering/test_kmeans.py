import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_blobs

from voxsift.clustering import kmeans, nearest


@pytest.mark.parametrize("iterations", [1, 3, 300])
@pytest.mark.parametrize(("rows", "axes"), [(70, 1), (1001, 5), (40_000, 3), (300, 17)])
def test_equals_scikit_learn_from_the_same_start(rows, axes, iterations):
    rng = np.random.default_rng(rows)
    points, weights = rng.normal(size=(rows, axes)), rng.lognormal(size=rows)
    peer = KMeans(6, init=points[:6], max_iter=iterations, tol=0).fit(points, sample_weight=weights)
    fit = kmeans(points, 6, weights=weights, init=points[:6], max_iterations=iterations, tolerance=0)
    np.testing.assert_allclose(fit.prototypes, peer.cluster_centers_, atol=1e-10)
    np.testing.assert_array_equal(fit.labels, peer.labels_)
    assert fit.objective == pytest.approx(peer.inertia_)


@pytest.mark.parametrize("seed", range(5))
def test_finds_the_known_optimum_of_iris(seed):
    assert kmeans(load_iris().data, 3, seed=seed).objective == pytest.approx(78.851441, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_is_near_the_best_of_many_restarts_with_uneven_weights(seed):
    points, _ = make_blobs(12_000, 5, centers=16, center_box=(-4, 4), random_state=seed)
    weights = np.random.default_rng(seed).lognormal(0, 2, len(points))
    peer = KMeans(10, n_init=10, random_state=0).fit(points, sample_weight=weights)
    assert kmeans(points, 10, weights=weights).objective < 1.01 * peer.inertia_


def test_sampling_keeps_a_few_remote_points():
    points = np.append(np.random.default_rng(0).normal(size=200_000), [1e3, 1e3, 1e6, 1e9])
    np.testing.assert_allclose(kmeans(points, 4).prototypes[:, 0], [0, 1e3, 1e6, 1e9], atol=0.02)


def test_sampling_keeps_rare_values_when_there_are_few_distinct_ones():
    points = np.append(np.zeros(50_000), [1, 2, 3])
    np.testing.assert_array_equal(kmeans(points, 9).prototypes[:, 0], [0, 1, 2, 3])


def test_an_empty_cluster_takes_the_costliest_point():
    fit = kmeans([0, 1, 2, 10], 2, init=[1, 500])
    np.testing.assert_array_equal(fit.prototypes, [[1], [10]])


def test_float32_in_fortran_order_is_not_copied():
    points = np.asfortranarray(np.random.default_rng(0).normal(size=(100, 5)), np.float32)
    assert np.shares_memory(kmeans(points, 3).points, points)


def test_ties_go_to_the_first_prototype():
    labels, distances = nearest([1, 3], [0, 2, 2, 4])
    assert (labels.tolist(), distances.tolist(), labels.dtype) == ([0, 1], [1, 1], np.int32)
