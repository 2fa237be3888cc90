"""NIfTI-1, NIfTI-2 and Analyze, as one file or as a header and image pair."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from voxsift.errors import InputError
from voxsift.io.geometry import known, place, stored, unknowns, upright
from voxsift.io.request import Request
from voxsift.io.streams import GZIP, gunzipped, read_voxels, skip, write_voxels
from voxsift.io.values import rescaled
from voxsift.scan import Array, Scan

_MILLIMETRES = {1: 1000.0, 3: 1e-3}  # by unit code; an unset unit means millimetres in practice


def read(path: Path, request: Request) -> Scan:
    """Read a `.nii`, or either file of a pair."""
    with _opened(_partner(path, ".img", ".hdr", request)) as stream:
        header = _header(stream.read(540))
    single = "magic" in header and header["magic"].item().startswith(b"n+")
    sizes = [int(size) for size in header.get_data_shape()]
    x, y, z, times = [*sizes, 1, 1, 1, 1][:4]
    shape = (math.prod(sizes[4:]), times, z, y, x)
    if max(shape[:2]) > 2**16:
        raise InputError(f"{path.name} claims {shape[0] * times:,} frames, which is past the size limit.")
    index = request.index("CTZYX", shape)
    with _opened(path if single else _partner(path, ".hdr", ".img", request)) as stream:
        skip(stream, max(header.get_data_offset(), header.single_vox_offset if single else 0))
        data = read_voxels(stream, shape, header.get_data_dtype(), index)
    if data.dtype.names:
        data = request.grey(data.view("u1").reshape(*data.shape, -1))
    elif data.dtype.kind != "c":
        slope, intercept = header.get_slope_inter()
        data = rescaled(data, slope or 1, intercept or 0)
    return _placed(data, header)


def write(scan: Scan, path: Path) -> None:
    """Write a `.nii` or `.nii.gz` with the scan's place in both of its transforms."""
    import nibabel

    data, _ = stored(scan)
    header = nibabel.Nifti1Header() if max(data.shape) < 2**15 else nibabel.Nifti2Header()
    header.set_data_shape(data.shape[::-1])
    header.set_data_dtype(data.dtype)
    header.set_qform(scan.affine, "scanner")
    header.set_sform(scan.affine, "scanner")
    header.set_xyzt_units("mm")
    header.set_slope_inter(1, 0)
    header["descrip"] = unknowns(scan)
    start = io.BytesIO()
    header.write_to(start)
    with path.open("wb") as file:
        write_voxels(file, data, start.getvalue(), compress=path.suffix.lower() == ".gz")


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        compressed = file.peek(2).startswith(GZIP) and path.suffix.lower() != ".img"
        yield gunzipped(file) if compressed else file


def _partner(path: Path, suffix: str, other: str, request: Request) -> Path:
    """The other file of a pair if `path` ends in `suffix`, or else `path`."""
    start = path.name.lower().rfind(suffix)
    if start < 0 or path.name.lower()[start:] not in (suffix, suffix + ".gz"):
        return path
    endings = [other, other.upper(), other + ".gz", other.upper() + ".GZ"]
    candidates = [path.with_name(path.name[:start] + ending) for ending in endings]
    return request.allow(next(filter(Path.exists, candidates), candidates[0]))


def _header(block: bytes) -> Any:
    import nibabel

    for kind in (nibabel.Nifti2Header, nibabel.Nifti1Header, nibabel.Spm2AnalyzeHeader):
        if kind.may_contain_header(block):
            return kind(block[: kind.sizeof_hdr], check=False)
    raise InputError("The file is not NIfTI, or its header is truncated.")


def _placed(data: Array, header: Any) -> Scan:
    if "magic" not in header:
        return place(data, upright(np.abs(header["pixdim"][3:0:-1])))
    unit = _MILLIMETRES.get(int(header["xyzt_units"]) & 7, 1.0)
    zooms = np.abs(header["pixdim"][1:4].astype(float))
    remark = header["descrip"].item().decode("latin-1")
    if header["sform_code"] > 0:
        affine = header.get_sform()
    elif header["qform_code"] > 0:
        header["pixdim"][:4] = [-1 if header["pixdim"][0] < 0 else 1, *zooms]
        affine = header.get_qform()
    else:
        return place(data, upright(zooms[::-1] * unit))
    steps, origin = affine[:3, 2::-1].T * unit, affine[:3, 3] * unit
    return place(data, steps, origin, **known(remark, calibrated=True, oriented=True))
