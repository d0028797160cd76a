"""Notices a model that may be taking this camera's usual look for damage."""

from __future__ import annotations

from collections import Counter
from typing import Any

import cv2

from alert_ros.core.types import SECOND, Array
from alert_ros.gate.decision import Decision
from alert_ros.gate.lens import MOVING_LEVELS
from alert_ros.gate.scoring import sketch_of
from alert_ros.model.damage import CAUSES
from alert_ros.model.network import GRID

_BETWEEN_LOOKS = SECOND
# A camera that stands before a blank wall, or is covered, shows nothing of the model.
_FEWEST_MOVES = 3


class MisfitWatch:
    def __init__(self) -> None:
        self._frames = 0
        self._causes: Counter[str] = Counter()
        self._moves = 0
        self._look: Array | None = None
        self._time_of_look = 0

    def received(self, frame: Decision[Any]) -> None:
        self._frames += 1
        if not frame.unreliable or frame.cause not in CAUSES:
            return
        self._causes[frame.cause] += 1
        is_due = self._look is None or frame.time - self._time_of_look >= _BETWEEN_LOOKS
        if is_due and frame.scored.green is not None:
            # So coarse that noise does not pass for movement.
            look = cv2.resize(sketch_of(frame.scored.green), GRID, interpolation=cv2.INTER_AREA)
            if self._look is not None and cv2.absdiff(look, self._look).mean() > MOVING_LEVELS:
                self._moves += 1
            self._look = look
            self._time_of_look = frame.time

    @property
    def problem(self) -> str:
        if self._moves < _FEWEST_MOVES:
            return ""
        ((cause, count),) = self._causes.most_common(1)
        if count <= self._frames / 2:
            return ""
        return (
            f"most frames since the start were judged {cause}; if the picture looks right, train "
            "a gate for this camera with `alert-ros train SOURCE -o camera.npz`"
        )
