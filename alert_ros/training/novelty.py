"""Fits the measure of how unlike the training frames a frame is."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np
from sklearn.utils.extmath import randomized_svd

from alert_ros.core.types import Array
from alert_ros.model.heads import Novelty

_COMPONENTS = 48
_LANDMARKS = 1000
_LOSS_BINS = (0.0, 0.15, 0.35, 0.6, 1.01)
_USUAL_SHARE = 0.95
# This much damage excuses no distance, or a new scene with a little blur would seem familiar.
_SLIGHT_LOSS = 0.15


def fit_novelty(bands: Array, recorded: Array, seed: int) -> Novelty:
    """Its landmarks are recorded frames and other samples alike. It has no usual distances yet."""
    rng = np.random.default_rng(seed)
    chosen = np.concatenate(
        [
            rng.permutation(np.flatnonzero(rows))[: round(_LANDMARKS * share)]
            for rows, share in ((recorded, 0.3), (~recorded, 0.7))
        ]
    )
    centre = bands.mean(axis=0)
    axes = randomized_svd(bands - centre, min(_COMPONENTS, len(bands)), random_state=seed)[2]
    projection = np.ascontiguousarray(axes.T, np.float32)
    return Novelty(
        centre, projection, (bands[chosen] - centre) @ projection, np.zeros(1), np.ones(1)
    )


def with_usual_distances(
    novelty: Novelty, distances: Array, losses: Array, sound: Array
) -> Novelty:
    """`distances` are those of held-out frames; `sound` marks the recorded, undamaged ones."""
    least = max(float(np.quantile(distances[sound], _USUAL_SHARE)), 1e-3)
    slight = float(np.median(losses[sound])) + _SLIGHT_LOSS
    knots = [(slight, least)]
    for low, high in pairwise(_LOSS_BINS):
        rows = ~sound & (losses >= max(low, slight - 0.05)) & (losses < high)
        if rows.sum() >= 10 and np.median(losses[rows]) > slight + _SLIGHT_LOSS:
            usual = float(np.quantile(distances[rows], _USUAL_SHARE))
            knots.append((float(np.median(losses[rows])), max(usual, least)))
    at_losses, usual_distances = np.transpose(knots)
    return replace(novelty, losses=at_losses, usual_distances=usual_distances)
