"""What a model remembers of the segmenter that it was trained for."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from alert_ros.core.errors import AlertError
from alert_ros.core.types import Array
from alert_ros.model.file import probe_picture
from alert_ros.model.model import Model
from alert_ros.segmenters.base import Segmenter
from alert_ros.segmenters.onnx_file import OnnxFile

_SAME_SHARE = 0.9


def record_of(segmenter: Segmenter, size: tuple[int, ...]) -> dict[str, Any]:
    """`size` is the width and height of a frame that the segmenter has taken."""
    return {
        "name": segmenter.name.rpartition("/")[2],
        "identity": segmenter.identity,
        "preprocessing": asdict(segmenter.preprocessing),
        "probe_size": size,
        "probe_ids": _probe(segmenter, size).tolist(),
    }


def own_preprocessing(model: Model | None, name: str) -> dict[str, Any]:
    """The model's, as plain values, if this segmenter is its own or has that one's name."""
    if not model or not (record := model.segmenter):
        return {}
    is_own = name.rpartition("/")[2] == record["name"] or (
        Path(name).is_file() and OnnxFile(Path(name)).digest == record["identity"]
    )
    return record["preprocessing"] if is_own else {}


def is_another(segmenter: Segmenter, model: Model) -> bool:
    """Another export of the model's segmenter, or the same one as a node, labels a probe alike."""
    record = model.segmenter
    if not record or (segmenter.identity and segmenter.identity == record["identity"]):
        return False
    try:
        ids, before = _probe(segmenter, tuple(record["probe_size"])), np.array(record["probe_ids"])
    except AlertError:
        return True
    # Any two segmenters may find nothing in the probe.
    is_telling = np.ptp(before) or not (segmenter.identity and record["identity"])
    found = (ids != (background := np.bincount(before).argmax())) | (before != background)
    return not is_telling or (found.any() and (ids == before)[found].mean() < _SAME_SHARE)


def _probe(segmenter: Segmenter, size: tuple[int, ...]) -> Array:
    ids = segmenter(cv2.resize(probe_picture(), size)).ids
    return cv2.resize(ids, (16, 12), interpolation=cv2.INTER_NEAREST_EXACT).ravel()
