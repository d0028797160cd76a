"""Notices a camera that repeats its pictures. A live sensor never does, because of its noise."""

from __future__ import annotations

from collections import deque

import cv2
import numpy as np

from alert_ros.core.types import SECOND, Array
from alert_ros.gate.lens import MOVING_LEVELS
from alert_ros.gate.scoring import ScoredFrame, sketch_of

_LONGEST_REPEAT = SECOND * 9 // 10
_FEWEST_REPEATS = 2
# A driver's buffers go round in fewer frames. A longer loop that moves is a recording.
_MOST_BUFFERS = 16
# Behind a video codec, a frozen picture repeats only from one key frame to the next.
_REMEMBERED_FRAMES = 300


class FreezeWatch:
    def __init__(self) -> None:
        self._marks: deque[int] = deque(maxlen=_REMEMBERED_FRAMES)  # the latest first
        self._since = 0
        self._repeats = 0
        self._first_repeat: Array | None = None

    def is_frozen(self, frame: ScoredFrame, time: int, may_repeat: bool) -> bool:
        """A simulator has no noise, so its frames may repeat as long as their stamps move."""
        # Python's own hash, since apt's zlib would add a fifth to the cost of a frame.
        mark = 0 if frame.green is None else hash(frame.green[::4].copy().tobytes())
        is_repeat = not may_repeat and self._is_repeat(frame, mark)
        self._marks.appendleft(mark)
        if not is_repeat:
            self._since = time
            self._repeats = 0
            self._first_repeat = None
            return False
        self._repeats += 1
        return self._repeats >= _FEWEST_REPEATS and time - self._since >= _LONGEST_REPEAT

    def _is_repeat(self, frame: ScoredFrame, mark: int) -> bool:
        if frame.green is None or mark not in self._marks:
            return False
        sketch = sketch_of(frame.green)
        if not np.ptp(sketch):  # all black or all white hides the noise
            return False
        if self._first_repeat is None:
            self._first_repeat = sketch
        is_still = cv2.absdiff(sketch, self._first_repeat).mean() < MOVING_LEVELS
        return bool(is_still or self._marks.index(mark) < _MOST_BUFFERS)
