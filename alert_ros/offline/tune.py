"""Chooses a model's threshold without retraining."""

from __future__ import annotations

from dataclasses import dataclass, replace

from alert_ros.core.errors import AlertError
from alert_ros.core.types import Array
from alert_ros.metrics import DEFAULT_COST, operating_point
from alert_ros.model.model import Model, Outcomes
from alert_ros.model.region import WHOLE_FRAME, Region
from alert_ros.offline.figures import Requirements
from alert_ros.offline.measuring import Measurements
from alert_ros.training.threshold import would_drop


@dataclass(frozen=True)
class Goal:
    """The first of `keep`, `accuracy` and `cost` that is given counts."""

    keep: float | None = None
    accuracy: float | None = None
    cost: float = DEFAULT_COST
    good_enough: float | None = None


def tune(
    model: Model, goal: Goal, measured: Measurements | None = None, region: Region = WHOLE_FRAME
) -> Model:
    """On frames that were measured in that region, or else on the model's held-out frames."""
    outcomes, meaning, region = model.held_out, model.meaning, model.region_for(region)
    good_enough = model.good_enough if goal.good_enough is None else goal.good_enough
    if measured:
        if measured.trained_on:
            raise AlertError(
                f"the model was trained on {measured.trained_on} of these frames; give others, or "
                "no SOURCE to use its own held-out predictions"
            )
        outcomes, meaning, scored = None, measured.meaning, measured.scores
        if meaning:
            outcomes = measured.outcomes
            good_enough = Requirements(good_enough=goal.good_enough).good_from(measured, model)
    elif not outcomes or region != model.region:
        raise AlertError("give a SOURCE of frames that the model was not trained on")
    else:
        scored = outcomes

    threshold, rule = _choose(goal, scored.score[~scored.faulted], outcomes, good_enough, meaning)
    about = {"threshold rule": rule, "would drop": would_drop(scored, threshold)}
    return replace(
        model,
        threshold=threshold,
        good_enough=good_enough if meaning == model.meaning else model.good_enough,
        region=region,
        held_out=model.held_out if region == model.region else None,
        provenance=model.provenance | about,
    )


def _choose(
    goal: Goal, scores: Array, outcomes: Outcomes | None, good_enough: float, meaning: str
) -> tuple[float, str]:
    if goal.keep:
        threshold = operating_point.threshold_for_share(scores, goal.keep)
        return threshold, f"keeps {goal.keep:.1%} of recorded frames"
    if outcomes is None:
        raise AlertError(
            "tuning on a SOURCE by cost or accuracy needs a segmenter; --keep does not"
        )
    if goal.accuracy is not None:
        threshold = operating_point.threshold_for_quality(outcomes, goal.accuracy)
        return threshold, f"kept frames have a mean {meaning} of at least {goal.accuracy:g}"
    threshold = operating_point.threshold_for_cost(outcomes, good_enough, goal.cost)
    if threshold == 1:
        raise AlertError(f"at cost {goal.cost:g} no frame is worth keeping; see --good-enough")
    return threshold, f"best risk-averse metric at cost {goal.cost:g}"
