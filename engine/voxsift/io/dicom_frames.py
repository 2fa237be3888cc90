"""One DICOM file: where each of its frames lies, and its pixels."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from voxsift.errors import InputError
from voxsift.io.request import Request
from voxsift.io.values import inverted
from voxsift.limits import require_room
from voxsift.scan import Array

_PIXELS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_PROJECTIONS = ("MG", "CR", "DX", "XA", "RF", "US", "PX", "IO", "XC", "ES")
_MOMENTS = ("EchoNumbers", "TemporalPositionIdentifier", "TriggerTime", "AcquisitionNumber")

# pydicom warns about every value that bends the standard, as most scanners' do, and quotes it.
warnings.filterwarnings("ignore", category=UserWarning, module=r"pydicom\.")


@dataclass(eq=False)
class Frame:
    """One 2D image of a file. Geometry is in LPS millimetres, and None where it is not stated."""

    path: Path
    dataset: Any
    index: int
    number: int
    position: Array | None
    orientation: Array | None
    """The directions in which the column number and the row number grow."""
    spacing: Array | None
    """Between rows, and between columns."""
    gap: float | None
    slope: float
    intercept: float

    @property
    def moment(self) -> tuple[float, ...]:
        """What orders the frames that share a position."""
        content = _group(self.dataset, self.index, "FrameContentSequence")
        stated = [_number(self.dataset, key, 0) for key in _MOMENTS]
        return (_number(content, "TemporalPositionIndex", 0), *stated, self.number, self.index)


class DamagedFile(InputError):
    """A DICOM image that cannot be read. `series` is None if the damage hides it."""

    def __init__(self, message: str, series: str | None = None, position: tuple[float, ...] = ()) -> None:
        super().__init__(message)
        self.series = series
        self.position = position


def frames_of(path: Path, request: Request) -> list[Frame]:
    """The frames of a file, without reading its pixels. An index, a report or a plan has none."""
    import pydicom

    series = None
    try:
        dataset = pydicom.dcmread(path, defer_size=4096, force=True)
        whole = _ends_with_a_whole_element(dataset, path)
        series = dataset.get("SeriesInstanceUID")
        if not any(key in dataset for key in _PIXELS):
            kind = dataset.file_meta.get("MediaStorageSOPClassUID") or dataset.get("SOPClassUID")
            if (kind and "Image Storage" in kind.name) or (not kind and dataset.preamble):
                if not whole:
                    raise EOFError
                if (position := _vector(dataset, "ImagePositionPatient", 3)) is not None:
                    message = f"{path.name} is a slice without pixels, so it is truncated or damaged."
                    raise DamagedFile(message, series, tuple(position))
                request.notes.append(f"{path.name} holds no pixels, and was left out.")
            return []
        count = int(_number(dataset, "NumberOfFrames", 1)) or 1
        shape = (count, dataset.Rows, dataset.Columns)
        require_room(shape, 1, f"Reading {path.name}")
        if count > path.stat().st_size:
            raise EOFError
        return [_frame(path, dataset, index) for index in range(count)]
    except (InputError, PermissionError):
        raise
    except Exception as error:
        if not _has_preamble(path) and series is None:
            return []  # it only began like DICOM
        raise DamagedFile(f"{path.name} is a truncated or damaged DICOM image.", series) from error


def is_projection(frame: Frame) -> bool:
    """Whether a frame is a view of its own, such as a mammogram, and never a slice among other files."""
    return frame.position is None and frame.dataset.get("Modality") in _PROJECTIONS


def is_cine(frame: Frame) -> bool:
    """Whether the frames of this frame's file follow each other in time."""
    return "FrameTime" in frame.dataset or "FrameTimeVector" in frame.dataset


