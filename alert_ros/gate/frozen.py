"""Notices a camera that repeats one picture. A live sensor never does, because of its noise."""

from __future__ import annotations

import numpy as np

from alert_ros.core.types import SECOND
from alert_ros.gate.scoring import ScoredFrame

_LONGEST_REPEAT = SECOND * 9 // 10
_FEWEST_REPEATS = 2


class FreezeWatch:
    def __init__(self) -> None:
        self._checksum: int | None = None
        self._since = self._repeats = 0

    def is_frozen(self, frame: ScoredFrame, time: int, may_repeat: bool) -> bool:
        """A simulator has no noise, so its frames may repeat as long as their stamps move."""
        if frame.green is None or frame.checksum != self._checksum or may_repeat:
            self._checksum, self._since, self._repeats = frame.checksum, time, 0
            return False
        self._repeats += 1
        return (
            self._repeats >= _FEWEST_REPEATS
            and time - self._since >= _LONGEST_REPEAT
            and bool(np.ptp(frame.green))  # all black or all white hides the noise
        )
