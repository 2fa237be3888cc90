"""What a row of the table is, and how it is timed.

A row is a function decorated with `row` in a module that `__main__` imports. It yields `Line`s.
"""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from numba.core import event

from benchmarks.inputs import Inputs

Outcome = TypeVar("Outcome")
HEADER = (
    "| Job | Input | voxsift | Against | Its figure | Ratio | Must | Aim | Reached | Note |\n"
    + "|---" * 10
    + "|"
)


class Disagreement(Exception):
    """voxsift and a peer computed different things, so their times cannot be compared."""


@dataclass(frozen=True)
class Line:
    """One measurement beside a peer's or a limit.

    `must` and `aim` are the least `theirs / ours`, or with `at_most` the greatest `ours / theirs`.
    """

    job: str
    input: str
    ours: float
    against: str
    theirs: float
    must: float
    aim: float | None = None
    at_most: bool = False
    unit: str = "s"
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs if self.at_most else self.theirs / self.ours

    @property
    def reached(self) -> str:
        for name, target in ("aim", self.aim), ("must", self.must):
            if target is not None and (self.ratio <= target if self.at_most else self.ratio >= target):
                return name
        return "**missed**"

    def __str__(self) -> str:
        figures = [f"{figure(value)} {self.unit}" for value in (self.ours, self.theirs)]
        targets = [f"{'≤ ' * self.at_most}{figure(x)}×" if x else "" for x in (self.must, self.aim)]
        cells = self.job, self.input, figures[0], self.against, figures[1], f"{figure(self.ratio)}×"
        return "| " + " | ".join((*cells, *targets, self.reached, self.note)) + " |"


Row = Callable[[Inputs], Iterator[Line]]
ROWS: dict[str, Row] = {}


def row(function: Row) -> Row:
    """Enter a function in the table under its name."""
    ROWS[function.__name__] = function
    return function


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:,.0f}" if value >= 999.5 else f"{value:.3g}"


def agree(condition: object, what: str) -> None:
    """Stop the row unless `condition` holds. `what` names the things that were compared."""
    if not condition:
        raise Disagreement(f"{what} differ")


def timed(job: Callable[[], Outcome], runs: int = 5, patience: float = 2.0) -> tuple[float, Outcome]:
    """The best of `runs` in seconds, and the outcome. A job is not repeated after `patience` seconds.

    A run that compiles a kernel, or loads one from the cache, does not count. Nor does a short one that
    imports a library.
    """
    times: list[float] = []
    while True:
        with event.install_recorder("numba:compiler_lock") as compiler:
            modules, start = len(sys.modules), time.perf_counter()
            outcome = job()
            seconds = time.perf_counter() - start
        if not compiler.buffer and (len(sys.modules) == modules or seconds > 5):
            times.append(seconds)
        if len(times) == runs or sum(times) > patience:
            return min(times), outcome
        del outcome


def per_iteration(job: Callable[[int], object], iterations: int) -> float:
    """What one more iteration adds to `job(iterations)`, which leaves out the cost of setting up."""
    return (timed(lambda: job(1 + iterations))[0] - timed(lambda: job(1))[0]) / iterations
