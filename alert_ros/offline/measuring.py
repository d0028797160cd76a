"""Replays frames through the gate and, if there is one, through the vision system."""

from __future__ import annotations

import time
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from alert_ros.core.errors import FrameError
from alert_ros.core.types import SECOND, Array
from alert_ros.gate.decision import ACTIONS
from alert_ros.gate.scoring import ScoredFrame, score_frame
from alert_ros.gate.settings import Settings
from alert_ros.metrics.groups import number_groups
from alert_ros.model.features import feature_set
from alert_ros.model.model import Model, Outcomes
from alert_ros.offline.replay import RecordedFinding, Replay
from alert_ros.offline.shortlist import Shortlist, sketch
from alert_ros.segmenters.base import Segmentation, Segmenter
from alert_ros.segmenters.quality import QualityMetric, is_blank, own_references
from alert_ros.segmenters.ruined import DEAD_LEVEL, intactness
from alert_ros.sources.masks import true_mask
from alert_ros.sources.skips import Skips
from alert_ros.sources.source import Frame, Source
from alert_ros.sources.table import Table
from alert_ros.sources.workers import Workers

_PICTURES = 6
_FIELDS = (
    "number", "source", "group", "time", "delay", "score", "action", "passed", "familiar",
    "quality", "base_score", "gate_seconds", "segmenter_seconds",
)  # fmt: skip


class Example(NamedTuple):
    name: str
    score: float
    cause: str
    familiar: bool
    thumbnail: Array
    map: Array


@dataclass
class Measurements:
    #: A record of _FIELDS for each frame, in order; NaN where a value is unknown.
    rows: Array
    sources: list[str]
    threshold: float
    #: The name of the quality; empty if none was measured.
    meaning: str
    #: The name of the system's own confidence; empty if it gave none.
    baseline: str
    causes: dict[str, int]
    worst: list[Example]
    best: list[Example]
    trained_on: int
    findings: list[RecordedFinding]

    @property
    def measured(self) -> Array:
        """The rows that have both a score and a quality."""
        return self.rows[np.isfinite(self.rows["score"] + self.rows["quality"])]

    @property
    def outcomes(self) -> Outcomes:
        return _outcomes(self.measured)

    @property
    def scores(self) -> Outcomes:
        """Of every scored frame; its quality may be unknown."""
        return _outcomes(self.rows[np.isfinite(self.rows["score"])])


def _outcomes(rows: Array) -> Outcomes:
    faulted = np.zeros(len(rows), bool)
    return Outcomes(rows["score"], rows["quality"], number_groups(rows["group"]), faulted)


class _Result(NamedTuple):
    gate_seconds: float
    quality: float = np.nan
    base_score: float = np.nan
    segmenter_seconds: float = np.nan
    blank_truth: bool = False
    error: FrameError | None = None


@dataclass(frozen=True)
class FrameMeasurer:
    """How each frame is measured: by a segmenter, from its recorded masks, or not at all."""

    model: Model
    settings: Settings
    metric: QualityMetric
    segmenter: Segmenter | None = None
    use_truth: bool = False

    def __call__(self, frame: Frame) -> tuple[ScoredFrame, _Result]:
        started = time.thread_time()
        scored = score_frame(frame.picture, self.model, self.settings)
        result = _Result(time.thread_time() - started)
        if scored.thumbnail is None or not (self.segmenter or self.use_truth):
            return scored, result
        if (
            not self.use_truth
        ):  # a segmenter may be sure and steady about a frame that shows nothing
            intact = intactness(feature_set().describe(scored.thumbnail).cells, self.metric.region)
            if intact < DEAD_LEVEL:
                return scored, result._replace(quality=0.0)
        try:
            return scored, self._assess(frame, result)
        except FrameError as error:
            return scored, result._replace(error=error)

    def _assess(self, frame: Frame, result: _Result) -> _Result:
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
            quality = self.metric.against_itself(found, references).quality
        confidence = np.nan if found.entropy is None else -float(found.entropy.mean())
        return result._replace(quality=quality, base_score=confidence)


def measure(sources: Sequence[Source], measurer: FrameMeasurer, workers: Workers) -> Measurements:
    """Keeps a few numbers for each frame, and a dozen pictures."""
    replay = Replay(
        sources, measurer.model, measurer.settings, workers, measurer, bool(measurer.segmenter)
    )
    names = [str(source.path) for source in sources]
    known = set() if measurer.model.trained_on is None else set(measurer.model.trained_on.tolist())
    worst: Shortlist[Example] = Shortlist(_PICTURES)
    best: Shortlist[Example] = Shortlist(_PICTURES)
    values, skips = array("d"), Skips("could not be measured")
    groups: dict[str, int] = {}
    causes: dict[str, int] = {}
    trained_on, all_blank = 0, True
    for decision in replay:
        number, frame, result = decision.item
        values.extend(
            (
                number,
                names.index(frame.source),
                groups.setdefault(frame.group, len(groups)),
                np.nan if frame.stamp is None else decision.time / SECOND,
                decision.delay / SECOND,
                np.nan if decision.score is None else decision.score,
                ACTIONS.index(decision.action),
                decision.passed,
                decision.familiar,
                result.quality,
                result.base_score,
                result.gate_seconds,
                result.segmenter_seconds,
            )
        )
        if cause := decision.cause:
            causes[cause] = causes.get(cause, 0) + 1
        prediction, thumbnail = decision.scored.prediction, decision.scored.thumbnail
        if prediction is None or thumbnail is None:
            continue
        skips.count(frame, result.error)
        all_blank &= result.blank_truth or bool(result.error)
        # Any two black frames are the same, without one being a training frame.
        trained_on += decision.scored.checksum in known and bool(np.ptp(thumbnail))
        score, _, familiar, reliability, _ = prediction
        for shortlist, merit in ((worst, -score), (best, score)):
            if shortlist.wants(merit):
                example = Example(frame.name, score, cause, familiar, thumbnail, reliability)
                shortlist.offer(merit, frame, sketch(thumbnail), example)

    rows = np.sort(np.frombuffer(values, [(name, float) for name in _FIELDS]), order="number")
    meaning = baseline = ""
    if measurer.segmenter or measurer.use_truth:
        skips.finish()
        measurer.metric.check_masks(all_blank)
        baseline = "entropy" if np.isfinite(rows["base_score"]).any() else ""
        meaning = measurer.metric.meaning(measurer.use_truth, bool(baseline))
    elif isinstance(table := sources[0], Table):
        rows["quality"], meaning, _ = table.quality(measurer.model.error_scale)
        if table.base_score is not None:
            rows["base_score"], baseline = table.base_score, "base_score"
    return Measurements(
        rows, names, replay.threshold, meaning, baseline, causes,
        worst.items, best.items, trained_on, replay.findings,
    )  # fmt: skip
