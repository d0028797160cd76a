"""The picture on ~/preview."""

from __future__ import annotations

from typing import Any

import numpy as np

from alert_ros.core.types import Array
from alert_ros.gate.decision import DROP, FORCED, PASS, Decision
from alert_ros.images.drawing import with_caption, with_map
from alert_ros.images.picture import THUMBNAIL_SIZE

_COLOURS = {PASS: (70, 140, 30), DROP: (40, 40, 200), FORCED: (0, 120, 220)}


def draw_preview(decision: Decision[Any]) -> Array:
    """The frame with its map and its decision."""
    prediction, thumbnail = decision.scored.prediction, decision.scored.thumbnail
    picture, score = np.zeros((*THUMBNAIL_SIZE[::-1], 3), np.uint8), ""
    if prediction and thumbnail is not None:
        picture, score = with_map(thumbnail, prediction.map), f"{prediction.score:.2f}"
    words = (decision.action, score, decision.cause, "" if decision.familiar else "unfamiliar")
    colour = _COLOURS.get(decision.action, (110, 110, 110))
    return with_caption(picture, " ".join(filter(None, words)), colour)
