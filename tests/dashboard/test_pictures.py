"""Slices, surfaces, read-outs and histograms."""

import numpy as np
import pytest

import voxsift as vs
from fixtures import scenes
from voxsift_dashboard.state import pictures
from voxsift_dashboard.state.distributions import Bins, counts, stacked
from voxsift_dashboard.state.exports import export
from voxsift_dashboard.state.picking import Pick, readout
from voxsift_dashboard.state.pictures import automatic_window, slice_picture, surfaces
from voxsift_dashboard.state.state import State

MODES = pytest.mark.parametrize("mode", [vs.ComponentSettings, vs.GreySettings])
WINDOW = 0, 255


def with_holes(image):
    image = image.astype("f4")
    image[..., :4, :] = np.nan
    image[..., 9, 9], image[..., 20, 9] = np.inf, -np.inf
    return image


DEGENERATE = {
    "constant": np.full((5, 6, 7), 9, "u1"),
    "huge constant": np.full((6, 7), 1e30),
    "one voxel": np.ones((1, 1, 1), "u1"),
    "one pixel": np.ones((1, 1), "u1"),
    "NaN and infinity 2D": with_holes(scenes.picture()),
    "NaN and infinity 3D": with_holes(scenes.volume()),
    "bool 2D": scenes.picture() > 200,
    "bool 3D": scenes.volume() > 100,
}


