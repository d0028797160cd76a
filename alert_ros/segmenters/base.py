"""What a segmenter is to us, and how its output is read."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from alert_ros.core.types import Array
from alert_ros.segmenters.preprocessing import Preprocessing

ENTROPY_SIZE = (64, 48)


class Segmentation(NamedTuple):
    ids: Array
    #: In nats, averaged down to ENTROPY_SIZE; None from a segmenter that gives only class ids.
    entropy: Array | None = None
    classes: int = 0  # 0 if unknown
    #: What the segmenter itself took, without our reading of its output.
    seconds: float = 0.0
    #: The least and the greatest value, if its output was one map of fractions.
    span: tuple[float, float] | None = None

    def ids_like(self, other: Array) -> Array:
        """The class ids at the size of another image or mask."""
        if self.ids.shape == other.shape[:2]:
            return self.ids
        return cv2.resize(self.ids, other.shape[1::-1], interpolation=cv2.INTER_NEAREST)


class Segmenter(ABC):
    #: For messages and provenance.
    name: str
    #: Changes with its code or weights, as far as those can be seen; empty if they cannot.
    identity = ""
    preprocessing = Preprocessing()

    @abstractmethod
    def __call__(self, bgr: Array) -> Segmentation:
        """Raises AlertError if it fails."""

    @property
    def digest(self) -> str:
        """Changes with whatever is known to change its results."""
        return f"{self.identity or self.name} {self.preprocessing}"

    @property
    def depends_on_size(self) -> bool:
        """Whether a smaller copy of a frame may get another mask, or none."""
        return True

    def describe(self, bgr: Array) -> dict[str, str]:
        """How it takes that frame, and how its output is read, in words."""
        order = (self.preprocessing.channels or "bgr").upper()
        return {"input": f"{bgr.shape[1]}x{bgr.shape[0]}, 8-bit {order}"}

    def alternatives(self) -> Iterator[Segmenter]:
        """Itself with each other usual preprocessing."""
        return iter(())


def read_output(output: Any, aspect: float, channels_last: bool) -> Segmentation:
    """Class ids, logits or probabilities in any usual layout. Raises ValueError otherwise."""
    return read_planes(class_planes(output, aspect, channels_last))


def class_planes(output: Any, aspect: float, channels_last: bool) -> Array:
    """One map, or a plane for each class. Raises ValueError for an output of another shape.

    `aspect` is the width over the height of the input. Where that does not tell which axis holds
    the classes, `channels_last` does.
    """
    values = np.asarray(output)
    shape = values.shape
    while values.ndim > 2 and values.shape[0] == 1:
        values = values[0]
    if values.ndim == 3 and values.shape[-1] == 1:
        values = values[..., 0]
    if values.ndim not in (2, 3) or values.dtype.kind not in "biuf" or not values.size:
        raise ValueError(f"its output of shape {shape} is no map of classes")
    if values.ndim == 3:
        first, last = (abs(np.log(w / h / aspect)) for h, w in (values.shape[1:], values.shape[:2]))
        if last < first - 0.05 or (channels_last and last < first + 0.05):
            values = np.moveaxis(values, -1, 0)
    height, width = values.shape[-2:]
    if min(height, width) < 2 or abs(np.log(width / height / aspect)) > np.log(4):
        raise ValueError(f"its output of shape {shape} is no map of classes")
    return values


def holds_class_ids(values: Array) -> bool:
    if values.ndim != 2:
        return False
    return values.dtype.kind != "f" or bool(values.min() >= 0 and (values == np.rint(values)).all())


def read_planes(values: Array) -> Segmentation:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ValueError("its output holds numbers that are not finite")
    if values.ndim == 3:
        return _from_scores(np.ascontiguousarray(values, np.float32))
    if holds_class_ids(values):
        return Segmentation(np.ascontiguousarray(values, np.uint16))
    # One map of fractions: the probability, or the logit, of the foreground.
    low, high = span = float(values.min()), float(values.max())
    background = 1 - values if low >= 0 and high <= 1 else np.zeros_like(values)
    return _from_scores(np.array([background, values], np.float32))._replace(span=span)


def _from_scores(scores: Array) -> Segmentation:
    ids, top = np.zeros(scores.shape[1:], np.uint16), scores[0].copy()
    for index, plane in enumerate(scores[1:], 1):  # several times faster than argmax on axis 0
        np.putmask(ids, plane > top, index)
        np.maximum(top, plane, out=top)
    # The entropy is only wanted small, and at full size it would cost a third of a small segmenter.
    step = max(min(scores.shape[2] // ENTROPY_SIZE[0], scores.shape[1] // ENTROPY_SIZE[1]) // 2, 1)
    scores, top = np.ascontiguousarray(scores[:, ::step, ::step]), top[::step, ::step]
    if len(scores) == 2 and scores.min() >= 0 and scores.max() <= 1:  # maybe a sigmoid for each
        scores = (scores + 1e-12) / (scores.sum(axis=0) + 2e-12)
    if scores.min() >= 0 and np.allclose(scores.sum(axis=0), 1, atol=0.02):
        entropy = -(scores * np.log(np.maximum(scores, 1e-12))).sum(axis=0)
    else:
        logits = scores - top
        odds = np.exp(logits)
        total = odds.sum(axis=0)
        entropy = np.log(total) - np.einsum("chw,chw->hw", odds, logits) / total
    small = cv2.resize(entropy, ENTROPY_SIZE, interpolation=cv2.INTER_AREA)
    return Segmentation(ids, np.maximum(small, 0), len(scores))
