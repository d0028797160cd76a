"""Trains a gate for a segmenter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from alert_ros.model.features import feature_set
from alert_ros.model.model import Model
from alert_ros.segmenters.base import Segmenter
from alert_ros.segmenters.record import record_of
from alert_ros.sources.skips import Attempt
from alert_ros.sources.source import Source
from alert_ros.sources.workers import Workers
from alert_ros.training.assembly import model_of
from alert_ros.training.collection import collect
from alert_ros.training.deadline import Deadline
from alert_ros.training.planning import (
    Pace,
    Plan,
    even_sample,
    make_plan,
    masks_are_mostly_background,
)
from alert_ros.training.recipe import Recipe
from alert_ros.training.samples import Sampler
from alert_ros.training.threshold import with_trained_threshold
from alert_ros.training.views import with_partners


def train(
    sources: Sequence[Source],
    segmenter: Segmenter,
    recipe: Recipe,
    workers: Workers,
    deadline: Deadline,
    announce: Callable[[Plan], object] = lambda plan: None,
) -> Model:
    """`announce` is told the plan before the long work starts."""
    plan = make_plan(sources, segmenter, recipe, workers.count, deadline)
    announce(plan)
    if recipe.use_truth and recipe.choose_measure and masks_are_mostly_background(sources, recipe):
        recipe = replace(recipe, metric=replace(recipe.metric, measure="balanced"))
    sampler = Sampler(segmenter, feature_set(recipe.features), recipe)
    frames = with_partners(even_sample(sources, recipe, plan.frames), recipe.seed)
    pace = Pace(plan, deadline)
    results = workers.map(Attempt(sampler), pace.begin(frames))
    collection = collect(pace.finish(results), plan.frames, sources, recipe)
    sound = collection.sound_frames
    recipe.metric.check_masks(all(frame.blank_truth for frame in sound))
    fit = collection.fitter(recipe, deadline).fit(workers.jobs)

    name = f"{segmenter.name.rpartition('/')[2]} ({segmenter.identity[:12] or 'a node'})"
    about = collection.about(sources) | {"segmenter": name}
    meaning = recipe.metric.meaning(recipe.use_truth, any(each.gives_entropy for each in sound))
    model = model_of(fit, recipe, meaning, collection.checksums, about)
    record = record_of(segmenter, max(frame.size for frame in sound))
    return replace(with_trained_threshold(model, recipe), segmenter=record)
