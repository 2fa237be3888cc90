"""Small shaded pictures of selections, drawn without OpenGL."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
from numba import uint32, uint64

from voxsift.parallel import frozen, kernel, parallel, spans
from voxsift.scan import Array, Scan
from voxsift.selection.surfaces import shrink


def _resized(picture: Array, extents: Sequence[float], size: int) -> Array:
    from PIL import Image

    height, width = (max(1, round(size * extent / max(extents))) for extent in extents)
    return np.asarray(Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR))


def draw_picture(scan: Scan, strength: Array, size: int) -> Array:
    """A 2D image's filtered values, with faint detail brightened."""
    small = shrink(strength, [max(1, length // size) for length in scan.shape])
    brightened = (np.sqrt(np.arange(256) / 255) * 215).astype(np.uint8)[small]
    return _resized(brightened, np.multiply(scan.shape, scan.spacing).tolist(), size)


def _viewpoint(scan: Scan) -> tuple[list[int], tuple[slice, ...]]:
    """The array's axes as (away, down, right), and their flips: from the front, or onto a thin slab."""
    extents = np.multiply(scan.shape, scan.spacing)
    away = int(
        extents.argmin() if extents.min() < 0.4 * np.median(extents) else np.abs(scan.axes[:, 1]).argmax()
    )
    rest = [axis for axis in range(3) if axis != away]
    downwards = np.array([0, -0.1, -1.0])  # inferior, or else posterior
    down = max(rest, key=lambda axis: abs(scan.axes[axis] @ downwards))
    order = [away, down, sum(rest) - down]
    wanted = np.array([[0.1, -1, 0.1], downwards, [-1, -0.1, 0]])
    return order, tuple(
        slice(None, None, -1 if sign < 0 else 1) for sign in (scan.axes[order] * wanted).sum(axis=1)
    )


def draw_solids(scan: Scan, item_maps: Sequence[Array], masks: Sequence[Array], size: int) -> list[Array]:
    """All cards that share an item map are drawn in one pass over the voxels, one bit each."""
    order, flips = _viewpoint(scan)
    shape, spacing = np.take(scan.shape, order), np.take(scan.spacing, order)
    depths = np.full((len(masks), *shape[1:]), -1, np.int32)
    sharing = defaultdict(list)
    for card, item_map in enumerate(item_maps):
        sharing[id(item_map)].append(card)
    for cards in sharing.values():
        bits: Array = np.zeros(len(masks[cards[0]]), np.uint16 if len(masks) <= 16 else np.uint64)
        for card in cards:
            bits |= masks[card].astype(bits.dtype) << bits.dtype.type(card)
        items = frozen(item_maps[cards[0]].transpose(order)[flips])
        parallel(partial(_trace, items, bits, depths), spans(shape[1], 8))
    extents = (shape * spacing)[1:].tolist()
    return parallel(lambda depth: _resized(_lit(depth, spacing, size), extents, size), list(depths))


def _trace(items: Array, bits: Array, depths: Array, rows: slice) -> None:
    _first_hits(items, bits, rows.start, rows.stop, depths)


@kernel
def _first_hits(items: Array, bits: Array, start: int, stop: int, depths: Array) -> None:
    for row in range(start, stop):
        seen = np.zeros(items.shape[2], np.uint64)
        for depth in range(items.shape[0]):
            line = items[depth, row]
            for column in range(len(line)):
                fresh = uint64(bits[uint32(line[column])]) & ~seen[column]
                card = 0
                while fresh:
                    seen[column] |= fresh << uint64(card)
                    if fresh & uint64(1):
                        depths[card, row, column] = depth
                    fresh, card = fresh >> uint64(1), card + 1


def _lit(depth: Array, spacing: Array, size: int) -> Array:
    """Light from the upper left, fading with distance."""
    factors = [max(1, length // size) for length in depth.shape]
    nearness = shrink(np.where(depth >= 0, depth.max() + 1 - depth, 0), factors).astype(np.float32)
    hit = nearness > 0
    if not hit.any():
        return np.zeros(hit.shape, np.uint8)
    padded = np.pad(nearness, 2, "edge") * np.float32(spacing[0])
    down = (padded[4:] + padded[3:-1] - padded[1:-3] - padded[:-4])[:, 2:-2] / (6 * spacing[1] * factors[0])
    right = (padded[:, 4:] + padded[:, 3:-1] - padded[:, 1:-3] - padded[:, :-4])[2:-2] / (
        6 * spacing[2] * factors[1]
    )
    down, right = down.clip(-1.5, 1.5), right.clip(-1.5, 1.5)
    facing = ((0.35 * down + 0.35 * right + 0.87) / np.sqrt(1 + down**2 + right**2)).clip(0)
    return (255 * hit * (0.3 + 0.7 * facing) * (0.55 + 0.45 * nearness / nearness.max())).astype(np.uint8)
