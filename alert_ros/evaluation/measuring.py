"""Replays frames through the gate and, if there is one, through the vision system."""

from __future__ import annotations

import time
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from alert_ros.arrays import Array
from alert_ros.errors import FrameError
from alert_ros.frames.masks import true_mask
from alert_ros.frames.picture import fingerprint
from alert_ros.frames.shortlist import Shortlist, sketch
from alert_ros.frames.skips import Skips
from alert_ros.frames.source import Frame, Source
from alert_ros.frames.table import Table
from alert_ros.frames.wire import SECOND
from alert_ros.gating.judge import Verdict, judge
from alert_ros.gating.policy import ACTIONS
from alert_ros.gating.replay import Replay
from alert_ros.gating.settings import Settings
from alert_ros.metrics.groups import number_groups
from alert_ros.model import Model, Outcomes
from alert_ros.segmenters.base import Segmentation, Segmenter
from alert_ros.training.quality import Yardstick, is_blank, own_references, table_quality
from alert_ros.workers import Workers

_PICTURES = 6
_FIELDS = (
    "number", "source", "group", "time", "delay", "score", "action", "passed",
    "quality", "base_score", "gate_seconds", "segmenter_seconds",
)  # fmt: skip


class Example(NamedTuple):
    name: str
    score: float
    cause: str
    thumbnail: Array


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
    warnings: list[str]

    @property
    def measured(self) -> Array:
        """The rows that have both a score and a quality."""
        return self.rows[np.isfinite(self.rows["score"] + self.rows["quality"])]

    @property
    def outcomes(self) -> Outcomes:
        rows = self.measured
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
class Probe:
    """How each frame is measured: by a segmenter, from its recorded masks, or not at all."""

    model: Model
    settings: Settings
    yardstick: Yardstick
    segmenter: Segmenter | None = None
    use_truth: bool = False

    def __call__(self, frame: Frame) -> tuple[Verdict, _Result]:
        started = time.thread_time()
        verdict = judge(frame.picture, self.model, self.settings)
        result = _Result(time.thread_time() - started)
        if verdict.score is None or not (self.segmenter or self.use_truth):
            return verdict, result
        try:
            return verdict, self._assess(frame, result)
        except FrameError as error:
            return verdict, result._replace(error=error)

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
            quality = self.yardstick.against_truth(found, truth).quality
            result = result._replace(blank_truth=is_blank(truth, self.yardstick.ignore))
        else:
            assert self.segmenter
            references = own_references(bgr, found, self.segmenter)
            quality = self.yardstick.against_itself(found, references).quality
        confidence = np.nan if found.entropy is None else -float(found.entropy.mean())
        return result._replace(quality=quality, base_score=confidence)


def measure(sources: Sequence[Source], probe: Probe, workers: Workers) -> Measurements:
    """Keeps a few numbers for each frame, and a dozen pictures."""
    replay = Replay(sources, probe.model, probe.settings, workers, probe, bool(probe.segmenter))
    names = [str(source.path) for source in sources]
    known = set() if probe.model.trained_on is None else set(probe.model.trained_on.tolist())
    worst: Shortlist[Example] = Shortlist(_PICTURES)
    best: Shortlist[Example] = Shortlist(_PICTURES)
    values, skips = array("d"), Skips()
    groups: dict[str, int] = {}
    causes: dict[str, int] = {}
    trained_on, all_blank = 0, True
    for decision in replay:
        number, frame, verdict, result = decision.item
        values.extend(
            (
                number,
                names.index(frame.source),
                groups.setdefault(frame.group, len(groups)),
                np.nan if frame.stamp is None else decision.time / SECOND,
                decision.delay / SECOND,
                np.nan if verdict.score is None else verdict.score,
                ACTIONS.index(decision.action),
                decision.passed,
                result.quality,
                result.base_score,
                result.gate_seconds,
                result.segmenter_seconds,
            )
        )
        if verdict.cause:
            causes[verdict.cause] = causes.get(verdict.cause, 0) + 1
        if result.error:
            skips.add(frame, result.error.kind, str(result.error))
        elif verdict.score is not None:
            all_blank &= result.blank_truth
        if verdict.score is not None and (thumbnail := verdict.thumbnail) is not None:
            # Any two black frames are the same, without one being a training frame.
            trained_on += fingerprint(thumbnail) in known and bool(np.ptp(thumbnail))
            for shortlist, merit in ((worst, -verdict.score), (best, verdict.score)):
                if shortlist.wants(merit):
                    example = Example(frame.name, verdict.score, verdict.cause, thumbnail)
                    shortlist.offer(merit, frame, sketch(thumbnail), example)

    rows = np.sort(np.frombuffer(values, [(name, float) for name in _FIELDS]), order="number")
    meaning = baseline = ""
    if probe.segmenter or probe.use_truth:
        skips.finish(int(np.isfinite(rows["quality"]).sum()), "could not be measured")
        probe.yardstick.check_masks(all_blank)
        baseline = "entropy" if np.isfinite(rows["base_score"]).any() else ""
        meaning = probe.yardstick.meaning(probe.use_truth, bool(baseline))
    elif isinstance(table := sources[0], Table):
        rows["quality"], meaning, _ = table_quality(
            table, probe.model.provenance.get("error scale")
        )
        if table.base_score is not None:
            rows["base_score"], baseline = table.base_score, "base_score"
    return Measurements(
        rows, names, replay.threshold, meaning, baseline, causes,
        worst.items, best.items, trained_on, replay.warnings,
    )  # fmt: skip
