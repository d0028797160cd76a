"""Remembers the levels of one 16-bit camera from frame to frame."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from alert_ros.core.errors import FrameError
from alert_ros.core.types import SECOND, Array
from alert_ros.images.levels import Levels
from alert_ros.images.picture import Picture, Unreadable

# A range that has been shown for longer is the camera's own, and no glitch.
_LONGEST_GLITCH = SECOND * 5 // 2
# For how long a range outlasts frames that speak for another: a glitch's, and the camera's own.
_SHORT_MEMORY = SECOND * 3 // 2
_LONG_MEMORY = 60 * SECOND
# For frames whose stamps tell nothing.
_USUAL_PERIOD = SECOND // 30
# Stands beside the numbers of bits.
_THERMAL = 0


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
    """One frame cannot tell a dark scene from fewer bits, or fog from a thermal picture."""

    def __init__(self) -> None:
        self._layout: object = None
        self._ranges = _Ranges()
        self._stamp = 0

    def read(self, picture: Picture, stamp: int = 0, infrared: bool = False) -> Picture:
        """The next frame. With `infrared`, 16UC1 is no depth, and a narrow band is thermal."""
        picture = picture.as_infrared() if infrared else picture
        if not picture.claims_16_bits:
            return picture
        try:
            pixels, order = picture.samples()
        except FrameError as error:
            return Unreadable(error)
        if (pixels.shape, order) != self._layout:
            self._layout = (pixels.shape, order)
            self._ranges = _Ranges()
        step = stamp - self._stamp
        self._stamp = stamp
        own = picture.levels(pixels, order)
        if infrared and own.window:
            own = own._replace(is_a_guess=False)
        duration = step if 0 < step <= SECOND else _USUAL_PERIOD
        return DeepPicture(pixels, order, self._ranges.levels_for(own, duration))


class _Ranges:
    """Those that a camera has shown: a number of bits, or _THERMAL. Times are in nanoseconds."""

    def __init__(self) -> None:
        self._shown: Counter[int] = Counter()
        self._contradicted: Counter[int] = Counter()
        #: The camera's own range that has faded. It may still be right, in a long dusk.
        self._faded = 0

    def levels_for(self, own: Levels, duration: int) -> Levels:
        """For a frame that alone would have its `own`."""
        own_range = _THERMAL if own.window else own.bits
        for bits in sorted(self._shown, reverse=True):
            can_hold_it = bits >= own.bits and bits != own_range
            if can_hold_it and self._outlasts(bits, own, own_range, duration):
                return Levels(bits)
        if not own.is_a_guess:
            self._shown[own_range] += duration
            self._contradicted[own_range] = 0
            if own_range == self._faded:
                self._faded = 0
        is_in_doubt = own_range not in self._shown or own_range < self._faded
        return own._replace(is_a_guess=is_in_doubt)

    def _outlasts(self, bits: int, own: Levels, own_range: int, duration: int) -> bool:
        """Whether the frame is to be read with so many bits. If not, they are forgotten."""
        is_a_glitch = self._shown[bits] <= _LONGEST_GLITCH
        if own_range == _THERMAL:  # a fire can last, and looks like a picture of light
            is_a_glitch |= self._shown[bits] < self._shown[_THERMAL]
        if own.window or not own.is_a_guess:  # darkness speaks for no range
            self._contradicted[bits] += duration
        memory = _SHORT_MEMORY if is_a_glitch and not own.is_a_guess else _LONG_MEMORY
        if is_a_glitch and self._shown[own_range] > _LONGEST_GLITCH:
            memory = 0
        if self._contradicted[bits] < memory:
            return True
        if not is_a_glitch:
            self._faded = bits
        del self._shown[bits], self._contradicted[bits]
        return False
