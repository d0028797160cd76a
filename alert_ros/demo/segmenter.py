"""A simple segmenter: each pixel goes to the nearest of four clusters of colour and texture."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np

from alert_ros.core.types import Array
from alert_ros.demo.scene import photograph

NAME = f"{__name__}:segment"
_CLUSTERS = 4


def _describe(bgr: Array) -> Array:
    lab = cv2.cvtColor(cv2.resize(bgr, (160, 120)), cv2.COLOR_BGR2Lab).astype(np.float32)
    texture = cv2.blur(np.abs(cv2.Laplacian(lab[..., 0], -1)), (7, 7))
    return np.dstack([cv2.blur(lab, (3, 3)) / (40, 10, 10), np.log1p(texture)]).astype(np.float32)


@cache
def _centres() -> Array:
    pixels = _describe(photograph()).reshape(-1, 4)
    by_lightness = pixels[:, 0].argsort().argsort() * _CLUSTERS // len(pixels)
    start = by_lightness.astype(np.int32)[:, None]
    rounds = (cv2.TERM_CRITERIA_MAX_ITER, 20, 0)
    return cv2.kmeans(pixels, _CLUSTERS, start, rounds, 1, cv2.KMEANS_USE_INITIAL_LABELS)[2]


def segment(bgr: Array) -> Array:
    """Logits, 120 x 160 x 4."""
    return _describe(bgr) @ (2 * _centres().T) - (_centres() ** 2).sum(axis=1)
