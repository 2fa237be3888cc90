"""The scans and points that the rows run on."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import voxsift as vs
from voxsift.scan import Array

SCANS = {"aneurism": "aneurism.nrrd", "bonsai": "bonsai.nrrd", "chest CT": "ct_chest_dicom"}
"""The targets' scans, in the `scans` folder of the test data. Two have 8 bits, and the CT has 12."""


@dataclass(frozen=True)
class Inputs:
    """With `quick`, everything is so small that only the checks mean anything."""

    folder: Path
    quick: bool = False

    def scan(self, name: str) -> Array:
        """The voxels of one of `SCANS`."""
        step = 4 if self.quick else 1
        return np.ascontiguousarray(_voxels(self.folder / "scans" / SCANS[name])[::step, ::step, ::step])

    def blobs(self, rows: int, groups: int, separation: float) -> Array:
        """Rows of 6 float32 coordinates, from unit Gaussians whose centres deviate by `separation`."""
        rows, random = rows // 25 if self.quick else rows, np.random.default_rng(0)
        centres = separation * random.normal(size=(groups, 6))
        return (centres[random.integers(groups, size=rows)] + random.normal(size=(rows, 6))).astype("f4")


@cache
def _voxels(path: Path) -> Array:
    return vs.load(path).data
