"""NIfTI, NRRD, MetaImage, VTI and bare arrays, as other programs write them."""

import gzip
import re

import nibabel
import nrrd
import numpy as np
import pytest
import pyvista
import SimpleITK as sitk

from voxsift import Cancelled
from voxsift.io import is_scan_file, load, save


def itk_image(scan):
    image = sitk.GetImageFromArray(scan.data)
    image.SetSpacing(scan.spacing[::-1])
    image.SetOrigin(scan.origin * [-1, -1, 1])
    image.SetDirection((scan.axes[::-1] * [-1, -1, 1]).T.ravel())
    return image


def nifti(data, affine=None):
    return nibabel.Nifti1Image(data.T, np.eye(4) if affine is None else affine)


def nhdr(folder, *lines):
    start = ["NRRD0004", "type: ushort", "dimension: 3", "sizes: 24 20 6", "endian: little", "encoding: raw"]
    (folder / "v.nhdr").write_text("\n".join([*start, *lines, ""]), encoding="utf-8")
    return folder / "v.nhdr"


def mhd(folder, source, *lines):
    start = ["NDims = 3", "DimSize = 24 20 6", "ElementType = MET_USHORT"]
    (folder / "v.mhd").write_text(
        "\r\n".join([*start, *lines, f"ElementDataFile = {source}", ""]), encoding="utf-8"
    )
    return folder / "v.mhd"


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".hdr", ".img.gz", ".nrrd", ".nhdr", ".mha", ".mhd"])
def test_files_from_itk_keep_their_voxels_and_place(tmp_path, oblique, suffix, compress):
    path = tmp_path / f"tête 1{suffix}"
    sitk.WriteImage(itk_image(oblique), path, compress)
    scan = load(path)
    assert np.array_equal(scan.data, oblique.data) and scan.data.flags.writeable
    assert np.allclose(scan.affine, oblique.affine, atol=1e-5)
    assert scan.calibrated and scan.oriented and scan.name == path.name


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha", ".tif", ".vti", ".npy"])
def test_names_make_no_difference_and_truncation_is_refused(tmp_path, oblique, suffix, refused, capfd):
    path = tmp_path / f"A B{suffix.upper()}"
    save(oblique, path)
    assert is_scan_file(path) and np.array_equal(load(path).data, oblique.data)
    content = path.read_bytes()
    for keep in (60, len(content) // 2, len(content) * 9 // 10):
        path.write_bytes(content[:keep])
        refused(path, "truncated|damaged")
    path.write_text("Dear reader, this is a letter. " * 30)
    refused(path, "not")
    path.write_bytes(b"")
    refused(path, "empty")
    assert not capfd.readouterr().err


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_a_damaged_or_absent_checksum_is_refused(tmp_path, volume, suffix, refused):
    path = tmp_path / f"v{suffix}"
    save(volume, path)
    content = path.read_bytes()
    for damaged in (content[:-3], content[:-500] + bytes([content[-500] ^ 1]) + content[-499:]):
        path.write_bytes(damaged)
        refused(path, "damaged|truncated")


@pytest.mark.parametrize(("unit", "length"), [("micron", 1e-3), ("meter", 1000), ("unknown", 1)])
def test_nifti_units(tmp_path, volume, unit, length):
    image = nifti(volume, nibabel.affines.from_matvec(np.diag([2, 3, 4]), [5, 6, 7]))
    image.header.set_xyzt_units(unit, "sec")
    image.to_filename(tmp_path / "v.nii")
    scan = load(tmp_path / "v.nii")
    assert np.allclose([scan.spacing, scan.origin], np.array([[4, 3, 2], [5, 6, 7]]) * length)


def test_nifti_variants(tmp_path, oblique):
    path = tmp_path / "v.nii"
    only_qform = nibabel.Nifti1Image(oblique.data.T, None)
    only_qform.set_qform(oblique.affine, 1)
    extended = nifti(oblique.data, oblique.affine)
    extended.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"x" * 900))
    for image in (only_qform, extended, nibabel.Nifti2Image(oblique.data.T, oblique.affine)):
        image.to_filename(path)
        scan = load(path)
        assert np.array_equal(scan.data, oblique.data) and np.allclose(scan.affine, oblique.affine, atol=1e-5)
    nibabel.Nifti1Image(oblique.data.T, None).to_filename(path)
    assert not load(path).oriented
    path.with_suffix(".nii.gz").write_bytes(path.read_bytes())
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert np.array_equal(load(path).data, load(path.with_suffix(".nii.gz")).data)
    nibabel.AnalyzeImage(oblique.data.T.astype("i2"), np.diag([1, 2, 3, 1])).to_filename(tmp_path / "old.hdr")
    old = load(tmp_path / "old.img")
    assert old.spacing == (3, 2, 1) and not old.oriented


