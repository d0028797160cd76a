"""From samples to a calibrated model, with its held-out outcomes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from threadpoolctl import threadpool_limits

from alert_ros.arrays import Array
from alert_ros.features.base import FeatureSet
from alert_ros.head import Head
from alert_ros.metrics.curves import standardised
from alert_ros.metrics.groups import splits
from alert_ros.metrics.operating_point import mix_weights
from alert_ros.model import Model, Outcomes
from alert_ros.training.attributes import fit_attributes
from alert_ros.training.calibration import fit_calibration
from alert_ros.training.cells import fit_cells
from alert_ros.training.kernels import fit_novelty, fit_ridge, fit_svm
from alert_ros.training.samples import Sample
from alert_ros.workers import Workers, progress

# What the kernel predicts for a frame unlike any that it saw, in standard deviations from the mean.
# It is low so that a new kind of damage does not score high.
_PRIOR = -1.5
_CELL_WEIGHT = 1.5  # beside the kernel's 1
_CALIBRATION_FAULT_SHARE = 0.4


def fit_head(samples: Sequence[Sample], group: Array, blocks: tuple[int, ...], seed: int) -> Head:
    vectors = np.array([sample.description.vector for sample in samples])
    # On a log scale the small errors of ordinary frames count beside the large ones of faults.
    target = standardised(-np.log(1.02 - np.array([sample.quality for sample in samples])))
    if samples[0].description.cells is None:
        return fit_svm(vectors, target, group, blocks, seed=seed)
    # The segmenter's entropy is a less noisy sign of the same thing; it is zero if there is none.
    entropy = np.array([sample.trouble[:, 1].mean() for sample in samples], float)
    target = standardised(target + standardised(-np.log(entropy + 0.02)))
    undamaged = np.array([not sample.faults for sample in samples])
    head = fit_ridge(vectors, target, 1.0 + undamaged, _PRIOR, seed)
    cells = fit_cells(samples, _CELL_WEIGHT, seed)
    return replace(head, cells=cells, novelty=fit_novelty(vectors[undamaged]))


def fit_model(
    samples: Sequence[Sample], group: Array, features: FeatureSet, seed: int = 0, jobs: int = -1
) -> Model:
    """The model has no threshold yet. `group` has a number for each sample."""

    def fit(rows: Array) -> Head:
        return fit_head(list(compress(samples, rows)), group[rows], features.blocks, seed)

    folds = [*splits(group), (np.ones(len(samples), bool), np.zeros(len(samples), bool))]
    raw = np.empty(len(samples))
    # One BLAS thread gives the same sums on any number of cores; two fits at once bound the memory.
    with threadpool_limits(1):
        fits = Workers(1 if jobs == 1 else 2).map(lambda fold: fit(fold[0]), folds, shared=True)
        for (_, held), head in progress(fits, len(folds), "fitting"):
            raw[held] = [head(sample.description) for sample in compress(samples, held)]
        attributes = fit_attributes(samples, seed)

    quality = np.array([sample.quality for sample in samples])
    faulted = np.array([bool(sample.faults) for sample in samples])
    # Other views of a frame help the fit, but only the recorded ones tell what the robot will see.
    real = faulted | np.array([sample.recorded for sample in samples])
    raw, quality, faulted = raw[real], quality[real], faulted[real]
    calibration = fit_calibration(raw, quality, mix_weights(faulted, _CALIBRATION_FAULT_SHARE))
    held_out = Outcomes(
        np.array([calibration(value) for value in raw]), quality, group[real], faulted
    )
    return Model(features, head, calibration, attributes=attributes, held_out=held_out)
