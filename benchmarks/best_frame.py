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
from alert_ros.arrays import Array
from alert_ros.frames.folder import ImageFolder
from alert_ros.frames.masks import WithMasks, true_mask
from alert_ros.frames.wire import SECOND
from alert_ros.gating.policy import Policy
from alert_ros.gating.settings import Settings
from alert_ros.model import Model
from alert_ros.segmenters.opening import open_segmenter
from alert_ros.training.faults import apply_faults, draw_faults
from alert_ros.training.quality import Yardstick

RATE = 30


def stream(folder: Path, model: Model) -> Array:
    """The score and the true accuracy of each frame."""
    segment, rng = open_segmenter(str(folder / "segmenter.onnx")), np.random.default_rng(0)
    shown: list[tuple[float, float]] = []
    for frame in WithMasks(ImageFolder(folder / "test/images"), folder / "test/masks"):
        clean, end = frame.picture.bgr(), len(shown) + RATE
        truth = true_mask(frame, clean)
        while len(shown) < end:
            image = apply_faults(clean, draw_faults(rng), rng) if rng.random() < 0.3 else clean
            outcome = model.score(image), Yardstick().against_truth(segment(image), truth).quality
            shown += [outcome] * min(int(rng.integers(1, 9)), end - len(shown))
    return np.array(shown)


def row(frames: Array, rate: int) -> list[str]:
    policy: Policy[float] = Policy(Settings(max_rate=rate), threshold=0.0)
    times = (SECOND + round(index * SECOND / RATE + 0.5) for index in range(len(frames)))
    decisions = (
        d for (score, truth), t in zip(frames, times) for d in policy.offer(truth, score, t, t)
    )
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
