"""What training adds to the shipped network, for one vision system on one camera.

It keeps three things apart. The network sees damage, the same in any scene. `Sensitivity` knows how
much this system minds it. A head knows how hard a scene is, but only a scene like those that it
was trained on, so it counts for less as `Novelty` grows.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alert_ros.core.types import Array
from alert_ros.model.features import BANDS, Features, band_means, cell_shares, cell_weights
from alert_ros.model.grades import BAD_SHARE, DEAD_SHARE
from alert_ros.model.heads import Calibration, CellHead, KernelHead, Novelty, Sensitivity
from alert_ros.model.network import LOSS
from alert_ros.model.region import WHOLE_FRAME, Region

# Between these novelties the head hands over to the damage. Up to the middle a scene is familiar.
_FADE_START = 1.0
_FADE_END = 1.3
# In an unfamiliar scene the score is this share of what the damage leaves: low enough that unknown
# damage never scores high, and above a bad frame. The head only breaks ties, within the span.
UNFAMILIAR_LEVEL = 0.93
_UNFAMILIAR_SPAN = 0.04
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
    vector = bands if features.paper is None else features.paper
    weights = cell_weights(region)
    return RegionFeatures(cells, weights, filled, bands, vector, float(weights.dot(cells[:, LOSS])))


class Terms(NamedTuple):
    """What `Adaptation.mix` weighs. Each is higher for a better frame, and 0 without its head."""

    frame_head: float
    damage: float
    cell_loss: float = 0.0
    cell_doubt: float = 0.0


class Estimates(NamedTuple):
    """What the heads and the sensitivity make of a frame."""

    terms: Terms
    #: The quality that the damage leaves, in the region and in each cell.
    after_damage: float
    damage_map: Array
    head_map: Array


@dataclass
class Estimators:
    """What is fitted again for each fold of the validation. Training fits one of the two heads."""

    usual_quality: float
    #: What `sensitivity` leaves of a usual frame. This camera's usual haze or noise is no fault.
    usually_left: float
    sensitivity: Sensitivity
    frame_head: KernelHead | None
    cell_head: CellHead | None

    def __call__(self, frame: RegionFeatures) -> Estimates:
        damage_map = self.sensitivity(frame.cells) * (self.usual_quality / self.usually_left)
        after_damage = min(float(frame.weights.dot(damage_map)), self.usual_quality)
        of_frame = float(self.frame_head(frame.vector)) if self.frame_head else 0.0
        of_damage = log_quality(1 - after_damage)
        if not self.cell_head:
            return Estimates(Terms(of_frame, of_damage), after_damage, damage_map, damage_map)
        losses = self.cell_head(frame.cells, frame.filled, frame.mean_cell)
        loss, doubt, _ = frame.weights.dot(losses).tolist()
        terms = Terms(of_frame, of_damage, log_quality(loss), log_quality(doubt))
        root_of_doubt = losses[:, 2]
        return Estimates(terms, after_damage, damage_map, 1 - root_of_doubt * abs(root_of_doubt))


@dataclass
class Adaptation:
    #: The mean features of the recorded frames.
    usual_cells: Array
    parts: Estimators
    #: A weight for each of `Terms`; those left out are 0.
    mix: Array
    calibration: Calibration
    novelty: Novelty
    #: A frame that is less intact than this is dead, whatever the system makes of it; 0 for never.
    dead_level: float
    #: The default threshold, if it was raised to catch the failures that the head foresees.
    raised_threshold: float | None = None
    #: The head cannot take a score under this share of what the damage leaves.
    floor: float | None = None

    def combine(
        self, frame: RegionFeatures, estimates: Estimates, novelty: float
    ) -> tuple[float, bool, Array]:
        """The score, whether the scene is familiar, and the map."""
        score = self.calibration(self.raw_score(estimates))
        if self.floor:
            score = max(score, self.floor * estimates.after_damage)
        cells = estimates.head_map
        unfamiliarity = _unfamiliarity(novelty)
        if unfamiliarity:
            score, cells = self._fade_to_damage(score, estimates, unfamiliarity)
        if self.dead_level:
            score, cells = self._cap_if_dead(score, cells, frame)
        return score, unfamiliarity < 0.5, np.minimum(np.maximum(cells, 0), 1)

    def raw_score(self, estimates: Estimates) -> float:
        """Before calibration."""
        return sum(weight * term for weight, term in zip(self._mix, estimates.terms))

    def _fade_to_damage(
        self, score: float, estimates: Estimates, share: float
    ) -> tuple[float, Array]:
        """The score and the map, moved by that share to what the damage alone would give."""
        tie_break = math.tanh(4 * (score / estimates.after_damage - UNFAMILIAR_LEVEL))
        by_damage = estimates.after_damage * (UNFAMILIAR_LEVEL + _UNFAMILIAR_SPAN * tie_break)
        by_damage = self._lift_with_threshold(by_damage)
        # The head keeps half of the map: borders between classes are hard in any scene.
        cells = estimates.head_map + 0.5 * share * (estimates.damage_map - estimates.head_map)
        return score + share * (by_damage - score), cells

    def _lift_with_threshold(self, by_damage: float) -> float:
        """A new scene must not pay for a strictness that only familiar ones have earned."""
        if self.raised_threshold is None:
            return by_damage
        usual = self.parts.usual_quality
        top = max(usual, self.raised_threshold)
        lifted = (0, self.raised_threshold, top)
        return float(np.interp(by_damage, (0, BAD_SHARE * usual, usual), lifted))

    def _cap_if_dead(
        self, score: float, cells: Array, frame: RegionFeatures
    ) -> tuple[float, Array]:
        """The cap rises smoothly with the intactness, so it leaves no ties and no step."""
        alive = (1 - frame.loss) / self.dead_level
        score = min(score, DEAD_SHARE * self.parts.usual_quality * alive**2)
        losses = frame.cells[:, LOSS]
        if losses.max() > 1 - self.dead_level:
            cells = cells * np.minimum((1 - losses) / self.dead_level, 1)
        return score, cells

    @cached_property
    def _mix(self) -> list[float]:
        return self.mix.tolist()


def _unfamiliarity(novelty: float) -> float:
    """From 0 in a scene like the training frames to 1 in one where the head knows nothing."""
    return min(max((novelty - _FADE_START) / (_FADE_END - _FADE_START), 0.0), 1.0)
