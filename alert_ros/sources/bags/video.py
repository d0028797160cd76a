"""A camera that was recorded as a video stream: a frame, or a slice of one, in each message."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import av

from alert_ros.core.errors import AlertError
from alert_ros.images.picture import Picture
from alert_ros.images.video import VideoPacket, codec_of
from alert_ros.sources.decoding import Decoder, VideoPicture
from alert_ros.sources.source import Frame

_MOST_PENDING = 256
_MOST_SLICES = 1024
# The start of a unit of H.264 or H.265, with its first three bytes.
_UNIT = re.compile(rb"\0\0\x01(...)", re.DOTALL)
# ffmpeg_image_transport writes CODEC;PIXEL_FORMAT;WHAT_IT_ENCODED;WHAT_THE_CAMERA_SENT.
_MOSAIC = re.compile(r"[^;]*;[^;]*;bayer_(rggb|bggr|gbrg|grbg)8;")


class StreamDecoder:
    def __init__(self, packet: VideoPacket, where: str) -> None:
        if not (codec := codec_of(packet.format)):
            raise AlertError(f"{where}: {packet.format[:40]!r} is not H.264, H.265, AV1 or VP9")
        self._codec = codec
        self._where = where
        mosaic = _MOSAIC.match(packet.format)
        self._bayer_pattern = mosaic[1] if mosaic else ""
        #: What could not be decoded, in words, once the frames have ended.
        self.loss = ""

    def decode(self, messages: Iterable[Frame]) -> Iterator[Frame]:
        """In the order in which they were taken, each with the stamp of its own message."""
        decoder = Decoder(
            av.CodecContext.create({"av1": "libdav1d"}.get(self._codec, self._codec), "r")
        )
        pending: dict[int, Frame] = {}
        count = decoded = arrival = 0
        first_whole: int | None = None
        for number, frame in enumerate(chain(self.whole_frames(messages), [None])):
            packet = None
            if frame:
                count += 1
                if not (data := _payload(frame.picture)):
                    continue
                packet = av.Packet(data)
                packet.pts = number
                pending[number] = frame
                pending.pop(number - _MOST_PENDING, None)
            for picture in decoder.decode(packet):
                # FFmpeg gives guesswork before a key frame, but holds H.264 back until it is whole.
                # With intra refresh that is all there is to go by.
                if first_whole is None and (picture.key_frame or self._codec == "h264"):
                    first_whole = picture.pts
                if (own := pending.pop(picture.pts, None)) and first_whole is not None:
                    decoded += 1
                    own.picture = VideoPicture(picture, self._bayer_pattern)
                    arrival = own.arrival = max(arrival, own.arrival)
                    yield own
        if first_whole is None:
            raise AlertError(
                f"{self._where}: none of its {count} video packets is a key frame that decodes"
            )
        reasons = {
            "come before the first key frame": first_whole,
            "are damaged": count - decoded - first_whole,
        }
        if lost := " and ".join(f"{n} {reason}" for reason, n in reasons.items() if n > 0):
            self.loss = f"{self._where}: of {count} frames, {lost}; the rest are read"

    def whole_frames(self, messages: Iterable[Frame]) -> Iterator[Frame]:
        """Joins each frame's slices, and the headers before them, and numbers the frames."""
        for number, (first, parts) in enumerate(self._groups(messages)):
            data = b"".join(_payload(part.picture) for part in parts)
            packet = VideoPacket(data, self._codec)
            yield replace(first, name=str(number), picture=packet, arrival=parts[-1].arrival)

    def _groups(self, messages: Iterable[Frame]) -> Iterator[tuple[Frame, list[Frame]]]:
        """Each frame's messages, after the one that has its first slice."""
        first: Frame | None = None
        parts: list[Frame] = []
        for message in messages:
            starts = self._starts_a_frame(_payload(message.picture))
            if (first and starts is not False) or len(parts) >= _MOST_SLICES:
                yield first or parts[0], parts
                first = None
                parts = []
            parts.append(message)
            if first is None and starts is not None:
                first = message
        if first:
            yield first, parts

    def _starts_a_frame(self, data: bytes) -> bool | None:
        """False for a later slice, and None for headers alone."""
        if self._codec not in ("h264", "hevc") or not data.startswith((b"\0\0\1", b"\0\0\0\1")):
            return True
        for unit in _UNIT.finditer(data):
            one, two, three = unit[1]
            # In both, the first bit after the header of a slice marks a frame's first.
            if self._codec == "h264" and one & 0x1F in (1, 5):
                return two >= 0x80
            if self._codec == "hevc" and one >> 1 < 32:
                return three >= 0x80
        return None


def _payload(picture: Picture) -> bytes:
    return picture.data if isinstance(picture, VideoPacket) else b""
