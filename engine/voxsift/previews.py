"""One small picture and one sentence for each cluster, so that choosing takes a glance."""

import colorsys
from dataclasses import dataclass

import numpy as np

from voxsift.analysis import Analysis
from voxsift.errors import InputError
from voxsift.parallel import parallel
from voxsift.progress import Progress, report, reporting
from voxsift.scan import Array
from voxsift.settings import SelectionSettings
from voxsift.thumbnails import draw_picture, draw_solids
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
    if not isinstance(size, int | np.integer) or not 1 <= size <= 4096:
        raise InputError(f"A preview is 1 to 4096 pixels wide, not {size!r}.")
    cards, scan, defaults = analysis.cards, analysis.scan, SelectionSettings()
    with reporting(progress):
        report("Drawing the gallery")

        def prepare(card: int) -> tuple[Array, Array, str]:
            tables = analysis.tables(cards[card].criterion, defaults)
            table = tables.strength if scan.ndim == 2 else tables.inside
            return tables.item_map, table, analysis.describe(card, tables)

        item_maps, tables, descriptions = zip(*parallel(prepare, range(len(cards))), strict=True)
        if scan.ndim == 2:
            pictures = parallel(
                lambda card: draw_picture(scan, look_up(tables[card], item_maps[card]), size),
                range(len(cards)),
            )
        else:
            pictures = draw_solids(scan, item_maps, tables, size)
    return [
        Preview(*parts) for parts in zip((card.title for card in cards), descriptions, pictures, strict=True)
    ]
