"""Reads image messages straight from their serialised bytes.

The node subscribes to bytes so that it neither copies the pixels nor rebuilds the message, and bags
hold the same bytes, so this one reader serves both.
"""

from __future__ import annotations

import struct
from typing import NamedTuple

from alert_ros.core.errors import FrameError
from alert_ros.core.types import SECOND
from alert_ros.images.compressed import CompressedImage
from alert_ros.images.picture import Picture, Unreadable
from alert_ros.images.raw import RawImage
from alert_ros.images.video import VideoPacket, codec_of

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
COMPRESSED_VIDEO = "foxglove_msgs/msg/CompressedVideo"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
VIDEO_TYPES = (COMPRESSED_VIDEO, FFMPEG_PACKET)


class Header(NamedTuple):
    stamp: int = 0  # nanoseconds
    frame_id: str = ""


class _Cursor:
    """Steps through a CDR or ROS 1 message."""

    def __init__(self, message: bytes, ros1: bool, has_header: bool = True) -> None:
        self._view = memoryview(message)
        self._aligned = not ros1
        self._order = "<" if ros1 or message[1:2] != b"\0" else ">"
        # Past CDR's encapsulation, or the sequence number in ROS 1's header.
        self._position = 4 if has_header or not ros1 else 0

    def numbers(self, codes: str) -> tuple[int, ...]:
        """Consecutive 32-bit numbers."""
        if self._aligned:
            self._position += -self._position % 4
        values = struct.unpack_from(self._order + codes, self._view, self._position)
        self._position += 4 * len(codes)
        return values

    def take(self, length: int) -> memoryview:
        self._position += length
        if self._position > len(self._view):
            raise struct.error("past the end")
        return self._view[self._position - length : self._position]

    def skip_64_bits(self) -> None:
        self.take(8 + self._aligned * (-(self._position - 4) % 8))

    def is_at_last_blob(self) -> bool:
        (length,) = struct.unpack_from(f"{self._order}I", self._view, self._position)
        return bool(self._position + 4 + length == len(self._view))

    def blob(self) -> memoryview:
        return self.take(*self.numbers("I"))

    def text(self) -> str:
        return str(self.blob(), "utf-8", "replace").partition("\0")[0]

    def header(self) -> Header:
        seconds, nanoseconds = self.numbers("iI")
        return Header(seconds * SECOND + nanoseconds, self.text())


def read_stamp(message: bytes, *, ros1: bool = False) -> int:
    """The stamp of any message that starts with a header; 0 if it has none."""
    try:
        return _Cursor(message, ros1).header().stamp
    except struct.error:
        return 0


def with_stamp(message: bytes, stamp: int) -> bytes:
    """A copy of a CDR message that starts with a header."""
    order = ">" if message[1:2] == b"\0" else "<"
    return message[:4] + struct.pack(f"{order}iI", *divmod(stamp, SECOND)) + message[12:]


def read_image(message: bytes, type_name: str, *, ros1: bool = False) -> tuple[Header, Picture]:
    """Never raises: a broken message gives a picture that says so when it is decoded."""
    cursor, header = _Cursor(message, ros1, type_name != COMPRESSED_VIDEO), Header()
    try:
        header = cursor.header()
        if type_name == COMPRESSED_IMAGE:
            image_format = cursor.text()
            kind = VideoPacket if codec_of(image_format) else CompressedImage
            return header, kind(bytes(cursor.blob()), image_format)
        if type_name == COMPRESSED_VIDEO:
            return header, VideoPacket(bytes(cursor.blob()), cursor.text())
        if type_name == FFMPEG_PACKET:
            _size, encoder = cursor.numbers("II"), cursor.text()
            cursor.skip_64_bits()
            cursor.take(1)  # the flags
            if not (ros1 and cursor.is_at_last_blob()):  # ROS 1's own type has no byte order
                cursor.take(1)
            return header, VideoPacket(bytes(cursor.blob()), encoder)
        height, width = cursor.numbers("II")
        encoding, big_endian = cursor.text(), bool(cursor.take(1)[0])
        (step,) = cursor.numbers("I")
        return header, RawImage(width, height, encoding, step, cursor.blob(), big_endian)
    except struct.error:
        return header, Unreadable(FrameError("corrupt", "the message is cut off"))
