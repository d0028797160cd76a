"""Describe a model, and time it on this machine."""

from __future__ import annotations

import timeit
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from alert_ros import load_model
from alert_ros.model.region import WHOLE_FRAME

if TYPE_CHECKING:
    from alert_ros.model.model import Model


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", type=Path, help="default: the shipped model")


def run(options: Namespace) -> None:
    from statistics import median

    import cv2

    from alert_ros.model.file import probe_picture
    from alert_ros.model.runtime import runtime_name

    model = load_model(options.model)
    print_model(model)
    cv2.setNumThreads(1)
    for size in ((640, 480), (1920, 1080)):
        score = partial(model.predict, cv2.resize(probe_picture(), size))
        milliseconds = 1000 * median(timeit.repeat(score, number=1, repeat=50))
        print_line(
            "score at {}x{}".format(*size), f"{milliseconds:.2f} ms ({runtime_name()}, one thread)"
        )


def print_model(model: Model) -> None:
    from alert_ros.model.prediction import explained
    from alert_ros.segmenters.preprocessing import Preprocessing

    print_line("model", model.name)
    print_line("score predicts", explained(model.meaning))
    features = model.predictor.features
    print_line("features", f"{features.name}, version {features.version}")
    if model.region != WHOLE_FRAME:
        print_line("region", " ".join(f"{side:g}" for side in model.region))
    chosen = {"classes": list(model.classes), "error scale": model.error_scale or []}
    for key, value in (chosen | model.provenance).items():
        if value != []:
            print_line(key, ", ".join(map(str, value)) if isinstance(value, list) else value)
    if model.segmenter:
        print_line("segmenter fed with", Preprocessing.of(model.segmenter["preprocessing"]))
        print_line("masks read with", f"--ignore {model.ignore}")
    print_line("good enough", f"{model.good_enough:.3f}")
    print_line("threshold", f"{model.threshold:.4f}")


def print_line(key: str, value: object) -> None:
    print(f"{key + ':':<22} {value}")
