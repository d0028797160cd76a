"""Runs a segmenter on a few frames, and measures whether its masks can be right."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np

from alert_ros.core.types import Array
from alert_ros.segmenters.base import Segmentation, Segmenter
from alert_ros.segmenters.quality import QualityMetric, as_class_ids, commonest_class

_SIZE = (160, 120)
_UNDECIDED_ENTROPY = 0.42  # of a probability between 0.15 and 0.85
_LEAST_DOUBT = 0.025
_SAME_MASKS = 0.9  # as kappa; too small an input leaves a trace of the picture
_SPARSE_SHARE = 0.9


class Specimen(NamedTuple):
    name: str
    bgr: Array
    truth: Array | None


def kappa(one: Array, other: Array) -> float:
    """Cohen's: agreement beyond chance, from about 0 to 1."""
    size = int(max(one.max(), other.max())) + 1
    chance = float(_shares(one, size) @ _shares(other, size))
    return (float((one == other).mean()) - chance) / (1 - chance) if chance < 1 - 1e-9 else 0.0


def _shares(ids: Array, size: int = 0) -> Array:
    return np.bincount(ids.ravel(), minlength=size) / ids.size


def _small(ids: Array) -> Array:
    return cv2.resize(ids.astype(np.uint16), _SIZE, interpolation=cv2.INTER_NEAREST_EXACT)


class SetupTrial:
    """Each measure runs the segmenter only when it is first asked for."""

    def __init__(
        self, segmenter: Segmenter, specimens: Sequence[Specimen], metric: QualityMetric
    ) -> None:
        self.segmenter, self.specimens, self._metric = segmenter, specimens, metric

    def first(self, count: int) -> SetupTrial:
        fewer = SetupTrial(self.segmenter, self.specimens[:count], self._metric)
        fewer.found = self.found[:count]
        if not self.has_truth:  # then these are needed for all the frames anyway
            fewer._mirrored = self._mirrored[:count]
            fewer.ignores_the_picture = self.ignores_the_picture
        return fewer

    def fed_otherwise(self, segmenter: Segmenter) -> SetupTrial:
        return SetupTrial(segmenter, self.specimens, self._metric)

    @cached_property
    def found(self) -> list[Segmentation]:
        return [self.segmenter(specimen.bgr) for specimen in self.specimens]

    @cached_property
    def ids(self) -> Array:
        return np.array([_small(each.ids) for each in self.found])

    @property
    def class_shares(self) -> Array:
        return _shares(self.ids)

    @property
    def is_one_class(self) -> bool:
        return len({bound(each.ids) for each in self.found for bound in (np.min, np.max)}) == 1

    @property
    def is_sparse(self) -> bool:
        """What it looks for may be rare."""
        return bool(self.class_shares.max() > _SPARSE_SHARE) and not self.is_a_quantity

    @property
    def information(self) -> float:
        """In nats: high for masks of many classes, each pixel of which is sure."""
        return max(self.variety - self.doubt, 0.0)

    @property
    def is_overdriven(self) -> bool:
        """Too large an input leaves a network no doubt, not even along its borders."""
        return 0 < self.doubt < _LEAST_DOUBT * self.variety

    @cached_property
    def steadiness(self) -> float:
        """How well the masks survive mirroring the frames."""
        return kappa(self.ids, self._mirrored)

    @property
    def foreground_steadiness(self) -> float:
        """The same for all that is no background, since a mirror swaps the left lane and the right
        one. Scattered pixels count only if that helps."""
        background = commonest_class(self.ids.ravel())[0]
        both = [np.vstack(ids != background).astype(np.uint8) for ids in (self.ids, self._mirrored)]
        return max(kappa(*both), kappa(*(cv2.medianBlur(each, 3) for each in both)))

    @cached_property
    def ignores_the_picture(self) -> bool:
        upside_down = [self.segmenter(cv2.flip(each.bgr, 0)).ids for each in self.specimens[:3]]
        return kappa(self.ids[:3], np.array(list(map(_small, upside_down)))) > _SAME_MASKS

    @property
    def is_a_quantity(self) -> bool:
        """Whether its one map holds something like depth, and no chance of a foreground."""
        if not (spans := [each.span for each in self.found if each.span]):
            return False
        if np.min(spans) >= 0 and np.max(spans) > 1:
            return True
        entropy = np.array([each.entropy for each in self.found if each.span])
        undecided = float((entropy > _UNDECIDED_ENTROPY).mean())
        roughness = np.var(entropy - [cv2.blur(each, (3, 3)) for each in entropy])
        return undecided > 0.75 or bool(undecided > 0.4 and roughness < 0.03 * entropy.var())

    @cached_property
    def labelled(self) -> tuple[Array, Array]:
        """The ids found and the true ones, of the pixels that have a label."""
        ignore, ids, truths = self._metric.ignore, [], []
        for specimen, found, small in zip(self.specimens, self.found, self.ids):
            if specimen.truth is not None:
                truth = _small(as_class_ids(specimen.truth, found, ignore))
                ids.append(small[truth != ignore])
                truths.append(truth[truth != ignore])
        return np.concatenate([*ids, np.empty(0, int)]), np.concatenate([*truths, np.empty(0, int)])

    @property
    def has_truth(self) -> bool:
        """Masks that hold one class alone can tell nothing."""
        return len(np.unique(self.labelled[1])) > 1

    @property
    def agreement(self) -> float:
        """With the true masks, as kappa."""
        return kappa(*self.labelled)

    @property
    def accuracy(self) -> float:
        return float(np.equal(*self.labelled).mean())

    @property
    def kappa_if_renumbered(self) -> float:
        """If each true class were the one that the segmenter mostly finds there."""
        ids, truth = self.labelled
        renumbered = np.zeros_like(truth)
        for each in np.unique(truth):
            renumbered[truth == each] = commonest_class(ids[truth == each])[0]
        return kappa(ids, renumbered)

    @property
    def variety(self) -> float:
        shares = self.class_shares[self.class_shares > 0]
        return -float(shares @ np.log(shares))

    @property
    def doubt(self) -> float:
        return fmean(0 if each.entropy is None else each.entropy.mean() for each in self.found)

    @cached_property
    def _mirrored(self) -> Array:
        masks = (self.segmenter(cv2.flip(each.bgr, 1)).ids for each in self.specimens)
        return np.array([_small(cv2.flip(ids, 1)) for ids in masks])
