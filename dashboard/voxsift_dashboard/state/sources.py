"""Where scans come from, and which files of the server may be read."""

import os
import secrets
import tempfile
import threading
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any
from weakref import WeakValueDictionary

import voxsift as vs
from voxsift_dashboard.state.sharing import share, shared_scan

MAX_UPLOAD = 500 * 2**20
MAX_UPLOAD_FILES = 5000
UPLOAD_GRACE = float(os.environ.get("VOXSIFT_UPLOAD_GRACE", 300))
"""Seconds for which an upload outlives its tab, so that reloading the page finds it."""

_MOST_COMPARED = 10_000
_uploads: WeakValueDictionary[str, "Upload"] = WeakValueDictionary()


class Upload:
    """Files from a browser, in a private folder that goes when nothing refers to this any more."""

    def __init__(self) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="voxsift-upload-")
        self.folder = Path(self._temporary.name, "upload")
        self.folder.mkdir()
        self.token, self._size, self._files = secrets.token_hex(), 0, dict[int, Path]()
        _uploads[self.token] = self

    @staticmethod
    def find(token: str) -> "Upload | None":
        return _uploads.get(token)

    def append(self, index: int, name: str, chunk: bytes) -> None:
        """Add to the file numbered `index`. Of its name only the last part is used."""
        self._size += len(chunk)
        if self._size > MAX_UPLOAD or len(self._files) + (index not in self._files) > MAX_UPLOAD_FILES:
            raise vs.InputError(
                f"An upload holds at most {MAX_UPLOAD >> 20} MB in {MAX_UPLOAD_FILES:,} files."
            )
        try:
            if index not in self._files:
                path = self.folder / PureWindowsPath(name).name
                path.touch(exist_ok=False)
                self._files[index] = path
            with self._files[index].open("ab") as file:
                file.write(chunk)
        except (OSError, ValueError) as error:
            raise vs.InputError(f"{name} cannot be stored: {getattr(error, 'strerror', error)}.") from error

    @property
    def path(self) -> Path:
        return next(iter(self._files.values())) if len(self._files) == 1 else self.folder

    def linger(self) -> None:
        """Stay for the grace period, whether or not anything else refers to this."""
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
        if (folder := self.folder) and "\0" not in relative and self._holds(folder / relative):
            return folder / relative
        raise vs.InputError(f"{relative or 'That file'} is outside the served folder.")

    def listing(self, relative: str) -> list[Path]:
        """The folders, then the scans, inside a served folder."""
        try:
            entries = [path for path in self.resolve(relative).iterdir() if not path.name.startswith(".")]
            inside = filter(self._holds, entries)
            usable = [path for path in inside if path.is_dir() or (path.is_file() and vs.is_scan_file(path))]
        except OSError as error:
            raise vs.InputError(f"That folder cannot be read: {error.strerror}.") from error
        return sorted(usable, key=lambda path: (not path.is_dir(), path.name.lower()))

    def _holds(self, path: Path) -> bool:
        # Unlike Path.resolve in Python 3.11, realpath survives a loop of links.
        return bool(self.path and Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.path)))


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
            return share(("sample", sample), lambda: shared_scan(vs.sample(sample)))
        path = self.upload.path if self.upload else served.resolve(self.served or "")
        within = self.upload.folder if self.upload else served.folder or path.parent
        return share(
            (path, within, repr(self.reading), _version(path)),
            lambda: shared_scan(vs.load(path, within=within, **self.reading)),
        )


def _version(path: Path) -> Hashable:
    """It changes when the scan at `path` may have: a file can belong with those beside it."""
    if path.suffix.lower() in (".mhd", ".nhdr", ".raw"):
        return object()  # a detached header's data can be anywhere, so it is read every time
    try:
        paths = list(islice(path.rglob("*") if path.is_dir() else path.parent.iterdir(), _MOST_COMPARED))
        stats = [(file, file.stat()) for file in paths if file.is_file()]
    except OSError:
        return object()
    stamps = frozenset((file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats)
    return hash(stamps) if len(paths) < _MOST_COMPARED else object()
