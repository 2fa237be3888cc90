"""From the geometry that a file states to a scan on an orthogonal grid, and back."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from voxsift.errors import InputError
from voxsift.limits import require_room
from voxsift.parallel import parallel
from voxsift.progress import report
from voxsift.scan import Array, Scan

LPS = np.array([-1.0, -1.0, 1.0])
"""Multiplying a point by this takes it from LPS to RAS, or back."""

_SQUARE_ENOUGH = 2e-3  # the cosine between two axes: a tenth of a degree, which rounded headers can reach
_MILLIMETRES = {
    1e-9: "pm",
    1e-7: "å angstrom",
    1e-6: "nm nanometer nanometre",
    1e-3: "um μm \\u00b5m micron micrometer micrometre",
    1.0: "mm millimeter millimetre",
    10.0: "cm centimeter centimetre",
    25.4: "in inch inche",
    1000.0: "m meter metre",
}


def millimetres(unit: str) -> float | None:
    """The length of a unit, or None if it is not a known length."""
    name = unit.strip().casefold()
    known = {word: length for length, words in _MILLIMETRES.items() for word in words.split()}
    return known.get(name.removesuffix("s") if len(name) > 3 else name)


def upright(spacing: Sequence[float]) -> Array:
    """The steps of an image that states no orientation, in the array's order. They are ITK's."""
    return (np.eye(3) * LPS)[: len(spacing)][::-1] * np.array(spacing, float)[:, None]


def place(
    data: Array,
    steps: ArrayLike | None = None,
    origin: ArrayLike = (0, 0, 0),
    *,
    calibrated: bool = True,
    oriented: bool = False,
) -> Scan:
    """A scan from one RAS step for each array axis. A single slice is 2D, and a skewed grid is resampled."""
    flat = [axis for axis in range(data.ndim) if data.shape[axis] == 1][: max(data.ndim - 2, 0)]
    data = data.squeeze(tuple(flat))
    if steps is None:
        return Scan(data)
    steps = np.delete(np.array(steps, float), flat, axis=0)
    spacing = np.linalg.norm(steps, axis=1)
    if not (np.isfinite(steps).all() and spacing.all()):
        return Scan(data, notes=["The file's spacing is zero or not a number, so lengths are in pixels."])
    scan = Scan(data, tuple(spacing), origin, steps / spacing[:, None], calibrated, oriented)
    skew = np.abs(scan.axes @ scan.axes.T - np.eye(scan.ndim)).max()
    return scan if skew < _SQUARE_ENOUGH else _squared(scan, np.degrees(np.arcsin(min(skew, 1))))


def unknowns(scan: Scan) -> str:
    """A remark for the header of a format that cannot leave its geometry unstated. See `known`."""
    words = ["uncalibrated"] * (not scan.calibrated) + ["unoriented"] * (not scan.oriented)
    return " ".join(["voxsift", *words])


def known(remark: str, *, calibrated: bool, oriented: bool) -> dict[str, bool]:
    """What a header states, less what the remark from `unknowns` takes back."""
    words = remark.split() if remark.startswith("voxsift") else []
    return {
        "calibrated": calibrated and "uncalibrated" not in words,
        "oriented": oriented and "unoriented" not in words,
    }


def stored(scan: Scan) -> tuple[Array, Array]:
    """Voxels as volume files hold them, and the LPS step along x, y (and z).

    A picture stays 2D if it lies in the plane z = 0. Elsewhere only a volume of one slice keeps its place.
    """
    data = scan.data.view("u1") if scan.data.dtype == bool else scan.data
    data = np.ascontiguousarray(data, "<f4" if data.dtype == "f2" else data.dtype.newbyteorder("<"))
    steps = scan.affine[:3, :3].T * LPS + 0.0
    if scan.ndim == 2 and not (scan.axes[:, 2].any() or scan.origin[2] or scan.oriented):
        return data, steps[:2, :2]
    return data.reshape(-1, *scan.shape[-2:]), steps


def interpolated(values: Array, like: np.dtype) -> Array:
    """Interpolated values in the type of the voxels that they came from."""
    return (values if like.kind == "f" else values.round()).astype(like)


def _squared(scan: Scan, degrees: float) -> Scan:
    """Resample onto the orthogonal grid that keeps the rows and the planes of the slices."""
    from scipy import ndimage

    if abs(np.linalg.det(scan.axes @ scan.axes.T)) < 0.01:
        raise InputError("The scan's axes are almost parallel, so its orientation is damaged.")
    report("Resampling")
    frame, triangle = np.linalg.qr((scan.axes * np.array(scan.spacing)[:, None])[::-1].T)
    lengths = np.diag(triangle)
    steps = (frame * lengths).T[::-1]
    to_new = (triangle / lengths[:, None])[::-1, ::-1]
    corners = np.array(list(itertools.product(*[(0, length - 1) for length in scan.shape]))) @ to_new.T
    low, high = np.floor(corners.min(0) + 1e-6), np.ceil(corners.max(0) - 1e-6)
    shape = tuple((high - low + 1).astype(int))
    require_room(shape, scan.data.itemsize, "Resampling the tilted scan")
    to_old = np.linalg.inv(to_new)
    work = np.result_type(scan.data.dtype, "f4")
    fill = float(np.nanmin(scan.data))
    data = np.empty(shape, scan.data.dtype)
    matrix = to_old[1:, 1:]

    def resample(index: int) -> None:  # the first axis keeps its indices, so each slice stands alone
        offset = (to_old @ low + to_old[:, 0] * index)[1:]
        values = ndimage.affine_transform(
            scan.data[index].astype(work), matrix, offset, shape[1:], None, 1, "grid-constant", fill
        )
        data[index] = interpolated(values, data.dtype)

    parallel(resample, range(len(data)))
    note = (
        f"The grid was skewed by {degrees:.1f}° (gantry tilt or shear), so it was resampled linearly onto "
        f"an orthogonal one. Corners outside the scan hold its minimum, {fill:g}."
    )
    spacing = np.abs(lengths)[::-1]
    origin = scan.origin + low @ steps
    return Scan(
        data, tuple(spacing), origin, steps / spacing[:, None], scan.calibrated, scan.oriented, "", [note]
    )
