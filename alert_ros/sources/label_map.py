"""Turns colour masks and labelme's shapes into class ids, by a list of the classes."""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from alert_ros.core.errors import AlertError, FrameError, one_line
from alert_ros.core.types import Array
from alert_ros.images.picture import check_size
from alert_ros.sources.folder import ImageFile

_USUAL_NAMES = (
    "labelmap.txt",
    "label_colors.txt",
    "class_dict.csv",
    "class_names.txt",
    "labels.txt",
)
_COLOUR = re.compile(r"(?<![\w.])(\d{1,3})[,;\s]+(\d{1,3})[,;\s]+(\d{1,3})(?![\w.]|[,;\s]+\d)")
_UNLABELLED = ("void", "ignore", "__ignore__")


@dataclass(frozen=True)
class LabelMap:
    path: Path
    #: Class ids by name, and by colour as 0xRRGGBB.
    names: dict[str, int]
    colours: dict[int, int]


def find_label_map(masks: Path) -> Path | None:
    """CVAT, labelme and CamVid keep theirs in the folder of masks, or above it."""
    folders = (masks.absolute(), masks.absolute().parent)
    return next((f / n for f in folders for n in _USUAL_NAMES if (f / n).is_file()), None)


def read_label_map(path: Path, ignore: int) -> LabelMap:
    """A line for each class, with its name and maybe its red, green and blue.

    Classes are numbered from 0 in their order, unless each line starts with its id.
    """
    try:
        lines = [line.replace('"', "").strip() for line in path.read_text("utf-8-sig").splitlines()]
    except UnicodeDecodeError:
        raise AlertError(f"{path}: is not UTF-8 text") from None
    lines = [line for line in lines if line.strip(",;") and not line.startswith("#")]
    if any(map(_COLOUR.search, lines)):  # then the others are a title or a header
        lines = list(filter(_COLOUR.search, lines))
    found, count = LabelMap(path, {}, {}), 0
    for line in lines:
        colour, rest = _COLOUR.search(line), _COLOUR.sub("", line).strip(",;\t ")
        given, name = re.match(r"(?:(\d+)(?:[,;\s]+|$))?([^:,;\t]*)", rest).groups()  # type: ignore[union-attr]
        number, name = int(given or count), name.strip()
        count += name != "__ignore__"  # labelme does not count it
        found.names[name] = number = ignore if name.lower() in _UNLABELLED else number
        if colour:
            red, green, blue = map(int, colour.groups())
            if found.colours.setdefault(red << 16 | green << 8 | blue, number) != number:
                raise AlertError(f"{path}: gives the colour {red} {green} {blue} to two classes")
    if not lines:
        raise AlertError(f"{path}: lists no class")
    return found


@dataclass
class MaskFile(ImageFile):
    labels: LabelMap | None = None

    def class_ids(self) -> Array:
        if self.data.lstrip()[:1] == b"{":
            try:
                return self._draw_shapes(json.loads(self.data))
            except (ValueError, KeyError, TypeError, IndexError, cv2.error) as error:
                raise FrameError("bad_mask", f"no file of labelme: {one_line(error)}") from None
        return super().class_ids()

    def _ids_of_colours(self, rgb: Array) -> Array:
        if not self.labels or not self.labels.colours:
            return super()._ids_of_colours(rgb)
        codes = rgb.astype(np.int32).dot(np.array([1 << 16, 1 << 8, 1], np.int32))
        known, ids = np.array(sorted(self.labels.colours.items()), np.int32).T
        places = np.searchsorted(known, codes).clip(max=len(known) - 1)
        if not (unknown := known[places] != codes).any():
            return ids[places]
        if (rgb == rgb[..., :1]).all():
            return super()._ids_of_colours(rgb)
        colour = " ".join(map(str, rgb[unknown][0]))
        raise FrameError("bad_mask", f"its colour {colour} is not in {self.labels.path}")

    def _draw_shapes(self, document: dict) -> Array:  # type: ignore[type-arg]
        if not self.labels:
            raise FrameError("bad_mask", "labelme's shapes need the classes' order: --label-map")
        check_size(width := int(document["imageWidth"]), height := int(document["imageHeight"]))
        ids = np.zeros((height, width), np.int32)
        for shape in document["shapes"]:
            if (number := self.labels.names.get(shape["label"])) is None:
                raise FrameError("bad_mask", f"{shape['label']!r} is not in {self.labels.path}")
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
