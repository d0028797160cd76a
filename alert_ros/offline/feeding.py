"""Tries a segmenter with each usual preprocessing, to find out whether it is fed as it was trained.

docs/segmenters.md has the method, and how often it is right.
"""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from alert_ros.core.errors import FrameError
from alert_ros.offline.setup_trial import SetupTrial

_FRAMES_FOR_A_QUICK_LOOK = 4
# With true masks: a smaller rise in kappa is noise on a dozen frames, and the right preprocessing
# removes more than this share of the disagreement.
_LEAST_RISE = 0.02
_SHARE_REMOVED = 0.2
# Without: a rightly fed segmenter is steady even far from home, and seldom shaky. At home, its
# doubt is a small share of the variety of its classes.
_STEADY = 0.8
SHAKY = 0.65
_MOST_DOUBT_AT_HOME = 0.25
_MORE_INFORMATION = 1.05


class Lead(IntEnum):
    """How another preprocessing compares with the one in use."""

    NONE = 0
    #: A strange scene could do that too.
    BETTER = 1
    RIGHT = 2


class Comparison(NamedTuple):
    #: On the first few frames, starting with the one in use.
    tried: list[SetupTrial]
    lead: Lead = Lead.NONE
    #: On all the frames.
    best: SetupTrial | None = None


def compare_preprocessings(own: SetupTrial) -> Comparison:
    few = own.first(_FRAMES_FOR_A_QUICK_LOOK)
    others = [few.fed_otherwise(each) for each in own.segmenter.alternatives()]
    tried = [few, *others]
    leaders = [other for other in others if _lead(other, few)]
    if not leaders:
        return Comparison(tried)
    leader = max(leaders, key=lambda other: (_lead(other, few), _merit(other)))
    # The best of several on a few frames may be luck.
    best = own.fed_otherwise(leader.segmenter)
    lead = _lead(best, own)
    return Comparison(tried, lead, best if lead else None)


def _merit(trial: SetupTrial) -> float:
    return trial.agreement if trial.has_truth else trial.information * trial.steadiness


def _lead(other: SetupTrial, own: SetupTrial) -> Lead:
    try:
        return _lead_by_truth(other, own) if own.has_truth else _lead_without_truth(other, own)
    except FrameError:
        return Lead.NONE


def _lead_by_truth(other: SetupTrial, own: SetupTrial) -> Lead:
    agreement = max(own.agreement, 0)
    rise = other.agreement - agreement
    if rise < _LEAST_RISE:
        return Lead.NONE
    return Lead.RIGHT if rise > _SHARE_REMOVED * (1 - agreement) else Lead.BETTER


def _lead_without_truth(other: SetupTrial, own: SetupTrial) -> Lead:
    if other.is_a_quantity or other.is_overdriven or other.is_one_class:
        return Lead.NONE
    if own.is_one_class or own.steadiness < SHAKY or own.ignores_the_picture:
        if other.steadiness < _STEADY or other.ignores_the_picture:
            return Lead.NONE
    elif not _is_surer_and_steadier(other, own):
        return Lead.NONE
    elif other.doubt > _MOST_DOUBT_AT_HOME * other.variety:
        return Lead.BETTER
    # With red and blue swapped, a brown floor looks like a road.
    ours = own.segmenter.preprocessing
    theirs = other.segmenter.preprocessing
    only_the_order_differs = (theirs.mean, theirs.std) == (ours.mean, ours.std)
    return Lead.BETTER if only_the_order_differs else Lead.RIGHT


def _is_surer_and_steadier(other: SetupTrial, own: SetupTrial) -> bool:
    """A network that looks at single pixels is steady however it is fed, and so tells nothing."""
    is_surer = other.information > _MORE_INFORMATION * own.information
    return is_surer and other.steadiness > max(own.steadiness, _STEADY)
