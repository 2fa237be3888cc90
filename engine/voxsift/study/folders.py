"""An output folder that is written whole or not at all, and that remembers which files are voxsift's."""

import filecmp
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from voxsift.errors import InputError

RECORD = ".voxsift.json"
DRAFT_PREFIX = ".voxsift-"
_CLUSTER_FILE = re.compile(r"cluster_\d\d\.(nii\.gz|[a-z]{3,4})")


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a run wrote. A study adds checksums of what it was made from, but never a path."""

    files: tuple[str, ...] = ()
    recipe: str = ""
    scan: str = ""
    places: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    objects: int = 0
    contents: dict[str, str] = {}

    @classmethod
    def of(cls, folder: Path) -> "Record":
        """The folder's record, which is empty if it has none."""
        with suppress(OSError, ValueError):
            return msgspec.json.decode((folder / RECORD).read_bytes(), type=cls)
        return cls()

    def is_whole(self, folder: Path) -> bool:
        return all((folder / name).is_file() for name in self.files)


def earlier_files(folder: Path, names: Iterable[str] = ()) -> list[Path]:
    """The files that a run which writes `names` would replace, or would leave looking like its own."""
    taken = {*names, *Record.of(folder).files}
    with _explained(folder):
        present = sorted(folder.iterdir()) if folder.is_dir() else []
    return [path for path in present if path.name in taken or _CLUSTER_FILE.fullmatch(path.name)]


def check_free(paths: list[Path], force: bool, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Refuse to replace `paths` without `force`, and to replace a folder or an input at all."""
    sources = {os.path.realpath(source) for source in inputs}
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder, and is in the way. Choose another output.")
        if os.path.realpath(path) in sources:
            raise InputError(f"{path} is an input, and would be replaced. Choose another output.")
    if paths and not force:
        what = f"{paths[0]} exists" if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more exist"
        raise InputError(f"{what}. Choose another output, or replace with --force (force=True).")


@contextmanager
def made(folder: Path) -> Iterator[None]:
    """Make a folder and its parents. Those that are still empty afterwards are removed again."""
    with _explained(folder):
        new = [path for path in (folder, *folder.parents) if not path.exists()]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            yield
        finally:
            for path in new:
                with suppress(OSError):
                    path.rmdir()


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """A hidden folder inside `folder`, in which to write what `publish` then moves into place."""
    with made(folder), TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder) as draft:
        try:
            yield Path(draft)
        except InputError as error:
            if draft not in str(error):
                raise
            raise InputError(str(error).replace(draft, str(folder))) from error


def publish(draft: Path, record: Record, remove: Iterable[Path] = (), update: bool = False) -> None:
    """Remove an earlier run's files, write the record, and move in the files that are not there.

    In this order, a run that is killed at any point leaves no old file under a new record.
    With `update`, files that are there are replaced if they differ.
    """
    folder, names = draft.parent, sorted(path.name for path in draft.iterdir())
    (draft / RECORD).write_bytes(msgspec.json.encode(msgspec.structs.replace(record, files=tuple(names))))
    for path in remove:
        path.unlink(missing_ok=True)
    for name in RECORD, *names:
        new, old = draft / name, folder / name
        if not old.exists() or ((update or name == RECORD) and not filecmp.cmp(new, old, shallow=False)):
            new.replace(old)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the standard output's, not the folder's
        raise
    except (FileExistsError, NotADirectoryError) as error:
        raise InputError(f"{folder} cannot be written: a file is in the way of the folder.") from error
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror or error}.") from error
