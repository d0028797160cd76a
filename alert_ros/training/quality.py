"""How well the vision system did on one frame: by the truth, or by what it gives away."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from alert_ros.arrays import Array
from alert_ros.errors import AlertError, FrameError
from alert_ros.frames.table import Table
from alert_ros.meanings import ACCURACY, CONFIDENCE, ERROR_SCORE, STABILITY, SUCCESS
from alert_ros.segmenters.base import ENTROPY_SIZE, Segmentation
from alert_ros.training import MEASURES

_SHIFTS = ((0.012, 0.008), (-0.02, -0.015))


class Assessment(NamedTuple):
    quality: float
    #: Both at ENTROPY_SIZE, and zero where pixels do not count.
    errors: Array
    entropy: Array | None


@dataclass(frozen=True)
class Yardstick:
    measure: str = "pixel"
    #: The classes that matter; all if empty.
    classes: tuple[int, ...] = ()
    #: The id in true masks of pixels that do not count.
    ignore: int = 255

    def meaning(self, use_truth: bool, gives_entropy: bool) -> str:
        """The name of the quality that is measured."""
        return MEASURES[self.measure] if use_truth else CONFIDENCE if gives_entropy else STABILITY

    def check_masks(self, all_blank: bool) -> None:
        if all_blank:
            raise AlertError(
                f"the masks hold no id but 0 and {self.ignore}, which marks pixels to ignore; "
                "save the foreground as its class id, such as 1"
            )

    def against_truth(self, found: Segmentation, truth: Array) -> Assessment:
        labelled = truth != self.ignore
        counted = self._counted(truth, labelled)
        highest, lowest = int(truth[labelled].max()), int(truth[labelled].min())
        if lowest < 0 or highest >= (found.classes or 2**16):
            stray = lowest if lowest < 0 else highest
            known = f", but the segmenter has {found.classes} classes" if found.classes else ""
            raise FrameError("bad_mask", f"its mask holds the id {stray}{known}; see --ignore")
        ids = found.ids_like(truth)
        quality = self._measure(ids[labelled], truth[labelled])
        return _assessment(quality, (ids != truth) & counted, found, counted)

    def against_itself(self, found: Segmentation, references: list[Array]) -> Assessment:
        """`references` are the segmenter's own masks of the undamaged frame."""
        counted = self._counted(references[0], np.ones(references[0].shape, bool))
        ids = found.ids_like(counted)
        errors = np.mean([ids != other for other in references], axis=0, dtype=np.float32) * counted
        small = _assessment(0.0, errors, found, counted)
        if found.entropy is None:
            return small._replace(quality=1 - float(errors.sum() / counted.sum()))
        share = _shrink(counted)  # exp(-entropy) is 1 for a sure label, 1/n for a draw among n
        confident = (share - small.errors) * np.exp(-found.entropy)
        return small._replace(quality=float(np.clip(confident.sum() / share.sum(), 0, 1)))

    def _counted(self, ids: Array, labelled: Array) -> Array:
        counted = labelled & np.isin(ids, self.classes) if self.classes else labelled
        if not counted.any():
            which = "of the chosen classes" if self.classes else "with a label"
            raise FrameError("no_labels", f"its mask has no pixel {which}")
        return counted

    def _measure(self, ids: Array, truth: Array) -> float:
        size = int(max(ids.max(), truth.max(), *self.classes)) + 1
        chosen = list(set(self.classes)) if self.classes else slice(None)
        right, true, predicted = (
            np.bincount(values, minlength=size)[chosen]
            for values in (truth[ids == truth], truth, ids)
        )
        if self.measure == "pixel":
            return float(right.sum() / true.sum())
        whole = true if self.measure == "class-mean" else true + predicted - right
        return float(np.mean(right[whole > 0] / whole[whole > 0]))


def is_blank(truth: Array, ignore: int) -> bool:
    """True of every mask that was saved as black and white, rather than as class ids."""
    return bool(((truth == 0) | (truth == ignore)).all())


def table_quality(
    table: Table, error_scale: float | None = None
) -> tuple[Array, str, float | None]:
    """Each row's quality from 0 to 1, its name, and the error scale (by default their median)."""
    values = table.accuracy if table.error is None else table.error
    assert values is not None
    if np.isin(values, (0, 1)).all() and not error_scale:
        return values if table.error is None else 1 - values, SUCCESS, None
    if table.error is None:
        return values, ACCURACY, None
    scale = error_scale or float(np.median(values[values > 0]))
    return scale / (scale + values), ERROR_SCORE, scale


def own_references(
    bgr: Array, found: Segmentation, segment: Callable[[Array], Segmentation]
) -> list[Array]:
    """What to compare the segmenter with when there are no true masks.

    Its own mask will do if it also gives its confidence. Otherwise a frame would agree with itself
    however bad it is, so the references are its masks of the frame flipped and shifted.
    """
    if found.entropy is not None:
        return [found.ids]
    flipped = segment(cv2.flip(bgr, 1)).ids_like(found.ids)[:, ::-1]
    shifted = [_shift(segment(_shift(bgr, x, y)).ids_like(bgr), -x, -y) for x, y in _SHIFTS]
    return [flipped, *(Segmentation(ids).ids_like(found.ids) for ids in shifted)]


def _shift(image: Array, x: float, y: float) -> Array:
    move = np.array([[1, 0, round(x * image.shape[1])], [0, 1, round(y * image.shape[0])]], float)
    size = image.shape[1::-1]
    return cv2.warpAffine(
        image, move, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )


def _shrink(values: Array) -> Array:
    return cv2.resize(values.astype(np.float32), ENTROPY_SIZE, interpolation=cv2.INTER_AREA)


def _assessment(quality: float, errors: Array, found: Segmentation, counted: Array) -> Assessment:
    entropy = None if found.entropy is None else found.entropy * _shrink(counted)
    return Assessment(quality, _shrink(errors), entropy)
