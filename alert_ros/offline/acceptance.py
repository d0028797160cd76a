"""The acceptance test: damages frames, and sees whether the gate drops those that it should."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.faults.simulation import apply_faults
from alert_ros.gate.scoring import ScoredFrame
from alert_ros.images.picture import Picture, Pixels
from alert_ros.metrics.operating_point import share_estimate
from alert_ros.segmenters.base import Segmentation, Segmenter
from alert_ros.segmenters.quality import QualityMetric
from alert_ros.segmenters.ruined import DEAD_LEVEL, intactness_of
from alert_ros.sources.source import Frame

#: The kinds that the report tells apart, each with its simulated faults.
KINDS = {
    "dark": ("underexposure",),
    "too bright": ("overexposure", "glare"),
    "blurred": ("defocus", "motion_blur", "condensation"),
    "noisy": ("noise", "compression"),
    "weather": ("fog", "rain", "snow"),
    "dirty or wet lens": ("dirt", "droplets", "frost"),
    "covered": ("covering", "dead_frame"),
    "garbled": ("torn_frame", "banding", "wrong_layout"),
}
#: A fault is harmful if the segmenter keeps under this share of its labels.
HARMFUL_AGREEMENT = 2 / 3
_FEWEST_TRIALS, _MOST_TRIALS, _MOST_FOR_A_FRAME = 64, 480, 8
_WIDEST = 640  # a fault takes longer to draw on a large frame than to segment


class Trial(NamedTuple):
    """One frame with one fault."""

    kind: str
    #: With the segmenter's mask of the undamaged frame.
    agreement: float
    scored: ScoredFrame
    ids: Array


@dataclass(frozen=True)
class FaultTrials:
    """About one trial for each frame, so that it costs about as much as the rest of `evaluate`."""

    frames: int
    segmenter: Segmenter
    metric: QualityMetric
    score: Callable[[Picture], ScoredFrame]

    def __call__(self, frame: Frame, bgr: Array, clean: Segmentation) -> Iterator[Trial]:
        total = min(max(self.frames, _FEWEST_TRIALS), _MOST_TRIALS, _MOST_FOR_A_FRAME * self.frames)
        numbers = range(*((frame.row + step) * total // self.frames for step in (0, 1)))
        if numbers and bgr.shape[1] > _WIDEST and not self.segmenter.depends_on_size:
            size = (_WIDEST, round(bgr.shape[0] * _WIDEST / bgr.shape[1]))
            bgr = cv2.resize(bgr, size, interpolation=cv2.INTER_AREA)
        for number in numbers:
            turn, index = divmod(number, len(KINDS))
            kind, faults = list(KINDS.items())[index]
            rng = np.random.default_rng([number, zlib.crc32(bgr[::16, ::16].tobytes())])
            damaged = apply_faults(bgr, {faults[turn % len(faults)]: rng.uniform(0.5, 1)}, rng)
            with suppress(FrameError):  # none of the chosen classes is in view
                yield self._try(kind, damaged, clean)

    def _try(self, kind: str, damaged: Array, clean: Segmentation) -> Trial:
        scored, found = self.score(Pixels(damaged)), self.segmenter(damaged)
        agreement = self.metric.against_itself(Segmentation(found.ids), [clean.ids]).quality
        if intactness_of(scored, self.metric.region) < DEAD_LEVEL:
            agreement = 0.0  # even if the segmenter had found nothing to lose
        return Trial(kind, agreement, scored, found.ids)


def share_figure(hits: Array, group: Array) -> dict[str, Any]:
    """A share with its 95% interval, as plain data."""
    if not len(hits):
        return {"count": 0, "of": 0, "value": None, "low": 0.0, "high": 1.0}
    return {"count": int(hits.sum()), "of": len(hits), **share_estimate(hits, group)._asdict()}


def faults_caught(
    harmful: Sequence[tuple[str, bool, int]],
) -> tuple[dict[str, Any], dict[str, Any]]:
    """In all and by kind, from each harmful trial's kind, whether it was dropped, and its group."""
    kinds, caught, group = (np.array([each[column] for each in harmful]) for column in range(3))
    by_kind = {kind: np.array([each == kind for each in kinds], bool) for kind in KINDS}
    return share_figure(caught, group), {
        kind: share_figure(caught[rows], group[rows]) for kind, rows in by_kind.items()
    }
