"""Progress reports and cancellation for long calls."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass

from numba.core import event

from voxsift.errors import Cancelled

Progress = Callable[[str, float], None]
"""Receives a stage's name and the fraction of it that is done. It may raise `Cancelled`."""

COMPILING = "Compiling (first run only)"


@dataclass
class _Audience:
    callback: Progress
    stage: str = "Working"


_audience: ContextVar[_Audience | None] = ContextVar("audience", default=None)


@contextmanager
def reporting(progress: Progress | None) -> Iterator[None]:
    """Send the reports of every engine call inside the block to `progress`. None changes nothing."""
    token = _audience.set(_Audience(progress) if progress else _audience.get())
    try:
        yield
    finally:
        _audience.reset(token)


def report(stage: str | None = None, fraction: float = 0.0) -> None:
    """Name a new stage, or advance the current one. This is where a call can be cancelled."""
    if audience := _audience.get():
        audience.stage = stage or audience.stage
        audience.callback(audience.stage, fraction)


class _CompileListener(event.Listener):
    """Explains the pause while Numba compiles a kernel that is not in its cache."""

    def on_start(self, _: event.Event) -> None:
        if audience := _audience.get():
            with suppress(Cancelled):  # the compiler must not be interrupted
                audience.callback(COMPILING, 0.0)

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _CompileListener())
