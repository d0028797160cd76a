"""The figures of a report, as plain data that is also its JSON."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from alert_ros.core.types import Array
from alert_ros.gate.decision import ACTIONS
from alert_ros.metrics import DEFAULT_COST
from alert_ros.metrics.curves import (
    Curve,
    adr_curve,
    best_threshold,
    combine,
    points,
    ram_curve,
)
from alert_ros.metrics.groups import Estimate, jackknife, splits
from alert_ros.metrics.operating_point import (
    gain_estimate,
    threshold_for_share,
)
from alert_ros.model.grades import Grades
from alert_ros.model.model import Model, Outcomes
from alert_ros.model.prediction import explained
from alert_ros.offline.mask_age import mask_age
from alert_ros.offline.measuring import Measurements
from alert_ros.offline.shares import acceptance, outcome
from alert_ros.training.threshold import with_default_threshold

Figures = dict[str, Any]
RATES = np.linspace(0.01, 1, 100)
_COSTS = np.geomspace(0.05, 20, 27)
_SHARES = (1.0, 0.98, 0.95, 0.9, 0.8, 0.7, 0.5, 0.25)


@dataclass(frozen=True)
class Requirements:
    """What the user's stack needs."""

    cost: float = DEFAULT_COST
    good_enough: float | None = None
    segmenter_rate: float | None = None
    deadline: float | None = None


def compute_figures(
    measurements: Measurements, model: Model, requirements: Requirements
) -> Figures:
    rows = measurements.rows
    timed = [rows[rows["source"] == index] for index in range(len(measurements.sources))]
    timed = [part for part in timed if len(part) and np.isfinite(part["time"]).all()]
    grades = measurements.grades(requirements.good_enough) if measurements.meaning else None
    figures: Figures = {
        "outcome": outcome(measurements, grades) if grades else None,
        "acceptance": acceptance(measurements, grades),
        "sources": measurements.sources,
        "score_predicts": explained(model.meaning),
        "threshold": measurements.threshold,
        "frames": len(rows),
        "share_kept": float(rows["passed"].mean()),
        "share_below_threshold": float((rows["score"] < measurements.threshold).mean()),
        "share_unfamiliar": float(1 - rows["familiar"].mean()),
        "actions": {name: int((rows["action"] == i).sum()) for i, name in enumerate(ACTIONS)},
        "causes": dict(sorted(measurements.causes.items(), key=lambda entry: -entry[1])),
        "longest_gap": max(map(_longest_gap, timed), default=None),
        "training_frames": measurements.trained_on,
        "different_pictures": measurements.different_pictures,
        "findings": [asdict(finding) for finding in measurements.findings],
        "cpu": _cpu(rows),
    }
    if grades:
        figures["quality"] = _quality(measurements, model, grades, requirements.cost)
    if requirements.segmenter_rate and requirements.deadline and timed:
        gated = [
            (p["time"][k], (p["time"] + p["delay"])[k], p["time"][-1])
            for p in timed
            for k in [p["passed"] > 0]
        ]
        ungated = [(part["time"], part["time"], part["time"][-1]) for part in timed]
        figures["mask_age"] = {
            "segmenter_rate": requirements.segmenter_rate,
            "deadline": requirements.deadline,
            "gated": mask_age(gated, requirements.segmenter_rate, requirements.deadline),
            "ungated": mask_age(ungated, requirements.segmenter_rate, requirements.deadline),
        }
        # A segmenter slower than its camera never saw every frame in the first place.
        calls = [figures["mask_age"][stack]["segmenter_calls"] for stack in ("ungated", "gated")]
        figures["cpu"] = _cpu(rows, calls[0] - calls[1])
    return figures


def _longest_gap(rows: Array) -> float:
    released = (rows["time"] + rows["delay"])[rows["passed"] > 0]
    return float(np.diff([rows["time"][0], *released, rows["time"][-1]]).max())


def _cpu(rows: Array, avoided: int | None = None) -> Figures:
    avoided = int((rows["passed"] == 0).sum()) if avoided is None else avoided
    seconds = rows["segmenter_seconds"][np.isfinite(rows["segmenter_seconds"])]
    return {
        "segmenter_calls_avoided": avoided,
        "gate_seconds_added": float(np.median(rows["gate_seconds"])) * len(rows),
        "segmenter_seconds_avoided": float(np.median(seconds)) * avoided if len(seconds) else None,
    }