def middle(volume):
    return volume[:, volume.shape[1] // 4][::-1] if volume.ndim == 3 else volume


@MODES
@pytest.mark.parametrize("image", [scenes.volume(), scenes.picture()], ids=["3D", "2D"])
def test_every_display_shows_the_engines_voxels(new_state, image, mode):
    state = new_state(image)
    state.use_mode(mode)
    state.tick([2, 3, 4])
    state.choose(rule="direct")
    work = state.wait()
    shown = {name: slice_picture(work, name, WINDOW, None, middle) for name in State.param.display.objects}
    data, filtered, mask = map(middle, (image, work.result.image, work.result.mask))
    assert mask.any() and not mask.all()
    assert np.array_equal(shown["original"], data)
    if work.is_grey:
        assert np.array_equal(shown["filtered"], data * mask)
        assert np.array_equal(shown["removed"], data * ~mask)
        for card in work.ticks:
            colour = list(bytes.fromhex(work.colours[card][1:]))
            assert np.array_equal(
                (shown["overlay"] == colour).all(-1), middle(work.analysis.subgroups) == card
            )
    else:
        assert np.array_equal(shown["filtered"], filtered)
        assert np.array_equal(shown["removed"], data - filtered + image.min())
        is_grey = (shown["overlay"] == data[..., None]).all(-1)
        assert not is_grey[mask].any() and is_grey[filtered == image.min()].all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@MODES
@pytest.mark.parametrize("name", DEGENERATE)
def test_a_degenerate_scan_can_be_shown_and_exported(new_state, name, mode):
    image = DEGENERATE[name]
    state = new_state(image)
    state.use_mode(mode)
    state.edit("all", lambda work: work.ticking(range(len(work.titles))))
    work, (low, high) = state.wait(), state.window
    assert np.isfinite([low, high]).all() and low < high
    pick = None if work.is_grey else Pick.at(work.analysis, state.crosshair, 0)
    for display in State.param.display.objects:
        picture = slice_picture(work, display, state.window, pick, middle)
        assert picture.dtype == np.uint8 and picture.shape[:2] == middle(image).shape
    for voxel in state.crosshair, (0,) * image.ndim:
        assert "value" in readout(work, voxel)
    if image.ndim == 3:
        assert bool(surfaces(work)) == work.result.mask.any()
    for attribute in work.analysis.attribute_names:
        values = work.analysis.attribute(attribute)
        bins = Bins.spanning(values, 64, True)
        assert np.isfinite(bins.edges).all() and (np.diff(bins.edges) > 0).all()
        assert (
            stacked(bins, values, work.analysis.item_cards, None).sum()
            == (work.analysis.item_cards >= 0).sum()
        )
    for what in "filtered", "mask", "labels", "clusters":
        assert export(work, what, ".nrrd")[1]
    assert export(work, "objects", ".csv")[1].count(b"\n") == 1 + work.result.objects.labels.max()
    assert vs.Recipe.from_json(export(work, "recipe", ".json")[1]) == work.recipe


def test_a_scan_of_nan_alone_opens_and_has_no_grey_levels(new_state):
    state = new_state(np.full((4, 5), np.nan))
    assert not slice_picture(state.work, "overlay", state.window, None, middle).any()
    state.use_mode(vs.GreySettings)
    with pytest.raises(vs.InputError, match="no pixel with a value"):
        state.wait()


def test_a_few_extreme_voxels_do_not_set_the_window():
    image = scenes.picture().astype("f4")
    image[0, 0], image[1, 1] = 1e6, -1e6
    low, high = automatic_window(vs.Scan(image))
    assert 40 < low < 70 and 200 < high < 256
    assert automatic_window(vs.Scan(image > 200)) == (0, 1)


def test_a_picks_outline_lies_just_outside_it(state):
    work, stone = state.work, scenes.STONES[0]
    pick = Pick.at(work.analysis, stone, 0)
    picture = slice_picture(work, "original", WINDOW, pick, lambda volume: volume[stone[0]])
    outline, inside = np.ptp(picture, axis=-1) > 0, pick.nodes[work.analysis.item_map[stone[0]]]
    assert outline.any() and inside[stone[1:]] and not (outline & inside).any()


@pytest.mark.parametrize("choices", [{}, {"largest": 2}])
def test_surfaces_enclose_the_mask_in_the_scans_coordinates(new_state, choices):
    state = new_state(vs.Scan(scenes.volume(), (2, 1, 0.5), (10, 20, 30)))
    state.tick([1, 2, 3, 4])
    state.choose(**choices)
    work = state.wait()
    meshes, colours = zip(*surfaces(work), strict=True)
    assert set(colours) == {
        work.colours[card - 1] for card in np.unique(work.result.view("cards")[work.result.mask])
    }
    assert sum(mesh.volume for mesh in meshes) == pytest.approx(work.result.mask.sum(), rel=0.25)
    points, places = (
        np.vstack([mesh.points for mesh in meshes]),
        work.scan.position(np.argwhere(work.result.mask)),
    )
    assert np.allclose([points.min(0), points.max(0)], [places.min(0), places.max(0)], atol=2)


@pytest.mark.parametrize("axis", range(3))
def test_surfaces_keep_to_their_triangles_however_the_structures_lie(new_state, monkeypatch, axis):
    monkeypatch.setattr(pictures, "MAX_TRIANGLES", 10_000)
    state = new_state((np.indices((40, 40, 40))[axis] % 4 == 1).astype("u1"))
    state.edit("all", lambda work: work.ticking(range(len(work.titles))))
    assert 0 < sum(mesh.n_cells for mesh, _ in surfaces(state.wait())) <= 10_000


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("kind", ["f8", "f4", "i4"])
def test_tables_of_bins_equal_numpys_histograms(log, kind):
    random = np.random.default_rng(0)
    x, y = (1 + random.lognormal(3, 1, (2, 5000))).astype(kind)
    weights, cards = random.random(5000), random.integers(-1, 4, 5000, "i1")
    columns, rows = Bins.spanning(x, 64, log), Bins.spanning(y, 36, log)
    table = counts(columns.index(x), rows.index(y), (len(columns), len(rows)), weights)
    assert np.allclose(table, np.histogram2d(x, y, [columns.edges, rows.edges], weights=weights)[0])
    assert table.sum() == pytest.approx(weights.sum())
    expected = [np.histogram(x[cards == card], columns.edges)[0] for card in range(4)]
    assert np.array_equal(stacked(columns, x, cards, None).T, expected)
