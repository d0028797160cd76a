"""Puts a fit into a model, with the held-out figures that `info` prints."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np

from alert_ros import __version__
from alert_ros.metrics.curves import gain
from alert_ros.model.features import feature_set
from alert_ros.model.file import read_model
from alert_ros.model.grades import Grades
from alert_ros.model.model import Model
from alert_ros.model.predictor import Predictor
from alert_ros.training.fitting import Fit
from alert_ros.training.recipe import Recipe


def model_of(
    fit: Fit, recipe: Recipe, meaning: str, checksums: Sequence[int], about: dict[str, Any]
) -> Model:
    """It has no threshold yet. `about` goes into the provenance."""
    outcomes = fit.outcomes
    sound = ~outcomes.faulted
    overall = "{:.3f} (95% interval {:.2f} to {:.2f})".format(*fit.gain)
    if fit.gain.low <= 0:
        overall += "; no better than chance, so the score goes by damage alone"
    provenance = {
        "trained": f"{date.today()} by alert_ros {__version__}",
        **about,
        "seed": recipe.seed,
        "groups": len(set(outcomes.group.tolist())),
        "held-out gain on recorded frames": round(
            gain(outcomes.score[sound], outcomes.quality[sound]), 3
        ),
        "held-out gain overall": overall,
    }
    shipped = read_model().predictor
    assert isinstance(shipped, Predictor)
    return Model(
        Predictor(feature_set(recipe.features), shipped.tails, fit.adaptation),
        meaning=meaning,
        good_enough=Grades.of(fit.adaptation.parts.usual_quality, recipe.good_enough).bad_under,
        measure=recipe.metric.measure,
        classes=recipe.metric.classes,
        ignore=recipe.metric.ignore,
        region=recipe.metric.region,
        held_out=outcomes,
        trained_on=np.array(checksums, np.uint64),
        provenance=provenance,
    )
