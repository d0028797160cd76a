"""Fits the ALERT paper's SVM, the head for the whole frame."""

from __future__ import annotations

from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, SVR
from sklearn.utils.extmath import randomized_svd

from alert_ros.core.types import Array
from alert_ros.metrics.curves import standardised
from alert_ros.metrics.groups import splits
from alert_ros.model.heads import Kernel, KernelHead

_COMPONENTS = 64
#: An SVM's time and memory grow with the square of its rows, so it sees a sample of at most these.
SVM_ROWS = 4000
_SKILL_ROWS = 1000


def _blank_kernel(vectors: Array, part: tuple[int, int], seed: int) -> Kernel:
    """Standardises the part and keeps its main components; no landmarks yet."""
    values = vectors[:, slice(*part)].astype(float)
    centre, spread = values.mean(axis=0), values.std(axis=0)
    varies = spread > 1e-6 * (np.abs(centre) + spread.max())
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
    components = min(_COMPONENTS, *values.shape)
    axes = randomized_svd((values - centre) * scale, components, random_state=seed)[2]
    projection = scale[:, None] * axes.T * np.sqrt(0.5 / max(varies.sum(), 1))
    empty = np.empty(0, np.float32)
    return Kernel(np.array(part), _single(centre), _single(projection), empty, empty)


def _single(array: Array) -> Array:
    return np.ascontiguousarray(array, np.float32)


def _sample(count: int, most: int, seed: int) -> Array:
    return np.sort(np.random.default_rng(seed).permutation(count)[:most])


def fit_svm(
    vectors: Array,
    target: Array,
    group: Array,
    blocks: tuple[int, ...],
    *,
    classify: bool = False,
    penalty: float = 1.0,
    seed: int = 0,
) -> KernelHead:
    """A kernel for each block, weighted by its own validation skill and summed into one SVM.

    A regressor predicts `target`; a classifier gives its decision value for `target` being 1.
    """
    rows = _sample(len(vectors), SVM_ROWS, seed)
    vectors, target, group = vectors[rows].astype(np.float32), target[rows], group[rows]
    kernels = [_blank_kernel(vectors, part, seed) for part in pairwise([0, *accumulate(blocks)])]
    if np.ptp(target) == 0:
        constant = replace(
            kernels[0], landmarks=kernels[0].project(vectors[:1]), weights=np.zeros(1)
        )
        return KernelHead([constant], float(2 * target[0] - 1 if classify else target[0]))
    kernels = [replace(kernel, landmarks=kernel.project(vectors)) for kernel in kernels]
    shares = np.ones(1)
    if len(kernels) > 1:
        few = _sample(len(vectors), _SKILL_ROWS, seed)
        grams = (kernel.similarities(vectors[few])[:, few] for kernel in kernels)
        skills = np.array([_skill(gram, target[few], group[few]) for gram in grams])
        shares = skills**2 / (skills**2).sum()
    gram = sum(
        float(share) * kernel.similarities(vectors) for share, kernel in zip(shares, kernels)
    )
    if classify:
        machine, centre, spread = SVC(C=penalty, kernel="precomputed"), 0.0, 1.0
    else:
        machine, centre, spread = SVR(C=penalty, kernel="precomputed"), target.mean(), target.std()
    machine.fit(gram, (target - centre) / spread)
    terms = [
        replace(
            kernel,
            landmarks=kernel.landmarks[machine.support_],
            weights=_single(machine.dual_coef_[0] * share * spread),
        )
        for share, kernel in zip(shares, kernels)
    ]
    return KernelHead(terms, float(machine.intercept_[0] * spread + centre))


def _skill(gram: Array, target: Array, group: Array) -> float:
    """The correlation of one kernel's held-out predictions with the target; at least 0.01."""
    target, predicted = standardised(target), np.zeros(len(target))
    for fit, held in splits(group, 3):
        ridge = KernelRidge(kernel="precomputed").fit(gram[fit][:, fit], target[fit])
        predicted[held] = ridge.predict(gram[held][:, fit])
    return max(float(np.mean(standardised(predicted) * target)), 0.01)
