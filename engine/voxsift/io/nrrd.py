"""NRRD, with its voxels attached or in other files.

pynrrd reads the header. The voxels are read here, because pynrrd inflates without a bound, opens any
file that a header names, and accepts a stream whose checksum is cut off.
"""

import bz2
import io
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from voxsift.errors import InputError
from voxsift.io.atomic import companion
from voxsift.io.geometry import LPS, known, millimetres, place, stored, unknowns, upright
from voxsift.io.request import Request
from voxsift.io.streams import data_files, gunzipped, read_parts, read_voxels, skip, write_voxels
from voxsift.limits import require_room
from voxsift.scan import Array, Scan

_TO_RAS = {"ras": (1, 1, 1), "las": (-1, 1, 1), "lps": (-1, -1, 1)}
_SPATIAL_KINDS = ("domain", "space", "???", "none")
_COLOUR_KINDS = ("rgb-color", "rgba-color", "3-color", "4-color")


def read(path: Path, request: Request) -> Scan:
    """Read a `.nrrd` or `.nhdr`."""
    with path.open("rb") as file:
        header, names = _header(file)
        shape = [int(size) for size in header["sizes"][::-1]]
        dtype = _dtype(header)
        require_room(shape, 2 * dtype.itemsize, f"Reading {path.name}")
        axes = _axes(header, shape)
        index = request.index(axes, shape)

        def read_part(file: IO[bytes], shape: Sequence[int]) -> Array:
            return _voxels(file, shape, dtype, header)

        if names:
            data = read_parts(data_files(path, names, shape[0], request), shape, read_part)
        else:
            data = read_part(file, shape)
    data = data[index]
    if "S" in axes:
        data = request.grey(np.moveaxis(data, axes.replace("T", "").replace("C", "").index("S"), -1))
    return _placed(data, header, [axis for axis, role in enumerate(axes[::-1]) if role == "X"], request)


def write(scan: Scan, path: Path) -> None:
    """Write a compressed `.nrrd`, or a `.nhdr` and its `.raw.gz`."""
    import nrrd

    data, steps = stored(scan)
    kind = {"f4": "float", "f8": "double"}.get(data.dtype.str[1:], data.dtype.name)
    lines = [
        "NRRD0004",
        f"type: {kind}",
        f"dimension: {data.ndim}",
        "space: left-posterior-superior" if data.ndim == 3 else "space dimension: 2",
        f"sizes: {nrrd.format_number_list(np.array(data.shape[::-1]))}",
        f"space directions: {nrrd.format_matrix(steps)}",
        f"space origin: {nrrd.format_vector((scan.origin * LPS + 0.0)[: data.ndim])}",
        "kinds:" + " domain" * data.ndim,
        "endian: little",
        "encoding: gzip",
        f"content: {unknowns(scan)}",
    ]
    target = companion(path)
    if target:
        lines.append(f"data file: {target.name}")
    path.write_bytes("\n".join([*lines, "", ""]).encode())
    with (target or path).open("ab") as file:
        write_voxels(file, data, compress=True)


def _header(file: IO[bytes]) -> tuple[dict[str, Any], list[str]]:
    """The fields, and the names of the data files. `file` is left at its voxels."""
    import nrrd

    lines = []
    while line := file.readline(2**20).decode(errors="replace").strip():
        lines.append(line)
    fields = [line for line in lines if ":=" not in line]  # keys of other programs may repeat or hold colons
    listed = next(
        (n + 1 for n, line in enumerate(fields) if line.replace(" ", "").startswith("datafile:LIST")), 0
    )
    header = nrrd.read_header(fields[:listed] if listed else fields)
    header = {key.replace(" ", ""): value for key, value in header.items()}
    if missing := {"sizes", "type", "encoding"} - set(header):
        raise ValueError(f"its header lacks {' and '.join(sorted(missing))}")
    return header, fields[listed:] if listed else [header["datafile"]] if "datafile" in header else []


