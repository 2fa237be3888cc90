import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

from voxsift import Cancelled, InputError
from voxsift.clustering import fcm, kmeans, mean_shift, membership, nearest, pcm, pfcm, typicality


def shift(points, clusters, **settings):
    return mean_shift(points, max_clusters=clusters, **settings)


every_method = pytest.mark.parametrize("method", [kmeans, fcm, pfcm, pcm, shift])


def blobs(rows):
    return make_blobs(rows, centers=[[0, 0], [12, 1], [24, -9]], random_state=0)[0]


@every_method
def test_threads_change_nothing(method, set_threads):
    points = blobs(100_000)
    weights, fits = np.random.default_rng(0).lognormal(size=len(points)), []
    for count in 1, 2, 5:
        set_threads(count)
        fit = method(points, 3, weights=weights)
        fits.append((fit.prototypes.tobytes(), fit.labels.tobytes(), fit.objective, fit.iterations))
    assert fits[0] == fits[1] == fits[2]
    np.testing.assert_array_equal(fit.labels, nearest(points, fit.prototypes)[0])


@every_method
@pytest.mark.parametrize(("scale", "origin"), [(1e-15, 0), (1e-100, 0), (1e100, 0), (1, 1e9)])
def test_scale_and_origin_change_nothing(method, scale, origin):
    points = blobs(600)
    plain, moved = method(points, 3), method(points * scale + origin, 3)
    np.testing.assert_allclose((moved.prototypes - origin) / scale, plain.prototypes, atol=0.02)
    np.testing.assert_array_equal(moved.labels, plain.labels)


@pytest.mark.parametrize("method", [kmeans, fcm, pfcm])
def test_small_values_stay_apart_beside_huge_ones(method):
    points = np.repeat(np.float32([1, 1.25, 3, 3.25, 1e9]), 20)
    np.testing.assert_allclose(method(points, 3).prototypes[:, 0], [1.125, 3.125, 1e9], rtol=1e-3)


@every_method
@pytest.mark.parametrize("kind", ["u1", "i2", ">i4", "i8", "f2", "f4"])
def test_type_and_layout_change_nothing(method, kind):
    points = (blobs(200) * 4 + 60).round()
    strided = np.repeat(points.astype(kind), 2, axis=0)[::2]
    np.testing.assert_array_equal(method(strided, 3).prototypes, method(points, 3).prototypes)


@every_method
@pytest.mark.parametrize("weight", [1e-300, 1e300])
def test_only_the_ratios_of_weights_matter(method, weight):
    points = blobs(100)
    plain, weighted = method(points, 3), method(points, 3, weights=np.full(100, weight))
    np.testing.assert_array_equal(weighted.prototypes, plain.prototypes)
    assert weighted.objective / weight == pytest.approx(plain.objective)


@every_method
def test_weightless_points_are_labelled_and_have_no_say(method):
    fit = method([1, 1, 5, 5, 900], 4, weights=[1, 1, 1, 1, 0])
    assert (fit.prototypes.tolist(), fit.labels.tolist()) == ([[1], [5]], [0, 0, 1, 1, 1])


@pytest.mark.parametrize("method", [kmeans, fcm, pfcm, shift])
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1, max_size=30), st.integers(1, 14))
def test_no_cluster_is_empty_and_nothing_is_nan(method, points, clusters):
    fit = method(points, clusters)
    assert set(fit.labels) == set(range(len(fit.prototypes)))
    assert len(fit.prototypes) <= clusters
    assert np.isfinite(fit.objective)
    np.testing.assert_allclose(fit.membership.sum(axis=1), 1)
    if method is kmeans:
        assert len(fit.prototypes) == min(clusters, len(set(points)))


@pytest.mark.parametrize("method", [kmeans, fcm, pfcm, pcm])
@pytest.mark.parametrize("settings", [{"clusters": 10**12}, {"clusters": 4, "init": [0, 3, 5, 20]}])
def test_more_clusters_than_distinct_points(method, settings):
    fit = method([2, 2, 7], **settings)
    np.testing.assert_allclose(np.sort(fit.prototypes[:, 0]), [2, 7])


@every_method
def test_progress_is_reported_and_can_cancel(method):
    fractions = []

    def progress(stage, fraction):
        fractions.append(fraction)
        if len(fractions) > 4:
            raise Cancelled

    with pytest.raises(Cancelled):
        method(blobs(500), 3, progress=progress)
    assert all(0 <= fraction <= 1 for fraction in fractions)


@every_method
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"points": []}, "no points"),
        ({"points": [1, np.nan]}, "NaN"),
        ({"points": [1, -np.inf]}, "infinity"),
        ({"points": [1, 1e200]}, "rescale"),
        ({"points": [0, 1e-200]}, "rescale"),
        ({"points": [1j, 2]}, "real numbers"),
        ({"points": ["1", "2"]}, "real numbers"),
        ({"points": [[1, 2], [3]]}, "one length"),
        ({"points": np.ones((2, 2, 2))}, "shape"),
        ({"points": np.ones((2, 0))}, "shape"),
        ({"clusters": 0}, "at least 1"),
        ({"clusters": 2.5}, "whole number"),
        ({"weights": [1]}, "shape"),
        ({"weights": [1, -1]}, "negative"),
        ({"weights": [0, 0]}, "zero"),
        ({"weights": [1, np.nan]}, "finite"),
        ({"seed": -1}, "seed"),
        ({"max_iterations": 0}, "max_iterations"),
        ({"tolerance": np.nan}, "tolerance"),
    ],
)
def test_bad_input_is_named(method, settings, cause):
    with pytest.raises(InputError, match=cause):
        method(**{"points": [1, 2], "clusters": 2} | settings)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fcm([1, 2], 2, m=1), "m must"),
        (lambda: pfcm([1, 2], 2, a=0), "a must"),
        (lambda: pfcm([1, 2], 2, b="2"), "b must"),
        (lambda: pfcm([1, 2], 2, K=0), "K must"),
        (lambda: pcm([1, 2], 2, eta=np.inf), "eta must"),
        (lambda: kmeans([1, 2], 2, init=[1, 2, 3]), "shape"),
        (lambda: kmeans([1, 2], 2).typicality, "no typicality"),
        (lambda: mean_shift([1, 2], bandwidth=0), "bandwidth"),
        (lambda: mean_shift([1, 2], min_share=5), "min_share"),
        (lambda: nearest([[1, 2]], [[1, 2, 3]]), "shape"),
        (lambda: nearest([1], []), "shape"),
        (lambda: nearest([np.nan], [1]), "NaN"),
        (lambda: nearest([1], [np.nan]), "NaN"),
        (lambda: membership([1], [1, 2], cluster=2), "no cluster 2"),
        (lambda: typicality([-1], 1), "negative"),
        (lambda: typicality([1, 2], [1, 2, 3]), "do not match"),
    ],
)
def test_bad_settings_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_no_points_get_no_labels():
    points, prototypes = np.empty((0, 2)), np.eye(2)
    labels, distances = nearest(points, prototypes)
    assert labels.shape == typicality(distances, 1).shape == (0,)
    assert membership(points, prototypes).shape == (0, 2)
