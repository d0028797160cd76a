"""The best few frames of a stream, no two of them from one moment."""

from __future__ import annotations

from typing import Any, Generic, NamedTuple, TypeVar

import cv2
import numpy as np

from alert_ros.core.types import SECOND, Array
from alert_ros.sources.source import Frame

Item = TypeVar("Item")
_MOMENT = 2 * SECOND
_NEAR_COPY = 0.04  # mean difference of two sketches, as a share of white
# Candidates are a quarter of a moment apart, so each one chosen rules out up to eight others.
_FINENESS, _SPARE = 4, 9
_SKETCH = (16, 12)
#: With fewer, even a gate that is right on all of them may be wrong on one in seven.
ENOUGH_PICTURES = 20


def sketch(thumbnail: Array) -> Array:
    """A few pixels that tell near copies apart from other frames."""
    return cv2.resize(thumbnail[::4, ::4], _SKETCH, interpolation=cv2.INTER_AREA)


def _are_near_copies(looks: Array, look: Array, reach: float) -> Array:
    # Relative to their contrast, or all dark or foggy frames would count as copies.
    limit = reach * _NEAR_COPY * 255 * min(float(look.std()) / 64, 1.0)
    return np.abs(looks - look).mean(axis=1) <= limit


class DifferentPictures:
    """Counts the frames of a stream that differ by more than noise, up to ENOUGH_PICTURES."""

    def __init__(self) -> None:
        self._looks = np.zeros((ENOUGH_PICTURES, 3 * _SKETCH[0] * _SKETCH[1]), np.int16)
        self.count = 0

    def offer(self, thumbnail: Array) -> None:
        if self.count == ENOUGH_PICTURES:
            return
        look = sketch(thumbnail).ravel()
        if not _are_near_copies(self._looks[: self.count], look, 1 / _FINENESS).any():
            self._looks[self.count] = look
            self.count += 1


class _Place(NamedTuple):
    source: int
    time: float  # NaN for a frame that has none
    look: Array


class _Places:
    def __init__(self, room: int) -> None:
        self._sources, self._times = np.full(room, -1), np.zeros(room)
        self._looks = np.zeros((room, 3 * _SKETCH[0] * _SKETCH[1]), np.int16)

    def put(self, index: int, place: _Place) -> None:
        self._sources[index], self._times[index], self._looks[index] = place

    def near(self, place: _Place, reach: float) -> Array:
        """The indices of those within that share of a moment."""
        rows = np.flatnonzero(self._sources == place.source)
        if not np.isnan(place.time):
            return rows[np.abs(self._times[rows] - place.time) < reach * _MOMENT]
        return rows[_are_near_copies(self._looks[rows], place.look, reach)]


class Shortlist(Generic[Item]):
    """Frames are of one moment if they are within 2 s or, having no times, look the same.

    A candidate's place stays that of the first frame there. Otherwise it would creep along with a
    scene that grows slowly better, and leave nothing behind.
    """

    def __init__(self, length: int) -> None:
        self._length, self._places = length, _Places(_SPARE * length)
        self._merits = np.full(_SPARE * length, -np.inf)
        self._entries: list[Any] = [None] * (_SPARE * length)
        self._sources: dict[str, int] = {}

    def wants(self, merit: float) -> bool:
        return bool(merit > self._merits.min())

    def offer(self, merit: float, frame: Frame, look: Array, item: Item) -> None:
        if not self.wants(merit):
            return
        source = self._sources.setdefault(frame.source, len(self._sources))
        place = _Place(source, np.nan if frame.stamp is None else frame.arrival, look.ravel())
        if len(near := self._places.near(place, 1 / _FINENESS)):
            index = near[0]
        else:
            self._places.put(index := int(self._merits.argmin()), place)
        if merit > self._merits[index]:
            self._merits[index], self._entries[index] = merit, (place, item)

    @property
    def items(self) -> list[Item]:
        """Best first."""
        chosen, items = _Places(self._length), list[Item]()
        for place, item in filter(
            None, (self._entries[i] for i in np.argsort(-self._merits, kind="stable"))
        ):
            if len(items) < self._length and not len(chosen.near(place, 1)):
                chosen.put(len(items), place)
                items.append(item)
        return items
