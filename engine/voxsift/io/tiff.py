"""TIFF: plain, ImageJ and OME."""

import logging
import math
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from voxsift.errors import InputError
from voxsift.io.geometry import millimetres, place, stored, upright
from voxsift.io.pictures import flattened, turned
from voxsift.io.request import Request
from voxsift.io.values import inverted, rescaled
from voxsift.limits import require_room
from voxsift.scan import Array, Scan

_MINISWHITE, _RGB, _PALETTE, _SEPARATED, _YCBCR = 0, 2, 3, 5, 6
_RESOLUTION_UNITS = {2: 25.4, 3: 10.0, 4: 1.0, 5: 1e-3}
_PLACEHOLDER_DPI = (1, 72, 96)
# Tag 270 is the description, which holds the axes of ImageJ and OME files.
_DAMAGE = re.compile(
    r"is missing|failed to read|invalid page offset|corrupted|TiffTag 270 .*invalid value offset"
)
_OME_TYPES = ("int8", "int16", "int32", "uint8", "uint16", "uint32", "float32", "float64")


def read(path: Path, request: Request) -> Scan:
    """Read one series, time point and channel, with the spacing that ImageJ or OME would show."""
    import tifffile

    with _damage_raised(), tifffile.TiffFile(path) as file:
        images = _ome_images(file, path, request)
        every = [series for series in file.series if not series.keyframe.is_reduced] or file.series
        if not every:
            raise ValueError("it holds no image")
        if _written_page_by_page(every):
            require_room([len(every), *every[0].shape], 2 * every[0].dtype.itemsize, f"Reading {path.name}")
            series, pixels = every[0], None
            data, axes = np.stack([page.asarray() for page in every]), "Z" + series.axes
        else:
            labels = [f"{'×'.join(map(str, series.shape))} {series.dtype}" for series in every]
            chosen = request.choose(series=labels)["series"]
            series, pixels = every[chosen], images[chosen] if len(images) == len(every) else None
            data, axes = _voxels(file, series, pixels, request)
        data = _grey(data, axes, file, series.keyframe, request)
        spacing = _spacing(file, series.keyframe, pixels, data.ndim, request)
        orientation = int(series.keyframe.tags.valueof("Orientation", 1))
    if spacing and orientation > 4:
        spacing[-2:] = spacing[:-3:-1]
    return place(turned(data, orientation, request), upright(spacing) if spacing else None)


def write(scan: Scan, path: Path) -> None:
    """Write a plain picture, an ImageJ stack, or OME for a type that ImageJ lacks or a name in `.ome.tif`."""
    import tifffile

    data = stored(scan)[0].reshape(scan.shape)
    if data.dtype.kind in "iu" and data.itemsize == 8 and np.array_equal(data, data.astype("i4")):
        data = data.astype("i4")  # few viewers read 64-bit integers
    axes = "ZYX"[-scan.ndim :]
    if ".ome." in path.name.lower() and data.dtype.name not in _OME_TYPES:
        raise InputError(f"OME-TIFF cannot hold {data.dtype} values. Save them as .tif or .nrrd.")
    imagej = scan.ndim == 3 and data.dtype in ("u1", "u2", "f4") and ".ome." not in path.name.lower()
    ome = not imagej and (".ome." in path.name.lower() or (scan.ndim == 3 and data.dtype.name in _OME_TYPES))
    metadata: dict[str, Any] = {"axes": axes}
    options: dict[str, Any] = {}
    if scan.calibrated:
        unit = 1 if imagej else 10
        options["resolution"] = (unit / scan.spacing[-1], unit / scan.spacing[-2])
        options["resolutionunit"] = "NONE" if imagej else "CENTIMETER"
        if ome:
            for axis, step in zip(axes, scan.spacing, strict=True):
                metadata |= {f"PhysicalSize{axis}": step * 1000, f"PhysicalSize{axis}Unit": "µm"}
        elif scan.ndim == 3:
            metadata |= {"unit": "mm", "spacing": scan.spacing[0]}
    tifffile.imwrite(
        path, data, photometric="minisblack", imagej=imagej, ome=ome, metadata=metadata, **options
    )


