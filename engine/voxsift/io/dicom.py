"""DICOM files grouped into series, and a series stacked into a scan."""

import filecmp
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from voxsift.errors import InputError
from voxsift.io.dicom_frames import DamagedFile, Frame, frames_of, is_cine, is_projection, pixels
from voxsift.io.geometry import LPS, place, upright
from voxsift.io.request import Request, numbered
from voxsift.io.slices import SAME_PLACE, check_numbering, evenly_spaced, require_no_hole
from voxsift.io.values import rescaled
from voxsift.limits import require_room
from voxsift.parallel import parallel
from voxsift.progress import report
from voxsift.scan import Array, Scan


def is_dicom(start: bytes) -> bool:
    """Whether a file starts as DICOM does, with its preamble or, in old files, with a first tag."""
    return start[128:132] == b"DICM" or (start[:2] in (b"\x02\x00", b"\x08\x00") and start[3:4] == b"\0")


def read_series_of(path: Path, neighbours: Sequence[Path], request: Request) -> Scan:
    """Read a multi-frame file or a projection alone, and a slice with the rest of its series."""
    own = frames_of(path, request)
    if not own:
        raise InputError(f"{path.name} is not a DICOM image: it holds no pixels.")
    if len(own) > 1 or is_projection(own[0]) or not own[0].dataset.get("SeriesInstanceUID"):
        return _read_chosen(_stacks(own), [], request)
    frames, damaged = _frames([other for other in neighbours if other.name != path.name], request)
    frames = [frame for frame in frames if _identity(frame) != _identity(own[0])]
    stack = next(stack for stack in _stacks(own + frames) if own[0] in stack)
    if len(stack) > 1:
        request.notes.append(f"The whole series was read: {len(stack)} images in this file's folder.")
    return _read_chosen([stack], [error for error in damaged if error.series or len(stack) > 1], request)


def read_files(paths: Sequence[Path], request: Request) -> Scan | None:
    """Read the chosen series among `paths`, or return None if none holds an image."""
    frames, damaged = _frames(paths, request)
    if damaged and not frames:
        raise damaged[0]
    return _read_chosen(_stacks(frames), damaged, request) if frames else None


def _frames(paths: Sequence[Path], request: Request) -> tuple[list[Frame], list[DamagedFile]]:
    frames, damaged = [], []
    for done, path in enumerate(paths):
        report("Reading DICOM headers", done / len(paths))
        try:
            frames += frames_of(path, request)
        except DamagedFile as error:
            damaged.append(error)
    return frames, damaged


def _stacks(frames: list[Frame]) -> list[list[Frame]]:
    """Frames of one series, size and orientation, with copies of a file left out."""
    groups: dict[object, list[list[Frame]]] = defaultdict(list)
    seen: dict[object, Path] = {}
    for frame in frames:
        dataset = frame.dataset
        key = (
            dataset.get("SeriesInstanceUID"),
            dataset.Rows,
            dataset.Columns,
            frame.position is None,
            frame.path if is_projection(frame) or is_cine(frame) else None,
        )
        original = seen.setdefault(_identity(frame), frame.path)
        if original != frame.path and filecmp.cmp(original, frame.path, shallow=False):
            continue
        stack = next((stack for stack in groups[key] if _same_grid(stack[0], frame)), None)
        if stack is None:
            groups[key].append([frame])
        else:
            stack.append(frame)
    stacks = [stack for group in groups.values() for stack in group]
    return sorted(stacks, key=lambda stack: (_series_number(stack[0]), -len(stack), stack[0].number))


def _identity(frame: Frame) -> object:
    return frame.dataset.get("SOPInstanceUID"), frame.number, frame.index, _where(frame)


def _where(frame: Frame) -> tuple[float, ...] | None:
    return None if frame.position is None else tuple(frame.position)


def _same_grid(one: Frame, other: Frame) -> bool:
    pairs = [(one.orientation, other.orientation), (one.spacing, other.spacing)]
    return all(a is b if a is None or b is None else np.abs(a - b).max() < 1e-3 for a, b in pairs)


def _series_number(frame: Frame) -> int:
    return int(frame.dataset.get("SeriesNumber") or 0)


