"""What makes a frame dead, ruined, bad or good, for training, evaluation, tuning and the state.

Dead and ruined are said of the picture, by its intactness: the score of the shipped model. Bad and
good are said of the vision system's result, by its quality.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from alert_ros.core.types import Array

#: A frame that is less intact than this is dead. Blank frames and mere glows of a scene lie below.
DEAD_LEVEL = 0.14
#: A trained model scores a dead frame under this share of the usual quality, and no threshold that
#: is chosen for it lies lower.
DEAD_SHARE = 0.45
#: A frame with under this share of its camera's usual intactness is ruined. It is a share because
#: a camera under water or at night never looks intact.
RUINED_SHARE = 0.55
#: A frame with under this share of the usual quality is bad. Sound frames seldom vary by as much.
BAD_SHARE = 0.8
# The upper quartile is still a sound frame when half of a recording is garage and tunnel.
_USUAL_INTACTNESS_QUANTILE = 0.75
# A recording of a segmenter that seldom finds anything still has a usual quality.
_FEWEST_NOT_EMPTY = 0.1


class Grades(NamedTuple):
    """Frames between the two levels count for neither, since no gate can tell their side."""

    bad_under: float
    good_from: float

    @classmethod
    def of(cls, usual_quality: float, good_enough: float | None = None) -> Grades:
        """`good_enough` is a user's own level under which a frame is bad."""
        bad_under = BAD_SHARE * usual_quality if good_enough is None else good_enough
        halfway = (bad_under + usual_quality) / 2
        return cls(bad_under, max(bad_under, halfway))

    def is_bad(self, quality: Array) -> Array:
        return quality < self.bad_under

    def is_good(self, quality: Array) -> Array:
        return quality >= self.good_from


def usual_intactness(intactness: Array) -> float:
    """Of the frames of one camera."""
    alive = intactness[intactness >= DEAD_LEVEL]
    if not len(alive):
        return 1.0
    return float(np.quantile(alive, _USUAL_INTACTNESS_QUANTILE))


def is_ruined(intactness: Array, usually_intact: float) -> Array:
    """Dead frames are ruined too."""
    return intactness < max(DEAD_LEVEL, RUINED_SHARE * usually_intact)


def usual_quality(quality: Array, ruined: Array, empty: Array) -> float:
    """The median of recorded frames, without ruined ones and those whose mask is too easy."""
    sound = ~ruined if not ruined.all() else ruined
    counted = sound & ~empty
    if counted.sum() < _FEWEST_NOT_EMPTY * sound.sum():
        counted = sound
    # The mean stands in for a system that mostly scores 0.
    usual = float(np.median(quality[counted])) or float(np.mean(quality[counted]))
    return max(usual, 0.01)


def share_that_counts(
    intactness: Array, usually_intact: float, empty: Array, own_reference: Array | bool
) -> Array:
    """The factor from what was measured on each frame to its quality.

    A segmenter may be sure and steady on a frame that shows nothing. That goes unseen where the
    reference is `empty`, or is its `own_reference` on a ruined frame. Such a frame counts only as
    far as it is intact, and not at all if it is dead.
    """
    left = np.minimum(intactness / usually_intact, 1)
    left[intactness < DEAD_LEVEL] = 0
    hides_damage = empty | (own_reference & is_ruined(intactness, usually_intact))
    return np.where(hides_damage, left, 1.0)
