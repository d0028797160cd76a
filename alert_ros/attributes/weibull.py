"""Weibull calibration of SVM scores (Scheirer, Kumar, Belhumeur and Boult, CVPR 2012)."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import weibull_min
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from alert_ros.core.errors import AlertError
from alert_ros.core.types import Array
from alert_ros.model.wscores import WeibullTails

FEWEST_SCORES = 10
_MOST_FITTED = 2000


class CalibrationError(AlertError, ValueError):
    """Scores that no Weibull can be fitted to."""


def fit_weibull(values: ArrayLike) -> tuple[float, float]:
    """The shape and scale of positive values, by maximum likelihood."""
    shape, _, scale = weibull_min.fit(values, floc=0)
    return float(shape), float(scale)


class WeibullCalibrator(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Turns raw SVM scores, a column for each attribute, into W-scores, without labels.

    A Weibull is fitted to the negative scores nearest the decision boundary at 0. A W-score is its
    CDF: how surely a score lies beyond those of images without the attribute. Results do not depend
    on the scores' units, and higher scores always give higher W-scores.

    Parameters:
        tail: the share of the negative scores that is fitted, at least 10 of them.
        opposite: calibrate for the absence of each attribute instead.

    Attributes:
        tails_: the fit as plain arrays, a `WeibullTails`.
    """

    def __init__(self, tail: float = 0.5, opposite: bool = False) -> None:
        self.tail = tail
        self.opposite = opposite

    def fit(self, X: ArrayLike, y: None = None) -> WeibullCalibrator:
        if not 0 < self.tail <= 1:
            raise CalibrationError(f"tail must be above 0 and at most 1, not {self.tail}")
        scores = validate_data(self, X, dtype=[np.float64, np.float32])
        fits = [self._fit_column(index, column) for index, column in enumerate(scores.T)]
        self.tails_ = WeibullTails(*np.array(fits).T.copy())
        return self

    def transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        scores = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        calibrated = np.empty(scores.shape, order="F")  # a query reads whole columns
        for start in range(0, len(scores), 1000):  # in pieces that stay in the cache
            calibrated[start : start + 1000] = self.tails_(scores[start : start + 1000])
        return calibrated

    def _fit_column(self, index: int, column: Array) -> tuple[float, ...]:
        sign = -1.0 if self.opposite else 1.0
        scores = sign * column.astype(float)
        far_side = np.sort(scores[scores < 0])
        if len(scores) >= FEWEST_SCORES and np.ptp(scores) == 0:
            raise CalibrationError(f"column {index} is constant; leave it out")
        if len(scores) >= FEWEST_SCORES and len(far_side) in (0, len(scores)):
            raise CalibrationError(
                f"column {index} has scores on only one side of the boundary at 0"
            )
        if len(far_side) < FEWEST_SCORES:
            raise CalibrationError(
                f"column {index} has too few scores on the far side of the boundary: "
                f"{len(far_side)}, where {FEWEST_SCORES} are needed"
            )
        tail = far_side[-max(FEWEST_SCORES, round(self.tail * len(far_side))) :]
        if (span := tail[-1] - tail[0]) == 0:
            raise CalibrationError(f"column {index} is constant near the boundary; leave it out")
        evenly = np.linspace(0, len(tail) - 1, min(len(tail), _MOST_FITTED)).round().astype(int)
        # libMR shifts the tail to start at 1. Dividing by its span as well removes the units.
        return sign / span, 1 - tail[0] / span, *fit_weibull((tail[evenly] - tail[0]) / span + 1)
