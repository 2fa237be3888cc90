"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from voxsift.errors import InputError

_COMPANIONS = {".mhd": ".zraw", ".nhdr": ".raw.gz"}


@contextmanager
def atomic(path: str | os.PathLike[str], force: bool = False) -> Iterator[Path]:
    """Yield a temporary path of the same name, which becomes `path` if the block succeeds.

    Missing folders are made. Files written beside the temporary one are moved too, before it.
    """
    path = Path(path).expanduser()
    try:
        _check_free(path, force)
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".voxsift-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            yield draft
            files = [*(file for file in draft.parent.iterdir() if file != draft), draft]
            for file in files:
                _check_free(path.with_name(file.name), force)
            for file in files:
                _publish(file, path.with_name(file.name), force)
    except OSError as error:
        cause = "a file is in the way of its folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"{path} cannot be written: {cause or error}.") from error


def companion(path: Path) -> Path | None:
    """The data file that is written beside a detached header."""
    suffix = _COMPANIONS.get(path.suffix.lower())
    return path.with_suffix(suffix) if suffix else None


def _check_free(path: Path, force: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if os.path.lexists(path) and not force:
        raise InputError(f"{path} exists. Choose another name, or replace it with --force (force=True).")


def _publish(draft: Path, path: Path, force: bool) -> None:
    if force:
        if path.is_file():
            shutil.copymode(path, draft)
        draft.replace(path)
        return
    try:
        path.hardlink_to(draft)  # unlike a rename, this fails if another writer got there first
    except OSError:
        _check_free(path, force)
        draft.replace(path)  # a file system without links
