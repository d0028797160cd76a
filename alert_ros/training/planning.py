"""How many frames and views a training can afford, and what it should measure."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from time import perf_counter
from typing import NamedTuple, TypeVar

import numpy as np

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.model.features import feature_set
from alert_ros.segmenters.base import Segmentation, Segmenter
from alert_ros.segmenters.quality import MOVES, commonest_class
from alert_ros.sources.masks import true_mask
from alert_ros.sources.source import Frame, Source
from alert_ros.training.deadline import Deadline
from alert_ros.training.recipe import FEWEST_FRAMES, Recipe
from alert_ros.training.samples import FAULTED_SHARE, Sampler
from alert_ros.training.views import TrainingFrame

Result = TypeVar("Result")
#: Runs of the segmenter. With a small one, these take a few minutes on two cores.
MOST_RUNS = 8500
MOST_VIEWS = 32
_FEWEST_PLANNED = 2 * FEWEST_FRAMES  # some may turn out ruined
_PLANNED_SHARE = 0.9  # of the time left; the rest is for calibrating and saving
_FITTING_SECONDS_PER_RUN = 0.007
# Below this share of background, plain pixel accuracy already falls far enough for an empty mask.
_MOSTLY = 0.7


class Runs(NamedTuple):
    """Of the segmenter, for one frame."""

    as_recorded: float
    other_view: float

    def for_views(self, views: float) -> float:
        return self.as_recorded + (views - 1) * self.other_view

    def views_for(self, runs: float, most: float) -> float:
        return float(np.clip(1 + (runs - self.as_recorded) / self.other_view, 1, most))


class Plan(NamedTuple):
    frames: int
    #: For each frame, on average.
    views: float
    runs: Runs
    #: The share of the time that making the samples takes; fitting takes the rest.
    sampling_share: float
    seconds_per_run: float = 0.0
    minutes: float = 0.0

    def __str__(self) -> str:
        minutes = f"about {self.minutes:.0f} minutes" if self.minutes >= 1.5 else "about a minute"
        return (
            f"Training on {self.frames} frames takes {minutes}, "
            f"at {1000 * self.seconds_per_run:.0f} ms for each run of the segmenter."
        )


def available_frames(sources: Sequence[Source], recipe: Recipe) -> int:
    return sum(source.labelled if recipe.use_truth else source.count for source in sources)


def even_sample(sources: Sequence[Source], recipe: Recipe, wanted: int) -> Iterator[Frame]:
    """Frames that lack their true mask come along too, to be counted as skipped."""
    available, index = max(available_frames(sources, recipe), 1), 0
    for frame in (frame for source in sources for frame in source):
        if recipe.use_truth and frame.truth is None:
            yield frame
            continue
        if index * wanted % available < wanted:
            yield frame
        index += 1


class _Timed(Segmenter):
    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter, self.name = segmenter, segmenter.name
        self.starts: list[float] = []

    def __call__(self, bgr: Array) -> Segmentation:
        self.starts.append(perf_counter())
        return self._segmenter(bgr)


def make_plan(
    sources: Sequence[Source],
    segmenter: Segmenter,
    recipe: Recipe,
    workers: int,
    deadline: Deadline,
) -> Plan:
    seconds, each = _time_first_frame(sources, segmenter, recipe)
    seconds_with_fitting = seconds / workers + _FITTING_SECONDS_PER_RUN
    affordable = max(_PLANNED_SHARE * deadline.seconds_left / seconds_with_fitting, 1)
    # In steps, so that a repeated training mostly makes the same plan, and finds its cache.
    runs = MOST_RUNS * 0.85 ** max(math.ceil(math.log(affordable / MOST_RUNS, 0.85)), 0)
    frames = max(int(runs / each.as_recorded), _FEWEST_PLANNED)
    frames = min(frames, recipe.max_frames, max(available_frames(sources, recipe), 1))
    views = each.views_for(runs / frames, MOST_VIEWS)
    minutes = frames * each.for_views(views) * seconds_with_fitting / 60
    return Plan(frames, views, each, seconds / workers / seconds_with_fitting, seconds, minutes)


def _time_first_frame(
    sources: Sequence[Source], segmenter: Segmenter, recipe: Recipe
) -> tuple[float, Runs]:
    """The seconds for a run with all the work around it, and the runs that a frame needs."""
    timed = _Timed(segmenter)
    needs_moves = False
    sampler = Sampler(timed, feature_set(recipe.features), replace(recipe, cache=False))
    for frame in islice(even_sample(sources, recipe, recipe.max_frames), recipe.max_frames):
        with suppress(FrameError):
            samples = sampler(TrainingFrame(**vars(frame), views=2))
            needs_moves = not (samples.gives_entropy or recipe.use_truth)
        if len(timed.starts) > 1:
            break
    starts = timed.starts[1:]  # the first run may load the weights
    seconds = (perf_counter() - starts[0]) / len(starts) if starts else 0.0
    if needs_moves:
        return seconds, Runs(2 + len(MOVES), 2 + FAULTED_SHARE)
    return seconds, Runs(2, 1 + FAULTED_SHARE)


class Pace:
    """Keeps a plan to its time when the machine turns out slower: fewer views, then fewer frames.

    The frames that are left stay spread over the whole recording.
    """

    def __init__(self, plan: Plan, deadline: Deadline) -> None:
        self._plan = plan
        self._deadline = deadline.share(_PLANNED_SHARE * plan.sampling_share)
        self._seconds = self._deadline.seconds_left
        self._runs_begun = 0.0
        self._runs_done = 0.0

    def begin(self, frames: Iterable[TrainingFrame]) -> Iterator[TrainingFrame]:
        """Each with its number of views."""
        plan = self._plan
        saved_runs = 0.0
        for index, frame in enumerate(frames):
            runs = self._affordable_runs / max(plan.frames - index, 1)
            if runs < plan.runs.as_recorded and index >= _FEWEST_PLANNED:
                saved_runs += max(runs, 0)
                if saved_runs < plan.runs.as_recorded:
                    continue
                saved_runs = 0.0
            frame.views = plan.runs.views_for(runs, plan.views)
            self._runs_begun += plan.runs.for_views(frame.views)
            yield frame

    def finish(
        self, results: Iterable[tuple[TrainingFrame, Result]]
    ) -> Iterator[tuple[TrainingFrame, Result]]:
        """Hands them on, and notes how fast they come."""
        for frame, result in results:
            self._runs_done += self._plan.runs.for_views(frame.views)
            yield frame, result

    @property
    def _affordable_runs(self) -> float:
        if not self._runs_done:
            return math.inf
        seconds_left = self._deadline.seconds_left
        rate = self._runs_done / (self._seconds - seconds_left)
        return rate * seconds_left - (self._runs_begun - self._runs_done)


def masks_are_mostly_background(sources: Sequence[Source], recipe: Recipe) -> bool:
    shares = []
    for frame in even_sample(sources, recipe, 24):
        with suppress(FrameError):
            ids = true_mask(frame, frame.picture.bgr(recipe.bit_depth))
            if len(labelled := ids[(ids != recipe.metric.ignore) & (ids >= 0) & (ids < 2**16)]):
                shares.append(commonest_class(labelled)[1])
    return bool(shares) and float(np.median(shares)) > _MOSTLY
