"""A study's inputs: how each is read, and the name that its results go by."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from voxsift.errors import InputError
from voxsift.io import is_scan_file, load
from voxsift.samples import sample
from voxsift.scan import Scan
from voxsift.study.folders import DRAFT_PREFIX, Record

SAMPLE = "sample:"
_LONGEST_NAME = 120


def read(source: str, reading: Mapping[str, Any]) -> Scan:
    """A file, a folder, or `sample:NAME`. `reading` holds keywords of `load`."""
    if not source:
        raise InputError("The input's name is empty.")
    if not source.startswith(SAMPLE):
        return load(source, **reading)
    if unused := [name for name, value in reading.items() if value is not None and name != "spacing"]:
        raise InputError(f"A sample has no {unused[0]} to choose.")
    scan, spacing = sample(source.removeprefix(SAMPLE)), reading.get("spacing")
    if spacing is None:
        return scan
    steps = list(spacing) if isinstance(spacing, Sequence) else [spacing]
    return scan.with_spacing(steps * scan.ndim if len(steps) == 1 else steps)


def checksum(*parts: object) -> str:
    return xxhash.xxh3_64_hexdigest(ascii(parts).encode())


@dataclass(frozen=True)
class Input:
    source: str
    """An absolute path, or `sample:NAME`."""
    name: str
    places: tuple[str, ...]
    """Checksums of its path, by which a later run knows it."""


def named(sources: Sequence[str | os.PathLike[str]], output: Path, reserved: Sequence[str]) -> list[Input]:
    """Each distinct input with the name that it has in `output` already, or else a free one."""
    present = sorted(output.iterdir()) if output.is_dir() else []
    records = {path.name: Record.of(path) for path in present}
    known = {place: name for name, record in records.items() for place in record.places}
    taken = {path.name.casefold() for path in present if records[path.name].places or not _is_empty(path)}
    taken.update(reserved)
    distinct: dict[str, tuple[str, tuple[str, ...]]] = {}
    for source in [os.fspath(source) for source in sources]:
        if source and not source.startswith(SAMPLE):
            source = os.path.abspath(Path(source).expanduser())  # noqa: PTH100 (a link keeps its own name)
        if os.path.realpath(source) != os.path.realpath(output):  # a pattern may match it on a rerun
            places = _places(source, output)
            distinct.setdefault(places[0], (source, places))
    wanted = Counter(name.casefold() for source, _ in distinct.values() for name in set(_names(source)))
    inputs, given = [], set()
    for source, places in distinct.values():
        name = next((known[place] for place in places if place in known and known[place] not in given), None)
        if name is None:
            free = (
                new for new in _names(source) if wanted[new.casefold()] == 1 and new.casefold() not in taken
            )
            name = next(free, f"{next(_names(source))}_{places[0][:8]}")
        given.add(name)
        inputs.append(Input(source, name, places))
    return inputs


def _is_empty(path: Path) -> bool:
    """Whether it is a folder with nothing but the drafts of a run that was killed."""
    with suppress(OSError):
        return all(inner.name.startswith(DRAFT_PREFIX) for inner in path.iterdir())
    return False


def _places(source: str, output: Path) -> tuple[str, ...]:
    """From the root and from the output, so that the output may move alone or with its inputs."""
    if source.startswith(SAMPLE):
        return (checksum(source),)
    paths = [os.path.realpath(source)]
    with suppress(ValueError):  # another drive
        paths.append(os.path.relpath(paths[0], os.path.realpath(output)))
    return tuple(map(checksum, paths))


def _names(source: str) -> Iterator[str]:
    """Ever longer names: the file's stem, that with its folders in front, and then its whole name."""
    path = Path(source.removeprefix(SAMPLE))
    stem = re.sub(r"\.\w+(\.gz)?$", "", path.name, flags=re.I) if is_scan_file(path) else path.name
    folders = path.parent.parts[1:]
    for last in stem, path.name.replace(".", "_"):
        for depth in range(len(folders) + 1):
            name = "_".join([*folders[len(folders) - depth :], last])
            name = "".join(
                letter if letter.isprintable() and letter not in '<>:"\\|?*' else "_" for letter in name
            )
            yield name.encode()[-_LONGEST_NAME:].decode(errors="ignore").strip(". ") or "scan"
