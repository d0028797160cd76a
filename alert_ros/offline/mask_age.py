"""The price of dropping: how old the planner's latest mask gets."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from alert_ros.core.types import Array


def _masks(captured: Array, offered: Array, duration: float) -> Iterator[tuple[float, float]]:
    """When each mask is ready, and when its frame, the newest on offer, was taken."""
    free, index = -np.inf, 0
    while index < len(offered):
        start = max(free, offered[index])
        index = int(np.searchsorted(offered, start + 1e-9, "right"))
        free = start + duration
        yield free, captured[index - 1]


def mask_age(
    streams: Iterable[tuple[Array, Array, float]], rate: float, deadline: float
) -> dict[str, float]:
    """Each stream has its frames' times, the times they reach the segmenter, and its own length.

    A deadline is missed each time that the latest mask grows older than it.
    """
    ages, calls = [], 0
    for captured, offered, length in streams:
        masks = list(_masks(captured, offered, 1 / rate))
        calls += len(masks)
        # The clock starts when a first mask could be there, as if the frame before had passed.
        ready, taken = np.array([(1 / rate, 0.0), *masks]).T
        replaced = np.append(ready[1:], max(length + 1 / rate, ready[-1]))
        ages.append(np.array([ready - taken, replaced - taken]))
    fresh, stale = np.concatenate(ages, axis=1)
    spans = stale - fresh
    late = np.maximum(stale - np.maximum(fresh, deadline), 0)
    total = max(spans.sum(), 1e-9)
    return {
        "mean_age": float((spans * (fresh + stale) / 2).sum() / total),
        "longest_age": float(stale.max()),
        "missed_deadlines": int((late > 1e-6).sum()),
        "share_of_time_late": float(late.sum() / total),
        "segmenter_calls": calls,
    }
