import numpy as np
import pytest

import voxsift as vs

RADII = np.linspace(6, 15, 20)
CENTRES = [(32 + 64 * (index // 5), 32 + 64 * (index % 5)) for index in range(20)]


def nuclei(flat_topped, noise):
    """Blobs that are half as bright at `RADII` as at their centres."""
    y, x = np.mgrid[:256, :320]
    image = np.random.default_rng(0).normal(40, noise, y.shape)
    for (row, column), radius in zip(CENTRES, RADII, strict=True):
        distance = np.hypot(y - row - 0.3, x - column - 0.2)
        image += (
            50 - 50 * np.tanh((distance - radius) / 1.4)
            if flat_topped
            else 100 * 0.5 ** (distance / radius) ** 2
        )
    return image.round().astype(np.uint8)


def areas(result):
    """Each nucleus's measured area; 0 where it is not selected."""
    objects = result.objects
    return np.append(0, objects.table["voxels"])[[objects.labels[centre] for centre in CENTRES]]


def ending(tree, voxel, limit):
    """The area of the voxel's last component within `limit`, if its parent is the background."""
    node = tree.node_map[voxel]
    while tree.voxels[tree.parent[node]] <= limit:
        node = tree.parent[node]
    return tree.voxels[node] if tree.voxels[tree.parent[node]] > 16 * tree.voxels[node] else -1


@pytest.mark.parametrize("threshold", ["auto", "all"])
@pytest.mark.parametrize("noise", [1, 3, 8])
@pytest.mark.parametrize("flat_topped", [False, True])
def test_outlines_are_no_accident_of_a_volume_limit(flat_topped, noise, threshold):
    parts, true = vs.decompose(nuclei(flat_topped, noise)), np.pi * RADII**2
    measured = []
    for limit in (200, 300, 500):
        result = parts.select(vs.Range("volume", 40, limit), threshold=threshold)
        found = areas(result)
        assert found[true < 0.8 * limit].all() and result.view("cards")[result.mask].all()
        if threshold == "all":  # an object that ends of itself keeps its skirt
            found[found == [ending(parts.tree, centre, limit) for centre in CENTRES]] = 0
        errors = (np.sqrt(found / np.pi) - RADII)[found > 0]
        assert (np.abs(errors) < (0.7 if flat_topped else 0.5 * RADII[found > 0])).all()
        measured.append(np.where(found, found, np.nan))
    for found in measured[:2]:
        assert np.nanmax(np.abs(found / measured[2] - 1)) < 0.15


def test_touching_objects_both_outlive_a_cut_through_their_common_skirt():
    y, x = np.mgrid[:128, :128]
    one, other = np.hypot(y - 64, x - 54), np.hypot(y - 64, x - 74)
    image = (100 - 50 * np.tanh((one - 8) / 2) - 50 * np.tanh((other - 6) / 2)).round().astype(np.uint8)
    result = vs.decompose(image).select(vs.Range("volume", high=650), threshold="all")
    assert result.objects.table["voxels"] == pytest.approx(np.pi * np.array([64, 36]), rel=0.1)


def test_every_form_of_upper_limit_is_completed_but_a_grey_threshold_is_obeyed():
    parts = vs.decompose(nuclei(False, 1))
    whole = areas(parts.select(vs.Range("volume", 40, 300)))
    lasso = vs.Polygon("volume", "elongation", [(40, 0.5), (300, 0.5), (300, 9), (40, 9)])
    for limit in (lasso, vs.Range("volume", 40) & ~vs.Range("volume", 300), vs.Range("extent_x", 7, 19)):
        assert np.array_equal(areas(parts.select(limit)), whole)
    result = parts.select(vs.Range("volume", 40, 300), threshold=10)
    assert whole.max() > 600 and np.array_equal(result.mask, result.image > 10)


def nested():
    image = np.zeros((120, 120), np.uint8)
    image[10:30, 10:30], image[15:22, 15:22], image[18, 18] = 100, 150, 160
    return image


def test_a_small_structure_on_a_larger_one_stays_itself():
    image = nested()
    for limit, threshold in ((60, "auto"), (399, "all")):
        assert np.array_equal(
            vs.decompose(image).select(vs.Range("volume", high=limit), threshold=threshold).mask, image > 100
        )


def test_a_click_takes_the_structure_under_the_speck_and_steps_from_it():
    image = nested()
    parts = vs.decompose(image)
    sizes = [parts.tree.voxels[parts.structure_at((18, 18), step)] for step in (-5, -1, 0, 1, 5)]
    assert sizes == [1, 1, 49, 400, 400]
    assert np.array_equal(parts.select(vs.Structure((18, 18))).mask, image > 100)
    assert not parts.select(vs.Structure((0, 0))).mask.any()


def test_a_deep_tree_is_searched_whole():
    ramp = np.arange(200_000, dtype=np.float32).reshape(400, 500)
    parts = vs.decompose(ramp, clusters=2)
    assert 0 < parts.tree.voxels[parts.structure_at((399, 499))] <= 0.1 * ramp.size
    assert not parts.select(vs.Range("volume", high=1000)).mask.any(), "the top of a slope is no object"
