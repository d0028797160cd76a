"""Damage for the benchmarks and tests, made without the simulated faults that models learn from."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from alert_ros.core.types import Array

Damage = Callable[[Array, Generator], Array]


def _covered(bgr: Array, rng: Generator) -> Array:
    level = rng.integers(0, 150) + rng.integers(0, 25, 3)
    return (level + rng.normal(0, 2, bgr.shape)).clip(0, 255).astype(np.uint8)


def _wet(bgr: Array, rng: Generator) -> Array:
    """Round drops, each showing its surroundings upside down and out of focus."""
    height, width = bgr.shape[:2]
    y, x = np.mgrid[:height, :width].astype(np.float32)
    from_x, from_y, wet = x.copy(), y.copy(), np.zeros_like(x)
    for _ in range(70):
        across, down = rng.uniform(0, width), rng.uniform(0, height)
        inside = np.hypot(x - across, y - down) < width * rng.uniform(0.025, 0.07)
        from_x[inside], from_y[inside] = (4 * across - 3 * x)[inside], (4 * down - 3 * y)[inside]
        wet[inside] = 1
    seen = cv2.remap(bgr, from_x, from_y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    seen, wet = (cv2.GaussianBlur(each, (0, 0), width / 130) for each in (seen, wet))
    return cv2.blendLinear(cv2.convertScaleAbs(seen, beta=20), bgr, wet, 1 - wet)


def _warped(bgr: Array, rng: Generator) -> Array:
    y, x = np.mgrid[: bgr.shape[0], : bgr.shape[1]].astype(np.float32)
    shifts = cv2.resize(rng.normal(0, bgr.shape[1] / 40, (40, 50, 2)).astype("f4"), x.shape[::-1])
    return cv2.remap(bgr, x + shifts[..., 0], y + shifts[..., 1], cv2.INTER_LINEAR)


def _shuffled(bgr: Array, rng: Generator) -> Array:
    tiles = cv2.resize(bgr, (320, 240)).reshape(12, 20, 16, 20, 3).swapaxes(1, 2)
    mixed = rng.permutation(tiles.reshape(-1, 20, 20, 3)).reshape(tiles.shape)
    return cv2.resize(mixed.swapaxes(1, 2).reshape(240, 320, 3), bgr.shape[1::-1])


def _behind_mesh(bgr: Array, rng: Generator) -> Array:
    y, x = np.ogrid[: bgr.shape[0], : bgr.shape[1]]
    pitch = bgr.shape[1] // int(rng.integers(15, 40))
    return np.where(
        (((x + y) % pitch < pitch / 3) | ((x - y) % pitch < pitch / 3))[..., None], 30, bgr
    )


#: For the map: each is put on a quarter of a picture.
LOCAL: dict[str, Damage] = {
    "covered": _covered,
    "wet": _wet,
    "blown out": lambda bgr, rng: cv2.convertScaleAbs(bgr, alpha=rng.uniform(4, 8), beta=120),
}
#: Nothing like these is simulated, for the shipped network or in a training.
NEVER_SIMULATED: dict[str, Damage] = {
    "negative": lambda bgr, rng: 255 - bgr,
    "upside down": lambda bgr, rng: cv2.flip(bgr, 0),
    "warped": _warped,
    "tiles shuffled": _shuffled,
    "behind a mesh": _behind_mesh,
    "one bit": lambda bgr, rng: np.where(bgr > rng.integers(60, 140), 255, 0).astype(np.uint8),
    "double image": lambda bgr, rng: bgr // 2 + np.roll(bgr, rng.integers(20, 80, 2), (0, 1)) // 2,
}


def on_a_quarter(bgr: Array, damage: Damage, corner: int, rng: Generator) -> Array:
    """The corners are numbered row by row, from 0 at the top left."""
    height, width = bgr.shape[0] // 2, bgr.shape[1] // 2
    top, left = corner // 2 * height, corner % 2 * width
    quarter, damaged = np.s_[top : top + height, left : left + width], bgr.copy()
    damaged[quarter] = damage(bgr, rng)[quarter]
    return damaged


def lowest_corner(reliability: Array) -> int:
    row, column = np.unravel_index(reliability.argmin(), reliability.shape)
    return int(2 * (2 * row // reliability.shape[0]) + 2 * column // reliability.shape[1])
