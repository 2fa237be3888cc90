"""Whole jobs, through the public API alone."""

import itertools
import runpy

import numpy as np
import pytest
from scipy import ndimage

import voxsift as vs
from voxsift.samples import STONE, synthetic
from voxsift.tree.passes import sum_up


@pytest.fixture(scope="module")
def quality(data):
    return runpy.run_path(data.parent / "quality" / "phantom.py")


def separation(quality, images, truth):
    return np.mean(list(quality["separation"](images, truth).values()))


def test_default_clusters_separate_the_phantoms_and_one_click_gives_all_stones(quality, dice):
    scores = []
    for seed in range(8):
        volume, truth = quality["phantom"](seed)
        parts = vs.decompose(volume)
        assert len(parts) <= 12
        scores.append(separation(quality, map(parts.image, range(len(parts))), truth))
        stones, count = ndimage.label(truth == 2)
        click = np.round(ndimage.center_of_mass(stones == 1)).astype(int)
        mask = parts.select(parts.similar(click)).mask
        assert set(stones[mask]) >= set(range(1, count + 1)) and dice(mask, truth == 2) > 0.9
    assert np.mean(scores) >= 0.92


@pytest.mark.parametrize(
    ("name", "value", "seeds"),
    [
        ("noise", 0.05, 1),
        ("noise", 0.25, 3),
        ("thickness", 0.7, 5),
        ("thickness", 1.4, 1),
        ("levels", 32, 1),
        ("levels", 4096, 1),
    ],
)
def test_other_phantoms_score_close_to_nodes_labelled_from_the_truth(quality, name, value, seeds):
    gaps = []
    for seed in range(100, 100 + seeds):
        volume, truth = quality["phantom"](seed, **{name: value})
        parts = vs.decompose(volume)
        tree = parts.tree
        counts = np.column_stack(
            [np.bincount(tree.node_map[truth == label], minlength=len(tree)) for label in (1, 2, 3)]
        )
        sum_up(tree.parent, counts)
        ideal = separation(quality, map(tree.filter, tree.voxels / 2 < counts.T), truth)
        gaps.append(ideal - separation(quality, map(parts.image, range(len(parts))), truth))
    assert np.mean(gaps) <= 0.02


@pytest.mark.parametrize(
    "settings", [{"preset": "paper", "attributes": "volume", "clusters": 4}, {"clusters": 6}], ids=str
)
def test_clusters_clean_a_page_about_as_well_as_the_best_area_threshold(settings):
    page, clean = synthetic("page")
    parts = vs.decompose(page, dark=True, **settings)
    area = parts.tree.attribute("volume")
    by_hand = max(
        vs.uqi(parts.tree.filter(area >= least), clean) for least in (5, 10, 15, 20, 30, 50, 80, 150)
    )
    numbers = range(1, len(parts))  # the cluster of the smallest components is noise
    choices = (choice for size in numbers for choice in itertools.combinations(numbers, size))
    by_clusters = max(vs.uqi(parts.image(choice), clean) for choice in choices)
    assert by_hand > 0.8 > vs.uqi(page, clean)
    assert by_clusters >= by_hand - 0.02


def test_a_click_on_any_stone_of_the_sample_gives_all_of_them(sample, dice):
    parts, truth = sample
    stones, count = ndimage.label(truth == STONE)
    for centre in ndimage.center_of_mass(stones > 0, stones, range(1, count + 1)):
        result = parts.select(parts.similar(np.round(centre).astype(int)))
        assert set(stones[result.mask]) >= set(range(1, count + 1))
        assert dice(result.mask, stones > 0) > 0.9
