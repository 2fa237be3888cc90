import numpy as np
import pytest
import skfuzzy
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_blobs

from voxsift.clustering import fcm, kmeans, membership, nearest, pcm, pfcm, typicality

HALF = [(5, 0), (3.34, 1.67), (3.34, -1.67), (3.34, 0), (1.67, 0)]
X12 = [*HALF, *((-x, y) for x, y in HALF), (0, 0), (0, 10)]


def ordered(fit):
    return fit.prototypes[fit.prototypes[:, 0].argsort()]


def naive_membership(distances, m):
    return 1 / ((distances[:, :, None] / distances[:, None, :]) ** (1 / (m - 1))).sum(axis=2)


def naive_pfcm(points, weights, prototypes, iterations, a, b, m, eta, K):
    """Eqs. 4 to 7 of paper B, as written."""
    weights = weights[:, None]

    def distances():
        return cdist(points, prototypes, "sqeuclidean")

    def fuzzy():
        return weights * naive_membership(distances(), m) ** m

    for _ in range(iterations):
        prototypes = fuzzy().T @ points / fuzzy().sum(axis=0)[:, None]
    gamma = K * (fuzzy() * distances()).sum(axis=0) / fuzzy().sum(axis=0)
    for iteration in range(iterations + 1):
        typical = 1 / (1 + (b / gamma * distances()) ** (1 / (eta - 1)))
        pull = a * fuzzy() + b * weights * typical**eta
        if iteration < iterations:
            prototypes = pull.T @ points / pull.sum(axis=0)[:, None]
    objective = (pull * distances()).sum() + (gamma * weights * (1 - typical) ** eta).sum()
    return prototypes, gamma, objective, naive_membership(distances(), m), typical


