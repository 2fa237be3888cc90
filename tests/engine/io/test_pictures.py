"""Pictures, TIFF, and folders and zips of them."""

import shutil
import zipfile

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from voxsift.io import folders, load, save


@pytest.fixture
def grey(volume):
    return (volume[0] // 16).astype("u1")


@pytest.fixture
def colours(volume):
    return np.moveaxis(volume[:3] // 16, 0, -1).astype("u1").copy()


@pytest.mark.parametrize("kind", ["PNG", "BMP", "PPM", "TIFF", "GIF"])
@pytest.mark.parametrize("name", ["é 1.JPG", "a.tif", "a.dcm", "a"])
def test_content_decides_a_pictures_format(tmp_path, grey, kind, name):
    Image.fromarray(grey).save(tmp_path / name, kind)
    scan = load(tmp_path / name)
    assert np.array_equal(scan.data, grey) and not scan.calibrated and not scan.notes


@pytest.mark.parametrize("suffix", [".png", ".pgm", ".tif", ".jp2"])
def test_sixteen_bits_are_kept(tmp_path, volume, suffix):
    Image.fromarray(volume[0]).save(tmp_path / f"a{suffix}")
    data = load(tmp_path / f"a{suffix}").data
    assert data.dtype == "u2" and np.array_equal(data, volume[0])


def test_sixteen_bit_colour_is_kept(tmp_path, volume):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.moveaxis(volume[:3], 0, -1).copy()))
    assert np.array_equal(load(tmp_path / "a.png", channel="blue").data, volume[2])


def test_a_pgm_is_not_stretched(tmp_path, volume):
    text = " ".join(map(str, volume[0].ravel())).encode()
    for content in (
        b"P5\n# a remark\n24 20\n4095\n" + volume[0].astype(">u2").tobytes(),
        b"P2 24 20 4095 " + text,
    ):
        (tmp_path / "a.pgm").write_bytes(content)
        assert np.array_equal(load(tmp_path / "a.pgm").data, volume[0])


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "LA", "1"])
def test_colour_is_luma_as_pillow_computes_it(tmp_path, colours, mode, suffix):
    picture = Image.fromarray(colours).convert(mode)
    picture.save(tmp_path / f"a{suffix}")
    data = load(tmp_path / f"a{suffix}").data * (255 if mode == "1" else 1)
    assert np.abs(data - np.array(picture.convert("L"), int)).max() <= 1


def test_a_colour_channel_can_be_named(tmp_path, colours, refused):
    Image.fromarray(colours).save(tmp_path / "a.png")
    assert "luma" in load(tmp_path / "a.png").notes[0]
    for channel in ("green", "Green", 1, "1"):
        assert np.array_equal(load(tmp_path / "a.png", channel=channel).data, colours[..., 1])
    refused(tmp_path / "a.png", "no channel purple", channel="purple")


def test_black_ink_on_a_transparent_page(tmp_path, grey):
    ink = np.zeros((*grey.shape, 4), "u1")
    ink[..., 3] = (grey > 128) * 255
    Image.fromarray(ink).save(tmp_path / "a.png")
    assert np.array_equal(load(tmp_path / "a.png").data, 255 - ink[..., 3])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(tmp_path, grey, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(grey).save(tmp_path / "a.jpg", exif=exif)
    with Image.open(tmp_path / "a.jpg") as picture:
        tifffile.imwrite(tmp_path / "a.tif", np.array(picture), extratags=[(274, "H", 1, orientation)])
        shown = ImageOps.exif_transpose(picture)
    assert np.array_equal(load(tmp_path / "a.jpg").data, shown)
    assert np.array_equal(load(tmp_path / "a.tif").data, shown)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".pgm", ".tif"])
def test_a_truncated_picture_is_refused(tmp_path, grey, suffix, refused):
    path = tmp_path / f"a{suffix}"
    Image.fromarray(grey).save(path)
    path.write_bytes(path.read_bytes()[:-100])
    refused(path, "truncated")


def test_a_huge_picture_is_refused(tmp_path, refused):
    (tmp_path / "a.pgm").write_bytes(b"P5 90000 90000 255 123")
    refused(tmp_path / "a.pgm", "size limit")
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8), "u1"), metadata=None, compression="zlib")
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[tag].overwrite(90000)
    refused(tmp_path / "a.tif", "size limit")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metadata": None},
        {"compression": "lzw"},
        {"bigtiff": True},
        {"tile": (16, 16)},
        {"byteorder": ">"},
    ],
)
def test_an_unlabelled_stack_is_a_volume_without_spacing(tmp_path, volume, options):
    tifffile.imwrite(tmp_path / "a.tif", volume, **options)
    scan = load(tmp_path / "a.tif")
    assert np.array_equal(scan.data, volume) and not scan.calibrated


