"""A segmenter written in Python, named as module:function."""

from __future__ import annotations

import hashlib
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import ModuleType

from alert_ros.core.errors import AlertError, one_line
from alert_ros.core.types import Array
from alert_ros.segmenters.base import Segmentation, Segmenter, read_output
from alert_ros.segmenters.preprocessing import Preprocessing


class FunctionSegmenter(Segmenter):
    """The function takes an 8-bit image and returns class ids, logits or probabilities."""

    def __init__(self, name: str, channels: str | None = None) -> None:
        self.name, self.preprocessing = name, Preprocessing(channels=channels)
        self._rgb = channels == "rgb"
        module, _, self._function = name.rpartition(":")
        # As a path, or as a name that is also looked for in the current folder.
        self._folder = str(Path(module).parent.absolute())
        self._module = Path(module).name.removesuffix(".py")
        try:
            loaded = self._import()
            attrgetter(self._function)(loaded)
        except Exception as error:
            raise AlertError(f"{name}: cannot be imported: {one_line(error)}") from None
        source = Path(loaded.__file__).read_bytes() if loaded.__file__ else b""
        self.identity = hashlib.sha256(source + self._function.encode()).hexdigest()

    def __call__(self, bgr: Array) -> Segmentation:
        try:
            function = attrgetter(self._function)(self._import())
            image, started = (bgr[..., ::-1] if self._rgb else bgr).copy(), time.perf_counter()
            output = function(image)
            seconds = time.perf_counter() - started
            found = read_output(output, bgr.shape[1] / bgr.shape[0], channels_last=True)
            return found._replace(seconds=seconds)
        except Exception as error:
            raise AlertError(f"{self.name}: failed: {one_line(error)}") from None

    def alternatives(self) -> Iterator[Segmenter]:
        yield FunctionSegmenter(self.name, "bgr" if self._rgb else "rgb")

    def _import(self) -> ModuleType:
        if self._folder not in sys.path:
            sys.path.insert(0, self._folder)
        return import_module(self._module)
