"""Training examples for the shipped network: a scene, simulated damage, and what that costs."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
from cameras import in_dim_light, through_camera, with_fixed_look, with_projector
from numpy.random import Generator
from scenes import draw_scene, pictures_in
from teacher import teacher_features

from alert_ros.core.memory import reuse_large_buffers
from alert_ros.core.types import Array
from alert_ros.faults.labels import damage_labels
from alert_ros.faults.simulation import random_damage
from alert_ros.model.network import GRID, input_planes

DAMAGED_PER_SCENE = 2
# A scene with less contrast would look like fog or a cover.
_LEAST_SPREAD = 12


class Examples(NamedTuple):
    """Each has a row for each example."""

    planes: Array
    #: The strength of each kind of damage, then the loss: channels x rows x columns.
    damage: Array
    teacher: Array
    undamaged: Array


def _scene(folder: Path, rng: Generator) -> Array:
    scene = draw_scene(pictures_in(folder), rng)
    while scene[::4, ::4, 1].std() < _LEAST_SPREAD:
        scene = draw_scene(pictures_in(folder), rng)
    if rng.random() < 0.04:
        scene = with_projector(scene, rng)
    return in_dim_light(scene, rng) if rng.random() < 0.08 else scene


def _in_cells(labels: Array) -> Array:
    columns, rows = GRID
    blocks = labels.reshape(rows, len(labels) // rows, columns, -1, labels.shape[2])
    return blocks.mean(axis=(1, 3), dtype=np.float32).clip(0, 1).transpose(2, 0, 1)


def examples_of(folder: Path, seeds: range) -> Examples:
    """For each seed a scene, undamaged and then damaged in several ways."""
    reuse_large_buffers()
    rows = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        scene = _scene(folder, rng)
        for index in range(1 + DAMAGED_PER_SCENE):
            bgr, strengths = random_damage(scene, rng) if index else (scene, {})
            bgr, labels = with_fixed_look(bgr, damage_labels(bgr, strengths), rng)
            planes = np.array(input_planes(through_camera(bgr, rng)))
            teacher = teacher_features(planes[:3]).astype(np.float16)
            rows.append((planes, _in_cells(labels), teacher, not index))
    return Examples(*map(np.array, zip(*rows)))
