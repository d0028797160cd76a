"""How many frames and views a training can afford, and what it should measure."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from time import perf_counter
from typing import NamedTuple

import numpy as np

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.model.features import feature_set
from alert_ros.segmenters.base import Segmentation, Segmenter
from alert_ros.segmenters.quality import MOVES, commonest_class
from alert_ros.sources.source import Frame, Source
from alert_ros.training.recipe import FEWEST_FRAMES, Recipe
from alert_ros.training.samples import FAULTED_SHARE, Sampler

#: Runs of the segmenter. With a small one, these take a few minutes on two cores.
MOST_RUNS = 8500
MOST_VIEWS = 32
_SAMPLING_SHARE = 0.9  # of the time allowed
_FITTING_SECONDS_PER_RUN = 0.007
# Below this share of background, plain pixel accuracy already falls far enough for an empty mask.
_MOSTLY = 0.7


class Plan(NamedTuple):
    frames: int
    #: For each frame, on average.
    views: float
    seconds_per_run: float
    minutes: float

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
    sources: Sequence[Source], segmenter: Segmenter, recipe: Recipe, workers: int
) -> Plan:
    """Times the work on the first usable frame."""
    timed, needs_moves = _Timed(segmenter), False
    sampler = Sampler(timed, feature_set(recipe.features), replace(recipe, cache=False), views=2)
    for frame in islice(even_sample(sources, recipe, recipe.max_frames), recipe.max_frames):
        with suppress(FrameError):
            needs_moves = not (sampler(frame).gives_entropy or recipe.use_truth)
        if len(timed.starts) > 1:
            break
    # The first run may load the weights, so it does not count.
    seconds = (
        (perf_counter() - timed.starts[1]) / (len(timed.starts) - 1) if timed.starts[1:] else 0
    )
    affordable = _SAMPLING_SHARE * 60 * recipe.max_minutes * workers / max(seconds, 1e-6)
    # In steps, so that a repeated training mostly makes the same plan, and finds its cache.
    runs = MOST_RUNS * 0.85 ** max(math.ceil(math.log(affordable / MOST_RUNS, 0.85)), 0)
    as_recorded, other_view = 2 + needs_moves * len(MOVES), 1 + FAULTED_SHARE + needs_moves
    frames = max(int(runs / as_recorded), 2 * FEWEST_FRAMES)
    frames = min(frames, recipe.max_frames, max(available_frames(sources, recipe), 1))
    views = float(np.clip(1 + (runs / frames - as_recorded) / other_view, 1, MOST_VIEWS))
    runs = frames * (as_recorded + (views - 1) * other_view)
    return Plan(frames, views, seconds, runs * (seconds / workers + _FITTING_SECONDS_PER_RUN) / 60)


def masks_are_mostly_background(sources: Sequence[Source], recipe: Recipe) -> bool:
    shares = []
    for frame in even_sample(sources, recipe, 24):
        with suppress(FrameError):
            ids = frame.truth.class_ids() if frame.truth else np.empty(0)
            if len(labelled := ids[(ids != recipe.metric.ignore) & (ids >= 0) & (ids < 2**16)]):
                shares.append(commonest_class(labelled)[1])
    return bool(shares) and float(np.median(shares)) > _MOSTLY
