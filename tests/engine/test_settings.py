import json

import numpy as np
import pytest

import voxsift as vs

CLASSES = vs.ComponentSettings, vs.GreySettings, vs.SelectionSettings
ODD = (
    None,
    True,
    -1,
    0,
    1,
    1.0001,
    2.5,
    10**30,
    1e300,
    1e-300,
    np.nan,
    np.inf,
    "3",
    [],
    [None],
    [[1]],
    {},
    len,
    1j,
)


@pytest.mark.parametrize("kind", CLASSES)
def test_settings_are_documented_and_survive_json(kind):
    assert all(kind.param[name].doc for name in kind.names())
    assert kind(**json.loads(json.dumps(kind().values()))) == kind() and kind().changed() == {}


def test_but_makes_a_checked_copy():
    first = vs.ComponentSettings(clusters=np.int64(4), attributes=("volume",))
    assert first.but(m=np.float32(1.5)).changed() == {"clusters": 4, "attributes": ["volume"], "m": 1.5}
    assert first.m == 2
    with pytest.raises(vs.InputError, match="clusters"):
        first.but(clusters=0)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (vs.ComponentSettings, "klusters", 3),
        (vs.ComponentSettings, "clusters", 65),
        (vs.ComponentSettings, "clusters", True),
        (vs.ComponentSettings, "m", 1),
        (vs.ComponentSettings, "method", "pcm"),
        (vs.ComponentSettings, "attributes", ["weight"]),
        (vs.ComponentSettings, "attributes", []),
        (vs.GreySettings, "eta", np.nan),
        (vs.GreySettings, "K", 0),
        (vs.GreySettings, "alpha", [0.1, 2]),
        (vs.SelectionSettings, "threshold", "half"),
        (vs.SelectionSettings, "keep_at", (1, 2)),
    ],
)
def test_a_refusal_names_the_setting(kind, name, value):
    with pytest.raises(vs.InputError, match=name):
        kind(**{name: value})


def test_the_papers_preset_has_no_third_extent_in_2d():
    assert vs.ComponentSettings.preset("paper", 2)["attributes"] == [
        "volume",
        "surface_area",
        "extent_x",
        "extent_y",
    ]
    assert "extent_z" in vs.ComponentSettings.preset("paper", 3)["attributes"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in CLASSES for name in kind.names()])
def test_any_value_gives_a_finite_result_or_an_input_error(kind, name):
    image = np.random.default_rng(0).integers(0, 50, (12, 12), np.uint8)
    method = "mean_shift" if name == "bandwidth" else "pfcm"
    for value in ODD:
        settings = {name: value}
        try:
            if kind is vs.SelectionSettings:
                rule = "k_flat" if name == "k" else "branches"
                result = vs.decompose(image).select(0, **{"rule": rule} | settings)
            elif kind is vs.GreySettings:
                result = vs.subsegment(image, **{"remove_background": True, "clusters": 2} | settings).select(
                    0
                )
            else:
                result = vs.decompose(image, **{"method": method} | settings).select(0)
            columns = [result.analysis.item_typicality, result.image, *result.objects.table.values()]
        except vs.InputError:
            continue
        assert all(np.isfinite(column).all() for column in columns), value
        assert vs.Recipe.from_json(result.recipe.to_json()) == result.recipe, value


def test_background_removal_lowers_the_default_alpha_only():
    implied, stated = (
        vs.GreySettings(remove_background=True),
        vs.GreySettings(remove_background=True, alpha=0.2),
    )
    assert (implied.alpha, stated.alpha, vs.GreySettings().alpha) == (0.005, 0.2, 0.2)
    assert implied.changed() == {"remove_background": True} and vs.GreySettings(**stated.changed()) == stated
