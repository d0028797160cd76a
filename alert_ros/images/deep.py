"""Remembers the levels of one 16-bit camera from frame to frame."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.images.levels import Levels
from alert_ros.images.picture import Picture, Unreadable

# What so many frames have shown holds for good. A garbled frame or two hold only for a while.
_CONVINCING_FRAMES, _FRAMES_OF_DOUBT = 10, 30


@dataclass
class DeepPicture(Picture):
    pixels: Array
    order: str
    found: Levels

    def samples(self, *, detail: float = 0) -> tuple[Array, str]:
        return self.pixels, self.order

    def levels(self, pixels: Array, order: str) -> Levels:
        return self.found


class DeepCamera:
    """One frame cannot tell a dark scene from fewer bits, or fog from a thermal picture. Once the
    camera has shown a picture of light, it is read with at least that many bits."""

    def __init__(self) -> None:
        self._frames = 0
        self._layout: object = None
        self._shown: Counter[int] = Counter()
        self._last_shown: dict[int, int] = {}

    def read(self, picture: Picture, infrared: bool = False) -> Picture:
        """The next frame. With `infrared`, 16UC1 is no depth."""
        picture = picture.as_infrared() if infrared else picture
        if not picture.claims_16_bits:
            return picture
        try:
            pixels, order = picture.samples()
        except FrameError as error:
            return Unreadable(error)
        if (layout := (pixels.shape, order)) != self._layout:
            self._layout, self._shown = layout, Counter()
        own, self._frames = picture.levels(pixels, order), self._frames + 1
        if own.is_wide:
            self._shown[own.bits] += 1
            self._last_shown[own.bits] = self._frames
        known = [
            bits
            for bits, count in self._shown.items()
            if count >= _CONVINCING_FRAMES
            or self._frames - self._last_shown[bits] < _FRAMES_OF_DOUBT
        ]
        return DeepPicture(pixels, order, Levels(max(own.bits, *known)) if known else own)
