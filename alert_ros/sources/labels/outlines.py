"""True masks that are drawn from outlines: those of COCO, YOLO and labelme."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from alert_ros.core.errors import FrameError, one_line
from alert_ros.core.types import Array
from alert_ros.images.picture import check_size
from alert_ros.sources.labels.label_map import LabelMap
from alert_ros.sources.labels.truth import Numbering, Truth

_MALFORMED = (ValueError, KeyError, TypeError, IndexError, AttributeError, OverflowError, cv2.error)
_FEWEST_COORDINATES = 6
_HIGHEST_YOLO_CLASS = 65534
# Tools let an outline run a little over the frame's edge. Further out, these are pixels.
_YOLO_MARGIN = 0.5


@dataclass
class CocoMask(Truth):
    #: Each one's class name, and its `segmentation`: polygons, or a run-length code.
    instances: list[tuple[str, Any]]
    width: int
    height: int
    numbering: Numbering

    def class_ids(self, width: int, height: int) -> Array:
        check_size(self.width, self.height)
        instances = [(self.numbering.id_of(name), outline) for name, outline in self.instances]
        try:
            return _paint(instances, self.width, self.height, self.numbering.background)
        except _MALFORMED as error:
            raise FrameError("bad_mask", f"a segmentation is damaged: {one_line(error)}") from None


@dataclass
class YoloMask(Truth):
    """As with a YOLO segmenter, 0 is the background and an instance has its class plus 1."""

    text: bytes

    def class_ids(self, width: int, height: int) -> Array:
        instances = []
        for number, line in enumerate(self.text.decode("utf-8-sig", "replace").splitlines(), 1):
            if line.strip():
                class_id, shares = _yolo_line(line, number)
                instances.append((class_id + 1, [(shares * (width, height)).ravel().tolist()]))
        return _paint(instances, width, height, 0)


def _yolo_line(line: str, number: int) -> tuple[int, Array]:
    """The class, and the outline's points as shares of the frame."""
    try:
        class_id, *coordinates = map(float, line.split())
        points = np.array(coordinates).reshape(-1, 2)
    except ValueError:
        raise FrameError("bad_mask", f"line {number} is no class with pairs of numbers") from None
    if len(coordinates) < _FEWEST_COORDINATES:
        raise FrameError("bad_mask", f"line {number} is a box; export the labels for segmentation")
    if not class_id.is_integer() or not 0 <= class_id <= _HIGHEST_YOLO_CLASS:
        raise FrameError("bad_mask", f"line {number} does not start with a class id")
    if not (abs(points - 0.5) <= 0.5 + _YOLO_MARGIN).all():
        raise FrameError("bad_mask", f"line {number} has coordinates that are not from 0 to 1")
    return int(class_id), points


def _paint(instances: list[tuple[int, Any]], width: int, height: int, background: int) -> Array:
    """The smaller instance lies on top, as a window does on its house."""
    from pycocotools import mask as coco  # late: only these forms need it

    coded = [(number, _run_lengths(outline, width, height)) for number, outline in instances]
    ids = np.full((height, width), background, np.int32)
    for number, code in sorted(coded, key=lambda instance: -int(coco.area(instance[1]))):
        ids[coco.decode(code) > 0] = number
    return ids


def _run_lengths(outline: Any, width: int, height: int) -> Any:
    """Whatever it is given is checked here, since pycocotools' C code trusts it."""
    from pycocotools import mask as coco

    if isinstance(outline, dict):
        counts = outline["counts"]
        is_whole = isinstance(counts, str) or (min(counts) >= 0 and sum(counts) == width * height)
        if outline["size"] != [height, width] or not is_whole:
            raise ValueError("its runs do not fill the image")
        return outline if isinstance(counts, str) else coco.frPyObjects(outline, height, width)
    polygons = [np.array(each, float) for each in outline or [] if len(each) >= _FEWEST_COORDINATES]
    if not polygons:
        raise FrameError("bad_mask", "an object has no outline; export the labels for segmentation")
    if not all((abs(polygon) < 4 * max(width, height)).all() for polygon in polygons):
        raise ValueError("a point lies far outside the image")
    return coco.merge(coco.frPyObjects([each.tolist() for each in polygons], height, width))


@dataclass
class LabelmeMask(Truth):
    """Later shapes lie on top, as in labelme."""

    text: bytes
    labels: LabelMap | None

    def class_ids(self, width: int, height: int) -> Array:
        if not self.labels:
            raise FrameError("bad_mask", "labelme's shapes need the classes' order: --label-map")
        try:
            return _draw_shapes(json.loads(self.text), self.labels)
        except _MALFORMED as error:
            raise FrameError("bad_mask", f"no file of labelme: {one_line(error)}") from None


def _draw_shapes(document: dict[str, Any], labels: LabelMap) -> Array:
    width = int(document["imageWidth"])
    height = int(document["imageHeight"])
    check_size(width, height)
    ids = np.zeros((height, width), np.int32)
    for shape in document["shapes"]:
        number = labels.names.get(shape["label"].casefold())
        if number is None:
            raise FrameError("bad_mask", f"{shape['label']!r} is not in {labels.path}")
        points = np.array(shape["points"], float).round().astype(np.int32)
        match shape.get("shape_type") or "polygon":
            case "polygon":
                cv2.fillPoly(ids, [points], [number])
            case "rectangle":
                corners = (points.min(axis=0).tolist(), points.max(axis=0).tolist())
                cv2.rectangle(ids, *corners, [number], cv2.FILLED)
            case "circle":
                cv2.circle(ids, points[0].tolist(), round(math.dist(*points)), [number], -1)
            case other:
                raise FrameError("bad_mask", f"has a {other}; export the masks as PNG")
    return ids
