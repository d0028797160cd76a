"""Undamaged scenes from close by, as an arm or a plant's camera sees them. All are floats."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from alert_ros.core.types import Array
from alert_ros.faults.drawing import X, Y, blend, clouds, paint, soften, stretch, tint


def _put_ball(
    image: Array, centre: Array, radii: Array, colour: Array, light: Array, gloss: float
) -> None:
    """Lit from that direction, with a highlight."""
    left, top = np.maximum(centre - radii, 0).astype(int)
    right, bottom = (centre + radii + 1).astype(int)
    part = image[top:bottom, left:right]
    v, u = np.ogrid[top : top + part.shape[0], left : left + part.shape[1]]
    u = (u - centre[0]) / radii[0]
    v = (v - centre[1]) / radii[1]
    inside = 1 - u * u - v * v
    facing = (u * light[0] + v * light[1] + np.sqrt(inside.clip(0)) * light[2]).clip(0)
    shade = (0.25 + 0.75 * facing)[..., None] * colour + (gloss * facing**40)[..., None]
    part += (shade - part) * (inside * radii.min()).clip(0, 1)[..., None]


def _direction(rng: Generator) -> Array:
    light = np.array([*rng.normal(0, 0.35, 2), 1])
    return light / np.linalg.norm(light)


def heap(behind: Array, rng: Generator) -> Array:
    """Fruit, pebbles, pellets or foam. Unlike drops on a lens, they hide what lies behind them."""
    size = np.array(behind.shape[1::-1])
    colour = rng.uniform(0.25, 0.8) * tint(rng, rng.choice([0.04, 0.1, 0.4]))
    image = (behind * 0.15 + colour * 0.35).astype(np.float32)
    light = _direction(rng)
    gloss = rng.choice([0, 0.3, 0.8])
    variety = rng.uniform(0.02, 0.25)
    usual = 2.5 * 7 ** rng.random()
    radii = usual * np.exp(rng.normal(0, rng.uniform(0.1, 0.6), min(int(45_000 / usual**2), 1500)))
    for radius in np.sort(radii) if rng.random() < 0.5 else radii:
        own = colour * tint(rng, variety / 2) * np.exp(rng.normal(0, variety))
        sides = np.clip(radius * np.exp(rng.normal(0, 0.12, 2)), 1.5, 70)
        _put_ball(image, rng.random(2) * size, sides, own, light, gloss)
    image *= stretch(paint(np.exp(clouds(rng, 3) * 0.2), 1), image)
    if rng.random() < 0.5:  # in a bowl or a tank
        rim = np.hypot((X - 0.5) * rng.uniform(0.7, 1.3), Y - rng.uniform(0.3, 0.7))
        wall = paint(np.exp(clouds(rng, 3, 5) * 0.15), rng.uniform(0.15, 0.6) * tint(rng, 0.1))
        image = blend(image, wall, np.clip((rim - rng.uniform(0.45, 0.7)) * 80, 0, 1))
    return image


def workspace(room: Array, things: Array, rng: Generator) -> Array:
    """A bare table or floor with a few things on it, and at times a gripper."""
    size = np.array(room.shape[1::-1])
    sheen = np.exp(clouds(rng, 2, 2) * rng.uniform(0.1, 0.35))
    sheen *= np.exp(clouds(rng, 20, 3) * rng.uniform(0, 0.04))
    colour = rng.uniform(0.15, 0.75) * tint(rng, rng.choice([0.03, 0.2]))
    image = stretch(paint(sheen, colour), room)
    for _ in range(rng.integers(3)):  # its edges
        angle = rng.uniform(0, 2 * np.pi)
        beyond = (X - 0.5) * np.cos(angle) + (Y - 0.5) * np.sin(angle) - rng.uniform(0.25, 0.55)
        image = blend(image, room, np.clip(beyond * 100, 0, 1))
    light = _direction(rng)
    for _ in range(rng.integers(2, 9)):
        centre = rng.uniform(0.1, 0.9, 2) * size
        radii = 8 * 5 ** rng.random() * np.exp(rng.normal(0, 0.35, 2))
        outline = np.zeros(room.shape[:2], np.float32)
        box = cv2.boxPoints((centre.tolist(), (2 * radii).tolist(), rng.uniform(0, 90)))
        cv2.fillPoly(outline, [box.astype(np.int32)], (1,))
        shadow = np.roll(soften(outline, 4), (-12 * light[1::-1]).astype(int), (0, 1))
        image = image * (1 - shadow * rng.uniform(0.1, 0.5))[..., None]
        if rng.random() < 0.5:
            image = blend(image, things, outline)
        else:
            _put_ball(image, centre, radii, rng.uniform(0.4, 1) * tint(rng, 0.5), light, 0.4)
    if rng.random() < 0.5:
        fingers = np.zeros(room.shape[:2], np.float32)
        middle = rng.uniform(0.35, 0.65)
        opening = rng.uniform(0.03, 0.25)
        tip = rng.uniform(0.45, 0.8)
        knuckle = rng.uniform(0.05, 0.2)
        for side in (-1, 1):
            across = middle + side * (opening + np.array([0, 0.03, knuckle, 0.25, 0.04, 0.02]))
            down = np.array([tip, tip, (tip + 1) / 2, 1, 1, (tip + 1) / 2])
            cv2.fillPoly(fingers, [(np.column_stack([across, down]) * size).astype("i4")], (1,))
        image = blend(image, things[::-1].copy() * rng.uniform(0.05, 0.4), fingers)
    return cv2.GaussianBlur(image.astype(np.float32), (3, 3), rng.uniform(0.3, 1))
