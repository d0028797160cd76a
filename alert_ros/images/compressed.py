"""JPEG, PNG and TIFF, from sensor_msgs/CompressedImage or from a file."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from alert_ros.core.errors import FrameError
from alert_ros.core.quiet import quiet_libraries
from alert_ros.core.types import Array
from alert_ros.images.levels import Levels, find_levels
from alert_ros.images.picture import BAYER, FINE_DETAIL, THUMBNAIL_SIZE, Picture, Pixels, check_size
from alert_ros.images.raw import DEPTH_ENCODINGS, depth_error

ANY_IMAGE = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
_REDUCTIONS = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
}
_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SCAN_MARKER, _TABLE_MARKER = 0xDA, 0xDB
_MAX_SEGMENTS = 4096
_JPEG, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_ARBITRARY_BITS = bytes(range(3, 255, 7))


@dataclass
class CompressedImage(Picture):
    data: bytes
    format: str = ""
    #: Whether to turn it as its EXIF says. Viewers of files do, and ROS subscribers do not.
    upright: bool = False
    is_packed = True

    def samples(self, *, detail: float = 0) -> tuple[Array, str]:
        words = self._words
        if "compresseddepth" in words or words[0] in DEPTH_ENCODINGS:
            raise depth_error(self.format[:60])
        pattern = words[0].removeprefix("bayer_")[:4]
        pixels, order = self._decode(0 if pattern in BAYER or self._is_coarse else detail)
        if self._is_coarse:
            pixels = pixels.astype(np.uint16) << 8
        if order == "mono" and pattern in BAYER:
            return pixels, pattern
        # The transport leaves a TIFF in the camera's own order, and names no other.
        written = words[0] if words[-2:] == ["tiff", "compressed"] else words[-1]
        if "compressed" in words and written.startswith("rgb"):
            return pixels, order.replace("bgr", "rgb")
        return pixels, order

    @property
    def claims_16_bits(self) -> bool:
        is_deep_png = self.data.startswith(b"\x89PNG") and self.data[24:25] == b"\x10"
        return is_deep_png or self._words[0].endswith("16")

    @property
    def has_palette(self) -> bool:
        return self.data.startswith(b"\x89PNG") and self.data[25:26] == b"\x03"

    def as_infrared(self) -> Picture:
        return replace(self, format=re.sub(r"(?i)^16UC1(?!.*depth)", "mono16", self.format))

    def levels(self, pixels: Array, order: str) -> Levels:
        return find_levels(pixels, order == "mono", self._is_coarse)

    def mask_pixels(self) -> Array:
        if self.data.startswith(_JPEG):
            raise FrameError("bad_mask", "a JPEG, which does not keep class ids; use PNG")
        pixels, _ = self._decode(0)
        if pixels.ndim == 3 and self._words[-1].startswith("rgb"):
            pixels = pixels[..., ::-1]
        return Pixels(pixels).mask_pixels()

    @cached_property
    def _words(self) -> list[str]:
        """As in "rgb8; jpeg compressed bgr8": the camera's encoding, then the decoded order."""
        return re.findall(r"\w+", self.format.lower()) or [""]

    @property
    def _is_coarse(self) -> bool:
        """Whether it holds the top 8 bits of a 16-bit camera."""
        return self.data.startswith(_JPEG) and self._words[0].endswith("16")

    def _decode(self, detail: float) -> tuple[Array, str]:
        data, flags = self.data, ANY_IMAGE
        if "zstd" in self._words:
            remedy = "use the camera's raw or /compressed topic"
            raise FrameError("bad_encoding", f"the zstd transport is not read; {remedy}")
        size_of = {_JPEG: _jpeg_size, b"II": _tiff_size, b"MM": _tiff_size}.get(data[:2], _png_size)
        try:
            width, height = size_of(data)
        except struct.error:
            raise _corrupt("the image is cut off in its header") from None
        check_size(width, height)
        if data.startswith(_JPEG):
            data = _whole_jpeg(data)
            if detail:
                if _may_be_noisy(data, width * height):
                    detail = max(detail, FINE_DETAIL)
                spare = min(width / THUMBNAIL_SIZE[0], height / THUMBNAIL_SIZE[1]) / detail
                flags = next((flag for by, flag in _REDUCTIONS.items() if by <= spare), flags)
        return decode_with_opencv(data, flags | cv2.IMREAD_IGNORE_ORIENTATION * (not self.upright))


