"""Cross-validation on train/ with whole kinds of fault left out of the fit.

    python benchmarks/unseen_faults.py DATA

Each of three folds holds out some drives. Its frames are scored by a head that saw every kind of
fault, and by one that saw neither their kind nor a third of the others.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import data_parser, print_table

from alert_ros.features import feature_set
from alert_ros.frames.folder import ImageFolder
from alert_ros.frames.masks import WithMasks
from alert_ros.metrics.curves import gain
from alert_ros.metrics.groups import splits
from alert_ros.metrics.operating_point import mix_weights
from alert_ros.segmenters.opening import open_segmenter
from alert_ros.training.faults import FAULTS
from alert_ros.training.fitting import fit_head
from alert_ros.training.recipe import Recipe
from alert_ros.training.segmentation import collect
from alert_ros.workers import Workers


def rows(folder: Path) -> Iterator[list[str]]:
    source = WithMasks(ImageFolder(folder / "train/images"), folder / "train/masks")
    segmenter = open_segmenter(str(folder / "segmenter.onnx"))
    collection = collect([source], segmenter, Recipe(use_truth=True), Workers())
    samples, group = collection.samples, collection.sample_groups
    accuracy = np.array([sample.quality for sample in samples])
    faulted = np.array([bool(sample.faults) for sample in samples])
    thirds = [set(list(FAULTS)[start::3]) for start in range(3)]
    for title, left_outs in (("kinds seen", [set()]), ("kinds left out", thirds)):
        raw = np.zeros(len(samples))
        for fit, held in splits(group, 3):
            for left_out in left_outs:
                used = [i for i in np.flatnonzero(fit) if not left_out & samples[i].faults.keys()]
                head = fit_head([samples[i] for i in used], group[used], feature_set().blocks, 0)
                for index in np.flatnonzero(held):
                    main_fault = next(iter(samples[index].faults), None)
                    if not left_out or not main_fault or main_fault in left_out:
                        raw[index] = head(samples[index].description)
        ruined = raw[faulted & (accuracy < 0.6)]
        mixed = gain(raw, accuracy, mix_weights(faulted, 0.4))
        high = np.mean(ruined > np.median(raw[~faulted]))
        yield [folder.name, title, f"{mixed:.3f}", f"{high:.1%}"]


if __name__ == "__main__":
    data = data_parser(__doc__).parse_args().data
    print_table(
        [
            "Set",
            "Faults",
            "Mixed gain",
            "Frames under 0.6 accuracy that outscore the median clean one",
        ],
        (row for name in ("camvid", "idd") for row in rows(data / name)),
    )
