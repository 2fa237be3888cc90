import json
from pathlib import Path

import numpy as np
import pytest

import voxsift as vs
from fixtures import results, scenes
from voxsift.steps import Read

STORED = Path(scenes.__file__).parent


def reopened(recipe):
    return vs.Recipe.from_json(recipe.to_json())


def stones(scan, **choices):
    parts = vs.decompose(scan, clusters=6)
    return parts.select(int(parts.labels[parts.structure_at(scenes.STONES[0])]), **choices)


@pytest.mark.parametrize("name", results.NAMES)
def test_a_recipe_gives_the_same_voxels_on_its_own_scan(name):
    expected = results.result(name, vs.Scan(scenes.volume()))
    recipe = reopened(expected.recipe)
    assert recipe == expected.recipe
    result = recipe.apply(scenes.volume())
    np.testing.assert_array_equal(result.image, expected.image)
    np.testing.assert_array_equal(result.objects.labels, expected.objects.labels)
    np.testing.assert_array_equal(result.scan.affine, expected.scan.affine)
    assert result.recipe.to_json() == recipe.to_json()
    assert not result.notes


@pytest.mark.parametrize(
    "image", [np.zeros((8, 8)), np.ones((1, 1, 1), bool), np.eye(8), np.full((5, 5), np.nan)]
)
def test_a_recipe_of_a_degenerate_image_can_be_opened(image):
    expected = vs.decompose(image).select(0)
    np.testing.assert_array_equal(reopened(expected.recipe).apply(image).image, expected.image)


@pytest.mark.parametrize(
    ("name", "image", "voxels", "total"),
    [
        ("components", scenes.volume(0), [603, 487, 419, 332, 251], 3145071),
        ("components", scenes.volume(1), [606, 488, 429, 334, 246], 3145944),
        ("grey_levels", scenes.picture(0), [9] * 6, 2901),
        ("grey_levels", scenes.picture(1), [9] * 6, 2833),
    ],
)
def test_version_1_recipes_keep_their_meaning(name, image, voxels, total):
    result = vs.Recipe.load(STORED / f"recipe_v1_{name}.json").apply(image)
    assert result.objects.table["voxels"].tolist() == voxels
    assert result.image.sum() == total


def test_the_example_in_the_manual_is_a_recipe():
    text = (STORED.parents[1] / "docs/recipes.md").read_text("utf-8").split("```json")[1].split("```")[0]
    assert (
        len(vs.Recipe.from_json(text).apply(vs.Scan(np.tile(scenes.volume(), (3, 1, 1)), (1, 1, 1))).objects)
        > 0
    )


def test_the_file_is_small_and_keeps_names_and_colours(tmp_path):
    steps = stones(vs.Scan(scenes.volume(), name="Doe^Jane.nii")).recipe.steps
    recipe = vs.Recipe(steps, {2: 'Gefäße\n"1"'}, {2: "#102030"})
    recipe.save(tmp_path / "r.json")
    text = (tmp_path / "r.json").read_text()
    assert len(text) < 3000 and len(text.splitlines()) < 70 and "Doe" not in text
    assert vs.Recipe.load(tmp_path / "r.json") == recipe
    with pytest.raises(vs.InputError, match="exists"):
        recipe.save(tmp_path / "r.json")


def test_reading_choices_begin_the_history_and_are_repeated(tmp_path):
    np.save(tmp_path / "series.npy", np.stack([scenes.volume(1), scenes.volume(0)]))
    scan = vs.load(tmp_path / "series.npy", time=1, spacing=2)
    assert scan.history[0] == Read(time=1)
    expected = stones(scan)
    result = reopened(expected.recipe).apply(tmp_path / "series.npy")
    np.testing.assert_array_equal(result.image, expected.image)
    assert result.recipe == expected.recipe
    np.save(tmp_path / "one.npy", scenes.volume())
    assert vs.load(tmp_path / "one.npy").history == ()


def test_steps_that_a_scan_has_been_through_are_not_repeated():
    expected = results.result("passes", vs.Scan(scenes.volume()).crop([(0, 40), (1, 48), (0, 56)]))
    np.testing.assert_array_equal(
        reopened(expected.recipe).apply(expected.analysis.scan).image, expected.image
    )


@pytest.mark.parametrize("other", [{"noise": 2}, {"noise": 50}, {"gain": 16}])
def test_clusters_mean_the_same_on_another_scan(other):
    own = stones(scenes.volume(), min_volume=100)
    result = reopened(own.recipe).apply(scenes.volume(5, **other))
    assert result.analysis.prototypes == own.analysis.prototypes
    assert len(result.objects) == 5
    assert sorted(result.objects.labels[centre] for centre in scenes.STONES) == [1, 2, 3, 4, 5]


