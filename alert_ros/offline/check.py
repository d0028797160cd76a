"""Finds out whether a segmenter is fed and read rightly, before anything is built on its masks."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from statistics import median

import numpy as np

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.model.features import feature_set, intactness
from alert_ros.model.grades import is_ruined, usual_intactness
from alert_ros.offline.feeding import compare_preprocessings
from alert_ros.offline.setup_tests import run_tests
from alert_ros.offline.setup_trial import SetupTrial, Specimen
from alert_ros.offline.shortlist import sketch
from alert_ros.segmenters.base import Segmenter
from alert_ros.segmenters.quality import QualityMetric
from alert_ros.sources.masks import true_mask
from alert_ros.sources.skips import Skips
from alert_ros.sources.source import Frame, Source

FRAMES = 12
# For a second try before stopping.
_MANY_FRAMES = 48
_CANDIDATES = 36
_MOST_READ = 600


@dataclass
class Checkup:
    #: None if no frame could be used, and then `unusable` says why.
    trial: SetupTrial | None
    unusable: str = ""
    #: Why the set-up cannot be right; empty if it can.
    problem: str = ""
    failed_test: str = ""
    #: The same segmenter with a preprocessing that does better.
    better: SetupTrial | None = None
    #: The input, the output and so on, in words.
    about: dict[str, str] = field(default_factory=dict)
    tried: list[SetupTrial] = field(default_factory=list)

    @property
    def advice(self) -> list[str]:
        """What is worth saying about a set-up that is not stopped."""
        found = []
        if others := self.about.get("other class maps"):
            used = self.about["output"].rpartition(":")[0]
            found.append(f"the output {used} is used; --segmenter-output picks another: {others}")
        if self.better and not self.problem:
            found.append(
                f"it may not suit this scene; it does better with "
                f"{self.better.segmenter.preprocessing}, so give that if it was trained so"
            )
        return found


def check(
    sources: Sequence[Source],
    segmenter: Segmenter,
    metric: QualityMetric,
    use_truth: bool,
    bit_depth: int,
) -> Checkup:
    """A sound but weak segmenter has no problem."""
    skips = Skips()

    def trial_on(count: int, most_read: int) -> SetupTrial:
        each = math.ceil(max(count, _CANDIDATES) / len(sources))
        frames = (frame for source in sources for frame in source.spread(each, most_read))
        chosen = _varied(frames, count, metric, bit_depth, skips)
        return SetupTrial(segmenter, list(_specimens(chosen, use_truth, bit_depth, skips)), metric)

    trial = trial_on(FRAMES, _MOST_READ)
    if not trial.specimens:
        return Checkup(None, skips.first or "no frame shows anything, or has a mask")
    try:
        checkup = _examine(trial)
        if checkup.problem and len(trial.specimens) == FRAMES and trial.is_sparse:
            checkup = _examine(trial_on(_MANY_FRAMES, sum(source.count for source in sources)))
    except FrameError as error:
        return Checkup(None, f"{sources[0].path}: {error}")
    return checkup


def _varied(
    frames: Iterator[Frame], count: int, metric: QualityMetric, bit_depth: int, skips: Skips
) -> list[Frame]:
    """Sound frames, each as unlike those before it as can be."""
    seen: list[tuple[Frame, Array, float]] = []
    for frame in frames:
        try:
            thumbnail = frame.picture.thumbnail(bit_depth)
        except FrameError as error:
            skips.count(frame, error)
            continue
        intact = intactness(feature_set().cells(thumbnail), metric.region)
        seen.append((frame, sketch(thumbnail).ravel().astype(float), intact))
    intact_shares = np.array([intact for _, _, intact in seen])
    sound = list(compress(seen, ~is_ruined(intact_shares, usual_intactness(intact_shares))))
    if not sound:
        return []
    looks, chosen = np.array([look for _, look, _ in sound]), [len(sound) // 2]
    distance = np.full(len(sound), np.inf)
    while len(chosen) < min(count, len(sound)):
        distance = np.minimum(distance, np.abs(looks - looks[chosen[-1]]).sum(axis=1))
        distance[chosen[-1]] = -1
        chosen.append(int(distance.argmax()))
    return [sound[index][0] for index in chosen]


def _specimens(
    frames: Sequence[Frame], use_truth: bool, bit_depth: int, skips: Skips
) -> Iterator[Specimen]:
    for frame in frames:
        try:
            bgr = frame.picture.bgr(bit_depth)
            yield Specimen(frame.name, bgr, true_mask(frame, bgr) if use_truth else None)
        except FrameError as error:
            skips.count(frame, error)


def _examine(trial: SetupTrial) -> Checkup:
    about = trial.segmenter.describe(trial.specimens[0].bgr) | _facts(trial)
    comparison = compare_preprocessings(trial)
    passed, failed, problem = run_tests(trial, comparison)
    about |= {"tests passed": "; ".join(passed), "test failed": failed}
    return Checkup(trial, "", problem, failed, comparison.best, about, comparison.tried)


def _facts(trial: SetupTrial) -> dict[str, str]:
    shares = trial.class_shares
    commonest = [index for index in np.argsort(-shares)[:12] if shares[index]]
    facts = {
        "class shares": ", ".join(f"{index}: {shares[index]:.1%}" for index in commonest),
        "time for a frame": f"{1000 * median(each.seconds for each in trial.found):.1f} ms",
    }
    return facts | ({"pixel accuracy": f"{trial.accuracy:.3f}"} if trial.has_truth else {})