@contextmanager
def _damage_raised() -> Iterator[None]:
    """tifffile logs a broken page list or missing planes, and carries on with fewer slices or zeros."""
    thread, damage = threading.get_ident(), []

    def note(record: logging.LogRecord) -> bool:
        if record.thread != thread:
            return True
        if _DAMAGE.search(record.getMessage()):
            damage.append(record)
        return False

    logger = logging.getLogger("tifffile")
    logger.addFilter(note)
    try:
        yield
    finally:
        logger.removeFilter(note)
    if damage:
        raise ValueError("some of its pages or its description are missing")


def _ome_images(file: Any, path: Path, request: Request) -> list[Any]:
    """The `Pixels` element of each OME image. The other files that they name are checked first."""
    if file.is_micromanager or file.is_ndtiff:  # tifffile opens such a file's neighbours by itself
        for neighbour in path.resolve().parent.iterdir():
            if neighbour.suffix.lower() in (".tif", ".index"):
                request.allow(neighbour)
    if not file.is_ome:
        return []
    root = ElementTree.fromstring(file.ome_metadata)
    for name in {element.get("FileName", "") for element in root.iterfind(".//{*}UUID")}:
        if (other := Path(file.filehandle.dirname, name)).exists():
            request.allow(other)
    images = root.findall("{*}Image/{*}Pixels")
    for pixels in images:
        require_room([int(pixels.get(f"Size{axis}", 1)) for axis in "XYZ"], 1, f"Reading {path.name}")
        require_room([int(pixels.get(f"Size{axis}", 1)) for axis in "CTZ"], 256, f"Reading {path.name}")
    return images


def _written_page_by_page(every: list[Any]) -> bool:
    """A stack that was appended slice by slice has one series for each."""
    kinds = {(series.shape, series.dtype, series.axes, series.kind) for series in every}
    return len(every) > 1 and len(kinds) == 1 and every[0].kind == "shaped" and every[0].axes in ("YX", "YXS")


def _voxels(file: Any, series: Any, pixels: Any, request: Request) -> tuple[Array, str]:
    """The chosen frame, and its axes: Z, Y, X and S for colour."""
    page, shape = series.keyframe, series.shape
    if file.is_imagej and file.imagej_metadata.get("images", 1) > math.prod(shape) // page.size:
        raise EOFError
    if series.is_multifile and any(plane is None for plane in series):
        raise InputError("Some files of this multi-file TIFF are missing.")
    axes = _axes(series, request)
    names = [channel.get("Name") for channel in pixels.iterfind("{*}Channel")] if pixels is not None else []
    named = "C" in axes and len(names) == shape[axes.index("C")] and all(names)
    index = request.index(axes, shape, names if named else ())
    kept = "".join(axis for axis in axes if axis not in "TC")
    outer = len(shape) - len(page.shape)
    pages = np.arange(len(series)).reshape(shape[:outer]) if math.prod(shape[:outer]) == len(series) else None
    if pages is None or pages[index[:outer]].size == len(series):
        require_room(shape, 2 * series.dtype.itemsize, "Reading the TIFF")
        return series.asarray()[index], kept
    wanted = pages[index[:outer]]
    require_room([wanted.size, page.size], 2 * series.dtype.itemsize, "Reading the TIFF")
    data = file.asarray(key=wanted.ravel().tolist(), series=series).reshape(*wanted.shape, *page.shape)
    return data[(..., *index[outer:])], kept