def test_a_recipe_fits_other_parts_of_a_real_scan_and_not_other_scans(data):
    chest = vs.load(data / "scans/ct_chest_dicom")
    lower, upper = (vs.Scan(chest.data[z : z + 12], chest.spacing) for z in (0, 50))
    recipe = vs.decompose(lower).select(3).recipe
    assert recipe.apply(upper).mask.any()
    arteries = vs.decompose(vs.load(data / "scans/aneurism.nrrd")).select(3).recipe
    assert arteries.apply(data / "scans/CT_AVM.nii.gz").mask.any()
    with pytest.raises(vs.InputError, match="further from the saved prototypes"):
        arteries.apply(upper)


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (vs.Scan(scenes.volume(1), (0.25,) * 3), "check the units"),
        (vs.Scan(scenes.volume(1), (1000,) * 3), "check the units"),
        (vs.Scan(scenes.volume(1)), "no spacing"),
        (vs.Scan(scenes.picture(), (1, 1)), "dimensions"),
        (vs.Scan(np.indices((8, 200, 200))[0] % 2, (1, 1, 1)), "further from the saved prototypes"),
    ],
)
def test_a_scan_that_does_not_fit_is_refused(other, reason):
    with pytest.raises(vs.InputError, match=f"does not fit.*{reason}"):
        stones(vs.Scan(scenes.volume(), (1, 1, 1))).recipe.apply(other)


def test_grey_values_in_other_units_are_refused():
    parts = vs.subsegment(scenes.picture())
    recipe = parts.select(parts.side("bright")).recipe
    assert recipe.apply(scenes.picture(1)).mask.any()
    for other in scenes.picture(1) / 255, scenes.picture(1) * 16.0, scenes.picture(1) - 1024.0:
        with pytest.raises(vs.InputError, match="grey values ran"):
            recipe.apply(other)
    with pytest.raises(vs.InputError, match="further from the saved prototypes"):
        recipe.apply(scenes.picture(1) * 3.0)
    with pytest.raises(vs.InputError, match="grey values ran"):
        results.result("grey range", scenes.volume()).recipe.apply(scenes.volume(gain=16))


def test_a_crop_must_lie_inside_the_scan():
    recipe = stones(vs.Scan(scenes.volume()).crop([(0, 38), (0, 48), (0, 56)])).recipe
    assert recipe.apply(scenes.volume(1)[:, :44]).image.shape == (38, 44, 56)
    with pytest.raises(vs.InputError, match="its crop"):
        recipe.apply(scenes.volume(1)[:30])


def test_a_given_spacing_mends_like_files_and_overwrites_no_other(tmp_path):
    for seed, step in enumerate([7, 7, 0.6]):
        vs.save(vs.Scan(scenes.volume(seed), (step,) * 3), tmp_path / f"{seed}.nrrd")
    recipe = reopened(stones(vs.load(tmp_path / "0.nrrd", spacing=0.5)).recipe)
    for like in tmp_path / "1.nrrd", scenes.volume(3):
        result = recipe.apply(like)
        assert result.scan.spacing == (0.5,) * 3 and "set the spacing" in result.notes[0]
    with pytest.raises(vs.InputError, match=r"states 0\.6"):
        recipe.apply(tmp_path / "2.nrrd")
    assert recipe.apply(vs.load(tmp_path / "2.nrrd", spacing=0.6)).scan.spacing == (0.6,) * 3


