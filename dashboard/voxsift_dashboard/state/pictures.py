"""A work as pixels and triangles. Slices come from look-up tables, never from a whole filtered volume."""

from collections.abc import Callable
from typing import Any

import numpy as np

import voxsift as vs
from voxsift.parallel import parallel
from voxsift.scan import Array
from voxsift.tree.lookup import look_up
from voxsift_dashboard.state.picking import Pick
from voxsift_dashboard.state.work import Work

Cut = Callable[[Array], Array]
Window = tuple[float, float]
MAX_TRIANGLES = 500_000
_KEEP_GREY_VALUES = ("direct", "min", "max", "viterbi")


def automatic_window(scan: vs.Scan) -> Window:
    """Nearly the whole range: a few extreme voxels must not darken the rest."""
    side = 48 if scan.ndim == 3 else 320
    sample = scan.data[tuple(slice(None, None, -(-length // side)) for length in scan.shape)].astype(float)
    sample = sample[np.isfinite(sample)]
    if sample.size and (above := sample[sample > sample.min()]).size:
        low, high = np.percentile(sample, 0.2), np.percentile(above, 99.9)
        if low < high:
            return float(low), float(high)
    darkest, brightest = scan.grey_range
    return darkest, brightest if darkest < brightest else darkest + max(1, abs(darkest))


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
    cut = _remembering(cut)
    result, data = work.result, cut(work.scan.data)
    if display == "overlay" and not work.is_grey:
        picture = _overlay(work, windowed(data, window), cut)
    elif display == "overlay" and work.analysis.settings.remove_background:
        # The groups alone would not show where a speck lies. The scan is dimmed, so that specks stand out.
        picture = _overlay(work, windowed(data, window) // 2, cut)
    elif display == "overlay":
        picture = _groups(work, cut)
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
        with np.errstate(invalid="ignore"):  # an infinite voxel that is selected leaves NaN, which is black
            rest = data.astype(float) - result.view("levels", cut) + float(result.tables.background)
        picture = windowed(rest, window)
    else:
        picture = windowed(data, window)
    if pick:
        picture = picture if picture.ndim == 3 else np.dstack([picture] * 3)
        picture[_edge(pick.nodes.take(cut(pick.tree.node_map)))] = 255, 70, 110
    return picture


def _remembering(cut: Cut) -> Cut:
    """Gathering a slice across the array's rows costs more than all the rest, so each is gathered once."""
    gathered: dict[int, tuple[Array, Array]] = {}

    def once(volume: Array) -> Array:
        if id(volume) not in gathered:
            gathered[id(volume)] = volume, np.ascontiguousarray(cut(volume))
        return gathered[id(volume)][1]

    return once


def _overlay(work: Work, grey: Array, cut: Cut) -> Array:
    """Strong colour inside the mask, and a tint where the selection adds less than the threshold."""
    cards, strength, inside = (work.result.view(table, cut) for table in ("cards", "strength", "inside"))
    picture = np.stack([grey] * 3, axis=-1)
    at = np.flatnonzero(cards > 0)
    cover = np.where(inside.take(at), np.uint8(180), strength.take(at) >> 1).astype(np.uint16)
    behind, shown = grey.take(at) * (255 - cover), cards.take(at)
    for pixels, channel in zip(picture.reshape(-1, 3).T, _palette(work).T, strict=True):
        pixels[at] = (channel.take(shown) * cover + behind) // 255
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
    result, tables = work.result, work.result.tables
    table = tables.cards * tables.inside
    if result.settings.chooses_objects:
        cards = result.view("cards") * result.view("inside")
    else:
        cards = look_up(table, tables.item_map)
    factor, small = 1, cards
    while (excess := vs.triangle_count(small) / MAX_TRIANGLES) > 1:
        factor = max(factor + 1, int(factor * excess ** (1 / 3)))
        small = vs.shrink(cards, [factor] * 3)
        vs.report()
    coarse = np.diag([factor, factor, factor, 1.0])
    coarse[:3, 3] = (factor - 1) / 2
    present = (np.flatnonzero(np.bincount(table)[1:]) + 1).tolist()
    affine, colours = work.scan.affine @ coarse, work.colours
    meshes = parallel(lambda card: vs.surface(small == card, affine, smooth=True), present)
    return [(mesh, colours[card - 1]) for card, mesh in zip(present, meshes, strict=True) if mesh.n_points]
