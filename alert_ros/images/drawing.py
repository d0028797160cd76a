"""Draws on thumbnails, for the preview and the report."""

from __future__ import annotations

import cv2
import numpy as np

from alert_ros.core.types import Array

_RED = np.full((2, 2, 3), (40, 30, 255), np.uint8)  # OpenCV 4.5.4 cannot take one colour pixel


def with_map(thumbnail: Array, reliability: Array) -> Array:
    """Red stripes, the stronger the less a cell can be trusted. The picture shows between them."""
    size = thumbnail.shape[1::-1]
    of_cells = np.clip(1.4 * (0.85 - reliability), 0, 0.85).astype(np.float32)
    opacity: Array = cv2.resize(of_cells, size, interpolation=cv2.INTER_NEAREST)
    opacity *= np.add.outer(*(np.arange(side, dtype=np.uint16) for side in size[::-1])) & 7 < 3
    return cv2.blendLinear(cv2.resize(_RED, size), thumbnail, opacity, 1 - opacity)


def with_caption(picture: Array, text: str, colour: tuple[int, int, int]) -> Array:
    picture = cv2.rectangle(picture.copy(), (0, 0), (picture.shape[1], 22), colour, cv2.FILLED)
    font = cv2.FONT_HERSHEY_SIMPLEX
    return cv2.putText(picture, text, (6, 16), font, 0.5, (255, 255, 255), 1, cv2.LINE_AA)


def class_colours(ids: Array | int) -> Array:
    """BGR. Neighbouring ids lie far apart in hue and brightness; 0 is dark grey."""
    numbers = np.arange(np.max(ids) + 2)
    hsv = np.dstack([numbers * 111 % 180, 230 * (numbers > 0), 255 - 55 * (numbers % 3)])
    hsv[0, 0, 2] = 50
    return cv2.cvtColor(hsv.astype(np.uint8), cv2.COLOR_HSV2BGR)[0][ids]


def with_classes(picture: Array, ids: Array, ignore: int | None = None) -> Array:
    ids = cv2.resize(ids.astype(np.uint16), picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    tinted = cv2.addWeighted(picture, 0.5, class_colours(ids), 0.5, 0)
    return np.where((ids == ignore)[..., None], picture, tinted)
