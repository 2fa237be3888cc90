"""The universal image quality index (UQI) of Wang and Bovik."""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from voxsift.errors import InputError
from voxsift.parallel import parallel, spans
from voxsift.progress import Progress, report, reporting
from voxsift.scan import Array, Scan, as_scan

WINDOW = 8


def uqi(a: Scan | ArrayLike, b: Scan | ArrayLike, *, progress: Progress | None = None) -> float:
    """How alike two images are, from −1 to 1: the mean index of all windows 8 voxels wide on each axis.

    NaN counts as background: the lowest value in either image.
    """
    images = as_scan(a).data, as_scan(b).data
    shape = images[0].shape
    if shape != images[1].shape:
        raise InputError(f"The quality index needs images of one shape, not {shape} and {images[1].shape}.")
    if min(shape) < WINDOW:
        raise InputError(f"The quality index needs at least {WINDOW} voxels on each axis, not {shape}.")
    extremes = np.array(
        [end.reduce(image, axis=None) for image in images for end in (np.fmin, np.fmax)], float
    )
    extremes = np.nan_to_num(extremes, nan=np.fmin.reduce(extremes), posinf=np.inf, neginf=-np.inf)
    if not np.isfinite(extremes).all():
        raise InputError("The quality index needs finite images: these hold infinity, or only NaN.")
    exponent = -math.frexp(np.abs(extremes).max())[1]  # an exact scaling that keeps squares in range

    def total(corners: tuple[slice, ...]) -> float:
        block = tuple(slice(part.start, part.stop + WINDOW - 1) for part in corners)
        x, y = (np.nan_to_num(image[block].astype(float), nan=extremes.min()) for image in images)
        return float(_indices(np.ldexp(x, exponent), np.ldexp(y, exponent)).sum())

    windows = [length - WINDOW + 1 for length in shape]
    side = 192 if len(shape) == 2 else 40
    with reporting(progress):
        report("Comparing images")
        totals = parallel(total, list(itertools.product(*(spans(count, side) for count in windows))))
    return math.fsum(totals) / math.prod(windows)


def _indices(x: Array, y: Array) -> Array:
    """The index of every whole window.

    Windows grow by joining two halves, so that moments come from differences of means. A flat window
    then has a variance of exactly 0, which a difference of running sums would not give.
    """
    variances, covariance = np.zeros_like(x), np.zeros_like(x)  # var x + var y, and cov(x, y)
    for axis, half in itertools.product(range(x.ndim), (1, 2, 4)):
        low, high = ((slice(None),) * axis + (part,) for part in (slice(-half), slice(half, None)))
        step_x, step_y = (x[high] - x[low]) / 2, (y[high] - y[low]) / 2
        x, y = x[low] + step_x, y[low] + step_y
        variances = (variances[low] + variances[high]) / 2 + (step_x * step_x + step_y * step_y)
        covariance = (covariance[low] + covariance[high]) / 2 + step_x * step_y
    return _ratio(2 * covariance, variances) * _ratio(2 * x * y, x * x + y * y)


def _ratio(numerator: Array, denominator: Array) -> Array:
    """A factor of the index. 0 / 0 means that the two windows agree in it."""
    return np.divide(numerator, denominator, out=np.ones_like(numerator), where=denominator > 0)
