"""What the gate keeps and drops at its default threshold, on scenes that it has not seen.

    python benchmarks/decisions.py DATA [--road-segmenter TWINLITENET.onnx]

Every gate is trained by `alert-ros train` with its defaults. Only the field robot's has labels.
"""

from __future__ import annotations

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
from common import alert_ros, data_parser, print_table
from damage import LOCAL, lowest_corner, on_a_quarter

from alert_ros import load_model
from alert_ros.core.types import Array
from alert_ros.model.model import Model
from alert_ros.sources.opening import open_source

#: Shares from 0 to 1, by what they are the share of.
Shares = dict[str, float]


def frames_of(source: Path) -> Iterator[Array]:
    return (frame.picture.bgr() for frame in open_source(source))


def passed(model: Model, frames: Iterable[Array]) -> float:
    return float(np.mean([model.score(frame) >= model.threshold for frame in frames]))


def trained(source: Path, segmenter: object, *options: object) -> Model:
    with TemporaryDirectory() as scratch:
        alert_ros("train", source, "--segmenter", segmenter, *options, "-o", f"{scratch}/gate.npz")
        return load_model(f"{scratch}/gate.npz")


def blank(level: int, seed: int = 0) -> Array:
    noisy = np.random.default_rng(seed).normal(level, 2, (360, 480, 3))
    return noisy.clip(0, 255).astype(np.uint8)


def dead_frames(data: Path) -> list[Array]:
    """Black, grey and white ones, and scenes blurred until nothing can be made out."""
    blurred = [cv2.GaussianBlur(each, (0, 0), 25) for each in frames_of(data / "field/fine/road")]
    return [*blurred, *(blank(level) for level in (0, 3, 8, 20, 60, 128, 200, 245, 255))]


def scores_by_source(model: Model, folder: Path) -> dict[str, Array]:
    return {
        path.name: np.array([model.score(frame) for frame in frames_of(path)])
        for path in sorted(folder.iterdir())
    }


def shipped(folder: Path) -> tuple[Shares, Shares]:
    """Fine pictures passed by source, and ruined ones dropped by kind."""
    model = load_model()
    fine = scores_by_source(model, folder / "fine")
    ruined = scores_by_source(model, folder / "ruined")
    return (
        {name: float(np.mean(scores >= model.threshold)) for name, scores in fine.items()},
        {name: float(np.mean(scores < model.threshold)) for name, scores in ruined.items()},
    )


def impaired(folder: Path) -> Shares:
    """How often an impaired picture scores under a fine one, with the sources counting alike."""
    model = load_model()
    fine = scores_by_source(model, folder / "fine").values()
    return {
        name: float(np.mean([np.mean(scores[:, None] < better) for better in fine]))
        for name, scores in scores_by_source(model, folder / "impaired").items()
    }


def quarters(data: Path) -> Shares:
    """How often the lowest cell of the shipped model's map lies in the quarter that is damaged."""
    model, rng = load_model(), np.random.default_rng(0)
    folders = ("camvid/test/images", "york/images", "field/fine")
    frames = [frame for folder in folders for frame in list(frames_of(data / folder))[::4]]

    def found(kind: str, corner: int, frame: Array) -> bool:
        damaged = on_a_quarter(frame, LOCAL[kind], corner, rng)
        return lowest_corner(model.predict(damaged).map) == corner

    return {
        kind: float(np.mean([found(kind, index % 4, frame) for index, frame in enumerate(frames)]))
        for kind in LOCAL
    }


