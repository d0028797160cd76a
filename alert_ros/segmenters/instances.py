"""Paints the instances of a YOLO `-seg` export into a class map: 0, or the class plus 1."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

import cv2
import numpy as np

from alert_ros.core.types import Array

# Ultralytics' own defaults.
_LEAST_CONFIDENCE = 0.25
_MOST_OVERLAP = 0.7
_MOST_INSTANCES = 300
#: The strides of the grids on which a YOLO looks: the usual ones, and those of P2 and P6 networks.
_STRIDES = ((8, 16, 32), (4, 8, 16, 32), (8, 16, 32, 64))
_ANCHORS_OF_V5 = 3
_BOX = 4


class Layout(Enum):
    """How the table of detections is laid out. Each ends with the weights of the prototypes."""

    COLUMNS = "a column for each cell, as YOLOv8 has"
    ROWS = "a row for each cell"
    ANCHORS = "a row for each anchor, as YOLOv5 has"
    FINAL = "a row for each instance, end to end"


class _Detections(NamedTuple):
    corners: Array
    confidence: Array
    classes: Array
    weights: Array


def possible_layouts(
    table: tuple[int, ...], prototypes: int, size: tuple[int, int], metadata: Mapping[str, str]
) -> list[Layout]:
    """Those that fit a table of that shape, at that input size, and what the file declares."""
    rows, columns = table
    cells = {sum(-(-size[0] // s) * -(-size[1] // s) for s in strides) for strides in _STRIDES}
    has_final_width = columns == _BOX + 2 + prototypes
    if metadata.get("end2end") == "True" or "'nms': True" in metadata.get("args", ""):
        return [Layout.FINAL] if has_final_width else []
    if rows in {_ANCHORS_OF_V5 * each for each in cells} and columns > _BOX + 1 + prototypes:
        return [Layout.ANCHORS]
    layouts = []
    if columns in cells and rows > _BOX + prototypes:
        layouts.append(Layout.COLUMNS)
    if rows in cells and columns > _BOX + prototypes:
        layouts.append(Layout.ROWS)
    if has_final_width and metadata.get("end2end") != "False":
        layouts.append(Layout.FINAL)
    return layouts


def paint_instances(
    table: Array, layout: Layout, prototypes: Array, size: tuple[int, int]
) -> Array:
    """At the width and height of the network's input. Neither array has its batch axis."""
    found = _read(table.astype(np.float32), layout, len(prototypes))
    sure = np.flatnonzero(found.confidence >= _LEAST_CONFIDENCE)
    if layout is not Layout.FINAL:
        sure = _without_doubles(found, sure, max(size))
    ids = np.zeros(size[::-1], np.uint16)
    planes = prototypes.astype(np.float32)
    for row in sure[np.argsort(found.confidence[sure])]:  # the surest on top
        left, top, right, bottom = np.clip(found.corners[row].round(), 0, size * 2).astype(int)
        box = np.s_[top:bottom, left:right]
        inside = cv2.resize(np.tensordot(found.weights[row], planes, 1), size)[box] > 0
        ids[box][inside] = found.classes[row] + 1
    return ids


def _without_doubles(found: _Detections, rows: Array, side: int) -> Array:
    """Each class is moved to a place of its own, so that a rider does not delete a motorcycle."""
    starts = found.corners[rows, :2] + 4 * side * found.classes[rows, None]
    boxes = np.hstack([starts, found.corners[rows, 2:] - found.corners[rows, :2]])
    kept = cv2.dnn.NMSBoxes(boxes.tolist(), found.confidence[rows].tolist(), 0, _MOST_OVERLAP)
    return rows[np.array(kept, int).ravel()][:_MOST_INSTANCES]


def _read(table: Array, layout: Layout, prototypes: int) -> _Detections:
    rows = table.T if layout is Layout.COLUMNS else table
    boxes, scores, weights = np.split(rows, [_BOX, -prototypes], axis=1)
    if layout is Layout.FINAL:
        return _Detections(boxes, scores[:, 0], scores[:, 1].astype(int), weights)
    if layout is Layout.ANCHORS:  # it first says whether there is an object at all
        scores = scores[:, :1] * scores[:, 1:]
    centres = boxes[:, :2]
    halves = boxes[:, 2:] / 2
    corners = np.hstack([centres - halves, centres + halves])
    return _Detections(corners, scores.max(axis=1), scores.argmax(axis=1), weights)
