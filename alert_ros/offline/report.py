"""Writes the report: one self-contained HTML file, and its figures as JSON beside it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from alert_ros.core.files import staged
from alert_ros.model.grades import Grades
from alert_ros.offline.figures import Figures
from alert_ros.offline.measuring import Measurements
from alert_ros.offline.pages import render
from alert_ros.offline.plots import curve_plot
from alert_ros.offline.timeline_plot import timeline_plot
from alert_ros.offline.verdict import LIMITS


def write_report(path: Path, figures: Figures, measurements: Measurements, grades: Grades) -> None:
    plots, digits = {"scores": timeline_plot(measurements)}, {}
    if quality := figures.get("quality"):
        label = f"{quality['name']} of kept frames"
        plots["adr"] = curve_plot(quality["rates"], quality["adr"], label)
        plots["ram"] = curve_plot(
            quality["rates"], quality["ram"], "points for each frame", ram=True
        )
        columns = ("threshold", "quality_kept")
        digits = {c: _digits(row[c] for row in quality["thresholds"]) for c in columns}
    harmful = measurements.harmful(grades)
    examples = measurements.examples.by_title(measurements.rows["quality"], harmful)
    extras = {"plots": plots, "examples": examples, "digits": digits, "limits": LIMITS}
    page = render("report.html", figures | extras)
    with staged(path) as html, staged(path.with_suffix(".json")) as data:
        html.write_bytes(page)
        data.write_text(json.dumps(figures, indent=1, allow_nan=False))


def _digits(values: Iterable[float | None]) -> int:
    """As many as tell the values apart."""
    known = {value for value in values if value is not None}
    return next((d for d in range(3, 7) if len({round(v, d) for v in known}) == len(known)), 7)
