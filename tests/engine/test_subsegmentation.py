import numpy as np
import pytest
from scipy import ndimage
from skimage.morphology import area_opening

import voxsift as vs
from voxsift import clustering
from voxsift.samples import synthetic


@pytest.fixture
def image():
    rng = np.random.default_rng(0)
    return np.hstack([rng.normal(60, 9, (30, 25)), rng.normal(170, 14, (30, 15))]).astype(np.uint8)


@pytest.mark.parametrize(
    ("method", "settings"),
    [("pfcm", {}), ("pfcm", {"a": 3, "b": 1, "m": 1.5, "eta": 3, "K": 0.5}), ("fcm", {"m": 3}), ("pcm", {})],
)
def test_the_histogram_gives_what_the_pixels_give(image, method, settings):
    sub = vs.subsegment(image, method=method, **settings)
    fit = getattr(vs, method)(image.ravel(), 2, **settings)
    order, own = fit.prototypes[:, 0].argsort(), (np.arange(image.size), fit.labels)
    assert sub.prototypes == pytest.approx(fit.prototypes[order, 0], abs=1e-3)
    assert np.array_equal(order[sub.labels.ravel()], fit.labels)
    assert sub.typicality.ravel() == pytest.approx(fit.typicality[own], abs=1e-4)
    assert sub.membership(1).ravel() == pytest.approx(fit.membership[:, order[1]], abs=1e-4)
    curves = sub.curves(image.ravel().astype(float))
    assert curves[1] == pytest.approx(fit.typicality[:, order], abs=1e-4)


@pytest.mark.parametrize("alpha", [0.2, [0.1, 0.4]])
def test_the_dark_and_bright_sides_are_kept_apart(image, alpha):
    sub = vs.subsegment(image, alpha=alpha)
    atypical = sub.typicality < np.broadcast_to(alpha, 2)[sub.labels]
    above = image > sub.prototypes[sub.labels]
    assert np.array_equal(sub.atypical, atypical) and len(np.unique(sub.subgroups)) == 6
    assert np.array_equal(sub.bright, atypical & above) and np.array_equal(sub.dark, atypical & ~above)
    assert np.array_equal(sub.subgroups, 3 * sub.labels + 1 + sub.bright - sub.dark)
    assert np.array_equal(sub.select(vs.Atypical(alpha)).mask, atypical)
    result = sub.select(sub.side("bright") & vs.Clusters([1]) & vs.Range("level", high=200))
    assert np.array_equal(result.mask, (sub.subgroups == 5) & (image <= 200))
    assert np.array_equal(result.image, np.where(result.mask, image, image.min()))
    values = image[sub.subgroups == 1]
    share = 100 * len(values) / image.size
    assert sub.describe(1) == f"{share:.0f}% of the image, grey {values.min()} to {values.max()}"


def test_changing_alpha_never_refits(image, monkeypatch):
    first, expected = vs.subsegment(image), vs.subsegment(image, alpha=[0.05, 0.5])
    names = "atypical", "bright", "dark", "subgroups", "labels", "typicality"
    before = {name: getattr(first, name).copy() for name in names}
    for name in ("pfcm", "nearest", "typicality"):
        monkeypatch.delattr(clustering, name)
    second = first.with_alpha(np.array([0.05, 0.5]))
    assert second.settings == expected.settings and first.settings.alpha == 0.2
    found = {name: getattr(second, name) for name in names}
    monkeypatch.undo()
    for name in names:
        assert np.array_equal(found[name], getattr(expected, name))
        assert np.array_equal(getattr(first, name), before[name])


def test_the_milk_drop_is_close_to_the_paper_and_does_not_collapse(data):
    path = data / "scans" / "splash_4.2.01.tiff"
    green, luma = vs.load(path, channel=1), vs.load(path)
    assert vs.subsegment(green).prototypes == pytest.approx([46.6340, 187.0147], abs=0.01)
    guarded = vs.subsegment(luma)
    assert guarded.model.K == 0.5 and guarded.prototypes == pytest.approx([85, 189], abs=1)
    assert vs.subsegment(luma, K=1).prototypes == pytest.approx([81, 112], abs=1)


@pytest.mark.parametrize("seed", range(3))
def test_background_removal_finds_the_specks_of_a_mammogram(seed):
    scan, truth = synthetic("mammogram", seed)
    specks, count = ndimage.label(truth)
    default = vs.subsegment(scan, remove_background=True)
    for sub in (default, default.with_alpha(0.01), default.with_alpha(0.002)):
        objects = sub.select(sub.side("bright")).objects
        assert len(set(specks[sub.bright]) - {0}) >= 0.9 * count
        assert len(objects) - len(set(objects.labels[truth]) - {0}) < count