def _dtype(header: dict[str, Any]) -> np.dtype:
    import nrrd

    # pynrrd knows the many spellings of each type, and tells them only by reading a voxel.
    voxel = {"dimension": 1, "sizes": np.array([1]), "encoding": "ascii", "type": header["type"]}
    with tempfile.TemporaryFile() as file:
        file.write(b"0")
        file.seek(0)
        dtype = nrrd.read_data(voxel, file).dtype
    if dtype.itemsize == 1 or header["encoding"].lower() in ("ascii", "text", "txt"):
        return dtype
    return dtype.newbyteorder({"little": "<", "big": ">"}[header["endian"]])


def _voxels(file: IO[bytes], shape: Sequence[int], dtype: np.dtype, header: dict[str, Any]) -> Array:
    for _ in range(header.get("lineskip", 0)):
        if not file.readline():
            raise EOFError
    encoding = header["encoding"].lower()
    if encoding in ("ascii", "text", "txt"):
        return np.array(file.read().replace(b",", b" ").split()).astype(dtype).reshape(shape)
    if encoding in ("gzip", "gz"):
        file = gunzipped(file)
    elif encoding in ("bzip2", "bz2"):
        file = bz2.BZ2File(file)  # type: ignore[assignment]
    elif encoding != "raw":
        raise InputError(f"The NRRD encoding {encoding} is not supported. Save the file as raw or gzip.")
    if header.get("byteskip", 0) < 0:
        file.seek(-math.prod(shape) * dtype.itemsize, io.SEEK_END)
    skip(file, header.get("byteskip", 0))
    return read_voxels(file, shape, dtype)


def _axes(header: dict[str, Any], shape: list[int]) -> str:
    """The role of each array axis: X for space, T for time, C for channels and S for colour."""
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(shape))]
    directions = _directions(header)
    roles = ""
    for axis, kind in enumerate(kinds):
        size = shape[-1 - axis]
        if kind in _COLOUR_KINDS or (
            axis == 0 and kind == "vector" and size == 3 and "char" in header["type"]
        ):
            roles += "S"
        elif (
            kind in _SPATIAL_KINDS
            and roles.count("X") < 3
            and (not directions or directions[axis] is not None)
        ):
            roles += "X"
        else:
            roles += (
                "T" if kind == "time" or "C" in roles or (axis and kind in (*_SPATIAL_KINDS, "list")) else "C"
            )
    if len(roles) != len(shape) or max(map(roles.count, "TCS")) > 1 or roles.count("X") < 2:
        raise InputError(f"NRRD axes of kinds {' '.join(kinds)} and sizes {shape[::-1]} are not an image.")
    return roles[::-1]


def _directions(header: dict[str, Any]) -> list[Any]:
    rows = header.get("spacedirections", [])
    return [None if row is None or np.isnan(row).all() else row for row in rows]


def _placed(data: Array, header: dict[str, Any], spatial: list[int], request: Request) -> Scan:
    """`spatial` counts axes as the header does, fastest first."""
    directions = _directions(header)
    if not directions and "spacings" not in header:
        return place(data)
    if directions:
        units = header.get("spaceunits", ["mm"] * 3)[:3]
    else:
        units = [header.get("units", ["mm"] * len(header["sizes"]))[axis] for axis in spatial]
    lengths = [millimetres(unit or "mm") for unit in units]
    calibrated = None not in lengths
    if not calibrated:
        request.notes.append(f"The unit “{units[lengths.index(None)]}” is not a known length.")
    scale = np.array([length or 1.0 for length in lengths])
    if not directions:
        return place(data, upright((header["spacings"][spatial] * scale)[::-1]), calibrated=calibrated)
    words = header.get("space", "").lower().removesuffix("-time").split("-")
    space = words[0][:3] if len(words) == 1 else "".join(word[0] for word in words)
    to_ras = np.array(_TO_RAS.get(space, LPS)) * np.resize(scale, 3)
    points = np.array(
        [header.get("spaceorigin", 0 * directions[spatial[0]]), *(directions[a] for a in spatial)]
    )
    points = np.pad(points, [(0, 0), (0, 1)])[:, :3] * to_ras
    flags = known(header.get("content", ""), calibrated=calibrated, oriented=space in _TO_RAS)
    return place(data, points[:0:-1], np.nan_to_num(points[0]), **flags)
