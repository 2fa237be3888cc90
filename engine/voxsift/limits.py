"""How large a job may be. Checks run before anything is allocated."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from voxsift.errors import InputError

MAX_VOXELS = 2**30
"""The size limit, 1024³. It keeps every voxel and node index inside 32 bits."""

_CONTAINER = Path("/sys/fs/cgroup")


def free_memory() -> int:
    """The bytes that this process can still take. psutil sees the machine, and not a container's limit."""
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # not a container, or its limit is "max"
        limit = int((_CONTAINER / "memory.max").read_text())
        usage = dict(line.split() for line in (_CONTAINER / "memory.stat").read_text().splitlines())
        free = min(free, max(0, limit - int(usage["anon"]) - int(usage["shmem"])))
    return free


def require_memory(needed: float, job: str) -> None:
    """Refuse `job`, a phrase such as "Reading head.nii", if it needs more bytes than are free."""
    free = free_memory()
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
