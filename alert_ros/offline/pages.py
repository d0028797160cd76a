"""Fills the HTML templates beside this file. A page is self-contained, and escapes all text."""

from __future__ import annotations

import base64
import io
from pathlib import Path
from typing import Any

import cv2
import jinja2

from alert_ros.core.types import Array
from alert_ros.images.drawing import class_colours, with_classes, with_map


def render(template: str, values: dict[str, Any]) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    environment.filters |= {
        "svg": _svg,
        "jpeg": _jpeg,
        "with_map": with_map,
        "with_classes": with_classes,
        "colour": lambda number: "#" + bytes(class_colours(number)[::-1]).hex(),
        "number": lambda value, digits=3: "none" if value is None else f"{value:.{digits}f}",
        "percent": _percent,
    }
    return environment.get_template(template).render(values).encode(errors="replace")


def _percent(share: float | None) -> str:
    """Never 0% or 100% for what is only near it."""
    if share is None:
        return "none"
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def _svg(figure: Any) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _jpeg(bgr: Array) -> str:
    data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].data
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"
