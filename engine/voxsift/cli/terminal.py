"""What the user sees and presses: messages, the progress bar and Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Iterable
from types import FrameType
from typing import Any, Self, TextIO

from voxsift.errors import Cancelled


class Terminal:
    """Results go to standard output. Notes, errors and the bar go to standard error."""

    def __init__(self) -> None:
        self.interrupted = False
        self._bar: Any = None
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in signal.SIGINT, signal.SIGTERM:
                if signal.getsignal(number) != signal.SIG_IGN:
                    self._handlers[number] = signal.signal(number, self._interrupt)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        self._clear()

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        """Stop at the next report, so never inside the compiler or between two renames. Twice stops now."""
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True

    def progress(self, stage: str, fraction: float) -> None:
        if self.interrupted:
            raise Cancelled
        if threading.current_thread() is not threading.main_thread() or not sys.stderr.isatty():
            return
        stage = _printable(stage, sys.stderr)
        if self._bar is None:
            from tqdm import tqdm

            layout = "{percentage:3.0f}% |{bar:20}| {elapsed} {desc}"
            self._bar = tqdm(total=1, bar_format=layout, leave=False, dynamic_ncols=True, miniters=0)
        self._bar.update(fraction - self._bar.n)
        if stage != self._bar.desc:
            self._bar.set_description_str(stage)

    def say(self, line: str) -> None:
        self._print(line, sys.stdout)

    def warn(self, line: str) -> None:
        self._print(f"voxsift: {line}", sys.stderr)

    def note(self, notes: Iterable[str], subject: str = "note") -> None:
        for note in notes:
            self.warn(f"{subject}: {note}")

    def _print(self, line: str, stream: TextIO) -> None:
        if self._bar is not None:
            self._bar.clear()
        print(_printable(line, stream), file=stream, flush=True)

    def _clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def encodable(text: str, stream: TextIO) -> str:
    """`text` with escapes for the letters that the stream's encoding lacks."""
    encoding = stream.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _printable(line: str, stream: TextIO) -> str:
    """A file's name may hold a line break or a terminal's control codes."""
    return encodable(
        "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line), stream
    )
