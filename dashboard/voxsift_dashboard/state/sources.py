"""Where scans come from, and the scans and trees that all users of one server share."""

import os
import secrets
import tempfile
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import voxsift as vs

Shared = TypeVar("Shared")
MAX_UPLOAD = 500 * 2**20
MAX_UPLOAD_FILES = 5000
UPLOAD_GRACE = float(os.environ.get("VOXSIFT_UPLOAD_GRACE", 300))
"""Seconds for which an upload outlives its tab, so that reloading the page finds it."""

_shared: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_makers: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_uploads: WeakValueDictionary[str, "Upload"] = WeakValueDictionary()
_lock = threading.Lock()


def _share(key: Hashable, make: Callable[[], Shared]) -> Shared:
    """Make a value once, however many ask at once. It lives as long as anyone holds it."""
    with _lock:
        maker = _makers.setdefault(key, threading.Semaphore())
    while not maker.acquire(timeout=0.1):
        vs.report("Preparing the scan")
    try:
        value = _shared.get(key)
        if value is None:
            value = _shared[key] = make()
        return value
    finally:
        maker.release()


def shared_tree(scan: vs.Scan, connectivity: int | None, dark: bool) -> vs.MaxTree:
    # A tree holds its scan, so all that a user can see of the scan is part of the key.
    identity = (
        scan.digest,
        scan.name,
        scan.affine.tobytes(),
        scan.calibrated,
        scan.oriented,
        repr(scan.history),
    )
    return _share((*identity, scan.notes, connectivity, dark), lambda: vs.max_tree(scan, connectivity, dark))


class Upload:
    """Files from a browser, in a private folder that goes when nothing refers to this any more."""

    def __init__(self) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="voxsift-upload-")
        self.folder = Path(self._temporary.name, "upload")
        self.folder.mkdir()
        self.token, self._size, self._files = secrets.token_hex(), 0, dict[int, Path]()
        _uploads[self.token] = self

    def append(self, index: int, name: str, chunk: bytes) -> None:
        """Add to the file numbered `index`. Of its name only the last part is used."""
        self._size += len(chunk)
        if self._size > MAX_UPLOAD or len(self._files) > MAX_UPLOAD_FILES:
            raise vs.InputError(
                f"An upload holds at most {MAX_UPLOAD >> 20} MB in {MAX_UPLOAD_FILES:,} files."
            )
        try:
            if index not in self._files:
                self._files[index] = self.folder / PureWindowsPath(name).name
                self._files[index].touch(exist_ok=False)
            with self._files[index].open("ab") as file:
                file.write(chunk)
        except (OSError, ValueError) as error:
            raise vs.InputError(f"{name} cannot be stored: {getattr(error, 'strerror', error)}.") from error

    @property
    def path(self) -> Path:
        return next(iter(self._files.values())) if len(self._files) == 1 else self.folder

    def linger(self) -> None:
        timer = threading.Timer(UPLOAD_GRACE, lambda _: None, [self])
        timer.daemon = True
        timer.start()


@dataclass(frozen=True)
class Served:
    """What may be opened on the server: one file, everything in one folder, or nothing."""

    path: Path | None = None

    @property
    def folder(self) -> Path | None:
        return self.path if self.path and self.path.is_dir() else None

    def resolve(self, relative: str) -> Path:
        if self.path and not relative:
            return self.path
        if (
            self.folder
            and "\0" not in relative
            and (self.folder / relative).resolve().is_relative_to(self.folder)
        ):
            return self.folder / relative
        raise vs.InputError(f"{relative or 'That file'} is outside the served folder.")

    def listing(self, relative: str) -> list[Path]:
        """The folders, then the scans, inside a served folder."""
        try:
            entries = [path for path in self.resolve(relative).iterdir() if not path.name.startswith(".")]
            inside = [path for path in entries if self.folder and path.resolve().is_relative_to(self.folder)]
            usable = [path for path in inside if path.is_dir() or vs.is_scan_file(path)]
        except OSError as error:
            raise vs.InputError(f"That folder cannot be read: {error.strerror}.") from error
        return sorted(usable, key=lambda path: (not path.is_dir(), path.name.lower()))


@dataclass(frozen=True)
class Source:
    """A sample's name, a path relative to what is served, an upload, or a scan from Python."""

    sample: str | None = None
    served: str | None = None
    upload: Upload | None = None
    scan: vs.Scan | None = None
    reading: dict[str, Any] = field(default_factory=dict)

    def load(self, served: Served) -> vs.Scan:
        if self.scan:
            return self.scan
        if sample := self.sample:
            return _share(("sample", sample), lambda: vs.sample(sample))
        if self.upload:
            return vs.load(self.upload.path, within=self.upload.folder, **self.reading)
        path = served.resolve(self.served or "")
        return vs.load(path, within=served.folder or path.parent, **self.reading)

    def describe(self) -> dict[str, Any]:
        """What the browser keeps in order to ask for it again."""
        return {"sample": self.sample, "served": self.served, "upload": self.upload and self.upload.token}

    @classmethod
    def described(cls, description: dict[str, Any], reading: dict[str, Any]) -> "Source":
        upload = _uploads.get(token) if (token := description["upload"]) else None
        if token and upload is None:
            raise vs.InputError("The server no longer holds the uploaded scan. Upload it again to continue.")
        return cls(description["sample"], description["served"], upload, reading=reading)
