"""From a thumbnail to a prediction."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from alert_ros.core.types import Array
from alert_ros.model.adaptation import Adaptation, in_region
from alert_ros.model.features import FeatureSet, region_mean
from alert_ros.model.network import GRID, LOSS, SCENE_CHANNELS
from alert_ros.model.prediction import HARD_SCENE, Prediction
from alert_ros.model.region import Region
from alert_ros.model.wscores import WeibullTails

# A cause is named only for damage that costs this share of the quality.
_PLAIN_LOSS = 0.15


@dataclass
class Predictor:
    """Without an adaptation it judges the damage alone, as the shipped model does."""

    features: FeatureSet
    tails: WeibullTails
    adaptation: Adaptation | None = None

    def predict(self, thumbnail: Array, region: Region) -> Prediction:
        features = self.features.describe(thumbnail, region)
        mean_cell = region_mean(features.cells, region)
        if (adaptation := self.adaptation) is None:
            loss = min(float(mean_cell[LOSS]), 1.0)
            score, familiar, cells = 1 - loss, True, 1 - features.cells[:, LOSS]
        else:
            frame = in_region(features, region, adaptation.usual_cells)
            estimates = adaptation.parts(frame)
            novelty = adaptation.novelty(frame.bands, frame.loss)
            score, familiar, cells = adaptation.combine(frame, estimates, novelty)
            mean_cell -= self._usual_cell  # what every frame has explains nothing
            minded = 1 - estimates.after_damage / adaptation.parts.usual_quality
            loss = max(float(mean_cell[LOSS]), minded)
        cause = HARD_SCENE
        if loss > _PLAIN_LOSS:
            cause = self.features.attributes[self.features.attribute_margins(mean_cell).argmax()]
        damage = features.cells[:, SCENE_CHANNELS:]
        return Prediction(score, cause, familiar, cells.reshape(GRID[::-1]), damage)

    def w_scores(self, thumbnail: Array, region: Region) -> Array:
        """How surely the frame has each of the attributes of its features."""
        cells = self.features.cells(thumbnail)
        return self.tails(self.features.attribute_margins(region_mean(cells, region)).astype(float))

    def probe_values(self, thumbnail: Array, region: Region) -> dict[str, float]:
        """Inner values that a flat stretch of the score could hide."""
        features = self.features.describe(thumbnail, region)
        values = {"features": float(features.cells.mean())}
        if adaptation := self.adaptation:
            frame = in_region(features, region, adaptation.usual_cells)
            values["raw"] = adaptation.raw_score(adaptation.parts(frame))
        return values

    @cached_property
    def _usual_cell(self) -> Array:
        assert self.adaptation
        return self.adaptation.usual_cells.mean(axis=0)
