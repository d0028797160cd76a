"""Video files."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av

from alert_ros.core.errors import AlertError, FrameError
from alert_ros.core.types import SECOND
from alert_ros.images.deep import DeepCamera
from alert_ros.images.picture import check_size
from alert_ros.sources.decoding import Decoder, VideoPicture
from alert_ros.sources.source import Frame, Source

_log = logging.getLogger(__name__)
_USUAL_RATE = 25
_SHORT_BY = 0.3  # seconds; a whole file may end a little before its header says
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told this.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
)


class Video(Source):
    """Stamps count from the first frame."""

    timed = True

    def __init__(self, path: Path) -> None:
        self.path, self._has_warned = path, False
        with self._open() as container:
            stream = container.streams.best("video")
            try:
                check_size(stream.codec_context.width or 1, stream.codec_context.height or 1)
            except FrameError as error:
                raise AlertError(f"{path}: {error}") from None
            self._period = 1 / float(stream.average_rate or stream.guessed_rate or _USUAL_RATE)
            self._seconds = (container.duration or 0) / av.time_base
            if container.format.name == "avi":  # FFmpeg shortens the duration of a cut-off one
                self._seconds = float(stream.frames * stream.time_base)
            self.count = stream.frames or round(self._seconds / self._period)
            self.count = self.count or sum(1 for _ in _packets(container) if _.stream is stream)
        if not self.count:
            raise AlertError(f"{path}: holds no frame")

    def __iter__(self) -> Iterator[Frame]:
        name, camera, read, first, time = str(self.path), DeepCamera(), 0, None, -self._period
        with self._open() as container:
            reader = _Reader(container, self._period)
            for frame in reader.frames():
                first = frame.time if first is None else first
                shown = None if first is None or frame.time is None else frame.time - first
                time = time + self._period if shown is None or shown <= time else shown
                stamp = round(time * SECOND)
                picture = camera.read(VideoPicture(frame), stamp)
                # Frames keep their numbers after a loss, since masks are named by them.
                number = max(read, round(time / self._period)) if reader.is_damaged else read
                yield Frame(str(number), picture, name, name, stamp, stamp)
                read = number + 1
            is_cut_off = reader.seconds < self._seconds - max(_SHORT_BY, 2 * self._period)
        if (reader.is_damaged or is_cut_off) and reader.decoded and not self._has_warned:
            self._has_warned, state = True, "cut off" if is_cut_off else "damaged"
            _log.warning(
                f"{name}: is {state}; {reader.decoded} of about {self.count} frames decode"
            )

    def _open(self) -> Any:
        try:
            # A playlist could name other hosts.
            container = av.open(
                self.path.absolute(), container_options={"protocol_whitelist": "file"}, **_ANY_TAGS
            )
        except av.FFmpegError as error:
            if isinstance(error, PermissionError):
                raise
            cut = "; if it is a cut-off MP4, its index is lost" * (self.path.suffix == ".mp4")
            raise AlertError(f"{self.path}: not an image, a video or a bag{cut}") from None
        stream = container.streams.best("video")
        if not stream or not stream.codec_context or container.format.name == "tty":
            container.close()
            raise AlertError(f"{self.path}: not an image, a video or a bag")
        return container


class _Reader:
    def __init__(self, container: Any, period: float) -> None:
        self._container, self._stream, self._period = (
            container,
            container.streams.best("video"),
            period,
        )
        self._decoder = Decoder(self._stream.codec_context)
        self._has_hole = False
        #: How far any stream has got, and how many frames have come.
        self.seconds, self.decoded = 0.0, 0

    @property
    def is_damaged(self) -> bool:
        return self._has_hole or self._decoder.failures > 0

    def frames(self) -> Iterator[Any]:
        position = None
        for packet in _packets(self._container):
            if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
                end = float((ticks + (packet.duration or 0)) * packet.time_base)
                # Matroska skips what it cannot read in silence: both bytes and time are missing.
                skipped = position is not None and (packet.pos or 0) - position > 4096
                self._has_hole |= (
                    skipped and self.decoded > 0 and end - self.seconds > 5 * self._period
                )
                self.seconds = max(self.seconds, end)
            position = packet.pos and packet.pos + packet.size
            if packet.stream is self._stream:
                self._has_hole |= packet.is_corrupt
                yield from self._counted(packet)
        yield from self._counted(None)

    def _counted(self, packet: Any) -> Iterator[Any]:
        for frame in self._decoder.decode(packet):
            frame.time_base, self.decoded = self._stream.time_base, self.decoded + 1
            self._has_hole |= frame.is_corrupt
            yield frame


def _packets(container: Any) -> Iterator[Any]:
    """Up to the end, or to what cannot be read."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux() if packet.size)
