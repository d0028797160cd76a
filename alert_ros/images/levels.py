"""Finds the part of 16 bits that a camera uses, from one frame."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from alert_ros.core.types import Array

# With fewer, the faint light behind a lens cap would be taken for a picture.
_FEWEST_BITS = 10
_OUTLIERS = 0.002
# Where JPEG has left only the top 8 bits: the step between levels, and how far it overshoots.
_COARSE_STEP, _OVERSHOOT = 256, 2


class Levels(NamedTuple):
    """A picture of light fills `bits` from 0. A thermal one has a `window`: its black and white."""

    bits: int
    window: tuple[float, float] | None = None
    #: Whether it reaches from dark to bright, as only a picture of light does.
    is_wide: bool = False

    def to_8_bits(self, pixels: Array) -> Array:
        if self.window is None:
            return cv2.convertScaleAbs(pixels >> (self.bits - 8))
        black, white = self.window
        above = np.maximum(pixels, np.uint16(black))
        return cv2.convertScaleAbs(
            above, alpha=255 / (white - black), beta=-255 * int(black) / (white - black)
        )


def find_levels(pixels: Array, may_be_thermal: bool, is_coarse: bool) -> Levels:
    """`is_coarse` tells that the low 8 bits were lost on the way."""
    # Odd steps meet each colour of a Bayer pattern. Some cameras keep data in the first pixels.
    down, across = (side // 50 | 1 for side in pixels.shape[:2])
    values = np.sort(pixels[down // 2 :: down, across // 2 :: across], axis=None)
    margin = int(_OUTLIERS * len(values))
    low, high = int(values[margin]), int(values[-1 - margin])
    # Data that was shifted up moves in steps. It has at least 8 bits above them.
    step = 1 if is_coarse else max(int(np.gcd.reduce(np.diff(values))), 1)
    needed = max(high - is_coarse * _OVERSHOOT * _COARSE_STEP, 255 * min(step, 257)).bit_length()
    bits = max(needed + needed % 2, _FEWEST_BITS)
    is_blown_out = high > 0.95 * 2**bits or (
        values[len(values) * 4 // 5] == high > low and not is_coarse
    )
    if not may_be_thermal or low < high / 2 or high < 2**_FEWEST_BITS or is_blown_out:
        return Levels(bits, None, low < high / 3)
    # Never more than a grey level for each count, or a shutter's noise would look like a scene.
    reach = max(high - low, 255 * (8 if is_coarse else step)) / 2
    if (middle := (low + high) / 2) < 2 * reach:
        return Levels(bits)
    return Levels(bits, (middle - reach, middle + reach))
