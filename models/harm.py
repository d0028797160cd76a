"""Measures what each simulated fault costs, for the table in alert_ros/model/damage.py.

    pip install torch transformers
    python models/harm.py PICTURES

The cost of a patch grows with how far the fault moves DINOv2's features there. DINOv2 stands in for
a segmenter, since it knows any scene.
"""

from __future__ import annotations

import argparse
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from scenes import SIZE, usable_pictures
from sklearn.isotonic import IsotonicRegression
from transformers import AutoModel

from alert_ros.core.types import Array
from alert_ros.faults.simulation import simulate
from alert_ros.model.damage import FAULTS, HARM_STRENGTHS
from alert_ros.sources.workers import Workers

_PICTURES = 120
_PATCHES = (16, 12)
_PATCH_SIDE = 14
# In cosine distance. A dead frame moves nearly every patch this far. The cost grows with the square
# up to there, since a small move changes no label.
_ALL_LOST = 0.6


@cache
def _dino() -> Any:
    torch.set_num_threads(1)
    return AutoModel.from_pretrained("facebook/dinov2-small").eval().requires_grad_(False)


def _patch_features(bgr: Array) -> Array:
    size = (_PATCHES[0] * _PATCH_SIDE, _PATCHES[1] * _PATCH_SIDE)
    rgb = cv2.resize(bgr, size, interpolation=cv2.INTER_AREA)[..., ::-1] / 255
    pixels = (rgb - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    tokens = _dino()(torch.from_numpy(pixels).permute(2, 0, 1)[None].float()).last_hidden_state
    return torch.nn.functional.normalize(tokens[0, 1:], dim=1).numpy()


def _try_faults(numbered: tuple[int, Array]) -> Array:
    """Faults x (strength, cost) x patches."""
    number, picture = numbered
    rng = np.random.default_rng(number)
    bgr = cv2.resize(picture, SIZE, interpolation=cv2.INTER_AREA)
    undamaged = _patch_features(bgr)
    rows = []
    for fault in FAULTS:
        damaged, strengths = simulate(bgr, {fault.name: rng.random()}, rng)
        change = 1 - (undamaged * _patch_features(damaged)).sum(axis=1)
        field = strengths[fault.name].astype(np.float32)
        strength = cv2.resize(field, _PATCHES, interpolation=cv2.INTER_AREA).ravel()
        rows.append([strength, np.minimum(change / _ALL_LOST, 1) ** 2])
    return np.array(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    pictures = usable_pictures(parser.parse_args().pictures)
    some = enumerate(pictures[:: len(pictures) // _PICTURES])
    _dino()  # before the threads start
    results = Workers().map(_try_faults, some, shared=True)
    trials = np.concatenate([found for _, found in results], axis=2)
    for fault, (strength, cost) in zip(FAULTS, trials):
        curve = IsotonicRegression(out_of_bounds="clip").fit(strength, cost)
        # The last few patches of a rising curve are its noisiest.
        harm = curve.predict(np.minimum(HARM_STRENGTHS, np.quantile(strength, 0.98)))
        print(fault.name, tuple(round(float(each), 2) for each in harm))


if __name__ == "__main__":
    main()
