"""The threshold that a model gets unless its user asks for another."""

from __future__ import annotations

import numpy as np

from alert_ros.core.types import Array
from alert_ros.metrics.curves import best_threshold
from alert_ros.metrics.groups import jackknife
from alert_ros.model.grades import Grades
from alert_ros.model.model import Outcomes

#: Of the good held-out frames. A new recording can lose some more, and still stay under 10%.
MOST_GOOD_LOST = 0.07
# A planner acts on a bad mask, while a lost good one is replaced by the next frame's.
_GOOD_FRAMES_FOR_A_BAD_ONE = 4


def default_threshold(outcomes: Outcomes, grades: Grades, expected_bad: float) -> float:
    """`expected_bad` is the score under which a frame is expected to be bad.

    The threshold lies there, or higher where that catches enough real failures, but never so high
    as to lose over MOST_GOOD_LOST of the good frames. Simulated faults have no say.
    """
    good = ~outcomes.faulted & grades.is_good(outcomes.quality)
    bad = ~outcomes.faulted & grades.is_bad(outcomes.quality)
    if not good.any():
        return expected_bad
    ceiling = float(np.sort(outcomes.score[good])[int(MOST_GOOD_LOST * good.sum())])
    if ceiling <= expected_bad:
        return ceiling
    at_stake = (good | bad) & (outcomes.score >= expected_bad) & (outcomes.score < ceiling)
    if not (bad & at_stake).any():
        return expected_bad
    best = best_threshold(outcomes.score[at_stake], good[at_stake], _GOOD_FRAMES_FOR_A_BAD_ONE)
    raised = min(max(best, expected_bad), ceiling)
    if _tells_them_apart(outcomes.score < raised, good, bad, outcomes.group):
        return raised
    return expected_bad


def _tells_them_apart(dropped: Array, good: Array, bad: Array, group: Array) -> bool:
    """Whether bad frames are surely dropped more often than good ones."""

    def share_dropped(rows: Array) -> float:
        return float(dropped[rows].mean()) if rows.any() else 0.0

    def lead(part: Array) -> float:
        return share_dropped(bad & part) - share_dropped(good & part)

    return jackknife(lead, group, level=0.8).low > 0
