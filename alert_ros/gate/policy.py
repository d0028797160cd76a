"""Which frames pass: the threshold, `max_gap` and `max_rate`."""

from __future__ import annotations

from typing import Generic

from alert_ros.core.types import SECOND
from alert_ros.gate.decision import DROP, FORCED, PASS, THROTTLED, UNSCORED, Decision, Item
from alert_ros.gate.settings import Settings
from alert_ros.gate.timeline import Timeline

# How long after its window a held frame waits for a frame of that window that is running late.
GRACE = SECOND // 50


class Policy(Generic[Item]):
    """Every frame offered comes back exactly once, with its action. Passed ones keep their order.

    `settings` may be replaced between calls. Times are in nanoseconds.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.timeline = Timeline()
        self._held: Decision[Item] | None = None
        self._window_start = 0
        self._last_pass = 0
        self._passed_this_lap = False

    def offer(self, frame: Decision[Item], stamp: int) -> list[Decision[Item]]:
        rewound = self.timeline.advance(stamp, frame.arrival)
        frame.time, score = self.timeline.now, frame.score
        decided = self._start_lap() if rewound else []
        if score is not None and self.window:
            return decided + self._compete(frame)
        decided += self.flush()
        if score is None:
            action = UNSCORED
        elif self.settings.monitor_only or not frame.unreliable:
            action = PASS
        else:
            action = FORCED if self._starved(frame.time) else DROP
        self._window_start = frame.time
        return [*decided, self._decide(frame, action, frame.time)]

    @property
    def deadline(self) -> int | None:
        """The arrival time at which `tick` will release the held frame, if there is one."""
        if self._held is None or self.timeline.arrival is None:
            return None
        return self.timeline.arrival + self._window_end - self.timeline.now + GRACE

    def tick(self, arrival: int) -> list[Decision[Item]]:
        deadline = self.deadline
        return self.flush(waited_out=True) if deadline is not None and arrival >= deadline else []

    def flush(self, waited_out: bool = False) -> list[Decision[Item]]:
        """Close the window and decide its best frame."""
        if self._held is None:
            return []
        best, self._held = self._held, None
        end = self._window_start = max(self._window_end, best.time)
        action = PASS if not best.unreliable else FORCED if self._starved(end) else DROP
        released = end + GRACE if waited_out else min(self.timeline.now, end + GRACE)
        best.delay = max(released - best.time, 0)
        return [self._decide(best, action, end)]

    @property
    def too_slow(self) -> str:
        """A warning if `max_gap` leaves nothing to drop; otherwise empty."""
        period = self.timeline.period
        if self.settings.monitor_only or not 0 < self._gap <= period:
            return ""
        return (
            f"frames come every {period / SECOND:.2f} s, so max_gap ({self.settings.max_gap:g} s) "
            "forces every one through; raise max_gap, or set it to 0"
        )

    @property
    def window(self) -> int:
        """That of `max_rate`; 0 if there is none."""
        rate = 0 if self.settings.monitor_only else self.settings.max_rate
        return round(SECOND / max(rate, 1e-6)) if rate else 0

    @property
    def _gap(self) -> int:
        return round(self.settings.max_gap * SECOND)

    @property
    def _window_end(self) -> int:
        end = self._window_start + self.window
        if self._gap:  # cut short when a frame is due, but never so as to exceed max_rate
            end = min(end, self._last_pass + max(self._gap, self.window))
        return end

    def _starved(self, time: int) -> bool:
        return 0 < self._gap <= time - self._last_pass

    def _start_lap(self) -> list[Decision[Item]]:
        decided = self.flush()
        # A lap in which nothing passed keeps its gap, or stamps that keep going back would starve.
        if self._passed_this_lap:
            self._last_pass = self._window_start = self.timeline.now
            self.timeline.forget_period()
        self._passed_this_lap = False
        return decided

    def _compete(self, frame: Decision[Item]) -> list[Decision[Item]]:
        decided = self.flush() if frame.time >= self._window_end else []
        if frame.time >= self._window_start + self.window:  # windows went by with no frame
            self._window_start = frame.time - (frame.time - self._window_start) % self.window
        best = frame
        if self._held is not None:
            loser, best = sorted([self._held, frame], key=lambda rival: rival.score or 0.0)
            decided.append(self._decide(loser, DROP if loser.unreliable else THROTTLED, frame.time))
        self._held = best
        # The next frame will be too late for this window, so there is nothing to wait for.
        if frame.time + self.timeline.period >= self._window_end:
            decided += self.flush()
        return decided

    def _decide(self, frame: Decision[Item], action: str, time: int) -> Decision[Item]:
        frame.action = action
        if frame.passed:
            self._last_pass, self._passed_this_lap = time, True
        return frame
