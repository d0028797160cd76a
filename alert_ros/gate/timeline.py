"""A clock for the policy that only runs forward, whatever the camera's stamps do."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

from alert_ros.core.types import SECOND

# No camera is this fast: such stamps are stuck, a frame count, or in the wrong unit.
_LEAST_STEP = SECOND // 10_000
# A smaller step back is a late frame or a corrected clock, not a bag that starts again.
_REWIND = SECOND // 10
_MOST_CLOCKS = 4


class Period:
    """The usual one of the last few steps; 0 until there has been one."""

    def __init__(self) -> None:
        self._steps: deque[int] = deque(maxlen=9)
        self.value = 0

    def add(self, step: int) -> None:
        self._steps.append(step)
        self.value = sorted(self._steps)[(len(self._steps) - 1) // 2]


@dataclass(eq=False)
class _Clock:
    """One source of stamps: its highest so far, where that is on the timeline, and when it came."""

    stamp: int
    time: int
    arrival: int


class Timeline:
    """Follows the stamps, so that a replay at any speed decides alike. All is in nanoseconds.

    Where they do not advance it follows the arrival times, without counting that time again when
    they catch up. Stamps that go far back belong to a new clock; the old one may still be heard.
    """

    def __init__(self) -> None:
        self.now = 0
        self.arrival: int | None = None
        #: Whether the last frame's stamp was a new one.
        self.stamp_is_fresh = False
        self._clocks: deque[_Clock] = deque(maxlen=_MOST_CLOCKS)
        self._period = Period()

    def advance(self, stamp: int, arrival: int) -> bool:
        """Move on to a frame. Returns whether the stamps have started again."""
        before, waited = self.now, 0 if self.arrival is None else max(arrival - self.arrival, 0)
        clock = self._clock_of(stamp, before + max(waited, self.period)) if stamp else None
        rewound = bool(stamp and not clock and self._clocks)
        self.stamp_is_fresh = bool(stamp) and (not clock or stamp - clock.stamp >= _LEAST_STEP)
        if not clock:
            self.now += waited
            if stamp:
                self._clocks.append(_Clock(stamp, self.now, arrival))
        elif self.stamp_is_fresh:
            clock.time = max(clock.time + stamp - clock.stamp, before - _REWIND)
            clock.stamp, clock.arrival = stamp, arrival
            self.now = max(before, clock.time)
        else:
            clock.stamp = max(clock.stamp, stamp)
            self.now = max(before, min(clock.time + arrival - clock.arrival, before + waited))
        if self.arrival is not None:
            self._period.add(self.now - before)
        self.arrival = arrival
        return rewound

    def forget_period(self) -> None:
        self._period = Period()

    @property
    def period(self) -> int:
        """The usual time between recent frames; 0 until there have been two."""
        return self._period.value

    def _clock_of(self, stamp: int, expected: int) -> _Clock | None:
        """Of those that can have given the stamp, the one that puts it nearest that time."""

        def surprise(clock: _Clock) -> int:
            return abs(clock.time + stamp - clock.stamp - expected)

        possible = (clock for clock in self._clocks if stamp - clock.stamp >= -_REWIND)
        return min(possible, key=surprise, default=None)
