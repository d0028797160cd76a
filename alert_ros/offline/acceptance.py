"""The acceptance test: damages frames, and sees whether the gate drops those that it should."""

from __future__ import annotations

import zlib
from collections.abc import Iterator

import cv2
import numpy as np

from alert_ros.core.types import Array
from alert_ros.faults.simulation import apply_faults
from alert_ros.model.damage import CAUSES, FAULTS

_FAULTS_BY_CAUSE = {
    cause: [fault.name for fault in FAULTS if fault.kind and fault.kind.cause == cause]
    for cause in CAUSES
}
# About one trial for each frame, so that they cost about as much as the rest of `evaluate`.
_FEWEST_TRIALS = 64
_MOST_TRIALS = 480
_MOST_FOR_A_FRAME = 8
_WIDEST = 640  # a fault takes longer to draw on a large frame than to segment


def damaged_copies(
    bgr: Array, row: int, frames: int, may_shrink: bool
) -> Iterator[tuple[str, Array]]:
    """The share of the trials that falls to that row of so many frames, each with its cause."""
    total = min(max(frames, _FEWEST_TRIALS), _MOST_TRIALS, _MOST_FOR_A_FRAME * frames)
    numbers = range(row * total // frames, (row + 1) * total // frames)
    if numbers and may_shrink and bgr.shape[1] > _WIDEST:
        size = (_WIDEST, round(bgr.shape[0] * _WIDEST / bgr.shape[1]))
        bgr = cv2.resize(bgr, size, interpolation=cv2.INTER_AREA)
    for number in numbers:
        turn, index = divmod(number, len(CAUSES))
        cause = CAUSES[index]
        faults = _FAULTS_BY_CAUSE[cause]
        rng = np.random.default_rng([number, zlib.crc32(bgr[::16, ::16].tobytes())])
        yield cause, apply_faults(bgr, {faults[turn % len(faults)]: rng.uniform(0.5, 1)}, rng)
