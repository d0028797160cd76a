"""Finds out whether a segmenter is fed and read rightly, before anything is built on its masks."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import compress
from statistics import median

import numpy as np

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.model.features import feature_set, intactness
from alert_ros.model.grades import is_ruined, usual_intactness
from alert_ros.offline.setup_trial import SetupTrial, Specimen, kappa
from alert_ros.offline.shortlist import sketch
from alert_ros.segmenters.base import Segmenter
from alert_ros.segmenters.quality import QualityMetric
from alert_ros.sources.masks import true_mask
from alert_ros.sources.skips import Skips
from alert_ros.sources.source import Frame, Source

FRAMES = 12
# Frames for a quick look at each other preprocessing, and for a second try before stopping.
_FEW, _MANY = 4, 48
_CANDIDATES, _MOST_READ = 36, 600
# As kappa. A segmenter far from home still has a steadiness of 0.7 or more.
_NO_AGREEMENT, _UNSTEADY, _UNSTEADY_IF_SPARSE = 0.05, 0.3, 0.65


@dataclass
class Checkup:
    #: None if no frame could be used, and then `unusable` says why.
    trial: SetupTrial | None
    unusable: str = ""
    #: Why the set-up cannot be right; empty if it can.
    problem: str = ""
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
            found.append(f"the segmenter does better with {self.better.segmenter.preprocessing}")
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
        if checkup.problem and len(trial.specimens) == FRAMES and _is_sparse(trial):
            checkup = _examine(trial_on(_MANY, sum(source.count for source in sources)))
    except FrameError as error:
        return Checkup(None, f"{sources[0].path}: {error}")
    return checkup


def _is_sparse(trial: SetupTrial) -> bool:
    """What it looks for may be rare."""
    return bool(trial.class_shares.max() > 0.9) and not trial.is_a_quantity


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
    checkup = Checkup(trial, about=trial.segmenter.describe(trial.specimens[0].bgr))
    checkup.about |= _facts(trial)
    few = trial.first(_FEW)
    checkup.tried = [few, *map(few.fed_otherwise, trial.segmenter.alternatives())]
    best, advantage = max(
        ((other, _advantage(other, few)) for other in checkup.tried[1:]),
        key=lambda pair: pair[1],
        default=(few, 0.0),
    )
    if advantage > 0:  # the best of several on a few frames may be luck
        best = trial.fed_otherwise(best.segmenter)
        advantage = _advantage(best, trial)
    checkup.better = best if advantage > 0 else None
    checkup.problem = _problem(trial, checkup.better, advantage >= 1)
    return checkup


def _advantage(other: SetupTrial, own: SetupTrial) -> float:
    """Above 0 if it is better, and from 1 on by so much that `own` cannot be right."""
    with suppress(FrameError):
        if own.has_truth:
            gained = kappa(*other.labelled) - max(agreement := kappa(*own.labelled), 0)
            return (gained - 0.03) / (0.25 * (1 - agreement) + 0.02)
        gained = (other.information + 0.01) / (own.information + 0.01)
        # A wrong scale can make a network very sure, but not steady. One that looks at single
        # pixels is steady with any, and so tells nothing.
        if gained < 1.05 or other.is_a_quantity or other.is_overdriven or other.steadiness < 0.85:
            return 0.0
        steadier = (1 - own.steadiness) / (1.005 - other.steadiness)
        return min((gained - 1.05) / 0.15, (steadier - 1.1) / 0.4)
    return 0.0


def _problem(trial: SetupTrial, better: SetupTrial | None, is_far_better: bool) -> str:
    if better and is_far_better:
        measure = "its masks are far surer and steadier"
        if trial.has_truth:
            measure = f"its accuracy rises from {trial.accuracy:.2f} to {better.accuracy:.2f}"
        return f"it is fed wrongly: {measure} with {better.segmenter.preprocessing}"
    remedy = "check its preprocessing and its output, and that the recording shows what it finds"
    if trial.is_a_quantity:
        return "it is no segmenter: its one map holds a smooth quantity such as depth, not classes"
    if trial.is_one_class:
        what = f"every pixel of {len(trial.specimens)} frames is class {trial.ids.max()}"
        return f"it finds nothing: {what}; {remedy}"
    if trial.ignores_the_picture:
        return f"its output is constant, whatever the picture shows; {remedy}"
    if trial.has_truth:
        return _problem_with_truth(trial, remedy)
    least = _UNSTEADY_IF_SPARSE if _is_sparse(trial) else _UNSTEADY
    if max(trial.steadiness, trial.foreground_steadiness) < least:
        return f"it finds nothing: much of what it marks is gone when a frame is mirrored; {remedy}"
    return ""


def _problem_with_truth(trial: SetupTrial, remedy: str) -> str:
    agreement, classes = kappa(*trial.labelled), trial.found[0].classes
    if classes and ((truth := trial.labelled[1]) >= classes).mean() > 0.5:
        return (
            f"the true masks hold the id {truth.max()}, but it has {classes} classes; see --ignore"
        )
    start = f"it agrees with almost nothing in the true masks (accuracy {trial.accuracy:.2f})"
    if agreement < 0.2 and trial.kappa_if_renumbered > 0.6:
        return f"{start}; the two number their classes differently"
    if agreement < _NO_AGREEMENT:
        return f"{start}; check that they are these frames', then {remedy}"
    return ""


def _facts(trial: SetupTrial) -> dict[str, str]:
    shares = trial.class_shares
    commonest = [index for index in np.argsort(-shares)[:12] if shares[index]]
    facts = {
        "class shares": ", ".join(f"{index}: {shares[index]:.1%}" for index in commonest),
        "time for a frame": f"{1000 * median(each.seconds for each in trial.found):.1f} ms",
    }
    return facts | ({"pixel accuracy": f"{trial.accuracy:.3f}"} if trial.has_truth else {})
