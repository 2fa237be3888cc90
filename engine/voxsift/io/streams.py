"""Voxels from and to a run of bytes, compressed or not."""

import io
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from voxsift.errors import InputError
from voxsift.io.request import Request
from voxsift.limits import require_room
from voxsift.parallel import spans
from voxsift.progress import report
from voxsift.scan import Array

GZIP = b"\x1f\x8b"
_CHUNK = 2**20
_PADDING = 512  # some writers fill the last block, or end with a newline


def gunzipped(file: IO[bytes]) -> IO[bytes]:
    """The rest of `file`, decompressed as it is read."""
    from isal import igzip

    return igzip.IGzipFile(fileobj=file, mode="rb")  # type: ignore[return-value]


def inflated(file: IO[bytes], size: int) -> IO[bytes]:
    """The rest of `file`, a zlib or gzip stream that should hold `size` bytes."""
    from isal import isal_zlib

    inflater = isal_zlib.decompressobj(32 + isal_zlib.MAX_WBITS)
    content = inflater.decompress(file.read(), size + _PADDING + 1)
    if not inflater.eof and len(content) <= size + _PADDING:
        raise EOFError
    return io.BytesIO(content)


def read_voxels(
    stream: IO[bytes], shape: Sequence[int], dtype: np.dtype, index: tuple[Any, ...] = ()
) -> Array:
    """Read an array that fills the rest of `stream`, and return `array[index]`.

    Frames that `index` passes over are not kept. The stream is read to its end, where its checksum is.
    """
    if min(shape) < 1:
        raise InputError(f"The header gives an empty or negative size, {tuple(shape)}.")
    leading = next((axis for axis, part in enumerate(index) if isinstance(part, slice)), len(index))
    require_room(shape[leading:], 2 * dtype.itemsize, "Reading the scan")
    data = np.empty(shape[leading:], dtype)
    before = int(np.ravel_multi_index(index[:leading], shape[:leading])) if leading else 0
    skip(stream, before * data.nbytes)
    buffer = data.reshape(-1).view("u1").data
    for span in spans(data.nbytes, _CHUNK):
        report(fraction=span.start / data.nbytes)
        if stream.readinto(buffer[span]) < span.stop - span.start:  # type: ignore[attr-defined]
            raise EOFError
    skip(stream, (math.prod(shape[:leading]) - before - 1) * data.nbytes)
    if len(stream.read(_PADDING + 1)) > _PADDING:
        raise InputError("The file holds more voxels than its header says, so the header is damaged.")
    return data[index[leading:]]


def skip(stream: IO[bytes], size: int) -> None:
    """Pass over `size` bytes, which must be there."""
    if size > 0:
        stream.seek(size - 1, io.SEEK_CUR)
        if not stream.read(1):
            raise EOFError


def data_files(header: Path, names: Sequence[str], count: int, request: Request) -> list[Path]:
    """The files that a detached header lists, or numbers with a pattern such as `s%03d.raw 1 40 1`."""
    words = names[0].split() if len(names) == 1 else []
    if (
        words
        and re.fullmatch(r"[^%]*%\d{0,2}(\.\d)?[di][^%]*", words[0])
        and all(word.lstrip("-").isdigit() for word in words[1:])
    ):
        given = [int(word) for word in words[1:4]]
        first = given[0] if given else 1
        last, step = [*given, *[first, first + count - 1, 1][len(given) :]][1:]
        numbered = (words[0] % number for number in range(first, last + np.sign(step), step))
        return [request.allow(header.parent / name) for name in numbered]
    return [request.allow(header.parent / name) for name in names]


def read_parts(
    files: Sequence[Path], shape: Sequence[int], read: Callable[[IO[bytes], Sequence[int]], Array]
) -> Array:
    """An array of `shape` from files that each hold an equal part of it."""
    if not files or math.prod(shape) % len(files):
        raise InputError(f"The header lists {len(files)} data files, which does not fit its size.")
    parts = []
    for path in files:
        with path.open("rb") as file:
            parts.append(read(file, [math.prod(shape) // len(files)]))
    return (parts[0] if len(parts) == 1 else np.concatenate(parts)).reshape(shape)


def write_voxels(file: IO[bytes], data: Array, header: bytes = b"", *, compress: bool) -> None:
    """Write `header` and then C-contiguous `data`, both inside one gzip stream if `compress`."""
    from isal import isal_zlib

    deflater = isal_zlib.compressobj(1, wbits=16 + isal_zlib.MAX_WBITS)
    buffer = data.reshape(-1).view("u1").data
    file.write(deflater.compress(header) if compress else header)
    for span in spans(data.nbytes, _CHUNK):
        report(fraction=span.start / data.nbytes)
        file.write(deflater.compress(buffer[span]) if compress else buffer[span])
    if compress:
        file.write(deflater.flush())
