"""The default features: the first blocks of an ImageNet network, and four measures of detail."""

from __future__ import annotations

import math

import cv2
import numpy as np

from alert_ros.arrays import Array
from alert_ros.features.base import Description, FeatureSet
from alert_ros.features.runtime import load_network
from alert_ros.resources import resource

INPUT_SIZE = (128, 96)
GRID = (8, 6)
CHANNELS = 80
BANDS = 3
DETAILS = 4
_MEAN_BGR = np.tile(np.array([104, 116, 124], np.float32)[:, None, None], (1, 1, *INPUT_SIZE[::-1]))
_BAND_CELLS = GRID[0] * GRID[1] // BANDS
_BAND_MEAN = np.full(_BAND_CELLS, 1 / _BAND_CELLS, np.float32)


class NetworkFeatures(FeatureSet):
    """The vector is each channel's mean over the top, middle and bottom band, then the details."""

    name = "network"
    version = 1
    blocks = (CHANNELS * BANDS + DETAILS,)

    def __init__(self, weights: bytes = b"") -> None:
        super().__init__(weights or resource("models/backbone.onnx").read_bytes())
        self._run = load_network(self.weights)

    def describe(self, thumbnail: Array) -> Description:
        planes = np.array([cv2.split(cv2.resize(thumbnail, INPUT_SIZE))], np.float32)
        planes -= _MEAN_BGR
        cells = self._run(planes).reshape(CHANNELS, -1)
        vector = np.empty(self.blocks[0], np.float32)
        vector[:-DETAILS] = cells.reshape(-1, _BAND_CELLS).dot(_BAND_MEAN)
        vector[-DETAILS:] = _details(thumbnail)
        return Description(vector, cells)


def _details(thumbnail: Array) -> tuple[float, ...]:
    """Contrast over four pixels, and over one relative to that, down and across.

    The network's small input hides slight blur and fine noise, which these show.
    """

    def contrast(one: Array, other: Array) -> float:
        return math.log(cv2.norm(one, other, cv2.NORM_L1) / one.size + 0.2)

    rows = thumbnail[::3]  # a third of them is plenty, and meets each row of a JPEG block in turn
    down, across = contrast(thumbnail[4::3], rows[:-1]), contrast(rows[:, 4:], rows[:, :-4])
    fine_down, fine_across = contrast(thumbnail[1::3], rows), contrast(rows[:, 1:], rows[:, :-1])
    return down, across, fine_down - down, fine_across - across
