"""Other views of a recorded frame, so that a few hundred frames teach as much as thousands."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from alert_ros.core.types import Array
from alert_ros.faults.drawing import is_grey
from alert_ros.sources.source import Frame

#: An image, and its true mask if there is one.
View = tuple[Array, Array | None]
_PARTNERS, _REMEMBERED = 3, 16


@dataclass
class TrainingFrame(Frame):
    number: int = 0
    #: How many views to make of it, on average.
    views: float = 1.0
    #: Earlier frames to splice it with, by their numbers.
    partners: tuple[tuple[int, Frame], ...] = ()


def with_partners(frames: Iterable[Frame], seed: int) -> Iterator[TrainingFrame]:
    """Each gets a few frames from a small random sample of those before it."""
    rng = np.random.default_rng(seed)
    remembered: list[tuple[int, Frame]] = []
    for number, frame in enumerate(frames):
        chosen = rng.permutation(len(remembered))[:_PARTNERS]
        yield TrainingFrame(
            **vars(frame), number=number, partners=tuple(remembered[i] for i in chosen)
        )
        if len(remembered) < _REMEMBERED:
            remembered.append((number, frame))
        elif rng.random() < max(_REMEMBERED / number, 0.2):
            remembered[rng.integers(_REMEMBERED)] = (number, frame)


def other_view(bgr: Array, truth: Array | None, rng: Generator) -> View:
    """The scene as the camera might also have seen it: closer, mirrored, or in other light."""
    height, width = bgr.shape[:2]
    zoom, mirrored = min(rng.uniform(0.65, 1.05), 1), rng.random() < 0.5
    top, left = (int(rng.uniform(0, 1 - zoom) * side) for side in (height, width))

    def move(image: Array, interpolation: int) -> Array:
        crop = image[top : top + round(zoom * height), left : left + round(zoom * width)]
        closer = cv2.resize(crop, (width, height), interpolation=interpolation)
        return cv2.flip(closer, 1) if mirrored else closer

    view = move(bgr, cv2.INTER_CUBIC)
    if rng.random() < 0.6:
        gamma, gain = np.exp(rng.normal(0, 0.12, 2))
        gains = gain * np.exp(rng.normal(0, 0.04, 3) * (not is_grey(bgr)))
        levels = np.outer((np.arange(256) / 255) ** gamma, 255 * gains)
        view = cv2.LUT(view, levels.round().clip(0, 255).astype(np.uint8)[None])
    return view, None if truth is None else move(truth, cv2.INTER_NEAREST)


def splice(view: View, other: View, rng: Generator) -> View:
    """One side of each, so that a head must judge each cell, and not just know the drive."""
    size = view[0].shape[1::-1]
    column = int(size[0] * rng.uniform(0.25, 0.75))
    side = np.s_[:, column:] if rng.random() < 0.5 else np.s_[:, :column]
    bgr, truth = view[0].copy(), None
    bgr[side] = cv2.resize(other[0], size)[side]
    if view[1] is not None and other[1] is not None:
        truth = view[1].copy()
        truth[side] = cv2.resize(other[1], size, interpolation=cv2.INTER_NEAREST)[side]
    return bgr, truth
