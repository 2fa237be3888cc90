"""Work off the event loop, where a newer request supersedes an older one."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from contextvars import Context
from functools import partial
from typing import Any

import voxsift as vs

Job = Callable[[], None]
Dispatch = Callable[[Job], object]
"""Runs a function on the thread that owns the views."""
Stage = tuple[str, float]

_log = logging.getLogger(__package__)


class Channel:
    """Runs jobs in order on a thread of its own, so that nobody waits for another user's job.

    A job replaces the one just before it if that has the same key, even when it is already running.
    """

    def __init__(
        self, progress: Callable[[str, float], None], failed: Callable[[Exception], None], idle: Job
    ) -> None:
        self._progress, self._failed, self._idle = progress, failed, idle
        self._jobs: deque[tuple[Hashable, Job, threading.Event]] = deque()  # the first is running
        self._changed = threading.Condition()

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def submit(self, key: Hashable, job: Job) -> None:
        with self._changed:
            if not self._jobs:
                threading.Thread(target=self._work, name="voxsift-job", daemon=True).start()
            elif self._jobs[-1][0] == key:
                self._drop_from(len(self._jobs) - 1)
            self._jobs.append((key, job, threading.Event()))

    def cancel(self) -> None:
        with self._changed:
            self._drop_from(0)

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._jobs)

    def _drop_from(self, place: int) -> None:
        while len(self._jobs) > max(place, 1):
            self._jobs.pop()
        if self._jobs and place == 0:
            self._jobs[0][2].set()

    def _work(self) -> None:
        while True:
            self._run_first()
            with self._changed:
                self._jobs.popleft()
                if not self._jobs:
                    self._changed.notify_all()
                    self._idle()
                    return

    def _run_first(self) -> None:
        with self._changed:
            _, job, cancelled = self._jobs[0]

        def progress(stage: str, fraction: float) -> None:
            if cancelled.is_set():
                raise vs.Cancelled
            self._progress(stage, fraction)

        try:
            with vs.reporting(progress):
                if not cancelled.is_set():
                    job()
        except Exception as error:
            if not cancelled.is_set():
                self._failed(error)


class Jobs:
    """One user's channels: one for the changes of the work, and one for each thing that a view asks for.

    The callbacks, which get the running stage, a failure's sentence and nothing, go through `dispatch`.
    """

    def __init__(
        self,
        dispatch: Dispatch,
        progress: Callable[[Stage | None], None],
        failed: Callable[[str], None],
        settled: Job,
    ) -> None:
        self._dispatch, self._progress, self._failed = dispatch, progress, failed
        self._stages: dict[Hashable, Stage] = {}
        self._requests: dict[Hashable, object] = {}
        self._channels: dict[Hashable, Channel] = {}
        self.closed = False
        self.failure: Exception | None = None
        """What made a change of the work fail, since the last one was asked for."""
        self.edits = self._channel(self, settled)

    def edit(self, key: Hashable, job: Job) -> None:
        self.failure = None
        if not self.closed:
            self.edits.submit(key, job)

    def later(self, key: Hashable, compute: Callable[[], Any], show: Callable[[Any], object]) -> None:
        request = self._requests[key] = object()

        def deliver(value: Any) -> None:
            if self._requests[key] is request:
                show(value)

        if not self.closed:
            channel = self._channels.get(key) or self._channel(key, lambda: None)
            channel.submit(key, lambda: self.send(partial(deliver, compute())))

    def send(self, call: Job) -> None:
        """Call it where the views live, unless the user has left by then."""
        try:
            if not self.closed:
                # An event loop copies the caller's context, where a cancelled job would cancel the view too.
                Context().run(self._dispatch, lambda: None if self.closed else call())
        except Exception:  # a broken view must not take a channel's thread with it
            _log.exception("A view could not be updated")

    def close(self) -> None:
        self.closed = True
        for channel in list(self._channels.values()):
            channel.cancel()
        self.failure, self._dispatch = None, lambda _: None

    def _channel(self, name: Hashable, done: Job) -> Channel:
        shown = 0.0

        def progress(stage: str, fraction: float) -> None:
            nonlocal shown
            is_new = self._stages.get(name, ("",))[0] != stage
            self._stages[name] = stage, fraction
            if time.monotonic() - shown > (0.05 if is_new else 0.25) or (is_new and stage == vs.COMPILING):
                shown = time.monotonic()
                self.send(self._show_progress)

        def failed(error: Exception) -> None:
            if name is self:
                self.failure = error.with_traceback(None) if isinstance(error, vs.InputError) else error
            self.send(partial(self._failed, _sentence(error)))

        def idle() -> None:
            self._stages.pop(name, None)
            self.send(done)
            self.send(self._show_progress)

        self._channels[name] = Channel(progress, failed, idle)
        return self._channels[name]

    def _show_progress(self) -> None:
        stages = dict(self._stages)
        self._progress(stages.get(self) or next(iter(stages.values()), None))


def _sentence(error: Exception) -> str:
    if isinstance(error, vs.InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The server ran out of memory. Crop the scan to a region of interest."
    if threading.main_thread().is_alive():  # a program's exit fails its running jobs
        _log.error("A job failed", exc_info=error)
    return f"That failed unexpectedly ({type(error).__name__}). The server's log has the details."
