"""Trains a gate for one camera's damage, from sound footage and with no segmenter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from alert_ros.core.types import Array
from alert_ros.faults.labels import damage_labels
from alert_ros.faults.simulation import random_damage
from alert_ros.images.picture import checksum
from alert_ros.model.adaptation import UNFAMILIAR_LEVEL
from alert_ros.model.features import cell_weights, feature_set
from alert_ros.model.model import Model
from alert_ros.model.network import CELLS, GRID, LOSS
from alert_ros.model.prediction import INTACTNESS
from alert_ros.sources.skips import Attempt
from alert_ros.sources.source import Source
from alert_ros.sources.workers import Workers
from alert_ros.training.assembly import model_of
from alert_ros.training.collection import collect
from alert_ros.training.deadline import Deadline
from alert_ros.training.lessons import Lesson
from alert_ros.training.planning import Pace, Plan, Runs, available_frames, even_sample
from alert_ros.training.recipe import Recipe
from alert_ros.training.samples import FrameSamples, Sample
from alert_ros.training.threshold import with_trained_threshold
from alert_ros.training.views import TrainingFrame, other_view

# These take about half a minute on two cores.
_MOST_FRAMES = 200
_VIEWS = 1000
_SAMPLING_SHARE = 0.6
_NO_CLASSES = np.zeros((CELLS, 0), np.uint16)


@dataclass(frozen=True)
class _CameraSampler:
    """A view's quality is what its simulated faults leave of it, by the table of damage."""

    recipe: Recipe

    def __call__(self, frame: TrainingFrame) -> FrameSamples:
        thumbnail = frame.picture.thumbnail(self.recipe.bit_depth)
        mark = checksum(thumbnail)
        rng = np.random.default_rng([self.recipe.seed, mark])
        samples = []
        for index in range(int(frame.views + rng.random())):
            view = other_view(thumbnail, None, rng)[0] if index else thumbnail
            original = self._sample(view, np.zeros(CELLS))._replace(recorded=not index)
            damaged, strengths = random_damage(view, rng)
            # This camera's own darkness is no fault.
            left = _left_in_cells(damaged, strengths) / np.maximum(_left_in_cells(view, {}), 1e-3)
            copy = self._sample(damaged, 1 - np.minimum(left, 1))
            samples += [original, copy._replace(damaged=True, recorded=False, original=original)]
        return FrameSamples(samples, mark)

    def _sample(self, thumbnail: Array, losses: Array) -> Sample:
        region = self.recipe.metric.region
        features = feature_set(self.recipe.features).describe(thumbnail, region)
        both = np.column_stack([losses, losses]).astype(np.float32)
        quality = 1 - float(cell_weights(region).dot(losses))
        return Sample(features, quality, (Lesson(features.cells, both, _NO_CLASSES),))


def _left_in_cells(bgr: Array, strengths: dict[str, Array]) -> Array:
    losses = damage_labels(bgr, strengths)[..., LOSS]
    return 1 - cv2.resize(losses, GRID, interpolation=cv2.INTER_AREA).ravel()


def train_for_camera(
    sources: Sequence[Source], recipe: Recipe, workers: Workers, deadline: Deadline
) -> Model:
    count = max(min(available_frames(sources, recipe), recipe.max_frames, _MOST_FRAMES), 1)
    plan = Plan(count, _VIEWS / count, Runs(2, 2), _SAMPLING_SHARE)
    frames = (
        TrainingFrame(**vars(frame), number=number)
        for number, frame in enumerate(even_sample(sources, recipe, count))
    )
    pace = Pace(plan, deadline)
    results = workers.map(Attempt(_CameraSampler(recipe)), pace.begin(frames), shared=True)
    collection = collect(pace.finish(results), count, sources, recipe)
    fitter = collection.fitter(recipe, deadline)
    # With no segmenter no scene is hard, but in a new place the head takes some for damage.
    fitter.floor = UNFAMILIAR_LEVEL
    fit = fitter.fit(workers.jobs)
    model = model_of(fit, recipe, INTACTNESS, collection.checksums, collection.about(sources))
    return with_trained_threshold(model, recipe)
