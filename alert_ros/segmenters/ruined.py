"""Frames that are ruined as they were recorded: garages, lens caps and tunnels.

A segmenter may be sure and steady on such a frame, so its output cannot be taken as a reference.
"""

from __future__ import annotations

import numpy as np

from alert_ros.core.types import Array
from alert_ros.gate.scoring import ScoredFrame
from alert_ros.model.features import feature_set, region_mean
from alert_ros.model.network import LOSS
from alert_ros.model.region import Region

#: In a frame that is less intact than this, nothing can be made out.
DEAD_LEVEL = 0.14


def intactness(cells: Array, region: Region) -> float:
    """What the shipped model would score, from the network's cells."""
    return 1 - float(region_mean(cells[:, LOSS], region))


def intactness_of(frame: ScoredFrame, region: Region) -> float:
    assert frame.prediction and frame.thumbnail is not None
    damage = frame.prediction.damage
    return intactness(feature_set().cells(frame.thumbnail) if damage is None else damage, region)


def find_ruined(intact: Array) -> tuple[Array, float]:
    """Which frames of one camera are ruined, and how intact its usual frame is.

    A camera under water or in the dark never looks intact, so its frames are compared with its own.
    """
    alive = intact >= DEAD_LEVEL
    usual = float(np.quantile(intact[alive], 0.75)) if alive.any() else 1.0
    return ~alive | (intact < 0.55 * usual), usual
