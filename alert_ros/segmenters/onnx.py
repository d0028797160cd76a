"""A segmenter in an ONNX file."""

from __future__ import annotations

import copy
import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from alert_ros.core.errors import AlertError, one_line
from alert_ros.core.types import Array
from alert_ros.model.region import WHOLE_FRAME, Region, crop
from alert_ros.segmenters.base import Segmentation, Segmenter, read_planes
from alert_ros.segmenters.onnx_file import OnnxFile
from alert_ros.segmenters.outputs import WAY_OUT, Outputs
from alert_ros.segmenters.preprocessing import USUAL, Preprocessing

_TYPES = {"float": np.float32, "float16": np.float16, "double": np.float64, "uint8": np.uint8}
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
            raise AlertError(f"{path}: is no segmenter: it takes {found}, not one image; {WAY_OUT}")
        if preprocessing.output not in (None, *self._outputs):
            others = ", ".join(self._outputs)
            raise AlertError(f"{path}: has no output {preprocessing.output}; it has {others}")
        self._dtype, self._batch = _TYPES[kind], shape[:-3]
        self._channels_last = shape[-1] in (1, 3) and shape[-3] not in (1, 3)
        self._grey = shape[-1 if self._channels_last else -3] == 1
        self._height, self._width = shape[-3:-1] if self._channels_last else shape[-2:]
        self._metadata = dict(session.get_modelmeta().custom_metadata_map)
        self._letterbox = preprocessing.letterbox
        if self._letterbox is None:
            self._letterbox = self._is_ultralytics

    def __call__(self, bgr: Array) -> Segmentation:
        outputs, picture, seconds = self._run(bgr)
        with self._reading():
            inside = crop(np.moveaxis(outputs.read().planes, (-2, -1), (0, 1)), picture)
            return read_planes(np.moveaxis(inside, (0, 1), (-2, -1)))._replace(seconds=seconds)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise AlertError(f"{self.name}: is no segmenter that can be read: {error}") from None

    @property
    def _is_ultralytics(self) -> bool:
        is_v5 = {"stride", "names"} <= self._metadata.keys()
        return is_v5 or self._metadata.get("author") == "Ultralytics"

    @property
    def depends_on_size(self) -> bool:
        return not (self._letterbox or self.preprocessing.size or 0 < self._width <= _USUAL_SIDE)

    def describe(self, bgr: Array) -> dict[str, str]:
        outputs, _, _ = self._run(bgr)
        colours = "grey" if self._grey else (self.preprocessing.channels or "rgb").upper()
        layout = ["{}x{}".format(*outputs.size), str(np.dtype(self._dtype)), colours]
        if self._channels_last:
            layout.append("channels last")
        if self._letterbox:
            layout.append("letterboxed")
        with self._reading():
            reading = outputs.read()
        return {
            "input": f"{self._input}: {', '.join(layout)}",
            "preprocessing": str(self.preprocessing),
            "output": f"{reading.used}: {reading.how}",
            "other class maps": ", ".join(reading.others),
        }

    def alternatives(self) -> Iterator[Segmenter]:
        own = self.preprocessing
        if (
            self._is_ultralytics and own == Preprocessing()
        ):  # an export of Ultralytics, fed as they do
            return
        order = own.channels or "rgb"
        ways = [(own.mean, own.std, channels) for channels in ("rgb", "bgr")]
        if self._dtype != np.uint8:
            ways += [(each.mean, each.std, each.channels or "rgb") for each in USUAL.values()]
        if self._grey:
            ways = [(mean, std, order) for mean, std, _ in ways]
        for mean, std, channels in dict.fromkeys(ways):
            if (mean, std, channels) != (own.mean, own.std, order):
                other = copy.copy(self)
                other.preprocessing = replace(own, mean=mean, std=std, channels=channels)
                yield other

    def _run(self, bgr: Array) -> tuple[Outputs, Region, float]:
        """The outputs, the part of the input that is the frame, and the seconds."""
        size = self._input_size(*bgr.shape[1::-1])
        try:
            pixels, picture = self._fit(bgr, size)
            feed = {self._input: self._prepare(pixels)}
            session, started = self._file.session, time.perf_counter()
            arrays = dict(zip(self._outputs, map(np.asarray, session.run(None, feed))))
        except Exception as error:
            hint = "" if self._width else " (try --input-size)"
            problem = f"fails on a {size[0]}x{size[1]} image{hint}: {one_line(error)}"
            raise AlertError(f"{self.name}: {problem}") from None
        seconds = time.perf_counter() - started
        is_batch = bool(self._batch) and self._batch[0] > 1
        wanted = self.preprocessing.output
        outputs = Outputs(arrays, self._metadata, size, is_batch, self._channels_last, wanted)
        return outputs, picture, seconds

    def _input_size(self, width: int, height: int) -> tuple[int, int]:
        if self.preprocessing.size:
            width, height = self.preprocessing.size
        elif self._letterbox:
            stride = self._declared("stride", _STRIDE)
            scale = self._declared("imgsz", _USUAL_SIDE) / max(width, height) / stride
            width, height = (stride * math.ceil(round(s * scale, 6)) for s in (width, height))
        return self._width or width, self._height or height

    def _declared(self, key: str, default: int) -> int:
        """The greatest of the numbers that its metadata has for that."""
        numbers = re.findall(r"[1-9][0-9]*", self._metadata.get(key, ""))
        return max(map(int, numbers), default=default)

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
