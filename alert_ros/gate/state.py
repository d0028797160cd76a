"""What a planner is told. OK means that fresh, reliable frames are flowing."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from alert_ros.core.types import SECOND
from alert_ros.gate.decision import FORCED, OK, STALE, WARN, Decision
from alert_ros.gate.timeline import Period

#: So long without a reliable frame is a warning: by the stamps, or twice that by the arrivals.
BLIND = SECOND // 2
_SHORTEST_HOLD = 1 * SECOND
_LONGEST_HOLD = 32 * SECOND
_RELAPSE = 60 * SECOND
_MARGIN = 0.05


class Finding(NamedTuple):
    level: int
    message: str
    #: The same for every finding about one problem, whatever its details.
    problem: str = ""


class _Alarm:
    """Rings until the camera has been well for a while.

    At dusk the score hovers around the threshold for minutes. So the while is short only if scores
    are clear of the threshold, and each relapse lengthens it.
    """

    def __init__(self) -> None:
        self.reason = ""
        self._hold = _SHORTEST_HOLD
        self._doubtful_share = 0.0
        self._time = self._last_rung = 0
        self._recovered: int | None = None

    def ring(self, reason: str) -> None:
        if not self.reason:
            relapse = self._recovered is not None and self._time - self._recovered < _RELAPSE
            self._hold = min(4 * self._hold, _LONGEST_HOLD) if relapse else _SHORTEST_HOLD
        self.reason, self._last_rung = self.reason or reason, self._time

    def advance(self, time: int, doubtful: bool) -> None:
        memory = math.exp(-2 * (time - self._time) / self._hold)
        self._doubtful_share += (1 - memory) * (doubtful - self._doubtful_share)
        self._time = time

    def relax(self) -> None:
        calm = self._time - self._last_rung
        if self.reason and (
            calm >= _LONGEST_HOLD or (calm >= self._hold and self._doubtful_share < 0.1)
        ):
            self.reason, self._recovered = "", self._time


class State:
    """Times are in nanoseconds; `now` is an arrival time."""

    def __init__(self) -> None:
        #: Under this score a frame is not reliable, however low the threshold is set.
        self.floor = 0.0
        self._alarm = _Alarm()
        self._arrivals = Period()
        self._arrivals.add(0)  # so that one long wait does not make a slow camera
        self._latest: Decision[Any] | None = None
        self._reliable: Decision[Any] | None = None
        self._last_reliable_pass: int | None = None

    def received(self, frame: Decision[Any]) -> None:
        if self._latest:
            self._arrivals.add(frame.arrival - self._latest.arrival)
        self._latest = frame
        self._alarm.advance(frame.time, not self._is_reliable(frame, _MARGIN))
        if self._is_reliable(frame) or not self._reliable:
            self._reliable = frame
            self._alarm.relax()
        elif (
            frame.time - self._reliable.time >= BLIND
            or frame.arrival - self._reliable.arrival >= 2 * BLIND
        ):
            what = "cannot be scored" if frame.score is None else "are unreliable"
            self._alarm.ring(f"the frames {what}")

    def decided(self, decision: Decision[Any], now: int) -> None:
        if decision.action == FORCED:
            self._alarm.ring("unreliable frames are being forced through")
        elif decision.passed and self._is_reliable(decision):
            self._last_reliable_pass = now

    def is_silent(self, now: int) -> bool:
        return not self._latest or now - self._latest.arrival > self._patience

    def at(self, now: int, window: int, blockage: str) -> Finding:
        """`window` is that of `max_rate`. `blockage` is why passed frames do not arrive, if so."""
        if not self._latest or self.is_silent(now):
            return Finding(STALE, "no input")
        if reason := "the camera is frozen" * self._latest.frozen or self._alarm.reason or blockage:
            return Finding(WARN, reason)
        passed = self._last_reliable_pass
        if passed is None or now - passed > window + self._patience:
            level = STALE if self._is_reliable(self._latest) else WARN
            return Finding(level, "no reliable frame has passed")
        return Finding(OK, "ok")

    @property
    def _patience(self) -> int:
        return max(SECOND, 3 * self._arrivals.value)

    def _is_reliable(self, frame: Decision[Any], margin: float = 0.0) -> bool:
        score = frame.score
        return score is not None and score >= max(frame.threshold, self.floor) + margin
