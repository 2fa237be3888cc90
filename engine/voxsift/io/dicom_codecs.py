"""A pydicom decoding plugin over imagecodecs, for lossless and 12-bit JPEG, JPEG-LS and JPEG 2000."""

from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels import get_decoder

PLUGIN = "voxsift"
_DECODERS = {
    uid.JPEGExtended12Bit: imagecodecs.jpeg8_decode,
    uid.JPEGLossless: imagecodecs.jpeg_decode,
    uid.JPEGLosslessSV1: imagecodecs.jpeg_decode,
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode),
    **dict.fromkeys(
        [uid.JPEG2000Lossless, uid.JPEG2000, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K],
        imagecodecs.jpeg2k_decode,
    ),
}


def is_available(syntax: str) -> bool:
    """Whether this plugin decodes a transfer syntax."""
    return syntax in _DECODERS


def decode_frame(source: bytes, runner: Any) -> bytes:
    """Decode one frame as pydicom's plugin interface asks: interleaved, with no change of colour space."""
    syntax = runner.transfer_syntax
    options: dict[str, Any] = {}
    if syntax in uid.JPEGTransferSyntaxes:
        if b"\xff\xd9" not in source.rstrip(b"\0")[-16:]:
            raise EOFError("the JPEG stream is cut short")  # libjpeg would fill the rest with grey
        if runner.samples_per_pixel > 1:
            space = "YCbCr" if runner.photometric_interpretation.startswith("YBR") else "RGB"
            options = {"colorspace": space, "outcolorspace": space}
    frame = _DECODERS[syntax](source, **options)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", int(frame.shape[-1] != runner.samples_per_pixel))
    return frame.astype(f"<{frame.dtype.kind}{max(runner.bits_allocated // 8, 1)}", copy=False).tobytes()


for _syntax in _DECODERS:
    get_decoder(_syntax).add_plugin(PLUGIN, (__name__, "decode_frame"))
