"""A model's threshold: the default rule, and the one by cost."""

from __future__ import annotations

from dataclasses import replace

from alert_ros.metrics import DEFAULT_COST
from alert_ros.metrics.default_threshold import MOST_GOOD_LOST, default_threshold
from alert_ros.metrics.operating_point import dropped_share, threshold_for_cost
from alert_ros.model.grades import Grades
from alert_ros.model.model import Model, Outcomes
from alert_ros.model.predictor import Predictor
from alert_ros.training.recipe import Recipe


def with_threshold(
    model: Model, value: float, rule: str, outcomes: Outcomes, grades: Grades
) -> Model:
    """`rule` says in words how it was chosen, on those outcomes."""
    about = {"threshold rule": rule, "would drop": _would_drop(outcomes, grades, value)}
    return replace(model, threshold=value, provenance=model.provenance | about)


def with_default_threshold(model: Model, outcomes: Outcomes, grades: Grades) -> Model:
    """`grades` are on the scale of the outcomes' quality, which need not be the score's."""
    expected_bad = model.grades.bad_under
    value = max(default_threshold(outcomes, grades, expected_bad), model.dead_score)
    rule = f"drops frames expected to lose over {1 - value / model.usual_quality:.0%} of the usual "
    rule += f"{model.usual_quality:.3f}"
    if value > expected_bad:
        rule += f"; raised to catch real failures, for at most {MOST_GOOD_LOST:.0%} of good frames"
    elif value < expected_bad:
        rule += "; lowered to keep good frames"
    if isinstance(model.predictor, Predictor) and model.predictor.adaptation:
        raised = value if value > expected_bad else None
        adaptation = replace(model.predictor.adaptation, raised_threshold=raised)
        model = replace(model, predictor=replace(model.predictor, adaptation=adaptation))
    return with_threshold(model, value, rule, outcomes, grades)


def with_trained_threshold(model: Model, recipe: Recipe) -> Model:
    """By the risk-averse metric if the recipe has a cost or a level of its own."""
    assert model.held_out
    if recipe.cost is None and recipe.good_enough is None:
        return with_default_threshold(model, model.held_out, model.grades)
    cost = DEFAULT_COST if recipe.cost is None else recipe.cost
    value = threshold_for_cost(model.held_out, model.good_enough, cost)
    rule = f"best risk-averse metric at cost {cost:g}"
    if value == 1:
        value = 0.0
        rule = f"at cost {cost:g} no frame is worth keeping, so none"
    if value < model.dead_score:
        value = model.dead_score
        rule += "; raised to drop dead frames"
    return with_threshold(model, value, rule, model.held_out, model.grades)


def _would_drop(outcomes: Outcomes, grades: Grades, threshold: float) -> str:
    recorded = ~outcomes.faulted
    kinds = {
        "held-out recorded frames": recorded,
        "the good ones among them": recorded & grades.is_good(outcomes.quality),
        "the bad ones among them": recorded & grades.is_bad(outcomes.quality),
        "damaged frames": outcomes.faulted,
    }
    parts = []
    for name, rows in kinds.items():
        if rows.any():
            share, low, high = dropped_share(outcomes, threshold, rows)
            parts.append(f"{share:.1%} of {name} (95% interval {low:.1%} to {high:.1%})")
    return "; ".join(parts)
