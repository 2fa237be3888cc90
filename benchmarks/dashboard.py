"""What the dashboard's server spends between a user's action and the bytes that answer it."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from uuid import uuid4

import numpy as np

import voxsift as vs
from benchmarks.inputs import Inputs
from benchmarks.rows import Line, agree, row, timed
from voxsift_dashboard.components.packing import pack_surfaces
from voxsift_dashboard.components.planes import planes
from voxsift_dashboard.state.pictures import slice_picture, surfaces
from voxsift_dashboard.state.sources import Source
from voxsift_dashboard.state.state import State
from voxsift_dashboard.views.gallery import Gallery


@row
def dashboard(inputs: Inputs) -> Iterator[Line]:
    for name in "aneurism", "bonsai":
        voxels = inputs.scan(name)
        for job, seconds, target in _actions(voxels):
            size = f"{name}, {len(voxels)}³"
            yield Line(f"Dashboard: {job}", size, 1e3 * seconds, "the target", 1e3 * target, 1, unit="ms")


def _actions(voxels: np.ndarray) -> Iterator[tuple[str, float, float]]:
    """Each action's name, its time and its target. Repeats ask for other values, so none is cached."""
    state = State()

    def opened() -> None:
        # Under its own name, a scan does not share the tree of the run before.
        state.open(Source(scan=vs.Scan(voxels, name=uuid4().hex)))

    def with_gallery(change: Callable[[], object]) -> float:
        def job() -> None:
            change()
            Gallery(State())._draw(state.wait())

        return timed(job)[0]

    def with_slices(change: Callable[[], object], axes: slice = slice(None)) -> float:
        def job() -> None:
            change()
            work = state.wait()
            for plane in planes(work.scan)[axes]:
                slice_picture(work, "overlay", state.window, None, partial(plane.cut, index=next(places)))

        return timed(job)[0]

    places = cycle(range(len(voxels) // 2, len(voxels) // 2 + 16))
    counts, lows, alphas = cycle([11, 10]), cycle([40, 50]), cycle([0.1, 0.15])
    ticks = cycle([range(1, 6), range(2, 8)])
    yield "a loaded scan to its gallery", with_gallery(opened), 2
    yield "new clusters with their gallery", with_gallery(lambda: state.configure(clusters=next(counts))), 1
    yield "a tick to three slices", with_slices(lambda: state.tick(list(next(ticks)))), 0.05
    expected = vs.decompose(voxels, clusters=len(state.work.analysis)).select(state.work.ticks)
    agree(np.array_equal(state.work.result.image, expected.image), "The dashboard's image and the engine's")
    steps = [with_slices(lambda: None, slice(axis, axis + 1)) for axis in range(3)]
    yield "a slice step, on the slowest axis", max(steps), 0.005
    yield "3D surfaces", timed(lambda: pack_surfaces(surfaces(state.work)))[0], 0.5

    def brush() -> None:
        state.set_part(("range", "volume"), lambda: vs.Range("volume", next(lows), 1e5))

    yield "a brush to three slices", with_slices(brush), 0.05
    state.use_mode(vs.GreySettings)
    state.wait()
    yield "a move of α to three slices", with_slices(lambda: state.configure(alpha=next(alphas))), 0.05
    state.close()
