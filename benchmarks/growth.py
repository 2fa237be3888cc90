"""How the memory and the time of `decompose` grow with the scan."""

import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import voxsift as vs
from benchmarks.inputs import SCANS, Inputs
from benchmarks.rows import Line, row, timed


@row
def memory(inputs: Inputs) -> Iterator[Line]:
    for name in SCANS:
        image = inputs.scan(name)
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as process:
            np.save(path := Path(folder, "scan.npy"), image)
            peak, nodes = process.submit(_peak, path).result()
        must, aim = 16 * image.size + 120 * nodes, 10 * image.size + 60 * nodes
        yield Line(
            *("Peak memory of `decompose`", name, peak / 1e6, "16 B a voxel + 120 B a node", must / 1e6),
            *(1, aim / must),
            at_most=True,
            unit="MB",
            note="with the scan itself; the aim is 10 B + 60 B",
        )


@row
def scaling(inputs: Inputs) -> Iterator[Line]:
    for name in SCANS:
        scan = inputs.scan(name)
        slab = scan[len(scan) // 4 : -len(scan) // 4]
        stack = np.concatenate([slab, slab[::-1]] * 5)  # mirrored, so that the seams are smooth
        vs.decompose(stack)  # the small one is timed on memory that it has used before, so this is too
        small, large = (timed(partial(vs.decompose, image))[0] for image in (slab, stack))
        job, note = "`decompose`, ten times the voxels", f"{stack.size / 1e6:.0f} M voxels"
        yield Line(job, f"half of {name} × 10", large, "× 1", small, 13, 11, at_most=True, note=note)


def _peak(path: Path) -> tuple[int, int]:
    """How far loading and decomposing raise a fresh process's resident memory, and the number of nodes."""
    vs.decompose(np.load(path, mmap_mode="r")[::4, ::4, ::4].copy())  # loads the kernels
    before = _resident("VmRSS")
    nodes = len(vs.decompose(np.load(path)).tree)
    return _resident("VmHWM") - before, nodes


def _resident(field: str) -> int:
    """Linux's own count. `ru_maxrss` would start from the peak of the parent process."""
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
