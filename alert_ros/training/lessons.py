"""What the head for the cells learns from one run of the segmenter."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from alert_ros.core.types import Array
from alert_ros.images.picture import Pixels, checksum
from alert_ros.model.features import FeatureSet
from alert_ros.model.network import CELLS, COLUMNS, GRID, ROWS
from alert_ros.model.region import Region, coverage, crop
from alert_ros.segmenters.base import ENTROPY_SIZE
from alert_ros.segmenters.quality import Assessment

_POINTS_ACROSS_CELL = 4
_MOST_TRIMMED = 0.1  # of a frame's width and height


class Lesson(NamedTuple):
    #: The network's output.
    cells: Array
    #: Cells x 2, as `CellHead` predicts them; nan where they are not known.
    losses: Array
    #: The segmenter's classes at a few points of each cell: cells x points.
    classes: Array

    def scaled(self, left: float) -> Lesson:
        """With only that share of its quality left."""
        return self._replace(losses=1 - (1 - self.losses) * left)


def lessons_of(
    bgr: Array,
    thumbnail: Array,
    cells: Array,
    ids: Array,
    assessment: Assessment,
    features: FeatureSet,
    region: Region,
) -> tuple[Lesson, ...]:
    """That of the image, which has those cells, then those of its mirror image and a trimmed copy.

    A segmenter does nearly the same on the copies, so they need no run, but their cells are new.
    """
    maps = np.dstack([assessment.weighted_loss, assessment.local_loss]).astype(np.float32)
    own = _lesson(cells, maps, ids)
    window = _window(np.random.default_rng(checksum(thumbnail)))
    maps[coverage(region, ENTROPY_SIZE) == 0] = np.nan  # a copy can move these into the region
    mirrored = [cv2.flip(each, 1) for each in (thumbnail, maps, ids)]
    trimmed = [crop(each, window) for each in (bgr, maps, ids)]
    return own, *(
        _lesson(features.cells(Pixels(image).thumbnail()).astype(np.float16), *known)
        for image, *known in (mirrored, trimmed)
    )


def _window(rng: Generator) -> Region:
    """Nearly all of a frame, in whole pixels of the maps."""
    size = np.array(ENTROPY_SIZE)
    trimmed = rng.integers(size * _MOST_TRIMMED + 1)
    start = rng.integers(trimmed + 1)
    return (*(start / size).tolist(), *(1 - (trimmed - start) / size).tolist())


def _lesson(cells: Array, maps: Array, ids: Array) -> Lesson:
    losses = cv2.resize(maps, GRID, interpolation=cv2.INTER_AREA)
    side = _POINTS_ACROSS_CELL
    points = cv2.resize(ids, (COLUMNS * side, ROWS * side), interpolation=cv2.INTER_NEAREST_EXACT)
    classes = points.reshape(ROWS, side, COLUMNS, side).swapaxes(1, 2).reshape(CELLS, -1)
    return Lesson(cells, losses.reshape(CELLS, 2), classes)
