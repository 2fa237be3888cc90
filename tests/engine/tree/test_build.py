from types import SimpleNamespace

import higra
import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import naive
import voxsift as vs
from voxsift.tree import build
from voxsift.tree.ranks import rank

TYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "g", ">i2", ">f4"]


def assert_naive(image, connectivity, dark):
    tree = vs.max_tree(image, connectivity, dark)
    parent, level, node_map, _ = naive.tree(image, connectivity, dark)
    np.testing.assert_array_equal(tree.parent, parent)
    np.testing.assert_array_equal(tree.level, level)
    np.testing.assert_array_equal(tree.node_map, node_map)
    np.testing.assert_array_equal(tree.owned, np.bincount(node_map.ravel()))
    return tree


def test_a_signal_worked_out_by_hand():
    tree = vs.max_tree([[0, 2, 3, 2, 1, 4, 0]])
    assert tree.level.tolist() == [0, 1, 2, 3, 4]
    assert tree.parent.tolist() == [0, 0, 1, 2, 1]
    assert tree.voxels.tolist() == [7, 5, 3, 1, 1]


@settings(max_examples=300)
@given(naive.images(side=11), st.sampled_from([1, 8, 30, 200, 2**18]), st.sampled_from([1, 4]))
def test_equals_the_naive_tree_for_any_blocks_and_threads(set_threads, monkeypatch, case, block, threads):
    monkeypatch.setattr(build, "BLOCK_VOXELS", block)
    set_threads(threads)
    assert_naive(*case)


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize("kind", TYPES)
def test_every_type_is_exact_to_its_extremes(monkeypatch, kind, dark):
    monkeypatch.setattr(build, "BLOCK_VOXELS", 20)
    kind = np.dtype(kind)
    if kind.kind == "f":
        info = np.finfo(kind)
        values = np.array([-np.inf, -7, -0.0, 0, info.tiny, 1, 1 + info.eps, 1e4, np.inf], kind)
    elif kind.kind == "b":
        values = np.array([False, True])
    else:
        info = np.iinfo(kind)
        values = np.array([info.min, info.min + 1, 5, info.max - 1, info.max], kind)
    for pool in values, values[-2:], values[:2]:
        image = pool[np.random.default_rng(0).integers(len(pool), size=(4, 6, 7))]
        tree = assert_naive(image, 6, dark)
        np.testing.assert_array_equal(tree.filter(np.ones(len(tree), bool)), image)
        assert (tree.filter(np.zeros(len(tree), bool)) == tree.level[0]).all()


def test_more_levels_than_one_bitmap_word_holds():
    image = np.random.default_rng(0).permutation(9000).reshape(90, 100).astype(np.float32)
    assert_naive(image, 4, False)


def test_memory_order_makes_no_difference():
    image = np.random.default_rng(1).integers(0, 9, (6, 8, 10)).astype(np.int16)
    for view in np.asfortranarray(image), image[::-1, :, ::2], image.transpose(2, 0, 1):
        assert_naive(view, 26, False)


@pytest.mark.parametrize(("dark", "background"), [(False, 1), (True, 5)])
def test_nan_is_background(dark, background):
    tree = vs.max_tree([[np.nan, 5, 1, 3]], dark=dark)
    assert tree.node_map[0, 0] == 0
    assert tree.level[0] == background


def test_all_nan_is_one_node():
    assert vs.max_tree(np.full((3, 3), np.nan)).level.tolist() == [0]


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (np.zeros(5), {}),
        (np.zeros((0, 4)), {}),
        (np.zeros((2, 2), complex), {}),
        (np.zeros((2, 2)), {"connectivity": 6}),
        (np.broadcast_to(np.uint8(0), (2000, 2000, 2000)), {}),
    ],
)
def test_unusable_input_is_refused(image, options):
    with pytest.raises(vs.InputError):
        vs.max_tree(image, **options)


def test_a_progress_callback_cancels(monkeypatch):
    monkeypatch.setattr(build, "BLOCK_VOXELS", 64)
    stages = []

    def progress(stage, fraction):
        stages.append(stage)
        if fraction > 0:
            raise vs.Cancelled

    with pytest.raises(vs.Cancelled):
        vs.max_tree(np.random.default_rng(0).random((40, 40, 40)), progress=progress)
    assert "Building the tree" in stages
    assert "Joining the tree" not in stages


@pytest.mark.parametrize(
    ("name", "nodes"), [("aneurism.nrrd", 54_454), ("bonsai.nrrd", 206_429), ("ct_chest_dicom", 3_310_747)]
)
def test_equals_higra_on_real_scans(data, name, nodes):
    image = vs.load(data / "scans" / name).data
    tree = vs.max_tree(image)
    graph = higra.get_6_adjacency_implicit_graph(image.shape)
    theirs, levels = higra.component_tree_max_tree(graph, image)
    parents = theirs.parents()
    assert len(tree) == nodes == theirs.num_vertices() - image.size
    match = np.zeros(len(tree), int)
    match[tree.node_map.ravel()] = parents[: image.size]
    np.testing.assert_array_equal(match[tree.node_map.ravel()], parents[: image.size])
    np.testing.assert_array_equal(match[tree.parent], parents[match])
    np.testing.assert_array_equal(tree.level, levels[match])


@pytest.mark.parametrize("kind", ["f4", "f8", "i8"])
@pytest.mark.parametrize("distinct", [3, 2**14, 2**14 + 1, 50_000])
def test_ranks_are_the_same_by_hashing_and_by_sorting(kind, distinct):
    random = np.random.default_rng(0)
    values = ((random.permutation(60_000) % distinct - 9) * 65_536).astype(kind)
    ranks, table = rank(values)
    expected = np.unique(values, return_inverse=True)
    np.testing.assert_array_equal(table, expected[0])
    np.testing.assert_array_equal(ranks, expected[1])


def test_noise_is_refused_early_where_a_sparse_scan_of_its_size_fits(monkeypatch):
    noise = np.random.default_rng(0).random((64, 64, 64), np.float32)
    sparse = np.where(noise > 0.99, noise, 0)
    expected, flooded, flood_block = vs.max_tree(sparse), [], build.flood_block
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=20 * noise.size))
    monkeypatch.setattr(build, "BLOCK_VOXELS", 512)
    np.testing.assert_array_equal(vs.max_tree(sparse).node_map, expected.node_map)

    monkeypatch.setattr(build, "flood_block", lambda *block: flooded.append(1) or flood_block(*block))
    with pytest.raises(vs.InputError, match=r"some 2\d\d,\d{3} nodes needs about"):
        vs.max_tree(noise)
    assert 0 < len(flooded) < noise.size / 512 / 10


def test_more_nodes_than_memory_holds_are_refused_before_a_sample_is_complete(monkeypatch):
    noise = np.random.default_rng(0).random((64, 64, 64), np.float32)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=20 * noise.size))
    with pytest.raises(vs.InputError, match=r"over 7\d,\d{3} nodes, which need more than"):
        vs.max_tree(noise)
