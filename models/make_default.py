"""Makes models/default.npz, the shipped model.

    pip install torch onnx safetensors huggingface_hub
    python models/make_default.py PICTURES [--refit]

PICTURES is a folder of ordinary pictures; models/README.md lists those that were used.
"""

from __future__ import annotations

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from examples import DAMAGED_PER_SCENE, Examples, examples_of
from refit import refit
from scenes import usable_pictures
from student import train

from alert_ros import __version__
from alert_ros.attributes.weibull import WeibullCalibrator
from alert_ros.core.memory import reuse_large_buffers
from alert_ros.core.types import Array
from alert_ros.model.features import FeatureSet, feature_set
from alert_ros.model.file import write_model
from alert_ros.model.grades import Grades
from alert_ros.model.model import Model, Outcomes
from alert_ros.model.network import CHANNELS, LOSS
from alert_ros.model.prediction import INTACTNESS
from alert_ros.model.predictor import Predictor
from alert_ros.model.runtime import load_network
from alert_ros.sources.progress import progress
from alert_ros.sources.workers import Workers
from alert_ros.training.threshold import with_default_threshold

SCENES = 56_000
EPOCHS = 7
_HELD_OUT_SCENES = 1000
_REFIT_SCENES = 16_000
_SCENES_IN_A_TASK = 100


def draw_examples(pictures: Path, seeds: range) -> Examples:
    tasks = [seeds[at : at + _SCENES_IN_A_TASK] for at in range(0, len(seeds), _SCENES_IN_A_TASK)]
    count, filled = len(seeds) * (1 + DAMAGED_PER_SCENE), 0
    whole: list[Array] = []
    for _, some in progress(
        Workers().map(partial(examples_of, pictures), tasks), len(tasks), "drawing"
    ):
        whole = whole or [np.empty((count, *part.shape[1:]), part.dtype) for part in some]
        for rows, part in zip(whole, some):
            rows[filled : filled + len(part)] = part
        filled += len(some.planes)
    return Examples(*whole)


def model_of(weights: bytes, pictures: Path) -> Model:
    """Its attributes are calibrated, and its outcomes recorded, on scenes drawn for that alone."""
    fresh = draw_examples(pictures, range(SCENES, SCENES + _HELD_OUT_SCENES))
    network = load_network(weights)
    features = FeatureSet("network", weights)
    outputs = (network(planes[None].astype("f4")) for planes in fresh.planes)
    means = np.array([output.reshape(CHANNELS, -1).mean(axis=1) for output in outputs])
    margins = np.array([features.attribute_margins(mean) for mean in means])
    quality = 1 - fresh.damage[:, LOSS].mean(axis=(1, 2))
    scene = np.arange(len(means)) // (1 + DAMAGED_PER_SCENE)
    held_out = Outcomes(1 - means[:, LOSS], quality, scene, ~fresh.undamaged)
    model = Model(
        Predictor(features, WeibullCalibrator().fit(margins).tails_),
        meaning=INTACTNESS,
        held_out=held_out,
        provenance={
            "trained": f"by models/make_default.py of alert_ros {__version__}",
            "sources": sorted(path.name for path in pictures.iterdir() if path.is_dir()),
            "frames": len(usable_pictures(pictures)),
        },
    )
    grades = Grades.of(model.usual_quality)
    return with_default_threshold(replace(model, good_enough=grades.bad_under), held_out, grades)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument(
        "--refit", action="store_true", help="only go on training the present model's damage layers"
    )
    options = parser.parse_args()
    pictures = options.pictures
    reuse_large_buffers()
    if options.refit:
        first = SCENES + _HELD_OUT_SCENES
        fresh = draw_examples(pictures, range(first, first + _REFIT_SCENES))
        student = refit(feature_set().weights, fresh, EPOCHS)
    else:
        student = train(draw_examples(pictures, range(SCENES)), EPOCHS)
    write_model(model_of(student.export(), pictures), Path(__file__).with_name("default.npz"))


if __name__ == "__main__":
    main()
