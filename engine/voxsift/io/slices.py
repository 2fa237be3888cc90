"""Checks that slices make a whole stack, and resampling of uneven gaps."""

from collections.abc import Sequence

import numpy as np

from voxsift.errors import InputError
from voxsift.io.geometry import interpolated
from voxsift.io.request import Request
from voxsift.limits import require_room
from voxsift.scan import Array

SAME_PLACE = 1e-3
"""Millimetres within which two slices are at one position."""

_RUN = 3  # this many wide gaps in a row are a change of protocol; fewer are lost slices


def check_numbering(numbers: Sequence[int]) -> None:
    """Refuse sorted slice numbers that skip."""
    steps = np.diff(numbers)
    if len(steps) and steps.max() > steps.min():
        at = int(np.argmax(steps > steps.min()))
        raise InputError(f"A slice is missing between numbers {numbers[at]} and {numbers[at + 1]}.")


def require_no_hole(depths: Array, numbers: Sequence[int]) -> None:
    """Refuse a gap that is wider than those around it, or that is wide where the numbering skips."""
    gaps = np.diff(depths)
    if len(gaps) < 2:
        return
    run = min(_RUN, len(gaps))
    narrowest = np.pad(np.lib.stride_tricks.sliding_window_view(gaps, run).min(1), run - 1)
    usual = np.lib.stride_tricks.sliding_window_view(narrowest, run).max(1)  # a morphological opening
    skips = np.abs(np.diff(numbers))
    holes = (gaps > 1.5 * usual) | ((skips > np.maximum(skips.min(), 1)) & (gaps > 1.5 * gaps.min()))
    if holes.any():
        at = int(np.argmax(np.where(holes, gaps / usual, 0)))
        raise InputError(
            f"A slice is missing: the gap between positions {depths[at]:.2f} and {depths[at + 1]:.2f} mm is "
            f"{gaps[at]:.3g} mm, where others are {gaps.min():.3g} mm. Restore the series' missing files."
        )


def evenly_spaced(data: Array, positions: Array, normal: Array, request: Request) -> tuple[Array, Array]:
    """Slices at equal steps from the first position to the last, and that step."""
    if len(data) == 1:
        return data, normal
    path = positions[-1] - positions[0]
    depths = (positions - positions[0]) @ normal
    gaps, along = np.diff(depths), depths / depths[-1]
    rounding = max(0.02 * gaps.mean(), min(0.011, 0.2 * gaps.mean()))  # headers often keep two decimals
    if np.abs(positions - positions[0] - along[:, None] * path).max() > max(rounding, 0.05):
        raise InputError("The slices do not lie along one line, so they are not one volume.")
    if np.abs(depths - np.linspace(0, depths[-1], len(data))).max() <= rounding:
        return data, path / (len(data) - 1)
    count = round(depths[-1] / np.quantile(gaps, 0.25)) + 1
    require_room((count, *data.shape[1:]), data.itemsize, "Resampling the uneven slices")
    even = np.empty((count, *data.shape[1:]), data.dtype)
    for index, source in enumerate(np.interp(np.linspace(0, 1, count), along, np.arange(len(data)))):
        below = min(int(source), len(data) - 2)
        weight = source - below
        even[index] = interpolated((1 - weight) * data[below] + weight * data[below + 1], data.dtype)
    request.notes.append(
        f"The slice gaps are uneven ({gaps.min():.3g} to {gaps.max():.3g} mm), so the {len(data)} slices "
        f"were resampled linearly to {count}, {depths[-1] / (count - 1):.3g} mm apart."
    )
    return even, path / (count - 1)
