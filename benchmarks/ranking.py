"""Trains on each train/ and prints the gain on each test/, beside the peers, with the costs.

python benchmarks/ranking.py DATA [--robot-python PYTHON] [--plot docs/images/adr.png]
"""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import onnx
from common import alert_ros, data_parser, print_table
from cost import costs
from damage import NEVER_SIMULATED
from matplotlib.figure import Figure

from alert_ros import load_model
from alert_ros.core.types import Array
from alert_ros.metrics.curves import adr_curve, gain
from alert_ros.model.model import Model
from alert_ros.model.network import GRID
from alert_ros.offline.plots import draw_curves
from alert_ros.segmenters.opening import open_segmenter
from alert_ros.sources.folder import read_picture

SETS = {"camvid": "CamVid", "idd": "IDD"}
PEERS = {"brisque_svr": "BRISQUE + SVR", "paper_recipe": "five of the paper's features, no faults"}
ENTROPY = "the segmenter's own entropy"


class TestSet:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with (folder / "truth.csv").open(newline="") as file:
            self.rows = list(csv.DictReader(file))
        self.accuracy = self.column("pixel_accuracy")
        self.natural = np.array([row["folder"] == "images" for row in self.rows])
        self.weight = np.where(self.natural, 0.6, 0.4)
        self.scores = {title: self.column(name) for name, title in PEERS.items()}
        self.scores[ENTROPY] = -self.column("entropy")

    def column(self, name: str) -> Array:
        return np.array([float(row[name]) for row in self.rows])

    def score(self, title: str, *options: object) -> None:
        given = {
            (part, row["frame"]): float(row["score"])
            for part in ("images", "faulted")
            for row in csv.DictReader(
                io.StringIO(alert_ros("score", self.folder / "test" / part, *options).output)
            )
        }
        self.scores[title] = np.array([given[row["folder"], row["image"]] for row in self.rows])

    def gains(self, title: str) -> str:
        score, natural = self.scores[title], self.natural
        on_natural = gain(score[natural], self.accuracy[natural])
        return f"{on_natural:.3f} / {gain(score, self.accuracy, self.weight):.3f}"

    def calibration_error(self, rows: Array) -> float:
        """The worst difference between predicted and true accuracy among the five fifths."""
        score, accuracy = self.scores["with masks"][rows], self.accuracy[rows]
        fifths = np.array_split(np.argsort(score), 5)
        return max(abs(float(np.mean(score[fifth] - accuracy[fifth]))) for fifth in fifths)

    def frame(self, row: dict[str, str]) -> Array:
        return read_picture(self.folder / "test" / row["folder"] / row["image"]).bgr()

    def map_gains(self, models: dict[str, Model]) -> dict[str, float]:
        """The mixed gain over all labelled cells of all frames, by each cell's pixel accuracy."""
        segment = open_segmenter(str(self.folder / "segmenter.onnx"))
        columns: dict[str, list[Array]] = {}
        for row, weight in zip(self.rows, self.weight):
            mask = (self.folder / "test/masks" / row["image"]).with_suffix(".png")
            truth, frame = read_picture(mask).class_ids(), self.frame(row)
            found = segment(frame)
            right, labelled, entropy = (
                cv2.resize(np.asarray(each, "f4"), GRID, interpolation=cv2.INTER_AREA)
                for each in (found.ids_like(truth) == truth, truth != 255, found.entropy)
            )
            cells = {title: model.predict(frame).map for title, model in models.items()}
            cells |= {ENTROPY: -entropy, "accuracy": right / np.maximum(labelled, 1e-6)}
            for name, values in (cells | {"weight": np.full_like(right, weight)}).items():
                columns.setdefault(name, []).append(values[labelled > 0])
        joined = {name: np.concatenate(values) for name, values in columns.items()}
        accuracy, weights = joined.pop("accuracy"), joined.pop("weight")
        return {name: round(gain(cells, accuracy, weights), 3) for name, cells in joined.items()}

    def unknown_damage(self, model: Model) -> str:
        """For kinds that were never simulated: above the median clean frame / passed."""
        rng = np.random.default_rng(0)
        frames = [self.frame(row) for row in self.rows if row["folder"] == "images"][::4]
        usual, cells = np.median([model.score(frame) for frame in frames]), []
        for kind, damage in NEVER_SIMULATED.items():
            scores = np.array([model.score(damage(frame, rng)) for frame in frames])
            cells.append(
                f"{kind} {np.mean(scores > usual):.0%} / {np.mean(scores >= model.threshold):.0%}"
            )
        return ", ".join(cells)


