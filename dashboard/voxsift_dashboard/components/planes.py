"""How a scan's array axes lie on the screen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from voxsift.scan import Array, Box, Scan

Voxel = tuple[int, ...]

# The patient's directions towards the bottom and the right of the screen, in radiological convention.
_DOWN_AND_RIGHT = {"Axial": "PL", "Coronal": "IL", "Sagittal": "IP"}
_PLAIN_NAMES = {"Axial": "XY", "Coronal": "XZ", "Sagittal": "YZ"}
_LETTERS = ("LR", "PA", "IS")
_OPPOSITE = dict(zip("LRPAIS", "RLAPSI", strict=True))


@dataclass(frozen=True, eq=False)
class Plane:
    """One way to show a scan's slices. Pairs are in the picture's order: (rows, columns)."""

    scan: Scan
    name: str
    axis: int | None
    """The array axis that is scrolled through; None for a 2D image."""
    axes: tuple[int, ...]
    """The array axes that run down and across the picture."""
    flipped: tuple[bool, ...]
    """Whether each of `axes` runs backwards on the screen."""
    letters: tuple[str, ...]
    """The patient's sides at the left, right, top and bottom; empty if they are unknown."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.scan.shape[axis] for axis in self.axes)

    @property
    def spacing(self) -> tuple[float, ...]:
        return tuple(self.scan.spacing[axis] for axis in self.axes)

    @property
    def count(self) -> int:
        """The number of slices."""
        return 1 if self.axis is None else self.scan.shape[self.axis]

    def index(self, voxel: Sequence[int]) -> int:
        """The slice that holds a voxel."""
        return 0 if self.axis is None else int(voxel[self.axis])

    def cut(self, array: Array, index: int = 0) -> Array:
        """A view of one slice of an array of the scan's shape, turned as it is displayed."""
        picture = array if self.axis is None else array[(slice(None),) * self.axis + (index,)]
        if self.axes[0] > self.axes[1]:
            picture = picture.swapaxes(0, 1)
        return picture[tuple(slice(None, None, -1 if flipped else 1) for flipped in self.flipped)]

    def pixel(self, voxel: Sequence[int]) -> tuple[int, ...]:
        """The (row, column) at which a voxel is displayed."""
        return self._mirror([voxel[axis] for axis in self.axes])

    def voxel(self, pixel: Sequence[int], index: int = 0) -> Voxel:
        """The voxel displayed at (row, column) of a slice."""
        inside = dict(zip(self.axes, self._mirror(pixel), strict=True))
        return tuple(inside.get(axis, int(index)) for axis in range(self.scan.ndim))

    def rectangle(self, box: Box) -> list[tuple[int, int]]:
        """The (start, stop) of the rows and of the columns that a box of voxels covers."""
        first, last = self.pixel([start for start, _ in box]), self.pixel([stop - 1 for _, stop in box])
        return [(min(ends), max(ends) + 1) for ends in zip(first, last, strict=True)]

    def box(self, rectangle: Box, depth: Sequence[int]) -> tuple[tuple[int, int], ...]:
        """The box of voxels behind a rectangle of pixels, over the slices (start, stop) of `depth`."""
        first = self.voxel([start for start, _ in rectangle], depth[0])
        last = self.voxel([stop - 1 for _, stop in rectangle], depth[1] - 1)
        return tuple((min(ends), max(ends) + 1) for ends in zip(first, last, strict=True))

    def _mirror(self, pair: Sequence[int]) -> tuple[int, ...]:
        return tuple(
            int(length - 1 - value if flipped else value)
            for value, length, flipped in zip(pair, self.shape, self.flipped, strict=True)
        )


@dataclass(frozen=True)
class Tile:
    """The part of a slice that a view needs: a window of it, thinned to the screen's resolution."""

    plane: Plane
    index: int
    rows: slice
    columns: slice

    def cut(self, array: Array) -> Array:
        """A view of this tile of an array of the scan's shape, turned as it is displayed."""
        return self.plane.cut(array, self.index)[self.rows, self.columns]


def planes(scan: Scan) -> list[Plane]:
    """Axial, coronal and sagittal planes along the nearest array axes, or the one plane of a 2D image."""
    if scan.ndim == 2 and not scan.oriented:
        return [Plane(scan, "Image", None, (0, 1), (False, False), ())]
    towards = _nearest_directions(scan.axes) if scan.oriented else ["S", "P", "L"]
    runs = {letter: (axis, False) for axis, letter in enumerate(towards)}
    runs |= {_OPPOSITE[letter]: (axis, True) for axis, letter in enumerate(towards)}
    found = []
    for name, (down, right) in ((name, tuple(sides)) for name, sides in _DOWN_AND_RIGHT.items()):
        if down in runs and right in runs:
            axes, flipped = (runs[down][0], runs[right][0]), (runs[down][1], runs[right][1])
            through = next((axis for axis in range(scan.ndim) if axis not in axes), None)
            letters = (_OPPOSITE[right], right, _OPPOSITE[down], down) if scan.oriented else ()
            title = name if scan.oriented else _PLAIN_NAMES[name]
            found.append(Plane(scan, title, through, axes, flipped, letters))
    return found


def _nearest_directions(axes: Array) -> list[str]:
    """The patient's direction that each array axis runs towards, with no anatomical axis used twice."""
    rows = np.arange(len(axes))
    nearest = max(permutations(range(3), len(axes)), key=lambda order: np.abs(axes[rows, order]).sum())
    return [_LETTERS[along][int(axis[along] > 0)] for axis, along in zip(axes, nearest, strict=True)]
