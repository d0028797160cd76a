"""Turns a SEGMENTER argument into a segmenter."""

from __future__ import annotations

from pathlib import Path

from alert_ros.core.errors import AlertError
from alert_ros.segmenters.base import Segmenter
from alert_ros.segmenters.function import FunctionSegmenter
from alert_ros.segmenters.onnx import OnnxSegmenter
from alert_ros.segmenters.preprocessing import Preprocessing


def open_segmenter(
    name: str, preprocessing: Preprocessing | None = None, embed: bool = False
) -> Segmenter:
    """An ONNX file or module:function."""
    preprocessing = (preprocessing or Preprocessing()).checked()
    if Path(name).is_file():
        return OnnxSegmenter(Path(name), preprocessing, embed)
    if ":" not in name:
        raise AlertError(f"{name}: no such file; a segmenter is an ONNX file or module:function")
    if preprocessing != Preprocessing(channels=preprocessing.channels):
        raise AlertError("only --channels applies to a function; it does the rest itself")
    return FunctionSegmenter(name, preprocessing.channels)
