import pickle
import shutil
import zipfile

import imagecodecs
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate

from voxsift.io import ChoiceNeeded, load, save


def item(**tags):
    dataset = Dataset()
    for key, value in tags.items():
        if value is not None:
            setattr(dataset, key, value)
    return dataset


def write(path, pixels, syntax=uid.ExplicitVRLittleEndian, **tags):
    colour = tags.get("SamplesPerPixel") == 3
    rows, columns = pixels.shape[-3:-1] if colour else pixels.shape[-2:]
    usual = {
        "SOPClassUID": uid.CTImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": "1.2.3",
        "SeriesNumber": 3,
        "Modality": "CT",
        "PatientName": "Secret^Name",
        "SeriesDescription": "Secret Name's head",
        "Rows": rows,
        "Columns": columns,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": pixels.itemsize * 8,
        "BitsStored": pixels.itemsize * 8,
        "HighBit": pixels.itemsize * 8 - 1,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
        "PixelSpacing": [0.5, 0.75],
        "PixelData": pixels.tobytes(),
    }
    dataset = item(**usual | tags)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def series(folder, volume, depths=None, lean=0, prefix="", each=lambda index: {}, **tags):
    """Files whose names run against their positions."""
    depths = 2.0 * np.arange(len(volume)) if depths is None else depths
    return [
        write(
            folder / f"{prefix}{99 - index}.dcm",
            plane,
            **{
                "InstanceNumber": index + 1,
                "ImagePositionPatient": [10, 20 + lean * float(depth), 30 + float(depth)],
                "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
            }
            | tags
            | each(index),
        )
        for index, (plane, depth) in enumerate(zip(volume, depths, strict=True))
    ]


def test_slices_are_ordered_by_position_and_placed_in_ras(tmp_path, volume):
    series(tmp_path, volume, each=lambda index: {"InstanceNumber": 7 - index})
    scan = load(tmp_path)
    assert np.array_equal(scan.data, volume)
    assert scan.spacing == (2, 0.5, 0.75)
    assert np.allclose(scan.position([1, 2, 4]), [-13, -21, 32])
    assert scan.oriented and scan.calibrated and not scan.notes


@pytest.mark.parametrize("cosines", [[0, 1, 0, 0, 0, -1], [-1, 0, 0, 0, 1, 0], [0.8, 0.6, 0, 0, 0, -1]])
def test_any_orientation_lands_where_itk_puts_it(tmp_path, volume, cosines):
    normal = np.cross(cosines[:3], cosines[3:])
    place = lambda index: {"ImagePositionPatient": list((5 + 3 * index * normal).round(4))}  # noqa: E731
    files = series(tmp_path, volume, each=place, ImageOrientationPatient=cosines)
    peer = sitk.ReadImage(list(map(str, files)))
    lps = load(tmp_path).position([3, 2, 1]) * [-1, -1, 1]
    assert np.allclose(lps, peer.TransformIndexToPhysicalPoint((1, 2, 3)))


def test_one_file_a_zip_a_disc_and_stray_files_give_the_same_scan(tmp_path, volume):
    folder = tmp_path / "étude 1" / "DICOM"
    files = series(folder, volume)
    shutil.copy(files[2], folder / "copy of 97.DCM")
    (folder / "notes.txt").write_text("notes")
    (folder / "Thumbs.db").write_bytes(b"\x08\0\0\0" + bytes(range(200)))
    (folder / "._99.dcm").write_bytes(b"\0\5\x16\7")
    (folder / "empty").touch()
    save(volume[0], folder / "preview1.png")
    write(folder / "report.dcm", volume[0], PixelData=None, SOPClassUID=uid.BasicTextSRStorage)
    (folder.parent / "DICOMDIR").write_bytes(b"index")
    archive = shutil.make_archive(tmp_path / "study", "zip", folder.parent)
    for path in (folder, folder.parent, folder.parent / "DICOMDIR", files[3], archive):
        assert np.array_equal(load(path).data, volume)


