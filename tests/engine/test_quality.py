import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from voxsift import InputError, Scan
from voxsift.quality import uqi


def naive(a, b):
    x, y = (
        sliding_window_view(image, (8,) * a.ndim).reshape(-1, 8**a.ndim).astype(float) for image in (a, b)
    )
    mean_x, mean_y = x.mean(axis=1), y.mean(axis=1)
    covariance = ((x - mean_x[:, None]) * (y - mean_y[:, None])).mean(axis=1)
    return np.mean(
        4 * covariance * mean_x * mean_y / ((x.var(axis=1) + y.var(axis=1)) * (mean_x**2 + mean_y**2))
    )


def pair(shape):
    a, noise = np.random.default_rng(0).integers(0, 128, (2, *shape), np.uint8)
    return a, a + noise


@pytest.mark.parametrize("shape", [(8, 8), (9, 31), (210, 203), (8, 8, 8), (50, 9, 49)])
def test_equals_the_formula(shape):
    a, b = pair(shape)
    assert uqi(a, Scan(b)) == pytest.approx(naive(a, b), rel=1e-12)


@pytest.mark.parametrize(("scale", "origin"), [(1e-200, 0), (1e200, 0), (1, 1e9), (1, -1000)])
def test_is_right_at_any_scale_and_origin(scale, origin):
    a, b = (image + float(origin) for image in pair((20, 20)))
    assert uqi(a * scale, b * scale) == pytest.approx(naive(a, b), rel=1e-7)


@pytest.mark.parametrize(("x", "y", "index"), [(0, 0, 1), (0.1, 0.1, 1), (0.1, 0.3, 0.6), (0, 5, 0)])
def test_flat_windows_compare_their_means(x, y, index):
    assert uqi(np.full((9, 12), x), np.full((9, 12), y)) == pytest.approx(index)


def test_flat_windows_stay_flat_beside_large_values():
    a = np.full((8, 107), 0.1)
    b = 3 * a
    a[:, 0] = b[:, 0] = 1e12
    assert uqi(a, b) == pytest.approx((1 + 99 * 0.6) / 100)


def test_runs_from_minus_one_to_one():
    board = np.indices((10, 10)).sum(axis=0) % 2 == 0
    assert (uqi(board, board), uqi(board, ~board), uqi(board - 0.5, 0.5 - board)) == (1, -1, -1)


def test_nan_is_background():
    a, b = (image + 1.0 for image in pair((12, 12)))
    a[0, 0] = a[5, 5] = 0
    holed = a.copy()
    holed[5, 5] = np.nan
    assert uqi(holed, b) == uqi(a, b)


def test_threads_change_nothing(set_threads):
    a, b = pair((400, 400))
    set_threads(1)
    alone = uqi(a, b)
    set_threads(4)
    assert uqi(a, b) == alone


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        (np.ones((7, 30)), np.ones((7, 30)), "at least 8"),
        (np.ones((8, 9)), np.ones((9, 8)), "one shape"),
        (np.ones((8, 8)), np.full((8, 8), np.inf), "finite"),
    ],
)
def test_bad_input_is_named(a, b, cause):
    with pytest.raises(InputError, match=cause):
        uqi(a, b)
