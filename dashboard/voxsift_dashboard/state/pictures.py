"""A work as pixels and triangles. Slices come from look-up tables, never from a whole filtered volume."""

from collections.abc import Callable
from typing import Any

import numpy as np

import voxsift as vs
from voxsift.scan import Array
from voxsift_dashboard.state.picking import Pick
from voxsift_dashboard.state.work import Work

Cut = Callable[[Array], Array]
Window = tuple[float, float]
MAX_TRIANGLES = 500_000
_KEEP_GREY_VALUES = ("direct", "min", "max", "viterbi")


def automatic_window(scan: vs.Scan) -> Window:
    """Nearly the whole range: a few extreme voxels must not darken the rest."""
    sample = scan.data[tuple(slice(None, None, max(1, length // 64)) for length in scan.shape)].astype(float)
    sample = sample[np.isfinite(sample)]
    low, high = scan.grey_range
    if sample.size and (sample > sample.min()).any():
        low, high = np.percentile(sample, 0.2), np.percentile(sample[sample > sample.min()], 99.9)
    return (float(low), float(high)) if low < high else (float(scan.grey_range[0]), float(high) + 1)


def windowed(values: Array, window: Window) -> Array:
    low, high = window
    scaled = np.subtract(values, low, dtype=np.float32 if values.itemsize < 4 else float)
    scaled *= 255 / (high - low or 1)
    return np.fmin(np.fmax(scaled, 0), 255).astype(np.uint8)


def _palette(work: Work) -> Array:
    """Black, then each card's colour."""
    return np.frombuffer(bytes.fromhex("000000" + "".join(work.colours).replace("#", "")), np.uint8).reshape(
        -1, 3
    )


def slice_picture(work: Work, display: str, window: Window, pick: Pick | None, cut: Cut) -> Array:
    result, data = work.result, cut(work.scan.data)
    if display == "overlay":
        picture = _groups(work, cut) if work.is_grey else _overlay(work, windowed(data, window), cut)
    elif display == "filtered" and result.settings.rule not in _KEEP_GREY_VALUES and not work.is_grey:
        picture = result.view("strength", cut)  # these rules lower the grey values out of the scan's window
    elif display == "filtered":
        picture = (
            windowed(data, window) * result.view("inside", cut)
            if work.is_grey
            else windowed(result.view("levels", cut), window)
        )
    elif display == "removed" and work.is_grey:
        picture = windowed(data, window) * ~result.view("inside", cut)
    elif display == "removed":
        picture = windowed(
            data.astype(float) - result.view("levels", cut) + float(result.tables.background), window
        )
    else:
        picture = windowed(data, window)
    if pick:
        picture = picture if picture.ndim == 3 else np.dstack([picture] * 3)
        picture[_edge(pick.nodes.take(cut(pick.tree.node_map)))] = 255, 70, 110
    return picture


def _overlay(work: Work, grey: Array, cut: Cut) -> Array:
    """Strong colour inside the mask, and a tint where the selection adds less than the threshold."""
    cards, strength, inside = (work.result.view(table, cut) for table in ("cards", "strength", "inside"))
    picture = np.dstack([grey] * 3)
    at = np.nonzero(cards > 0)
    cover = np.where(inside[at], 180, strength[at] >> 1).astype(np.uint16)[:, None]
    picture[at] = (_palette(work)[cards[at]] * cover + grey[at][:, None] * (255 - cover)) // 255
    return picture


def _groups(work: Work, cut: Cut) -> Array:
    """Paper B's figures: every group and sub-group in a flat colour, dimmer where it is not selected."""
    palette = _palette(work)
    cards = work.analysis.item_cards.take(cut(work.analysis.item_map)) + 1
    return np.concatenate([palette // 5 * 2, palette]).take(
        cards + len(palette) * work.result.view("inside", cut), 0
    )


def _edge(mask: Array) -> Array:
    """The pixels just outside a mask, so that the outline hides none of it."""
    padded = np.pad(mask, 1)
    return (padded[2:, 1:-1] | padded[:-2, 1:-1] | padded[1:-1, 2:] | padded[1:-1, :-2]) & ~mask


def surfaces(work: Work) -> list[tuple[Any, str]]:
    """The mask as one mesh for each colour, on a coarser grid if it would have too many triangles."""
    cards = work.result.view("cards") * work.result.view("inside")
    factor = 1
    while (
        6 * np.count_nonzero((small := vs.shrink(cards, [factor] * 3))[..., 1:] != small[..., :-1])
        > MAX_TRIANGLES
    ):
        factor += max(1, factor // 2)
        vs.report()
    coarse = np.diag([factor, factor, factor, 1.0])
    coarse[:3, 3] = (factor - 1) / 2
    present = np.unique(work.result.tables.cards[work.result.tables.inside])
    affine, colours = work.scan.affine @ coarse, work.colours
    return [(vs.surface(small == card, affine, smooth=True), colours[card - 1]) for card in present if card]
