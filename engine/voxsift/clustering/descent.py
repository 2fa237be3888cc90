"""The iteration that k-means and the fuzzy methods share: move each prototype to a weighted mean."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from voxsift.clustering.kernels import COST, MASS
from voxsift.clustering.points import number, whole
from voxsift.progress import report
from voxsift.scan import Array

_ROUNDING = 1e-13


class Step:
    """One pass over the points: the objective at some prototypes, and where they move next."""

    def __init__(self, prototypes: Array, sums: Array, labels: Array | None = None) -> None:
        self.prototypes, self.labels = prototypes, labels
        mass = np.where(sums[:, MASS] > 0, sums[:, MASS], np.inf)
        self.objective = float(sums[:, COST].sum())
        self.spread = sums[:, COST] / mass
        """Each cluster's mean squared distance."""
        self.moved = prototypes + sums[:, :MASS] / mass[:, None]

    def is_settled(self, tolerance: float) -> bool:
        """Whether no prototype moves by more than `tolerance` times its own cluster's radius."""
        moves = np.square(self.moved - self.prototypes).sum(axis=1)
        return bool((moves <= max(tolerance, _ROUNDING) ** 2 * self.spread).all())


@dataclass(frozen=True)
class Descent:
    """When to stop, and whether to extrapolate."""

    max_iterations: int
    tolerance: float
    extrapolates: bool = True

    def __post_init__(self) -> None:
        whole(self.max_iterations, "max_iterations", 1)
        number(self.tolerance, "The tolerance", 0, or_equal=True)

    def run(self, evaluate: Callable[[Array], Step], prototypes: Array) -> tuple[Step, int]:
        """The last step, and the number of updates.

        Extrapolation is SQUAREM: after two plain updates, leap along the parabola through them, and keep
        the leap only if the objective did not rise. The fixed points are those of the plain iteration.
        """
        step, earlier, reach = evaluate(prototypes), None, 4.0
        for iteration in range(1, self.max_iterations + 1):
            report(fraction=iteration / self.max_iterations)
            if step.is_settled(self.tolerance):
                return evaluate(step.moved), iteration
            if earlier is None:
                earlier, step = step if self.extrapolates else None, evaluate(step.moved)
                continue
            target, length = _leap(earlier, step, reach)
            leap, earlier = evaluate(target), None
            if length == 1 or leap.objective <= step.objective * (1 + _ROUNDING):
                step, reach = evaluate(leap.moved), min(4 * reach, 4096) if length == reach else reach
            else:
                reach = max(length / 4, 2)
        return step, iteration


ROUGH = Descent(max_iterations=50, tolerance=1e-2)
"""Enough to tell a good start from a poor one."""


def best(steps: Iterable[Step]) -> Step:
    return min(steps, key=lambda step: step.objective)


def refine(evaluate: Callable[[Array], Step], rough: Step) -> Array:
    """The prototypes of a rough fit, run on until they settle, and sorted."""
    prototypes = Descent(100, 1e-4).run(evaluate, rough.prototypes)[0].prototypes
    return prototypes[np.lexsort(prototypes.T[::-1])]


def _leap(first: Step, second: Step, reach: float) -> tuple[Array, float]:
    """Where two consecutive steps are heading, and the leap's length in steps: from 1 to `reach`."""
    velocity = second.prototypes - first.prototypes
    bend = second.moved - second.prototypes - velocity
    speed, curvature = float(np.square(velocity).sum()), float(np.square(bend).sum())
    length = reach if speed >= reach**2 * curvature else max(math.sqrt(speed / curvature), 1)
    return second.moved + 2 * (length - 1) * velocity + (length**2 - 1) * bend, length
