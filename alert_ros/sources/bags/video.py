"""A camera that was recorded as a video stream: a packet in each message."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain

import av

from alert_ros.core.errors import AlertError
from alert_ros.images.picture import Picture
from alert_ros.images.video import VideoPacket, codec_of
from alert_ros.sources.decoding import Decoder, VideoPicture
from alert_ros.sources.source import Frame

_MOST_PENDING = 256


class StreamDecoder:
    def __init__(self, packet: VideoPacket, where: str) -> None:
        if not (codec := codec_of(packet.format)):
            raise AlertError(f"{where}: {packet.format[:40]!r} is not H.264, H.265, AV1 or VP9")
        self._codec, self._where = {"av1": "libdav1d"}.get(codec, codec), where
        #: What could not be decoded, in words, once the frames have ended.
        self.loss = ""

    def decode(self, packets: Iterable[Frame]) -> Iterator[Frame]:
        """In the order in which they were taken, each with the name and stamp of its own packet."""
        decoder = Decoder(av.CodecContext.create(self._codec, "r"))
        pending: dict[int, Frame] = {}
        count = decoded = arrival = 0
        first_key: int | None = None
        for number, frame in enumerate(chain(packets, [None])):
            packet = None
            if frame:
                count += 1
                if not (data := _payload(frame.picture)):
                    continue
                packet, pending[number] = av.Packet(data), frame
                packet.pts = number
                pending.pop(number - _MOST_PENDING, None)
            for picture in decoder.decode(packet):
                if first_key is None and picture.key_frame:  # those before it are guesswork
                    first_key = picture.pts
                if (own := pending.pop(picture.pts, None)) and first_key is not None:
                    decoded += 1
                    own.picture, own.arrival = VideoPicture(picture), max(arrival, own.arrival)
                    arrival = own.arrival
                    yield own
        if first_key is None:
            raise AlertError(
                f"{self._where}: none of its {count} video packets is a key frame that decodes"
            )
        reasons = {
            "come before the first key frame": first_key,
            "are damaged": count - decoded - first_key,
        }
        self.loss = " and ".join(f"{n} {reason}" for reason, n in reasons.items() if n > 0)
        self.loss = (
            self.loss and f"{self._where}: of {count} frames, {self.loss}; the rest are read"
        )


def _payload(picture: Picture) -> bytes:
    return picture.data if isinstance(picture, VideoPacket) else b""