def _quality(measurements: Measurements, model: Model, grades: Grades, cost: float) -> Figures:
    rows, outcomes = measurements.measured, measurements.outcomes
    quality, passed = outcomes.quality, rows["passed"] > 0
    good = ~grades.is_bad(quality)  # the paper knows nothing between the two
    rankings = {"gate": outcomes.score}
    if measurements.baseline:
        base = np.nan_to_num(rows["base_score"])
        rankings |= {measurements.baseline: base, "combined": combine(outcomes.score, base)}
    curves = rankings | {"oracle": quality}
    pays = [
        c
        for c in _COSTS
        if _held_out_points(outcomes, good, c)[0] > max(points(good, c).mean(), 0) + 1e-9
    ]
    earned, rate = _held_out_points(outcomes, good, cost)
    thresholds = {threshold_for_share(outcomes.score, share) for share in _SHARES}
    return {
        "name": measurements.meaning,
        "explanation": explained(measurements.meaning),
        "frames": len(rows),
        "groups": len(np.unique(outcomes.group)),
        "good_enough": grades.bad_under,
        "good_from": grades.good_from,
        "cost": cost,
        "all": float(quality.mean()),
        "kept": _mean(quality[passed]),
        "dropped": _mean(quality[~passed]),
        "rise": _rise(outcomes, passed)._asdict(),
        "default_threshold": _if_tuned(outcomes, model, grades),
        "gain": {
            name: gain_estimate(replace(outcomes, score=s))._asdict()
            for name, s in rankings.items()
        },
        "points": {
            "ungated": float(points(good, cost).mean()),
            "gated": float((points(good, cost) * passed).mean()),
            "at_rate_chosen_on_other_frames": earned,
            "rate_chosen_on_other_frames": rate,
        },
        "pays_for_costs": [float(pays[0]), float(pays[-1])] if pays else None,
        "thresholds": [
            _at_threshold(outcomes, good, cost, threshold)
            for threshold in sorted(thresholds | {measurements.threshold})
        ],
        "rates": RATES.round(2).tolist(),
        "adr": {name: _sampled(adr_curve(s, quality)) for name, s in curves.items()},
        "ram": {name: _sampled(ram_curve(s, good, cost)) for name, s in curves.items()},
    }


def _rise(outcomes: Outcomes, passed: Array) -> Estimate:
    """Of the mean quality, from all frames to the kept ones."""

    def rise(part: Array) -> float:
        if not (passed & part).any():
            return 0.0
        return float(outcomes.quality[passed & part].mean() - outcomes.quality[part].mean())

    value, low, high = jackknife(rise, outcomes.group)
    return Estimate(value, max(low, -1.0), min(high, 1.0))


def _if_tuned(outcomes: Outcomes, model: Model, grades: Grades) -> Figures:
    """What `tune` would make of these frames."""
    threshold = with_default_threshold(model, outcomes, grades).threshold
    kept = outcomes.score >= threshold
    return {
        "threshold": threshold,
        "bad_passed": int((kept & grades.is_bad(outcomes.quality)).sum()),
        "good_dropped": int((~kept & grades.is_good(outcomes.quality)).sum()),
    }


def _held_out_points(outcomes: Outcomes, good: Array, cost: float) -> tuple[float, float]:
    """The points, and the share kept, when each fold is cut where the other folds did best."""
    kept = np.ones(len(good), bool)
    for fit, held in splits(outcomes.group):
        kept[held] = outcomes.score[held] >= best_threshold(outcomes.score[fit], good[fit], cost)
    return float((points(good, cost) * kept).mean()), float(kept.mean())


def _at_threshold(outcomes: Outcomes, good: Array, cost: float, threshold: float) -> Figures:
    kept = outcomes.score >= threshold
    return {
        "threshold": threshold,
        "share_kept": float(kept.mean()),
        "quality_kept": _mean(outcomes.quality[kept]),
        "share_of_bad_dropped": _mean(~kept[~good]),
        "points": float((points(good, cost) * kept).mean()),
    }


def _sampled(curve: Curve) -> list[float]:
    return np.interp(RATES, curve.rate, curve.value).round(5).tolist()


def _mean(values: Array) -> float | None:
    return float(values.mean()) if len(values) else None
