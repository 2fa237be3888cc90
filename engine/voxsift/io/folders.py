"""The files of a folder or a zip, and numbered pictures as the slices of a volume."""

import os
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from voxsift.errors import InputError
from voxsift.io.request import Request
from voxsift.io.slices import check_numbering
from voxsift.io.tiff import no_depth
from voxsift.limits import MAX_VOXELS, require_memory, require_room
from voxsift.progress import report
from voxsift.scan import Scan

MAX_UNPACKED = 2 * MAX_VOXELS
"""The bytes that an archive may unpack to: a 16-bit scan at the size limit."""

MAX_FILES = 100_000


def files_under(folder: Path, request: Request) -> list[Path]:
    """The visible files of a folder and its subfolders. Links to folders are not followed."""
    files: list[Path] = []
    for parent, folders, names in os.walk(folder):
        report()
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        paths = [Path(parent, name) for name in sorted(names) if not name.startswith("._")]
        files += [request.allow(path) if path.is_symlink() else path for path in paths if path.is_file()]
        if len(files) > MAX_FILES:
            raise InputError(f"{folder.name} holds more than {MAX_FILES:,} files. Open one scan's folder.")
    return files


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A temporary folder with a zip's files. `zipfile` keeps each inside it, and to its declared size."""
    with zipfile.ZipFile(path) as archive, TemporaryDirectory(prefix="voxsift-") as folder:
        members = archive.infolist()
        size = sum(member.file_size for member in members)
        limit = min(MAX_UNPACKED, shutil.disk_usage(folder).free)
        if size > limit or len(members) > MAX_FILES:
            raise InputError(
                f"{path.name} unpacks to {size / 1e9:.1f} GB in {len(members):,} files, past the size "
                f"limit of {limit / 1e9:.1f} GB and {MAX_FILES:,} files."
            )
        require_memory(size, f"Unpacking {path.name}")
        if any(member.flag_bits & 1 for member in members):
            raise InputError(f"{path.name} is protected by a password. Unpack it first.")
        for done, member in enumerate(members):
            report("Unpacking", done / len(members))
            archive.extract(member, folder)
        yield Path(folder)


def numbered_stacks(pictures: Sequence[Path]) -> dict[str, dict[int, Path]]:
    """Pictures whose names differ in one number, by that number, under a label such as `slice_#.png`."""
    families = defaultdict(list)
    for path in pictures:
        words = re.split(r"([0-9]+)", path.stem)
        if len(words) > 1:
            families[path.parent, path.suffix.lower(), *words[::2]].append((words, path))
    stacks: dict[str, dict[int, Path]] = defaultdict(dict)
    for family in families.values():
        slot = _slice_slot([words for words, _ in family])
        for words, path in family:
            label = "".join([*words[:slot], "#", *words[slot + 1 :], path.suffix.lower()])
            stack = stacks[str(path.with_name(label))]
            if stack.setdefault(int(words[slot]), path) != path:
                raise InputError(
                    f"{path.name} and {stack[int(words[slot])].name} have the same slice number."
                )
    return {label: dict(sorted(stack.items())) for label, stack in sorted(stacks.items()) if len(stack) > 1}


def read_stack(stack: dict[int, Path], read: Callable[[Path], Scan], request: Request) -> Scan:
    """Stack numbered pictures, which must agree in size and type."""
    check_numbering(list(stack))
    paths = list(stack.values())
    first = read(paths[0])
    require_room((len(paths), *first.shape), first.data.itemsize, "Reading the pictures")
    data = np.empty((len(paths), *first.shape), first.data.dtype)
    for index, path in enumerate(paths):
        report("Reading pictures", index / len(paths))
        plane = read(path).data if index else first.data
        if plane.shape != first.shape or plane.dtype != data.dtype:
            raise InputError(
                f"{path.name} is {plane.shape} {plane.dtype}, but {paths[0].name} is {first.shape} "
                f"{data.dtype}. The slices of a volume must match."
            )
        data[index] = plane
    if first.ndim == 3:
        raise InputError(f"{paths[0].name} is a whole stack, not a slice. Open one of the folder's files.")
    if first.calibrated:
        request.notes.append(no_depth(first.spacing))
    return Scan(data)


def _slice_slot(names: list[list[str]]) -> int:
    """Which number in the names counts slices: one that varies, after a "z" if any, else the most varied."""

    def rank(slot: int) -> tuple[bool, int, int]:
        variety = len({int(words[slot]) for words in names})
        return variety > 1 and names[0][slot - 1].lower().endswith("z"), variety, slot

    return max(range(1, len(names[0]), 2), key=rank)