def test_nifti_scaling_keeps_every_stored_step(tmp_path, volume):
    for slope, intercept, dtype in [(1, -1024, "i2"), (0.5, 0, "f4"), (0.001, 1e6, "f8")]:
        image = nifti(volume)
        image.header.set_slope_inter(slope, intercept)
        image.to_filename(tmp_path / "v.nii")
        data = load(tmp_path / "v.nii").data
        assert data.dtype == dtype and np.array_equal(data, nibabel.load(tmp_path / "v.nii").get_fdata().T)


def test_nan_stays_and_is_counted(tmp_path, volume):
    data = volume.astype("f4")
    data[0, 0, :3] = np.nan
    nifti(data).to_filename(tmp_path / "v.nii.gz")
    scan = load(tmp_path / "v.nii.gz")
    assert scan.nan_count == 3 and "3 voxels are NaN" in scan.notes[0]


def test_a_sheared_picture_is_resampled(tmp_path):
    data = np.zeros((1, 12, 12), "f4")
    data[0, 5, 3] = 1
    nifti(data, nibabel.affines.from_matvec(np.array([[1, 0.3, 0], [0, 1, 0], [0, 0, 1]]))).to_filename(
        tmp_path / "v.nii"
    )
    scan = load(tmp_path / "v.nii")
    centre = np.average(np.argwhere(scan.data), 0, scan.data[scan.data > 0])
    assert np.allclose(scan.position(centre), [4.5, 5, 0], atol=1e-4)


def test_a_sheared_nifti_is_resampled(tmp_path):
    data = np.zeros((12, 12, 12), "f4")
    data[8, 5, 3] = 1
    affine = np.array([[1, 0.2, 0, 1], [0, 1, 0.4, 2], [0, 0, 2, 3], [0, 0, 0, 1]])
    nifti(data, affine).to_filename(tmp_path / "v.nii")
    scan = load(tmp_path / "v.nii")
    centre = np.average(np.argwhere(scan.data), 0, scan.data[scan.data > 0])
    assert np.allclose(scan.position(centre), (affine @ [3, 5, 8, 1])[:3], atol=1e-4)
    assert np.allclose(scan.axes @ scan.axes.T, np.eye(3)) and "skewed" in scan.notes[0]


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_time_points_channels_and_colour(tmp_path, oblique, suffix, refused):
    path, image = tmp_path / f"v{suffix}", itk_image(oblique)
    for keyword, joined in [("time", sitk.JoinSeries), ("channel", sitk.Compose)]:
        sitk.WriteImage(joined([image, image + 1, image + 2]), path)
        assert list(refused(path, "Choose").choices) == [keyword]
        scan = load(path, **{keyword: 1})
        assert np.array_equal(scan.data, oblique.data + 1) and np.allclose(
            scan.affine, oblique.affine, atol=1e-5
        )
        refused(path, f"no {keyword} 3", **{keyword: 3})
    refused(path, "no time 1", channel=0, time=1)


def test_colour_volumes_are_luma(tmp_path):
    colours = np.full((3, 4, 5, 3), (200, 100, 0), "u1")
    nifti(colours.view([(name, "u1") for name in "RGB"])[..., 0]).to_filename(tmp_path / "v.nii")
    for name in ("v.nrrd", "v.mha"):
        sitk.WriteImage(sitk.GetImageFromArray(colours, isVector=True), tmp_path / name)
    for path in tmp_path.iterdir():
        assert np.array_equal(load(path).data, np.full((3, 4, 5), 118))


