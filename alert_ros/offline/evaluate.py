"""Replays frames through the gate, and writes the report on whether to put it on the robot."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from alert_ros.core.errors import AlertError
from alert_ros.offline.figures import Figures, Requirements, compute_figures
from alert_ros.offline.frame_measurer import FrameMeasurer
from alert_ros.offline.measuring import measure
from alert_ros.offline.report import write_report
from alert_ros.offline.verdict import answer, cautions, ranking, verdict
from alert_ros.sources.source import Source
from alert_ros.sources.workers import Workers


def evaluate(
    sources: Sequence[Source],
    measurer: FrameMeasurer,
    requirements: Requirements,
    workers: Workers,
    report: Path,
) -> Figures:
    """Returns the figures, which it also writes as JSON beside the report."""
    model = measurer.model
    measurer = replace(measurer, frames_on_trial=sum(source.count for source in sources))
    measurements = measure(sources, measurer, workers)
    figures = compute_figures(measurements, model, requirements) | {
        "monitor_only": measurer.settings.monitor_only,
        "trained_for": model.segmenter.get("name"),
        "another_segmenter": measurer.is_another,
        "segmented": bool(measurer.segmenter or measurer.use_truth),
    }
    warnings = cautions(figures)
    found = answer(figures)
    if requirements.deadline and "mask_age" not in figures:
        warnings.append("These frames have no times, so the age of masks cannot be worked out.")
    words = {"verdict": verdict(figures, found), "ranking": ranking(figures), "warnings": warnings}
    figures = found._asdict() | words | figures
    write_report(report, figures, measurements, measurements.grades(requirements.good_enough))
    return figures


def check_figures_path(path: Path) -> None:
    """The user named only the report, so a file in the way is replaced only if it is ours."""
    if path.exists():
        with suppress(ValueError, TypeError), path.open("rb") as file:
            if {"verdict", "score_predicts"} <= set(json.loads(file.read(2**24))):
                return
        raise AlertError(
            f"{path}: is in the way of the report's figures; name the report otherwise"
        )
