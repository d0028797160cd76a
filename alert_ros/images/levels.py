"""Finds the part of 16 bits that a camera uses, from one frame."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from alert_ros.core.types import Array

# With fewer, the faint light behind a lens cap would be taken for a picture.
_FEWEST_BITS = 10
# Shares of the samples: stray ones, a hot object or garbled rows, and a black border.
_STRAYS = 0.002
_MOST_HOT = 0.15
_MOST_BORDER = 0.3
# Where JPEG has left only the top 8 bits: the step between levels, and how far it overshoots.
_COARSE_STEP = 256
_OVERSHOOT = 2
# Thermal cameras have 14 bits or more, and leave room for what is hotter. A band of counts outside
# these limits may as well be a whiteout.
_THERMAL_BITS = 14
_LEAST_THERMAL = 2**12
_MOST_THERMAL = 0.6 * 2**16


class Levels(NamedTuple):
    """A picture of light fills `bits` from 0. A thermal one has a `window`: its black and white."""

    bits: int
    window: tuple[float, float] | None = None
    #: Whether the frame may as well be a deeper camera's darkness, or a whiteout.
    is_a_guess: bool = False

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
    strays = int(_STRAYS * len(values))
    values = values[strays : len(values) - strays]
    scene = values if is_coarse else _without_outliers(values)
    levels = _levels_of(scene, may_be_thermal, is_coarse)
    if levels.is_a_guess and not levels.window and len(scene) < len(values):
        # A lamp in the dark is all that such a frame tells of the range.
        return _levels_of(values, may_be_thermal, is_coarse)._replace(is_a_guess=True)
    return levels


def _without_outliers(values: Array) -> Array:
    """Of sorted values: without those at either end that a gap wider than the rest sets apart."""
    gaps = np.diff(values)
    first = int(_MOST_BORDER * len(values))
    last = len(values) - 1 - int(_MOST_HOT * len(values))
    # Three times the middle's span, since its tails need not be outliers.
    widest = max(3 * int(values[last] - values[first]), 255)
    below = np.flatnonzero(gaps[:first] > widest)
    above = np.flatnonzero(gaps[last:] > widest)
    start = below[-1] + 1 if len(below) else 0
    stop = last + above[0] + 1 if len(above) else len(values)
    return values[start:stop]


def _levels_of(values: Array, may_be_thermal: bool, is_coarse: bool) -> Levels:
    low = int(values[0])
    high = int(values[-1])
    # Data that was shifted up moves in steps. It has at least 8 bits above them.
    step = 1 if is_coarse else max(int(np.gcd.reduce(np.diff(values))), 1)
    overshoot = _OVERSHOOT * _COARSE_STEP if is_coarse else 0
    needed = max(high - overshoot, 255 * min(step, 257)).bit_length()
    bits = max(needed + needed % 2, _FEWEST_BITS)
    is_near_the_top = high > 0.95 * 2**bits and bits != _THERMAL_BITS
    has_a_flat_top = values[len(values) * 4 // 5] == high and not is_coarse
    is_clipped = has_a_flat_top and (high > low or high == 2**bits - 1)
    is_a_band = low >= high / 2 and high >= 2**_FEWEST_BITS
    if may_be_thermal and is_a_band and not (is_near_the_top or is_clipped):
        # Never more than a grey level for each count, or a shutter's noise would look like a scene.
        reach = max(high - low, 255 * (8 if is_coarse else step)) / 2
        middle = (low + high) / 2
        if middle >= 2 * reach:
            is_surely_thermal = high >= _LEAST_THERMAL and low < _MOST_THERMAL and high > low
            return Levels(bits, (middle - reach, middle + reach), not is_surely_thermal)
    # A well-lit scene uses the top bit, and has shadows too. No camera is deeper than 16 bits.
    uses_its_range = (high >= 2 ** (bits - 1) or bits == 16) and low < high / 2
    return Levels(bits, None, not uses_its_range)
