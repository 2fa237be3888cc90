"""Bare arrays: NumPy's `.npy`, and `.raw` without any header."""

import math
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from voxsift.errors import InputError
from voxsift.io.geometry import place
from voxsift.io.request import Request
from voxsift.io.streams import read_voxels
from voxsift.limits import require_room
from voxsift.scan import Scan

_SIZE = re.compile(r"(?<![\d.x])(\d+)x(\d+)(?:x(\d+))?(?![\dx]|\.\d)")
_TYPE = re.compile(r"(?<![a-z])(u?int(?:8|16|32|64)|float(?:32|64))(?:[_-]?(be|le)(?![a-z]))?")


def read_npy(path: Path, request: Request) -> Scan:
    """Read an array. A last axis of 3 or 4 beside long ones is colour. A fourth axis in front is time."""
    with path.open("rb") as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        shape, _, dtype = (
            np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        )(file)
    require_room(shape[-3:], _real(dtype).itemsize, f"Reading {path.name}")
    mapped = np.load(path, mmap_mode="r")
    colour = mapped.ndim > 2 and mapped.shape[-1] in (3, 4) and min(mapped.shape[-3:-1]) >= 16
    if mapped.ndim == 4 and mapped.shape[-1] == 1:
        mapped = mapped[..., 0]
    if mapped.ndim - colour == 4:
        mapped = mapped[request.index("T", mapped.shape[:1])]
    require_room(mapped.shape, mapped.itemsize, f"Reading {path.name}")
    data = np.array(mapped, order="C")
    return place(request.grey(data) if colour else data)


def read_raw(path: Path, request: Request) -> Scan:
    """Read voxels, x fastest, whose shape and type are given or are in the name."""
    size, kind = _SIZE.search(path.name.lower()), _TYPE.search(path.name.lower())
    named_shape = [int(length) for length in size.groups()[::-1] if length] if size else None
    named_type = np.dtype(kind[1]).newbyteorder(">" if kind[2] == "be" else "<") if kind else None
    shape = named_shape if request.shape is None else [int(length) for length in request.shape]
    dtype = named_type if request.dtype is None else _real(request.dtype)
    held = path.stat().st_size
    if shape and dtype is None and held == math.prod(shape):
        dtype = np.dtype("u1")
    if not shape or dtype is None:
        raise InputError(
            f"{path.name} has no header. Give its shape and dtype, or name it like ct_256x256x128_uint8.raw."
        )
    require_room(shape, dtype.itemsize, f"Reading {path.name}")
    if held != (needed := math.prod(shape) * dtype.itemsize):
        raise InputError(
            f"{path.name} holds {held:,} bytes, but {'×'.join(map(str, shape))} {dtype.name} needs "
            f"{needed:,}. It is truncated, or the shape or dtype is wrong."
        )
    with path.open("rb") as file:
        return place(read_voxels(file, shape, dtype))


def write(scan: Scan, path: Path) -> None:
    """Write the voxels alone, as `.npy`."""
    with path.open("wb") as file:
        np.save(file, scan.data)


def _real(name: DTypeLike) -> np.dtype:
    with suppress(TypeError):
        if np.dtype(name).kind in "biuf":
            return np.dtype(name)
    raise InputError(f"{name} is not a type of real numbers, such as uint8, int16 or float32.")
