"""Accounts for frames that never get a decision: lost on the way, or skipped under overload."""

from __future__ import annotations

from alert_ros.core.types import SECOND

_BACKLOG_BUDGET = SECOND // 20


class LoadMonitor:
    def __init__(self) -> None:
        self._sequence: int | None = None
        self._stamp = 0
        self._cost = 0.0

    def missed_before(self, sequence: int | None, stamp: int, period: int) -> int:
        """Frames missing before this one, by its publisher's count or else by its stamp."""
        last_sequence, last_stamp = self._sequence, self._stamp
        self._sequence, self._stamp = sequence, stamp
        if sequence and last_sequence:
            return max(sequence - last_sequence - 1, 0)
        if not sequence and period and 0 < stamp - last_stamp < SECOND:  # longer is a stall
            return max(round((stamp - last_stamp) / period) - 1, 0)
        return 0

    def restart(self) -> None:
        """The next frame does not continue the count of the last."""
        self._sequence, self._stamp = None, 0

    def took(self, duration: int) -> None:
        # Capped, so that one long hiccup does not read as overload.
        self._cost += 0.2 * (min(duration, _BACKLOG_BUDGET) - self._cost)

    @property
    def affordable(self) -> int:
        """How many waiting frames can be scored without delaying the newest for long."""
        return max(1, int(_BACKLOG_BUDGET / max(self._cost, 1)))
