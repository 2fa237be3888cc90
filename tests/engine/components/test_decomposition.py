import numpy as np
import pytest

import voxsift as vs
from voxsift.attributes import offered

METHODS = ("kmeans", "fcm", "pfcm", "mean_shift")


def check(parts):
    """What holds for every decomposition."""
    data, root = parts.scan.data, parts.tree.level[0]
    assert set(parts.labels[1:]) | {0} == set(range(len(parts)))
    images = [parts.image(cluster) for cluster in range(len(parts))]
    assert all(image.dtype == data.dtype and image.shape == data.shape for image in images)
    total = sum(image.astype(float) - float(root) for image in images) + float(root)
    rounding = 1e-5 * np.nanmax(np.abs(data)) if data.dtype.kind == "f" else 0
    np.testing.assert_allclose(total, np.where(np.isnan(data), root, data), rtol=0, atol=rounding)
    np.testing.assert_allclose(sum(map(parts.membership, range(len(parts)))), 1, atol=1e-5)
    assert ((parts.typicality >= 0) & (parts.typicality <= 1)).all()
    assert all(np.isfinite(list(point.values())).all() for point in parts.prototypes.values())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "settings",
    [{}, {"preset": "paper"}, {"dark": True, "scaling": "log"}, {"attributes": ["mean", "sphericity"]}],
    ids=str,
)
def test_cluster_images_add_up_to_the_input(clouds, method, settings):
    check(vs.decompose(clouds, method=method, clusters=5, **settings))


@pytest.mark.parametrize("method", METHODS)
def test_any_single_attribute_is_cut_into_intervals(clouds, method):
    tree = vs.max_tree(clouds)
    for name in offered(clouds.ndim):
        parts = vs.decompose(
            tree, method=method, attributes=name, clusters=4, speck_size=0, scaling="standard"
        )
        values, labels = tree.attribute(name)[1:], parts.labels[1:]
        assert np.count_nonzero(np.diff(labels[values.argsort()])) == len(parts) - 1
        assert len(parts) == 4 or method == "mean_shift"


@pytest.mark.parametrize("scaling", ["raw", "standard", "log", "balanced"])
def test_prototypes_are_in_the_attributes_units(clouds, scaling):
    parts = vs.decompose(clouds, attributes="volume", clusters=3, scaling=scaling, weighted=False)
    for number, prototype in parts.prototypes.items():
        volumes = parts.attribute("volume")[parts.labels == number]
        mean = volumes.mean() if scaling in ("raw", "standard") else np.exp(np.log(volumes).mean())
        assert prototype["volume"] == pytest.approx(mean, rel=0.02)


def test_specks_come_first_and_the_rest_by_size(clouds):
    parts = vs.decompose(clouds, speck_size=9)
    voxels, labels, weights = parts.tree.voxels[1:], parts.labels[1:], parts.item_weights[1:]
    assert np.array_equal(labels == 0, voxels <= 9)
    sizes = np.bincount(labels, weights * np.log(voxels)) / np.bincount(labels, weights)
    assert len(parts) == 10 and (np.diff(sizes) > 0).all()


@pytest.mark.parametrize("method", METHODS)
def test_labels_do_not_depend_on_the_threads(sample, set_threads, method):
    scan, labels = sample[0].scan.crop([(30, 110)] * 3), []
    for threads in (1, 2, 5):
        set_threads(threads)
        labels.append(vs.decompose(scan, method=method, speck_size=0, clusters=4).labels)
    assert len(labels[0]) > 2**15 and all(np.array_equal(labels[0], other) for other in labels)


def test_mean_shift_does_not_flood_the_gallery(sample):
    for bandwidth in (None, 0.05):
        parts = vs.decompose(sample[0].tree, method="mean_shift", bandwidth=bandwidth)
        mass = np.bincount(parts.labels, parts.item_weights)[1:]
        assert 3 <= len(parts) <= 10 and mass.min() >= 0.0099 * mass.sum()


def test_dark_structures_are_the_bright_ones_of_the_negative(clouds):
    dark, bright = vs.decompose(clouds, dark=True), vs.decompose(clouds.with_data(-clouds.data))
    assert np.array_equal(dark.labels, bright.labels)
    for cluster in range(len(dark)):
        one, other = dark.select(cluster), bright.select(cluster)
        assert np.array_equal(one.image, -other.image) and np.array_equal(one.mask, other.mask)
        assert one.threshold == -other.threshold


@pytest.mark.parametrize("dark", [False, True])
def test_nan_is_background(clouds, dark):
    data = clouds.data.astype("f4") / 7
    data[..., :5] = np.nan
    parts = vs.decompose(data, dark=dark)
    check(parts)
    result = parts.select(range(len(parts)), threshold="all")
    assert result.mask.any() and not result.mask[..., :5].any() and np.isfinite(result.image).all()


def test_a_result_is_the_input_of_another_pass(clouds):
    first = vs.decompose(clouds).select(vs.Range("volume", 20))
    second = vs.decompose(first, dark=True)
    assert np.array_equal(second.scan.data, first.image) and second.scan.spacing == clouds.spacing
    check(second)


def test_a_ready_tree_gives_its_polarity_and_connectivity(clouds):
    connectivity = 8 if clouds.ndim == 2 else 26
    tree = vs.max_tree(clouds, connectivity, dark=True)
    parts, afresh = vs.decompose(tree), vs.decompose(clouds, dark=True, connectivity=connectivity)
    assert parts.settings == afresh.settings and np.array_equal(parts.labels, afresh.labels)
    with pytest.raises(vs.InputError, match="polarity"):
        vs.decompose(tree, dark=False)


