"""Fits how much a segmenter minds each kind of damage, from frames with and without it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from alert_ros.core.types import Array
from alert_ros.model.damage import KINDS
from alert_ros.model.heads import STRENGTH_STEPS, Sensitivity, excess_strengths
from alert_ros.training.samples import Sample

_STEPS = len(STRENGTH_STEPS) - 1
# Turns the loss that each step adds into slopes. No step may add less than 0, so the loss rises.
_SLOPES = np.kron(
    (np.eye(_STEPS) - np.eye(_STEPS, k=-1)) / np.diff(STRENGTH_STEPS), np.eye(len(KINDS))
)
# What a typical segmenter loses at each step. It stands where the samples say nothing.
_TYPICAL = np.outer([0.08, 0.15, 0.25, 0.25, 0.17], [bool(kind.cause) for kind in KINDS]).ravel()
_TYPICAL_WEIGHT = 0.5


def fit_sensitivity(samples: Sequence[Sample], weights: Array) -> Sensitivity:
    """`weights` gives each cell's share of the region."""

    def steps(sample: Sample) -> Array:
        return weights @ excess_strengths(sample.features.cells) @ _SLOPES

    pairs = [(s, s.original) for s in samples if s.original and s.original.quality > 0.05]
    added = [steps(damaged) - steps(original) for damaged, original in pairs]
    lost = [1 - min(damaged.quality / original.quality, 1.1) for damaged, original in pairs]
    rises, _ = nnls(
        np.vstack([*added, _TYPICAL_WEIGHT * np.eye(len(_TYPICAL))]),
        np.concatenate([lost, _TYPICAL_WEIGHT * _TYPICAL]),
    )
    return Sensitivity((_SLOPES @ rises).astype(np.float32))
