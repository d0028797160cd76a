"""What the values of a mask mean, where its tool says so: labelme, Isaac Sim and Cityscapes."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Collection
from pathlib import Path

from alert_ros.core.errors import AlertError, one_line
from alert_ros.sources.labels.label_map import LabelMap
from alert_ros.sources.labels.painted import Legend
from alert_ros.sources.labels.truth import BACKGROUND_NAMES, UNLABELLED_NAME, Numbering
from alert_ros.sources.sheet import read_lines

_log = logging.getLogger(__name__)
#: The 19 classes that segmenters learn, in the order of their ids, by their value in `labelIds`.
_CITYSCAPES_CLASSES = {
    7: "road",
    8: "sidewalk",
    11: "building",
    12: "wall",
    13: "fence",
    17: "pole",
    19: "traffic light",
    20: "traffic sign",
    21: "vegetation",
    22: "terrain",
    23: "sky",
    24: "person",
    25: "rider",
    26: "car",
    27: "truck",
    28: "bus",
    31: "train",
    32: "motorcycle",
    33: "bicycle",
}
_CITYSCAPES: Legend = {
    (value,): _CITYSCAPES_CLASSES.get(value, UNLABELLED_NAME) for value in (*range(34), 255)
}


def legend_file(mask: Path) -> Path | None:
    file = None
    if mask.name == "label.png":
        file = mask.with_name("label_names.txt")
    elif match := re.fullmatch(r"(.*semantic_segmentation)(_.*)", mask.stem):
        file = mask.with_name(f"{match[1]}_labels{match[2]}.json")
    return file if file and file.is_file() else None


def legend_of(mask: Path) -> Legend | None:
    if re.search(r"_gt(Fine|Coarse)_labelIds$", mask.stem):
        return _CITYSCAPES
    file = legend_file(mask)
    if not file:
        return None
    legend = _isaac_legend(file) if file.suffix == ".json" else _labelme_legend(file)
    if not legend:
        raise AlertError(f"{file}: lists no class")
    return legend


def _labelme_legend(file: Path) -> Legend:
    return {(value,): name.strip().casefold() for value, name in enumerate(read_lines(file))}


def _isaac_legend(file: Path) -> Legend:
    """Its keys are ids, or such as "(33, 243, 3, 255)"."""
    try:
        entries = json.loads(file.read_bytes()).items()
        legend = {
            tuple(map(int, key.strip("()").split(","))): about["class"].casefold()
            for key, about in entries
        }
        if {len(value) for value in legend} not in ({1}, {4}):
            raise ValueError("its keys are neither ids nor colours")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise AlertError(f"{file}: is no list of Isaac Sim's classes: {one_line(error)}") from None
    return legend


def numbering_of(legends: Collection[Legend], labels: LabelMap | None, ignore: int) -> Numbering:
    """By the label map; or as the tool has it, if that is the same in all masks; or by name."""
    names = sorted({name for legend in legends for name in legend.values()})
    if labels:
        return Numbering.of_label_map(labels, names, ignore)
    if _CITYSCAPES in legends:
        train_ids = {name: number for number, name in enumerate(_CITYSCAPES_CLASSES.values())}
        return Numbering(train_ids, ignore=ignore)
    entries = {entry for legend in legends for entry in legend.items()}
    values = {value for value, _ in entries}
    if len(entries) == len(names) == len(values) and all(len(value) == 1 for value in values):
        return Numbering({name: value[0] for value, name in entries}, ignore=ignore)
    numbering = Numbering.in_order(names, ignore)
    classes = [f"0 {BACKGROUND_NAMES[0]}", *(f"{i} {name}" for name, i in numbering.ids.items())]
    _log.warning(f"the true classes are numbered {', '.join(classes)}; or give --label-map")
    return numbering
