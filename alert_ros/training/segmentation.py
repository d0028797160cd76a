"""Trains a gate for a segmenter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from alert_ros.core.types import Array
from alert_ros.metrics.curves import standardised
from alert_ros.metrics.groups import number_groups
from alert_ros.model.adaptation import log_quality
from alert_ros.model.features import FeatureSet, feature_set
from alert_ros.model.heads import KernelHead
from alert_ros.model.model import Model
from alert_ros.segmenters.base import Segmenter
from alert_ros.segmenters.record import record_of
from alert_ros.segmenters.ruined import DEAD_LEVEL, find_ruined, intactness
from alert_ros.sources.skips import Attempt, Skips
from alert_ros.sources.source import Source
from alert_ros.sources.workers import Workers, progress
from alert_ros.training.fitting import Fitter, usual_quality
from alert_ros.training.kernels import fit_ridge, fit_svm
from alert_ros.training.planning import Plan, even_sample, make_plan, masks_are_mostly_background
from alert_ros.training.recipe import Recipe, check_enough
from alert_ros.training.samples import FrameSamples, Sample, Sampler
from alert_ros.training.threshold import finished_model, segmenter_threshold
from alert_ros.training.views import PairedFrame, with_partners

# What the frame's head predicts far from all that it saw, in standard deviations from the mean.
_PRIOR = -1.0


@dataclass
class Collection:
    frames: list[FrameSamples]
    groups: Array  # for each frame
    #: How intact the camera's usual frame is.
    usually_intact: float

    @property
    def samples(self) -> list[Sample]:
        return [sample for frame in self.frames for sample in frame.samples]

    @property
    def sample_groups(self) -> Array:
        return np.repeat(self.groups, [len(frame.samples) for frame in self.frames])


def collect(
    sources: Sequence[Source], segmenter: Segmenter, recipe: Recipe, plan: Plan, workers: Workers
) -> Collection:
    """Run the segmenter on an even sample of the frames, and on their variants."""
    sampler = Attempt(Sampler(segmenter, feature_set(recipe.features), recipe, plan.views))
    results = workers.map(
        sampler, with_partners(even_sample(sources, recipe, plan.frames), recipe.seed)
    )
    usable = Skips().usable(progress(results, plan.frames, "segmenting"))
    numbers, labels, frames = zip(
        *((cast(PairedFrame, f).number, f.group, found) for f, found in usable)
    )

    intact = np.array(
        [intactness(f.samples[0].features.cells, recipe.metric.region) for f in frames]
    )
    ruined, usually_intact = find_ruined(intact)
    sound = [frame for frame, is_ruined in zip(frames, ruined) if not is_ruined]
    check_enough(sources[0].path, len(sound), int(ruined.sum()))
    recipe.metric.check_masks(all(frame.blank_truth for frame in sound))
    usual = usual_quality([frame.samples[0] for frame in sound])
    # A ruined frame is a bad one, and no reference for views or faults.
    kept = [
        frame._replace(samples=[frame.samples[0].at_most(usual * left)._replace(damaged=True)])
        if is_ruined
        else frame
        for frame, is_ruined, left in zip(frames, ruined, intact / usually_intact)
    ]
    # Blocks of time are cut by the sound frames, so that no fold is left without any.
    groups = np.zeros(len(kept), int)
    groups[~ruined] = number_groups(np.array(labels)[~ruined])
    groups[ruined] = groups[~ruined][np.maximum(np.cumsum(~ruined)[ruined] - 1, 0)]
    group_of = {
        number: int(group) for number, group, bad in zip(numbers, groups, ruined) if not bad
    }
    return Collection(
        [_with_partner_groups(frame, group_of) for frame in kept], groups, usually_intact
    )


def _with_partner_groups(frame: FrameSamples, group_of: dict[int, int]) -> FrameSamples:
    """Views that were spliced with a ruined frame are left out."""
    samples = [
        sample if sample.partner is None else sample._replace(partner=group_of[sample.partner])
        for sample in frame.samples
        if sample.partner is None or sample.partner in group_of
    ]
    return frame._replace(samples=samples)


def _fit_frame_head(
    features: FeatureSet, seed: int, samples: Sequence[Sample], vectors: Array, group: Array
) -> KernelHead:
    local_losses = (float(sample.lessons[0].losses[:, 1].mean()) for sample in samples)
    target = standardised(
        [log_quality(1 - s.quality) + log_quality(local) for s, local in zip(samples, local_losses)]
    )
    if features.name == "paper":
        return fit_svm(vectors, target, group, features.blocks, seed=seed)
    weight = np.array([1.0 if sample.damaged else 2.0 for sample in samples])
    return fit_ridge(vectors, target, weight, _PRIOR, seed)


def fitter_of(collection: Collection, recipe: Recipe) -> Fitter:
    return Fitter(
        collection.samples,
        collection.sample_groups,
        partial(_fit_frame_head, feature_set(recipe.features), recipe.seed),
        recipe.metric.region,
        min(DEAD_LEVEL, 0.4 * collection.usually_intact),
        recipe.seed,
    )


def train(
    sources: Sequence[Source],
    segmenter: Segmenter,
    recipe: Recipe,
    workers: Workers,
    announce: Callable[[Plan], object] = lambda plan: None,
) -> Model:
    """`announce` is told the plan before the long work starts."""
    announce(plan := make_plan(sources, segmenter, recipe, workers.count))
    if recipe.use_truth and recipe.choose_measure and masks_are_mostly_background(sources, recipe):
        recipe = replace(recipe, metric=replace(recipe.metric, measure="balanced"))
    collection = collect(sources, segmenter, recipe, plan, workers)
    fit = fitter_of(collection, recipe).fit(workers.jobs)
    frames = collection.frames
    about = {
        "sources": [source.path.absolute().name for source in sources],
        "segmenter": f"{segmenter.name.rpartition('/')[2]} ({segmenter.identity[:12] or 'a node'})",
        "frames": len(frames),
        "ruined as recorded": f"{sum(f.samples[0].damaged for f in frames)} frames, taken as bad",
        "samples": len(collection.samples),
    }
    meaning = recipe.metric.meaning(recipe.use_truth, any(f.gives_entropy for f in frames))
    checksums = [frame.checksum for frame in frames]
    model = finished_model(fit, segmenter_threshold(fit, recipe), recipe, meaning, checksums, about)
    return replace(model, segmenter=record_of(segmenter, max(frame.size for frame in frames)))
