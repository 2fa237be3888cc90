"""An image and its place in the world."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xxhash
from numpy.typing import ArrayLike, NDArray

from voxsift.errors import InputError
from voxsift.lazy import cached_property

Array = NDArray[Any]
Box = Sequence[Sequence[int]]
"""One (start, stop) pair of voxel indices for each axis."""

# Array axes (z, y, x) towards superior, posterior and left: how ITK places an image without geometry.
_DEFAULT_AXES = np.array([[0.0, 0.0, 1.0], [0.0, -1.0, 0.0], [-1.0, 0.0, 0.0]])


@dataclass(frozen=True, eq=False, init=False)
class Scan:
    """A 2D or 3D grey image. Every per-axis value is in the array's order: (z, y, x) or (y, x)."""

    data: Array
    spacing: tuple[float, ...]
    """Millimetres between voxel centres; 1 where `calibrated` is false."""
    origin: Array
    """The centre of the first voxel, in RAS millimetres."""
    axes: Array
    """One unit vector in RAS for each array axis. Gantry tilt makes them non-orthogonal."""
    calibrated: bool
    """Whether the spacing is known."""
    oriented: bool
    """Whether `axes` are known to be anatomical directions."""
    name: str
    notes: tuple[str, ...]
    """Sentences about how the file was read, which a user should see."""
    history: tuple[Any, ...]
    """The steps that led from a file to these voxels, with which a recipe begins."""

    def __init__(
        self,
        data: ArrayLike,
        spacing: Sequence[float] | None = None,
        origin: ArrayLike | None = None,
        axes: ArrayLike | None = None,
        calibrated: bool | None = None,
        oriented: bool | None = None,
        name: str = "",
        notes: Sequence[str] = (),
        history: Sequence[Any] = (),
    ) -> None:
        data = _checked_data(data)
        vars(self).update(
            data=data,
            spacing=(1.0,) * data.ndim if spacing is None else _checked_spacing(spacing, data.ndim),
            origin=np.zeros(3) if origin is None else np.array(origin, float),
            axes=_DEFAULT_AXES[-data.ndim :] if axes is None else np.array(axes, float),
            calibrated=spacing is not None if calibrated is None else calibrated,
            oriented=axes is not None if oriented is None else oriented,
            name=name,
            notes=tuple(notes),
            history=tuple(history),
        )
        if self.origin.shape != (3,) or self.axes.shape != (data.ndim, 3):
            raise InputError("A scan's origin has three coordinates, and so has each of its axes.")
        if not (np.isfinite(self.origin).all() and np.isfinite(self.axes).all()):
            raise InputError("The scan's position or orientation is not finite.")

    def __repr__(self) -> str:
        size = "×".join(map(str, self.shape))
        spacing = "×".join(f"{step:.4g}" for step in self.spacing)
        return f"<Scan {self.name or 'array'}: {size} {self.data.dtype}, spacing {spacing} {self.unit}>"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    @property
    def ndim(self) -> int:
        return self.data.ndim

    @property
    def unit(self) -> str:
        """The unit of length."""
        return "mm" if self.calibrated else "px"

    @cached_property
    def nan_count(self) -> int:
        """How many voxels are NaN. Every method treats them as background."""
        return int(np.isnan(self.data).sum()) if self.data.dtype.kind == "f" else 0

    @cached_property
    def grey_range(self) -> tuple[float, float]:
        """The lowest and the highest finite value."""
        ends = self.data.min(), self.data.max()
        if not np.isfinite(ends).all():
            finite = self.data[np.isfinite(self.data)]
            ends = (finite.min(), finite.max()) if finite.size else (0, 0)
        return float(ends[0]), float(ends[1])

    @cached_property
    def digest(self) -> str:
        """A checksum of the voxels and their spacing, by which a recipe knows its own scan."""
        grid = f"{self.shape} {self.data.dtype} {np.array(self.spacing, np.float32).tolist()}".encode()
        return xxhash.xxh3_64_hexdigest(np.ascontiguousarray(self.data).data, xxhash.xxh3_64_intdigest(grid))

    @property
    def affine(self) -> Array:
        """The 4×4 matrix from (x, y, z) voxel indices, the array's axes reversed, to RAS millimetres."""
        columns = list((self.axes * np.array(self.spacing)[:, None])[::-1])
        if self.ndim == 2:
            columns.append(np.cross(self.axes[1], self.axes[0]))
        affine = np.eye(4)
        affine[:3] = np.column_stack([*columns, self.origin])
        return affine

    def position(self, index: ArrayLike) -> Array:
        """RAS millimetres of voxel indices, given along the last axis in the array's order."""
        return self.origin + (np.asarray(index) * np.array(self.spacing)) @ self.axes

    def with_data(self, data: ArrayLike) -> "Scan":
        """Other voxels in the same place."""
        if np.shape(data) != self.shape:
            raise InputError(f"The array's shape {np.shape(data)} is not the scan's, {self.shape}.")
        return replace(self, data=np.asarray(data), notes=(), history=())

    def with_spacing(self, spacing: Sequence[float]) -> "Scan":
        """The same voxels at a stated spacing, in millimetres."""
        from voxsift.steps import Calibrate

        spacing = _checked_spacing(spacing, self.ndim)
        step = Calibrate(spacing, self.spacing if self.calibrated else None)
        return replace(self, spacing=spacing, calibrated=True, history=(*self.history, step))

    def crop(self, box: Box | Sequence[slice]) -> "Scan":
        """A region of interest, which keeps its place in the scan."""
        from voxsift.steps import Crop

        region = self.region(box)
        origin = self.position([part.start for part in region])
        history = (*self.history, Crop.of(region, self.shape))
        return replace(self, data=self.data[region].copy(), origin=origin, history=history)

    def region(self, box: Box | Sequence[slice]) -> tuple[slice, ...]:
        """`box` as slices, checked to lie inside the scan."""
        if len(box) != self.ndim:
            raise InputError(f"A region of this scan needs {self.ndim} ranges, not {len(box)}.")
        region = []
        for axis, length in enumerate(self.shape):
            part = box[axis]
            start, stop, *step = part.indices(length) if isinstance(part, slice) else part
            if not 0 <= start < stop <= length or step not in ([], [1]):
                raise InputError(f"The range {start}:{stop} is not a region of an axis {length} voxels long.")
            region.append(slice(int(start), int(stop)))
        return tuple(region)


def as_scan(image: Scan | ArrayLike) -> Scan:
    """A scan as it is, a result's filtered scan, or an array as a scan without geometry."""
    image = getattr(image, "scan", image) if hasattr(image, "criterion") else image
    return image if isinstance(image, Scan) else Scan(image)


def _checked_data(image: ArrayLike) -> Array:
    data = np.asarray(image)
    if data.dtype.kind not in "biuf":
        raise InputError(f"An image holds real numbers or booleans, not {data.dtype}.")
    if data.ndim not in (2, 3):
        raise InputError(f"An image has 2 or 3 dimensions, not {data.ndim}.")
    if data.size == 0:
        raise InputError(f"The image is empty: its shape is {data.shape}.")
    return data.astype(data.dtype.newbyteorder("="), copy=False)


def _checked_spacing(spacing: Sequence[float], ndim: int) -> tuple[float, ...]:
    if np.shape(spacing) != (ndim,) or not all(0 < step < np.inf for step in spacing):
        raise InputError(f"The spacing must be {ndim} positive numbers, not {spacing}.")
    return tuple(float(step) for step in spacing)
