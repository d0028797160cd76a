"""Paints the instances of a YOLO `-seg` export into a class map: 0, or the class plus 1."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from alert_ros.core.types import Array

# Ultralytics' own defaults.
_LEAST_CONFIDENCE, _MOST_OVERLAP, _MOST_INSTANCES = 0.25, 0.7, 300
_PROTOTYPES = 32


def find_instances(outputs: Sequence[Array]) -> tuple[int, int] | None:
    """Which outputs are the detections and the mask prototypes, if they are such an export's."""
    shapes = [np.shape(output) for output in outputs]
    tables = [i for i, s in enumerate(shapes) if len(s) == 3 and min(s[1:]) > _PROTOTYPES + 4]
    maps = [i for i, s in enumerate(shapes) if len(s) == 4 and s[1] == _PROTOTYPES]
    return (tables[0], maps[0]) if tables and maps else None


def paint_instances(detections: Array, prototypes: Array, size: tuple[int, int]) -> Array:
    """At the width and height of the network's input. Neither array has its batch axis."""
    boxes, confidence, classes, weights = _read(detections.astype(np.float32))
    sure = np.flatnonzero(confidence >= _LEAST_CONFIDENCE)
    corners_and_sizes = np.hstack([boxes[sure, :2], boxes[sure, 2:] - boxes[sure, :2]])
    kept = cv2.dnn.NMSBoxes(corners_and_sizes.tolist(), confidence[sure].tolist(), 0, _MOST_OVERLAP)
    ids, planes = np.zeros(size[::-1], np.uint16), prototypes.astype(np.float32)
    for row in sure[np.array(kept, int).ravel()][:_MOST_INSTANCES][::-1]:  # the surest on top
        left, top, right, bottom = np.clip(boxes[row].round(), 0, size * 2).astype(int)
        box = np.s_[top:bottom, left:right]
        ids[box][cv2.resize(np.tensordot(weights[row], planes, 1), size)[box] > 0] = (
            classes[row] + 1
        )
    return ids


def _read(table: Array) -> tuple[Array, Array, Array, Array]:
    """Each detection's corners, confidence, class and weights for the prototypes."""
    in_rows = table.shape[0] > table.shape[1]
    rows = table if in_rows else table.T
    boxes, scores, weights = np.split(rows, [4, -_PROTOTYPES], axis=1)
    if in_rows and scores.shape[1] == 2 and len(rows) <= _MOST_INSTANCES:  # exported with NMS
        return boxes, scores[:, 0], scores[:, 1].astype(int), weights
    if in_rows and scores.shape[1] > 1:  # YOLOv5 first says whether there is an object at all
        scores = scores[:, :1] * scores[:, 1:]
    centres, halves = boxes[:, :2], boxes[:, 2:] / 2
    corners = np.hstack([centres - halves, centres + halves])
    return corners, scores.max(axis=1), scores.argmax(axis=1), weights
