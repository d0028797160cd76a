"""Trains a gate for a segmenter."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from alert_ros.arrays import Array
from alert_ros.errors import FrameError
from alert_ros.features import feature_set
from alert_ros.frames.skips import Skips
from alert_ros.frames.source import Frame, Source
from alert_ros.meanings import STABILITY
from alert_ros.metrics.groups import number_groups
from alert_ros.metrics.operating_point import usual_good_enough
from alert_ros.model import Model
from alert_ros.segmenters.base import Segmenter
from alert_ros.training.fitting import fit_model
from alert_ros.training.recipe import Recipe, check_enough
from alert_ros.training.samples import FAULTS_PER_VIEW, FrameSamples, Sample, Sampler
from alert_ros.training.threshold import with_threshold
from alert_ros.workers import Workers, progress

_WANTED_SAMPLES = 6000
_MOST_VIEWS = 8
# Recorded frames differ little in stability, and the least stable need not be wrong. So a frame
# counts as bad only when it is this much less stable than they are.
_STABILITY_MARGIN = 0.05


@dataclass
class Collection:
    frames: list[FrameSamples]
    groups: Array  # for each frame

    @property
    def samples(self) -> list[Sample]:
        return [sample for frame in self.frames for sample in frame.samples]

    @property
    def sample_groups(self) -> Array:
        return np.repeat(self.groups, [len(frame.samples) for frame in self.frames])


def collect(
    sources: Sequence[Source], segmenter: Segmenter, recipe: Recipe, workers: Workers
) -> Collection:
    """Run the segmenter on an even sample of the frames, and on their variants."""
    available = sum(source.labelled if recipe.use_truth else source.count for source in sources)
    wanted = min(available, recipe.max_frames)
    views = math.ceil(_WANTED_SAMPLES / (1 + FAULTS_PER_VIEW) / wanted)
    sampler = Sampler(segmenter, feature_set(recipe.features), recipe, min(views, _MOST_VIEWS))

    def chosen() -> Iterator[Frame]:
        index = 0
        for frame in (frame for source in sources for frame in source):
            if recipe.use_truth and frame.truth is None:
                skips.add(frame, "no_mask", f"its mask {frame.truth_name} is missing")
                continue
            if index * wanted % available < wanted:
                yield frame
            index += 1

    skips, frames, labels = Skips(), [], []
    for frame, result in progress(workers.map(sampler, chosen()), wanted, "segmenting"):
        if isinstance(result, FrameError):
            skips.add(frame, result.kind, str(result))
        else:
            frames.append(result)
            labels.append(frame.group)
    skips.finish(len(frames))
    check_enough(sources[0].path, len(frames))
    recipe.yardstick.check_masks(all(frame.blank_truth for frame in frames))
    return Collection(frames, number_groups(labels))


def train(
    sources: Sequence[Source], segmenter: Segmenter, recipe: Recipe, workers: Workers
) -> Model:
    collection = collect(sources, segmenter, recipe, workers)
    features, samples = feature_set(recipe.features), collection.samples
    model = fit_model(samples, collection.sample_groups, features, recipe.seed, workers.jobs)
    gives_entropy = any(frame.gives_entropy for frame in collection.frames)
    meaning = recipe.yardstick.meaning(recipe.use_truth, gives_entropy)
    good_enough = recipe.good_enough
    if good_enough is None:
        assert model.held_out is not None
        margin = _STABILITY_MARGIN if meaning == STABILITY else 0.0
        good_enough = usual_good_enough(model.held_out) - margin
    about = {
        "sources": [source.path.absolute().name for source in sources],
        "segmenter": f"{segmenter.name.rpartition('/')[2]} ({segmenter.fingerprint[:12]})",
        "frames": len(collection.frames),
        "samples": len(samples),
        "measure": recipe.yardstick.measure,
        "classes": list(recipe.yardstick.classes),
        "seed": recipe.seed,
    }
    marks = np.array([frame.fingerprint for frame in collection.frames], np.uint64)
    model = replace(model, meaning=meaning, trained_on=marks)
    return with_threshold(model, good_enough, recipe.cost, about)
