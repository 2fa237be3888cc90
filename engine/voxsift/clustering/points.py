"""Checked input: points in the layout that the kernels read, and settings."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from voxsift.errors import InputError
from voxsift.parallel import frozen, parallel, spans
from voxsift.scan import Array

Outcome = TypeVar("Outcome")

_TASK_ROWS = 2**15
_LARGEST = 1e120  # squared distances, and their sums, stay inside float64


@dataclass(frozen=True)
class Points:
    """Weighted points. A point of weight 0 gets a label and has no say in the fit."""

    columns: Array
    """(d, n), from `as_columns`."""
    weights: Array
    """(n,) float64, divided by `unit` so that no sum overflows."""
    unit: float = 1.0

    @classmethod
    def checked(cls, points: ArrayLike, weights: ArrayLike | None) -> "Points":
        columns = as_columns(points)
        count = columns.shape[1]
        if count == 0:
            raise InputError("There are no points to cluster.")
        if 0 < _magnitude(columns, "points") < 1 / _LARGEST:
            raise InputError(f"The points are all smaller than {1 / _LARGEST:g}: rescale them.")
        if weights is None:
            return cls(columns, np.ones(count))
        weights = real_array(weights, "weights")
        if weights.shape != (count,):
            raise InputError(f"The weights must have the shape ({count},), not {weights.shape}.")
        unit = float(weights.max())
        if not (weights.min() >= 0 and 0 < unit < np.inf):
            raise InputError("The weights must be finite, not negative, and not all zero.")
        return cls(columns, np.divide(weights, unit, dtype=float), unit)

    def __len__(self) -> int:
        return len(self.weights)

    def rows(self, index: ArrayLike) -> Array:
        """Some of the points, as float64 rows."""
        return np.ascontiguousarray(self.columns[:, np.asarray(index)].T, float)

    def sample(self, size: int, rng: np.random.Generator, importance: Array | None = None) -> "Points":
        """At most `size` points, drawn by importance (or weight) and reweighted to stand for all."""
        if len(self) <= size:
            return self
        importance = self.weights if importance is None else importance
        index, times = np.unique(draw(importance, size, rng), return_counts=True)
        return self.subset(index, times * (importance.sum() / size) / importance[index])

    def merged(self) -> "Points":
        """Sorted, with equal points joined and weightless ones left out."""
        weighty = self.subset(np.flatnonzero(self.weights))
        first, group = equal_columns(weighty.columns)
        return Points(weighty.subset(first).columns, np.bincount(group, weighty.weights), self.unit)

    def subset(self, index: Array, factor: Array | float = 1.0) -> "Points":
        """Some of the points, with their weights times `factor`."""
        return Points(frozen(self.columns.take(index, axis=1)), self.weights[index] * factor, self.unit)


def draw(importance: Array, size: int, rng: np.random.Generator) -> Array:
    """`size` indices, one from each equal slice of the total importance."""
    total = np.cumsum(importance)
    marks = (np.arange(size) + rng.random(size)) / size * total[-1]
    return total.searchsorted(np.minimum(marks, np.nextafter(total[-1], 0)), side="right")


def equal_columns(columns: Array) -> tuple[Array, Array]:
    """The first of each group of equal columns, in sorted order, and each column's group."""
    order = np.lexsort(columns[::-1])
    ordered = columns[:, order]
    is_first = np.append(True, (ordered[:, 1:] != ordered[:, :-1]).any(axis=0))
    group = np.empty_like(order)
    group[order] = np.cumsum(is_first) - 1
    return order[is_first], group


def over_rows(task: Callable[[int, int], Outcome], count: int) -> list[Outcome]:
    """Call `task(start, stop)` on fixed pieces of `count` rows, on all threads."""
    if count <= _TASK_ROWS:
        return [task(0, count)]
    return parallel(lambda span: task(span.start, span.stop), spans(count, _TASK_ROWS))


def real_array(values: ArrayLike, name: str) -> Array:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The {name} must be an array with rows of one length.") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"The {name} must be real numbers, not {array.dtype}.")
    return array


def _matrix(values: ArrayLike, name: str) -> Array:
    array = real_array(values, name)
    if array.ndim not in (1, 2) or array.shape[1:] == (0,):
        raise InputError(f"The {name} must have the shape (n, d) or (n,), not {array.shape}.")
    return array[:, None] if array.ndim == 1 else array


def _magnitude(array: Array, name: str) -> float:
    """The largest absolute value, which must be finite."""
    magnitude = max(-float(array.min(initial=0)), float(array.max(initial=0)))
    if not np.isfinite(magnitude):
        raise InputError(f"The {name} hold NaN or infinity: remove those rows.")
    if magnitude > _LARGEST:
        raise InputError(f"The {name} reach {magnitude:g}, past the limit of {_LARGEST:g}: rescale them.")
    return magnitude


def as_columns(points: ArrayLike) -> Array:
    """The points as a contiguous (d, n) float array. Floats in Fortran order are not copied."""
    matrix = _matrix(points, "points")
    kind = np.float32 if np.can_cast(matrix.dtype, np.float32) else np.float64
    return frozen(np.ascontiguousarray(matrix.T, kind))


def columns_and_prototypes(points: ArrayLike, prototypes: ArrayLike) -> tuple[Array, Array]:
    columns = as_columns(points)
    _magnitude(columns, "points")
    return columns, as_prototypes(prototypes, len(columns))


def as_prototypes(prototypes: ArrayLike, dimensions: int, count: int | None = None) -> Array:
    """A (c, d) float64 copy."""
    matrix = np.array(_matrix(prototypes, "prototypes"), float, order="C")
    wanted = (count or max(len(matrix), 1), dimensions)
    if matrix.shape != wanted:
        raise InputError(f"The prototypes must have the shape {wanted}, not {matrix.shape}.")
    _magnitude(matrix, "prototypes")
    return matrix


def whole(value: object, name: str, least: int) -> int:
    """A setting that must be an integer."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def number(value: object, name: str, above: float, or_equal: bool = False) -> float:
    """A setting that must be a finite number above a bound."""
    if isinstance(value, Real) and (above < float(value) < np.inf or (or_equal and value == above)):
        return float(value)
    bound = "of at least" if or_equal else "above"
    raise InputError(f"{name} must be a finite number {bound} {above:g}, not {value!r}.")


def generator(seed: object) -> np.random.Generator:
    return np.random.default_rng(whole(seed, "The seed", 0))
