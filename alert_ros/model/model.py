"""A trained gate, and scoring with it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from alert_ros.core.errors import AlertError
from alert_ros.core.types import Array
from alert_ros.images.picture import DETAIL, FINE_DETAIL, Picture, Pixels
from alert_ros.model.adaptation import Adaptation
from alert_ros.model.format_1 import Predictor1
from alert_ros.model.grades import DEAD_LEVEL, DEAD_SHARE, Grades
from alert_ros.model.prediction import Prediction
from alert_ros.model.predictor import Predictor
from alert_ros.model.region import WHOLE_FRAME, Region, checked_region


@dataclass
class Outcomes:
    """Scores beside what the vision system really did, on frames not used to fit those scores."""

    score: Array
    quality: Array
    group: Array  # numbers; frames of one group are near copies
    faulted: Array  # whether the frame is damaged, by a simulated fault or as it was recorded


@dataclass
class Model:
    predictor: Predictor | Predictor1
    #: Frames that score below it are dropped.
    threshold: float = 0.0
    #: What the score predicts, in words.
    meaning: str = ""
    #: The quality under which a frame is bad.
    good_enough: float = 0.0
    #: How quality was measured in training; an evaluation measures it the same way.
    measure: str = "pixel"
    classes: tuple[int, ...] = ()
    ignore: int = 255
    error_scale: float | None = None
    region: Region = WHOLE_FRAME
    held_out: Outcomes | None = None
    #: Checksums of the training frames, so that an evaluation on them can be flagged.
    trained_on: Array | None = None
    #: The segmenter that it was trained for, and how that was fed; empty if there was none.
    segmenter: dict[str, Any] = field(default_factory=dict)
    #: That of its file, and a short hash of it; empty until it has been read from one.
    name: str = ""
    #: Text for people. Nothing may depend on it.
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def usual_quality(self) -> float:
        """That of the frames that it was trained on."""
        if self._adaptation:
            return self._adaptation.parts.usual_quality
        if self.held_out:
            return float(np.median(self.held_out.quality[~self.held_out.faulted]))
        return 1.0

    @property
    def grades(self) -> Grades:
        return Grades.of(self.usual_quality, self.good_enough)

    @property
    def dead_score(self) -> float:
        """A dead frame scores under this. It is 0 for a table's model, which knows no damage."""
        if not self._adaptation:
            return DEAD_LEVEL
        return DEAD_SHARE * self.usual_quality if self._adaptation.dead_level else 0.0

    @property
    def _adaptation(self) -> Adaptation | None:
        return self.predictor.adaptation if isinstance(self.predictor, Predictor) else None

    def predict(self, bgr: Array, region: Sequence[float] | None = None) -> Prediction:
        """For an OpenCV image of any size: grey, BGR or BGRA, of 8 or 16 bits.

        `region` is the left, top, right and bottom of the part that counts, as shares of the image.
        """
        chosen = self.region if region is None else self.region_for(checked_region(region))
        return self.predictor.predict(Pixels(bgr).thumbnail(), chosen)

    def score(self, bgr: Array) -> float:
        """From 0 to 1, high where the vision system will do well."""
        return self.predict(bgr).score

    def cause(self, bgr: Array) -> str:
        """What is most wrong with the image, such as `dark`, or `hard_scene` if nothing is."""
        return self.predict(bgr).cause

    def thumbnail(self, picture: Picture, bit_depth: int) -> Array:
        """Format 1 was released with large JPEGs decoded in more detail, and scores as it did."""
        is_format_1 = isinstance(self.predictor, Predictor1)
        return picture.thumbnail(bit_depth, FINE_DETAIL if is_format_1 else DETAIL)

    def region_for(self, wanted: Region) -> Region:
        """The region that counts: the wanted one, or for the whole frame the model's own."""
        if wanted == WHOLE_FRAME:
            return self.region
        if isinstance(self.predictor, Predictor1):
            raise AlertError("a model of format 1 cannot use a region; train it again")
        return wanted
