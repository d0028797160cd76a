"""Describe a model, and time it on this machine."""

from __future__ import annotations

import timeit
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from alert_ros import load_model
from alert_ros.meanings import explained

if TYPE_CHECKING:
    from alert_ros.model import Model


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", type=Path, help="default: the shipped model")


def run(options: Namespace) -> None:
    from statistics import median

    import cv2

    from alert_ros.features.runtime import runtime_name
    from alert_ros.model_file import probe_picture

    model = load_model(options.model)
    print_model(model, options.model or "the shipped model")
    cv2.setNumThreads(1)
    for size in ((640, 480), (1920, 1080)):
        score = partial(model.score, cv2.resize(probe_picture(), size))
        milliseconds = 1000 * median(timeit.repeat(score, number=1, repeat=50))
        print_line(
            "score at {}x{}".format(*size), f"{milliseconds:.2f} ms ({runtime_name()}, one thread)"
        )


def print_model(model: Model, name: object) -> None:
    print_line("model", name)
    print_line("score predicts", explained(model.meaning))
    print_line("features", f"{model.features.name}, version {model.features.version}")
    for key, value in model.provenance.items():
        if value != []:
            print_line(key, ", ".join(map(str, value)) if isinstance(value, list) else value)
    print_line("good enough", f"{model.good_enough:.3f}")
    print_line("threshold", f"{model.threshold:.4f}")
    if (outcomes := model.held_out) is not None:
        dropped = outcomes.score < model.threshold
        for kind, rows in (("recorded", ~outcomes.faulted), ("faulted", outcomes.faulted)):
            if rows.any():
                print_line("would drop", f"{dropped[rows].mean():.1%} of held-out {kind} frames")


def print_line(key: str, value: object) -> None:
    print(f"{key + ':':<22} {value}")
