"""Compiled kernels, and the thread pool that they run on.

Kernels are serial and release the GIL. Numba's own `parallel=True` is not used: on its fallback
threading layer it aborts the process when two threads compute at once.

Every NumPy function inside a kernel is compiled too, once for each type, and that delays a first run.
So a kernel is a plain loop, and its caller allocates.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

import numba
from numpy.typing import NDArray

from voxsift.errors import InputError
from voxsift.progress import report

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# The usable cores, unless the environment sets it.
_threads: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_pool = ThreadPoolExecutor(max(64, os.cpu_count() or 1), "voxsift-kernel")


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, cache on disk, release the GIL, and divide as NumPy does."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(function, cache=True, forceinline=True, **options)


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view. It protects shared results, and Numba compiles once if all callers pass one."""
    view = array.view()
    view.flags.writeable = False
    return view


def threads() -> int:
    """How many threads one engine call uses."""
    return _threads


def set_threads(count: int) -> None:
    """Set how many threads one engine call uses. Results do not depend on it."""
    global _threads
    if count < 1:
        raise InputError(f"The number of threads must be at least 1, not {count}.")
    _threads = count


def spans(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into pieces of `size`. The cuts do not depend on the number of threads."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def parallel(function: Callable[[Task], Outcome], tasks: Sequence[Task]) -> list[Outcome]:
    """Map `function` over `tasks` on all threads, in order, reporting progress between tasks.

    The calling thread takes tasks too, so a call advances however busy other users keep the pool.
    """
    outcomes: list[Any] = [None] * len(tasks)
    queue = iter(range(len(tasks)))
    failed = threading.Event()

    def work(reports: bool) -> None:
        try:
            for index in queue:
                if failed.is_set():
                    return
                if reports:
                    report(fraction=index / len(tasks))
                outcomes[index] = function(tasks[index])
        except BaseException:
            failed.set()
            raise

    others = [_pool.submit(copy_context().run, work, False) for _ in range(min(_threads, len(tasks)) - 1)]
    try:
        work(True)
    finally:
        errors = [other.exception() for other in others if not other.cancel()]
    for error in filter(None, errors):
        raise error
    return outcomes
