"""ALERT for any vision system, as scikit-learn estimators.

`X` is a list of OpenCV images or of paths to images, or a matrix of ready feature vectors.
"""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from alert_ros.core.errors import AlertError, FrameError
from alert_ros.core.types import Array
from alert_ros.images.picture import Pixels
from alert_ros.metrics.groups import number_groups
from alert_ros.model import DEFAULT_FEATURES
from alert_ros.model.features import feature_set
from alert_ros.sources.folder import read_picture
from alert_ros.training.kernels import fit_svm

_ROWS_AT_ONCE = 2000


class ImageFeatures(TransformerMixin, BaseEstimator):
    """Images to the vectors of a named feature set. It learns nothing, so it can run once, before
    cross-validation."""

    def __init__(self, features: str = DEFAULT_FEATURES) -> None:
        self.features = features

    def fit(self, X: Any, y: Any = None) -> ImageFeatures:
        return self

    def transform(self, X: Any) -> Array:
        describe, vectors = feature_set(self.features).describe, []
        for index, image in enumerate(X):
            is_path = isinstance(image, str | PathLike)
            try:
                picture = read_picture(Path(image)) if is_path else Pixels(image)
                vectors.append(describe(picture.thumbnail()).vector)
            except FrameError as error:
                raise AlertError(f"{image if is_path else f'image {index}'}: {error}") from None
        return np.array(vectors)

    def __sklearn_is_fitted__(self) -> bool:
        return True


class _Alert(BaseEstimator):
    def __init__(
        self, features: str = DEFAULT_FEATURES, C: float = 1.0, random_state: int = 0
    ) -> None:
        self.features = features
        self.C = C
        self.random_state = random_state

    def _vectors(self, X: Any, reset: bool) -> Array:
        first = next(iter(np.asarray(X) if hasattr(X, "iloc") else X), 0)
        if isinstance(first, str | PathLike) or np.ndim(first) >= 2:
            X = ImageFeatures(self.features).transform(X)
        return validate_data(self, X, dtype=np.float32, reset=reset)

    def _fit(self, X: Any, target: Array, groups: ArrayLike | None, classify: bool) -> None:
        vectors, target = check_X_y(self._vectors(X, reset=True), target)
        blocks = feature_set(self.features).blocks
        self.head_ = fit_svm(
            vectors,
            target.astype(float),
            number_groups(np.zeros(len(target)) if groups is None else groups),
            blocks if sum(blocks) == vectors.shape[1] else (vectors.shape[1],),
            classify=classify,
            penalty=self.C,
            seed=self.random_state,
        )

    def _decide(self, X: Any) -> Array:
        check_is_fitted(self)
        vectors = self._vectors(X, reset=False)
        pieces = np.split(vectors, range(_ROWS_AT_ONCE, len(vectors), _ROWS_AT_ONCE))
        return np.concatenate([self.head_(piece) for piece in pieces], dtype=float)


class AlertRegressor(RegressorMixin, _Alert):
    """Predicts a system's accuracy or error, on any scale, with a support vector regressor.

    Parameters:
        features: the feature set for images. Its vectors get a kernel for each of their parts.
        C: the SVM's penalty; the target is standardised first.
        random_state: picks the 4,000 rows that are used when there are more.

    `groups`, if given to `fit`, keeps near copies together when the kernels are weighted.
    """

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> AlertRegressor:
        self._fit(X, np.asarray(y, float), groups, classify=False)
        return self

    def predict(self, X: Any) -> Array:
        return self._decide(X)


class AlertClassifier(ClassifierMixin, _Alert):
    """Predicts one of two outcomes, such as right or wrong, with an SVM. See AlertRegressor."""

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> AlertClassifier:
        self.classes_ = np.unique(np.asarray(y))
        if len(self.classes_) > 2:
            raise ValueError(f"y has {len(self.classes_)} outcomes, not two; use AlertRegressor")
        self._fit(X, np.asarray(y) == self.classes_[-1], groups, classify=True)
        return self

    def decision_function(self, X: Any) -> Array:
        """Positive for the last of `classes_`."""
        return self._decide(X)

    def predict(self, X: Any) -> Array:
        positive = self._decide(X) > 0
        return np.where(positive, self.classes_[-1], self.classes_[0])
