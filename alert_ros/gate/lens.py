"""Notices dirt on the lens: a part of the picture that stays covered while the scene moves."""

from __future__ import annotations

from collections import deque

import cv2
import numpy as np

from alert_ros.core.types import SECOND, Array
from alert_ros.gate.scoring import ScoredFrame, sketch_of
from alert_ros.model.damage import COVER
from alert_ros.model.model import Model
from alert_ros.model.network import COLUMNS, GRID, ROWS
from alert_ros.model.region import WHOLE_FRAME, Region, coverage

# It looks at a few frames each second, and after every third look it judges the latest ones.
_BETWEEN_LOOKS, _LOOKS_PER_JUDGEMENT = SECOND // 4, 3
_MEMORY, _FEWEST_LOOKS = 3 * SECOND, 4
_LEAST_STRENGTH = 0.02
# The scene moves if this share of its pixels varies by so many levels.
_LIVELY_SHARE, MOVING_LEVELS = 0.2, 3.0
# A pixel stands still if it varies by under this share of what those do.
_STILL_SHARE = 0.25
# The evidence that makes a finding. Borders and bonnets unsettle the network beside them too.
_DIRTY, _DIRTY_IF_FRAMED = 0.3, 1.0
_BLACK = 20


class LensWatch:
    def __init__(self) -> None:
        self._region = WHOLE_FRAME
        self._on_lens = np.zeros(1, np.float32)
        #: Where the lens is dirty, and what to do; empty while it is clean.
        self.problem = ""
        self._looks: deque[tuple[int, Array, Array]] = deque()
        self._count = 0

    def configure(self, model: Model, region: Region) -> None:
        self._region = region
        causes = (*model.predictor.features.causes, "")  # the last channel is the loss
        self._on_lens = np.array([cause == COVER.cause for cause in causes], np.float32)

    def look(self, frame: ScoredFrame, time: int) -> None:
        looks = self._looks
        if looks and time - looks[-1][0] < _BETWEEN_LOOKS:
            return
        if not frame.prediction or frame.prediction.damage is None or frame.green is None:
            return
        looks.append((time, frame.prediction.damage.dot(self._on_lens), sketch_of(frame.green)))
        self._count += 1
        while len(looks) > _FEWEST_LOOKS and time - looks[1][0] >= _MEMORY:
            looks.popleft()
        is_due = self._count % _LOOKS_PER_JUDGEMENT == 0 or len(looks) == _FEWEST_LOOKS
        if is_due and len(looks) >= _FEWEST_LOOKS and time - looks[0][0] >= _MEMORY:
            self._judge()

    def _judge(self) -> None:
        _, blocked, sketches = map(np.array, zip(*self._looks))
        lasting = np.sort(blocked, axis=0)[len(blocked) // 6].reshape(ROWS, COLUMNS)
        # The root, since thin dirt shows only faintly, but over many cells.
        dirt = np.sqrt(np.maximum(lasting - _LEAST_STRENGTH, 0)) * coverage(self._region, GRID)
        if dirt.sum() < _DIRTY:
            self.problem = ""
            return
        change = sketches.std(axis=0)
        if (lively := np.quantile(change, 1 - _LIVELY_SHARE)) < MOVING_LEVELS:
            return  # a finding outlasts a stop
        stillness = np.maximum(1 - change / (_STILL_SHARE * lively), 0)
        dirt *= cv2.resize(stillness, GRID, interpolation=cv2.INTER_AREA)
        frame = _borders(sketches.max(axis=0) < _BLACK)
        frame |= _bonnet(dirt * ~frame)
        dirt[frame] = 0
        if dirt.sum() >= (_DIRTY_IF_FRAMED if frame.any() else _DIRTY):
            self.problem = f"the lens is dirty or blocked {_place(dirt)}; clean it"
        elif dirt.sum() < _DIRTY / 2:
            self.problem = ""


def _borders(black: Array) -> Array:
    """The cells in or beside black bars, or the black corners of a round image."""
    border = black.copy() if black[[0, 0, -1, -1], [0, -1, 0, -1]].all() else np.zeros_like(black)
    for lines, marked in ((black, border), (black.T, border.T)):
        whole = np.asarray(lines.all(axis=1))
        marked[np.minimum.accumulate(whole) | np.minimum.accumulate(whole[::-1])[::-1]] = True
    grown = cv2.dilate(border.astype(np.float32), np.ones((3, 3)))
    return cv2.resize(grown, GRID, interpolation=cv2.INTER_AREA) > 0


def _bonnet(dirt: Array) -> Array:
    """The cells of what rises from the bottom edge, about as much on each side, and stays low."""
    bonnet, rows = np.zeros(dirt.shape, bool), dirt.sum(axis=1)
    left, right = (half.sum() for half in np.hsplit(dirt[-2:], 2))
    if rows[-1] > 0.6 * rows[-2] and rows[-3] < 0.5 * rows[-2:].max():
        bonnet[-3:] = min(left, right) > 0.15 * max(left, right) or rows[-2] < 0.5 * rows[-1]
    return bonnet


def _place(dirt: Array) -> str:
    def third(profile: Array, names: tuple[str, str, str]) -> str:
        places = (np.arange(len(profile)) + 0.5) / len(profile)
        centre = np.average(places, weights=profile)
        if np.average((places - centre) ** 2, weights=profile) > 0.07:  # nearly as if all over
            return ""
        return names[int(centre > 0.38) + int(centre > 0.62)]

    down = third(dirt.sum(axis=1), ("top", "middle", "bottom"))
    across = third(dirt.sum(axis=0), ("left", "centre", "right"))
    words = "centre" if (down, across) == ("middle", "centre") else f"{down} {across}".strip()
    return f"at the {words} of the picture" if words else "in several places"
