"""What the network should say of a frame with simulated faults."""

from __future__ import annotations

from collections.abc import Mapping

import cv2
import numpy as np

from alert_ros.core.types import Array
from alert_ros.model import damage
from alert_ros.model.damage import FAULTS, HARM_STRENGTHS, KINDS, Kind

#: Finer than the network's cells, so that labels can be moved with their picture.
LABEL_SIZE = (32, 24)
_STRENGTHS = (0, *HARM_STRENGTHS)
_DARK_LEVELS = (55, 30, 19, 12, 6, 2)  # the mean grey level at each of those strengths
_BLANK = 0.9  # a cover of this strength everywhere leaves nothing of the scene


def damage_labels(bgr: Array, strengths: Mapping[str, Array]) -> Array:
    """Rows x columns x the strength of each of KINDS, and then the loss.

    `bgr` is the damaged frame, and `strengths` are what `simulate` gave with it.
    """
    grey = cv2.cvtColor(cv2.resize(bgr, (160, 120)), cv2.COLOR_BGR2GRAY).astype(np.float32)
    fields = {**strengths, "underexposure": _darkness(grey)}
    labels = np.zeros((*LABEL_SIZE[::-1], len(KINDS) + 1), np.float32)
    kept = np.ones(LABEL_SIZE[::-1])
    for fault in FAULTS:
        if not fault.kind or fault.name not in fields:
            continue
        strength = cv2.resize(
            fields[fault.name].astype("f4"), LABEL_SIZE, None, 0, 0, cv2.INTER_AREA
        )
        kept *= 1 - np.interp(strength, _STRENGTHS, (0, *fault.harm))
        kind = fault.kind
        if kind == damage.COVER and strength.min() > _BLANK:
            kind = _kind_of_blank(grey, fault.name)
            kept *= 1 - strength
        channel = labels[..., KINDS.index(kind)]
        np.maximum(channel, strength, out=channel)
    labels[..., -1] = 1 - kept
    return labels.clip(0, 1)


def _darkness(grey: Array) -> Array:
    """By the light that is left, however that came about."""
    level = 0.7 * float(grey.mean()) + 0.3 * cv2.blur(grey, (41, 41))[2::5, 2::5]
    return np.interp(level, _DARK_LEVELS[::-1], _STRENGTHS[::-1])


def _kind_of_blank(grey: Array, fault: str) -> Kind:
    """Where nothing of the scene is left, only the look of the frame can tell the cause."""
    if grey.mean() < 12:
        return damage.DARK
    if grey.mean() > 235:
        return damage.OVEREXPOSED
    if fault == "dead_frame" and cv2.blur(grey, (9, 9)).std() > 6:
        return damage.BLUR
    return damage.COVER
