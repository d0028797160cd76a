"""Writes the report: one self-contained HTML file, and its figures as JSON beside it."""

from __future__ import annotations

import base64
import io
import json
from pathlib import Path

import cv2
import jinja2
from matplotlib.figure import Figure

from alert_ros.core.files import staged
from alert_ros.core.types import Array
from alert_ros.images.drawing import with_map
from alert_ros.offline.figures import Figures
from alert_ros.offline.measuring import Measurements
from alert_ros.offline.plots import curve_plot, score_plot


def write_report(path: Path, figures: Figures, measurements: Measurements) -> None:
    plots = {"scores": score_plot(measurements.rows, measurements.threshold)}
    if quality := figures.get("quality"):
        plots["adr"] = curve_plot(
            quality["rates"], quality["adr"], f"{quality['name']} of kept frames"
        )
        plots["ram"] = curve_plot(
            quality["rates"], quality["ram"], "points for each frame", ram=True
        )
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    environment.filters |= {
        "svg": _svg,
        "jpeg": _jpeg,
        "with_map": with_map,
        "number": lambda value, digits=3: "none" if value is None else f"{value:.{digits}f}",
        "percent": lambda value: "none" if value is None else f"{value:.1%}",
    }
    examples = {"Lowest scores": measurements.worst, "Highest scores": measurements.best}
    page = environment.get_template("report.html").render(figures, plots=plots, examples=examples)
    with staged(path) as html, staged(path.with_suffix(".json")) as data:
        html.write_text(page, encoding="utf-8", errors="replace")
        data.write_text(json.dumps(figures, indent=1, allow_nan=False))


def _svg(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _jpeg(bgr: Array) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(cv2.imencode('.jpg', bgr)[1].data).decode()}"