@pytest.mark.parametrize("encoding", ["raw", "ascii", "gzip", "bzip2"])
def test_nrrd_encodings_spaces_and_units(tmp_path, volume, encoding):
    header = {
        "space": "right-anterior-superior",
        "space directions": np.diag([1.0, 2, 3]),
        "encoding": encoding,
    }
    header |= {"space units": ["microns"] * 3, "space origin": [1000.0, 0, 0]}
    nrrd.write(str(tmp_path / "v.nrrd"), volume.astype(">u2"), header, index_order="C")
    scan = load(tmp_path / "v.nrrd")
    assert np.array_equal(scan.data, volume) and np.allclose(scan.position([1, 1, 1]), [1.001, 0.002, 0.003])


def test_nrrd_spacings_without_a_space(tmp_path, volume):
    volume.tofile(tmp_path / "v.raw")
    scan = load(nhdr(tmp_path, "spacings: 1 2 3", 'units: "cm" "cm" "mm"', "data file: v.raw"))
    assert scan.spacing == (3, 20, 10) and not scan.oriented
    for line in ("spacings: nan nan nan", "# none"):
        assert not load(nhdr(tmp_path, line, "data file: v.raw")).calibrated


def test_detached_voxels_in_lists_patterns_and_after_a_header(tmp_path, volume, refused):
    for index, plane in enumerate(volume, 1):
        plane.tofile(tmp_path / f"s{index:02}.raw")
    names = "\n".join(f"s{index:02}.raw" for index in range(1, 7))
    (tmp_path / "after").write_bytes(b"0123456" + volume.tobytes())
    for source in (f"LIST\n{names}", "s%02d.raw 1 6 1"):
        assert np.array_equal(load(nhdr(tmp_path, f"data file: {source}")).data, volume)
        assert np.array_equal(load(mhd(tmp_path, source)).data, volume)
    for skip in (7, -1):
        assert np.array_equal(load(nhdr(tmp_path, f"byte skip: {skip}", "data file: after")).data, volume)
        assert np.array_equal(load(mhd(tmp_path, "after", f"HeaderSize = {skip}")).data, volume)
    refused(mhd(tmp_path, "gone.raw"), "gone.raw does not exist")
    np.tile(volume, 2).tofile(tmp_path / "long")
    refused(mhd(tmp_path, "long"), "more voxels")


def test_metaimage_byte_order_and_wrong_compressed_size(tmp_path, volume):
    volume.astype(">u2").tofile(tmp_path / "v.raw")
    mhd(tmp_path, "v.raw", "ElementByteOrderMSB = True")
    scan = load(tmp_path / "v.raw")
    assert np.array_equal(scan.data, volume) and not scan.calibrated and not scan.oriented
    path = tmp_path / "w.mhd"
    sitk.WriteImage(sitk.GetImageFromArray(volume), path, True)
    path.write_text(re.sub(r"CompressedDataSize = \d+", "CompressedDataSize = 100", path.read_text()))
    assert np.array_equal(load(path).data, volume)


def test_headers_do_not_lead_out_of_the_allowed_folder(tmp_path, volume, refused):
    served = tmp_path / "served"
    served.mkdir()
    volume.tofile(tmp_path / "p1.raw")
    (served / "link.raw").symlink_to(tmp_path / "p1.raw")
    for source in ("../p1.raw", tmp_path / "p1.raw", "link.raw", "LIST\n../p1.raw", "../p%d.raw 1 1 1"):
        for path in (nhdr(served, f"data file: {source}"), mhd(served, source)):
            assert np.array_equal(load(path).data, volume)
            refused(path, "outside", within=served)
    nibabel.Nifti1Pair(volume.T, np.eye(4)).to_filename(tmp_path / "pair.hdr")
    (tmp_path / "pair.hdr").rename(served / "pair.hdr")
    (served / "pair.img").symlink_to(tmp_path / "pair.img")
    for path in (served / "pair.hdr", served / "link.raw", served / "../p1.raw", tmp_path / "absent.nii"):
        refused(path, "outside", within=served)