@given(
    seed=st.integers(0, 999),
    shape=st.tuples(st.integers(20, 150), st.integers(1, 7)),
    clusters=st.integers(2, 4),
    m=st.sampled_from([1.3, 1.5, 2, 3]),
    eta=st.sampled_from([1.5, 2, 3, 4.2]),
    is_pcm=st.booleans(),
)
def test_equals_the_equations(seed, shape, clusters, m, eta, is_pcm):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=shape), rng.uniform(0.1, 9, shape[0])
    start, K = points[:clusters] + 0.01, rng.uniform(0.2, 2)
    a, b = (0, 1) if is_pcm else rng.uniform(0.5, 3, 2)
    settings = {"m": m, "eta": eta, "K": K, "weights": weights, "init": start, "max_iterations": 3}
    method, mix = (pcm, {}) if is_pcm else (pfcm, {"a": a, "b": b})
    fit = method(points, clusters, tolerance=0, **settings, **mix)
    found = fit.prototypes, fit.gamma, fit.objective, fit.membership, fit.typicality
    for ours, naive in zip(found, naive_pfcm(points, weights, start, 3, a, b, m, eta, K), strict=True):
        np.testing.assert_allclose(ours, naive, rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("m", [1.4, 2, 3])
def test_fcm_equals_scikit_fuzzy_from_the_same_start(m):
    points, _ = make_blobs(500, 4, random_state=0)
    start = points[:5] + 0.1
    shares = naive_membership(cdist(points, start, "sqeuclidean"), m)
    centres, shares, *_ = skfuzzy.cmeans(points.T, 5, m, error=0, maxiter=11, init=shares.T)
    fit = fcm(points, 5, m=m, init=start, max_iterations=11, tolerance=0)
    np.testing.assert_allclose(fit.prototypes, centres, atol=1e-9)
    np.testing.assert_allclose(fit.membership, shares.T, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_iris(seed):
    fit = fcm(load_iris().data, 3, seed=seed)
    assert round(fit.objective, 5) == 60.50571
    assert ordered(fit).round(6).tolist() == [
        [5.003966, 3.414089, 1.482816, 0.253546],
        [5.888932, 2.761069, 4.363952, 1.397315],
        [6.775011, 3.052382, 5.646782, 2.053547],
    ]


@pytest.mark.parametrize("seed", range(3))
def test_x12(seed):
    assert ordered(fcm(X12, 2, seed=seed)).round(4).tolist() == [[-2.9854, 0.5435], [2.9854, 0.5435]]
    fit = pfcm(X12, 2, a=1, b=1, seed=seed)
    assert ordered(fit).round(4).tolist() == [[-2.8386, 0.3648], [2.8386, 0.3648]]
    assert fit.gamma.round(4).tolist() == [7.8814] * 2
    assert fit.membership[-2:].round(4).tolist() == [[0.5] * 2] * 2
    assert fit.typicality[-2:].round(4).tolist() == [[0.4904] * 2, [0.0725] * 2]


def test_milk_drop(data):
    with Image.open(data / "scans" / "splash_4.2.01.tiff") as picture:
        green, luma = picture.getchannel("G").histogram(), picture.convert("L").histogram()
    assert ordered(pfcm(range(256), 2, weights=green)).round(4).tolist() == [[46.6340], [187.0147]]
    guarded = pfcm(range(256), 2, weights=luma)
    assert (guarded.K, ordered(guarded).round().tolist()) == (0.5, [[85], [189]])
    assert ordered(pfcm(range(256), 2, weights=luma, K=1)).round().tolist() == [[81], [112]]


@pytest.fixture
def bell():
    """One mode, which two clusters must share."""
    levels = np.arange(256)
    return {"points": levels, "clusters": 2, "weights": np.exp(-np.abs(levels - 120) / 20)}


def gap(fit):
    return np.ptp(fit.prototypes)


def test_the_guard_takes_the_largest_K_that_keeps_prototypes_apart(bell):
    fuzzy, guarded = fcm(**bell), pfcm(**bell, a=0.3)
    assert 0 < guarded.K < 1
    assert gap(pfcm(**bell, a=0.3, K=2 * guarded.K)) < gap(fuzzy) / 2 <= gap(guarded)
    np.testing.assert_allclose(guarded.prototypes, pfcm(**bell, a=0.3, K=guarded.K).prototypes, atol=1e-4)
    np.testing.assert_array_equal(guarded.gamma, fuzzy.gamma)


def test_the_guard_falls_back_on_fcm():
    points = np.random.default_rng(0).normal(size=(3000, 2)) * [1.3, 1]
    fit = pfcm(points, 2, a=1e-6)
    assert fit.K == 0
    np.testing.assert_array_equal(fit.prototypes, fcm(points, 2).prototypes)


def test_a_given_K_scales_gamma(bell):
    fit = pfcm(**bell, K=3)
    assert fit.K == 3
    np.testing.assert_allclose(fit.gamma, 3 * fcm(**bell).gamma)


def test_pcm_is_left_to_collapse(bell):
    assert gap(pcm(**bell)) < gap(fcm(**bell)) / 100


@given(st.integers(0, 999))
def test_extrapolation_ends_where_the_plain_iteration_does(seed):
    points, _ = make_blobs(200, 2, centers=4, cluster_std=2, random_state=seed)
    fast = pfcm(points, 3)
    plain = pfcm(points, 3, init=fcm(points, 3).prototypes, max_iterations=5000)
    assert fast.K == plain.K
    np.testing.assert_allclose(fast.prototypes, plain.prototypes, atol=1e-3)


def test_a_histogram_gives_the_fit_of_its_pixels():
    rng = np.random.default_rng(0)
    pixels = np.append(rng.binomial(255, 0.2, 30_000), rng.binomial(255, 0.6, 9000)).astype(np.uint8)
    from_counts = pfcm(np.arange(256), 2, weights=np.bincount(pixels, minlength=256))
    np.testing.assert_allclose(from_counts.prototypes, pfcm(pixels, 2).prototypes, atol=1e-5)


@pytest.mark.parametrize("method", [fcm, pfcm, pcm])
def test_two_values_have_no_spread(method):
    fit = method([0.1, 0.7, 0.1, 0.1, 0.7], 2)
    assert (fit.prototypes.tolist(), fit.gamma.tolist()) == ([[0.1], [0.7]], [0, 0])
    np.testing.assert_array_equal(fit.membership, np.eye(2)[fit.labels])
    np.testing.assert_array_equal(fit.typicality, np.eye(2)[fit.labels])


def test_m_near_one_is_k_means():
    points = load_iris().data * 1e4
    np.testing.assert_allclose(fcm(points, 3, m=1 + 1e-9).prototypes, kmeans(points, 3).prototypes)


@pytest.mark.parametrize("exponents", [{"m": 1.0001, "eta": 1.0001}, {"m": 2000, "eta": 2000}])
def test_extreme_exponents_stay_finite(exponents):
    fit = pfcm(load_iris().data, 3, **exponents)
    for values in fit.prototypes, fit.gamma, fit.objective, fit.typicality:
        assert np.isfinite(values).all()
    np.testing.assert_allclose(fit.membership.sum(axis=1), 1)


def test_one_cluster_resists_an_outlier():
    points = np.append(np.linspace(-1, 1, 99), 100)
    assert fcm(points, 1).prototypes[0, 0] == pytest.approx(1)
    assert 0 < pfcm(points, 1).prototypes[0, 0] < 0.4


def test_a_point_on_equal_prototypes_is_shared_between_them():
    assert membership([3], [3, 5, 3]).tolist() == [[0.5, 0, 0.5]]


@pytest.mark.parametrize("m", [2, 1.7])
def test_a_row_does_not_depend_on_the_others(m):
    points = np.random.default_rng(0).normal(size=(40_001, 3)).astype(np.float32)
    prototypes, part = points[:7].astype(float), slice(32_760, 32_801)
    shares = membership(points, prototypes, m)
    np.testing.assert_array_equal(shares[part], membership(points[part].astype(float), prototypes, m))
    np.testing.assert_array_equal(shares[:, 4], membership(points, prototypes, m, cluster=4))
    for whole, alone in zip(nearest(points, prototypes), nearest(points[part], prototypes), strict=True):
        np.testing.assert_array_equal(whole[part], alone)


def test_typicality_broadcasts():
    assert typicality([[0], [2]], [4, 0]).tolist() == [[1, 1], [0.5, 0]]
    assert typicality(18, 4, b=2, eta=3) == 0.25
    distances = np.arange(70_000)
    np.testing.assert_allclose(typicality(distances, 10), 1 / (1 + distances / 5))
