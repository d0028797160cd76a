"""The work on one frame of an evaluation. It needs no other frame, so workers can do it."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.gate.scoring import ScoredFrame, score_frame
from alert_ros.gate.settings import Settings
from alert_ros.images.picture import THUMBNAIL_SIZE
from alert_ros.model.model import Model
from alert_ros.offline.acceptance import HARMFUL_AGREEMENT, FaultTrials, Trial
from alert_ros.segmenters.base import Segmentation, Segmenter
from alert_ros.segmenters.quality import QualityMetric, is_blank, own_references
from alert_ros.segmenters.ruined import DEAD_LEVEL, intactness_of
from alert_ros.sources.masks import true_mask
from alert_ros.sources.source import Frame

# Under this intactness, finding nothing is put down to the damage.
_DAMAGED = 0.6


class Measured(NamedTuple):
    gate_seconds: float
    quality: float = np.nan
    base_score: float = np.nan
    segmenter_seconds: float = np.nan
    blank_truth: bool = False
    error: FrameError | None = None
    #: The segmenter's mask, at the size of a thumbnail.
    ids: Array | None = None
    harmful: tuple[Trial, ...] = ()


@dataclass(frozen=True)
class FrameMeasurer:
    """How each frame is measured: by a segmenter, from its recorded masks, or not at all."""

    model: Model
    settings: Settings
    metric: QualityMetric
    segmenter: Segmenter | None = None
    use_truth: bool = False
    #: Whether the model was trained for another segmenter than this one.
    is_another: bool = False
    trials: FaultTrials | None = None

    def with_trials(self, frames: int) -> FrameMeasurer:
        """For the acceptance test on so many frames, if there is a segmenter to run it on."""
        score = partial(score_frame, model=self.model, settings=self.settings)
        if not self.segmenter:
            return self
        return replace(self, trials=FaultTrials(frames, self.segmenter, self.metric, score))

    def __call__(self, frame: Frame) -> tuple[ScoredFrame, Measured]:
        started = time.thread_time()
        scored = score_frame(frame.picture, self.model, self.settings)
        result = Measured(time.thread_time() - started)
        if scored.thumbnail is None or not (self.segmenter or self.use_truth):
            return scored, result
        intact = intactness_of(scored, self.metric.region)
        # A segmenter may be sure and steady about a frame that shows nothing.
        if intact < DEAD_LEVEL and not self.use_truth:
            return scored, result._replace(quality=0.0)
        try:
            return scored, self._assess(frame, intact, result)
        except FrameError as error:
            if error.kind == "no_labels" and intact < _DAMAGED and not self.use_truth:
                return scored, result._replace(quality=0.0)
            return scored, result._replace(error=error)

    def _assess(self, frame: Frame, intact: float, result: Measured) -> Measured:
        bgr = frame.picture.bgr(self.settings.bit_depth)
        truth = true_mask(frame, bgr) if self.use_truth else None
        if self.segmenter:
            found = self.segmenter(bgr)
            result = result._replace(segmenter_seconds=found.seconds)
        elif frame.recorded:
            found = Segmentation(frame.recorded.class_ids().astype(np.uint16))
        else:
            raise FrameError("no_mask", "the bag has no recorded mask with its stamp")
        if truth is not None:
            quality = self.metric.against_truth(found, truth).quality
            result = result._replace(blank_truth=is_blank(truth, self.metric.ignore))
        else:
            assert self.segmenter
            references = own_references(bgr, found, self.segmenter)
            assessment = self.metric.against_itself(found, references)
            quality = assessment.quality * (intact if assessment.empty else 1)
        trials = self.trials(frame, bgr, found) if self.trials and intact >= _DAMAGED / 2 else ()
        return result._replace(
            quality=quality,
            base_score=np.nan if found.entropy is None else -float(found.entropy.mean()),
            ids=_small(found.ids),
            harmful=tuple(
                trial._replace(ids=_small(trial.ids))
                for trial in trials
                if trial.agreement < HARMFUL_AGREEMENT
            ),
        )


def _small(ids: Array) -> Array:
    return cv2.resize(ids, THUMBNAIL_SIZE, interpolation=cv2.INTER_NEAREST)
