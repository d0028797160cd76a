"""Neighbouring frames are near copies, so validation and intervals go by group."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit
from sklearn.model_selection import GroupKFold

from alert_ros.core.types import Array

FOLDS = 5
_SHORTEST_BLOCK = 12
_JACKKNIFE_PARTS = 30


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def number_groups(labels: ArrayLike) -> Array:
    """A group number for each frame, from its label. Few groups are cut into blocks of time.

    Holding out one of three drives would take a third of all conditions from the fit, and so tell
    little about the model that has seen them all.
    """
    _, group, sizes = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
    if len(sizes) >= FOLDS:
        return group
    # With only one or two groups, even short blocks are better than no validation.
    shortest = _SHORTEST_BLOCK if len(sizes) > 2 else 1
    numbers = np.empty(len(group), int)
    for index, size in enumerate(sizes):
        blocks = np.clip(size // shortest, 1, FOLDS)
        numbers[group == index] = index * FOLDS + np.arange(size) * blocks // size
    return np.unique(numbers, return_inverse=True)[1]


def splits(group: Array, folds: int = FOLDS) -> Iterator[tuple[Array, Array]]:
    """Masks of the frames to fit on and to hold out. Folds are whole groups; one group has none."""
    folds = min(folds, len(np.unique(group)))
    for _, rows in GroupKFold(folds).split(group, groups=group) if folds > 1 else ():
        held_out = np.zeros(len(group), bool)
        held_out[rows] = True
        yield ~held_out, held_out


def jackknife(statistic: Callable[[Array], float], group: Array, level: float = 0.95) -> Estimate:
    """A statistic of a mask of frames, with an interval from leaving out each group in turn.

    Unlike a bootstrap, it widens as it should when there are only a few groups.
    """
    value = statistic(np.ones(len(group), bool))
    if len(np.unique(group)) < 2:
        return Estimate(value, -np.inf, np.inf)
    partial = [statistic(rest) for rest, _ in splits(group, _JACKKNIFE_PARTS)]
    error = np.sqrt((len(partial) - 1) * np.var(partial))
    margin = float(stdtrit(len(partial) - 1, (1 + level) / 2) * error)
    return Estimate(value, value - margin, value + margin)
