"""The ALERT paper's two metrics, and the gain that sums up the first.

Throughout, `score` is higher for frames believed more reliable, `quality` is higher where the
vision system did better, and the declaration rate is the share of frames kept. Tied scores share
their mean.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from alert_ros.core.errors import AlertError
from alert_ros.core.types import Array
from alert_ros.metrics import DEFAULT_COST


class Curve(NamedTuple):
    """A point for each frame, from keeping only the best-scored one to keeping all."""

    rate: Array
    value: Array
    threshold: Array


def adr_curve(score: ArrayLike, quality: ArrayLike, weight: ArrayLike | None = None) -> Curve:
    """Accuracy against declaration rate: the mean quality of the frames kept."""
    scores, values = np.asarray(score, float), np.asarray(quality, float)
    weights = np.ones(scores.shape) if weight is None else np.asarray(weight, float)
    if scores.ndim != 1 or not len(scores) or not scores.shape == values.shape == weights.shape:
        raise AlertError("scores, qualities and weights must be lists of one length, not empty")
    if not np.isfinite([scores, values, weights]).all() or (weights <= 0).any():
        raise AlertError("scores and qualities must be finite, and weights above 0")
    _, tie = np.unique(-scores, return_inverse=True)
    shared = np.bincount(tie, values * weights) / np.bincount(tie, weights)
    order = np.argsort(tie, kind="stable")
    kept = np.cumsum(weights[order])
    means = np.cumsum(shared[tie[order]] * weights[order]) / kept
    return Curve(kept / kept[-1], means, scores[order])


def gain(score: ArrayLike, quality: ArrayLike, weight: ArrayLike | None = None) -> float:
    """The area between the ADR curve and chance, as a share of a perfect ranking's.

    0 is chance and 1 the oracle. It is 0 when all frames are equally good.
    """

    def area(ranking: ArrayLike) -> float:
        curve = adr_curve(ranking, quality, weight)
        return float(np.diff(curve.rate, prepend=0) @ curve.value - curve.value[-1])

    best = area(quality)
    return area(score) / best if best > 1e-9 * np.abs(np.asarray(quality, float)).max() else 0.0


def standardised(values: ArrayLike) -> Array:
    centred = np.asarray(values, float) - np.mean(np.asarray(values, float))
    return centred / (centred.std() or 1.0)


def combine(score: ArrayLike, base_score: ArrayLike) -> Array:
    """The paper's sum of ALERT and the system's own confidence, each brought to unit spread."""
    return standardised(score) + standardised(base_score)


def points(good: ArrayLike, cost: float = DEFAULT_COST) -> Array:
    """What keeping each frame earns: 1 if it is good and -cost if not."""
    return np.where(np.asarray(good, bool), 1.0, -cost)


def ram_curve(
    score: ArrayLike, good: ArrayLike, cost: float = DEFAULT_COST, weight: ArrayLike | None = None
) -> Curve:
    """The risk-averse metric: points for each frame, kept or not, against declaration rate."""
    curve = adr_curve(score, points(good, cost), weight)
    return curve._replace(value=curve.value * curve.rate)


def best_threshold(
    score: ArrayLike, good: ArrayLike, cost: float = DEFAULT_COST, weight: ArrayLike | None = None
) -> float:
    """The threshold that earns the most points: -inf to keep every frame, inf to keep none."""
    curve = ram_curve(score, good, cost, weight)
    earned = np.append(0.0, curve.value)
    edges = np.concatenate([[np.inf], curve.threshold, [-np.inf]])
    earned[edges[:-1] == edges[1:]] = -np.inf  # no threshold parts tied scores
    best = np.flatnonzero(earned >= earned.max() - 1e-12)[-1]
    return float((edges[best] + edges[best + 1]) / 2)
