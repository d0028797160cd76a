"""Neighbouring frames are near copies, so validation and intervals go by group."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from alert_ros.arrays import Array

_FEWEST_GROUPS = 3
_BLOCKS = 6
_JACKKNIFE_PARTS = 30


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def number_groups(labels: ArrayLike) -> Array:
    """A group number for each frame, from its label; too few groups are cut into blocks of time."""
    names, group = np.unique(np.asarray(labels), return_inverse=True)
    if len(names) >= _FEWEST_GROUPS:
        return group
    blocks = _BLOCKS // len(names)
    numbers = np.empty(len(group), int)
    for index in range(len(names)):
        members = np.flatnonzero(group == index)
        numbers[members] = index * blocks + np.arange(len(members)) * blocks // len(members)
    return np.unique(numbers, return_inverse=True)[1]


def splits(group: Array, folds: int = 5) -> Iterator[tuple[Array, Array]]:
    """Masks of the frames to fit on and to hold out. Folds are whole groups, alike in size."""
    _, index, sizes = np.unique(group, return_inverse=True, return_counts=True)
    loads, fold_of = np.zeros(min(folds, len(sizes))), np.empty(len(sizes), int)
    for largest in np.argsort(-sizes, kind="stable"):
        fold_of[largest] = loads.argmin()
        loads[fold_of[largest]] += sizes[largest]
    for fold in range(len(loads)):
        held_out = fold_of[index] == fold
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
