"""Telling a file's format: by its first bytes where it has a signature, and else by its name."""

import os
import re
from pathlib import Path

from voxsift.io.dicom import is_dicom

_SUFFIXES = {
    "nifti": (".nii", ".nii.gz", ".hdr", ".hdr.gz", ".img", ".img.gz"),
    "nrrd": (".nrrd", ".nhdr"),
    "metaimage": (".mha", ".mhd"),
    "tiff": (".tif", ".tiff", ".btf", ".lsm"),
    "picture": (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".pbm", ".pnm", ".gif", ".webp", ".jp2"),
    "dicom": (".dcm", ".dicom", ".ima"),
    "vti": (".vti",),
    "npy": (".npy",),
    "raw": (".raw",),
    "zip": (".zip",),
}
_SIGNATURES = {
    "nrrd": rb"NRRD000",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "picture": rb"\x89PNG|\xff\xd8\xff|BM.{4}\0{4}|P[1-6]\s+[\d#]|GIF8[79]a|RIFF.{4}WEBP|\0\0\0\x0cjP  ",
    "npy": rb"\x93NUMPY",
    "zip": rb"PK\x03\x04",
    "nifti": rb".{344}n\+1\0|.{4}n\+2\0",
    "vti": rb".*<VTKFile[^>]*\"ImageData\"",
    "metaimage": rb"(ObjectType|NDims) *=",
}


def is_scan_file(path: str | os.PathLike[str]) -> bool:
    """Whether a name suggests a file that `load` reads. DICOM often has no such name: open its folder."""
    name = Path(path).name
    return not name.startswith(".") and (format_named(name) is not None or name.upper() == "DICOMDIR")


def format_named(name: str) -> str | None:
    """The format that a name suggests."""
    return next((kind for kind, suffixes in _SUFFIXES.items() if name.lower().endswith(suffixes)), None)


def format_of(path: Path) -> str | None:
    """The format of a file. Bare voxels can start with anything, so there the name decides."""
    with path.open("rb") as file:
        start = file.read(512)
    named = format_named(path.name)
    if start[128:132] == b"DICM":
        return "dicom"
    if named == "raw" or (path.suffix.lower() == ".img" and not is_dicom(start)):
        return named
    signed = next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, start, re.S)), None)
    if signed is None and named in (None, "dicom"):
        return "dicom" if is_dicom(start) else None
    return signed or named
