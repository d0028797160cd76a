"""Replays frames through the gate, and writes the report on whether it helps."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from alert_ros.offline.figures import Figures, Requirements, compute_figures
from alert_ros.offline.measuring import FrameMeasurer, measure
from alert_ros.offline.report import write_report
from alert_ros.offline.verdict import cautions, verdict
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
    measurements = measure(sources, measurer, workers)
    figures = compute_figures(measurements, measurer.model, requirements)
    warnings = cautions(figures)
    if requirements.deadline and "mask_age" not in figures:
        warnings.append("These frames have no times, so the age of masks cannot be worked out.")
    figures = {"verdict": verdict(figures), "warnings": warnings, **figures}
    write_report(report, figures, measurements)
    return figures
