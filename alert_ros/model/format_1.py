"""Scores with a model file of format 1, exactly as the release that wrote it did.

Such a model has no map and no notion of a familiar scene, and nothing trains one any more.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from alert_ros.core.errors import AlertError
from alert_ros.core.types import Array
from alert_ros.model import FEATURE_SETS
from alert_ros.model.heads import Calibration, KernelHead
from alert_ros.model.network import GRID
from alert_ros.model.prediction import HARD_SCENE, Prediction
from alert_ros.model.region import Region
from alert_ros.model.runtime import load_network
from alert_ros.model.wscores import WeibullTails

_ATTRIBUTES = ("dark", "overexposed", "glare", "blurred", "noisy", "foggy", "blocked")
_MEAN_BGR = np.array([104, 116, 124], np.float32)[:, None, None]
_BAND_MEAN = np.full(16, 1 / 16, np.float32)


class FeatureSet1:
    """MobileNet's 80 channels on an 8x6 grid and four measures of detail, or the paper's vector."""

    version = 1
    causes: tuple[str, ...] = ()
    attributes = _ATTRIBUTES

    def __init__(self, name: str, weights: bytes) -> None:
        if name not in FEATURE_SETS:
            raise AlertError(f"no feature set is named {name!r}")
        self.name, self.weights = name, weights
        self._network = load_network(weights) if name == "network" else None

    def describe(self, thumbnail: Array) -> tuple[Array, Array]:
        """The vector, and channels x cells."""
        if self._network is None:
            from alert_ros.model.paper_features import paper_vector

            return paper_vector(thumbnail), np.empty(0)
        planes = np.array([cv2.split(cv2.resize(thumbnail, (128, 96)))], np.float32)
        cells = self._network(planes - _MEAN_BGR).reshape(80, -1)
        bands = cells.reshape(-1, 16).dot(_BAND_MEAN)
        return np.concatenate([bands, _details(thumbnail)], dtype=np.float32), cells

    def __reduce__(self) -> tuple[Any, ...]:
        return feature_set_1, (self.name, self.weights)


@lru_cache(maxsize=2)
def feature_set_1(name: str, weights: bytes) -> FeatureSet1:
    return FeatureSet1(name, weights)


def _details(thumbnail: Array) -> tuple[float, ...]:
    """Contrast over four pixels, and over one relative to that, down and across."""

    def contrast(one: Array, other: Array) -> float:
        return math.log(cv2.norm(one, other, cv2.NORM_L1) / one.size + 0.2)

    rows = thumbnail[::3]
    down, across = contrast(thumbnail[4::3], rows[:-1]), contrast(rows[:, 4:], rows[:, :-4])
    fine_down, fine_across = contrast(thumbnail[1::3], rows), contrast(rows[:, 1:], rows[:, :-1])
    return down, across, fine_down - down, fine_across - across


@dataclass
class CellHead1:
    """A perceptron on each cell, those above and below it, its place and the details."""

    neighbours: Array
    first: Array
    places: Array
    context: Array
    layers: list[Array]
    biases: list[Array]
    scaling: Array

    def __call__(self, vector: Array, cells: Array) -> float:
        own, above, below = cells.T.take(self.neighbours, axis=0) @ self.first
        hidden = own + above + below + self.places
        hidden += vector[-len(self.context) :].dot(self.context)
        for layer, bias in zip(self.layers, self.biases):
            hidden = np.maximum(hidden, 0).dot(layer) + bias
        gain, offset = self.scaling.tolist()
        return offset - gain * math.log(max(float(hidden.sum()) / len(hidden), 0.0) + 0.1)


@dataclass
class NoveltyPenalty1:
    centre: Array
    whitening: Array

    def __call__(self, vector: Array) -> float:
        offset = (vector - self.centre).dot(self.whitening)
        return math.log(max(float(offset.dot(offset)), 1.0))


@dataclass
class Head1(KernelHead):
    cells: CellHead1 | None
    novelty: NoveltyPenalty1 | None

    def raw(self, vector: Array, cells: Array) -> float:
        raw = float(self(vector)) + (self.cells(vector, cells) if self.cells else 0.0)
        return raw - (self.novelty(vector) if self.novelty else 0.0)


@dataclass
class Attributes1:
    """A linear SVM for each of _ATTRIBUTES."""

    weights: Array
    biases: Array
    tails: WeibullTails

    def margins(self, vector: Array) -> Array:
        return vector @ self.weights + self.biases

    def cause(self, vector: Array) -> str:
        margins = self.margins(vector)
        strongest = int(self.tails(margins).argmax())
        return _ATTRIBUTES[strongest] if margins[strongest] > -0.25 else HARD_SCENE


@dataclass
class Predictor1:
    """It has the methods of `Predictor`. `Model` refuses a region for it."""

    features: FeatureSet1
    head: Head1
    calibration: Calibration
    attributes: Attributes1 | None

    def predict(self, thumbnail: Array, region: Region) -> Prediction:
        vector, cells = self.features.describe(thumbnail)
        score = self.calibration(self.head.raw(vector, cells))
        cause = self.attributes.cause(vector) if self.attributes else "unknown"
        return Prediction(score, cause, True, np.full(GRID[::-1], score, np.float32))

    def w_scores(self, thumbnail: Array, region: Region) -> Array:
        if not self.attributes:
            raise AlertError("this model has no frame attributes; search with the shipped one")
        return self.attributes.tails(self.attributes.margins(self.features.describe(thumbnail)[0]))

    def probe_values(self, thumbnail: Array, region: Region) -> dict[str, float]:
        return {"raw": self.head.raw(*self.features.describe(thumbnail))}