def _axes(series: Any, request: Request) -> str:
    """Give each axis one of the roles T, C, Z, Y, X and S."""
    axes, page = series.axes, series.keyframe
    samples = series.shape[axes.index("S")] if "S" in axes else 0
    if samples and axes.endswith("SYX") and series.kind == "shaped" and len(axes) == 3:
        # tifffile has long stored any array of 3 or 4 slices as planes of colour.
        request.notes.append(f"The {samples} planes of the TIFF were read as slices.")
        axes = "ZYX"
    elif (
        samples
        and page.photometric not in (_RGB, _YCBCR, _SEPARATED)
        and page.extrasamples not in [(1,), (2,)]
    ):
        axes = axes.replace("S", "Q" if "C" in axes else "C")
    for position in reversed(range(len(axes))):
        if axes[position] not in "TCZYXS":
            free = [role for role in ("CTZ" if axes[position] == "E" else "ZTC") if role not in axes]
            if not free:
                raise InputError(
                    f"The TIFF has more dimensions ({series.axes}) than space, time and channel."
                )
            axes = axes[:position] + free[0] + axes[position + 1 :]
    return axes


def _grey(data: Array, axes: str, file: Any, page: Any, request: Request) -> Array:
    data = data.transpose([axes.index(axis) for axis in "ZYXS" if axis in axes])
    imagej = file.imagej_metadata or {}
    if page.photometric == _PALETTE and not imagej and not file.is_lsm:  # theirs only tints the display
        palette = page.colormap.T
        data, axes = (palette >> 8 if palette.max() > 255 else palette).astype("u1")[data.astype("u2")], "S"
    if page.photometric == _SEPARATED and "S" in axes:
        light = inverted(data, page.bitspersample)
        data = (light[..., :3] * (light[..., 3:4] / (2**page.bitspersample - 1))).round().astype(data.dtype)
    if page.photometric == _YCBCR and page.compression not in (6, 7) and "S" in axes:
        return data[..., 0]
    if "S" in axes:
        data = flattened(data, request)
    if page.photometric == _MINISWHITE:
        request.notes.append("The TIFF stores white as 0, so it was inverted to look as a viewer shows it.")
        data = inverted(data, page.bitspersample)
    if imagej.get("cf") == 0 and "c0" in imagej:  # ImageJ's straight-line calibration, as for signed voxels
        data = rescaled(np.ascontiguousarray(data), imagej.get("c1", 1), imagej["c0"])
    return data


def _spacing(file: Any, page: Any, pixels: Any, ndim: int, request: Request) -> list[float] | None:
    """Millimetres along each axis, if the file states them all."""
    sizes = []
    for name in ("YResolution", "XResolution"):
        count, length = page.tags.valueof(name, (0, 1))
        sizes.append(length / count if count else 0.0)
    stack = file.imagej_metadata or (file.shaped_metadata or [{}])[0]
    unit = _RESOLUTION_UNITS.get(int(page.resolutionunit), 0.0)
    if pixels is not None and pixels.get("PhysicalSizeX"):
        steps = [
            float(pixels.get(f"PhysicalSize{axis}", 0))
            * (millimetres(pixels.get(f"PhysicalSize{axis}Unit", "µm")) or 0)
            for axis in "ZYX"
        ]
    elif "unit" in stack:
        depth, height, width = (
            millimetres(str(stack.get(f"{a}unit", stack["unit"]))) or 0 for a in ("z", "y", "")
        )
        # ImageJ leaves out a slice spacing of one unit.
        steps = [
            abs(float(stack.get("spacing", 1))) * depth,
            sizes[0] * (unit or height),
            sizes[1] * (unit or width),
        ]
        if "ResolutionUnit" not in page.tags or file.is_imagej:
            steps[1:] = sizes[0] * height, sizes[1] * width
    elif unit == 25.4 and (
        "ResolutionUnit" not in page.tags or round(1 / (sizes[1] or 1)) in _PLACEHOLDER_DPI
    ):
        return None
    else:
        steps = [0.0, sizes[0] * unit, sizes[1] * unit]
    if ndim == 3 and all(steps[1:]) and not steps[0]:
        request.notes.append(no_depth(steps[1:]))
    return steps[-ndim:] if all(steps[-ndim:]) else None


def no_depth(spacing: Any) -> str:
    """The note for a stack that states its pixel size only."""
    return (
        f"Pixels are {spacing[0]:.6g} × {spacing[1]:.6g} mm, but the distance between slices is not stated. "
        "Set the spacing to measure in millimetres."
    )
