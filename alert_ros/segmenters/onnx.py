"""A segmenter in an ONNX file."""

from __future__ import annotations

import hashlib
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from alert_ros.core.errors import AlertError, one_line
from alert_ros.core.types import Array
from alert_ros.model.runtime import onnx_session
from alert_ros.segmenters.base import Segmentation, Segmenter, read_output

_TYPES = {"float": np.float32, "float16": np.float16, "double": np.float64, "uint8": np.uint8}


@dataclass(frozen=True)
class Preprocessing:
    """A float input gets (pixels / 255 - mean) / std; a uint8 input gets the pixels."""

    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)
    #: rgb or bgr; None for what is usual: RGB for ONNX and BGR for a function.
    channels: str | None = None
    #: Width and height for a network of free size; None for the frame's own.
    size: tuple[int, int] | None = None


class OnnxSegmenter(Segmenter):
    """With `embed` it carries the file's content, for workers that cannot see the file."""

    def __init__(self, path: Path, preprocessing: Preprocessing, embed: bool = False) -> None:
        content = path.read_bytes()
        self.name = str(path)
        self.digest = hashlib.sha256(content + repr(preprocessing).encode()).hexdigest()
        self._model = content if embed else str(path.absolute())
        self._preprocessing = preprocessing
        try:
            inputs = _session(self._model, self.digest).get_inputs()
        except ModuleNotFoundError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise AlertError(f"{path}: is not an ONNX model: {one_line(error)}") from None
        shape = [side if isinstance(side, int) and side > 0 else 0 for side in inputs[0].shape]
        self._input, kind = inputs[0].name, inputs[0].type[len("tensor(") : -1]
        if len(inputs) != 1 or len(shape) not in (3, 4) or kind not in _TYPES:
            found = ", ".join(f"{each.type} {each.shape}" for each in inputs)
            raise AlertError(f"{path}: is no segmenter: it takes {found}, not one image")
        self._dtype, self._batch = _TYPES[kind], shape[:-3]
        self._channels_last = shape[-1] in (1, 3) and shape[-3] not in (1, 3)
        self._grey = shape[-1 if self._channels_last else -3] == 1
        self._height, self._width = shape[-3:-1] if self._channels_last else shape[-2:]

    def __call__(self, bgr: Array) -> Segmentation:
        free_width, free_height = self._preprocessing.size or bgr.shape[1::-1]
        size = (self._width or free_width, self._height or free_height)
        try:
            feed = {self._input: self._prepare(bgr, size)}
            session, started = _session(self._model, self.digest), time.perf_counter()
            outputs = session.run(None, feed)
            seconds = time.perf_counter() - started
        except Exception as error:
            hint = "" if self._width else " (try --input-size)"
            problem = f"fails on a {size[0]}x{size[1]} image{hint}: {one_line(error)}"
            raise AlertError(f"{self.name}: {problem}") from None
        # Some exports give both ids and scores; the scores tell more.
        output = (
            max(outputs, key=np.size) if np.asarray(outputs[0]).dtype.kind != "f" else outputs[0]
        )
        try:
            output = output[0] if self._batch and self._batch[0] > 1 else output
            found = read_output(output, size[0] / size[1], self._channels_last)
            return found._replace(seconds=seconds)
        except ValueError as error:
            raise AlertError(f"{self.name}: is no segmenter: {error}") from None

    def _prepare(self, bgr: Array, size: tuple[int, int]) -> Array:
        options = self._preprocessing
        pixels = cv2.resize(bgr, size, interpolation=cv2.INTER_AREA)
        if self._grey or options.channels != "bgr":
            code = cv2.COLOR_BGR2GRAY if self._grey else cv2.COLOR_BGR2RGB
            pixels = np.atleast_3d(cv2.cvtColor(pixels, code))
        planes = np.ascontiguousarray(pixels.transpose(2, 0, 1))
        if self._dtype != np.uint8:
            mean, std = (
                np.array(v, np.float32)[:, None, None] for v in (options.mean, options.std)
            )
            planes = (planes / np.float32(255) - mean) / std
        image = planes.transpose(1, 2, 0) if self._channels_last else planes
        batch = [max(size, 1) for size in self._batch]
        return np.ascontiguousarray(np.broadcast_to(image, (*batch, *image.shape)), self._dtype)


@lru_cache(maxsize=2)
def _session(model: str | bytes, digest: str) -> Any:
    """Once for each worker process; the digest makes a changed file load again."""
    return onnx_session(model, gpu=True)
