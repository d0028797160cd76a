"""Gathers the samples of a recording's frames, grades them, and groups them for validation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.metrics.groups import number_groups
from alert_ros.model.adaptation import log_quality
from alert_ros.model.features import feature_set, intactness
from alert_ros.model.grades import DEAD_LEVEL, is_ruined, share_that_counts, usual_intactness
from alert_ros.model.heads import KernelHead
from alert_ros.sources.progress import progress
from alert_ros.sources.skips import Skips
from alert_ros.sources.source import Source
from alert_ros.training.deadline import Deadline
from alert_ros.training.fitting import OF_SVM, Fitter
from alert_ros.training.kernels import fit_svm
from alert_ros.training.recipe import Recipe, check_enough
from alert_ros.training.samples import FrameSamples, Sample
from alert_ros.training.views import TrainingFrame

_FITTING_SHARE = 0.8  # of the time left; the rest is for calibrating and saving


@dataclass
class Collection:
    frames: list[FrameSamples]
    groups: Array  # for each frame

    @property
    def sound_frames(self) -> list[FrameSamples]:
        return [frame for frame in self.frames if not frame.samples[0].damaged]

    @property
    def checksums(self) -> list[int]:
        return [frame.checksum for frame in self.frames]

    def about(self, sources: Sequence[Source]) -> dict[str, Any]:
        """For a model's provenance."""
        return {
            "sources": [source.path.absolute().name for source in sources],
            "frames": len(self.frames),
            "ruined as recorded": f"{len(self.frames) - len(self.sound_frames)} frames",
            "samples": sum(len(frame.samples) for frame in self.frames),
        }

    def fitter(self, recipe: Recipe, deadline: Deadline) -> Fitter:
        fitter = Fitter(
            [sample for frame in self.frames for sample in frame.samples],
            np.repeat(self.groups, [len(frame.samples) for frame in self.frames]),
            region=recipe.metric.region,
            dead_level=DEAD_LEVEL,
            seed=recipe.seed,
            deadline=deadline.share(_FITTING_SHARE),
        )
        if recipe.features == "paper":
            fitter.terms = OF_SVM
            fitter.fit_frame_head = partial(_fit_paper_head, recipe.seed)
        return fitter


def collect(
    results: Iterable[tuple[TrainingFrame, FrameSamples | FrameError]],
    count: int,
    sources: Sequence[Source],
    recipe: Recipe,
) -> Collection:
    """From the results of about `count` frames, as they come."""
    usable = Skips().usable(progress(results, count, "sampling"))
    numbers, labels, frames = zip(*((f.number, f.group, found) for f, found in usable))
    intact = _intactness([frame.samples[0] for frame in frames], recipe)
    usually_intact = usual_intactness(intact)
    ruined = is_ruined(intact, usually_intact)
    check_enough(sources[0].path, int((~ruined).sum()), int(ruined.sum()))
    kept = [_graded(*each, usually_intact, recipe) for each in zip(frames, ruined)]
    # Blocks of time are cut by the sound frames, so that no fold is left without any.
    groups = np.zeros(len(kept), int)
    groups[~ruined] = number_groups(np.array(labels)[~ruined])
    groups[ruined] = groups[~ruined][np.maximum(np.cumsum(~ruined)[ruined] - 1, 0)]
    group_of = {
        number: int(group) for number, group, bad in zip(numbers, groups, ruined) if not bad
    }
    return Collection([_with_partner_groups(frame, group_of) for frame in kept], groups)


def _intactness(samples: Sequence[Sample], recipe: Recipe) -> Array:
    return np.array([intactness(each.features.cells, recipe.metric.region) for each in samples])


def _graded(
    frame: FrameSamples, ruined: bool, usually_intact: float, recipe: Recipe
) -> FrameSamples:
    """With the qualities that count. A ruined frame is no reference for views or faults."""
    samples = [frame.samples[0]._replace(damaged=True)] if ruined else frame.samples
    empty = np.array([sample.empty for sample in samples])
    own_reference = ruined and not recipe.use_truth
    shares = share_that_counts(_intactness(samples, recipe), usually_intact, empty, own_reference)
    graded: list[Sample] = []
    for sample, share in zip(samples, shares.tolist()):
        original = graded[-1] if sample.original else None  # a damaged copy follows its original
        graded.append(sample.scaled(share)._replace(original=original))
    return frame._replace(samples=graded)


def _with_partner_groups(frame: FrameSamples, group_of: dict[int, int]) -> FrameSamples:
    """Views that were spliced with a ruined frame are left out."""
    samples = [
        sample if sample.partner is None else sample._replace(partner=group_of[sample.partner])
        for sample in frame.samples
        if sample.partner is None or sample.partner in group_of
    ]
    return frame._replace(samples=samples)


def _fit_paper_head(
    seed: int, samples: Sequence[Sample], vectors: Array, group: Array
) -> KernelHead:
    target = np.array([log_quality(1 - sample.quality) for sample in samples])
    return fit_svm(vectors, target, group, feature_set("paper").blocks, seed=seed)
