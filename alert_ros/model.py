"""A trained gate, and scoring with it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from alert_ros.arrays import Array
from alert_ros.attributes.wscores import FrameAttributes
from alert_ros.features.base import Description, FeatureSet
from alert_ros.frames.picture import Pixels
from alert_ros.head import Calibration, Head


@dataclass
class Outcomes:
    """Scores beside what the vision system really did, on frames not used to fit those scores."""

    score: Array
    quality: Array
    group: Array  # numbers; frames of one group are near copies
    faulted: Array  # whether the frame has a simulated fault


@dataclass
class Model:
    features: FeatureSet
    head: Head
    calibration: Calibration
    #: Frames that score below it are dropped.
    threshold: float = 0.0
    #: What the score predicts, in words.
    meaning: str = ""
    #: The quality from which a frame counts as good.
    good_enough: float = 0.0
    attributes: FrameAttributes | None = None
    held_out: Outcomes | None = None
    #: Fingerprints of the training frames, so that an evaluation on them can be flagged.
    trained_on: Array | None = None
    provenance: dict[str, Any] = field(default_factory=dict)

    def score(self, bgr: Array) -> float:
        """From 0 to 1, for an OpenCV image of any size: grey, BGR or BGRA, of 8 or 16 bits."""
        return self.rate(self.describe(bgr))

    def cause(self, bgr: Array) -> str:
        """What is most wrong with the image, such as `dark`, or `hard_scene` if nothing is."""
        return self.explain(self.describe(bgr))

    def describe(self, bgr: Array) -> Description:
        return self.features.describe(Pixels(bgr).thumbnail())

    def rate(self, description: Description) -> float:
        return self.calibration(self.head(description))

    def explain(self, description: Description) -> str:
        return self.attributes.cause(description.vector) if self.attributes else "unknown"
