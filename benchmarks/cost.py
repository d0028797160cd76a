"""Times the judging of a frame against the reference segmenter, each on one thread, in turns.

    python benchmarks/cost.py SEGMENTER.onnx IMAGES [--model M] [--robot-python PYTHON]

That is `model.predict`, and the checks against earlier frames. PYTHON is an interpreter with only
the robot's packages, such as Debian's /usr/bin/python3.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np

from alert_ros import load_model
from alert_ros.core.memory import reuse_large_buffers
from alert_ros.core.types import Array
from alert_ros.gate.frozen import FreezeWatch
from alert_ros.gate.link import LinkWatch
from alert_ros.gate.scoring import score_frame
from alert_ros.gate.settings import Settings
from alert_ros.images.picture import Pixels
from alert_ros.model.runtime import onnx_session, runtime_name
from alert_ros.sources.folder import ImageFolder

# The frame's size, and the pause before each call. A pause lets the caches go cold, as on a robot.
CASES = {
    "640x480": (640, 480, 0),
    "640x480 at 30 Hz": (640, 480, 1 / 30),
    "1920x1080": (1920, 1080, 0),
}
ROUNDS = 9


def panning(pictures: list[Array], size: tuple[int, int], steps: int) -> Iterator[Array]:
    """A few frames of each picture, and then a cut to the next."""
    width, height = size
    for picture in pictures:
        wider = cv2.resize(picture, (width + steps, height))
        yield from [wider[:, left : left + width].copy() for left in range(steps)]


def time_predictions(images: Path, model_path: str | None) -> dict[str, float]:
    """Median seconds."""
    cv2.setNumThreads(1)
    reuse_large_buffers()  # as the node does
    model = load_model(model_path)
    settings = Settings()
    link = LinkWatch()
    freeze = FreezeWatch()
    pictures = [frame.picture.bgr() for frame in islice(ImageFolder(images), 8)]
    times: dict[str, list[float]] = {name: [] for name in CASES}
    for name, (width, height, pause) in CASES.items():
        for frame in panning(pictures, (width, height), 3 if pause else 15):
            if pause:
                time.sleep(pause)
            now = time.monotonic_ns()
            started = time.perf_counter()
            scored = link.checked(score_frame(Pixels(frame), model, settings), now)
            freeze.is_frozen(scored, now, False)
            times[name].append(time.perf_counter() - started)
    return {name: median(values) for name, values in times.items()}


def time_segmenter(path: Path) -> float:
    session, image = (
        onnx_session(str(path)),
        np.random.default_rng(0).random((1, 3, 240, 320), "f4"),
    )
    times = []
    for _ in range(15):
        started = time.perf_counter()
        session.run(None, {"image": image})
        times.append(time.perf_counter() - started)
    return median(times)


def costs(segmenter: Path, images: Path, model: str | None, python: str | None = None) -> str:
    """One line, from the median of several rounds."""
    rounds = []
    for _ in range(ROUNDS):
        if python:
            command = [python, __file__, "-", str(images), "--model", model or ""]
            environment = {"PYTHONPATH": str(Path(__file__).resolve().parents[1])}
            runtime, times = json.loads(subprocess.check_output(command, env=environment))
        else:
            runtime, times = runtime_name(), time_predictions(images, model)
        rounds.append(times | {"segmenter": time_segmenter(segmenter)})
    seconds = {name: median(each[name] for each in rounds) for name in rounds[0]}
    sizes = ", ".join(
        f"{name} {1000 * seconds[name]:.3f} ms = 1/{seconds['segmenter'] / seconds[name]:.1f}"
        for name in CASES
    )
    return f"{runtime}: {sizes}; segmenter {1000 * seconds['segmenter']:.1f} ms"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("segmenter", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--robot-python")
    options = parser.parse_args()
    if options.segmenter == Path("-"):  # run by the line below, in the robot's interpreter
        print(json.dumps([runtime_name(), time_predictions(options.images, options.model)]))
    else:
        for python in dict.fromkeys([None, options.robot_python]):
            print(costs(options.segmenter, options.images, options.model, python))
