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
from alert_ros.metrics.groups import number_groups, splits
from alert_ros.metrics.operating_point import (
    gain_estimate,
    good_enough_for,
    threshold_for_share,
)
from alert_ros.model.model import Model, Outcomes
from alert_ros.model.prediction import explained
from alert_ros.offline.acceptance import faults_caught, share_figure
from alert_ros.offline.mask_age import mask_age
from alert_ros.offline.measuring import Measurements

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

    def good_from(self, measurements: Measurements, model: Model) -> float:
        """The user's value; else the model's, if it is of the same quality; else the usual rule."""
        if self.good_enough is not None:
            return self.good_enough
        if measurements.meaning == model.meaning:
            return model.good_enough
        quality = measurements.outcomes.quality
        if np.isin(quality, (0, 1)).all():
            return 1.0
        # Above the median, so that it still holds if up to half of the other frames are ruined.
        return good_enough_for(float(np.quantile(quality[quality > 0], 0.7)))


def compute_figures(
    measurements: Measurements, model: Model, requirements: Requirements
) -> Figures:
    rows = measurements.rows
    timed = [rows[rows["source"] == index] for index in range(len(measurements.sources))]
    timed = [part for part in timed if len(part) and np.isfinite(part["time"]).all()]
    good_enough = requirements.good_from(measurements, model) if measurements.meaning else None
    figures: Figures = {
        "acceptance": _acceptance(measurements, good_enough),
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
        "findings": [asdict(finding) for finding in measurements.findings],
        "cpu": _cpu(rows),
    }
    if good_enough is not None:
        figures["quality"] = _quality(measurements, good_enough, requirements.cost)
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


def _acceptance(measurements: Measurements, good_enough: float | None) -> Figures:
    """By the threshold alone: a frame that is forced through or throttled says nothing of it."""
    rows = measurements.rows
    group, scored = number_groups(rows["group"]), np.isfinite(rows["score"])
    dropped = caught = None
    by_kind: Figures = {}
    if good_enough is not None:
        good = scored & (rows["quality"] >= good_enough)
        dropped = share_figure(rows["score"][good] < measurements.threshold, group[good])
    if (harmful := measurements.harmful) is not None:
        caught, by_kind = faults_caught([(*each[:2], group[each[2]]) for each in harmful])
    return {
        "good_frames_dropped": dropped,
        "harmful_faults_caught": caught,
        "unfamiliar": share_figure(rows["familiar"][scored] == 0, group[scored]),
        "by_kind": by_kind,
    }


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


def _quality(measurements: Measurements, good_enough: float, cost: float) -> Figures:
    rows, outcomes = measurements.measured, measurements.outcomes
    quality, passed = outcomes.quality, rows["passed"] > 0
    good = quality >= good_enough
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
        "good_enough": good_enough,
        "cost": cost,
        "all": float(quality.mean()),
        "kept": _mean(quality[passed]),
        "dropped": _mean(quality[~passed]),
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