def test_the_background_is_an_area_opening(image):
    residue = image.astype(int) - area_opening(image, 20)
    settings = {"remove_background": True, "background_size": 20, "alpha": 0.1}
    bright, dark = vs.subsegment(vs.max_tree(image), **settings), vs.subsegment(~image, dark=True, **settings)
    assert len(bright) == 1 and bright.bright.any() and np.array_equal(bright.bright, dark.dark)
    assert np.array_equal(bright.image(0), residue) and np.array_equal(dark.image(0), -residue)


@pytest.mark.parametrize("form", ["pairs", "array", "slices", "mask", "bytes", "nan"])
def test_only_the_region_takes_part(image, form):
    box, mask = np.s_[5:20, 18:], np.zeros(image.shape, bool)
    mask[box] = True
    pairs = [(5, 20), (18, 40)]
    roi = {
        "pairs": pairs,
        "array": np.array(pairs),
        "slices": box,
        "mask": mask,
        "bytes": mask * np.uint8(255),
    }
    sub = vs.subsegment(np.where(mask, image, np.nan) if form == "nan" else image, roi=roi.get(form))
    cropped = vs.subsegment(image[box])
    assert sub.prototypes == pytest.approx(cropped.prototypes)
    assert np.array_equal(sub.subgroups[box], cropped.subgroups)
    assert (sub.labels[~mask] == -1).all() and not sub.atypical[~mask].any()
    result = sub.select(~vs.Atypical(0))
    assert np.array_equal(result.mask, mask) and np.array_equal(result.scan.data[box], image[box])


def test_a_recipe_cannot_hold_a_mask(image):
    with pytest.raises(vs.InputError, match="as a box"):
        _ = vs.subsegment(image, roi=image > 50).select(0).recipe


DEGENERATE = {
    "constant": np.full((4, 5, 6), -7, np.int16),
    "one pixel": np.ones((1, 1), np.float32),
    "two values": np.eye(8, dtype=bool),
    "8 by 8": np.random.default_rng(0).integers(-128, 128, (8, 8), np.int8),
    "wide": np.random.default_rng(0).integers(0, 2**63, (8, 8), np.uint64),
    "not finite": np.array([[1, 2, np.inf], [np.nan, 5, 0], [3, 9, 4]]),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", ["pfcm", "fcm", "pcm"])
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_images_give_right_results(name, method):
    image, inside = DEGENERATE[name], np.isfinite(DEGENERATE[name])
    for settings in ({}, {"clusters": 21, "m": 1.001, "eta": 1.001}, {"remove_background": True}):
        sub = vs.subsegment(image, method=method, **settings)
        assert len(sub) <= len(np.unique(image)) and (np.diff(sub.prototypes) >= 0).all()
        assert (
            np.array_equal(sub.labels >= 0, inside) and ((sub.typicality >= 0) & (sub.typicality <= 1)).all()
        )
        assert sum(map(sub.membership, range(len(sub)))) == pytest.approx(inside * 1.0)
        assert len(vs.gallery(sub)) == 3 * len(sub)
        if len(sub) == len(np.unique(image)):
            assert not sub.atypical.any()


@pytest.mark.parametrize(
    "call",
    [
        lambda image: vs.subsegment(image, alpha=[0.1, 0.2, 0.3]),
        lambda image: vs.subsegment(image).with_alpha([0.1]),
        lambda image: vs.subsegment(image).with_alpha(2),
        lambda image: vs.subsegment(image, roi=image > 255),
        lambda image: vs.subsegment(image, roi=image.T > 0),
        lambda image: vs.subsegment(image, roi=[(0, 31), (0, 5)]),
        lambda image: vs.subsegment(image, roi=[(0,), (0, 5)]),
        lambda image: vs.subsegment(image, roi=(0, 5)),
        lambda image: vs.subsegment(image, roi=5),
        lambda image: vs.subsegment(image * np.nan),
        lambda image: vs.subsegment(image).select(vs.Range("volume", 5)),
        lambda image: vs.subsegment(image).select(vs.Structure((1, 1))),
        lambda image: vs.subsegment(image).select(vs.Subgroups([(0, "odd")])),
        lambda image: vs.subsegment(image).describe(6),
    ],
)
def test_invalid_calls_are_refused(image, call):
    with pytest.raises(vs.InputError):
        call(image)
