import csv
import os

import nibabel
import numpy as np
import pytest
import pyvista
import SimpleITK as sitk

from voxsift import InputError, Scan
from voxsift.io import atomic, load, save, save_mesh, save_table

PLACED = [".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"]
TYPES = ["bool", "u1", "i1", "u2", "i2", "u4", "i4", "i8", "u8", "f2", "f4", "f8"]


def assert_overlays(path, scan):
    image = sitk.ReadImage(path)
    assert np.array_equal(sitk.GetArrayFromImage(image).reshape(scan.shape), scan.data)
    for index in [np.zeros(scan.ndim, int), *np.diag(np.array(scan.shape) - 1)]:
        point = image.TransformIndexToPhysicalPoint([*index[::-1].tolist(), 0][: image.GetDimension()])
        assert np.allclose(np.array([*point, 0][:3]) * [-1, -1, 1], scan.position(index), atol=1e-4)


@pytest.mark.parametrize("suffix", PLACED)
def test_itk_finds_every_voxel_in_its_place(tmp_path, oblique, suffix):
    scans = [
        oblique,
        oblique.crop([(1, 4), (3, 9), (2, 20)]),
        Scan(oblique.data[0], oblique.spacing[1:], oblique.origin, oblique.axes[1:]),
        Scan(oblique.data[0], (0.1, 0.2)).crop([(3, 9), (2, 20)]),
        Scan(oblique.data[0]),
        Scan(np.asfortranarray(oblique.data)),
    ]
    for number, scan in enumerate(scans):
        path = tmp_path / f"é {number}{suffix}"
        save(scan, path)
        assert_overlays(path, scan)
        again = load(path)
        assert again.shape == scan.shape and np.allclose(again.affine, scan.affine, atol=1e-4)
        assert (again.calibrated, again.oriented) == (scan.calibrated, scan.oriented)


def test_nibabel_agrees(tmp_path, oblique):
    save(oblique, tmp_path / "v.nii.gz")
    image = nibabel.load(tmp_path / "v.nii.gz")
    assert np.array_equal(image.dataobj, oblique.data.T)
    assert np.allclose([image.get_sform(), image.get_qform()], oblique.affine, atol=1e-5)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha", ".tif", ".vti", ".npy"])
@pytest.mark.parametrize("shape", [(3, 5, 4), (5, 4)])
def test_every_type_keeps_its_values(tmp_path, shape, suffix):
    random = np.random.default_rng(1)
    for dtype in map(np.dtype, TYPES):
        if dtype.kind in "iu":
            data = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
        else:
            data = (
                random.normal(size=shape).astype(dtype) if dtype.kind == "f" else random.random(shape) < 0.5
            )
        save(Scan(data, (3, 0.25, 0.7)[-data.ndim :]), tmp_path / f"v{suffix}", force=True)
        scan = load(tmp_path / f"v{suffix}")
        assert np.array_equal(scan.data, data), dtype
        assert suffix == ".npy" or np.allclose(scan.spacing, (3, 0.25, 0.7)[-data.ndim :]), dtype


def test_ome_tiff_is_written_on_request(tmp_path, oblique):
    save(oblique, tmp_path / "v.ome.tif")
    assert b"PhysicalSizeZ" in (tmp_path / "v.ome.tif").read_bytes()
    assert np.allclose(load(tmp_path / "v.ome.tif").spacing, oblique.spacing)


def test_vti_keeps_its_place(tmp_path, oblique):
    save(oblique, tmp_path / "v.vti")
    assert np.allclose(
        pyvista.read(tmp_path / "v.vti").points[-1] * [-1, -1, 1], oblique.position([5, 19, 23])
    )
    assert np.allclose(load(tmp_path / "v.vti").affine, oblique.affine)


