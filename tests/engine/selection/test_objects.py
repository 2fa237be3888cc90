import numpy as np
import pytest
from scipy import ndimage
from skimage.filters import threshold_otsu

import voxsift as vs

TURNED = np.array([[0, 0, -1], [0.6, 0.8, 0], [0.8, -0.6, 0]])


def select(image, connectivity=None, **settings):
    return vs.decompose(image, connectivity=connectivity).select(vs.AllOf(), **settings)


@pytest.fixture(params=["plain", "turned", "mirrored", "cropped", "2D"])
def scan(request):
    field = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(18, 24, 30)), 1.2)
    data = (field * 1000).astype(np.int16)
    if request.param == "2D":
        return vs.Scan(data[3], (0.5, 0.8), (4, 5, 6), TURNED[1:])
    axes = None if request.param == "plain" else TURNED * (-1 if request.param == "mirrored" else 1)
    scan = vs.Scan(data, (2.5, 0.5, 0.8), (10, -20, 30), axes)
    return scan.crop([(2, 15), (5, 24), (3, 20)]) if request.param == "cropped" else scan


@pytest.mark.parametrize("diagonal", [False, True])
def test_the_table_equals_scipys_measurements(scan, diagonal):
    objects = select(scan, 3**scan.ndim - 1 if diagonal else None, threshold=60).objects
    table, labels, numbers = objects.table, objects.labels, np.arange(1, len(objects) + 1)
    expected, count = ndimage.label(scan.data > 60, np.ones((3,) * scan.ndim) if diagonal else None)
    assert len(objects) == count > 2 and len(set(zip(expected.flat, labels.flat, strict=True))) == count + 1
    voxels = np.bincount(labels.ravel())[1:]
    assert np.array_equal(table["voxels"], voxels) and (np.diff(voxels) <= 0).all()
    size = table["volume_mm3" if scan.ndim == 3 else "area_mm2"]
    assert size == pytest.approx(voxels * np.prod(scan.spacing))
    assert np.pi / (2 * scan.ndim) * table["diameter_mm"] ** scan.ndim == pytest.approx(size)
    for name, measure in (("mean", ndimage.mean), ("min", ndimage.minimum), ("max", ndimage.maximum)):
        assert table[name] == pytest.approx(measure(scan.data, labels, numbers))
    inner = np.pad(np.zeros(np.subtract(scan.shape, 2), bool), 1, constant_values=True)
    assert np.array_equal(table["cut_by_border"], np.isin(numbers, labels[inner]))
    assert np.array_equal(labels[tuple(table[f"voxel_{axis}"] for axis in "zyx"[-scan.ndim :])], numbers)
    if scan.oriented:
        centres = np.array(ndimage.center_of_mass(labels > 0, labels, numbers))
        places = scan.origin + centres * scan.spacing @ scan.axes
        for axis, column in zip("xyz", places.T, strict=True):
            assert table[f"{axis}_mm"] == pytest.approx(column)


@pytest.mark.parametrize("band", [1, 100, 2**17])
def test_an_objects_voxel_is_the_first_nearest_its_centre_for_any_bands(scan, band, monkeypatch):
    monkeypatch.setattr("voxsift.selection.contents._BAND_VOXELS", band)
    objects = select(scan, threshold=60).objects
    found = np.column_stack([objects.table[f"voxel_{axis}"] for axis in "zyx"[-scan.ndim :]])
    for number, (voxel, mean) in enumerate(zip(found, objects.table["mean"], strict=True), 1):
        members = np.argwhere(objects.labels == number)
        distances = np.square(members - members.mean(axis=0)).sum(axis=1)
        assert np.array_equal(voxel, members[distances.argmin()])
        assert mean == pytest.approx(scan.data[tuple(members.T)].mean())


def test_a_cropped_picture_keeps_its_columns_and_rows():
    image = np.zeros((30, 40), bool)
    image[10:13, 20:25] = True
    table = select(vs.Scan(image).crop([(5, 30), (8, 40)])).objects.table
    assert (table["x_px"], table["y_px"], table["voxel_x"], table["voxel_y"]) == (22, 11, 14, 6)


def test_shape_columns_are_the_objects_attributes():
    table = select(vs.Scan(np.pad(np.ones((2, 8, 24), bool), 1), (2, 1, 1))).objects.table
    assert [table["elongation"][0], table["flatness"][0]] == pytest.approx([9, 4])
    assert table["length_mm"][0] == pytest.approx(24 * np.sqrt(20 / 12))


def test_the_default_mask_is_otsus(scan):
    result = vs.decompose(scan).select(vs.Range("volume", 5))
    values, counts = np.unique(result.image, return_counts=True)
    assert np.array_equal(result.mask, result.image > result.threshold)
    assert result.threshold == pytest.approx(threshold_otsu(hist=(counts, values)), abs=0.01 * np.ptp(values))


def test_a_range_of_levels_takes_everything_selected(scan):
    assert np.array_equal(vs.decompose(scan).select(vs.Range("level", 40)).mask, scan.data >= 40)


@pytest.fixture
def shapes():
    """A hollow square, a square on the border and a dot, of 32, 9 and 1 pixels."""
    image = np.zeros((14, 14), np.uint8)
    image[2:8, 2:8], image[11:, 4:7], image[3, 11] = 90, 80, 70
    image[4:6, 4:6] = 0
    return vs.Scan(image, (1, 2))


@pytest.mark.parametrize(
    ("settings", "voxels"),
    [
        ({"min_volume": 18}, [32, 9]),
        ({"max_volume": 18}, [9, 1]),
        ({"largest": 1}, [32]),
        ({"drop_border": True}, [32, 1]),
        ({"drop_border": True, "largest": 2}, [32, 1]),
        ({"keep_at": [(3, 11), (12, 5), (0, 0)]}, [9, 1]),
        ({"drop_at": np.array([(2, 2), (0, 0)])}, [9, 1]),
        ({"fill_holes": True}, [36, 9, 1]),
        ({"fill_holes": True, "keep_at": [(4, 4)]}, [36]),
        ({"min_volume": 1e6}, []),
    ],
)
def test_choices_of_objects_reach_the_mask_the_image_and_slices(shapes, settings, voxels):
    result = select(shapes, **settings)
    assert result.objects.table["voxels"].tolist() == voxels
    assert np.array_equal(result.mask, result.objects.labels > 0)
    assert np.array_equal(result.image, shapes.data * result.mask)
    assert np.array_equal(result.view("levels", lambda volume: volume[3]), result.image[3])


def test_holes_are_filled_as_scipy_fills_them():
    mask = np.random.default_rng(0).random((9, 10, 11)) < 0.7
    assert np.array_equal(select(mask, fill_holes=True).mask, ndimage.binary_fill_holes(mask))


def test_a_filled_hole_of_nan_is_not_measured():
    image = np.pad(np.pad([[np.nan]], 1, constant_values=5), 1)
    table = select(image, fill_holes=True).objects.table
    assert (table["voxels"], table["mean"], table["min"]) == (9, 5, 5)


def test_more_objects_than_sixteen_bits_hold():
    image = np.indices((400, 400)).sum(axis=0) % 2
    assert select(image).objects.labels.max() == 80_000


def test_a_point_outside_the_scan_is_refused(shapes):
    with pytest.raises(vs.InputError, match="not a voxel"):
        len(select(shapes, keep_at=[(3, 14)]).objects)
