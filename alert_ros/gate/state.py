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
_LONG_UNFAMILIAR = 4 * SECOND


class Finding(NamedTuple):
    level: int
    message: str
    #: The same for every finding about one problem, whatever its details; the state's `reason`.
    problem: str = ""


_WELL = Finding(OK, "ok", "ok")
_NO_INPUT = Finding(STALE, "no input", "no_input")
_WAITING = Finding(STALE, "no reliable frame has passed", "waiting")
STOPPED = Finding(STALE, "the gate has stopped", "stopped")
_UNRELIABLE = Finding(WARN, "the frames are unreliable", "unreliable")
_FORCED = Finding(WARN, "unreliable frames are being forced through", "unreliable")
_UNSCORED = Finding(WARN, "the frames cannot be scored", "unscored")
_FROZEN = Finding(
    WARN, "the camera is frozen: it repeats its pictures; restart its driver", "frozen"
)
_LATE = Finding(
    WARN, "the frames have fallen behind the clock; check the driver's queue and the link", "late"
)
_UNKNOWN_RANGE = Finding(
    WARN,
    "the range of the 16-bit frames is only a guess; a well-lit scene would settle it, or set "
    "bit_depth, or infrared for a thermal camera",
    "unknown_range",
)
_UNFAMILIAR = Finding(
    WARN,
    "the scene is unfamiliar, so only damage is judged; train the gate on this scene too",
    "unfamiliar",
)


class _Alarm:
    """Rings until the camera has been well for a while.

    At dusk the score hovers around the threshold for minutes. So the while is short only if scores
    are clear of the threshold, and each relapse lengthens it.
    """

    def __init__(self) -> None:
        self.warning: Finding | None = None
        self._hold = _SHORTEST_HOLD
        self._doubtful_share = 0.0
        self._time = 0
        self._last_rung = 0
        self._recovered: int | None = None

    def ring(self, warning: Finding) -> None:
        if not self.warning:
            relapse = self._recovered is not None and self._time - self._recovered < _RELAPSE
            self._hold = min(4 * self._hold, _LONGEST_HOLD) if relapse else _SHORTEST_HOLD
        if not self.warning or self.warning.problem != warning.problem:
            self.warning = warning
        self._last_rung = self._time

    def advance(self, time: int, doubtful: bool) -> None:
        memory = math.exp(-2 * (time - self._time) / self._hold)
        self._doubtful_share += (1 - memory) * (doubtful - self._doubtful_share)
        self._time = time

    def relax(self) -> None:
        calm = self._time - self._last_rung
        if self.warning and (
            calm >= _LONGEST_HOLD or (calm >= self._hold and self._doubtful_share < 0.1)
        ):
            self.warning = None
            self._recovered = self._time


class _Unfamiliarity:
    """Rises while the scene is unfamiliar and falls while it is not, so it does not flicker."""

    def __init__(self) -> None:
        self.has_lasted = False
        self._amount = 0
        self._time = 0

    def advance(self, time: int, familiar: bool) -> None:
        step = min(time - self._time, SECOND)
        self._time = time
        self._amount += -step if familiar else step
        self._amount = min(max(self._amount, 0), _LONG_UNFAMILIAR)
        if self._amount == _LONG_UNFAMILIAR:
            self.has_lasted = True
        elif self._amount < _LONG_UNFAMILIAR / 2:
            self.has_lasted = False


class State:
    """Times are in nanoseconds; `now` is an arrival time."""

    def __init__(self) -> None:
        #: Under this score a frame is not reliable, however low the threshold is set.
        self.floor = 0.0
        self._alarm = _Alarm()
        self._unfamiliarity = _Unfamiliarity()
        self._arrivals = Period()
        self._arrivals.add(0)  # so that one long wait does not make a slow camera
        self._latest: Decision[Any] | None = None
        self._reliable: Decision[Any] | None = None
        self._last_reliable_pass: int | None = None

    def received(self, frame: Decision[Any]) -> None:
        if self._latest:
            self._arrivals.add(frame.arrival - self._latest.arrival)
        self._latest = frame
        self._unfamiliarity.advance(frame.time, frame.familiar)
        self._alarm.advance(frame.time, bool(self._fault_of(frame, _MARGIN)))
        fault = self._fault_of(frame)
        if not fault or not self._reliable:
            self._reliable = frame
            self._alarm.relax()
        elif (
            frame.time - self._reliable.time >= BLIND
            or frame.arrival - self._reliable.arrival >= 2 * BLIND
        ):
            self._alarm.ring(fault)

    def decided(self, decision: Decision[Any], now: int) -> None:
        fault = self._fault_of(decision)
        if fault and decision.action == FORCED:
            self._alarm.ring(_FORCED if fault == _UNRELIABLE else fault)
        elif decision.passed and not fault:
            self._last_reliable_pass = now

    def is_silent(self, now: int) -> bool:
        return not self._latest or now - self._latest.arrival > self._patience

    @property
    def findings(self) -> list[Finding]:
        """Its warnings that name a remedy, all that hold."""
        found = []
        if self._latest and self._latest.frozen:
            found.append(_FROZEN)
        if self._alarm.warning == _LATE:
            found.append(_LATE)
        if self._alarm.warning and self._latest and self._latest.range_is_a_guess:
            found.append(_UNKNOWN_RANGE)
        if self._unfamiliarity.has_lasted:
            found.append(_UNFAMILIAR)
        return found

    def at(self, now: int, window: int, blockage: str) -> Finding:
        """`window` is that of `max_rate`. `blockage` is why passed frames do not arrive, if so."""
        if not self._latest or self.is_silent(now):
            return _NO_INPUT
        if self._latest.frozen:
            return _FROZEN
        if self._alarm.warning:
            return self._alarm.warning
        fault = self._fault_of(self._latest)
        if fault == _UNKNOWN_RANGE:  # at once, since such frames pass
            return _UNKNOWN_RANGE
        if blockage:
            return Finding(WARN, blockage, "undelivered")
        passed = self._last_reliable_pass
        if passed is None or now - passed > window + self._patience:
            return fault or _WAITING
        return _UNFAMILIAR if self._unfamiliarity.has_lasted else _WELL

    @property
    def _patience(self) -> int:
        return max(SECOND, 3 * self._arrivals.value)

    def _fault_of(self, frame: Decision[Any], margin: float = 0.0) -> Finding | None:
        """Why a planner cannot rely on it; None if it can."""
        if frame.score is None:
            return _UNSCORED
        if frame.late:
            return _LATE
        if frame.score < max(frame.threshold, self.floor) + margin:
            return _UNRELIABLE
        return _UNKNOWN_RANGE if frame.range_is_a_guess else None
