"""What the gate does to good, bad and damaged frames: counts with intervals, as plain data."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from alert_ros.core.types import Array
from alert_ros.gate.decision import ACTIONS, DROP
from alert_ros.metrics.groups import number_groups
from alert_ros.metrics.operating_point import share_estimate
from alert_ros.model.damage import CAUSES
from alert_ros.model.grades import Grades
from alert_ros.offline.measuring import Measurements


def outcome(measurements: Measurements, grades: Grades) -> dict[str, Any]:
    """What reaches the planner of the frames as they were recorded, forced ones included."""
    rows = measurements.rows
    group = number_groups(rows["group"])
    bad = grades.is_bad(rows["quality"])
    good = grades.is_good(rows["quality"])
    passed = _share(rows["passed"] > 0, bad, group)
    dropped = _share(rows["action"] == ACTIONS.index(DROP), good, group)
    return {
        "bad": passed["of"],
        "bad_passed": passed["count"],
        "bad_passed_interval": _in_frames(passed),
        "good": dropped["of"],
        "good_dropped": dropped["count"],
        "good_dropped_interval": _in_frames(dropped),
    }


def acceptance(measurements: Measurements, grades: Grades | None) -> dict[str, Any]:
    """By the threshold alone: a frame that is forced through or throttled says nothing of it."""
    rows = measurements.rows
    group = number_groups(rows["group"])
    scored = np.isfinite(rows["score"])
    below = rows["score"] < measurements.threshold
    shares: dict[str, Any] = {
        "good_frames_dropped": None,
        "harmful_faults_caught": None,
        "unfamiliar": _share(rows["familiar"] == 0, scored, group),
        "by_kind": {},
        "bad_frames_passed": None,
        "sound_frames_dropped": _share(below, scored & (rows["ruined"] == 0), group),
    }
    if not grades:
        return shares
    shares["good_frames_dropped"] = _share(below, scored & grades.is_good(rows["quality"]), group)
    shares["bad_frames_passed"] = _share(~below, scored & grades.is_bad(rows["quality"]), group)
    if (trials := measurements.trials) is not None:
        caught = trials["score"] < measurements.threshold
        harmful = measurements.harmful(grades)
        trial_group = group[trials["number"].astype(int)]
        shares["harmful_faults_caught"] = _share(caught, harmful, trial_group)
        for index, kind in enumerate(CAUSES):
            of_kind = harmful & (trials["kind"] == index)
            shares["by_kind"][kind] = _share(caught, of_kind, trial_group)
    return shares


def _share(hits: Array, among: Array, group: Array) -> dict[str, Any]:
    """With its 95% interval."""
    if not among.any():
        return {"count": 0, "of": 0, "value": None, "low": 0.0, "high": 1.0}
    estimate = share_estimate(hits[among], group[among])
    return {"count": int(hits[among].sum()), "of": int(among.sum()), **estimate._asdict()}


def _in_frames(share: dict[str, Any]) -> list[int]:
    return [math.floor(share["low"] * share["of"]), math.ceil(share["high"] * share["of"])]
