"""The small network that looks at every frame: features and damage for each cell of a grid.

`models/make_default.py` trains it once, for all scenes and segmenters.
"""

from __future__ import annotations

import cv2

from alert_ros.core.types import Array
from alert_ros.model.damage import KINDS

INPUT_SIZE = (128, 96)
COLUMNS, ROWS = GRID = (8, 6)
CELLS = COLUMNS * ROWS
SCENE_CHANNELS = 80
# Its output has these columns for each cell: features of the scene, the strength of each kind of
# damage from 0 to 1, and the share of a typical segmenter's labels that the damage costs.
STRENGTHS = slice(SCENE_CHANNELS, -1)
LOSS = -1
#: Of today's network. The one in an older model file may know other kinds.
CHANNELS = SCENE_CHANNELS + len(KINDS) + 1


def input_planes(thumbnail: Array) -> list[Array]:
    """Blue, green and red, and how much the green changes within a pixel of that small size.

    The last shows slight blur and fine noise, which shrinking hides.
    """
    blue, green, red = cv2.split(cv2.resize(thumbnail, INPUT_SIZE))
    sharp = cv2.resize(thumbnail, INPUT_SIZE, interpolation=cv2.INTER_NEAREST)
    return [blue, green, red, cv2.absdiff(green, cv2.extractChannel(sharp, 1))]
