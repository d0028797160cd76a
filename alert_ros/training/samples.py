"""Turns one recorded frame into training samples: other views of it, clean and with faults."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.faults.simulation import random_damage
from alert_ros.images.picture import Pixels, checksum
from alert_ros.model.features import Features, FeatureSet
from alert_ros.segmenters.base import Segmentation, Segmenter
from alert_ros.segmenters.cache import CachedSegmenter
from alert_ros.segmenters.quality import MOVES, is_blank, own_references
from alert_ros.sources.masks import true_mask
from alert_ros.sources.source import Frame
from alert_ros.training.lessons import Lesson, lessons_of
from alert_ros.training.recipe import Recipe
from alert_ros.training.views import TrainingFrame, View, other_view, splice

#: Of the views, this share also gets a copy with faults.
FAULTED_SHARE = 0.75
_SPLICED_SHARE = 0.3


class Sample(NamedTuple):
    features: Features
    quality: float
    #: The first is that of `features`. A table gives none.
    lessons: tuple[Lesson, ...] = ()
    #: Whether it has a simulated fault, or is ruined as it was recorded.
    damaged: bool = False
    #: Whether it is the frame just as it was recorded.
    recorded: bool = True
    #: For a sample with a simulated fault, the one without.
    original: Sample | None = None
    #: Whether its reference is all background.
    empty: bool = False
    #: For a view that is spliced with another frame, the number of that frame; later, of its group.
    partner: int | None = None

    def scaled(self, share: float) -> Sample:
        """With only that share of its quality."""
        if share == 1:
            return self
        lessons = tuple(lesson.scaled(share) for lesson in self.lessons)
        return self._replace(quality=self.quality * share, lessons=lessons)


class FrameSamples(NamedTuple):
    #: The frame as recorded comes first.
    samples: list[Sample]
    checksum: int
    gives_entropy: bool = False
    #: Whether the true mask has no id but 0 and the ignored one.
    blank_truth: bool = True
    #: The frame's width and height, if the segmenter has taken it.
    size: tuple[int, ...] = ()


@dataclass(frozen=True)
class Sampler:
    """Its results depend only on the frames and the seed, not on the worker that runs it."""

    segmenter: Segmenter
    features: FeatureSet
    recipe: Recipe

    def __call__(self, frame: TrainingFrame) -> FrameSamples:
        recipe = self.recipe
        thumbnail = frame.picture.thumbnail(recipe.bit_depth)
        features = self._describe(thumbnail)
        mark = checksum(thumbnail)
        bgr, truth = self._read(frame)
        partners = frame.partners
        segment = CachedSegmenter(self.segmenter, bgr, recipe.cache)
        rng = np.random.default_rng([recipe.seed, mark])
        views = int(frame.views + rng.random())
        samples = list(self._of_view(bgr, truth, segment, rng, features))
        for view in range(1, views):
            rng = np.random.default_rng([recipe.seed, mark, view])
            with suppress(FrameError):  # the partner is bad, or the crop has lost the classes
                seen, partner = other_view(bgr, truth, rng), None
                if partners and rng.random() < _SPLICED_SHARE:
                    partner, other = partners[rng.integers(len(partners))]
                    seen = splice(seen, other_view(*self._read(other), rng), rng)
                samples += self._of_view(*seen, segment, rng, partner=partner)
        blank = truth is not None and is_blank(truth, recipe.metric.ignore)
        return FrameSamples(
            samples, mark, segment.recorded.entropy is not None, blank, bgr.shape[1::-1]
        )

    def _read(self, frame: Frame) -> View:
        bgr = frame.picture.bgr(self.recipe.bit_depth)
        return bgr, true_mask(frame, bgr) if self.recipe.use_truth else None

    def _describe(self, thumbnail: Array) -> Features:
        return self.features.describe(thumbnail, self.recipe.metric.region)

    def _of_view(
        self,
        bgr: Array,
        truth: Array | None,
        segment: CachedSegmenter,
        rng: Generator,
        as_recorded: Features | None = None,
        partner: int | None = None,
    ) -> Iterator[Sample]:
        metric, recorded = self.recipe.metric, as_recorded is not None
        clean = segment.recorded if recorded else segment(bgr)
        # One move is enough for a view: more views teach more than a surer target does.
        moves = MOVES if recorded else [MOVES[rng.integers(len(MOVES))]]
        references = own_references(bgr, clean, segment, moves) if truth is None else []

        def sample(image: Array, found: Segmentation, known: Features | None = None) -> Sample:
            thumbnail = Pixels(image).thumbnail()
            features = known or self._describe(thumbnail)
            assessment = (
                metric.against_itself(found, references)
                if truth is None
                else metric.against_truth(found, truth)
            )
            lessons = lessons_of(
                image,
                thumbnail,
                features.cells,
                found.ids,
                assessment,
                self.features,
                metric.region,
            )
            return Sample(features, assessment.quality, lessons, empty=assessment.empty)

        original = sample(bgr, clean, as_recorded)._replace(recorded=recorded, partner=partner)
        yield original
        if recorded or rng.random() < FAULTED_SHARE:
            image = random_damage(bgr, rng)[0]
            copy = sample(image, segment(image))
            yield copy._replace(damaged=True, recorded=False, original=original, partner=partner)