def with_class_ids(segmenter: Path, path: Path) -> Path:
    """The same network, giving only class ids."""
    model = onnx.load(segmenter)
    logits = model.graph.output.pop().name
    model.graph.node.append(onnx.helper.make_node("ArgMax", [logits], ["ids"], axis=1))
    model.graph.output.append(
        onnx.helper.make_tensor_value_info("ids", onnx.TensorProto.INT64, None)
    )
    onnx.save(model, path)
    return path


def trainings(folder: Path, scratch: Path, paper: bool) -> Iterator[tuple[str, list[Any]]]:
    segmenter, masks = folder / "segmenter.onnx", ["--masks", folder / "train/masks"]
    yield "with masks", [segmenter, *masks]
    yield "no labels", [segmenter]
    yield "no labels, class ids only", [with_class_ids(segmenter, scratch / "ids.onnx")]
    if paper:
        yield "paper", [segmenter, *masks, "--features", "paper"]


def plot(sets: dict[str, TestSet], path: Path) -> None:
    figure, rates = Figure((10, 3.6), layout="constrained"), np.linspace(0.02, 1, 200)
    for axes, (name, data) in zip(figure.subplots(1, 2), sets.items()):
        shown = {"gate": data.scores["with masks"], "entropy": data.scores[ENTROPY]}
        shown |= {"BRISQUE + SVR": data.scores["BRISQUE + SVR"], "oracle": data.accuracy}
        curves = {
            title: np.interp(rates, *adr_curve(score, data.accuracy, data.weight)[:2])
            for title, score in shown.items()
        }
        draw_curves(axes, rates, curves, "pixel accuracy of kept frames")
        axes.set_title(f"{SETS[name]}, mixed")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--robot-python", help="an interpreter with only the robot's packages")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--paper", action="store_true", help="also with the paper's features")
    options = parser.parse_args()
    sets = {name: TestSet(options.data / name) for name in SETS}
    with TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch  # so that the first training starts cold
        for name, data in sets.items():
            data.score("shipped model, not trained for it")
            for title, arguments in trainings(data.folder, Path(scratch), options.paper):
                model, images = Path(scratch, f"{title}.npz"), data.folder / "train/images"
                run = alert_ros("train", images, "-o", model, "--segmenter", *arguments)
                data.score(title, "--model", model)
                print(f"{name}, {title}: {run.seconds:.0f} s, {run.megabytes:.0f} MB", flush=True)
            parts = {"natural": data.natural, "faulted": ~data.natural, "both": data.weight > 0}
            errors = (f"{part} {data.calibration_error(rows):.3f}" for part, rows in parts.items())
            print(f"{name}, calibration error of the worst fifth: {', '.join(errors)}")
            models = {t: load_model(Path(scratch, f"{t}.npz")) for t in ("with masks", "no labels")}
            print(f"{name}, mixed gain of the map: {data.map_gains(models)}")
            print(f"{name}, high / passed: {data.unknown_damage(models['no labels'])}", flush=True)
        print_table(
            ["Gain, natural / mixed", *SETS.values()],
            ([title, *(each.gains(title) for each in sets.values())] for title in data.scores),
        )
        print()
        for python in dict.fromkeys([None, options.robot_python]):
            print(costs(data.folder / "segmenter.onnx", images, f"{scratch}/no labels.npz", python))
    if options.plot:
        plot(sets, options.plot)


if __name__ == "__main__":
    main()