def test_files_without_a_preamble_are_read(tmp_path, volume):
    for path in series(tmp_path, volume, syntax=uid.ImplicitVRLittleEndian):
        dataset = pydicom.dcmread(path)
        dataset.preamble, dataset.file_meta = None, FileMetaDataset()
        dataset.save_as(path, implicit_vr=True, little_endian=True)
    assert np.array_equal(load(tmp_path).data, volume)


@pytest.mark.parametrize(
    ("slopes", "intercept", "dtype"),
    [([1] * 6, -1024, "i2"), ([1, 2, 3, 20, 5, 6], -1024, "i4"), ([0.5, 1, 2, 1, 1, 1], 0, "f4")],
)
def test_rescale_may_differ_for_each_slice(tmp_path, volume, slopes, intercept, dtype):
    series(tmp_path, volume, each=lambda index: {"RescaleSlope": slopes[index]}, RescaleIntercept=intercept)
    data = load(tmp_path).data
    assert data.dtype == dtype
    assert np.array_equal(data, volume * np.reshape(slopes, (6, 1, 1)) + intercept)


def test_enhanced_frames_have_their_own_rescale_and_position(tmp_path, volume):
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, -3 * index])],
            PixelValueTransformationSequence=[item(RescaleSlope=index + 1, RescaleIntercept=-index)],
        )
        for index in range(6)
    ]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
        PixelMeasuresSequence=[item(PixelSpacing=[0.2, 0.3])],
    )
    groups = {"PerFrameFunctionalGroupsSequence": frames, "SharedFunctionalGroupsSequence": [shared]}
    scan = load(write(tmp_path / "e.dcm", volume, NumberOfFrames=6, PixelSpacing=None, **groups))
    index = np.arange(6)[:, None, None]
    assert np.array_equal(scan.data[::-1], volume * (index + 1) - index)
    assert np.allclose(scan.spacing, (3, 0.2, 0.3)) and scan.origin[2] == -15


