"""Work off the event loop, where a newer request supersedes an older one."""

import threading
from collections.abc import Callable, Hashable

import voxsift as vs


class Channel:
    """Runs jobs in order on a thread of its own, so that nobody waits for another user's job.

    A job replaces the waiting one with the same key, and cancels the running one.
    """

    def __init__(
        self,
        progress: Callable[[str, float], None],
        failed: Callable[[Exception], None],
        idle: Callable[[], None],
    ) -> None:
        self._progress, self._failed, self._idle = progress, failed, idle
        self._waiting: dict[Hashable, Callable[[], None]] = {}
        self._running: tuple[Hashable, threading.Event] | None = None
        self._changed = threading.Condition()
        self.busy = False

    def submit(self, key: Hashable, job: Callable[[], None]) -> None:
        with self._changed:
            self._waiting.pop(key, None)
            self._waiting[key] = job
            if self._running and self._running[0] == key:
                self._running[1].set()
            if not self.busy:
                self.busy = True
                threading.Thread(target=self._work, name="voxsift-job", daemon=True).start()

    def cancel(self) -> None:
        with self._changed:
            self._waiting.clear()
            if self._running:
                self._running[1].set()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self.busy)

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._waiting:
                    self._running, self.busy = None, False
                    self._idle()
                    self._changed.notify_all()
                    return
                key = next(iter(self._waiting))
                job, cancelled = self._waiting.pop(key), threading.Event()
                self._running = key, cancelled
            self._run(job, cancelled)

    def _run(self, job: Callable[[], None], cancelled: threading.Event) -> None:
        def progress(stage: str, fraction: float) -> None:
            if cancelled.is_set():
                raise vs.Cancelled
            self._progress(stage, fraction)

        try:
            with vs.reporting(progress):
                job()
        except Exception as error:
            if not cancelled.is_set():
                self._failed(error)
