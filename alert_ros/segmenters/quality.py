"""How well the segmenter did on one frame: by the truth, or by what it gives away."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from alert_ros.core.errors import AlertError, FrameError
from alert_ros.core.types import Array
from alert_ros.model.prediction import CONFIDENCE, STABILITY
from alert_ros.model.region import WHOLE_FRAME, Region, coverage
from alert_ros.segmenters import MEASURES
from alert_ros.segmenters.base import ENTROPY_SIZE, Segmentation

#: How a frame is moved to see whether its labels are stable: None flips it, a pair shifts it.
MOVES = (None, (0.012, 0.008), (-0.02, -0.015))
# A found pixel counts for at most this many of the background, or a speck would decide a frame.
_MOST_WEIGHT = 25
_EMPTY_SHARE = 0.995
_WHITE = 255


class Assessment(NamedTuple):
    quality: float
    #: Maps of ENTROPY_SIZE. The first averages to the frame's loss; the second is each place's own.
    weighted_loss: Array
    local_loss: Array
    #: Whether the reference is all background, so that there was nothing to lose.
    empty: bool


@dataclass(frozen=True)
class QualityMetric:
    measure: str = "pixel"
    #: The classes that matter; all if empty.
    classes: tuple[int, ...] = ()
    #: The id in true masks of pixels that do not count.
    ignore: int = 255
    region: Region = WHOLE_FRAME

    def meaning(self, use_truth: bool, gives_entropy: bool) -> str:
        """The name of the quality that is measured."""
        return MEASURES[self.measure] if use_truth else CONFIDENCE if gives_entropy else STABILITY

    def check_masks(self, all_blank: bool) -> None:
        if all_blank:
            raise AlertError(
                f"the masks hold no id but 0 and {self.ignore}, which marks pixels to ignore; "
                "if that is the foreground, give another --ignore, such as 254"
            )

    def against_truth(self, found: Segmentation, truth: Array) -> Assessment:
        truth = as_class_ids(truth, found, self.ignore)
        labelled = truth != self.ignore
        inside = labelled & self._inside(truth)
        weights, empty = self._weights(truth, inside, self.measure == "balanced", found.classes)
        ids = found.ids_like(truth)
        errors = (ids != truth) & labelled
        if self.measure in ("class-mean", "iou"):
            losses = np.zeros(truth.shape)
            losses[inside] = self._class_losses(ids[inside], truth[inside])
        else:
            losses = errors * (weights / weights.sum(dtype=float))
        quality = max(1 - float(losses.sum(dtype=float)), 0.0)
        pixels_in_region = truth.size * float(coverage(self.region, ENTROPY_SIZE).mean())
        weighted = _shrink(losses) * pixels_in_region
        return Assessment(quality, weighted, _wrong_or_unsure(errors, found), empty)

    def against_itself(self, found: Segmentation, references: Sequence[Array]) -> Assessment:
        """`references` are the segmenter's own masks of the undamaged frame."""
        weights, empty = self._weights(references[0], self._inside(references[0]), True, 0)
        ids = found.ids_like(weights)
        errors = np.array([ids != other for other in references], np.float32).mean(axis=0)
        share = _shrink(weights)
        lost = share - (share - _shrink(errors * weights)) * _sureness(found)
        quality = float(np.clip(1 - lost.sum() / share.sum(), 0, 1))
        local = _wrong_or_unsure(errors, found)
        return Assessment(quality, lost * self._scale(weights), local, empty)

    def _inside(self, mask: Array) -> Array:
        return coverage(self.region, mask.shape[::-1]) > 0

    def _scale(self, weights: Array) -> float:
        """Gives the weights a mean of 1 over the region."""
        return float(coverage(self.region, ENTROPY_SIZE).mean() / weights.mean())

    def _weights(
        self, ids: Array, inside: Array, balance: bool, classes: int
    ) -> tuple[Array, bool]:
        """How much each pixel counts, and whether one class is all there is.

        With `balance`, a class that fills more than half the frame counts for only half. Otherwise
        an empty mask would be nearly right wherever the background is most of the frame.
        """
        counted = inside & np.isin(ids, self.classes) if self.classes else inside
        if not counted.any():
            which = "of the chosen classes" if self.classes else "with a label"
            raise FrameError("no_labels", f"its mask has no pixel {which}")
        values = ids[inside]
        highest, lowest = int(values.max()), int(values.min())
        if lowest < 0 or highest >= (classes or 2**16):
            stray = lowest if lowest < 0 else highest
            known = f", but the segmenter has {classes} classes" if classes else ""
            raise FrameError("bad_mask", f"its mask holds the id {stray}{known}; see --ignore")
        weights = counted.astype(np.float32)
        background, share = commonest_class(values)
        if balance and not self.classes and share > 0.5:
            weights[ids != background] *= min(share / max(1 - share, 1e-9), _MOST_WEIGHT)
        return weights, share > _EMPTY_SHARE

    def _class_losses(self, ids: Array, truth: Array) -> Array:
        """What each pixel takes from the mean over the classes. For IoU, false finds count too."""
        size = int(max(ids.max(), truth.max(), *self.classes)) + 1
        wrong = ids != truth
        whole = np.bincount(truth, minlength=size)
        if self.measure == "iou":
            whole += np.bincount(ids[wrong], minlength=size)
        counted = whole > 0
        if self.classes:
            counted &= np.isin(np.arange(size), self.classes)
        cost = counted / (np.maximum(whole, 1) * counted.sum())
        if self.measure == "iou":
            return wrong * (cost[truth] + cost[ids])
        return wrong * cost[truth]


