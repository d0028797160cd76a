"""The choices that a user makes for a training."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from alert_ros.errors import AlertError
from alert_ros.features import DEFAULT_FEATURES
from alert_ros.metrics import DEFAULT_COST
from alert_ros.training import MAX_FRAMES
from alert_ros.training.quality import Yardstick

_FEWEST_FRAMES = 6


@dataclass(frozen=True)
class Recipe:
    use_truth: bool = False
    yardstick: Yardstick = field(default_factory=Yardstick)
    features: str = DEFAULT_FEATURES
    cost: float = DEFAULT_COST
    good_enough: float | None = None
    max_frames: int = MAX_FRAMES
    seed: int = 0
    bit_depth: int = 16
    cache: bool = True


def check_enough(source: Path, frames: int) -> None:
    if frames < _FEWEST_FRAMES:
        needed = f"training needs {_FEWEST_FRAMES}, and a few hundred to be good"
        raise AlertError(f"{source}: has only {frames} usable frames; {needed}")
