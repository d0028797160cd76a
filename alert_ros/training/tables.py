"""Trains a gate for any vision system, from a table of its accuracy or error on each image."""

from __future__ import annotations

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from alert_ros.arrays import Array
from alert_ros.errors import FrameError
from alert_ros.features import feature_set
from alert_ros.features.base import FeatureSet
from alert_ros.frames.picture import fingerprint
from alert_ros.frames.skips import Skips
from alert_ros.frames.source import Frame
from alert_ros.frames.table import Table
from alert_ros.metrics.curves import combine, gain
from alert_ros.metrics.groups import FOLDS, number_groups, splits
from alert_ros.metrics.operating_point import usual_good_enough
from alert_ros.model import Model, Outcomes
from alert_ros.model_file import read_model
from alert_ros.training.calibration import fit_calibration
from alert_ros.training.estimators import AlertClassifier, AlertRegressor
from alert_ros.training.quality import table_quality
from alert_ros.training.recipe import Recipe, check_enough
from alert_ros.training.threshold import with_threshold
from alert_ros.workers import Workers, progress


def _describe(features: FeatureSet, bit_depth: int, frame: Frame) -> tuple[Array, int] | FrameError:
    try:
        thumbnail = frame.picture.thumbnail(bit_depth)
    except FrameError as error:
        return error
    return features.describe(thumbnail).vector, fingerprint(thumbnail)


def train_on_table(table: Table, recipe: Recipe, workers: Workers) -> Model:
    features, skips, usable = feature_set(recipe.features), Skips(), []
    described = workers.map(
        partial(_describe, features, recipe.bit_depth), table, shared=True, batch=8
    )
    for row, (frame, result) in enumerate(progress(described, table.count, "describing")):
        if isinstance(result, FrameError):
            skips.add(frame, result.kind, str(result))
        else:
            usable.append((row, frame.group, *result))
    skips.finish(len(usable))
    check_enough(table.path, len(usable))
    rows, labels, vectors, marks = zip(*usable)
    return _fit(
        table, list(rows), number_groups(labels), np.array(vectors), np.array(marks, "u8"), recipe
    )


def _fit(
    table: Table, rows: list[int], group: Array, vectors: Array, marks: Array, recipe: Recipe
) -> Model:
    all_quality, meaning, error_scale = table_quality(table)
    quality = all_quality[rows]
    binary = bool(np.isin(quality, (0, 1)).all())
    estimator = (AlertClassifier if binary else AlertRegressor)(
        recipe.features, random_state=recipe.seed
    )
    raw = np.empty(len(rows))
    with threadpool_limits(1):
        for fit, held in progress(splits(group), min(FOLDS, group.max() + 1), "fitting"):
            estimator.fit(vectors[fit], quality[fit], group[fit])
            raw[held] = estimator.head_.from_vectors(vectors[held])
        head = estimator.fit(vectors, quality, group).head_
    calibration = fit_calibration(raw, quality, np.ones(len(rows)))
    score = np.array([calibration(value) for value in raw])
    outcomes = Outcomes(score, quality, group, np.zeros(len(rows), bool))

    about = {
        "sources": [table.path.name],
        "frames": len(rows),
        "learner": "SVM classifier" if binary else "SVM regressor",
        "seed": recipe.seed,
    }
    if error_scale:
        about["error scale"] = error_scale
    if table.base_score is not None:
        base = table.base_score[rows]
        about["gain of base_score"] = round(gain(base, quality), 3)
        about["held-out gain with base_score added"] = round(gain(combine(score, base), quality), 3)
    features, shipped = feature_set(recipe.features), read_model()
    model = Model(features, head, calibration, meaning=meaning, held_out=outcomes, trained_on=marks)
    # A table has no simulated faults to learn causes from, but the shipped ones fit its features.
    if (features.name, features.weights) == (shipped.features.name, shipped.features.weights):
        model.attributes = shipped.attributes
    usual = 1.0 if binary else usual_good_enough(outcomes)
    good_enough = usual if recipe.good_enough is None else recipe.good_enough
    return with_threshold(model, good_enough, recipe.cost, about)
