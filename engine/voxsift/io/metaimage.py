"""MetaImage: `.mha`, or `.mhd` with its voxels in other files.

The header is lines of `key = value`. They are read here, because ITK and VTK return voxels after a failed
decompression and open any file that a header names.
"""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import numpy as np

from voxsift.errors import InputError
from voxsift.io.atomic import companion
from voxsift.io.geometry import LPS, known, place, stored, unknowns
from voxsift.io.request import Request
from voxsift.io.streams import data_files, inflated, read_parts, read_voxels, skip
from voxsift.limits import require_room
from voxsift.scan import Array, Scan

_TYPES = {
    "CHAR": "i1", "UCHAR": "u1", "SHORT": "i2", "USHORT": "u2", "INT": "i4", "UINT": "u4", "LONG": "i4",
    "ULONG": "u4", "LONG_LONG": "i8", "ULONG_LONG": "u8", "FLOAT": "f4", "DOUBLE": "f8",
}  # fmt: skip


def read(path: Path, request: Request) -> Scan:
    """Read a `.mha` or `.mhd`. A wrong `CompressedDataSize` does no harm: the stream marks its own end."""
    with path.open("rb") as file:
        header = _header(file)
        sizes = [int(size) for size in header["DimSize"].split()]
        samples = int(header.get("ElementNumberOfChannels", 1))
        if len(sizes) not in (2, 3, 4):
            raise InputError(f"An image has 2 or 3 dimensions and perhaps time, not {len(sizes)}.")
        big = _is_true(header, "BinaryDataByteOrderMSB") or _is_true(header, "ElementByteOrderMSB")
        kind = _TYPES[header["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")]
        dtype = np.dtype(kind).newbyteorder(">" if big else "<")
        shape = [*sizes[::-1], samples]
        require_room(shape, 3 * dtype.itemsize, f"Reading {path.name}")
        colour = samples in (3, 4) and kind == "u1"
        index = request.index("TZYX"[-len(sizes) :] + ("S" if colour else "C"), shape)

        def read_part(file: IO[bytes], shape: Sequence[int]) -> Array:
            return _voxels(file, shape, dtype, header)

        source = header["ElementDataFile"]
        if source.upper() == "LOCAL":
            data = read_part(file, shape)
        else:
            listed = source.split()[0] == "LIST"
            names = [line.decode().strip() for line in file if line.strip()] if listed else [source]
            data = read_parts(data_files(path, names, shape[0], request), shape, read_part)
    return _placed(request.grey(data[index]) if colour else data[index], header, len(sizes))


def write(scan: Scan, path: Path) -> None:
    """Write a compressed `.mha`, or a `.mhd` and its `.zraw`."""
    from isal import isal_zlib

    data, steps = stored(scan)
    spacing = np.linalg.norm(steps, axis=1)
    packed = isal_zlib.compress(data.reshape(-1).view("u1").data, 1)
    target = companion(path)
    header = {
        "Comment": [unknowns(scan)],
        "ObjectType": ["Image"],
        "NDims": [data.ndim],
        "BinaryData": [True],
        "BinaryDataByteOrderMSB": [False],
        "CompressedData": [True],
        "CompressedDataSize": [len(packed)],
        "TransformMatrix": (steps / spacing[:, None]).ravel(),
        "Offset": (scan.origin * LPS + 0.0)[: data.ndim],
        "ElementSpacing": spacing,
        "DimSize": data.shape[::-1],
        "ElementType": [next(f"MET_{name}" for name, kind in _TYPES.items() if kind == data.dtype.str[1:])],
        "ElementDataFile": [target.name if target else "LOCAL"],
    }
    path.write_bytes(
        "".join(f"{key} = {' '.join(map(str, value))}\n" for key, value in header.items()).encode()
    )
    with (target or path).open("ab") as file:
        file.write(packed)


def _header(file: IO[bytes]) -> dict[str, str]:
    header: dict[str, str] = {}
    while "ElementDataFile" not in header:
        line = file.readline(2**20).decode("utf-8-sig", errors="replace")
        key, equals, value = line.partition("=")
        if not line or (key.strip() and not equals and not header):
            raise ValueError("it has no whole MetaImage header")
        header[key.strip()] = value.strip()
    return header


def _is_true(header: dict[str, str], key: str) -> bool:
    return header.get(key, "").lower() in ("true", "1")


def _voxels(file: IO[bytes], shape: Sequence[int], dtype: np.dtype, header: dict[str, str]) -> Array:
    if "BinaryData" in header and not _is_true(header, "BinaryData"):
        return np.array(file.read().split()).astype(dtype).reshape(shape)
    size, start = math.prod(shape) * dtype.itemsize, int(header.get("HeaderSize", 0))
    skip(file, start)
    if _is_true(header, "CompressedData"):
        file = inflated(file, size)
    elif start < 0:
        file.seek(-size, io.SEEK_END)
    return read_voxels(file, shape, dtype)


def _placed(data: Array, header: dict[str, str], dimensions: int) -> Scan:
    def numbers(*keys: str) -> Array | None:
        return next((np.array(header[key].split(), float) for key in keys if key in header), None)

    spacing = numbers("ElementSpacing", "ElementSize")
    matrix = numbers("TransformMatrix", "Rotation", "Orientation")
    offset = numbers("Offset", "Position", "Origin")
    count = data.ndim
    steps, origin = np.eye(3)[:count], np.zeros(3)
    if matrix is not None:
        steps[:, :count] = matrix.reshape(dimensions, dimensions)[:count, :count]
    if spacing is not None:
        steps *= spacing[:count, None]
    if offset is not None:
        origin[:count] = offset[:count]
    remark = header.get("Comment", "")
    anatomical = "?" not in header.get("AnatomicalOrientation", "?") or remark.startswith("voxsift")
    turned = matrix is not None and (matrix != np.eye(dimensions).ravel()).any()
    flags = known(
        remark, calibrated=spacing is not None, oriented=bool(count == 3 and (anatomical or turned))
    )
    return place(data, steps[::-1] * LPS, origin * LPS, **flags)
