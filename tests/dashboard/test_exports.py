"""Exported files and code hold the engine's values, and users' text stays text."""

import ast
import csv
import io
import zipfile

import numpy as np
import pytest

import voxsift as vs
from fixtures import scenes
from voxsift_dashboard.state.exports import IMAGE_FORMATS, MESH_FORMATS, export, python_code
from voxsift_dashboard.state.sources import Source

HOSTILE = [
    "=1+1",
    "@SUM(A1)",
    '-2",+3',
    "\t=1",
    "a\nb,c",
    "'); raise SystemExit #",
    '"""\nraise SystemExit',
    "<b>",
]


@pytest.fixture(params=["3D components", "3D grey", "2D components", "2D grey"])
def pair(request, new_state):
    """A work, and the engine's result for the same choices."""
    image = scenes.volume() if "3D" in request.param else scenes.picture()
    scan = vs.Scan(image, (2, 0.5, 0.5)[-image.ndim :], name="Jane Patient")
    state, is_grey = new_state(scan), "grey" in request.param
    state.use_mode(vs.GreySettings if is_grey else vs.ComponentSettings)
    state.tick([3] if is_grey else [2, 3])
    expected = (
        vs.subsegment(scan).select(vs.Subgroups(((1, "dark"),)))
        if is_grey
        else vs.decompose(scan).select([2, 3])
    )
    assert expected.mask.any()
    return state.wait(), expected


@pytest.fixture
def saved(tmp_path):
    def save(work, what, suffix):
        name, content = export(work, what, suffix)
        assert b"Patient" not in name.encode() + content
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


def test_images_equal_the_engines_in_every_format(pair, saved):
    work, expected = pair
    for suffix in IMAGE_FORMATS.values():
        if suffix == ".png" and work.scan.ndim == 3:
            with pytest.raises(vs.InputError):
                export(work, "mask", suffix)
            continue
        assert np.array_equal(vs.load(saved(work, "filtered", suffix)).data, expected.image)
        assert np.array_equal(vs.load(saved(work, "mask", suffix)).data > 0, expected.mask)
        assert np.array_equal(
            (labels := vs.load(saved(work, "labels", suffix))).data, expected.objects.labels
        )
        assert suffix == ".png" or np.allclose(labels.spacing, work.scan.spacing)


def test_the_zip_holds_each_cards_image(pair, saved, tmp_path):
    work, expected = pair
    with zipfile.ZipFile(saved(work, "clusters", ".nrrd")) as archive:
        for name, card in zip(sorted(archive.namelist()), expected.analysis.cards, strict=True):
            image = vs.load(archive.extract(name, tmp_path)).data
            assert np.array_equal(image, expected.analysis.image(card.criterion))


def test_the_surface_the_table_and_the_recipe_equal_the_engines(pair, saved):
    import pyvista

    work, expected = pair
    for suffix in MESH_FORMATS.values():
        assert pyvista.read(saved(work, "surface", suffix)).volume == pytest.approx(
            expected.mesh().volume, 1e-4
        )
    rows = list(csv.DictReader(io.StringIO(saved(work, "objects", ".csv").read_text())))
    for name, column in expected.objects.table.items():
        if column.dtype.kind in "iuf":
            assert np.allclose([float(row[name]) for row in rows], column, equal_nan=True)
    assert {row["cluster"] for row in rows} <= {work.titles[card] for card in work.ticks}
    assert np.array_equal(vs.Recipe.load(saved(work, "recipe", ".json")).apply(work.scan).mask, expected.mask)


def test_an_empty_selection_has_no_surface_and_a_table_without_rows(state):
    with pytest.raises(vs.InputError, match="Nothing is selected"):
        export(state.work, "surface", ".stl")
    assert len(export(state.work, "objects", ".csv")[1].splitlines()) == 1


def run(state, **names):
    exec(python_code(state.wait(), state.served), names)
    assert state.work.result.mask.any()
    assert np.array_equal(names["result"].image, state.work.result.image)


def test_code_repeats_an_array_a_sample_and_an_upload(state, new_state, folder, upload, monkeypatch):
    state.tick([2, 3])
    run(state, scan=scenes.volume())
    run(new_state(Source(sample="mammogram")))
    uploaded = new_state(upload(folder / "a.nrrd"))
    uploaded.tick([2])
    monkeypatch.chdir(folder)
    run(uploaded)
    assert "voxsift-upload" not in python_code(uploaded.work, uploaded.served)


def test_code_repeats_clusters_that_came_from_another_scan(new_state, folder):
    first, state = (new_state(Source(served=name), folder) for name in ("a.nrrd", "b.nrrd"))
    first.tick([2, 3])
    state.edit("recipe", lambda work: work.following(first.wait().recipe))
    run(state)
    state.edit("pass", lambda work: work.on(work.result.scan).ticking([1, 2]))
    run(state)


@pytest.mark.parametrize("text", HOSTILE)
def test_a_clusters_name_stays_text_in_the_table(state, text):
    state.tick([3])
    state.annotate("names", 3, text)
    rows = list(csv.DictReader(io.StringIO(export(state.wait(), "objects", ".csv")[1].decode(), newline="")))
    (cell,) = {row["cluster"] for row in rows}
    assert cell.replace("'", "") == text.replace("'", "") and cell[0] not in "=+-@\t"


@pytest.mark.parametrize("text", HOSTILE)
def test_names_of_files_and_clusters_stay_text_in_code(new_state, folder, text):
    path = (folder / "b.nrrd").rename(folder / f"{text}.nrrd")
    other, state = (new_state(Source(served=name), folder) for name in ("a.nrrd", path.name))
    for each in other, state:
        each.tick([2, 3])
        each.annotate("names", 3, text)
    for _ in "fitted again", "as a recipe":
        nodes = list(ast.walk(ast.parse(python_code(state.wait(), state.served))))
        assert str(path) in [node.value for node in nodes if isinstance(node, ast.Constant)]
        assert not any(isinstance(node, ast.Raise) for node in nodes)
        run(state)
        state.edit("recipe", lambda work: work.following(other.wait().recipe))
