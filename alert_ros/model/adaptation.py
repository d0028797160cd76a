"""What training adds to the shipped network, for one vision system on one camera.

It keeps three things apart. The network sees damage, the same in any scene. `Sensitivity` knows how
much this system minds it. The heads know how hard a scene is, but only a scene like those that they
were trained on, so they count for less as `Novelty` grows.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alert_ros.core.types import Array
from alert_ros.model.features import BANDS, Features, band_means, cell_shares, cell_weights
from alert_ros.model.heads import Calibration, CellHead, KernelHead, Novelty, Sensitivity
from alert_ros.model.network import LOSS
from alert_ros.model.region import WHOLE_FRAME, Region

#: Between these novelties the heads hand over to the damage. Up to the middle a scene is familiar.
_FADE = (1.0, 1.3)
# In an unfamiliar scene the score is this share of what the damage leaves: low enough that unknown
# damage never scores high, and well above the default threshold. The heads only break ties.
_UNFAMILIAR_LEVEL, _UNFAMILIAR_SPAN = 0.93, 0.04
#: A dead frame scores under this share of the usual quality.
DEAD_SHARE = 0.45
_BAND_MEAN = np.full(BANDS, 1 / BANDS, np.float32)


def log_quality(loss: float) -> float:
    """On this scale the small errors of ordinary frames count beside the large ones of faults."""
    return -math.log(max(loss, 0.0) + 0.02)


class RegionFeatures(NamedTuple):
    """A frame's features, as far as they lie in the region."""

    cells: Array
    #: Each cell's share of the region.
    weights: Array
    #: These see a usual frame outside the region.
    filled: Array
    bands: Array
    vector: Array
    #: The network's loss over the region.
    loss: float

    @property
    def mean_cell(self) -> Array:
        return _BAND_MEAN.dot(self.bands.reshape(BANDS, -1))


def in_region(features: Features, region: Region, usual_cells: Array) -> RegionFeatures:
    filled = cells = features.cells
    if region != WHOLE_FRAME:
        filled = usual_cells + (cells - usual_cells) * cell_shares(region)[:, None]
    bands = band_means(filled)
    vector, weights = bands if features.paper is None else features.paper, cell_weights(region)
    return RegionFeatures(cells, weights, filled, bands, vector, float(weights.dot(cells[:, LOSS])))


class Opinions(NamedTuple):
    """What each part makes of a frame."""

    #: The rival predictions that `Adaptation.mix` weighs, each higher for a better frame.
    rivals: tuple[float, ...]
    #: The quality that the damage leaves, in the region and in each cell.
    after_damage: float
    after_damage_map: Array
    head_map: Array


@dataclass
class Parts:
    """Those that are fitted again for each fold of the validation."""

    usual_quality: float
    #: What `sensitivity` leaves of a usual frame. This camera's usual haze or noise is no fault.
    usually_left: float
    sensitivity: Sensitivity
    frame_head: KernelHead
    cell_head: CellHead | None

    def __call__(self, frame: RegionFeatures, asks_frame_head: bool = True) -> Opinions:
        left = self.sensitivity(frame.cells) * (self.usual_quality / self.usually_left)
        after_damage = min(float(frame.weights.dot(left)), self.usual_quality)
        rivals = [
            float(asks_frame_head and self.frame_head(frame.vector)),
            log_quality(1 - after_damage),
        ]
        head_map = left
        if self.cell_head:
            losses = self.cell_head(frame.cells, frame.filled, frame.mean_cell)
            rivals += map(log_quality, frame.weights.dot(losses).tolist()[:2])
            root = losses[:, 2]
            head_map = 1 - root * abs(root)
        return Opinions(tuple(rivals), after_damage, left, head_map)


@dataclass
class Adaptation:
    #: The mean features of the recorded frames.
    usual_cells: Array
    parts: Parts
    mix: Array
    calibration: Calibration
    novelty: Novelty
    #: A frame that is less intact than this is dead, whatever the system makes of it; 0 for never.
    dead_level: float

    def opinions(self, frame: RegionFeatures) -> Opinions:
        """Of the parts that count."""
        return self.parts(frame, self._mix[0] != 0)

    def combine(
        self, frame: RegionFeatures, opinions: Opinions, novelty: float
    ) -> tuple[float, bool, Array]:
        """The score, whether the scene is familiar, and the map."""
        raw = sum(weight * rival for weight, rival in zip(self._mix, opinions.rivals))
        score, cells = self.calibration(raw), opinions.head_map
        doubt = min(max((novelty - _FADE[0]) / (_FADE[1] - _FADE[0]), 0.0), 1.0)
        if doubt:
            lean = math.tanh(4 * (score / opinions.after_damage - _UNFAMILIAR_LEVEL))
            by_damage = opinions.after_damage * (_UNFAMILIAR_LEVEL + _UNFAMILIAR_SPAN * lean)
            score += doubt * (by_damage - score)
            cells = cells + 0.5 * doubt * (opinions.after_damage_map - cells)
        if self.dead_level:
            alive = (1 - frame.loss) / self.dead_level
            score = min(score, DEAD_SHARE * self.parts.usual_quality * alive**2)
            if (losses := frame.cells[:, LOSS]).max() > 1 - self.dead_level:
                cells = cells * np.minimum((1 - losses) / self.dead_level, 1)
        return score, doubt < 0.5, np.minimum(np.maximum(cells, 0), 1)

    @cached_property
    def _mix(self) -> list[float]:
        return self.mix.tolist()
