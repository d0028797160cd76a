"""JPEG and PNG, from sensor_msgs/CompressedImage or from a file."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass

import cv2
import numpy as np

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.images.picture import BAYER, Picture, Pixels, check_size
from alert_ros.images.raw import DEPTH_ENCODINGS, depth_error

_FULL_SIZE = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
_REDUCTIONS = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
}
_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SCAN_MARKER = 0xDA
_MAX_SEGMENTS = 4096


@dataclass
class CompressedImage(Picture):
    data: bytes
    format: str = ""

    def samples(self, *, reduced: bool = False) -> tuple[Array, str]:
        # Such as "rgb8; jpeg compressed bgr8": the camera's encoding, then the decoded order.
        words = re.findall(r"\w+", self.format.lower()) or [""]
        if "compresseddepth" in words or words[0] in DEPTH_ENCODINGS:
            raise depth_error(self.format[:60])
        pattern = words[0].removeprefix("bayer_")[:4]
        pixels, order = self._decode(reduced and pattern not in BAYER)
        if order == "mono" and pattern in BAYER:
            return pixels, pattern
        if order == "bgr" and "compressed" in words and words[-1].startswith("rgb"):
            return pixels, "rgb"
        return pixels, order

    @property
    def claims_16_bits(self) -> bool:
        return "16" in self.format

    def class_ids(self) -> Array:
        if self.data.startswith(b"\xff\xd8"):
            raise FrameError("bad_mask", "a JPEG, which does not keep class ids; use PNG")
        return Pixels(self._decode(False)[0]).class_ids()

    def _decode(self, reduced: bool) -> tuple[Array, str]:
        is_jpeg = self.data.startswith(b"\xff\xd8")
        try:
            width, height = _jpeg_size(self.data) if is_jpeg else _png_size(self.data)
        except struct.error:
            raise _corrupt("the image is cut off in its header") from None
        check_size(width, height)
        flags = _FULL_SIZE
        if reduced and is_jpeg:  # stay at twice the thumbnail's size, so that its detail is kept
            spare = min(width / 640, height / 480)
            flags = next((flag for by, flag in _REDUCTIONS.items() if by <= spare), flags)
        return decode_with_opencv(self.data, flags)


def decode_with_opencv(data: bytes, flags: int = _FULL_SIZE) -> tuple[Array, str]:
    """Decode an image whose size has been checked."""
    try:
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
        raise _corrupt("the data is neither JPEG nor PNG")
    width, height = struct.unpack_from(">II", data, 16)
    check_size(width, height)
    if data.rfind(b"IEND") < 0:
        raise _corrupt("the PNG is cut off")
    return width, height


def _jpeg_size(data: bytes) -> tuple[int, int]:
    """Walks the segments, since OpenCV tells neither a size before decoding nor a cut after it."""
    position, size = 2, None
    for _ in range(_MAX_SEGMENTS):
        lead, marker, length = struct.unpack_from(">BBH", data, position)
        if lead != 0xFF or marker in (0, 0xFF):  # stray or fill bytes, which decoders skip
            position += 1
            continue
        if marker in _FRAME_MARKERS and size is None:
            height, width = struct.unpack_from(">HH", data, position + 5)
            size = width, height
        if marker == _SCAN_MARKER and size:
            if data.rfind(b"\xff\xd9", position) < 0:
                raise _corrupt("the JPEG is cut off")
            return size
        position += 2 + length
    raise _corrupt("the JPEG's header is corrupt")
