"""From features to a score, in plain arrays. `alert_ros.training` fits them."""

from __future__ import annotations

import math
from bisect import bisect
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from alert_ros.arrays import Array
from alert_ros.features.base import Description


@dataclass
class Kernel:
    """A weighted sum of Gaussian bumps, in a linear projection of one part of the vector."""

    part: Array  # start and stop
    centre: Array
    projection: Array  # scaled so that the kernel is exp(-distance ** 2)
    landmarks: Array
    weights: Array

    def project(self, vectors: Array) -> Array:
        return (vectors[..., self._part] - self.centre).dot(self.projection)

    def similarities(self, vectors: Array) -> Array:
        """Of one vector, or of each row, to each landmark."""
        points = self.project(vectors)
        exponent = points.dot(self._doubled)
        exponent -= self._squares
        exponent -= (points * points).sum(axis=-1, keepdims=True)
        return np.exp(exponent, out=exponent)

    def __call__(self, vectors: Array) -> Array:
        return self.similarities(vectors).dot(self.weights)

    @cached_property
    def _part(self) -> slice:
        return slice(*self.part.tolist())

    @cached_property
    def _doubled(self) -> Array:
        return np.ascontiguousarray(2 * self.landmarks.T)

    @cached_property
    def _squares(self) -> Array:
        return (self.landmarks**2).sum(axis=1)


@dataclass
class CellNetwork:
    """A small perceptron that predicts the segmenter's trouble in each cell of the frame.

    It sees the cell, its neighbours above and below, its place, and the end of the frame's vector.
    """

    neighbours: Array  # 3 x cells
    first: Array  # 3 x channels x units
    places: Array  # cells x units
    context: Array  # values x units
    layers: list[Array]
    biases: list[Array]
    scaling: Array  # the gain and offset of the output's log

    def trouble(self, description: Description) -> float:
        """The mean over the cells."""
        assert description.cells is not None
        # At these sizes a call costs more than its arithmetic: `dot` is cheaper than `@`, and a
        # whole array cheaper than broadcasting.
        own, above, below = description.cells.T.take(self.neighbours, axis=0) @ self.first
        hidden = own + above + below + self.places
        hidden += description.vector[-len(self.context) :].dot(self.context)
        for layer, bias, zeros in self._steps:
            hidden = np.maximum(hidden, zeros, out=hidden).dot(layer)
            hidden += bias
        return float(hidden.sum()) / len(hidden)

    def __call__(self, description: Description) -> float:
        gain, offset = self.scaling.tolist()
        return gain * ease(self.trouble(description)) + offset

    @cached_property
    def _steps(self) -> list[tuple[Array, Array, Array]]:
        cells = len(self.places)
        return [
            (layer, np.tile(bias, (cells, 1)), np.zeros((cells, len(layer)), np.float32))
            for layer, bias in zip(self.layers, self.biases)
        ]


def ease(trouble: float) -> float:
    """Trouble on a log scale, high for easy frames."""
    return -math.log(max(trouble, 0.0) + 0.1)


@dataclass
class Novelty:
    """A penalty for being further from the undamaged training frames than nearly all of them are.

    It is what keeps a kind of damage that was never simulated from scoring high.
    """

    centre: Array
    whitening: Array  # scaled so that those frames lie within a distance of 1

    def __call__(self, vector: Array) -> float:
        offset = (vector - self.centre).dot(self.whitening)
        return math.log(max(float(offset.dot(offset)), 1.0))


@dataclass
class Head:
    """The raw prediction, which is higher for better frames."""

    kernels: list[Kernel]
    intercept: float
    cells: CellNetwork | None = None
    novelty: Novelty | None = None

    def from_vectors(self, vectors: Array) -> Array:
        """The kernels' share, for one vector or for rows."""
        first, *others = (kernel(vectors) for kernel in self.kernels)
        return sum(others, first) + self.intercept

    def __call__(self, description: Description) -> float:
        raw = float(self.from_vectors(description.vector))
        if self.cells:
            raw += self.cells(description)
        if self.novelty:
            raw -= self.novelty(description.vector)
        return raw


@dataclass
class Calibration:
    """Maps raw predictions into (0, 1): straight lines between knots in log-odds, then a sigmoid.

    It rises strictly, beyond its knots too, so it keeps the ranking and makes no ties.
    """

    raw: Array
    log_odds: Array

    def __call__(self, raw: float) -> float:
        x, y = self._knots
        right = bisect(x, raw, 1, len(x) - 1)
        slope = (y[right] - y[right - 1]) / (x[right] - x[right - 1])
        return 0.5 + 0.5 * math.tanh((y[right] + slope * (raw - x[right])) / 2)

    @cached_property
    def _knots(self) -> tuple[list[float], list[float]]:
        return self.raw.tolist(), self.log_odds.tolist()
