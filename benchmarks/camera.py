"""Gates trained for a camera with no segmenter, each beside the shipped model.

    python benchmarks/camera.py DATA

Each is trained on one part of a camera's frames and judged on the other.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import numpy as np
from common import alert_ros, data_parser, print_table
from damage import LOCAL
from decisions import frames_of, passed

from alert_ros import load_model
from alert_ros.core.types import Array
from alert_ros.model.model import Model

_DAMAGED_FRAMES = 20


class Shares(NamedTuple):
    own_frames_passed: float
    own_damaged_frames_dropped: float
    #: Of other cameras: a mean over the sources, and one over the kinds.
    fine_pictures_passed: float
    ruined_pictures_dropped: float


def in_murky_water(bgr: Array) -> Array:
    """A sound camera that the shipped model takes for one in fog."""
    return cv2.add(cv2.convertScaleAbs(cv2.blur(bgr, (5, 5)), alpha=0.2), (120, 125, 115, 0))


def cameras(data: Path) -> Iterator[tuple[str, list[Array], list[Array]]]:
    """Each one's name, the frames to train on, and the others."""
    for name in ("crops", "camvid", "idd"):
        first, other = (
            list(frames_of(data / name / part / "images")) for part in ("train", "test")
        )
        yield name, first, other
    clip = [cv2.resize(frame, (640, 360)) for frame in frames_of(data / "drives/dusk.mp4")]
    yield "dusk", clip[: len(clip) // 2], clip[len(clip) // 2 :]
    yield "camvid in murky water", *murky_camera(data)


def murky_camera(data: Path) -> tuple[list[Array], list[Array]]:
    first, other = (frames_of(data / "camvid" / part / "images") for part in ("train", "test"))
    return list(map(in_murky_water, first)), list(map(in_murky_water, other))


def trained_on(frames: Sequence[Array]) -> tuple[Model, float]:
    """With the seconds that the command took."""
    with TemporaryDirectory() as scratch:
        for index, frame in enumerate(frames):
            cv2.imwrite(f"{scratch}/{index:05}.png", frame)
        run = alert_ros("train", scratch, "-o", f"{scratch}/camera.npz")
        return load_model(f"{scratch}/camera.npz"), run.seconds


def damaged_copies(frames: Sequence[Array]) -> Iterator[Array]:
    rng = np.random.default_rng(0)
    for frame in frames[:: 1 + len(frames) // _DAMAGED_FRAMES]:
        yield cv2.blur(frame, (frame.shape[1] // 20,) * 2)
        yield frame // 16
        for damage in LOCAL.values():
            yield damage(frame, rng)


def judged(model: Model, frames: Sequence[Array], data: Path) -> Shares:
    def passed_of_all(grade: str) -> float:
        folders = [*data.glob(f"field/{grade}/*"), *data.glob(f"wider/{grade}/*")]
        return float(np.mean([passed(model, frames_of(folder)) for folder in folders]))

    return Shares(
        passed(model, frames),
        1 - passed(model, damaged_copies(frames)),
        passed_of_all("fine"),
        1 - passed_of_all("ruined"),
    )


def _rows(data: Path) -> Iterator[list[str]]:
    for name, first, other in cameras(data):
        model, seconds = trained_on(first)
        pairs = zip(judged(model, other, data), judged(load_model(), other, data))
        yield [name, f"{seconds:.0f} s", *(f"{own:.1%} / {shipped:.1%}" for own, shipped in pairs)]


if __name__ == "__main__":
    titles = [name.replace("_", " ") for name in Shares._fields]
    print_table(["Camera", "Training", *titles], _rows(data_parser(__doc__).parse_args().data))
