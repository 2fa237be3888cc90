"""Whether what a recipe learnt on one scan means anything on another."""

from typing import Any

import numpy as np

from voxsift.attributes import ATTRIBUTES
from voxsift.components.decomposition import Decomposition
from voxsift.errors import InputError
from voxsift.scan import Scan
from voxsift.selection.criteria import Near, Polygon, Range, Structure
from voxsift.steps import ComponentPass, GreyPass

VOXEL_RATIO = 3.0
"""Voxels this many times wider or narrower are taken for other units."""
GREY_RATIO = 6.0
"""Likewise for the range of grey values. Metal in one CT scan and not in another stays below it."""
DISTANCE_RATIO = 5.0
"""How many times further from the prototypes than on their own scan the data may lie."""


def check_scan(step: ComponentPass | GreyPass, scan: Scan) -> tuple[dict[str, Any], tuple[str, ...]]:
    """Refuse a scan in other units. Returns the selection's settings for it, and notes for the user."""
    source, selection = step.source, step.selection
    if scan.digest == source.digest:
        return selection, ()
    if scan.ndim != len(source.spacing):
        raise _misfit(scan, f"it was made on a {len(source.spacing)}D image, and this one is {scan.ndim}D")
    if selection.get("keep_at") or any(isinstance(leaf, Structure) for leaf in step.criterion.leaves()):
        raise _misfit(scan, "it picks objects by points in its own scan; use ranges or similar structures")
    kinds = _kinds_used(step)
    if "size" in kinds:
        if scan.calibrated != source.calibrated:
            raise _misfit(scan, "one of the two has a spacing in mm and the other has none")
        here, there = (float(np.exp(np.log(spacing).mean())) for spacing in (scan.spacing, source.spacing))
        if not 1 / VOXEL_RATIO < here / there < VOXEL_RATIO:
            raise _misfit(
                scan, f"its spacing was {there:.3g} mm and here it is {here:.3g} mm; check the units"
            )
    if "grey" in kinds:
        (low, high), (old_low, old_high) = scan.grey_range, source.grey_range
        spans = sorted([high - low, old_high - old_low])
        if spans[1] > GREY_RATIO * spans[0] or low > old_high or high < old_low:
            raise _misfit(
                scan,
                f"its grey values ran from {old_low:g} to {old_high:g}, and here from {low:g} to {high:g}",
            )
    if selection.get("drop_at"):
        return selection | {"drop_at": []}, (
            "Objects dropped by a point in the recipe's own scan were kept.",
        )
    return selection, ()


def check_fit(step: ComponentPass | GreyPass, analysis: Any) -> None:
    """Refuse data that lies far from all the saved prototypes."""
    scan = analysis.scan
    if scan.digest == step.source.digest or (len(analysis) == 1 and isinstance(analysis, Decomposition)):
        return
    if isinstance(step, ComponentPass):
        # Prototypes that sat exactly on their few components must not make every other scan a misfit.
        expected = max(step.model.spread, 0.02 * np.var(step.model.partition.prototypes or [0], axis=0).sum())
    else:
        expected = max(*step.model.gamma, (0.02 * np.ptp(step.source.grey_range)) ** 2)
    if expected and analysis.spread > DISTANCE_RATIO**2 * expected:
        ratio = np.sqrt(analysis.spread / expected)
        raise _misfit(
            scan, f"the data lies {ratio:.0f} times further from the saved prototypes than its own did"
        )


def _kinds_used(step: ComponentPass | GreyPass) -> set[str]:
    """Which of size, shape and grey value the result depends on."""
    names = ["level"]
    if isinstance(step, ComponentPass):
        names = [axis.attribute for axis in step.model.axes if step.model.clusters > 1]
    for leaf in step.criterion.leaves():
        match leaf:
            case Range():
                names.append(leaf.attribute)
            case Polygon():
                names += [leaf.x, leaf.y]
            case Near():
                names += leaf.reference
    selection = step.selection
    if selection.get("min_volume") or selection.get("max_volume"):
        names.append("volume")
    if selection.get("k") or not isinstance(selection.get("threshold", ""), str):
        names.append("level")
    return {ATTRIBUTES[name].kind for name in names if name in ATTRIBUTES}


def _misfit(scan: Scan, reason: str) -> InputError:
    return InputError(f"The recipe does not fit {scan.name or 'this scan'}: {reason}.")
