"""One small picture and one sentence for each cluster, so that choosing takes a glance."""

import colorsys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import uint32, uint64
from numba.cpython.unsafe.numbers import trailing_zeros

from voxsift.analysis import Analysis
from voxsift.parallel import frozen, kernel, parallel, spans
from voxsift.progress import Progress, report, reporting
from voxsift.scan import Array, Scan
from voxsift.selection.result import Tables
from voxsift.selection.surfaces import shrink
from voxsift.settings import SelectionSettings
from voxsift.tree.lookup import look_up

PALETTE = (
    *("#9aa3ad", "#56b4e9", "#e69f00", "#009e73", "#f0e442", "#cc79a7"),
    *("#3d7fe0", "#d55e00", "#99ddcc", "#eecc99", "#a78bfa", "#ffaabb"),
)
"""Okabe and Ito's colours, which stay apart under colour blindness, then tints that differ in lightness."""
_SUBGROUP_PALETTE = ("#3d7fe0", "#6b7480", "#009e73", "#cc79a7", "#c4cad1", "#e69f00")
_BACKDROP = np.array([13, 16, 21])


@dataclass(frozen=True, eq=False)
class Preview:
    title: str
    description: str
    shading: Array
    """The picture's brightness, from 0 to 255, in true proportions."""

    def picture(self, colour: str) -> Array:
        """The picture in RGB."""
        light = np.arange(256)[:, None] / 255
        tinted = _BACKDROP + (rgb(colour) - _BACKDROP) * np.minimum(light / 0.8, 1)
        return (tinted + (255 - tinted) * np.maximum(light - 0.8, 0) * 2.5).astype(np.uint8)[self.shading]


def rgb(colour: str) -> Array:
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8).astype(int)


def colours(analysis: Analysis) -> list[str]:
    """Each card's colour. Past the palette, hues are spread by the golden ratio."""
    count = len(analysis.cards)
    chosen = list(PALETTE) if count == len(analysis) else list(_SUBGROUP_PALETTE[-count:])
    for card in range(len(chosen), count):
        channels = colorsys.hls_to_rgb(card * 0.618 % 1, 0.5 + 0.12 * (card % 3), 0.65)
        chosen.append("#" + bytes(round(255 * channel) for channel in channels).hex())
    return chosen[:count]


def gallery(analysis: Analysis, size: int = 160, progress: Progress | None = None) -> list[Preview]:
    """A preview of each card, at most `size` pixels square.

    A volume's cards show the lit surface of the cluster's mask. A picture's show its filtered image.
    """
    cards, scan, defaults = analysis.cards, analysis.scan, SelectionSettings()
    with reporting(progress):
        report("Drawing the gallery")

        def prepare(card: int) -> tuple[Array, Array, str]:
            tables: Tables = analysis.tables(cards[card].criterion, defaults)
            table = tables.strength if scan.ndim == 2 else tables.inside
            return tables.item_map, table, analysis.describe(card, tables)

        item_maps, tables, descriptions = zip(*parallel(prepare, range(len(cards))), strict=True)
        if scan.ndim == 2:
            pictures = parallel(
                lambda card: _flat(scan, look_up(tables[card], item_maps[card]), size), range(len(cards))
            )
        else:
            pictures = _solids(scan, item_maps, tables, size)
    return [
        Preview(*parts) for parts in zip((card.title for card in cards), descriptions, pictures, strict=True)
    ]


def _resized(picture: Array, extents: Sequence[float], size: int) -> Array:
    from PIL import Image

    height, width = (max(1, round(size * extent / max(extents))) for extent in extents)
    return np.asarray(Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR))


def _flat(scan: Scan, strength: Array, size: int) -> Array:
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


def _solids(scan: Scan, item_maps: Sequence[Array], masks: Sequence[Array], size: int) -> list[Array]:
    """All cards that share an item map are drawn in one pass over the voxels, one bit each."""
    order, flips = _viewpoint(scan)
    shape, spacing = np.take(scan.shape, order), np.take(scan.spacing, order)
    depths = np.full((len(masks), *shape[1:]), -1, np.int32)
    sharing = defaultdict(list)
    for card, item_map in enumerate(item_maps):
        sharing[id(item_map)].append(card)
    for cards in sharing.values():
        bits = np.zeros(len(masks[cards[0]]), np.uint16 if len(masks) <= 16 else np.uint64)
        for card in cards:
            bits |= masks[card].astype(bits.dtype) << bits.dtype.type(card)
        items = frozen(item_maps[cards[0]].transpose(order)[flips])
        parallel(lambda rows: _first_hits(items, bits, rows.start, rows.stop, depths), spans(shape[1], 8))  # noqa: B023
    extents = (shape * spacing)[1:].tolist()
    return parallel(lambda depth: _resized(_lit(depth, spacing, size), extents, size), list(depths))


@kernel
def _first_hits(items: Array, bits: Array, start: int, stop: int, depths: Array) -> None:
    for row in range(start, stop):
        seen = np.zeros(items.shape[2], np.uint64)
        for depth in range(items.shape[0]):
            line = items[depth, row]
            for column in range(len(line)):
                fresh = uint64(bits[uint32(line[column])]) & ~seen[column]
                while fresh:
                    seen[column] |= fresh
                    depths[trailing_zeros(fresh), row, column] = depth
                    fresh &= fresh - uint64(1)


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
