"""The best few frames of a stream, no two of them from one moment."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, TypeVar

import cv2
import numpy as np

from alert_ros.core.types import SECOND, Array
from alert_ros.sources.source import Frame

Item = TypeVar("Item")
_MOMENT = 2 * SECOND
_NEAR_COPY = 0.04  # mean difference of two sketches, as a share of white
_SPARE = 2  # a better frame can displace two neighbours at once


def sketch(thumbnail: Array) -> Array:
    """A few pixels that tell near copies apart from other frames."""
    return cv2.resize(thumbnail[::4, ::4], (16, 12), interpolation=cv2.INTER_AREA)


@dataclass
class _Entry(Generic[Item]):
    merit: float
    source: str
    time: int | None
    sketch: Array
    item: Item


class Shortlist(Generic[Item]):
    """Frames are of one moment if they are within 2 s or, having no times, look the same."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._entries: list[_Entry[Item]] = []

    def wants(self, merit: float) -> bool:
        return len(self._entries) < _SPARE * self._length or merit > self._entries[-1].merit

    def offer(self, merit: float, frame: Frame, look: Array, item: Item) -> None:
        if not self.wants(merit):
            return
        new = _Entry(
            merit, frame.source, None if frame.stamp is None else frame.arrival, look, item
        )
        same = [_same_moment(new, entry) for entry in self._entries]
        if not any(rival and entry.merit >= merit for rival, entry in zip(same, self._entries)):
            others = [entry for rival, entry in zip(same, self._entries) if not rival]
            ranked = sorted([*others, new], key=lambda entry: -entry.merit)
            self._entries = ranked[: _SPARE * self._length]

    @property
    def items(self) -> list[Item]:
        """Best first."""
        return [entry.item for entry in self._entries[: self._length]]


def _same_moment(one: _Entry[Item], other: _Entry[Item]) -> bool:
    if one.source != other.source:
        return False
    if one.time is not None and other.time is not None:
        return abs(one.time - other.time) < _MOMENT
    # Relative to their contrast, or all dark or foggy frames would count as copies.
    contrast = min(float(np.std(one.sketch)) / 64, 1.0)
    difference = cv2.norm(one.sketch, other.sketch, cv2.NORM_L1) / one.sketch.size / 255
    return difference <= _NEAR_COPY * contrast