def test_pictures_overlay_in_itk(tmp_path, volume):
    for name, scan in [
        ("a.png", Scan(volume[0])),
        ("b.png", Scan(volume[0] * 1.0)),
        ("c.tif", Scan(volume[0], (0.1, 0.2))),
    ]:
        save(scan, tmp_path / name)
        assert_overlays(tmp_path / name, scan)
    save(volume[0] > 2000, tmp_path / "mask.png")
    assert np.array_equal(load(tmp_path / "mask.png").data, volume[0] > 2000)


@pytest.mark.parametrize(
    "data", [np.full((4, 4), value) for value in (-1, 0.5, 70000, np.nan)] + [np.ones((2, 4, 4))]
)
def test_a_png_never_changes_values(tmp_path, data):
    with pytest.raises(InputError, match="PNG holds"):
        save(data, tmp_path / "a.png")
    assert not list(tmp_path.iterdir())


def test_nothing_is_replaced_without_force(tmp_path, volume):
    for existing, name in [("a.nii", "a.nii"), ("b.zraw", "b.mhd")]:
        (tmp_path / existing).write_text("mine")
        with pytest.raises(InputError, match="--force"):
            save(volume, tmp_path / name)
        assert (tmp_path / existing).read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 2
    save(volume, tmp_path / "b.mhd", force=True)
    assert np.array_equal(load(tmp_path / "b.mhd").data, volume)


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    with pytest.raises(InputError, match="exists"), atomic(tmp_path / "a", False) as draft:
        draft.write_text("late")
        (tmp_path / "a").write_text("early")
    assert (tmp_path / "a").read_text() == "early"


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(InputError, match="No space"), atomic(tmp_path / "a", True) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
def test_permissions_are_a_normal_files_or_the_replaced_ones(tmp_path, volume):
    (tmp_path / "plain").touch()
    save(volume, tmp_path / "a.nii")
    assert (tmp_path / "a.nii").stat().st_mode == (tmp_path / "plain").stat().st_mode
    (tmp_path / "a.nii").chmod(0o600)
    save(volume, tmp_path / "a.nii", force=True)
    assert (tmp_path / "a.nii").stat().st_mode & 0o777 == 0o600


def test_bad_destinations_name_their_cause(tmp_path, volume):
    (tmp_path / "folder.nii").mkdir()
    (tmp_path / "file").touch()
    for name, cause in [("a.jpg", "format"), ("folder.nii", "folder"), ("file/a.nii", "in the way")]:
        with pytest.raises(InputError, match=cause):
            save(volume, tmp_path / name, force=True)


@pytest.mark.parametrize("suffix", [".stl", ".PLY", ".vtp"])
def test_surfaces_are_written_in_lps_and_say_so(tmp_path, suffix):
    mesh, path = pyvista.Sphere(radius=2, center=(10, 20, 30)), tmp_path / f"é{suffix}"
    save_mesh(mesh, path)
    written = pyvista.read(path)
    assert np.allclose(written.center, (-10, -20, 30)) and np.allclose(mesh.center, (10, 20, 30))
    corners = written.points[written.regular_faces] - written.center
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(mesh.volume, rel=1e-4)
    assert (
        list(written.field_data["SPACE"]) == ["LPS"]
        if suffix == ".vtp"
        else b"SPACE=LPS" in path.read_bytes()[:200]
    )
    with pytest.raises(InputError, match="empty"):
        save_mesh(pyvista.PolyData(), path, force=True)


def test_text_never_becomes_a_formula_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1", "+a", "-b", "@c", " =d", "\tx", "a;=1", 'naïve, "q"']
    columns = {"=name": np.array(names), "mean": np.full(8, -0.1, "f4"), "id": [np.int64(-3)] * 7 + [None]}
    save_table(columns, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "mean", "id"]
    assert [row[0] for row in rows] == [*(f"'{name}" for name in names[:6]), "a;'=1", names[7]]
    assert rows[0][1:] == ["-0.1", "-3"] and rows[-1][2] == ""
    with pytest.raises(InputError, match="length"):
        save_table({"a": [1], "b": []}, tmp_path / "u.csv")
