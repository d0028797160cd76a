"""Trains a gate for any vision system, from a table of its accuracy or error on each image."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from alert_ros.core.types import Array
from alert_ros.images.picture import checksum
from alert_ros.metrics.curves import combine, gain
from alert_ros.metrics.groups import number_groups
from alert_ros.model.features import Features, FeatureSet, feature_set
from alert_ros.model.heads import KernelHead
from alert_ros.model.model import Model
from alert_ros.sources.progress import progress
from alert_ros.sources.skips import Attempt, Skips
from alert_ros.sources.source import Frame
from alert_ros.sources.table import Table
from alert_ros.sources.workers import Workers
from alert_ros.training.assembly import model_of
from alert_ros.training.fitting import OF_SVM_AND_DAMAGE, Fitter
from alert_ros.training.kernels import fit_svm
from alert_ros.training.recipe import Recipe, check_enough
from alert_ros.training.samples import Sample
from alert_ros.training.threshold import with_threshold, with_trained_threshold

# Three times what an SVM can use. The features of each take 18 kB.
_MOST_ROWS = 12_000


def _describe(features: FeatureSet, recipe: Recipe, frame: Frame) -> tuple[Features, int]:
    thumbnail = frame.picture.thumbnail(recipe.bit_depth)
    return features.describe(thumbnail, recipe.metric.region), checksum(thumbnail)


def train_on_table(table: Table, recipe: Recipe, workers: Workers) -> Model:
    features = feature_set(recipe.features)
    step = math.ceil(table.count / _MOST_ROWS)
    describe = Attempt(partial(_describe, features, recipe))
    results = workers.map(describe, islice(table, 0, None, step), shared=True, batch=8)
    usable = Skips().usable(progress(results, table.count // step, "describing"))
    rows, labels, described, checksums = zip(*((f.row, f.group, *found) for f, found in usable))
    check_enough(table.path, len(rows))
    all_quality, meaning, error_scale = table.quality()
    quality = all_quality[list(rows)]
    binary = bool(np.isin(quality, (0, 1)).all())

    def fit_head(samples: Sequence[Sample], vectors: Array, group: Array) -> KernelHead:
        target = np.array([sample.quality for sample in samples])
        return fit_svm(vectors, target, group, features.blocks, classify=binary, seed=recipe.seed)

    samples = [Sample(each, value) for each, value in zip(described, quality.tolist())]
    fitter = Fitter(
        samples,
        number_groups(labels),
        OF_SVM_AND_DAMAGE,
        fit_head,
        recipe.metric.region,
        seed=recipe.seed,
    )
    fit = fitter.fit(workers.jobs)
    about = {
        "sources": [table.path.name],
        "frames": len(rows),
        "learner": "SVM classifier" if binary else "SVM regressor",
    }
    if table.base_score is not None:
        base = table.base_score[list(rows)]
        together = gain(combine(fit.outcomes.score, base), quality)
        about["gain of base_score"] = round(gain(base, quality), 3)
        about["held-out gain with base_score added"] = round(together, 3)
    if binary and recipe.good_enough is None:
        recipe = replace(recipe, good_enough=1.0)
    model = replace(model_of(fit, recipe, meaning, checksums, about), error_scale=error_scale)
    if fit.gain.low <= 0:  # and nothing shows that this system minds damage
        return with_threshold(model, 0.0, "passes everything", fit.outcomes, model.grades)
    return with_trained_threshold(model, recipe)
