"""A new model's threshold, and the held-out figures that it records."""

from __future__ import annotations

from dataclasses import replace
from datetime import date
from typing import Any

from alert_ros import __version__
from alert_ros.metrics.curves import gain
from alert_ros.metrics.operating_point import beats_chance, gain_estimate, threshold_for_cost
from alert_ros.model import Model


def with_threshold(model: Model, good_enough: float, cost: float, about: dict[str, Any]) -> Model:
    """`about` goes into the provenance."""
    outcomes = model.held_out
    assert outcomes is not None
    useful = beats_chance(outcomes)
    threshold = threshold_for_cost(outcomes, good_enough, cost) if useful else 0.0
    rule = f"best risk-averse metric at cost {cost:g}"
    if not useful:
        rule = "passes everything, since the gate is no better than chance on held-out frames"
    elif threshold == 1:
        threshold, rule = (
            0.0,
            f"passes everything, since at cost {cost:g} no frame is worth keeping",
        )
    recorded = ~outcomes.faulted
    provenance = {
        "trained": f"{date.today()} by alert_ros {__version__}",
        **about,
        "groups": len(set(outcomes.group.tolist())),
        "held-out gain on recorded frames": round(
            gain(outcomes.score[recorded], outcomes.quality[recorded]), 3
        ),
        "held-out gain overall": "{:.3f} (95% interval {:.2f} to {:.2f})".format(
            *gain_estimate(outcomes)
        ),
        "threshold rule": rule,
    }
    return replace(model, threshold=threshold, good_enough=good_enough, provenance=provenance)
