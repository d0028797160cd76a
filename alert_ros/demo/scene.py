"""The demo's frames."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from alert_ros.core.types import Array
from alert_ros.faults.simulation import apply_faults
from alert_ros.sources.folder import read_picture
from alert_ros.sources.skips import Attempt, Skips
from alert_ros.sources.source import Frame, Source

_KINDS = ("underexposure", "defocus", "overexposure", "covering", "fog", "noise")
_CYCLE, _EPISODE = 30, 12  # frames


class Shot(NamedTuple):
    clean: Array
    seen: Array
    fault: str


@cache
def photograph() -> Array:
    """china.jpg by danielbuechele (CC BY 2.0), which scikit-learn ships."""
    package = find_spec("sklearn")
    if not package or not package.origin:
        raise ModuleNotFoundError(name="sklearn")
    return read_picture(Path(package.origin).parent / "datasets/images/china.jpg").bgr()


def moving_camera() -> Iterator[Array]:
    """Pans over the photograph, without end."""
    photo = photograph()
    height, width = photo.shape[:2]
    for step in count():
        x = width / 2 + (width - 480) / 2 * np.sin(step / 25)
        y = height / 2 + (height - 360) / 2 * np.sin(step / 17)
        yield cv2.getRectSubPix(photo, (480, 360), (round(x) - 0.5, round(y) - 0.5))


def decoded(source: Source) -> Iterator[Array]:
    """The frames that can be decoded."""
    decode: Attempt[Frame, Array] = Attempt(lambda frame: frame.picture.bgr())
    return (bgr for _, bgr in Skips().usable((frame, decode(frame)) for frame in source))


def with_passing_faults(frames: Iterable[Array]) -> Iterator[Shot]:
    """After each clean stretch, a fault swells and fades."""
    for index, frame in enumerate(frames):
        episode, phase = divmod(index, _CYCLE)
        phase -= _CYCLE - _EPISODE
        if phase < 0:
            yield Shot(frame, frame, "")
            continue
        kind = _KINDS[episode % len(_KINDS)]
        severity = 0.95 * np.sin(np.pi * (phase + 0.5) / _EPISODE) ** 0.7
        yield Shot(
            frame, apply_faults(frame, {kind: severity}, np.random.default_rng(episode)), kind
        )
