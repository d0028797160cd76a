"""Zero-shot learning with an ALERT for each attribute: section 5 of the ALERT paper."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from alert_ros.core.errors import AlertError
from alert_ros.core.types import Array
from alert_ros.metrics.groups import splits

UNSURE = (0.25, 0.75)
_COMPONENTS = 64
_MOST_ROWS = 4000  # an SVM's time grows with the square of its rows
_IGNORED_SHARES = np.linspace(0, 0.4, 9)


class PlattScaling(TransformerMixin, BaseEstimator):
    """Raw attribute scores to probabilities, fitted on the base classes' true attributes.

    Attributes that are constant there, in score or in truth, are left out; `kept_` has the others'
    columns, and `priors_` how often each is present.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> PlattScaling:
        scores, truth = np.asarray(X, float), np.asarray(y, float)
        if scores.ndim != 2 or scores.shape != truth.shape:
            raise AlertError("scores and true attributes must both be images x attributes")
        self.kept_ = np.flatnonzero((np.ptp(scores, axis=0) > 0) & (np.ptp(truth, axis=0) > 0))
        scores, truth = scores[:, self.kept_], truth[:, self.kept_]
        self.spreads_, self.priors_ = scores.std(axis=0), truth.mean(axis=0)
        fits = [
            LogisticRegression().fit(column[:, None], present)
            for column, present in zip((scores / self.spreads_).T, truth.T)
        ]
        self.gains_ = np.array([fit.coef_[0, 0] for fit in fits]) / self.spreads_
        self.offsets_ = np.array([fit.intercept_[0] for fit in fits])
        return self

    def transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return expit(np.asarray(X, float)[:, self.kept_] * self.gains_ + self.offsets_)


def attribute_loss(probabilities: Array, truth: Array) -> Array:
    """Equation 2: true where a predictor is sure and wrong."""
    return np.where(truth > 0, probabilities < UNSURE[0], probabilities > UNSURE[1])


def classify(
    probabilities: Array,
    signatures: Array,
    ignored: Array | None = None,
    priors: Array | None = None,
) -> Array:
    """Equation 3: for each image, the row of `signatures` (classes x attributes) likeliest for it.

    `ignored` marks attributes to leave out, for each image or for all. `priors` are divided out.
    """
    clipped = np.clip(probabilities, 1e-6, 1 - 1e-6)
    # The terms for absent attributes add the same to every class, so log-odds are enough.
    evidence = np.log(clipped / (1 - clipped))
    if priors is not None:
        evidence -= np.log(priors / (1 - priors))
    if ignored is not None:
        evidence = np.where(ignored, 0, evidence)
    return (evidence @ (signatures > 0).T).argmax(axis=1)


def class_mean_accuracy(predicted: Array, classes: Array) -> float:
    return float(
        np.mean([np.mean(predicted[classes == each] == each) for each in np.unique(classes)])
    )


class AttributeAlerts(BaseEstimator):
    """Warns, for each image and attribute, that the attribute's predictor is sure and wrong.

    Fit it on categories that the predictors never saw. The level at which it warns is the one that
    classifies those categories best when each is held out. `priors` are as for `classify`.
    """

    def __init__(self, priors: Array | None = None, random_state: int = 0) -> None:
        self.priors = priors
        self.random_state = random_state

    def fit(self, probabilities: Array, classes: Array, signatures: Array) -> AttributeAlerts:
        """`classes` are rows of `signatures`."""
        if len(np.unique(classes)) < 4:
            raise AlertError("the alerts need images of at least 4 unseen categories")
        loss = attribute_loss(probabilities, signatures[classes])
        folds = list(splits(classes, 2))
        risks = np.empty(probabilities.shape)
        for fit, held in folds:
            risks[held] = _risks(self._alerts(probabilities[fit], loss[fit]), probabilities[held])

        def accuracy(level: float, held: Array) -> float:
            # Among the held-out categories only: alerts favour those that they were fitted on.
            present, truth = np.unique(classes[held], return_inverse=True)
            ignored = risks[held] > level
            predicted = classify(probabilities[held], signatures[present], ignored, self.priors)
            return class_mean_accuracy(predicted, truth)

        levels = [np.inf, *np.quantile(risks, 1 - _IGNORED_SHARES[1:])]
        accuracies = [sum(accuracy(level, held) for _, held in folds) for level in levels]
        self.level_ = levels[int(np.argmax(accuracies))]
        self.alerts_ = self._alerts(probabilities, loss)
        return self

    def decision_function(self, probabilities: Array) -> Array:
        check_is_fitted(self)
        return _risks(self.alerts_, probabilities)

    def predict(self, probabilities: Array) -> Array:
        """Which attributes to ignore, as images x attributes."""
        return self.decision_function(probabilities) > self.level_

    def _alerts(self, probabilities: Array, loss: Array) -> list[Pipeline | float]:
        """An SVM for each attribute; or a constant for a predictor that never or always failed."""
        rows = np.random.default_rng(self.random_state).permutation(len(loss))[:_MOST_ROWS]
        inputs, attributes = probabilities[rows], loss.shape[1]

        def alert(wrong: Array) -> Pipeline | float:
            if wrong.all() or not wrong.any():
                return 2.0 * float(wrong[0]) - 1
            main_components = PCA(min(_COMPONENTS, *inputs.shape), svd_solver="full")
            steps = StandardScaler(), main_components, SVC(gamma=0.5 / attributes)
            return make_pipeline(*steps).fit(inputs, wrong)

        return [alert(wrong) for wrong in loss[rows].T]


def _risks(alerts: list[Pipeline | float], probabilities: Array) -> Array:
    return np.column_stack(
        [
            np.full(len(probabilities), alert)
            if isinstance(alert, float)
            else alert.decision_function(probabilities)
            for alert in alerts
        ]
    )
