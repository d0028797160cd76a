"""Training examples for the shipped network: a scene, simulated damage, and what that costs."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scenes import draw_scene, is_outdoors, is_usable, through_camera
from teacher import teacher_features

from alert_ros.core.memory import reuse_large_buffers
from alert_ros.core.types import Array
from alert_ros.faults.simulation import random_damage
from alert_ros.model.network import DAMAGE, GRID, input_planes
from alert_ros.sources.folder import find_images, read_picture

DAMAGED_PER_SCENE = 3
_STRENGTHS = (0, 0.2, 0.4, 0.6, 0.8, 1)
# Each fault's kind of damage, and the share of the labels that it costs at those strengths.
HARM = {
    "fog": ("fog", (0, 0.03, 0.22, 0.52, 0.75, 0.88)),
    "low_contrast": ("fog", (0, 0.03, 0.22, 0.52, 0.75, 0.88)),
    "rain": ("specks", (0, 0.15, 0.32, 0.48, 0.6, 0.7)),
    "snow": ("specks", (0, 0.15, 0.32, 0.48, 0.62, 0.75)),
    "frost": ("specks", (0, 0.12, 0.38, 0.6, 0.75, 0.85)),
    "glare": ("glare", (0, 0.05, 0.25, 0.55, 0.85, 0.97)),
    "droplets": ("water", (0, 0.55, 0.75, 0.85, 0.9, 0.92)),
    "condensation": ("blur", (0, 0.2, 0.5, 0.72, 0.84, 0.9)),
    "dirt": ("cover", (0, 0.35, 0.62, 0.8, 0.92, 1)),
    "covering": ("cover", (0, 0.25, 0.55, 0.8, 0.95, 1)),
    "defocus": ("blur", (0, 0.07, 0.34, 0.65, 0.88, 1)),
    "motion_blur": ("blur", (0, 0.04, 0.2, 0.45, 0.68, 0.82)),
    "overexposure": ("overexposed", (0, 0.12, 0.32, 0.55, 0.8, 1)),
    "wrong_colour": ("colour", (0, 0, 0.02, 0.06, 0.12, 0.2)),
    "banding": ("garbled", (0, 0.08, 0.22, 0.38, 0.52, 0.62)),
    "noise": ("noise", (0, 0.05, 0.2, 0.42, 0.64, 0.8)),
    "compression": ("compression", (0, 0.03, 0.12, 0.28, 0.46, 0.62)),
    "torn_frame": ("garbled", (0, 0.25, 0.5, 0.7, 0.85, 0.95)),
    "wrong_layout": ("garbled", (0, 0.2, 0.4, 0.6, 0.8, 0.9)),
    "dead_frame": ("cover", (0, 0.2, 0.4, 0.6, 0.8, 1)),
    # Darkness is judged by the light that is left, however it came about.
    "darkness": ("dark", (0, 0.08, 0.3, 0.55, 0.78, 1)),
}
_LEVELS = (2, 6, 12, 19, 30, 55)  # mean grey levels, from the strongest darkness to none
_KINDS = list(DAMAGE)


class Examples(NamedTuple):
    """Each has a row for each example."""

    planes: Array
    #: The strength of each kind of damage, then the loss: channels x rows x columns.
    damage: Array
    teacher: Array
    undamaged: Array


@cache
def usable_pictures(folder: Path) -> list[Array]:
    pictures = (read_picture(path).bgr() for path in find_images(folder))
    return list(filter(is_usable, pictures))


@cache
def _weighted_pictures(folder: Path) -> list[Array]:
    """The few that were taken outdoors are drawn more often."""
    pictures = usable_pictures(folder)
    return pictures + 4 * list(filter(is_outdoors, pictures))


def _kind_of_blank(grey: Array, fault: str) -> str:
    """Where nothing of the scene is left, only the look of the frame can tell the cause."""
    if not 12 <= grey.mean() <= 235:
        return "dark" if grey.mean() < 12 else "overexposed"
    return "blur" if fault == "dead_frame" and cv2.blur(grey, (9, 9)).std() > 6 else "cover"


def _labels(bgr: Array, strengths: dict[str, Array]) -> Array:
    grey = cv2.cvtColor(bgr[::2, ::2], cv2.COLOR_BGR2GRAY).astype(np.float32)
    level = 0.7 * float(grey.mean()) + 0.3 * cv2.blur(grey, (41, 41))
    darkness = np.interp(level[::4, ::4], _LEVELS, _STRENGTHS[::-1])
    labels, kept = np.zeros((len(_KINDS) + 1, *GRID[::-1]), np.float32), np.ones(GRID[::-1])
    for fault, field in (strengths | {"darkness": darkness}).items():
        if fault not in HARM:  # shadows belong to the scene
            continue
        kind, losses = HARM[fault]
        if kind == "cover" and field.min() > 0.9:
            kind = _kind_of_blank(grey, fault)
        strength = cv2.resize(field.astype(np.float32), GRID, interpolation=cv2.INTER_AREA)
        labels[_KINDS.index(kind)] = np.maximum(labels[_KINDS.index(kind)], strength)
        kept = kept * (1 - np.interp(strength, _STRENGTHS, losses))
    labels[-1] = 1 - kept
    return labels.clip(0, 1)


def examples_of(folder: Path, seeds: range) -> Examples:
    """For each seed a scene, undamaged and then damaged in several ways."""
    reuse_large_buffers()
    rows = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        scene = draw_scene(_weighted_pictures(folder), rng)
        while scene[::4, ::4, 1].std() < 15:  # it would look like fog or a cover
            scene = draw_scene(_weighted_pictures(folder), rng)
        for index in range(1 + DAMAGED_PER_SCENE):
            bgr, strengths = random_damage(scene, rng) if index else (scene, {})
            planes = np.array(input_planes(through_camera(bgr, rng)))
            teacher = teacher_features(planes[:3]).astype(np.float16)
            rows.append((planes, _labels(bgr, strengths), teacher, not index))
    return Examples(*map(np.array, zip(*rows)))
