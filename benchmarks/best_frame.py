"""max_rate against plain throttling at the same rate, on a stream with passing faults.

    python benchmarks/best_frame.py DATA

CamVid's test frames are a second apart, so each is shown for a second at 30 Hz. Of those frames 30%
have a simulated fault, in bursts of one to eight.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import alert_ros, data_parser, print_table

from alert_ros import load_model
from alert_ros.core.types import SECOND, Array
from alert_ros.faults.simulation import random_damage
from alert_ros.gate.gate import Gate
from alert_ros.gate.scoring import ScoredFrame
from alert_ros.gate.settings import Settings
from alert_ros.images.picture import Pixels
from alert_ros.model.model import Model
from alert_ros.model.prediction import Prediction
from alert_ros.segmenters.opening import open_segmenter
from alert_ros.segmenters.quality import QualityMetric
from alert_ros.sources.folder import ImageFolder
from alert_ros.sources.masks import WithMasks, true_mask

RATE = 30


def stream(folder: Path, model: Model) -> Array:
    """The score and the true accuracy of each frame."""
    segment, rng = open_segmenter(str(folder / "segmenter.onnx")), np.random.default_rng(0)
    shown: list[tuple[float, float]] = []
    for frame in WithMasks(ImageFolder(folder / "test/images"), folder / "test/masks"):
        clean, end = frame.picture.bgr(), len(shown) + RATE
        truth = true_mask(frame, clean)
        while len(shown) < end:
            image = random_damage(clean, rng)[0] if rng.random() < 0.3 else clean
            outcome = (
                model.score(image),
                QualityMetric().against_truth(segment(image), truth).quality,
            )
            shown += [outcome] * min(int(rng.integers(1, 9)), end - len(shown))
    return np.array(shown)


def row(frames: Array, rate: int) -> list[str]:
    gate: Gate[float] = Gate(load_model(), Settings(max_rate=rate, threshold=0.0), 0)
    decisions, unused = [], np.empty(0)
    for index, (score, truth) in enumerate(frames):
        now = SECOND + round(index * SECOND / RATE + 0.5)
        scored = ScoredFrame(Prediction(score, "", True, unused))
        decisions += gate.offer(truth, Pixels(unused), now, now, scored)
    accuracy, delay = np.transpose([(d.item, d.delay / 1e6) for d in decisions if d.passed])
    plain = frames[:: RATE // rate, 1]
    return [
        f"{rate} Hz",
        f"{plain.mean():.3f} / {accuracy.mean():.3f}",
        f"{np.mean(plain < 0.7):.1%} / {np.mean(accuracy < 0.7):.1%}",
        f"{delay.max():.0f}",
    ]


def rows(folder: Path) -> Iterator[list[str]]:
    with TemporaryDirectory() as scratch:
        arguments = ["--segmenter", folder / "segmenter.onnx", "--masks", folder / "train/masks"]
        alert_ros("train", folder / "train/images", *arguments, "-o", f"{scratch}/gate.npz")
        frames = stream(folder, load_model(f"{scratch}/gate.npz"))
    return (row(frames, rate) for rate in (10, 5, 2))


if __name__ == "__main__":
    header = [
        "`max_rate`",
        "Accuracy, every n-th / best",
        "Masks under 0.7",
        "Longest delay, ms",
    ]
    print_table(header, rows(data_parser(__doc__).parse_args().data / "camvid"))
