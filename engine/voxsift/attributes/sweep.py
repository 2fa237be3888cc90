"""One pass over the voxels that leaves a row of integers on every node.

Integers add up exactly in any order, so the result does not depend on the number of threads.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numba import uint32

from voxsift.limits import require_memory
from voxsift.parallel import kernel, parallel, spans, threads
from voxsift.progress import report
from voxsift.scan import Array
from voxsift.tree.passes import max_up, sum_up

if TYPE_CHECKING:
    from voxsift.tree.maxtree import MaxTree


def volume_of(tree: "MaxTree") -> Array:
    """The node map with three axes. A 2D image is one slice."""
    return tree.node_map.reshape((-1, *tree.node_map.shape[-2:]))


def relative_spacing(tree: "MaxTree") -> tuple[Array, float]:
    """The (z, y, x) spacing of a voxel scaled to volume 1 (z is 0 in 2D), and the scale."""
    spacing = np.array(tree.scan.spacing)
    scale = float(np.exp(np.log(spacing).mean()))
    return np.pad(spacing / scale, (3 - len(spacing), 0)), scale


@kernel
def find_runs(line: Array, ends: Array) -> int:
    """List where each run of equal nodes in `line` ends, and return how many there are.

    No branch depends on a single voxel, so the cost is the same however unpredictable the runs are.
    """
    changes = 0
    for x in range(len(line)):
        changes |= line[x] ^ line[0]
    count = 0
    if changes:
        for x in range(1, len(line)):
            ends[uint32(count)] = x
            count += line[uint32(x)] != line[uint32(x - 1)]
    ends[count] = len(line)
    return count + 1


def sweep(tree: "MaxTree", visit: Callable[[int, int, Array], None], columns: int, add: bool = True) -> Array:
    """Sums, or else maxima, over each component.

    `visit(start, stop, values)` credits the image's rows `start` to `stop` to their own nodes.
    """
    rows = tree.node_map.size // tree.node_map.shape[-1]
    kind = np.dtype(np.int64 if add else np.int32)
    size = len(tree) * columns * kind.itemsize
    # Each thread fills a copy, as long as the copies stay small beside the image.
    copies = int(np.clip(max(4 * tree.node_map.size, 2**26) // size, 1, threads()))
    require_memory(size * (copies + 1), "Measuring the components")

    def fill(part: slice) -> Array:
        values = np.zeros((len(tree), columns), kind)
        visit(part.start, part.stop, values)
        return values

    report("Measuring components")
    values, *others = parallel(fill, spans(rows, -(-rows // copies)))
    while others:
        (np.add if add else np.maximum)(values, others.pop(), out=values)
    (sum_up if add else max_up)(tree.parent, values)
    return values
