"""Packets of a video stream. Each needs those before it, so only a bag's reader can decode them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.images.picture import Picture

# FFmpeg's name for each codec, and how formats and encoders such as libx264 spell it.
_CODECS = {"h264": r"[hx]\.?264|avc", "hevc": r"[hx]\.?265|hevc", "av1": r"av1", "vp9": r"vp9"}
CANNOT_CUT = "a frame cannot be cut from a video stream"
DECODE_FIRST = "gate the decoded images, such as those of `ros2 run image_transport republish`"


def codec_of(format_name: str) -> str:
    """Empty if it names none that is known."""
    text = format_name.lower()
    return next((codec for codec, names in _CODECS.items() if re.search(names, text)), "")


@dataclass
class VideoPacket(Picture):
    data: bytes
    format: str

    def samples(self, *, detail: float = 0) -> tuple[Array, str]:
        name = {"h264": "H.264", "hevc": "H.265"}.get(codec_of(self.format), self.format[:40])
        raise FrameError("video", f"they are {name}, and {CANNOT_CUT}; {DECODE_FIRST}")
