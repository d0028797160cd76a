"""The work on one frame of an evaluation. It needs no other frame, so workers can do it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.gate.scoring import ScoredFrame, score_frame
from alert_ros.gate.settings import Settings
from alert_ros.images.picture import THUMBNAIL_SIZE, Pixels
from alert_ros.model.features import feature_set, intactness
from alert_ros.model.model import Model
from alert_ros.offline.acceptance import damaged_copies
from alert_ros.segmenters.base import Segmentation, Segmenter
from alert_ros.segmenters.quality import Assessment, QualityMetric, is_blank, own_references
from alert_ros.sources.masks import true_mask
from alert_ros.sources.source import Frame


class Trial(NamedTuple):
    """One frame with one simulated fault, measured as the frame itself is."""

    kind: str
    scored: ScoredFrame
    quality: float
    intactness: float
    ids: Array


class Measured(NamedTuple):
    gate_seconds: float
    intactness: float = np.nan
    #: As it was measured, before `share_that_counts`.
    quality: float = np.nan
    #: Whether the reference has nothing in it to lose.
    empty: bool = False
    base_score: float = np.nan
    segmenter_seconds: float = np.nan
    blank_truth: bool = False
    error: FrameError | None = None
    #: The segmenter's mask, at the size of a thumbnail.
    ids: Array | None = None
    trials: tuple[Trial, ...] = ()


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
    #: For the acceptance test, the number of frames that share its trials; otherwise 0.
    frames_on_trial: int = 0

    def __call__(self, frame: Frame) -> tuple[ScoredFrame, Measured]:
        started = time.thread_time()
        scored = score_frame(frame.picture, self.model, self.settings)
        result = Measured(time.thread_time() - started)
        if scored.thumbnail is None:
            return scored, result
        result = result._replace(intactness=self._intactness(scored))
        if not (self.segmenter or self.use_truth):
            return scored, result
        try:
            return scored, self._assess(frame, result)
        except FrameError as error:
            found_nothing = error.kind == "no_labels" and not self.use_truth
            return scored, result._replace(error=error, empty=found_nothing)

    def _intactness(self, scored: ScoredFrame) -> float:
        """By today's network, so that a frame's quality is the same whichever model is tried."""
        assert scored.prediction and scored.thumbnail is not None
        cells = scored.prediction.damage
        if cells is None or self.model.predictor.features.weights != feature_set().weights:
            cells = feature_set().cells(scored.thumbnail)
        return intactness(cells, self.metric.region)

    def _assess(self, frame: Frame, result: Measured) -> Measured:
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
            assess = partial(self.metric.against_truth, truth=truth)
            result = result._replace(blank_truth=is_blank(truth, self.metric.ignore))
        else:
            assert self.segmenter
            references = own_references(bgr, found, self.segmenter)
            assess = partial(self.metric.against_itself, references=references)
        assessment = assess(found)
        return result._replace(
            quality=assessment.quality,
            empty=assessment.empty,
            base_score=np.nan if found.entropy is None else -float(found.entropy.mean()),
            ids=_small(found.ids),
            trials=tuple(self._trials(bgr, frame.row, assess)),
        )

    def _trials(
        self, bgr: Array, row: int, assess: Callable[[Segmentation], Assessment]
    ) -> Iterator[Trial]:
        if not (self.segmenter and self.frames_on_trial):
            return
        may_shrink = not self.segmenter.depends_on_size
        for kind, damaged in damaged_copies(bgr, row, self.frames_on_trial, may_shrink):
            scored = score_frame(Pixels(damaged), self.model, self.settings)
            found = self.segmenter(damaged)
            quality = assess(found).quality
            yield Trial(kind, scored, quality, self._intactness(scored), _small(found.ids))


def _small(ids: Array) -> Array:
    return cv2.resize(ids, THUMBNAIL_SIZE, interpolation=cv2.INTER_NEAREST)