def _label(stack: list[Frame]) -> str:
    """Built from numbers and coded terms only: free text, even a description, can name the patient."""
    first, dataset = stack[0], stack[0].dataset
    coded = [str(dataset.get(key) or "") for key in ("Modality", "ImageLaterality", "ViewPosition")]
    words = [word for word in coded if word.isalnum() and word.isupper() and len(word) <= 8]
    if first.orientation is not None:
        words.append(("sagittal", "coronal", "axial")[np.abs(np.cross(*first.orientation)).argmax()])
    thickness = f", {first.gap:g} mm slices" if first.gap and len(stack) > 1 else ""
    size = f"{len(stack)}×{dataset.Rows}×{dataset.Columns}"
    return f"{' '.join(words)} series {_series_number(first)}, {size}{thickness}".strip()


def _read_chosen(stacks: list[list[Frame]], damaged: list[DamagedFile], request: Request) -> Scan:
    stack = stacks[request.choose(series=[_label(stack) for stack in stacks])["series"]]
    dataset = stack[0].dataset
    series = dataset.get("SeriesInstanceUID") or ""
    for error in damaged:
        ours = series.startswith(error.series or "")  # the damage may cut the identifier short
        if ours and error.position not in map(_where, stack):
            raise InputError(str(error))
    if "MOSAIC" in (dataset.get("ImageType") or []):
        raise InputError("The series is a Siemens mosaic of tiled slices. Convert it with dcm2niix first.")
    stack = _ordered(stack, request)
    first = stack[0]
    if first.position is None or first.orientation is None:
        return _without_positions(_voxels(stack, request), first, request)
    positions = np.array([frame.position for frame in stack])
    normal = np.cross(*first.orientation)
    require_no_hole(positions @ normal, [frame.number for frame in stack])
    data, step = evenly_spaced(_voxels(stack, request), positions, normal, request)
    if first.spacing is None:
        return place(data)
    steps = np.array([step, *(first.orientation[::-1] * first.spacing[:, None])])
    return place(data, steps * LPS, first.position * LPS, oriented=True)


def _ordered(stack: list[Frame], request: Request) -> list[Frame]:
    """The slices of the chosen time point, along their normal or else by number."""
    first = stack[0]
    if is_cine(first) and _where(first) == _where(stack[-1]):
        return [stack[request.index("T", [len(stack)])[0]]]
    if first.position is None or first.orientation is None:
        numbers = sorted({frame.number for frame in stack})
        if len(numbers) < len({frame.path for frame in stack}):
            raise InputError("The DICOM files have no positions and no distinct numbers to order them by.")
        check_numbering(numbers)
        return sorted(stack, key=lambda frame: (frame.number, frame.index))
    depths = np.array([frame.position for frame in stack]) @ np.cross(*first.orientation)
    order = np.argsort(depths, kind="stable")
    places = np.split(order, np.flatnonzero(np.diff(depths[order]) > SAME_PLACE) + 1)
    repeats = {len(members) for members in places}
    if len(repeats) > 1:
        raise InputError(
            f"Some slice positions are repeated and others are not ({min(repeats)} to {max(repeats)} images "
            "each), so slices are missing or acquisitions are mixed."
        )
    if len(places) == len(stack):
        return [stack[index] for index in order]
    time = request.choose(time=numbered("time point or echo", len(places[0])))["time"]
    return [sorted((stack[i] for i in members), key=lambda frame: frame.moment)[time] for members in places]


def _voxels(stack: list[Frame], request: Request) -> Array:
    dataset = stack[0].dataset
    size = dataset.get("SamplesPerPixel", 1) * max(dataset.BitsAllocated // 8, 1)
    require_room((len(stack), dataset.Rows, dataset.Columns), 3 * size, "Reading the DICOM series")
    files: dict[Path, list[Frame]] = defaultdict(list)
    for frame in stack:
        files[frame.path].append(frame)
    report("Reading DICOM pixels")
    decoded = parallel(lambda frames: zip(frames, pixels(frames, request), strict=True), list(files.values()))
    planes = {frame: plane for pairs in decoded for frame, plane in pairs}
    data = np.stack([planes.pop(frame) for frame in stack])
    return rescaled(data, [frame.slope for frame in stack], [frame.intercept for frame in stack])


def _without_positions(data: Array, first: Frame, request: Request) -> Scan:
    if len(data) > 1:
        request.notes.append(
            "The DICOM images state no positions, so they are stacked in their stored order."
        )
    if first.spacing is None or (len(data) > 1 and first.gap is None):
        return place(data)
    if "PixelSpacing" not in first.dataset and "ImagerPixelSpacing" in first.dataset:
        request.notes.append(
            "The spacing is the detector's, so sizes include the projection's magnification."
        )
    return place(data, upright([first.gap or 1.0, *first.spacing]))
