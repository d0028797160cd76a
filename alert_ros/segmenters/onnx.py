"""A segmenter in an ONNX file."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from alert_ros.core.errors import AlertError, one_line
from alert_ros.core.types import Array
from alert_ros.model.region import WHOLE_FRAME, Region, crop
from alert_ros.segmenters.base import Segmentation, Segmenter, class_planes, read_planes
from alert_ros.segmenters.instances import find_instances, paint_instances
from alert_ros.segmenters.onnx_file import OnnxFile
from alert_ros.segmenters.preprocessing import USUAL_SCALINGS, Preprocessing

_TYPES = {"float": np.float32, "float16": np.float16, "double": np.float64, "uint8": np.uint8}
_WAY_OUT = "wrap it in a Python function that gives class ids, as --segmenter module:function"
_BARS, _STRIDE, _USUAL_SIDE = 114, 32, 640  # as Ultralytics has them


class OnnxSegmenter(Segmenter):
    def __init__(self, path: Path, preprocessing: Preprocessing, embed: bool = False) -> None:
        self._file = OnnxFile(path, embed)
        self.name, self.identity, self.preprocessing = str(path), self._file.digest, preprocessing
        try:
            session = self._file.session
        except ModuleNotFoundError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise AlertError(f"{path}: is not an ONNX model: {one_line(error)}") from None
        inputs, self._outputs = session.get_inputs(), [each.name for each in session.get_outputs()]
        shape = [side if isinstance(side, int) and side > 0 else 0 for side in inputs[0].shape]
        self._input, kind = inputs[0].name, inputs[0].type[len("tensor(") : -1]
        if len(inputs) != 1 or len(shape) not in (3, 4) or kind not in _TYPES:
            found = ", ".join(f"{each.type} {each.shape}" for each in inputs)
            raise AlertError(
                f"{path}: is no segmenter: it takes {found}, not one image; {_WAY_OUT}"
            )
        if preprocessing.output not in (None, *self._outputs):
            others = ", ".join(self._outputs)
            raise AlertError(f"{path}: has no output {preprocessing.output}; it has {others}")
        self._dtype, self._batch = _TYPES[kind], shape[:-3]
        self._channels_last = shape[-1] in (1, 3) and shape[-3] not in (1, 3)
        self._grey = shape[-1 if self._channels_last else -3] == 1
        self._height, self._width = shape[-3:-1] if self._channels_last else shape[-2:]
        self._letterbox = preprocessing.letterbox
        if self._letterbox is None:
            about = session.get_modelmeta().custom_metadata_map
            self._letterbox = about.get("author") == "Ultralytics" or {"stride", "names"} <= {
                *about
            }

    def __call__(self, bgr: Array) -> Segmentation:
        outputs, size, picture, seconds = self._run(bgr)
        try:
            if pair := self._instances(outputs):
                planes = paint_instances(outputs[pair[0]][0], outputs[pair[1]][0], size)
            else:
                planes = next(iter(self._class_maps(outputs, size).values()))
            inside = crop(np.moveaxis(planes, (-2, -1), (0, 1)), picture)
            return read_planes(np.moveaxis(inside, (0, 1), (-2, -1)))._replace(seconds=seconds)
        except ValueError as error:
            raise AlertError(f"{self.name}: is no segmenter: {error}") from None

    @property
    def depends_on_size(self) -> bool:
        return not (self._letterbox or self.preprocessing.size or 0 < self._width <= _USUAL_SIDE)

    def describe(self, bgr: Array) -> dict[str, str]:
        outputs, size, _, _ = self._run(bgr)
        layout = f"{size[0]}x{size[1]}, {np.dtype(self._dtype)}"
        layout += ", grey" if self._grey else f", {(self.preprocessing.channels or 'rgb').upper()}"
        layout += ", channels last" * self._channels_last + ", letterboxed" * bool(self._letterbox)
        about = {"input": f"{self._input}: {layout}", "preprocessing": str(self.preprocessing)}
        if pair := self._instances(outputs):
            names = " and ".join(self._outputs[index] for index in pair)
            return about | {"output": f"{names}: instances, painted as their class plus 1"}
        used, *others = self._class_maps(outputs, size)
        shape = "x".join(map(str, outputs[self._outputs.index(used)].shape))
        return about | {"output": f"{used}: {shape}", "other class maps": ", ".join(others)}

    def alternatives(self) -> Iterator[Segmenter]:
        own = self.preprocessing
        if self._letterbox and own == Preprocessing():  # an export of Ultralytics, fed as they do
            return
        order = own.channels or "rgb"
        scalings = [(own.mean, own.std), *USUAL_SCALINGS.values()]
        for mean, std in dict.fromkeys(scalings[: 1 if self._dtype == np.uint8 else None]):
            for channels in [order] if self._grey else ["rgb", "bgr"]:
                if (mean, std, channels) != (own.mean, own.std, order):
                    other = copy.copy(self)
                    other.preprocessing = replace(own, mean=mean, std=std, channels=channels)
                    yield other

    def _run(self, bgr: Array) -> tuple[list[Array], tuple[int, int], Region, float]:
        """The outputs, the input's size, the part of it that is the frame, and the seconds."""
        size = self._input_size(*bgr.shape[1::-1])
        try:
            pixels, picture = self._fit(bgr, size)
            feed = {self._input: self._prepare(pixels)}
            session, started = self._file.session, time.perf_counter()
            outputs = [np.asarray(each) for each in session.run(None, feed)]
        except Exception as error:
            hint = "" if self._width else " (try --input-size)"
            problem = f"fails on a {size[0]}x{size[1]} image{hint}: {one_line(error)}"
            raise AlertError(f"{self.name}: {problem}") from None
        return outputs, size, picture, time.perf_counter() - started

    def _instances(self, outputs: list[Array]) -> tuple[int, int] | None:
        pair, wanted = find_instances(outputs), self.preprocessing.output
        return pair if pair and wanted in (None, *(self._outputs[i] for i in pair)) else None

    def _class_maps(self, outputs: list[Array], size: tuple[int, int]) -> dict[str, Array]:
        """The outputs that can be one: the finest first, and scores before ids."""
        maps = {}
        for name, output in zip(self._outputs, outputs):
            if self.preprocessing.output in (None, name):
                with suppress(ValueError):
                    one = output[0] if self._batch and self._batch[0] > 1 else output
                    maps[name] = class_planes(one, size[0] / size[1], self._channels_last)
        if not maps:
            listed = ", ".join(f"{n} {list(o.shape)}" for n, o in zip(self._outputs, outputs))
            which = self.preprocessing.output and f"{self.preprocessing.output} is not a"
            raise AlertError(
                f"{self.name}: is no segmenter: of its outputs ({listed}), "
                f"{which or 'none is a'} map of classes; {_WAY_OUT}"
            )
        finest = max(math.prod(planes.shape[-2:]) for planes in maps.values())

        def rank(name: str) -> tuple[bool, bool]:
            return math.prod(maps[name].shape[-2:]) < finest / 20, maps[name].dtype.kind != "f"

        return {name: maps[name] for name in sorted(maps, key=rank)}

    def _input_size(self, width: int, height: int) -> tuple[int, int]:
        if self.preprocessing.size:
            width, height = self.preprocessing.size
        elif self._letterbox:
            scale = _USUAL_SIDE / max(width, height) / _STRIDE
            width, height = (_STRIDE * math.ceil(round(s * scale, 6)) for s in (width, height))
        return self._width or width, self._height or height

    def _fit(self, bgr: Array, size: tuple[int, int]) -> tuple[Array, Region]:
        if not self._letterbox:
            return cv2.resize(bgr, size, interpolation=cv2.INTER_AREA), WHOLE_FRAME
        scale = min(size[0] / bgr.shape[1], size[1] / bgr.shape[0])
        width, height = (max(round(side * scale), 1) for side in bgr.shape[1::-1])
        left, top = (size[0] - width) // 2, (size[1] - height) // 2
        pixels = np.full((size[1], size[0], 3), _BARS, np.uint8)
        pixels[top : top + height, left : left + width] = cv2.resize(bgr, (width, height))
        edges = (left, top, left + width, top + height)
        return pixels, tuple(edge / side for edge, side in zip(edges, size * 2))

    def _prepare(self, pixels: Array) -> Array:
        options = self.preprocessing
        if self._grey or options.channels != "bgr":
            code = cv2.COLOR_BGR2GRAY if self._grey else cv2.COLOR_BGR2RGB
            pixels = np.atleast_3d(cv2.cvtColor(pixels, code))
        planes = np.ascontiguousarray(pixels.transpose(2, 0, 1))
        if self._dtype != np.uint8:
            mean, std = (
                np.array(v[: len(planes)], np.float32)[:, None, None]
                for v in (options.mean, options.std)
            )
            planes = (planes / np.float32(255) - mean) / std
        image = planes.transpose(1, 2, 0) if self._channels_last else planes
        batch = [max(size, 1) for size in self._batch]
        return np.ascontiguousarray(np.broadcast_to(image, (*batch, *image.shape)), self._dtype)
