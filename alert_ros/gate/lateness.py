"""Notices frames that fall behind the clock, as when a queue fills somewhere before the gate."""

from __future__ import annotations

import math

from alert_ros.core.types import SECOND

# As long as the gate waits for any frame before it calls the camera silent.
_MOST_LAG = SECOND
# Stamps that have never been nearer than this are a recording's, which may be slowed or paused.
_NEAREST_IF_LIVE = 10 * SECOND
# No crystal drifts by this share of the time, so a camera's own clock is followed.
_DRIFT = 0.001


class LatenessWatch:
    """A fixed offset between two clocks is no fault, so a frame is compared with the freshest."""

    def __init__(self) -> None:
        #: That of the latest frame by the clock, in nanoseconds; None where it has no stamp.
        self.age: int | None = None
        self._least_age = math.inf
        self._clock = 0

    def is_late(self, stamp: int, clock: int, stamp_is_fresh: bool) -> bool:
        """`clock` is the time at which it came, on the scale of a live camera's stamps."""
        self.age = clock - stamp if stamp else None
        if self.age is None or not stamp_is_fresh:
            return False
        drift = _DRIFT * max(clock - self._clock, 0)
        self._least_age = min(self._least_age + drift, self.age)
        self._clock = clock
        is_live = abs(self._least_age) < _NEAREST_IF_LIVE
        # From no less than 0, or one stamp from the future would make all others late.
        return is_live and self.age - max(self._least_age, 0) > _MOST_LAG