def test_dose_grids_have_offsets_and_scaling(tmp_path, volume):
    geometry = {"ImagePositionPatient": [0, 0, 5], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
    dose = {"GridFrameOffsetVector": [0, 3, 6, 9, 12, 15], "DoseGridScaling": 0.25}
    scan = load(write(tmp_path / "d.dcm", volume, NumberOfFrames=6, **geometry, **dose))
    assert scan.spacing[0] == 3 and np.array_equal(scan.data, volume / 4)


def test_monochrome1_is_bright_where_a_viewer_shows_it_bright(tmp_path, volume):
    tags = {"PhotometricInterpretation": "MONOCHROME1", "BitsStored": 12, "HighBit": 11}
    scan = load(write(tmp_path / "m.dcm", volume[0], **tags))
    assert np.array_equal(scan.data, 4095 - volume[0]) and "MONOCHROME1" in scan.notes[0]


def test_mammographic_views_are_not_stacked(tmp_path, volume):
    for index, view in enumerate(["CC", "MLO"]):
        tags = {
            "Modality": "MG",
            "ViewPosition": view,
            "PixelSpacing": None,
            "ImagerPixelSpacing": [0.1, 0.1],
        }
        write(tmp_path / f"{view}.dcm", volume[index], InstanceNumber=index, **tags)
    with pytest.raises(ChoiceNeeded, match=r"MG CC.*MG MLO"):
        load(tmp_path)
    scan = load(tmp_path / "MLO.dcm")
    assert np.array_equal(scan.data, volume[1]) and scan.spacing == (0.1, 0.1)


def test_several_series_are_offered_without_patient_details(tmp_path, volume, refused):
    series(tmp_path, volume)
    other = series(tmp_path, volume[:3] + 1, prefix="b", SeriesInstanceUID="1.2.4", SeriesNumber=4)
    error = pickle.loads(pickle.dumps(refused(tmp_path, "2 series")))
    assert list(error.choices) == ["series"] and "Secret" not in str(error)
    assert np.array_equal(load(tmp_path, series=1).data, volume[:3] + 1)
    assert np.array_equal(load(other[0]).data, volume[:3] + 1)
    refused(tmp_path, "no series 2", series=2)


def test_a_localizer_inside_a_series_is_not_a_slice(tmp_path, volume):
    series(tmp_path, volume)
    series(tmp_path, volume[:1], prefix="scout", ImageOrientationPatient=[1, 0, 0, 0, 0, -1])
    assert np.array_equal(load(tmp_path, series=0).data, volume)


def test_repeated_positions_are_time_points(tmp_path, volume, refused):
    series(tmp_path, volume, prefix="z", AcquisitionNumber=1)
    later = series(tmp_path, volume + 1, prefix="a", AcquisitionNumber=2)
    assert len(refused(tmp_path, "2 time points").choices["time"]) == 2
    assert np.array_equal(load(tmp_path, time=1).data, volume + 1)
    later[2].unlink()
    refused(tmp_path, "repeated", time=0)


def test_cine_frames_are_time_points(tmp_path, volume, refused):
    path = write(tmp_path / "c.dcm", volume, NumberOfFrames=6, FrameTime=40, Modality="XA")
    refused(path, "6 time points")
    assert np.array_equal(load(path, time=4).data, volume[4])


@pytest.mark.parametrize(
    "depths", [[0, 4, 6, 8, 10, 12], [0, 2, 4, 8, 12, 14], [0, 2, 4, 6, 8, 12], [0, 2, 6]]
)
def test_a_missing_slice_is_refused_even_if_the_rest_are_renumbered(tmp_path, volume, depths, refused):
    series(tmp_path, volume[: len(depths)], depths)
    refused(tmp_path, "slice is missing")


def test_alternate_missing_slices_are_not_taken_for_a_change_of_protocol(tmp_path, refused):
    files = series(tmp_path, np.zeros((12, 4, 4), "u2"))
    for index in (4, 6, 8):
        files[index].unlink()
    refused(tmp_path, "slice is missing")


def test_slices_without_positions_go_by_number(tmp_path, volume, refused):
    files = series(tmp_path, volume, ImagePositionPatient=None, SliceThickness=2)
    scan = load(tmp_path)
    assert np.array_equal(scan.data, volume) and not scan.oriented
    files[2].unlink()
    refused(tmp_path, "slice is missing")


@pytest.mark.parametrize("keep", [140, 300, 420, 600, -10])
def test_a_truncated_last_slice_is_not_left_out_silently(tmp_path, volume, keep, refused):
    last = series(tmp_path, volume)[-1]
    last.write_bytes(last.read_bytes()[:keep])
    refused(tmp_path, "truncated")


def test_a_whole_file_without_pixels_is_skipped(tmp_path, volume):
    series(tmp_path, volume)
    write(tmp_path / "header.dcm", volume[0], PixelData=None)
    series(tmp_path, volume[:1], prefix="stripped", PixelData=None)
    scan = load(tmp_path)
    assert np.array_equal(scan.data, volume) and "header.dcm" in scan.notes[0]


def test_only_an_exact_copy_counts_as_a_copy(tmp_path, volume, refused):
    for prefix, offset in [("a", 0), ("b", 1)]:
        series(tmp_path, volume + offset, prefix=prefix, SOPInstanceUID="1.2.9")
    refused(tmp_path, "2 time points")


def test_an_empty_last_slice_is_mentioned(tmp_path, volume):
    series(tmp_path, volume)[-1].write_bytes(b"")
    assert "94.dcm" in load(tmp_path).notes[0]


@pytest.mark.parametrize(
    ("depths", "lean"),
    [(range(0, 16, 2), 0.3), ([0, 1, 2, 3, 4, 7, 10, 13], 0), ([0, 1, 2, 3, 4, 7, 10, 13], -0.2)],
)
def test_tilt_and_uneven_gaps_are_resampled_to_their_true_places(tmp_path, depths, lean):
    z, y, x = np.meshgrid(depths, 0.5 * np.arange(30), 0.75 * np.arange(10), indexing="ij")
    field = 100 * z + 60 * (y + lean * z) + 20 * x + 1000
    series(tmp_path, field.round().astype("i2"), depths, lean)
    scan = load(tmp_path)
    assert np.allclose(scan.axes @ scan.axes.T, np.eye(3)) and "resampled" in scan.notes[0]
    lps = scan.position(np.moveaxis(np.indices(scan.shape), 0, -1)) * [-1, -1, 1] - [10, 20, 30]
    row = lps[..., 1] - lean * lps[..., 2]
    inside = (row >= 0.5) & (row <= 14)
    assert inside.mean() > 0.6
    assert np.abs(scan.data - (lps @ [20, 60, 100] + 1000))[inside].max() <= 1.5


def test_rounded_positions_are_a_regular_grid(tmp_path, volume):
    series(tmp_path, volume, (0.625 * np.arange(6)).round(2))
    assert np.array_equal(load(tmp_path).data, volume)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (
            uid.JPEGLosslessSV1,
            lambda plane: imagecodecs.jpeg8_encode(plane.view("u2"), lossless=True, bitspersample=16),
        ),
        (uid.JPEGLossless, lambda plane: imagecodecs.ljpeg_encode(plane.view("u2"), bitspersample=16)),
        (uid.JPEGLSLossless, lambda plane: imagecodecs.jpegls_encode(plane.view("u2"))),
        (
            uid.JPEG2000Lossless,
            lambda plane: imagecodecs.jpeg2k_encode(plane, codecformat="j2k", reversible=True),
        ),
    ],
)
def test_compressed_pixels_are_exact_or_refused(tmp_path, volume, syntax, encode, signed, refused):
    plane = volume[0].astype("i2") - 1000 if signed else volume[0]
    stream = bytes(encode(plane))
    assert np.array_equal(
        load(write(tmp_path / "c", plane, syntax, PixelData=encapsulate([stream]))).data, plane
    )
    refused(write(tmp_path / "c", plane, syntax, PixelData=encapsulate([stream[:-200]])), "damaged")


