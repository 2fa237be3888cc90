"""An image as its histogram, within a region and less its background."""

from collections.abc import Sequence

import numpy as np
from numba import uint32
from numpy.typing import ArrayLike

from voxsift.errors import InputError
from voxsift.limits import require_room
from voxsift.parallel import kernel
from voxsift.progress import report
from voxsift.scan import Array, Box, Scan, as_scan
from voxsift.settings import GreySettings, plain
from voxsift.steps import Crop
from voxsift.tree.lookup import look_up
from voxsift.tree.maxtree import MaxTree, max_tree
from voxsift.tree.passes import nearest_marked
from voxsift.tree.ranks import rank

BACKGROUND_SIZES = {2: 50, 3: 350}
Region = Box | Sequence[slice] | Array
"""A box, or a mask of the image's shape."""


class Levels:
    """The items are grey levels. The last one stands for pixels that take no part."""

    def __init__(self, image: Scan | MaxTree | ArrayLike, settings: GreySettings, roi: Region | None) -> None:
        tree = image if isinstance(image, MaxTree) else None
        self.scan = scan = image.scan if isinstance(image, MaxTree) else as_scan(image)
        require_room(scan.shape, 32 if scan.data.dtype.kind == "f" else 8, "Sub-segmenting")
        report("Counting grey levels")
        self.roi = None if roi is None else _checked_region(roi, scan)
        outside = self._outside()
        if settings.remove_background:
            tree = tree if tree and tree.dark == settings.dark else max_tree(scan, dark=settings.dark)
            ranks, values = rank(_residue(tree, settings.background_size or BACKGROUND_SIZES[scan.ndim]))
            self.item_map = look_up(ranks, tree.node_map)
        else:
            self.item_map, values = rank(scan.data if outside is None else _neutral(scan.data, outside))
        if outside is not None:
            self.item_map[outside] = len(values)
        self.values = np.append(values, values[:1])
        self.counts = np.zeros(len(self.values), np.int64)
        _count(self.item_map.ravel(), self.counts)
        self.counts[-1] = 0

    def _outside(self) -> Array | None:
        scan, outside = self.scan, None
        if isinstance(self.roi, Crop):
            outside = np.ones(scan.shape, bool)
            outside[scan.region(self.roi.slices)] = False
        elif self.roi is not None:
            outside = ~self.roi
        if scan.data.dtype.kind == "f" and not (finite := np.isfinite(scan.data)).all():
            outside = ~finite if outside is None else outside | ~finite
        if outside is not None and outside.all():
            raise InputError("The region holds no pixel with a value.")
        return outside


def _checked_region(roi: Region, scan: Scan) -> Crop | Array:
    """A box as a `Crop`, and a mask as booleans."""
    if isinstance(roi, np.ndarray) and (roi.dtype == bool or roi.shape != (scan.ndim, 2)):
        if roi.shape != scan.shape:
            raise InputError(f"The region's shape {roi.shape} is not the image's, {scan.shape}.")
        return roi != 0
    try:
        return Crop.of(scan.region(plain(roi)), scan.shape)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError("A region is a (start, stop) or a slice for each axis, or a mask.") from error


def _neutral(data: Array, outside: Array) -> Array:
    """`data` with a value from inside the region wherever it is outside."""
    return np.where(outside, data.flat[outside.argmin()], data)


def _residue(tree: MaxTree, size: int) -> Array:
    """Each node's grey value less that of the background under it: a top-hat by area."""
    residue = tree.heights - look_up(tree.heights, nearest_marked(tree.parent, tree.voxels >= size))
    if residue.dtype.kind != "f":
        residue = residue.astype(np.int32 if tree.level.itemsize < 4 else float)
    return -residue if tree.dark else residue


@kernel
def _count(items: Array, counts: Array) -> None:
    for item in items:
        counts[uint32(item)] += 1
