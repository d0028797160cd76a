"""Turns a SEGMENTER argument into a segmenter."""

from __future__ import annotations

from pathlib import Path

from alert_ros.core.errors import AlertError
from alert_ros.segmenters.base import Segmenter
from alert_ros.segmenters.function import FunctionSegmenter
from alert_ros.segmenters.onnx import OnnxSegmenter, Preprocessing


def open_segmenter(
    name: str, preprocessing: Preprocessing | None = None, embed: bool = False
) -> Segmenter:
    """An ONNX file or module:function."""
    preprocessing = preprocessing or Preprocessing()
    if not all(len(values) in (1, 3) for values in (preprocessing.mean, preprocessing.std)):
        raise AlertError("mean and std take one number or three")
    if not all(spread > 0 for spread in preprocessing.std):
        raise AlertError("std must be above 0")
    if Path(name).is_file():
        return OnnxSegmenter(Path(name), preprocessing, embed)
    if ":" not in name:
        raise AlertError(f"{name}: no such file; a segmenter is an ONNX file or module:function")
    if preprocessing != Preprocessing(channels=preprocessing.channels):
        raise AlertError("mean, std and input size are for ONNX files; a function does its own")
    return FunctionSegmenter(name, preprocessing.channels == "rgb")
