"""Fits the frame attributes, with the simulated faults as their labels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from alert_ros.attributes import ATTRIBUTES
from alert_ros.attributes.weibull import CalibrationError, WeibullCalibrator
from alert_ros.attributes.wscores import FrameAttributes
from alert_ros.training.samples import Sample

# The faults that show each attribute, then those too like it to serve as examples against it.
_FAULTS_OF = {
    "dark": (("underexposure",), ("shadow",)),
    "overexposed": (("overexposure",), ()),
    "glare": (("glare",), ()),
    "blurred": (("defocus", "motion_blur"), ("condensation", "droplets", "compression")),
    "noisy": (("noise",), ("rain",)),
    "foggy": (("fog",), ("condensation",)),
    "blocked": (("covering", "dirt"), ("droplets", "torn_frame", "shadow")),
}
_PLAIN_SEVERITY = 0.3  # milder faults are examples neither for nor against
_MOST_SAMPLES = 12_000


def fit_attributes(samples: Sequence[Sample], seed: int = 0) -> FrameAttributes | None:
    """None if there are too few examples of some attribute."""
    rows = np.random.default_rng(seed).permutation(len(samples))[:_MOST_SAMPLES]
    samples = [samples[row] for row in rows]
    vectors = np.array([sample.description.vector for sample in samples], float)
    scaler = StandardScaler().fit(vectors)
    inputs = scaler.transform(vectors)
    machines = []
    for attribute in ATTRIBUTES:
        own, alike = (
            np.array([max((s.faults.get(kind, 0) for kind in kinds), default=0) for s in samples])
            for kinds in _FAULTS_OF[attribute]
        )
        present = own >= _PLAIN_SEVERITY
        clear = present | (own + alike == 0)
        if min(present.sum(), (clear & ~present).sum()) < 3:
            return None
        machine = LinearSVC(C=0.01, class_weight="balanced", dual=False, tol=1e-3)
        machines.append(machine.fit(inputs[clear], present[clear]))
    weights = np.column_stack([machine.coef_[0] / scaler.scale_ for machine in machines])
    biases = np.array([machine.intercept_[0] for machine in machines]) - scaler.mean_ @ weights
    try:
        tails = WeibullCalibrator().fit(vectors @ weights + biases).tails_
    except CalibrationError:
        return None
    return FrameAttributes(weights.astype(np.float32), biases, tails)
