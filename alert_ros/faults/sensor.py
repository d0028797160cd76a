"""What goes wrong in the sensor, its settings and the link to it."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from alert_ros.core.types import Array
from alert_ros.faults.drawing import (
    Damaged,
    as_field,
    as_jpeg,
    grain,
    scaled,
    soften,
    stretch,
    tint,
    to_bytes,
    to_grey,
    unit,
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


def compression(image: Array, severity: float, rng: Generator) -> Damaged:
    """A starved JPEG or video stream, or one that fell back to a tiny size."""
    coarse = rng.random() < 0.3
    scale = min(1.0, (0.7 * 0.12**severity if coarse else rng.uniform(0.6, 1.5)) / unit(image))
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    small = cv2.resize(to_bytes(image), size, interpolation=cv2.INTER_AREA)
    if coarse:
        return stretch(small, image, cv2.INTER_NEAREST) / 255, severity
    return stretch(as_jpeg(small, int(40 * 0.06**severity)), image) / 255, severity


def torn_frame(image: Array, severity: float, rng: Generator) -> Damaged:
    """Lost packets: bands or blocks of the frame are smeared, shifted, blank or random."""
    torn, lost = image.copy(), np.zeros(image.shape[:2], np.float32)
    height, width = image.shape[:2]
    blocks = rng.random() < 0.35
    for _ in range(1 + int((50 if blocks else 5) * severity)):
        top, left = int(rng.integers(height)), int(rng.integers(width)) * blocks
        tall = rng.uniform(0.05, 0.25 if blocks else 0.1 + 0.5 * severity)
        wide = rng.uniform(0.05, 0.3) if blocks else 1
        area = np.s_[top : top + 1 + int(height * tall), left : left + 1 + int(width * wide)]
        piece, shift = torn[area], int(rng.integers(width))
        fills = (piece[0].copy(), np.roll(piece, shift, axis=1), (0, 0.53, 0), 0.5, rng.random(3))
        piece[:], lost[area] = fills[rng.integers(len(fills))], 1
    return torn, as_field(lost)


def wrong_layout(image: Array, severity: float, rng: Generator) -> Damaged:
    """A driver that gives the wrong row length, or samples whose top bits are lost."""
    if rng.random() < 0.5:
        return image * (2 + 14 * severity) % 1, 0.6 + 0.4 * severity
    height, width = image.shape[:2]
    step = 3 * width + int(rng.integers(4, 8 + int(60 * severity)))
    return np.resize(image, (height, step))[:, : 3 * width].reshape(image.shape), 1.0


def dead_frame(image: Array, severity: float, rng: Generator) -> Damaged:
    """Nothing can be made out: one level, static, or a mere glow of the scene."""
    if rng.random() < 0.4:
        return soften(image, 10 + 25 * severity), 1.0
    level = rng.choice([0, 0.02, 0.04, rng.random(), rng.random(), 1]) * tint(
        rng, rng.choice([0, 0.3])
    )
    return level.astype(np.float32) + grain(image, rng) * 0.4 * severity * rng.random() ** 5, 1.0
