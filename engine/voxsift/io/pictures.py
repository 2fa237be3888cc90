"""PNG, JPEG, BMP, PGM and other everyday pictures."""

from pathlib import Path
from typing import Any

import numpy as np

from voxsift.errors import InputError
from voxsift.io.request import Request
from voxsift.limits import require_room
from voxsift.scan import Array, Scan

_FORMATS = ["PNG", "JPEG", "BMP", "PPM", "GIF", "WEBP", "JPEG2000"]
_ORIENTATION = 274


def read(path: Path, request: Request) -> Scan:
    """Read a picture at its full bit depth, the way up that a viewer shows it."""
    from PIL import Image

    try:
        picture = Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise InputError(f"{path.name} is past the size limit for pictures. {error}") from error
    except Image.UnidentifiedImageError as error:
        raise ValueError("its header is not a picture's") from error
    with picture:
        require_room(picture.size, 8 * len(picture.getbands()), f"Reading {path.name}")
        frames = (
            1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
        )  # MPO's others are previews
        picture.seek(request.index("T", [frames])[0])
        data = _samples(picture, path)
        orientation = picture.getexif().get(_ORIENTATION, 1)
    return Scan(turned(flattened(data, request) if data.ndim == 3 else data, orientation, request))


def write(scan: Scan, path: Path) -> None:
    """Write a PNG of 1, 8 or 16 bits, or refuse if that would change a value."""
    from PIL import Image

    data = scan.data
    if scan.ndim != 2:
        raise InputError("A PNG holds a 2D picture. Save a volume as .nii.gz, .nrrd, .mha or .tif.")
    if data.dtype not in (bool, "u1", "u2"):
        if not (data.min() >= 0 and data.max() < 2**16 and (data == data.round()).all()):
            raise InputError(
                "A PNG holds whole numbers from 0 to 65,535. Save these values as .tif or .nrrd."
            )
        data = data.astype("u1" if data.max() < 256 else "u2")
    Image.fromarray(data).save(path, "PNG", compress_level=1)


def flattened(samples: Array, request: Request) -> Array:
    """One grey value from the grey and alpha, RGB or RGBA samples along the last axis."""
    grey = samples[..., 0] if samples.shape[-1] < 3 else request.grey(samples)
    if samples.shape[-1] not in (2, 4) or np.ptp(alpha := samples[..., -1]) == 0:
        return grey
    if np.ptp(samples[..., :-1].reshape(-1, samples.shape[-1] - 1), axis=0).any():
        request.notes.append("The picture's transparency was ignored.")
        return grey
    request.notes.append("The picture is one colour, drawn in its transparency, which was read instead.")
    return alpha if grey.flat[0] > alpha.max() / 2 else alpha.max() - alpha


def turned(data: Array, orientation: int, request: Request) -> Array:
    """Apply an EXIF or TIFF orientation to the last two axes."""
    if orientation not in range(2, 9):
        return data
    request.notes.append("The picture was turned upright, as its orientation tag asks.")
    data = data.swapaxes(-1, -2) if orientation > 4 else data
    rows, columns = (-1 if orientation in flips else 1 for flips in [(3, 4, 7, 8), (2, 3, 6, 7)])
    return data[..., ::rows, ::columns]


def _samples(picture: Any, path: Path) -> Array:
    """Pillow cuts colour to 8 bits and stretches a PGM to its type's range. Both are avoided."""
    import imagecodecs

    codec, _, offset, arguments = picture.tile[0] if picture.tile else ("", None, 0, [0])
    if picture.format == "PNG" and arguments in ("RGB;16B", "RGBA;16B", "LA;16B"):
        return imagecodecs.png_decode(path.read_bytes())
    if picture.format == "JPEG2000":
        return imagecodecs.jpeg2k_decode(path.read_bytes())
    if codec == "ppm":
        data = np.fromfile(path, "u1" if arguments[-1] < 256 else ">u2", offset=offset)
        shape = (picture.height, picture.width, len(picture.getbands()))
        if data.size < np.prod(shape):
            raise EOFError
        return data[: np.prod(shape)].reshape(shape)
    if picture.mode not in ("1", "L", "LA", "RGB", "RGBA", "I", "F") and not picture.mode.startswith("I;16"):
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    data = np.array(picture)
    if picture.mode == "1":
        return data.view("u1") != 0  # Pillow stores true as 255
    if codec == "ppm_plain":
        full = 65535 if picture.mode == "I" else 255
        data = (data * (min(arguments[-1], full) / full)).round().astype(data.dtype)
    return data.astype("u2") if picture.mode == "I" else data