@pytest.mark.parametrize("method", METHODS)
def test_a_split_leaves_the_other_clusters_alone(clouds, method):
    parts = vs.decompose(clouds, method=method, clusters=4)
    for cluster in (1, 0, -1):  # an ordinary cluster, the specks, and then a part of the specks
        cluster, count = cluster % len(parts), len(parts)
        before, parts = parts, parts.split(cluster, 2)
        others = before.labels != cluster
        assert np.array_equal(parts.labels[others], before.labels[others])
        assert set(parts.labels[~others]) == {cluster, count}
        shared = parts.membership(cluster) + parts.membership(count)
        np.testing.assert_allclose(shared, before.membership(cluster), atol=1e-6)
        assert np.array_equal(parts.typicality, before.typicality)
        check(parts)


@pytest.mark.parametrize("method", ["kmeans", "fcm", "pfcm"])
def test_the_one_odd_structure_is_atypical(method):
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:300, :300]
    image = np.zeros(y.shape, np.uint8)
    for place in range(99):
        dy, dx = y - 15 - place // 10 * 30 + rng.random(), x - 15 - place % 10 * 30 + rng.random()
        size = rng.uniform(0.9, 1.1)
        image[np.hypot(dy / 2, dx / 11) < size if place % 2 else np.hypot(dy, dx) < 6 * size] = 200
    ring = np.abs(np.hypot(y - 285, x - 285) - 8) < 1.2
    image[ring] = 200
    parts = vs.decompose(image, method=method, clusters=2)
    assert np.array_equal(parts.select(vs.Atypical(0.02)).mask, ring)


def specks():
    image = np.zeros((12, 12, 12), np.uint8)
    image[::2, ::2, ::2] = 9
    return image


DEGENERATE = {
    "constant": np.full((5, 6, 7), 3, np.int16),
    "one voxel": np.ones((1, 1, 1), np.float32),
    "one pixel": np.zeros((1, 1), np.uint8),
    "one row": np.arange(40, dtype=np.uint8)[None] % 11,
    "one slice": np.random.default_rng(0).integers(0, 9, (1, 20, 20), np.uint16),
    "8 by 8": np.random.default_rng(0).integers(0, 256, (8, 8), np.uint8),
    "specks": specks(),
    "equal squares": np.kron(specks()[0], np.ones((4, 4))) > 0,
    "full range": np.random.default_rng(0).integers(-128, 128, (9, 9), np.int8),
    "tiny floats": np.random.default_rng(0).random((9, 9)) * 1e-30,
    "huge floats": np.random.default_rng(0).random((9, 9), np.float32) * 3e38,
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_images_give_right_results(name, method):
    image = DEGENERATE[name]
    for settings in ({}, {"preset": "paper"}, {"clusters": 1}, {"clusters": 64, "m": 1.001, "dark": True}):
        parts = vs.decompose(image, method=method, **settings)
        check(parts)
        assert not any("nan" in card.description for card in vs.gallery(parts))
        result = parts.select(range(len(parts)), threshold="all")
        assert np.array_equal(result.image, image) and np.array_equal(
            result.mask, image != parts.tree.level[0]
        )
        assert all(np.isfinite(column).all() for column in result.objects.table.values())
        assert vs.Recipe.from_json(result.recipe.to_json()) == result.recipe


def test_extreme_values_keep_their_structures():
    square = np.pad(np.ones((4, 4), bool), 8)
    for image in (np.uint64(2**63) + square, np.where(square, np.inf, 0), np.where(square, 0, -np.inf)):
        assert np.array_equal(vs.decompose(image).select(0).mask, square)
    assert not vs.decompose(np.full((4, 4), np.nan)).select(0).mask.any()


def test_equal_components_make_one_cluster_that_cannot_be_split():
    parts = vs.decompose(DEGENERATE["equal squares"])
    assert len(parts) == 1
    with pytest.raises(vs.InputError, match="all alike"):
        parts.split(0)


@pytest.mark.parametrize(
    "call",
    [
        lambda parts: vs.decompose(parts.scan, preset="best"),
        lambda parts: vs.decompose(parts.scan, attributes="flatness"),
        lambda parts: vs.decompose(parts.scan, connectivity=26),
        lambda parts: vs.decompose(np.zeros(5)),
        lambda parts: vs.decompose("head.nii"),
        lambda parts: parts.split(99),
        lambda parts: parts.split(1.0),
        lambda parts: parts.split(1, 1),
        lambda parts: parts.split(1, 65),
        lambda parts: parts.membership(-1),
        lambda parts: parts.describe(99),
        lambda parts: parts.similar((8, 0)),
        lambda parts: parts.similar((1, 2, 3)),
        lambda parts: parts.similar((1.5, 2)),
        lambda parts: parts.similar([1, [2]]),
        lambda parts: parts.similar((1, 2), step=0.5),
        lambda parts: parts.select(parts.similar((1, 2), radius=-1)),
        lambda parts: vs.decompose(np.zeros((4, 4))).similar((1, 2)),
        lambda parts: vs.decompose(np.zeros((4, 4))).split(0),
    ],
)
def test_invalid_calls_are_refused(call):
    with pytest.raises(vs.InputError):
        call(vs.decompose(DEGENERATE["8 by 8"]))
