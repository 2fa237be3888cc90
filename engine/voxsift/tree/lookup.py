"""`table[indices]` on all threads: how values of nodes become values of voxels."""

import numpy as np
from numba import uint32

from voxsift.parallel import frozen, kernel, parallel, spans
from voxsift.scan import Array


def look_up(table: Array, indices: Array, out: Array | None = None) -> Array:
    """`table[indices]`, for int32 indices known to be in range. `out` may be `indices` itself."""
    if table.itemsize > 8:
        return table[indices]
    out = np.empty(indices.shape, table.dtype) if out is None else out
    # Only the width of a value matters, so four compiled kernels serve every type.
    word = f"u{table.itemsize}"
    words, source = frozen(np.ascontiguousarray(table).view(word)), frozen(indices.ravel())
    target = out.ravel().view(word)
    parallel(lambda part: _gather(words, source[part], target[part]), spans(len(source), 2**18))
    return out


@kernel
def _gather(table: Array, indices: Array, out: Array) -> None:
    for position in range(len(indices)):
        out[position] = table[uint32(indices[position])]
