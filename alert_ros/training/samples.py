"""Turns one recorded frame into training samples: other views of it, each clean and with faults."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from alert_ros.arrays import Array
from alert_ros.errors import FrameError
from alert_ros.features.base import Description, FeatureSet
from alert_ros.features.network import GRID
from alert_ros.frames.masks import true_mask
from alert_ros.frames.picture import Pixels, fingerprint
from alert_ros.frames.source import Frame
from alert_ros.segmenters.base import Segmenter
from alert_ros.training.cache import CachedSegmenter
from alert_ros.training.faults import apply_faults, draw_faults
from alert_ros.training.quality import Assessment, is_blank, own_references
from alert_ros.training.recipe import Recipe

FAULTS_PER_VIEW = 2


class Sample(NamedTuple):
    description: Description
    quality: float
    #: The segmenter's errors and entropy in each cell of the grid: cells x 2.
    trouble: Array
    faults: dict[str, float]
    #: Whether it is the frame just as it was recorded.
    recorded: bool


class FrameSamples(NamedTuple):
    samples: list[Sample]
    fingerprint: int
    gives_entropy: bool
    #: Whether the true mask has no id but 0 and the ignored one.
    blank_truth: bool = False


@dataclass(frozen=True)
class Sampler:
    """Its results depend only on the frame and the seed, not on the worker that runs it."""

    segmenter: Segmenter
    features: FeatureSet
    recipe: Recipe
    views: int

    def __call__(self, frame: Frame) -> FrameSamples | FrameError:
        try:
            return self._sample(frame)
        except FrameError as error:
            return error

    def _sample(self, frame: Frame) -> FrameSamples:
        bgr, thumbnail = (
            frame.picture.bgr(self.recipe.bit_depth),
            frame.picture.thumbnail(self.recipe.bit_depth),
        )
        truth = true_mask(frame, bgr) if self.recipe.use_truth else None
        mark = fingerprint(thumbnail)
        segment = CachedSegmenter(self.segmenter, bgr, self.recipe.cache)
        samples = list(self._of_view(bgr, truth, segment, self._random(mark, 0), thumbnail))
        for view in range(1, self.views):
            rng = self._random(mark, view)
            try:
                samples += self._of_view(*other_view(bgr, truth, view, rng), segment, rng)
            except FrameError:  # the crop has lost the classes that count
                continue
        blank = truth is not None and is_blank(truth, self.recipe.yardstick.ignore)
        return FrameSamples(samples, mark, segment.recorded.entropy is not None, blank)

    def _random(self, mark: int, view: int) -> Generator:
        return np.random.default_rng([self.recipe.seed, mark, view])

    def _of_view(
        self,
        bgr: Array,
        truth: Array | None,
        segment: CachedSegmenter,
        rng: Generator,
        recorded_thumbnail: Array | None = None,
    ) -> Iterator[Sample]:
        is_recorded = recorded_thumbnail is not None
        clean = segment.recorded if is_recorded else segment(bgr)
        references = own_references(bgr, clean, segment) if truth is None else []
        for variant in range(1 + FAULTS_PER_VIEW):
            faults = draw_faults(rng) if variant else {}
            image = apply_faults(bgr, faults, rng) if faults else bgr
            found = segment(image) if faults else clean
            if truth is None:
                assessment = self.recipe.yardstick.against_itself(found, references)
            else:
                assessment = self.recipe.yardstick.against_truth(found, truth)
            thumbnail = recorded_thumbnail
            if faults or thumbnail is None:
                thumbnail = Pixels(image).thumbnail()
            description = self.features.describe(thumbnail)
            recorded = is_recorded and not faults
            yield Sample(description, assessment.quality, _by_cell(assessment), faults, recorded)


def other_view(
    bgr: Array, truth: Array | None, view: int, rng: Generator
) -> tuple[Array, Array | None]:
    """The scene as the camera might also have seen it: mirrored for odd views, closer from 2 on."""
    height, width = bgr.shape[:2]
    zoom = rng.uniform(0.7, 0.95) if view > 1 else 1.0
    top, left = (int(rng.uniform(0, 1 - zoom) * side) for side in (height, width))

    def move(image: Array, interpolation: int) -> Array:
        crop = image[top : top + round(zoom * height), left : left + round(zoom * width)]
        closer = cv2.resize(crop, (width, height), interpolation=interpolation)
        return cv2.flip(closer, 1) if view % 2 else closer

    return move(bgr, cv2.INTER_CUBIC), None if truth is None else move(truth, cv2.INTER_NEAREST)


def _by_cell(assessment: Assessment) -> Array:
    errors, entropy = assessment.errors, assessment.entropy
    maps = np.dstack([errors, np.zeros_like(errors) if entropy is None else entropy])
    return cv2.resize(maps, GRID, interpolation=cv2.INTER_AREA).reshape(-1, 2)
