"""Reads the outputs of an export by what it declares. It refuses what could be read in two ways."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from alert_ros.core.types import Array
from alert_ros.segmenters.base import class_planes, holds_class_ids
from alert_ros.segmenters.instances import paint_instances, possible_layouts

WAY_OUT = "wrap it in a Python function that gives class ids, as --segmenter module:function"
#: Those of Ultralytics' tasks that give masks.
_TASKS = ("segment", "semantic")
#: The classes and the masks of the queries of MaskFormer, Mask2Former and OneFormer, as Hugging
#: Face and Detectron2 name them. The last class stands for no object.
_QUERY_NAMES = (("class_queries_logits", "masks_queries_logits"), ("pred_logits", "pred_masks"))
# An output with so many times fewer pixels than another is one of the network's inner features.
_COARSE = 20
_USUAL_PROTOTYPES = 32


class Reading(NamedTuple):
    #: One map, or a plane for each class.
    planes: Array
    #: The outputs that it comes from, and in words how.
    used: str
    how: str
    #: Other outputs that could be the segmentation.
    others: tuple[str, ...] = ()


@dataclass
class Outputs:
    """Of one frame. Its methods raise ValueError, with the way out."""

    arrays: dict[str, Array]
    metadata: Mapping[str, str]
    #: The input's width and height.
    size: tuple[int, int]
    is_batch: bool
    channels_last: bool
    #: The output that the user has named, if any.
    wanted: str | None

    def read(self) -> Reading:
        task = self.metadata.get("task")
        if self.metadata.get("author") == "Ultralytics" and task not in (None, *_TASKS):
            raise ValueError(f"its metadata gives its task as {task}; export a -seg model")
        return self._instances() or self._queries() or self._class_map()

    def _instances(self) -> Reading | None:
        for table in self._tables:
            for stack in filter(self._may_be_prototypes, self._stacks):
                if self.wanted not in (None, table, stack):
                    continue
                rows = self.arrays[table][0]
                prototypes = self.arrays[stack][0]
                layouts = possible_layouts(rows.shape, len(prototypes), self.size, self.metadata)
                if len(layouts) > 1:
                    ways = " or ".join(layout.value for layout in layouts)
                    raise ValueError(f"{table} may hold {ways}; keep its metadata, or {WAY_OUT}")
                if layouts:
                    ids = paint_instances(rows, layouts[0], prototypes, self.size)
                    how = "instances, painted as their class plus 1"
                    return Reading(ids, f"{table} and {stack}", how)
        if self.metadata.get("task") == "segment" and not self.wanted:
            raise ValueError(f"its outputs ({self._listed}) are not YOLO's instances; {WAY_OUT}")
        return None

    def _may_be_prototypes(self, name: str) -> bool:
        """A detector with a head for the road has a table and a stack of planes too."""
        if self.metadata.get("task") == "segment":
            return True
        _, count, _, width = self.arrays[name].shape
        return count == _USUAL_PROTOTYPES and width < self.size[0]

    def _queries(self) -> Reading | None:
        for classes, masks in _QUERY_NAMES:
            # DETR's have boxes too, and there the queries compete for each pixel.
            has_both = classes in self.arrays and masks in self.arrays
            is_maskformer = has_both and "pred_boxes" not in self.arrays
            if is_maskformer and self.wanted in (None, classes, masks):
                from scipy.special import expit, softmax  # late: slow to import

                chances = softmax(self.arrays[classes][0].astype(np.float32), axis=1)[:, :-1]
                covered = expit(self.arrays[masks][0].astype(np.float32))
                scores = np.tensordot(chances.T, covered, 1) + 1e-12
                how = f"{len(covered)} queries, combined into {len(scores)} classes"
                return Reading(scores / scores.sum(axis=0), f"{classes} and {masks}", how)
        return None

    def _class_map(self) -> Reading:
        """The finest, and scores before ids."""
        maps = {}
        for name, output in self.arrays.items():
            if self.wanted in (None, name):
                with suppress(ValueError):
                    one = output[0] if self.is_batch else output
                    maps[name] = class_planes(one, self.size[0] / self.size[1], self.channels_last)
        if not maps:
            which = f"{self.wanted} is not a" if self.wanted else "none is a"
            raise ValueError(f"of its outputs ({self._listed}), {which} map of classes; {WAY_OUT}")
        finest = max(math.prod(planes.shape[-2:]) for planes in maps.values())

        def rank(name: str) -> tuple[bool, bool]:
            is_coarse = math.prod(maps[name].shape[-2:]) < finest / _COARSE
            return is_coarse, holds_class_ids(maps[name])

        used, *others = sorted(maps, key=rank)
        if not self.wanted:
            self._refuse_instances(used, maps[used])
        shape = "x".join(map(str, self.arrays[used].shape))
        return Reading(maps[used], used, shape, tuple(others))

    def _refuse_instances(self, name: str, planes: Array) -> None:
        """A table with a row for each plane describes objects or queries, and so do the planes."""
        count = len(planes) if planes.ndim == 3 else 1
        for other, table in self.arrays.items():
            is_table = other in self._tables or (table.ndim == 2 and table.shape[1] == 4)
            if is_table and table.shape[-2] == count and other != name:
                raise ValueError(
                    f"{other} has a row for each plane of {name}, so those may be objects; if "
                    f"they are classes, give --segmenter-output {name}, or else {WAY_OUT}"
                )

    @property
    def _stacks(self) -> list[str]:
        return [name for name, output in self.arrays.items() if output.ndim == 4]

    @property
    def _tables(self) -> list[str]:
        """Class ids have three axes too, but the size of the input or of the scores."""
        maps = {self.size[::-1], *(self.arrays[name].shape[2:] for name in self._stacks)}
        return [
            name
            for name, output in self.arrays.items()
            if output.ndim == 3 and output.dtype.kind == "f" and output.shape[1:] not in maps
        ]

    @property
    def _listed(self) -> str:
        return ", ".join(f"{name} {list(output.shape)}" for name, output in self.arrays.items())
