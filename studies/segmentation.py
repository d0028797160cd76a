"""Section 4.1: the reference segmenters on CamVid and IDD, on the frames as recorded."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from curves import Result, describe, study

from alert_ros.segmenters import MEASURES
from alert_ros.segmenters.opening import open_segmenter
from alert_ros.segmenters.quality import QualityMetric

MEASURED = ("pixel", "class-mean", "iou")
BLOCK = 14  # CamVid has only three drives, so its groups are runs of this many frames


def run(data: Path) -> Iterator[Result]:
    for name, title in (("camvid", "CamVid"), ("idd", "IDD")):
        segment = open_segmenter(str(data / name / "segmenter.onnx"))
        paths = sorted((data / name).glob("*/images/*/*.jpg"), key=lambda path: path.parts[-2:])
        accuracies, entropy = [], []
        for path in paths:
            mask = path.parents[2] / "masks" / path.parent.name / f"{path.stem}.png"
            truth = np.asarray(cv2.imread(str(mask), cv2.IMREAD_GRAYSCALE))
            found = segment(np.asarray(cv2.imread(str(path))))
            accuracies.append(
                [QualityMetric(m).against_truth(found, truth).quality for m in MEASURED]
            )
            entropy.append(np.asarray(found.entropy).mean())
        drives = np.array([path.parent.name for path in paths])
        groups = np.arange(len(paths)) // BLOCK if name == "camvid" else drives
        vectors = describe(paths)
        for label, values in zip((MEASURES[m] for m in MEASURED), np.transpose(accuracies)):
            yield study(Result(title, label, False), vectors, values, groups, -np.array(entropy))