def test_rle_and_deflate_are_read(tmp_path, volume):
    path = write(tmp_path / "c.dcm", volume, uid.DeflatedExplicitVRLittleEndian, NumberOfFrames=6)
    assert np.array_equal(load(path).data, volume)
    dataset = pydicom.dcmread(write(path, volume, NumberOfFrames=6))
    dataset.compress(uid.RLELossless)
    dataset.save_as(path)
    assert np.array_equal(load(path).data, volume)


def test_colour_is_luma(tmp_path):
    tags = {"SamplesPerPixel": 3, "PhotometricInterpretation": "RGB", "PlanarConfiguration": 0}
    path = write(tmp_path / "c.dcm", np.full((4, 6, 3), (200, 100, 0), "u1"), **tags)
    assert (load(path).data == 118).all() and (load(path, channel="green").data == 100).all()


def test_unusable_files_name_their_cause(tmp_path, volume, refused):
    path = tmp_path / "a.dcm"
    refused(write(path, volume[0], Rows=60000, Columns=60000), "size limit")
    refused(write(path, volume[0], ImageType=["ORIGINAL", "MOSAIC"]), "mosaic")
    refused(write(path, volume[0], PixelData=None, SOPClassUID=uid.RTPlanStorage), "no pixels")
    refused(write(path, volume[0], uid.MPEG2MPML, PixelData=encapsulate([b"film"])), "MPEG")


def test_no_patient_detail_is_written(tmp_path, volume):
    series(tmp_path / "Secret Name", volume)
    scan = load(tmp_path / "Secret Name")
    for suffix in (".nii", ".nrrd", ".mha", ".tif", ".vti"):
        save(scan, tmp_path / f"out{suffix}")
        assert b"Secret" not in (tmp_path / f"out{suffix}").read_bytes()


def test_links_do_not_lead_out_of_the_allowed_folder(tmp_path, volume, refused):
    served = tmp_path / "served"
    files = series(served, volume)
    files[-1].rename(tmp_path / "private.dcm")
    files[-1].symlink_to(tmp_path / "private.dcm")
    assert np.array_equal(load(served).data, volume)
    refused(served, "outside", within=served)
    assert np.array_equal(load(files[0], within=served).data, volume[:-1])


def test_zip_members_stay_in_their_temporary_folder(tmp_path, volume, monkeypatch):
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temp"))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for path in series(tmp_path / "series", volume):
            archive.writestr(f"../{path.name}", path.read_bytes())
    assert np.array_equal(load(tmp_path / "a.zip").data, volume)
    assert not list((tmp_path / "temp").iterdir())
