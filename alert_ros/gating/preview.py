"""Draws a decision on its frame."""

from __future__ import annotations

import cv2
import numpy as np

from alert_ros.arrays import Array
from alert_ros.frames.picture import THUMBNAIL_SIZE
from alert_ros.gating.judge import Verdict
from alert_ros.gating.policy import DROP, FORCED, PASS

_COLOURS = {PASS: (70, 140, 30), DROP: (40, 40, 200), FORCED: (0, 120, 220)}


def draw_preview(verdict: Verdict, action: str) -> Array:
    width, height = THUMBNAIL_SIZE
    blank = np.zeros((height, width, 3), np.uint8)
    picture = blank if verdict.thumbnail is None else verdict.thumbnail.copy()
    score = "" if verdict.score is None else f" {verdict.score:.2f}"
    cv2.rectangle(picture, (0, 0), (width, 26), _COLOURS.get(action, (110, 110, 110)), cv2.FILLED)
    text, font = f"{action}{score} {verdict.cause}", cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(picture, text, (6, 19), font, 0.6, (255, 255, 255), 1, cv2.LINE_AA)
    return picture