def test_stacks_written_page_by_page_or_as_planes(tmp_path, volume):
    for plane in volume:
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True)
    assert np.array_equal(load(tmp_path / "a.tif").data, volume)
    tifffile.imwrite(tmp_path / "b.tif", volume[:3], photometric="rgb", planarconfig="separate")
    assert np.array_equal(load(tmp_path / "b.tif").data, volume[:3])


@pytest.mark.parametrize(
    "options", [{"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True}, {"metadata": None}]
)
def test_a_truncated_stack_is_not_a_shorter_one(tmp_path, volume, options, refused):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, volume, **{"metadata": {"axes": "ZYX"}} | options)
    assert np.array_equal(load(path).data, volume)
    path.write_bytes(path.read_bytes()[:3500])
    refused(path, "truncated")


@pytest.mark.parametrize(
    ("unit", "length"), [("um", 1e-3), ("\\u00B5m", 1e-3), ("micron", 1e-3), ("nm", 1e-6), ("mm", 1)]
)
def test_imagej_spacing(tmp_path, volume, unit, length):
    metadata = {"axes": "ZYX", "unit": unit, "spacing": 3}
    tifffile.imwrite(tmp_path / "a.tif", volume, imagej=True, resolution=(2, 4), metadata=metadata)
    assert np.allclose(np.array(load(tmp_path / "a.tif").spacing) / length, [3, 0.25, 0.5])


def test_ome_spacing_and_channel_names(tmp_path, volume, refused):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm", "PhysicalSizeZ": 3}
    metadata = {"axes": "CZYX", "Channel": {"Name": ["DAPI", "GFP"]}, **sizes}
    tifffile.imwrite(tmp_path / "a.ome.tif", np.stack([volume, volume + 1]), metadata=metadata)
    assert refused(tmp_path / "a.ome.tif", "DAPI").choices == {"channel": ["DAPI", "GFP"]}
    scan = load(tmp_path / "a.ome.tif", channel="GFP")
    assert np.array_equal(scan.data, volume + 1) and np.allclose(scan.spacing, [3e-3, 2.5e-4, 5e-4])


@pytest.mark.parametrize("options", [{"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True}, {}])
def test_channels_and_time_points_are_not_depth(tmp_path, options, refused):
    stack = np.arange(4 * 5 * 2 * 6 * 7, dtype="u2").reshape(4, 5, 2, 6, 7)
    tifffile.imwrite(tmp_path / "a.tif", stack, metadata={"axes": "TZCYX"}, **options)
    assert set(refused(tmp_path / "a.tif", "4 time points.*2 channels").choices) == {"time", "channel"}
    assert np.array_equal(load(tmp_path / "a.tif", time=2, channel=1).data, stack[2, :, 1])


@pytest.mark.parametrize(
    ("resolution", "unit", "spacing"),
    [
        (0, "CENTIMETER", None),
        (1, "NONE", None),
        (1, "INCH", None),
        (72, "INCH", None),
        (254, "INCH", 0.1),
        (200, "CENTIMETER", 0.05),
    ],
)
def test_resolution_tags(tmp_path, grey, resolution, unit, spacing):
    tifffile.imwrite(tmp_path / "a.tif", grey, resolution=(resolution, resolution), resolutionunit=unit)
    scan = load(tmp_path / "a.tif")
    assert scan.calibrated == bool(spacing) and np.allclose(scan.spacing, spacing or 1)


def test_a_stack_with_only_a_pixel_size_is_not_calibrated(tmp_path, volume):
    tifffile.imwrite(tmp_path / "a.tif", volume, resolution=(200, 200), resolutionunit="CENTIMETER")
    scan = load(tmp_path / "a.tif")
    assert not scan.calibrated and "0.05" in scan.notes[0]


def test_miniswhite_is_inverted(tmp_path, grey):
    for data, shown in [(grey, 255 - grey), (grey > 99, grey <= 99)]:
        tifffile.imwrite(tmp_path / "a.tif", data, photometric="miniswhite")
        assert np.array_equal(load(tmp_path / "a.tif").data, shown)


def test_an_imagej_palette_only_tints_the_display(tmp_path, grey):
    palette = np.zeros((3, 256), "u2")
    palette[1] = np.arange(256) * 256
    tifffile.imwrite(tmp_path / "a.tif", grey, imagej=True, colormap=palette)
    assert np.array_equal(load(tmp_path / "a.tif").data, grey)


def test_tiff_series_are_offered(tmp_path, volume, grey, refused):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(volume)
        file.write(grey)
    refused(tmp_path / "a.tif", "2 series")
    assert np.array_equal(load(tmp_path / "a.tif", series=1).data, grey)


def test_an_ome_tiff_in_several_files(tmp_path, volume, refused):
    served = tmp_path / "served"
    served.mkdir()
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{name}">urn:uuid:{z}</UUID></TiffData>'
        for z, name in enumerate(["a.tif", "../b.tif"])
    )
    for z, path in enumerate([served / "a.tif", tmp_path / "b.tif"]):
        xml = (
            f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{z}"><Image ID="Image:0"><Pixels DimensionOrder="XYZCT" Type="uint16" '
            f'SizeX="24" SizeY="20" SizeZ="2" SizeC="1" SizeT="1">{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(path, volume[z], description=xml, metadata=None)
    assert np.array_equal(load(served / "a.tif").data, volume[:2])
    refused(served / "a.tif", "outside", within=served)
    (tmp_path / "b.tif").unlink()
    refused(served / "a.tif", "missing")


@pytest.mark.parametrize("pattern", ["slice {}.png", "run2_z{:03}_c1.TIF", "{}.pgm"])
def test_numbered_pictures_are_stacked_in_numeric_order(tmp_path, volume, pattern, refused):
    folder = tmp_path / "stack"
    folder.mkdir()
    for number, plane in enumerate(volume, 8):
        Image.fromarray(plane).save(folder / pattern.format(number))
    save(volume[0, :5], folder / "overview.png")
    (folder / "log.txt").write_text("log")
    assert np.array_equal(load(folder).data, volume)
    assert np.array_equal(load(shutil.make_archive(folder, "zip", folder)).data, volume)
    Image.fromarray(volume[0, :5]).save(folder / pattern.format(10))
    refused(folder, "must match")
    (folder / pattern.format(10)).unlink()
    refused(folder, "missing between numbers 9 and 11")


def test_two_numberings_are_two_series(tmp_path, volume, refused):
    for z, plane in enumerate(volume[:2]):
        for channel in range(3):
            save(plane + channel, tmp_path / f"z{z}_c{channel}.png")
    refused(tmp_path, "3 series")
    assert np.array_equal(load(tmp_path, series=2).data, volume[:2] + 2)


def test_screenshots_do_not_hide_a_volume(tmp_path, volume, refused):
    for name, data in [("shot1.png", volume[0]), ("shot2.png", volume[1]), ("v.nii", volume)]:
        save(data, tmp_path / name)
    assert refused(tmp_path, "2 series").choices == {"series": ["shot#.png, 2 slices", "v.nii"]}
    assert np.array_equal(load(tmp_path, series=1).data, volume)


def test_an_ome_tiff_whose_description_is_cut_off_is_refused(tmp_path, volume, refused):
    path = tmp_path / "a.ome.tif"
    tifffile.imwrite(path, volume, metadata={"axes": "CYX"})
    path.write_bytes(path.read_bytes()[:-50])
    refused(path, "truncated")


def test_a_linked_picture_does_not_lead_out(tmp_path, volume, refused):
    save(volume[0], tmp_path / "served/1.png")
    save(volume[1], tmp_path / "private.png")
    (tmp_path / "served/2.png").symlink_to(tmp_path / "private.png")
    refused(tmp_path / "served", "outside", within=tmp_path / "served")


def test_a_zip_of_a_header_and_its_voxels(tmp_path, volume, refused):
    save(volume, tmp_path / "in/v.mhd")
    assert np.array_equal(load(shutil.make_archive(tmp_path / "a", "zip", tmp_path / "in")).data, volume)
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr(
            "v.mhd", (tmp_path / "in/v.mhd").read_text().replace("v.zraw", str(tmp_path / "in/v.zraw"))
        )
    refused(tmp_path / "b.zip", "outside")


def test_a_zip_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, refused):
    monkeypatch.setattr(folders, "MAX_UNPACKED", 10**5)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(10**6))
    refused(tmp_path / "a.zip", "size limit")