def _sureness(found: Segmentation) -> Array | float:
    """1 for a sure label, and 1/n for a draw among n."""
    return 1.0 if found.entropy is None else np.exp(-found.entropy)


def _wrong_or_unsure(errors: Array, found: Segmentation) -> Array:
    """Doubt counts even beside true masks, as it is a less noisy sign of the same thing."""
    return 1 - (1 - _shrink(errors)) * _sureness(found)


def commonest_class(ids: Array) -> tuple[int, float]:
    """Of a list of class ids, with its share."""
    counts = np.bincount(ids)
    return int(counts.argmax()), float(counts.max() / len(ids))


def as_class_ids(truth: Array, found: Segmentation, ignore: int) -> Array:
    """In a black and white mask, white is a two-class segmenter's foreground."""
    highest = max(found.classes - 1, found.ids.max())
    if ignore == _WHITE or truth.max() != _WHITE or highest >= _WHITE:
        return truth
    if highest > 1 or not is_blank(truth, _WHITE):
        problem = f"its mask holds the id {_WHITE}, which is none of the segmenter's classes"
        raise FrameError("bad_mask", f"{problem}; see --ignore")
    return truth // _WHITE


def is_blank(truth: Array, ignore: int) -> bool:
    """True of every mask that was saved as black and white, rather than as class ids."""
    return bool(((truth == 0) | (truth == ignore)).all())


def own_references(
    bgr: Array,
    found: Segmentation,
    segment: Callable[[Array], Segmentation],
    moves: Sequence[tuple[float, float] | None] = MOVES,
) -> list[Array]:
    """What to compare the segmenter with when there are no true masks.

    Its own mask will do if it also gives its confidence. Otherwise a frame would agree with itself
    however bad it is, so the references are its masks of the frame flipped and shifted.
    """

    def moved_back(move: tuple[float, float] | None) -> Array:
        if move is None:
            return cv2.flip(segment(cv2.flip(bgr, 1)).ids_like(found.ids), 1)
        ids = _shift(segment(_shift(bgr, *move)).ids_like(bgr), -move[0], -move[1])
        return Segmentation(ids).ids_like(found.ids)

    return [found.ids] if found.entropy is not None else list(map(moved_back, moves))


def _shift(image: Array, x: float, y: float) -> Array:
    move = np.array([[1, 0, round(x * image.shape[1])], [0, 1, round(y * image.shape[0])]], float)
    size = image.shape[1::-1]
    return cv2.warpAffine(
        image, move, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )


def _shrink(values: Array) -> Array:
    return cv2.resize(np.asarray(values, np.float32), ENTROPY_SIZE, interpolation=cv2.INTER_AREA)
