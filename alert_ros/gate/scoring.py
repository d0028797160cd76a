"""One frame's way from payload to prediction. It needs no other frame, so workers can do it."""

from __future__ import annotations

from typing import NamedTuple

from alert_ros.core.errors import FrameError, one_line
from alert_ros.core.types import Array
from alert_ros.gate.settings import Settings
from alert_ros.images.picture import Picture
from alert_ros.model.model import Model
from alert_ros.model.prediction import Prediction


class ScoredFrame(NamedTuple):
    """It has either a prediction or an error."""

    prediction: Prediction | None
    error: FrameError | None = None
    thumbnail: Array | None = None
    #: For the faults that only time shows: the thumbnail's green plane.
    green: Array | None = None

    @property
    def score(self) -> float | None:
        return self.prediction.score if self.prediction else None


def score_frame(picture: Picture, model: Model, settings: Settings) -> ScoredFrame:
    """Never raises: no frame may end the node or a replay."""
    try:
        thumbnail = model.thumbnail(picture, settings.bit_depth)
        prediction = model.predictor.predict(thumbnail, model.region_for(settings.region))
        if not 0 <= prediction.score <= 1:
            raise ValueError(f"the model gave {prediction.score}")
    except FrameError as error:
        return ScoredFrame(None, error)
    except Exception as error:
        return ScoredFrame(None, FrameError("scoring_failed", f"scoring failed: {one_line(error)}"))
    return ScoredFrame(prediction, None, thumbnail, thumbnail[..., 1])


def sketch_of(green: Array) -> Array:
    """32x24 of its pixels."""
    return green[5::10, 5::10].copy()
