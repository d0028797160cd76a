"""Arrival times for the policy."""

from __future__ import annotations

import time

from rclpy.node import Node

from alert_ros.core.types import SECOND

_PAUSE = SECOND // 2


class ArrivalClock:
    """Steady nanoseconds. Keeps pace with simulated time while that runs, and with the wall when it
    is absent or paused, so that a missing /clock can never hold a frame back."""

    def __init__(self, node: Node) -> None:
        self._ros_clock = node.get_clock()
        self._now = self._simulated = 0
        self._wall = time.monotonic_ns()
        self._last_tick = self._wall - _PAUSE

    def __call__(self) -> int:
        wall = time.monotonic_ns()
        step = wall - self._wall
        if self._ros_clock.ros_time_is_active:
            simulated = self._ros_clock.now().nanoseconds
            if wall - self._last_tick < _PAUSE:
                step = min(max(simulated - self._simulated, 0), SECOND)
            if simulated != self._simulated:
                self._simulated, self._last_tick = simulated, wall
        self._now += step
        self._wall = wall
        return self._now
