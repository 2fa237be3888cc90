"""From stored numbers to the values that they stand for."""

import numpy as np
from numpy.typing import ArrayLike

from voxsift.errors import InputError
from voxsift.limits import require_room
from voxsift.scan import Array

_INTEGERS = [np.iinfo(name) for name in ("u1", "i2", "u2", "i4", "u4", "i8")]


def rescaled(data: Array, slope: ArrayLike, intercept: ArrayLike) -> Array:
    """`data * slope + intercept` in the smallest type that holds it. Either may be given per slice.

    `data` may be overwritten.
    """
    slopes, intercepts = (np.broadcast_to(np.asarray(term, float), len(data)) for term in (slope, intercept))
    if not (np.isfinite(slopes).all() and np.isfinite(intercepts).all()):
        raise InputError("The file's rescale slope or intercept is not a number.")
    if (slopes == 1).all() and not intercepts.any():
        return data
    dtype = _type_for(data, slopes, intercepts)
    if dtype.kind != "f" and dtype.itemsize == data.itemsize and data.dtype.isnative:
        values = data.view(dtype)
    else:
        require_room(data.shape, dtype.itemsize, "Rescaling the scan")
        values = np.empty(data.shape, dtype)
    for index, plane in enumerate(data):
        if dtype.kind == "f":
            values[index] = plane * slopes[index] + intercepts[index]
        else:  # steps may wrap around, but the result fits and so is exact
            factor, term = np.array([slopes[index], intercepts[index]]).astype("i8").astype(dtype)
            values[index] = plane.astype(dtype, copy=False) * factor + term
    return values


def inverted(data: Array, bits: int) -> Array:
    """White for black, across the range of `bits`, so that the result does not depend on the content."""
    if data.dtype.kind == "u":
        return data.dtype.type(2**bits - 1) - data
    return -data if data.dtype.kind == "f" else ~data


def _type_for(data: Array, slopes: Array, intercepts: Array) -> np.dtype:
    if data.dtype.kind == "f":
        return np.dtype("f8" if data.itemsize == 8 or intercepts.any() else "f4")
    planes = data.reshape(len(data), -1)
    ends = np.array([planes.min(1), planes.max(1)], float) * slopes + intercepts
    if not ((slopes % 1).any() or (intercepts % 1).any()):
        # Hounsfield units are signed, even in a scan that happens to hold no air.
        low = min(ends.min(), -1) if (intercepts < 0).any() else ends.min()
        for integer in _INTEGERS:
            if integer.min <= low and ends.max() <= integer.max:
                return integer.dtype
    # Single precision is enough while it resolves a small part of one stored step.
    return np.dtype("f4" if np.abs(ends).max() < min(2**18 * np.abs(slopes).min(), 1e38) else "f8")
