"""A cached property that threads do not queue for."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

Computed = TypeVar("Computed")


class cached_property(functools.cached_property[Computed]):
    """Python 3.11 takes one lock for all instances, so one user's long job would hold up the others."""

    def __init__(self, function: Callable[[Any], Computed]) -> None:
        super().__init__(function)
        self.lock = nullcontext()
