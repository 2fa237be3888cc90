"""Every input of the real-data folder against its independently computed values."""

import json

import numpy as np
import pytest

from voxsift.io import ChoiceNeeded, load


def centroid(scan):
    weights = scan.data - float(scan.data.min())
    totals = [weights.sum(tuple(set(range(scan.ndim)) - {axis}), dtype=float) for axis in range(scan.ndim)]
    return scan.position([np.average(np.arange(len(total)), weights=total) for total in totals])


def check(path, expected):
    if "frames" in expected:
        with pytest.raises(ChoiceNeeded) as asked:
            load(path)
        assert np.prod([len(labels) for labels in asked.value.choices.values()]) == expected["frames"]
    scan = load(path, time=0, channel=0)
    assert scan.data.flags.c_contiguous
    if "slice_gaps_mm" in expected:
        assert np.allclose(scan.axes @ scan.axes.T, np.eye(3))
        assert np.allclose(centroid(scan), expected["volume_weighted_centroid_ras_mm"], atol=0.6)
        assert len(scan.notes) == 2
        return
    assert sorted(scan.shape) == expected["sorted_shape"]
    assert scan.calibrated == (expected["sorted_spacing_mm"] is not None)
    if scan.calibrated:
        assert np.allclose(sorted(scan.spacing), expected["sorted_spacing_mm"], rtol=1e-5, atol=0)
    assert scan.oriented == ("centroid_ras_mm" in expected) or scan.ndim == 2
    if "channel_means" in expected:
        means = [load(path, channel=name).data.mean() for name in ("red", "green", "blue")]
        assert np.allclose(means, expected["channel_means"])
        return
    found = [scan.data.min(), scan.data.max(), scan.data.mean(dtype=float)]
    assert np.allclose(found, [expected[key] for key in ("min", "max", "mean")], rtol=1e-6)
    if "centroid_ras_mm" in expected:
        assert np.allclose(centroid(scan), expected["centroid_ras_mm"], atol=0.01, rtol=0)


def test_every_input_gives_its_expected_values(data):
    for name, expected in json.loads((data / "expected.json").read_text()).items():
        try:
            check(data / name, expected)
        except Exception as error:
            error.add_note(name)
            raise


def test_a_series_matches_its_conversion_voxel_by_voxel(data):
    series, converted = (
        load(data / "formats/dicom_mr_j2k"),
        load(data / "formats/dicom_mr_ground_truth.nii.gz"),
    )
    indices = np.indices(series.shape).reshape(3, -1)[::-1]
    mapping = np.linalg.inv(converted.affine) @ series.affine
    there = (mapping[:3, :3] @ indices + mapping[:3, 3:]).round().astype(int)
    assert np.array_equal(converted.data[tuple(there[::-1])], series.data.ravel())


def test_ct_is_signed_16_bit(data):
    assert load(data / "scans/ct_chest_dicom").data.dtype == "i2"
