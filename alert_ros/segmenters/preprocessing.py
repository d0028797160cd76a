"""How a segmenter is fed and read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from alert_ros.core.errors import AlertError

# A mean or a std above this is in grey levels, as mmsegmentation and Caffe give them.
_GREY_LEVELS = 8


@dataclass(frozen=True)
class Preprocessing:
    """A float input gets (pixels / 255 - mean) / std; a uint8 input gets the pixels."""

    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)
    #: rgb or bgr; None for what is usual: RGB for ONNX and BGR for a function.
    channels: str | None = None
    #: Width and height for a network of free size; None for the frame's own.
    size: tuple[int, int] | None = None
    #: The name of the output that is the segmentation; None to choose by shape.
    output: str | None = None
    #: Whether the frame keeps its shape between grey bars; None for Ultralytics' exports only.
    letterbox: bool | None = None

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Preprocessing:
        """From JSON or from options, which have lists for tuples."""
        plain: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in values.items()
        }
        return cls(**plain)

    def checked(self) -> Preprocessing:
        """With the mean and the std for pixels from 0 to 1."""
        if not all(len(values) in (1, 3) for values in (self.mean, self.std)):
            raise AlertError("mean and std take one number or three")
        if min(self.std) <= 0:
            raise AlertError("std must be above 0")
        mean, std = max(map(abs, self.mean)), max(self.std)
        if max(mean, std) <= _GREY_LEVELS:
            return self
        if 0 < mean < 1 or std < 1:
            raise AlertError("give mean and std on one scale: both from 0 to 1, or from 0 to 255")
        return replace(
            self, mean=tuple(v / 255 for v in self.mean), std=tuple(v / 255 for v in self.std)
        )

    def __str__(self) -> str:
        """As options of the command."""
        words = [f"--mean {_numbers(self.mean)} --std {_numbers(self.std)}"]
        words += [f"--channels {self.channels}"] * bool(self.channels)
        words += [f"--input-size {_numbers(self.size)}"] if self.size else []
        words += [f"--segmenter-output {self.output}"] * bool(self.output)
        words += {None: [], True: ["--letterbox"], False: ["--no-letterbox"]}[self.letterbox]
        return " ".join(words)


_RANGE_OF_A_BYTE = (0.00392157,)
_USUAL_SCALINGS = {
    "0 to 1": Preprocessing(),
    "ImageNet": Preprocessing((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "-1 to 1": Preprocessing((0.5,), (0.5,)),
    "0 to 255": Preprocessing(std=_RANGE_OF_A_BYTE),
}
USUAL = {
    **{name: replace(each, channels="rgb") for name, each in _USUAL_SCALINGS.items()},
    **{f"{name}, BGR": replace(each, channels="bgr") for name, each in _USUAL_SCALINGS.items()},
    "Caffe": Preprocessing((0.408, 0.458, 0.481), _RANGE_OF_A_BYTE, "bgr"),
}


def _numbers(values: tuple[float, ...]) -> str:
    return " ".join(f"{value:g}" for value in values)
