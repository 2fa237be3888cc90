import ast

import numpy as np
import pytest

import voxsift as vs
from fixtures import results, scenes


def run(code, **variables):
    exec(code, variables)
    return variables["result"]


def assert_same(result, expected):
    np.testing.assert_array_equal(result.image, expected.image)
    np.testing.assert_array_equal(result.mask, expected.mask)


@pytest.mark.parametrize("name", results.NAMES)
def test_the_code_gives_the_same_voxels(name):
    scan = vs.Scan(scenes.volume())
    expected = results.result(name, scan)
    assert_same(run(vs.python_code(expected.recipe, None), scan=scan), expected)


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize(
    "name", ['it\'s "x".npy', "a\\n\nb.npy", "'); raise SystemExit #.npy", "Gefäß {0} %s.npy"]
)
def test_names_stay_text(tmp_path, name, refit):
    path = tmp_path / name
    np.save(path, scenes.volume())
    expected = vs.decompose(vs.load(path, spacing=0.5), clusters=6).select(2)
    code = vs.python_code(vs.Recipe(expected.recipe.steps, {2: name}), str(path), refit=refit)
    assert str(path) in [node.value for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Constant)]
    assert_same(run(code), expected)


def test_the_code_repeats_reading_choices(tmp_path):
    path = tmp_path / "bare"
    scenes.volume(gain=16).astype(">u2").tofile(path)
    expected = vs.decompose(vs.load(path, shape=(40, 48, 56), dtype=">u2"), clusters=6).select(2)
    assert_same(run(vs.python_code(expected.recipe, str(path))), expected)


def test_the_code_opens_a_sample():
    parts = vs.subsegment(vs.sample("mammogram"), remove_background=True)
    expected = parts.select(parts.side("bright"))
    assert_same(run(vs.python_code(expected.recipe, None, sample="mammogram")), expected)


def test_without_refitting_the_saved_prototypes_are_used():
    other = vs.Scan(scenes.volume(1, noise=50))
    expected = vs.decompose(scenes.volume(), clusters=6).select(2).recipe.apply(other)
    result = run(vs.python_code(expected.recipe, None, refit=False), scan=other)
    assert_same(result, expected)
    assert result.analysis.prototypes != vs.decompose(other, clusters=6).prototypes
