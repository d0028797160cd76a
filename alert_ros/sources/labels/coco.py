"""A COCO JSON file: the labels of many images."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from alert_ros.core.errors import AlertError, one_line
from alert_ros.sources.labels.label_map import LabelMap
from alert_ros.sources.labels.outlines import CocoMask
from alert_ros.sources.labels.truth import Numbering

MAX_BYTES = 512 * 2**20


def read_coco(path: Path, labels: LabelMap | None, ignore: int) -> dict[Path, CocoMask]:
    """By each image's `file_name`; empty for JSON of another kind."""
    if path.stat().st_size > MAX_BYTES:
        raise AlertError(f"{path}: is over the limit of {MAX_BYTES >> 20} MB for COCO labels")
    text = path.read_bytes()
    if b'"categories"' not in text:
        return {}
    try:
        return _masks_of(json.loads(text), labels, ignore)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else one_line(error)
        raise AlertError(f"{path}: cannot be read as COCO instances: {problem}") from None


def _masks_of(document: Any, labels: LabelMap | None, ignore: int) -> dict[Path, CocoMask]:
    categories = sorted(document["categories"], key=lambda category: category["id"])
    names = {category["id"]: category["name"].casefold() for category in categories}
    # Roboflow's first category is no class, but the parent of the others.
    parents = {category.get("supercategory") for category in categories[1:]}
    is_parent = names.keys() > {0} and parents == {categories[0]["name"]}
    classes = list(dict.fromkeys(list(names.values())[1 if is_parent else 0 :]))
    if labels:
        numbering = Numbering.of_label_map(labels, classes, ignore)
    else:
        numbering = Numbering.in_order(classes, ignore)
    images = document["images"]
    masks = {i["id"]: CocoMask([], int(i["width"]), int(i["height"]), numbering) for i in images}
    for annotation in document["annotations"]:
        if "segments_info" in annotation:
            raise ValueError("it is panoptic; export instances, or masks of class ids")
        instance = (names[annotation["category_id"]], annotation.get("segmentation"))
        masks[annotation["image_id"]].instances.append(instance)
    return {Path(image["file_name"].replace("\\", "/")): masks[image["id"]] for image in images}
