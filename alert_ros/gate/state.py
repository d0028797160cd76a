"""Whether frames are being forced through, told to a planner without flicker."""

from __future__ import annotations

import math
from typing import Any

from alert_ros.core.types import SECOND
from alert_ros.gate.decision import FORCED, Decision

_SHORTEST_HOLD = 1 * SECOND
_LONGEST_HOLD = 32 * SECOND
_RELAPSE = 60 * SECOND
_MARGIN = 0.05


class ForcedState:
    """`active` from the first forced frame until the camera has been well for a while.

    At dusk the score hovers around the threshold for minutes. So the while is short only if scores
    are clear of the threshold, and each relapse lengthens it.
    """

    def __init__(self) -> None:
        self.active = False
        self._hold = _SHORTEST_HOLD
        self._doubtful_share = 0.0
        self._time = self._last_scored = self._last_forced = 0
        self._recovered: int | None = None

    def update(self, decision: Decision[Any]) -> None:
        now = max(decision.time, self._time)
        memory = math.exp(-2 * (now - self._time) / self._hold)
        doubtful = decision.score is None or decision.score < decision.threshold + _MARGIN
        self._doubtful_share += (1 - memory) * (doubtful - self._doubtful_share)
        self._time = now
        if decision.score is not None:
            self._last_scored = now
        # Frames that have gone through unscored for a second are as unchecked as forced ones.
        if decision.action == FORCED or now - self._last_scored >= SECOND:
            if not self.active:
                relapse = self._recovered is not None and now - self._recovered < _RELAPSE
                self._hold = min(4 * self._hold, _LONGEST_HOLD) if relapse else _SHORTEST_HOLD
            self.active, self._last_forced = True, now
        elif self.active:
            calm = now - self._last_forced
            if calm >= _LONGEST_HOLD or (calm >= self._hold and self._doubtful_share < 0.1):
                self.active, self._recovered = False, now