def test_huge_headers_are_refused(tmp_path, volume, refused):
    header = nibabel.Nifti1Header()
    header.set_data_shape((3000, 3000, 3000))
    (tmp_path / "v.nii").write_bytes(header.binaryblock + bytes(100))
    save(volume, tmp_path / "v.vti")
    for path, sizes, huge in [
        (nhdr(tmp_path, "data file: v.nii"), b"24 20 6", b"3000 3000 3000"),
        (mhd(tmp_path, "v.nii"), b"24 20 6", b"3000 3000 3000"),
        (tmp_path / "v.vti", b"0 23 0 19 0 5", b"0 2999 0 2999 0 2999"),
    ]:
        path.write_bytes(path.read_bytes().replace(sizes, huge))
    with (tmp_path / "v.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<u2", "fortran_order": False, "shape": (3000,) * 3}
        )
    (tmp_path / "v_3000x3000x3000_uint8.raw").write_bytes(b"1")
    for path in tmp_path.iterdir():
        refused(path, "size limit")


def test_raw_takes_its_layout_from_its_name_or_the_caller(tmp_path, volume, refused):
    for name in (
        "a_24x20x6_uint16.RAW",
        "a_0.5x0.5x2.0mm_24x20x6_uint16.raw",
        "a.raw",
        "a.bin",
        "a_24x20x7_uint16.raw",
    ):
        volume.tofile(tmp_path / name)
    assert np.array_equal(load(tmp_path / "a_24x20x6_uint16.RAW").data, volume)
    assert np.array_equal(load(tmp_path / "a_0.5x0.5x2.0mm_24x20x6_uint16.raw").data, volume)
    scan = load(tmp_path / "a.bin", shape=(6, 20, 24), dtype="uint16", spacing=(3, 2, 1))
    assert np.array_equal(scan.data, volume) and scan.spacing == (3, 2, 1) and scan.calibrated
    refused(tmp_path / "a.raw", "shape and dtype")
    refused(tmp_path / "a.raw", "not a type", shape=(6, 20, 24), dtype="wide")
    refused(tmp_path / "a_24x20x7_uint16.raw", "needs 6,720")
    refused(tmp_path / "a_24x20x6_uint16.RAW", "spacing", spacing=(1, 2))


def test_npy_layouts(tmp_path, volume, refused):
    path = tmp_path / "v.npy"
    np.save(path, np.asfortranarray(volume.astype(">f4")))
    data = load(path).data
    assert np.array_equal(data, volume) and data.flags.c_contiguous and data.dtype.isnative
    np.save(path, [volume, volume + 1])
    assert np.array_equal(load(path, time=1).data, volume + 1)
    for unusable, cause in [
        (np.array([{}, {}]), "real numbers"),
        (volume * 1j, "real numbers"),
        (np.arange(5), "dimensions"),
    ]:
        np.save(path, unusable)
        refused(path, cause)


def test_vti_point_and_cell_arrays(tmp_path, volume, refused):
    grid = pyvista.ImageData(dimensions=(25, 21, 7), spacing=(1, 2, 3), origin=(10, 0, 0))
    grid.point_data["heat"] = np.zeros(grid.n_points)
    grid.cell_data["density"] = volume.ravel()
    grid.save(tmp_path / "v.vti")
    assert refused(tmp_path / "v.vti", "heat").choices == {"channel": ["heat", "density"]}
    scan = load(tmp_path / "v.vti", channel="density")
    assert np.array_equal(scan.data, volume) and np.allclose(scan.origin, [-10.5, -1, 1.5])


def test_loading_reports_progress_and_can_be_cancelled(tmp_path, volume):
    def cancel(stage, fraction):
        stages.append(stage)
        if len(stages) == 2:
            raise Cancelled

    stages = []
    save(volume, tmp_path / "v.nrrd")
    with pytest.raises(Cancelled):
        load(tmp_path / "v.nrrd", progress=cancel)
    assert stages[0] == "Reading v.nrrd"


def test_other_things_are_not_scans(tmp_path, refused):
    (tmp_path / "a.txt").write_text("words")
    assert not is_scan_file("a.txt") and not is_scan_file("._a.png")
    refused(tmp_path / "a.txt", "not an image")
    refused(tmp_path / "b.nii", "does not exist")
    refused(tmp_path, "holds no")
