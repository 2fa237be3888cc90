"""How large a job may be. Checks run before anything is allocated."""

import math
from collections.abc import Sequence

import psutil

from voxsift.errors import InputError

MAX_VOXELS = 2**30
"""The size limit, 1024³. It keeps every voxel and node index inside 32 bits."""


def require_memory(needed: float, job: str) -> None:
    """Refuse `job`, a phrase such as "Reading head.nii", if it needs more bytes than are free."""
    free = psutil.virtual_memory().available
    if needed > free:
        raise InputError(
            f"{job} needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. "
            "Crop the scan to a region of interest."
        )


def require_room(shape: Sequence[int], bytes_per_voxel: float, job: str) -> None:
    """Refuse `job` if an image of `shape` is past the size limit or would not fit in memory."""
    voxels = math.prod(int(length) for length in shape)
    if voxels > MAX_VOXELS:
        raise InputError(f"{job} is refused: {voxels:,} voxels is past the size limit of {MAX_VOXELS:,}.")
    require_memory(voxels * bytes_per_voxel, job)
