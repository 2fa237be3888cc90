"""Whether what a recipe learnt on one scan means anything on another."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from voxsift.attributes import ATTRIBUTES
from voxsift.components.decomposition import Decomposition
from voxsift.errors import InputError
from voxsift.scan import Scan
from voxsift.selection.criteria import Atypical
from voxsift.steps import Calibrate, ComponentPass, Crop, GreyPass, Pass
from voxsift.subsegmentation import Subsegmentation

VOXEL_RATIO = 3.0
"""Voxels this many times wider or narrower are taken for other units."""
GREY_RATIO = 6.0
"""Likewise for the range of grey values. Metal in one CT scan and not in another stays below it."""
DISTANCE_RATIO = 3.5
"""How many times further from the prototypes than on their own scan the data may lie."""


def prepared(scan: Scan, steps: Sequence[Any], notes: list[str]) -> Scan:
    """The scan after the calibrate and crop steps that come before the first pass in `steps`."""
    preparing = list(itertools.takewhile(lambda step: not isinstance(step, Pass), steps))
    following, stated = steps[len(preparing)], scan
    _check_dimensions(following, scan)
    for step in preparing:
        if isinstance(step, Crop):
            try:
                scan = scan.crop(step.slices)
            except InputError as error:
                raise _misfit(
                    scan, f"its crop does not lie inside these {_sized(scan.shape)} voxels"
                ) from error
        else:
            scan = replace(scan.with_spacing(step.spacing), history=(*scan.history, step))
    calibration = next((step for step in preparing if isinstance(step, Calibrate)), None)
    if calibration is None or scan.digest == following.source.digest or _same(stated.spacing, scan.spacing):
        return scan
    # A spacing that mended one file's must not overwrite another file's true one.
    if stated.calibrated and not _same(stated.spacing, calibration.replaces or (1,) * scan.ndim):
        raise _misfit(
            scan,
            f"it sets a spacing of {_sized(scan.spacing)} mm, and this file states "
            f"{_sized(stated.spacing)} mm; give the right one with --spacing (spacing=)",
        )
    notes.append(f"The recipe set the spacing to {_sized(scan.spacing)} mm.")
    return scan


def check_scan(step: ComponentPass | GreyPass, scan: Scan, notes: list[str]) -> dict[str, Any]:
    """Refuse a scan in other units. Returns the selection's settings for it."""
    _check_dimensions(step, scan)
    source, selection = step.source, step.selection
    if scan.digest != (source.pointed_at or source.digest):
        if step.picks_by_voxel:
            raise _misfit(
                scan, "it picks objects by points in its own scan; use ranges or similar structures"
            )
        if selection.get("drop_at"):
            notes.append("Objects dropped by a point in the recipe's own scan were kept.")
            selection = selection | {"drop_at": []}
    if scan.digest != source.digest:
        kinds = _kinds_used(step)
        if "size" in kinds:
            _check_lengths(step, scan)
        if "grey" in kinds:
            _check_grey_values(step, scan)
    return selection


def check_fit(step: ComponentPass | GreyPass, analysis: Decomposition | Subsegmentation) -> None:
    """Refuse data that lies far from all the saved prototypes."""
    if analysis.scan.digest == step.source.digest:
        return
    # Prototypes that sat exactly on their few points must not make every other scan a misfit.
    if isinstance(step, GreyPass):
        low, high = step.source.grey_range
        own, least = max(step.model.gamma), np.square(min(0.1 * (high - low), 1e100))
    elif len(step.model.partition.prototypes) > 1:
        own, least = step.model.spread, np.var(step.model.partition.prototypes, axis=0).sum() / 2
    else:
        return
    if 0 < max(DISTANCE_RATIO**2 * own, least) < analysis.spread:
        times = f"{np.sqrt(analysis.spread / own):,.1f} times" if own > 1e-4 * analysis.spread else "far"
        what = "grey values" if isinstance(step, GreyPass) else "components"
        raise _misfit(
            analysis.scan,
            f"here the {what} lie {times} further from the saved prototypes than in its own scan",
        )


def _check_dimensions(step: Pass, scan: Scan) -> None:
    if scan.ndim != (ndim := len(step.source.spacing)):
        raise _misfit(scan, f"the dimensions differ: it was made in {ndim}D, and this image is {scan.ndim}D")


def _check_lengths(step: Pass, scan: Scan) -> None:
    source = step.source
    if source.calibrated and not scan.calibrated:
        raise _misfit(
            scan, "its units are mm, and this scan has no spacing; give one with --spacing (spacing=)"
        )
    if not source.calibrated and not _same(scan.spacing, source.spacing):
        raise _misfit(scan, f"its units are pixels, and this scan has a spacing of {_sized(scan.spacing)} mm")
    if abs(np.log(scan.spacing).mean() - np.log(source.spacing).mean()) >= np.log(VOXEL_RATIO):
        there, here = _sized(source.spacing), _sized(scan.spacing)
        raise _misfit(scan, f"its spacing was {there} mm and here it is {here} mm; check the units")


def _check_grey_values(step: Pass, scan: Scan) -> None:
    (low, high), (old_low, old_high) = scan.grey_range, step.source.grey_range
    spans = sorted([high - low, old_high - old_low])
    if spans[1] > GREY_RATIO * spans[0] or low > old_high or high < old_low:
        ranges = f"from {old_low:g} to {old_high:g}, and here from {low:g} to {high:g}"
        raise _misfit(scan, f"its grey values ran {ranges}; check the units")


def _kinds_used(step: ComponentPass | GreyPass) -> set[str]:
    """Which of size, shape and grey value the result depends on."""
    names, selection = step.tested_attributes, step.selection
    if isinstance(step, GreyPass):
        names.append("level")
    elif (
        len(step.model.partition.numbers) > 1
        or step.model.splits
        or any(isinstance(leaf, Atypical) for leaf in step.criterion.leaves())
    ):
        names += [axis.attribute for axis in step.model.axes]
    if selection.get("min_volume") or selection.get("max_volume"):
        names.append("volume")
    if selection.get("k") or not isinstance(selection.get("threshold", ""), str):
        names.append("level")
    return {ATTRIBUTES[name].kind for name in names if name in ATTRIBUTES}


def _same(spacing: Sequence[float], other: Sequence[float]) -> bool:
    return len(spacing) == len(other) and np.allclose(spacing, other, rtol=1e-4, atol=0)


def _sized(spacing: Sequence[float]) -> str:
    return "×".join(f"{step:.4g}" for step in spacing)


def _misfit(scan: Scan, reason: str) -> InputError:
    return InputError(f"The recipe does not fit {scan.name or 'this scan'}: {reason}.")