def test_points_belong_to_the_scan_that_they_were_picked_in():
    first, second, point = scenes.volume(0), scenes.volume(1), [scenes.STONES[0]]
    with pytest.raises(vs.InputError, match="by points"):
        stones(first, keep_at=point).recipe.apply(second)
    result = stones(first, drop_at=point).recipe.apply(second)
    assert result.mask[point[0]] and "were kept" in result.notes[0]
    picked = result.analysis.select(result.criterion, keep_at=point)
    np.testing.assert_array_equal(reopened(picked.recipe).apply(second).mask, picked.mask)
    with pytest.raises(vs.InputError, match="by points"):
        picked.recipe.apply(first)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not valid JSON"),
        (b"\x89PNG\xff", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[1]", "states no"),
        ('{"voxsift_recipe": true}', "states no"),
        ('{"voxsift_recipe": 2, "new": 1}', "later voxsift"),
        ('{"voxsift_recipe": 1, "steps": []}', "ends with"),
        ('{"voxsift_recipe": 1, "steps": [], "steps": []}', "twice"),
        (" " * 2**21, "larger than"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_what_is_no_recipe_is_refused(text, cause):
    with pytest.raises(vs.InputError, match=cause):
        vs.Recipe.from_json(text)


def test_a_recipe_saved_by_an_editor_is_the_same():
    text = (STORED / "recipe_v1_components.json").read_text()
    for encoding in "utf-8-sig", "utf-16":
        assert vs.Recipe.from_json(text.replace("\n", "\r\n").encode(encoding)) == vs.Recipe.from_json(text)


def damaged(value):
    """Every copy of a JSON value with one part removed, added, or replaced by something wrong."""
    yield from (
        None,
        True,
        "x",
        -1,
        0,
        0.5,
        10**15,
        10**400,
        1e149,
        1e300,
        1e-320,
        float("nan"),
        [],
        [[1], 2],
        {},
    )
    if isinstance(value, dict):
        yield value | {"unknown": 1}
        for key, item in value.items():
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: wrong} for wrong in damaged(item))
    elif isinstance(value, list) and value:
        yield from (value[1:], [*value, value[-1]])
        for index in range(len(value)) if isinstance(value[0], dict) and "attribute" not in value[0] else [0]:
            yield from ([*value[:index], wrong, *value[index + 1 :]] for wrong in damaged(value[index]))


def _everything(image):
    parts = vs.decompose(vs.Scan(image).with_spacing((1, 2)).crop([(1, 64), (0, 80)]), clusters=4).split(1)
    criterion = (
        vs.Clusters([1])
        | vs.Near({"volume": 9}, 2, scale={"volume": 3}, min_voxels=2)
        | vs.Polygon("volume", "level", ((1, 1), (90, 1), (9, 255)))
    ) & ~vs.AllOf((vs.Range("mean", 1, 9), vs.Membership(0.5, (1,)), vs.Atypical(0.1), vs.Structure((6, 49))))
    choices = {"rule": "k_flat", "k": 1, "min_volume": 2, "largest": 9, "drop_at": [(0, 0)]}
    return vs.Recipe(
        (Read(0, 0, 0), *parts.select(criterion, **choices).recipe.steps), {1: "a"}, {1: "#000000"}
    )


def _grey(image):
    parts = vs.subsegment(image, roi=[(0, 60), (0, 80)], remove_background=True, clusters=2, alpha=[0.1, 0.2])
    return parts.select(vs.Subgroups(((0, "bright"),))).recipe


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [_everything, _grey])
def test_a_damaged_recipe_gives_one_line_or_a_sound_result(make):
    refused = 0
    content, images = json.loads(make(scenes.picture()).to_json()), [scenes.picture(0), scenes.picture(1)]
    for wrong in damaged(content):
        try:
            recipe = vs.Recipe.from_json(json.dumps(wrong))
            for image in images:
                result = recipe.apply(image)
                assert np.isfinite(result.image).all() and np.isfinite(result.analysis.item_typicality).all()
        except vs.InputError as error:
            assert len(str(error)) < 500
            refused += 1
    assert refused > 300


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"m": 2.0', '"m": NaN', "not finite.*settings.m"),
        ('"m": 2.0', '"mm": 2.0', "no setting 'mm'"),
        ('"sphericity"', '"roundness"', "no attribute 'roundness'"),
        ('"prototypes": [', '"prototypes": [[1], ', "Each prototype"),
        ('"speck_size": 27', '"speck_size": "27"', "Expected `int`.*speck_size"),
        ('"cluster": 1', '"cluster": 9', "A split"),
    ],
)
def test_the_line_names_the_damage(old, new, cause):
    text = (STORED / "recipe_v1_components.json").read_text()
    with pytest.raises(vs.InputError, match=f"r.json is damaged.*{cause}"):
        vs.Recipe.from_json(text.replace(old, new), "r.json")


def test_a_recipe_that_would_run_for_hours_is_refused():
    content = json.loads((STORED / "recipe_v1_grey_levels.json").read_text())
    with pytest.raises(vs.InputError, match="at most 32 steps"):
        vs.Recipe.from_json(json.dumps(content | {"steps": content["steps"] * 100}))
    content["steps"][0]["criterion"] = {"is": "anyof", "criteria": [{"is": "atypical", "alpha": 0.1}] * 5000}
    with pytest.raises(vs.InputError, match="at most 256 criteria"):
        vs.Recipe.from_json(json.dumps(content))
