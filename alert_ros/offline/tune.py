"""Chooses a model's threshold without retraining."""

from __future__ import annotations

from dataclasses import dataclass, replace

from alert_ros.core.errors import AlertError
from alert_ros.metrics import DEFAULT_COST
from alert_ros.metrics.operating_point import (
    threshold_for_cost,
    threshold_for_quality,
    threshold_for_share,
)
from alert_ros.model.grades import Grades
from alert_ros.model.model import Model, Outcomes
from alert_ros.model.region import WHOLE_FRAME, Region
from alert_ros.offline.measuring import Measurements
from alert_ros.training.threshold import with_default_threshold, with_threshold


@dataclass(frozen=True)
class Goal:
    """The first that is given counts. With none, the threshold follows the rule of `train`."""

    keep: float | None = None
    accuracy: float | None = None
    cost: float | None = None
    good_enough: float | None = None


def tune(
    model: Model, goal: Goal, measured: Measurements | None = None, region: Region = WHOLE_FRAME
) -> Model:
    """On frames that were measured in that region, or else on the model's held-out frames."""
    region = model.region_for(region)
    if region != model.region:
        model = replace(model, region=region, held_out=None)
    meaning = measured.meaning if measured else model.meaning
    if meaning == model.meaning and goal.good_enough is not None:
        model = replace(model, good_enough=goal.good_enough)
    if not measured:
        if not model.held_out:
            raise AlertError("give a SOURCE of frames that the model was not trained on")
        return _for_goal(model, goal, model.held_out, model.grades, meaning)
    if measured.trained_on:
        raise AlertError(
            f"the model was trained on {measured.trained_on} of these frames; give others, or "
            "no SOURCE to use its own held-out predictions"
        )
    if not (meaning or goal.keep):
        raise AlertError("tuning on a SOURCE needs a segmenter, unless it is by --keep")
    outcomes = measured.scores if goal.keep else measured.outcomes
    return _for_goal(model, goal, outcomes, measured.grades(goal.good_enough), meaning)


def _for_goal(model: Model, goal: Goal, outcomes: Outcomes, grades: Grades, meaning: str) -> Model:
    if goal.keep:
        threshold = threshold_for_share(outcomes.score[~outcomes.faulted], goal.keep)
        rule = f"keeps {goal.keep:.1%} of recorded frames"
    elif goal.accuracy is not None:
        threshold = threshold_for_quality(outcomes, goal.accuracy)
        rule = f"the {meaning} of kept frames is at least {goal.accuracy:g} on average"
    elif goal.cost is not None or goal.good_enough is not None:
        cost = DEFAULT_COST if goal.cost is None else goal.cost
        threshold = threshold_for_cost(outcomes, grades.bad_under, cost)
        if threshold == 1:
            raise AlertError(f"at cost {cost:g} no frame is worth keeping; see --good-enough")
        rule = f"best risk-averse metric at cost {cost:g}"
    else:
        return with_default_threshold(model, outcomes, grades)
    return with_threshold(model, threshold, rule, outcomes, grades)
