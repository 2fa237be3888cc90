"""Grey values of any type as small integers in the same order."""

import numpy as np
from numba import uint32, uint64

from voxsift.parallel import frozen, kernel
from voxsift.scan import Array
from voxsift.tree.lookup import look_up

_NARROW = 2**16
_HASH_BITS = 16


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
        ranks, table = _rank_distinct(frozen(values.ravel()))
        ranks = (len(table) - 1 - ranks if dark else ranks).reshape(values.shape)
    return ranks, table[::-1] if dark else table


def without_nan(data: Array, dark: bool) -> Array:
    """`data` with NaN replaced by the background: its lowest value, or its highest if `dark`."""
    if data.dtype.kind != "f" or not np.isnan(data.min()):
        return data
    background = (np.fmax if dark else np.fmin).reduce(data, axis=None)
    return np.where(np.isnan(data), 0 if np.isnan(background) else background, data)


def _rank_distinct(values: Array) -> tuple[Array, Array]:
    """Scans of floats often hold few distinct values. Hashing finds them, and only they are sorted."""
    if values.itemsize <= 8:
        words = values.view(f"u{values.itemsize}")
        codes, distinct = np.empty(len(words), np.int32), np.empty(2 ** (_HASH_BITS - 2), words.dtype)
        if count := _encode(words, np.zeros(2**_HASH_BITS, np.uint16), distinct, codes):
            ranks, table = _rank_by_sorting(frozen(distinct[:count].view(values.dtype)))
            return look_up(ranks, codes, out=codes), table
    return _rank_by_sorting(values)


@kernel
def _encode(words: Array, slots: Array, distinct: Array, codes: Array) -> int:
    """Make `distinct[codes] == words`. Returns how many differ, or 0 if `distinct` is too short."""
    count = 0
    for index in range(len(words)):
        word = words[index]
        slot = uint32(uint64(word) * uint64(0x9E3779B97F4A7C15) >> uint64(64 - _HASH_BITS))  # Fibonacci
        while slots[slot] and distinct[uint32(slots[slot] - 1)] != word:
            slot = uint32((slot + 1) & (2**_HASH_BITS - 1))
        if slots[slot] == 0:
            if count == len(distinct):
                return 0
            distinct[count] = word
            count += 1
            slots[slot] = count
        codes[index] = slots[slot] - 1
    return count


def _rank_by_sorting(values: Array) -> tuple[Array, Array]:
    order = _argsort(values)
    ordered = look_up(values, order)
    starts = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    ranks = np.empty(len(order), np.int32)
    _scatter_ranks(order, starts, ranks)
    return ranks, ordered[starts]


def _argsort(values: Array) -> Array:
    if values.dtype != np.float32:
        return np.argsort(values).astype(np.int32)
    # NumPy sorts values several times faster than indices, so the index rides in the key's low half.
    keys = np.empty(len(values), np.int64)
    _sortable(values.view(np.int32), keys)
    keys.sort()
    return keys.astype(np.int32)


@kernel
def _sortable(bits: Array, keys: Array) -> None:
    for index in range(len(bits)):
        word = np.int64(bits[index])
        keys[index] = ((word ^ ((word >> 31) & 0x7FFFFFFF)) << 32) | index


@kernel
def _scatter_ranks(order: Array, starts: Array, ranks: Array) -> None:
    current = -1
    for position in range(len(order)):
        current += starts[position]
        ranks[uint32(order[position])] = current
