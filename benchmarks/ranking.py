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

import numpy as np
import onnx
from common import alert_ros, data_parser, print_table
from cost import costs
from matplotlib.figure import Figure

from alert_ros.arrays import Array
from alert_ros.evaluation.plots import draw_curves
from alert_ros.metrics.curves import adr_curve, gain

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
        score, accuracy = self.scores["default"][rows], self.accuracy[rows]
        fifths = np.array_split(np.argsort(score), 5)
        return max(abs(float(np.mean(score[fifth] - accuracy[fifth]))) for fifth in fifths)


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


def trainings(folder: Path, scratch: Path) -> Iterator[tuple[str, list[Any]]]:
    segmenter, masks = folder / "segmenter.onnx", ["--masks", folder / "train/masks"]
    yield "default", [segmenter, *masks]
    yield "no labels", [segmenter]
    yield "no labels, class ids only", [with_class_ids(segmenter, scratch / "ids.onnx")]
    yield "paper", [segmenter, *masks, "--features", "paper"]


def plot(sets: dict[str, TestSet], path: Path) -> None:
    figure, rates = Figure((10, 3.6), layout="constrained"), np.linspace(0.02, 1, 200)
    for axes, (name, data) in zip(figure.subplots(1, 2), sets.items()):
        shown = {"gate": data.scores["default"], "entropy": data.scores[ENTROPY]}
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
    options = parser.parse_args()
    sets = {name: TestSet(options.data / name) for name in SETS}
    with TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch  # so that the first training starts cold
        for name, data in sets.items():
            data.score("shipped model, not trained for it")
            for title, arguments in trainings(data.folder, Path(scratch)):
                model, images = Path(scratch, f"{title}.npz"), data.folder / "train/images"
                run = alert_ros("train", images, "-o", model, "--segmenter", *arguments)
                data.score(title, "--model", model)
                print(f"{name}, {title}: {run.seconds:.0f} s, {run.megabytes:.0f} MB", flush=True)
            parts = {"natural": data.natural, "faulted": ~data.natural, "both": data.weight > 0}
            errors = (f"{part} {data.calibration_error(rows):.3f}" for part, rows in parts.items())
            print(f"{name}, calibration error of the worst fifth: {', '.join(errors)}")
        print_table(
            ["Gain, natural / mixed", *SETS.values()],
            ([title, *(each.gains(title) for each in sets.values())] for title in data.scores),
        )
        print()
        timed = {"default": None, "no labels": None, "paper": None}.items()
        for title, python in dict.fromkeys([*timed, ("default", options.robot_python)]):
            model = Path(scratch, f"{title}.npz")
            print(f"{title}, {costs(data.folder / 'segmenter.onnx', images, str(model), python)}")
    if options.plot:
        plot(sets, options.plot)


if __name__ == "__main__":
    main()
