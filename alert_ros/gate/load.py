"""Accounts for frames that never get a decision: lost on the way, or skipped under overload."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_high

from alert_ros.core.types import SECOND

_BACKLOG_BUDGET = SECOND // 20
_LONGEST_OVERFLOW = 5 * SECOND  # a longer gap in the stamps is a stall, or another clock
#: A frame's stamp, and its publisher's count of it where the middleware tells.
Waiting = tuple[int, int | None]


class LoadMonitor:
    def __init__(self) -> None:
        self._last: list[Waiting] = []
        self._cost = 0.0

    def missed(self, waiting: Sequence[Waiting], queue_is_full: bool) -> int:
        """How many frames are missing before and between these.

        Without the publisher's count, a gap may as well be a camera that slowed down. So then only
        what a full queue has overwritten is counted, from the pace of the stamps in it.
        """
        before, self._last = self._last, [waiting[-1]]
        steps = [(a[1], b[1]) for a, b in pairwise([*before, *waiting])]
        if waiting[-1][1]:
            return sum(max(new - old - 1, 0) for old, new in steps if old and new)
        if not (before and queue_is_full):
            return 0
        period = median_high(b[0] - a[0] for a, b in pairwise(waiting))
        gap = waiting[0][0] - before[0][0]
        return round(gap / period) - 1 if 0 < period < gap < _LONGEST_OVERFLOW else 0

    def restart(self) -> None:
        """The next frame does not continue the count of the last."""
        self._last = []

    def took(self, duration: int) -> None:
        # Capped, so that one long hiccup does not read as overload.
        self._cost += 0.2 * (min(duration, _BACKLOG_BUDGET) - self._cost)

    @property
    def affordable(self) -> int:
        """How many waiting frames can be scored without delaying the newest for long."""
        return max(1, int(_BACKLOG_BUDGET / max(self._cost, 1)))