def one_drive(data: Path, drive: str, *options: object) -> Shares:
    """A good test frame is undamaged, with 0.85 accuracy or more. A bad one has under 0.65."""
    folder = data / "camvid"
    model = trained(folder / "train/images" / drive, folder / "segmenter.onnx", *options)
    kinds: dict[str, list[Array]] = {"own": [], "other": [], "bad": []}
    with (folder / "truth.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            (frame,) = frames_of(folder / "test" / row["folder"] / row["image"])
            if (accuracy := float(row["pixel_accuracy"])) < 0.65:
                kinds["bad"].append(frame)
            elif accuracy >= 0.85 and row["folder"] == "images":
                kinds["own" if row["image"].startswith(drive) else "other"].append(frame)
    return {
        "good frames later in that drive, passed": passed(model, kinds["own"]),
        "good frames of the other drives, passed": passed(model, kinds["other"]),
        "bad frames dropped": 1 - passed(model, kinds["bad"]),
    }


def spoilt(data: Path, *options: object) -> Shares:
    """15% of the recording is black."""
    with TemporaryDirectory() as folder:
        for index, frame in enumerate(frames_of(data / "camvid/train/images")):
            cv2.imwrite(f"{folder}/{index}.png", blank(4, 100 + index) if index % 20 < 3 else frame)
        model = trained(Path(folder), data / "camvid/segmenter.onnx", *options)
    return {
        "test frames passed": passed(model, frames_of(data / "camvid/test/images")),
        "dead frames dropped": 1 - passed(model, dead_frames(data)),
    }


def road(data: Path, segmenter: object, *options: object) -> Shares:
    """A road segmenter's gate, trained on nine seconds of one street."""
    model = trained(data / "drives/city_a.mp4", segmenter, *options)
    drives = ("city_b", "highway", "dusk")
    shares = {f"{d} passed": passed(model, frames_of(data / f"drives/{d}.mp4")) for d in drives}
    return shares | {"dead frames dropped": 1 - passed(model, dead_frames(data))}


def field_robot(data: Path, scratch: Path) -> dict[str, Any]:
    """The figures of `evaluate` for a segmenter of crop rows, which fails in sun and shadow."""
    folder = data / "crops"
    segmenter = ["--segmenter", folder / "segmenter.onnx"]
    model = scratch / "crops.npz"
    training = ["--masks", folder / "train/masks", "--measure", "iou", "--classes", 1]
    alert_ros("train", folder / "train/images", *segmenter, *training, "-o", model)
    given = [folder / "test/images", *segmenter, "--masks", folder / "test/masks"]
    alert_ros("evaluate", *given, "--model", model, "-o", scratch / "crops.html")
    return json.loads((scratch / "crops.json").read_text())


def _rows(data: Path, road_segmenter: Path | None) -> Iterator[Sequence[str]]:
    def row(title: str, shares: Shares, mean: bool = False) -> Sequence[str]:
        shares = shares | ({"mean": float(np.mean(list(shares.values())))} if mean else {})
        return title, "; ".join(f"{name} {share:.1%}" for name, share in shares.items())

    for folder in ("field", "wider"):
        fine, ruined = shipped(data / folder)
        yield row(f"shipped model, {folder}/fine passed", fine, mean=True)
        yield row(f"shipped model, {folder}/ruined dropped", ruined, mean=True)
    yield row("shipped model, impaired under fine", impaired(data / "wider"), mean=True)
    others = ("camvid/test/images", "idd/test/images", "york/images", "lnsim/images")
    yield row(
        "shipped model, passed", {o: passed(load_model(), frames_of(data / o)) for o in others}
    )
    yield row("shipped model, lowest cell in the damaged quarter", quarters(data))
    with TemporaryDirectory() as scratch:
        figures = field_robot(data, Path(scratch))
    yield "field robot", f"{figures['verdict']} {figures['ranking']}"
    for drive in sorted((data / "camvid/train/images").iterdir()):
        yield row(f"trained on {drive.name}", one_drive(data, drive.name))
    yield row("trained on a spoilt recording", spoilt(data))
    if road_segmenter:
        yield row("road segmenter", road(data, road_segmenter, "--max-minutes", 1.5))


if __name__ == "__main__":
    parser = data_parser(__doc__)
    parser.add_argument("--road-segmenter", type=Path)
    arguments = parser.parse_args()
    print_table(["Gate", "Shares"], _rows(arguments.data, arguments.road_segmenter))
