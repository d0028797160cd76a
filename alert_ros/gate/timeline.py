"""A clock for the policy that only runs forward, whatever the camera's stamps do."""

from __future__ import annotations

from collections import deque

from alert_ros.core.types import SECOND

# No camera is this fast: such stamps are stuck, a frame count, or in the wrong unit.
_LEAST_STEP = SECOND // 10_000
# A smaller step back is a late frame or a corrected clock, not a bag that starts again.
_REWIND = SECOND // 10


class Timeline:
    """Follows the stamps, so that a replay at any speed decides alike; where they do not advance,
    it follows the arrival times. All times are in nanoseconds."""

    def __init__(self) -> None:
        self.now = 0
        self.arrival: int | None = None
        self._stamp = 0
        self._steps: deque[int] = deque(maxlen=9)

    def advance(self, stamp: int, arrival: int) -> bool:
        """Move on to a frame. Returns whether its stamp went back in time."""
        step = 0
        if self.arrival is not None:
            step = stamp - self._stamp if stamp and self._stamp else 0
            elapsed = step if step >= _LEAST_STEP else max(arrival - self.arrival, 0)
            self.now += elapsed
            self._steps.append(elapsed)
        self._stamp, self.arrival = stamp, arrival
        return step < -_REWIND

    def forget_period(self) -> None:
        self._steps.clear()

    @property
    def period(self) -> int:
        """The usual time between recent frames; 0 until there have been two."""
        return sorted(self._steps)[(len(self._steps) - 1) // 2] if self._steps else 0