def decode_with_opencv(data: bytes, flags: int = ANY_IMAGE) -> tuple[Array, str]:
    """Decode an image whose size has been checked."""
    try:
        with quiet_libraries:
            pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise _corrupt("the image data is corrupt")
    return Pixels(pixels).samples()


def _corrupt(message: str) -> FrameError:
    return FrameError("corrupt", message)


def _png_size(data: bytes) -> tuple[int, int]:
    if not data.startswith(b"\x89PNG\r\n\x1a\n"):
        raise _corrupt("the data is neither JPEG, PNG nor TIFF")
    width, height = struct.unpack_from(">II", data, 16)
    check_size(width, height)
    if data.rfind(b"IEND") < 0:
        raise _corrupt("the PNG is cut off")
    return width, height


def _jpeg_segments(data: bytes) -> Iterator[tuple[int, int]]:
    """The marker and the position of each, up to the first scan."""
    position = 2
    for _ in range(_MAX_SEGMENTS):
        lead, marker, length = struct.unpack_from(">BBH", data, position)
        if lead != 0xFF or marker in (0, 0xFF):  # stray or fill bytes, which decoders skip
            position += 1
            continue
        if marker == _SCAN_MARKER:
            return
        yield marker, position
        position += 2 + length
    raise _corrupt("the JPEG's header is corrupt")


def _jpeg_size(data: bytes) -> tuple[int, int]:
    """OpenCV tells no size before decoding."""
    for position in [at for marker, at in _jpeg_segments(data) if marker in _FRAME_MARKERS]:
        height, width = struct.unpack_from(">HH", data, position + 5)
        return width, height
    raise _corrupt("the JPEG's header is corrupt")


def _may_be_noisy(data: bytes, pixels: int) -> bool:
    """A coarse decoding would hide noise. A file that is small for its quality has none."""
    table = next((at for marker, at in _jpeg_segments(data) if marker == _TABLE_MARKER), 0)
    mean_step = sum(data[table + 5 : table + 69]) / 64
    # Fitted to the bytes for each pixel that noise of 12 grey levels takes alone.
    return len(data) / pixels > 1.1 / (1 + mean_step / 5.5)


def _whole_jpeg(data: bytes) -> bytes:
    """Some cameras leave out the end marker. After a whole picture, other bits change nothing."""
    end = data.rfind(_JPEG_END)
    if end > 0 and data.find(b"\xff\xda", end, end + 2**16) < 0:  # or it ends only a preview
        return data
    plain, padded = (
        decode_with_opencv(data + padding + _JPEG_END, cv2.IMREAD_REDUCED_COLOR_8)[0]
        for padding in (b"", _ARBITRARY_BITS)
    )
    if not np.array_equal(plain, padded):
        raise _corrupt("the JPEG is cut off")
    return data + _JPEG_END


def _tiff_size(data: bytes) -> tuple[int, int]:
    order, sides = "<" if data.startswith(b"II") else ">", dict[int, int]()
    (directory,) = struct.unpack_from(f"{order}I", data, 4)
    for entry in range(struct.unpack_from(f"{order}H", data, directory)[0]):
        tag, kind, _, value = struct.unpack_from(f"{order}HHI4s", data, directory + 2 + 12 * entry)
        (number,) = struct.unpack_from(order + ("H" if kind == 3 else "I"), value)
        sides[tag] = max(number, sides.get(tag, 0))
    return sides.get(256, 0), sides.get(257, 0)
