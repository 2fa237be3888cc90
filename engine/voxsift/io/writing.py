"""`save`: an image to the format that its name asks for."""

import os
from pathlib import Path

from numpy.typing import ArrayLike

from voxsift.errors import InputError
from voxsift.io import arrays, metaimage, nifti, nrrd, pictures, tiff, vti
from voxsift.io.atomic import atomic
from voxsift.progress import report
from voxsift.scan import Scan, as_scan

_WRITERS = {
    ".nii.gz": nifti.write,
    ".nii": nifti.write,
    ".nrrd": nrrd.write,
    ".nhdr": nrrd.write,
    ".mha": metaimage.write,
    ".mhd": metaimage.write,
    ".tif": tiff.write,
    ".tiff": tiff.write,
    ".png": pictures.write,
    ".vti": vti.write,
    ".npy": arrays.write,
}


def save(image: Scan | ArrayLike, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write a scan or an array, with its exact values and as much of its place as the format holds."""
    scan, name = as_scan(image), Path(path).name
    write = next((write for suffix, write in _WRITERS.items() if name.lower().endswith(suffix)), None)
    if write is None:
        raise InputError(f"{name} does not name a format that can be written. Use {', '.join(_WRITERS)}.")
    report(f"Writing {name}")
    with atomic(path, force) as draft:
        write(scan, draft)
