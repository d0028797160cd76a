"""The choices that a user makes for a training."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from alert_ros.core.errors import AlertError
from alert_ros.model import DEFAULT_FEATURES
from alert_ros.segmenters.quality import QualityMetric
from alert_ros.training import MAX_FRAMES

FEWEST_FRAMES = 6


@dataclass(frozen=True)
class Recipe:
    use_truth: bool = False
    metric: QualityMetric = field(default_factory=QualityMetric)
    #: Whether the metric's measure may become `balanced`, if the masks are mostly background.
    choose_measure: bool = False
    features: str = DEFAULT_FEATURES
    #: With a cost, the threshold is the best by the risk-averse metric.
    cost: float | None = None
    good_enough: float | None = None
    max_frames: int = MAX_FRAMES
    seed: int = 0
    bit_depth: int = 0
    cache: bool = True


def check_enough(source: Path, frames: int, ruined: int = 0) -> None:
    if frames < FEWEST_FRAMES:
        others = f", and {ruined} that show nothing" if ruined else ""
        needed = f"training needs {FEWEST_FRAMES}, and a few hundred to be good"
        raise AlertError(f"{source}: has only {frames} usable frames{others}; {needed}")
