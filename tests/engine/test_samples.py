import numpy as np
import pytest
from scipy import ndimage

from voxsift import InputError, decompose
from voxsift.samples import PLATE, SAMPLES, STONE, VESSEL, sample, synthetic


@pytest.mark.parametrize("name", SAMPLES)
def test_samples_are_seeded_and_labelled_synthetic(name):
    scan, truth = synthetic(name)
    assert "synthetic" in scan.name and "Synthetic" in SAMPLES[name] and truth.shape == scan.shape
    assert np.array_equal(sample(name).data, scan.data)
    assert not np.array_equal(synthetic(name, 1)[0].data, scan.data)


@pytest.mark.parametrize("seed", range(3))
def test_the_volumes_structures_are_apart_and_no_threshold_finds_them(seed):
    scan, truth = synthetic("volume", seed)
    assert scan.calibrated and scan.oriented and scan.data.dtype == "u1"
    assert [ndimage.label(truth == label)[1] for label in (VESSEL, STONE, PLATE)] == [1, 12, 4]
    assert ndimage.label(truth, np.ones((3, 3, 3)))[1] == 17

    def above(values):
        return np.bincount(values.ravel(), minlength=256)[::-1].cumsum()

    for wanted in (truth > 0, truth == VESSEL, truth == STONE, truth == PLATE):
        assert (2 * above(scan.data[wanted]) / (above(scan.data) + wanted.sum())).max() < 0.7


def test_the_page_has_noise_of_density_three_tenths():
    scan, clean = synthetic("page")
    assert set(np.unique(scan.data)) == {0, 255} and 0.05 < (clean == 0).mean() < 0.3
    assert (scan.data != clean).mean() == pytest.approx(0.15, abs=0.005)


def test_the_specks_are_dimmer_than_the_brightest_tissue():
    scan, specks = synthetic("mammogram")
    assert ndimage.label(specks)[1] == 30
    assert scan.data[specks].max() < scan.data[~specks].max() < 4096


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"volume.*foot"):
        sample("hand")


@pytest.mark.parametrize("seed", range(2))
def test_default_cards_show_the_volumes_stones_plates_and_whole_vessel_tree(seed):
    scan, truth = synthetic("volume", seed)
    parts = decompose(scan)
    for cluster, label, words in [(3, STONE, "12 round"), (4, PLATE, "4 flat"), (5, VESSEL, "1 branching")]:
        mask, wanted = parts.select(cluster).mask, truth == label
        assert parts.describe(cluster).startswith(words)
        assert 2 * (mask & wanted).sum() / (mask.sum() + wanted.sum()) > 0.95
