"""Notices a frame that was wrapped round, or pieced together from several buffers, on its way.

Such a frame has a seam: a step that lies in one row or column across the picture. Many sound
pictures have one too, so a seam counts only if the last sound frame lacked it.
"""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np

from alert_ros.core.types import SECOND, Array
from alert_ros.gate.scoring import ScoredFrame, sketch_of
from alert_ros.model.damage import GARBLED
from alert_ros.model.prediction import HARD_SCENE

# Under this mean change, as a share of its contrast, a frame continues the one before.
_ABRUPT_CHANGE = 0.2
_SAMPLES_ALONG_A_LINE = 40
# A sample shows a step if that is so many times the steps beside it, and so many levels more.
_STEP_RATIO = 2
_STEP_LEVELS = 4
# The share of a line's samples that show a step: in a seam; in an edge that may grow into one;
# and where the two ends of a scene meet, which are often partly alike.
_SEAM_SHARE = 0.55
_EDGE_SHARE = 0.35
_WRAP_SHARE = 0.2
# A seam nearer the border than this share of the frame spoils little, and may be a caption's.
_MARGIN = 0.08
# A wrapped frame's two ends differ by no more than so many times what nearby lines do.
_JOINED_ENDS = 2
# Unwrapped, it differs from the last sound frame by under this share of what it did before.
_UNWRAPPED_CHANGE = 0.8
# One side of a lone seam has changed this many times as much as the other, or it may be a cut.
_ONE_SIDED = 2
# Seams that stay in place for so long are the camera's new look.
_SETTLING_TIME = SECOND


class _Lines:
    """The rows of a picture; or of its transpose, for the columns."""

    def __init__(self, plane: Array) -> None:
        self._plane = plane
        self._stride = plane.shape[1] // _SAMPLES_ALONG_A_LINE
        self._margin = int(_MARGIN * len(plane))

    @cached_property
    def samples(self) -> Array:
        return self._plane[:, :: self._stride].copy()

    def seams(self, least_share: float) -> list[int]:
        found: list[int] = []
        for line in np.flatnonzero(self._step_shares > 255 * least_share).tolist():
            if not found or line + self._margin - found[-1] > 3:
                found.append(line + self._margin)
        return found

    @property
    def plainest_seam(self) -> int:
        return int(self._step_shares.argmax()) + self._margin

    @property
    def ends_are_joined(self) -> bool:
        third, first, last, last_but_two = self._plane[[2, 0, -1, -3], :: self._stride]
        neighbours = (_change(first, third) + _change(last, last_but_two) + 1) / 2
        return _change(first, last) < _JOINED_ENDS * neighbours

    @cached_property
    def _step_shares(self) -> Array:
        """From 0 to 255, for each line within the margins."""
        samples = self.samples[self._margin - 3 : 3 - self._margin]
        # Across two lines, since shrinking can blend the one between.
        steps = cv2.absdiff(samples[2:], samples[:-2])
        beside = cv2.max(steps[4:], steps[:-4])
        least = cv2.convertScaleAbs(beside, alpha=_STEP_RATIO, beta=_STEP_LEVELS)
        return cv2.reduce(cv2.compare(steps[2:-2], least, cv2.CMP_GT), 1, cv2.REDUCE_AVG).ravel()


class _Picture:
    def __init__(self, green: Array) -> None:
        self.green = green
        self.sketch = sketch_of(green)
        self.rows = _Lines(green)
        self.columns = _Lines(green.T)


class LinkWatch:
    def __init__(self) -> None:
        self._sound: _Picture | None = None
        self._seams: list[int] = []
        self._seams_since = 0

    def checked(self, frame: ScoredFrame, time: int) -> ScoredFrame:
        """The frame, with a score of 0 if the link has damaged it."""
        if not frame.prediction or frame.green is None:
            return frame
        picture = _Picture(frame.green)
        if not self._is_garbled(picture, frame.prediction.cause == HARD_SCENE, time):
            self._seams = []
            self._sound = picture
            return frame
        untrusted = np.zeros_like(frame.prediction.map)
        garbled = frame.prediction._replace(score=0.0, cause=GARBLED.cause, map=untrusted)
        return frame._replace(prediction=garbled)

    def _is_garbled(self, picture: _Picture, looks_sound: bool, time: int) -> bool:
        sound = self._sound
        if not sound or not _changed_abruptly(picture.sketch, sound.sketch):
            return False
        if unwrapped := _unwrapped(picture, sound):
            self._sound = unwrapped  # so that a wrap which lasts is followed through the scene
            return True
        seams = picture.rows.seams(_SEAM_SHARE)
        if seams != self._seams:
            self._seams = seams
            self._seams_since = time
        if not seams or time - self._seams_since >= _SETTLING_TIME:
            return False
        new = len(seams) - len(sound.rows.seams(_EDGE_SHARE))
        if new == 1 and looks_sound:  # otherwise the network knows better what lies beyond it
            return any(_changed_on_one_side(picture.rows, sound.rows, seam) for seam in seams)
        return new > 1


def _change(one: Array, other: Array) -> float:
    return cv2.norm(one, other, cv2.NORM_L1) / one.size


def _changed_abruptly(sketch: Array, before: Array) -> bool:
    contrast = float(cv2.meanStdDev(before)[1][0, 0])
    return _change(sketch, before) > _ABRUPT_CHANGE * contrast


def _unwrapped(picture: _Picture, sound: _Picture) -> _Picture | None:
    """If its ends continue each other, and cutting it at its seam gives the sound scene back."""
    for axis, lines in enumerate((picture.rows, picture.columns)):
        if lines.ends_are_joined:
            unwrapped = _Picture(np.roll(picture.green, -lines.plainest_seam, axis))
            change = _change(picture.sketch, sound.sketch)
            is_nearer = _change(unwrapped.sketch, sound.sketch) < _UNWRAPPED_CHANGE * change
            if is_nearer and lines.seams(_WRAP_SHARE):
                return unwrapped
    return None


def _changed_on_one_side(lines: _Lines, before: _Lines, seam: int) -> bool:
    above = _change(lines.samples[:seam], before.samples[:seam])
    below = _change(lines.samples[seam:], before.samples[seam:])
    return max(above, below) > _ONE_SIDED * min(above, below)
