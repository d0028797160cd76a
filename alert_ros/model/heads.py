"""The parts of a trained model, in plain arrays. `alert_ros.training` fits them."""

from __future__ import annotations

import math
from bisect import bisect
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from alert_ros.core.types import Array
from alert_ros.model.network import CELLS, COLUMNS, ROWS, STRENGTHS
from alert_ros.model.runtime import product

#: A kind of damage starts to harm at the first of these strengths, and may harm more at each.
STRENGTH_STEPS = np.array([0.1, 0.25, 0.4, 0.6, 0.8, 1.0], np.float32)
_STEPS = STRENGTH_STEPS[:-1]
_PADDED = np.pad(np.arange(CELLS).reshape(ROWS, COLUMNS), 1, "edge")
_NEIGHBOURS = np.dstack(
    [_PADDED[:-2, 1:-1], _PADDED[2:, 1:-1], _PADDED[1:-1, :-2], _PADDED[1:-1, 2:]]
).reshape(CELLS, 4)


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
class KernelHead:
    """Predicts from a vector that describes the whole frame."""

    kernels: list[Kernel]
    intercept: float

    def __call__(self, vectors: Array) -> Array:
        """For one vector, or for each row."""
        first, *others = (kernel(vectors) for kernel in self.kernels)
        return sum(others, first) + self.intercept


def neighbours(cells: Array) -> Array:
    """Each cell gets the values above it, those below it, and the sum of those on its sides."""
    found = cells.take(_NEIGHBOURS, axis=-2)
    found[..., 2, :] += found[..., 3, :]
    return found[..., :3, :].reshape(*cells.shape[:-1], -1)


@dataclass
class CellHead:
    """A small perceptron that sees a cell, its neighbours, its place, and the mean of all cells.

    It gives two losses for each cell: its part in the frame's loss, and its own unreliability.
    A third output is the root of the second, which tells small losses apart better.
    """

    own: Array  # channels x units
    sketch: Array  # channels x a few; the neighbours are seen through it, which is cheaper
    around: Array  # three times those few x units
    places: Array  # cells x units
    context: Array  # channels x units
    layers: list[Array]
    biases: list[Array]

    def __call__(self, cells: Array, surroundings: Array, mean_cell: Array) -> Array:
        # At these sizes a call costs more than its arithmetic: a whole array is cheaper than
        # broadcasting.
        hidden = product(cells, self.own)
        hidden += product(neighbours(product(surroundings, self.sketch)), self.around)
        hidden += self.places
        hidden += mean_cell.dot(self.context)
        for layer, bias, zeros in self._steps:
            hidden = product(np.maximum(hidden, zeros, out=hidden), layer)
            hidden += bias
        return hidden

    @cached_property
    def _steps(self) -> list[tuple[Array, Array, Array]]:
        return [
            (layer, np.tile(bias, (CELLS, 1)), np.zeros((CELLS, len(layer)), np.float32))
            for layer, bias in zip(self.layers, self.biases)
        ]


def excess_strengths(cells: Array) -> Array:
    """By how much each kind of damage passes each step: cells x (steps x kinds)."""
    strengths = np.ascontiguousarray(cells[:, STRENGTHS])
    steps = _step_of_each_column(strengths.shape[1])
    return np.maximum(np.concatenate([strengths] * len(_STEPS), axis=1) - steps, 0)


@cache
def _step_of_each_column(kinds: int) -> Array:
    return np.tile(np.repeat(_STEPS, kinds), (CELLS, 1))


@dataclass
class Sensitivity:
    """How much one segmenter minds each kind of damage. It does not look at the scene."""

    slopes: Array  # for each column of `excess_strengths`

    def __call__(self, cells: Array) -> Array:
        """The share of the segmenter's quality that is left in each cell."""
        return np.maximum(1 - excess_strengths(cells).dot(self.slopes), 0.02)


@dataclass
class Novelty:
    """How far a frame is from the nearest training sample. Up to 1 is usual for a new frame."""

    centre: Array
    projection: Array
    landmarks: Array
    #: Damage spreads frames apart, so the usual distance is given for several losses.
    losses: Array
    usual_distances: Array

    def distance(self, bands: Array) -> float:
        point = (bands - self.centre).dot(self.projection)
        nearest = float((self._squares - 2 * self.landmarks.dot(point)).min())
        return math.sqrt(max(nearest + float(point.dot(point)), 0.0))

    def __call__(self, bands: Array, loss: float) -> float:
        return self.distance(bands) / float(np.interp(loss, self.losses, self.usual_distances))

    @cached_property
    def _squares(self) -> Array:
        return (self.landmarks**2).sum(axis=1)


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
