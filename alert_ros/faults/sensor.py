"""What goes wrong in the sensor and its settings."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from alert_ros.core.types import Array
from alert_ros.faults.drawing import (
    Damaged,
    as_field,
    grain,
    scaled,
    soften,
    tint,
    to_grey,
)


def underexposure(image: Array, severity: float, rng: Generator) -> Damaged:
    """A camera's tone curve crushes the shadows, so lamps and windows outlast the rest."""
    crushed = cv2.pow(np.maximum(image, 1e-4), rng.choice([1, 1.5, 2]))
    gain = 0.65 * 0.025**severity * float((image.mean() + 1e-3) / (crushed.mean() + 1e-3))
    dim = crushed * gain + rng.uniform(0, 0.015) + grain(image, rng) * 0.02 * rng.random() ** 3
    return dim, severity


def overexposure(image: Array, severity: float, rng: Generator) -> Damaged:
    bright = image * (1.3 * 8**severity) + rng.uniform(0, 0.7) * severity * rng.random()
    if rng.random() < 0.4:  # highlights bloom
        bright += soften(np.maximum(bright - 1, 0), rng.uniform(1, 6)) * 0.3
    grey = cv2.cvtColor(np.minimum(bright, 1), cv2.COLOR_BGR2GRAY)
    return bright, as_field(np.clip((grey - 0.85) / 0.13, 0, 1))


def low_contrast(image: Array, severity: float, rng: Generator) -> Damaged:
    """A wrong gain or black level."""
    kept = float(np.exp(-0.3 - 2.9 * severity))
    level = np.mean(image[::4, ::4], axis=(0, 1)) if rng.random() < 0.6 else rng.uniform(0.3, 0.9)
    return image * kept + np.asarray(level * (1 - kept), np.float32), 0.1 + 0.9 * severity


def wrong_colour(image: Array, severity: float, rng: Generator) -> Damaged:
    """A wrong white balance or saturation."""
    if rng.random() < 0.35:
        grey = to_grey(image)
        return grey + (image - grey) * 12**severity, severity
    cast = rng.standard_normal(3)
    return scaled(
        image, np.exp((cast - cast.mean()) / cast.std() * (0.08 + 0.5 * severity))
    ), severity


def banding(image: Array, severity: float, rng: Generator) -> Damaged:
    """Flickering light or electrical interference, read out line by line."""
    axis = int(rng.random() < 0.25)
    phase = np.linspace(0, 2 * np.pi, image.shape[axis]) * 3 * 30 ** rng.random()
    wave = (
        np.sin(phase + rng.uniform(0, 6)) if rng.random() < 0.6 else rng.normal(0, 0.7, len(phase))
    )
    gains = (1 + wave * (0.1 + 0.8 * severity)).astype(np.float32)
    return image * gains.reshape((-1, 1) if axis else (-1, 1, 1)), severity


def noise(image: Array, severity: float, rng: Generator) -> Damaged:
    sigma, grains = 0.02 * 18**severity, grain(image, rng)
    if rng.random() < 0.2:  # dead and hot pixels, or flipped bits
        hit = np.abs(grains) > np.interp(sigma, (0.02, 0.1, 0.2, 0.36), (3.2, 2.15, 1.55, 0.85))
        return np.where(hit, grains > 0, image), severity
    light = np.maximum(image, 0)
    spread = (0.7, np.sqrt(1.5 * light), 0.2 + 1.4 * light)[rng.integers(3)]
    return image + grains * spread * (1.3 * sigma), severity


def dead_frame(image: Array, severity: float, rng: Generator) -> Damaged:
    """Nothing can be made out: one level, static, or a mere glow of the scene."""
    if rng.random() < 0.4:
        return soften(image, 10 + 25 * severity), 1.0
    level = rng.choice([0, 0.02, 0.04, rng.random(), rng.random(), 1])
    level = level * tint(rng, rng.choice([0, 0.3]))
    if rng.random() < 0.2:  # as a decoder or a converter fills a frame
        level = rng.integers(2, size=3) * rng.uniform(0.4, 1)
    return level.astype(np.float32) + grain(image, rng) * 0.4 * severity * rng.random() ** 5, 1.0
