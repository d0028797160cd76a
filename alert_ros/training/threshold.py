"""A new model's threshold, and the held-out figures that it records."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from alert_ros import __version__
from alert_ros.metrics import DEFAULT_COST
from alert_ros.metrics.curves import gain
from alert_ros.metrics.operating_point import (
    dropped_share,
    good_enough_for,
    threshold_for_cost,
)
from alert_ros.model.adaptation import DEAD_SHARE
from alert_ros.model.features import feature_set
from alert_ros.model.file import read_model
from alert_ros.model.model import Model, Outcomes
from alert_ros.model.predictor import Predictor
from alert_ros.training.fitting import Fit
from alert_ros.training.recipe import Recipe

# Where a segmenter's quality swings widely on sound frames, a fifth is no material loss. Then the
# threshold is lowered to drop this share of them, but to no less than this share of the usual.
_SOUND_DROPPED, _LOWEST_SHARE = 0.02, 0.65


class Threshold(NamedTuple):
    value: float
    good_enough: float
    #: In words.
    rule: str


def _by_loss(fit: Fit, at_most: float = 1.0) -> Threshold:
    usual = fit.adaptation.parts.usual_quality
    value = min(good_enough_for(usual), at_most)
    rule = f"drops frames expected to lose over {1 - value / usual:.0%} of the usual {usual:.3f}"
    return Threshold(value, good_enough_for(usual), rule)


def _by_cost(fit: Fit, good_enough: float | None, cost: float | None) -> Threshold:
    cost = DEFAULT_COST if cost is None else cost
    good_enough = _by_loss(fit).good_enough if good_enough is None else good_enough
    value = threshold_for_cost(fit.outcomes, good_enough, cost)
    if value == 1:
        return Threshold(0.0, good_enough, f"at cost {cost:g} no frame is worth keeping, so none")
    return Threshold(value, good_enough, f"best risk-averse metric at cost {cost:g}")


def segmenter_threshold(fit: Fit, recipe: Recipe) -> Threshold:
    """No choice of options lets it pass a dead frame."""
    usual, outcomes = fit.adaptation.parts.usual_quality, fit.outcomes
    if recipe.cost is None and recipe.good_enough is None:
        low = float(np.quantile(outcomes.score[~outcomes.faulted], _SOUND_DROPPED))
        return _by_loss(fit, max(low, _LOWEST_SHARE * usual))
    chosen = _by_cost(fit, recipe.good_enough, recipe.cost)
    if chosen.value < DEAD_SHARE * usual:
        return chosen._replace(
            value=DEAD_SHARE * usual, rule=f"{chosen.rule}; raised to drop dead frames"
        )
    return chosen


def table_threshold(fit: Fit, recipe: Recipe, binary: bool) -> Threshold:
    good_enough = 1.0 if binary and recipe.good_enough is None else recipe.good_enough
    by_loss = recipe.cost is None and good_enough is None
    chosen = _by_loss(fit) if by_loss else _by_cost(fit, good_enough, recipe.cost)
    if fit.gain.low <= 0:  # and nothing shows that this system minds damage
        return chosen._replace(value=0.0, rule="passes everything")
    return chosen


def would_drop(outcomes: Outcomes, threshold: float) -> str:
    """What a threshold does to held-out frames, in words."""
    kinds = {"held-out recorded frames": ~outcomes.faulted, "damaged ones": outcomes.faulted}
    shares = {name: dropped_share(outcomes, threshold, r) for name, r in kinds.items() if r.any()}
    return "; ".join(
        f"{share:.1%} of {name} (95% interval {low:.1%} to {high:.1%})"
        for name, (share, low, high) in shares.items()
    )


def finished_model(
    fit: Fit,
    threshold: Threshold,
    recipe: Recipe,
    meaning: str,
    checksums: Sequence[int],
    about: dict[str, Any],
) -> Model:
    """`about` goes into the provenance."""
    outcomes, sound = fit.outcomes, ~fit.outcomes.faulted
    overall = "{:.3f} (95% interval {:.2f} to {:.2f})".format(*fit.gain)
    provenance = {
        "trained": f"{date.today()} by alert_ros {__version__}",
        **about,
        "seed": recipe.seed,
        "groups": len(set(outcomes.group.tolist())),
        "held-out gain on recorded frames": round(
            gain(outcomes.score[sound], outcomes.quality[sound]), 3
        ),
        "held-out gain overall": overall
        + "; no better than chance, so the score goes by damage alone" * (fit.gain.low <= 0),
        "threshold rule": threshold.rule,
        "would drop": would_drop(outcomes, threshold.value),
    }
    shipped = read_model().predictor
    assert isinstance(shipped, Predictor)
    return Model(
        Predictor(feature_set(recipe.features), shipped.tails, fit.adaptation),
        threshold=threshold.value,
        meaning=meaning,
        good_enough=threshold.good_enough,
        measure=recipe.metric.measure,
        classes=recipe.metric.classes,
        ignore=recipe.metric.ignore,
        region=recipe.metric.region,
        held_out=outcomes,
        trained_on=np.array(checksums, np.uint64),
        provenance=provenance,
    )