def pixels(frames: list[Frame], request: Request) -> list[Array]:
    """The grey, upright but not yet rescaled pixels of frames that share a file."""
    from pydicom import uid
    from pydicom.pixels import apply_color_lut, apply_modality_lut, iter_pixels

    path, dataset = frames[0].path, frames[0].dataset
    if "TransferSyntaxUID" not in dataset.file_meta:
        dataset.file_meta.TransferSyntaxUID = {
            (True, True): uid.ImplicitVRLittleEndian,
            (False, True): uid.ExplicitVRLittleEndian,
        }.get(dataset.original_encoding, uid.ExplicitVRBigEndian)
    syntax, plugin = dataset.file_meta.TransferSyntaxUID, ""
    if syntax not in uid.UncompressedTransferSyntaxes:
        from voxsift.io import dicom_codecs

        plugin = dicom_codecs.PLUGIN if dicom_codecs.is_available(syntax) else ""
    try:
        planes = list(iter_pixels(dataset, indices=[frame.index for frame in frames], decoding_plugin=plugin))
    except NotImplementedError as error:
        raise InputError(f"{path.name} is compressed as {syntax.name}, which is not supported.") from error
    except (ValueError, RuntimeError, AttributeError, EOFError, StopIteration) as error:
        raise InputError(f"{path.name} is truncated or damaged: its pixels cannot be decoded.") from error
    for key in _PIXELS:
        dataset.pop(key, None)
    colour = dataset.get("PhotometricInterpretation")
    if colour == "PALETTE COLOR":
        planes = [apply_color_lut(plane, dataset) for plane in planes]
    bits = dataset.get("BitsStored", 0)
    if dataset.get("ModalityLUTSequence"):
        planes = [apply_modality_lut(plane, dataset) for plane in planes]
        bits = dataset.ModalityLUTSequence[0].LUTDescriptor[2]
    if colour == "MONOCHROME1":
        request.notes.append("MONOCHROME1 was inverted, so that what a viewer shows bright has high values.")
        planes = [inverted(plane, bits) for plane in planes]
    return [request.grey(plane) if plane.ndim == 3 else plane for plane in planes]


def _frame(path: Path, dataset: Any, index: int) -> Frame:
    measures = _group(dataset, index, "PixelMeasuresSequence")
    transform = _group(dataset, index, "PixelValueTransformationSequence")
    detector = (dataset.get("DetectorInformationSequence") or [None])[0]  # nuclear medicine's geometry
    position = _vector(detector or _group(dataset, index, "PlanePositionSequence"), "ImagePositionPatient", 3)
    cosines = _vector(
        detector or _group(dataset, index, "PlaneOrientationSequence"), "ImageOrientationPatient", 6
    )
    orientation = None
    if cosines is not None and np.linalg.norm(cosines.reshape(2, 3), axis=1).all():
        orientation = cosines.reshape(2, 3) / np.linalg.norm(cosines.reshape(2, 3), axis=1)[:, None]
    spacing = _vector(measures, "PixelSpacing", 2)
    if spacing is None:
        spacing = _vector(dataset, "ImagerPixelSpacing", 2)
    gap = _number(measures, "SpacingBetweenSlices", 0) or _number(measures, "SliceThickness", 0)
    frame = Frame(
        path,
        dataset,
        index,
        int(_number(dataset, "InstanceNumber", 0)),
        None if orientation is None else position,
        orientation,
        spacing if spacing is not None and (spacing > 0).all() else None,
        abs(gap) or None,
        _number(transform, "RescaleSlope", 0) or _number(dataset, "DoseGridScaling", 1),
        _number(transform, "RescaleIntercept", 0),
    )
    if index and frame.position is not None and orientation is not None and not is_cine(frame):
        # Older multi-frame files state the first frame's position only.
        if "GridFrameOffsetVector" in dataset:
            offsets = dataset.GridFrameOffsetVector
            frame.position = frame.position + np.cross(*orientation) * (offsets[index] - offsets[0])
        elif "PerFrameFunctionalGroupsSequence" not in dataset:
            frame.position = frame.position + np.cross(*orientation) * gap * index
    return frame


def _group(dataset: Any, index: int, name: str) -> Any:
    """An enhanced file's functional group for one frame, or else the dataset, where older files keep it."""
    for key, item in (("PerFrameFunctionalGroupsSequence", index), ("SharedFunctionalGroupsSequence", 0)):
        if (groups := dataset.get(key)) and (group := groups[item].get(name)):
            return group[0]
    return dataset


def _vector(dataset: Any, key: str, length: int) -> Array | None:
    value = dataset.get(key)
    vector = np.array([] if value is None or value == "" else value, float).ravel()
    return vector if len(vector) == length and np.isfinite(vector).all() else None


def _number(dataset: Any, key: str, default: float) -> float:
    vector = _vector(dataset, key, 1)
    return default if vector is None else float(vector[0])


def _ends_with_a_whole_element(dataset: Any, path: Path) -> bool:
    """pydicom stops quietly where a file is cut off."""
    if not dataset:
        return False
    last = dataset.get_item(next(reversed(dataset.keys())), keep_deferred=True)
    return last.value_tell + last.length == path.stat().st_size if last.is_raw else last.VR == "SQ"


def _has_preamble(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"
