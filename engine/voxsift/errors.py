"""The two exceptions that callers are meant to catch."""


class InputError(ValueError):
    """A file, an array or a setting that cannot be used. The message is one line and names the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.split()))


class Cancelled(Exception):
    """Raised by a progress callback to stop the call that reports to it."""
