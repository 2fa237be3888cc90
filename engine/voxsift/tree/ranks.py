"""Grey values of any type as small integers in the same order."""

import numpy as np

from voxsift.parallel import kernel
from voxsift.scan import Array

_NARROW = 2**16


def rank(values: Array, dark: bool = False) -> tuple[Array, Array]:
    """Return int32 ranks of `values`' shape, and a table such that `table[ranks] == values`.

    Rank 0 is the lowest value, or the highest if `dark`. Integers of a narrow range are ranked by
    subtraction, so their table also holds values that do not occur.
    """
    if values.dtype == bool:
        ranks, table = rank(values.view(np.uint8), dark)
        return ranks, table.astype(bool)
    low, high = values.min(), values.max()
    if low == high:
        return np.zeros(values.shape, np.int32), np.array([low])
    if values.dtype.kind != "f" and int(high) - int(low) < _NARROW:
        # Arithmetic modulo 2³² is exact here, whatever the width of the type.
        ends = (high, values) if dark else (values, low)
        ranks = np.subtract(*ends, dtype=np.int32, casting="unsafe", order="C")
        table = np.arange(int(low), int(high) + 1, dtype=values.dtype)
    else:
        ranks, table = _rank_by_sorting(values.ravel())
        ranks = (len(table) - 1 - ranks if dark else ranks).reshape(values.shape)
    return ranks, table[::-1] if dark else table


def without_nan(data: Array, dark: bool) -> Array:
    """`data` with NaN replaced by the background: its lowest value, or its highest if `dark`."""
    if data.dtype.kind != "f" or not np.isnan(data.min()):
        return data
    background = (np.fmax if dark else np.fmin).reduce(data, axis=None)
    return np.where(np.isnan(data), np.nan_to_num(background), data)


def _rank_by_sorting(values: Array) -> tuple[Array, Array]:
    order = _argsort(values)
    ordered = values[order]
    starts = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    return _scatter_ranks(order, starts), ordered[starts]


def _argsort(values: Array) -> Array:
    if values.dtype != np.float32:
        return np.argsort(values)
    # NumPy sorts values several times faster than indices, so the index rides in the key's low half.
    keys = _sortable(values.view(np.int32))
    keys.sort()
    keys &= 0xFFFFFFFF
    return keys


@kernel
def _sortable(bits: Array) -> Array:
    keys = np.empty(len(bits), np.int64)
    for index in range(len(bits)):
        word = np.int64(bits[index])
        keys[index] = ((word ^ ((word >> 31) & 0x7FFFFFFF)) << 32) | index
    return keys


@kernel
def _scatter_ranks(order: Array, starts: Array) -> Array:
    ranks = np.empty(len(order), np.int32)
    current = -1
    for position in range(len(order)):
        current += starts[position]
        ranks[np.uint32(order[position])] = current
    return ranks
