"""Fits the map from raw predictions to the quality that frames with them really had."""

from __future__ import annotations

import numpy as np
from scipy.special import logit
from sklearn.isotonic import isotonic_regression

from alert_ros.core.types import Array
from alert_ros.model.heads import Calibration

_MOST_KNOTS = 16
_ROWS_PER_KNOT = 25
_LEAST_SLOPE = 0.02  # in log-odds for each standard deviation of the raw prediction


def fit_calibration(raw: Array, quality: Array, weight: Array) -> Calibration:
    """`raw` must be held-out predictions."""
    order = np.argsort(raw, kind="stable")
    bins = np.array_split(order, np.clip(len(raw) // _ROWS_PER_KNOT, 2, _MOST_KNOTS))
    knots, means = (
        np.array([np.average(values[rows], weights=weight[rows]) for rows in bins])
        for values in (raw, quality)
    )
    spread = max(float(raw.std()), 1e-6)
    knots += np.arange(len(knots)) * 1e-6 * spread
    rising = isotonic_regression(means, sample_weight=[weight[rows].sum() for rows in bins])
    log_odds = logit(np.clip(rising, 0.005, 0.995)) + _LEAST_SLOPE * (knots - knots.mean()) / spread
    # Beyond the data it goes on at the overall slope, which one noisy end bin cannot tilt.
    slope = min((log_odds[-1] - log_odds[0]) / (knots[-1] - knots[0]), 2 / spread)
    return Calibration(
        np.concatenate([[knots[0] - spread], knots, [knots[-1] + spread]]),
        np.concatenate([[log_odds[0] - slope * spread], log_odds, [log_odds[-1] + slope * spread]]),
    )
