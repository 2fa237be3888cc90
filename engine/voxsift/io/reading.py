"""`load`: any supported file or folder to a scan."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from voxsift.errors import Cancelled, InputError
from voxsift.io import arrays, dicom, folders, metaimage, nifti, nrrd, pictures, tiff, vti
from voxsift.io.formats import format_named, format_of
from voxsift.io.request import Choice, Request
from voxsift.progress import Progress, report, reporting
from voxsift.scan import Scan
from voxsift.steps import Calibrate, Read

_READERS = {
    "nifti": nifti.read,
    "nrrd": nrrd.read,
    "metaimage": metaimage.read,
    "tiff": tiff.read,
    "picture": pictures.read,
    "vti": vti.read,
    "npy": arrays.read_npy,
    "raw": arrays.read_raw,
}


def load(
    path: str | os.PathLike[str],
    *,
    series: Choice = None,
    channel: Choice = None,
    time: Choice = None,
    spacing: Sequence[float] | float | None = None,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    within: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Scan:
    """Read a scan from a file, a folder or a zip.

    `series`, `channel` and `time` count from 0; `ChoiceNeeded` lists them when one must be chosen.
    `spacing`, in millimetres, replaces the file's. `shape` and `dtype` describe a file without a header.
    Both `spacing` and `shape` are in the array's order, (z, y, x). No file outside `within` is read.
    """
    path = Path(path).expanduser()
    chosen = {"series": series, "channel": channel, "time": time}
    request = Request(chosen, shape, dtype, None if within is None else Path(within))
    name = Path(os.path.abspath(path)).name  # noqa: PTH100 (a link keeps its own name)
    with reporting(progress), _explained(path):
        report(f"Reading {name}")
        scan = _read(request.allow(path), request)
    request.check_all_used()
    choices = Read.of(series, channel, time, shape, dtype)
    history: list[Read | Calibrate] = [] if choices == Read() else [choices]
    if spacing is not None:
        steps, stated = np.ravel(spacing).tolist(), scan.spacing if scan.calibrated else None
        scan = scan.with_spacing(steps * scan.ndim if len(steps) == 1 else steps)
        history.append(Calibrate(scan.spacing, stated))
    notes = [*request.notes, *scan.notes]
    if scan.nan_count:
        notes.append(f"{scan.nan_count:,} voxels are NaN, and count as background.")
    data = np.require(scan.data, None, ["C", "W"])
    return replace(scan, data=data, name=name, notes=tuple(dict.fromkeys(notes)), history=tuple(history))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Readers fail on damaged files in every possible way. Each becomes one line that names the file."""
    try:
        yield
    except InputError as error:
        if type(error) is InputError and path.name not in str(error):
            raise InputError(f"{path.name}: {error}") from error
        raise
    except Cancelled:
        raise
    except EOFError as error:
        raise InputError(f"{path.name} is truncated: its data ends before its header says.") from error
    except MemoryError as error:
        raise InputError(f"{path.name} does not fit in memory.") from error
    except PermissionError as error:
        raise InputError(f"{path.name} cannot be read: permission is denied.") from error
    except Exception as error:
        cause = f"it lacks or misstates {error}" if isinstance(error, KeyError) else str(error)[:160]
        raise InputError(
            f"{path.name} is truncated, damaged or not an image: {cause.rstrip('.')}."
        ) from error


def _read(path: Path, request: Request) -> Scan:
    if path.is_dir():
        return _read_folder(path, path.name, request)
    if path.name.upper() == "DICOMDIR":
        return _read_folder(request.allow(path.parent), path.name, request)
    if not path.stat().st_size:
        raise InputError(f"{path.name} is empty.")
    kind = format_of(path)
    if request.shape is not None and format_named(path.name) in (None, "raw"):
        kind = "raw"
    elif kind == "raw" and (header := _header_beside(path)):
        return _read(request.allow(header), request)
    if kind == "dicom":
        return dicom.read_series_of(path, _dicom_beside(path, request), request)
    if kind == "zip":
        with folders.unpacked(path) as folder:
            return _read_folder(folder, path.name, replace(request, within=folder))
    if kind is None:
        raise InputError(
            f"{path.name} is not an image in a known format: DICOM, NIfTI, NRRD, MetaImage, TIFF, PNG, JPEG, "
            "BMP, PGM, VTI, .npy or .raw."
        )
    with _explained(path):
        return _READERS[kind](path, request)


def _read_folder(folder: Path, name: str, request: Request) -> Scan:
    """DICOM if there is any, or else a choice of the numbered pictures and the other scans."""
    kinds = {path: format_of(path) for path in folders.files_under(folder, request)}
    if scan := dicom.read_files([path for path, kind in kinds.items() if kind == "dicom"], request):
        _note_unread(kinds, request)
        return scan
    flat = {path for path, kind in kinds.items() if (kind or format_named(path.name)) in ("picture", "tiff")}
    stacks = folders.numbered_stacks(sorted(flat))
    scans = [
        path
        for path, kind in kinds.items()
        if kind in _READERS and not _is_data_file(path) and not (stacks and path in flat)
    ]
    labels = [f"{Path(label).relative_to(folder)}, {len(stack)} slices" for label, stack in stacks.items()]
    labels += [str(path.relative_to(folder)) for path in scans]
    if not labels:
        raise InputError(f"{name} holds no DICOM images, numbered pictures or other scans.")
    chosen = request.choose(series=labels)["series"]
    if len(labels) > 1:  # `series` is spent
        request = replace(request, chosen=request.chosen | {"series": None})
    if chosen < len(stacks):
        return folders.read_stack(list(stacks.values())[chosen], lambda path: _read(path, request), request)
    return _read(scans[chosen - len(stacks)], request)


def _note_unread(kinds: dict[Path, str | None], request: Request) -> None:
    """Such a file may be a stray, or all that is left of the first or last slice."""
    names = [path.name for path, kind in kinds.items() if kind is None and format_named(path.name) == "dicom"]
    if names:
        request.notes.append(
            f"Left out as empty or not DICOM: {', '.join(names[:5])}{' and more' * (len(names) > 5)}."
        )


def _dicom_beside(path: Path, request: Request) -> list[Path]:
    """The DICOM files in a file's folder. Those that may not be read are left out, and show as gaps."""
    found = []
    for other in sorted(path.parent.iterdir()):
        with suppress(InputError, OSError):
            if other.is_file() and format_of(request.allow(other)) == "dicom":
                found.append(other)
    return found


def _header_beside(path: Path) -> Path | None:
    headers = (path.with_suffix(suffix) for suffix in (".mhd", ".nhdr", ".MHD", ".NHDR"))
    return next(filter(Path.exists, headers), None)


def _is_data_file(path: Path) -> bool:
    name = path.name.lower()
    return name.endswith((".img", ".img.gz")) or (name.endswith(".raw") and _header_beside(path) is not None)
