"""Decodes a video stream with PyAV, for video files and for bags."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from alert_ros.core.types import Array
from alert_ros.images.picture import MAX_PIXELS, Picture, Pixels

_own = threading.local()


@dataclass
class VideoPicture(Picture):
    """Its colours are converted only when they are asked for."""

    frame: Any
    #: For a Bayer mosaic that was encoded as it is, in place of the luma.
    bayer_pattern: str = ""

    def samples(self, *, detail: float = 0) -> tuple[Array, str]:
        if self.bayer_pattern:
            luma = self.frame.planes[0]
            rows = np.frombuffer(luma, np.uint8).reshape(-1, luma.line_size)
            return rows[: luma.height, : luma.width], self.bayer_pattern
        if not hasattr(_own, "converter"):  # setting one up takes longer than using it
            _own.converter = VideoReformatter()
        # FFmpeg writes four channels faster than three, and OpenCV shrinks them faster.
        wanted = "gray16le" if self.claims_16_bits else "bgra"
        pixels = _own.converter.reformat(self.frame, format=wanted).to_ndarray()
        if turns := round(self.frame.rotation / 90) % 4:
            pixels = np.ascontiguousarray(np.rot90(pixels, turns))
        return Pixels(pixels).samples()

    @property
    def claims_16_bits(self) -> bool:
        return bool(self.frame.format.name.startswith("gray1"))

    def __reduce__(self) -> tuple[Any, ...]:
        return Pixels, (self.bgr() if self.bayer_pattern else self.samples()[0],)


class Decoder:
    """Goes on after a packet that it cannot decode, and counts those."""

    def __init__(self, context: Any) -> None:
        self._context, self.failures = context, 0
        context.thread_type, context.thread_count = "AUTO", 0
        context.options = {"max_pixels": str(MAX_PIXELS)}

    def decode(self, packet: Any | None) -> list[Any]:
        """The frames that are ready, in the order in which they are shown. None ends the stream."""
        try:
            return list(self._context.decode(packet))
        except av.FFmpegError:
            self.failures += 1
            return []
