"""What happens to the light before it reaches the camera."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from alert_ros.core.types import Array
from alert_ros.faults.drawing import (
    Damaged,
    X,
    Y,
    blend,
    clouds,
    paint,
    patches,
    slope,
    stretch,
    tint,
    to_grey,
)


def shadow(image: Array, severity: float, rng: Generator) -> Damaged:
    field = clouds(rng, int(rng.integers(2, 7))) + slope(rng) * rng.uniform(0, 4)
    shade = patches(field, rng.uniform(0.25, 0.7), 0.1)
    lit = image * (1 + 0.6 * severity * rng.random())
    return blend(lit, 0.0, shade * (0.4 + 0.55 * severity)), shade * severity


def fog(image: Array, severity: float, rng: Generator) -> Damaged:
    """Real haze is uneven: it grows with distance, drifts in banks and spares what is near."""
    depth = 1 + (1 - 2 * Y) * rng.uniform(0, 0.7)
    depth *= np.exp(clouds(rng, int(rng.integers(2, 5))) * rng.uniform(0, 0.25))
    draw = rng.random()
    if draw > 0.65:  # flat ground, which is clear at the camera's feet and gone at the horizon
        horizon = rng.uniform(0.3, 0.7) + clouds(rng, 5, 3) * 0.03 + (X - 0.5) * rng.normal(0, 0.1)
        nearness = np.maximum(Y - horizon, 0) * rng.uniform(4, 14)
        nearness += np.abs(X - rng.uniform(0.3, 0.7)) ** 2 * rng.uniform(0, 5)  # the roadside
        depth = 2 * np.exp(clouds(rng, 4) * 0.15) / (1 + nearness)
    elif draw < 0.25:
        near = 4 * Y + X * rng.normal(0, 1.5) + clouds(rng, 3, 5, 0.6) * 0.4
        depth *= 1 - patches(near, rng.uniform(0.05, 0.3), 0.02) * rng.uniform(0.7, 1)
    light = 1 - ((X - 0.5) ** 2 + (Y - 0.4) ** 2) * rng.uniform(0, 0.7)
    if rng.random() < 0.4:
        light *= 1 + clouds(rng, 2, 5) * rng.uniform(0.03, 0.25)
    colour = rng.uniform(0.3, 0.9) * tint(rng, rng.choice([0.015, 0.015, 0.08]))
    thickness = depth * (0.3 + 2.9 * severity)
    return blend(image, paint(light, colour), 1 - np.exp(-thickness)), np.minimum(
        thickness / 3.2, 1
    )


def smoke(image: Array, severity: float, rng: Generator) -> Damaged:
    """Smoke, steam or dust near the camera: thick in drifts, with the scene sharp between them."""
    drifts = clouds(rng, int(rng.integers(2, 5)), 5, rng.uniform(0.35, 0.6))
    drifts = drifts * rng.uniform(0.3, 0.9) + slope(rng) * rng.uniform(0, 0.6)
    thickness = (0.35 + 2.3 * severity) * np.exp(drifts - 0.3)
    hue = np.array([1.14, 1, 0.9]) ** rng.choice([-1.6, -0.5, 0, 0.4, 0.8, 1.2]) * tint(rng, 0.03)
    # The thicker it is, the more light it sends back.
    light = 1 + rng.uniform(0, 0.25) * np.tanh(drifts) + clouds(rng, 3, 4) * rng.uniform(0.02, 0.1)
    veil = paint(light, hue * rng.uniform(0.35, 0.8))
    return blend(image, veil, 1 - np.exp(-thickness)), np.minimum(thickness / 3.2, 1)


def rain(image: Array, severity: float, rng: Generator) -> Damaged:
    streaks = np.zeros((240, 320), np.uint8)
    starts = rng.uniform((-20, -20), (340, 240), (int(60 + 1100 * severity), 2))
    fall = np.array([rng.normal(0, 0.6), 1]) * rng.uniform(1, 20)
    lines = np.stack([starts, starts + fall * rng.uniform(0.4, 1, (len(starts), 1))], axis=1)
    cv2.polylines(streaks, list(lines.astype(np.int32)), False, (255,), int(rng.integers(1, 3)))
    veil = severity * rng.uniform(0.1, 0.5)
    wet = image * (1 - veil * rng.random()) + veil * rng.uniform(0.3, 0.9)
    return blend(wet, 0.98, cv2.blur(streaks, (2, 2)) * (rng.uniform(0.4, 0.95) / 255)), severity


def snow(image: Array, severity: float, rng: Generator) -> Damaged:
    """Countless small flakes, smeared by their fall, before a scene that turns white."""
    size = (int(side / rng.uniform(0.8, 1.1) / 3 ** rng.random()) for side in (240, 320))
    chance = rng.standard_normal(tuple(size), np.float32)
    flakes = np.clip(
        2 * (cv2.resize(chance, (480, 360)) - 1.9 + 1.3 * severity * rng.uniform(0.6, 1)), 0, 1.5
    )
    fall, lean = np.zeros((13, 13), np.float32), int(rng.integers(-4, 5))
    reach = int(rng.integers(1, 7))
    cv2.line(fall, (6 - lean * reach // 6, 6 - reach), (6 + lean * reach // 6, 6 + reach), (1,))
    flakes = cv2.filter2D(flakes, -1, fall / fall.sum())
    white = (0.1 + 0.4 * severity) * rng.uniform(0.3, 1.1)
    scene = image * (1 - white) + (1.3 * to_grey(image) + 0.55) * white
    return scene + stretch(paint(flakes, rng.uniform(0.6, 1.3)), image), severity


def glare(image: Array, severity: float, rng: Generator) -> Damaged:
    """The sun or a lamp in view: a white core, rays, and a veil over the rest."""
    x, y = X - rng.uniform(0.05, 0.95), 0.75 * Y - rng.uniform(0, 0.5)
    turn = np.arctan2(y, x) * int(rng.integers(4, 16)) + rng.uniform(0, 6)
    rays = 1 + rng.uniform(0, 0.2) * np.cos(turn)
    light = np.minimum(1.6 / (1 + (np.hypot(x, y) / (0.06 + 0.4 * severity) / rays) ** 2), 1)
    return blend(image, 1.05 * tint(rng, 0.07), light), light
