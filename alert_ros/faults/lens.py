"""What lies on the lens, and what the lens does wrong."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from alert_ros.core.types import Array
from alert_ros.faults.drawing import (
    FIELD_SIZE,
    Damaged,
    X,
    Y,
    as_field,
    blend,
    clouds,
    grain,
    paint,
    patches,
    slope,
    soften,
    stretch,
    tint,
    to_grey,
    unit,
)


def _drop_surfaces(severity: float, rng: Generator) -> tuple[Array, Array, Array]:
    """Where the drops are, and each point's place in its drop, from -1 to 1 across and down."""
    width, height = FIELD_SIZE
    drops = np.zeros((height, width, 4), np.float32)  # the centre and radii of a point's drop
    usual, area = 2.5 * 4 ** rng.random(), 0.0
    while area < (0.04 + 0.6 * severity) * width * height:
        across = min(usual * rng.lognormal(0, 0.55), 38)
        down = across * (rng.uniform(2, 4) if rng.random() < 0.12 else rng.uniform(0.85, 1.45))
        centre = (rng.uniform(0, width), rng.uniform(0, height))
        outline = (centre, (2 * across, 2 * down), rng.normal(0, 12))
        cv2.ellipse(drops, outline, (*centre, across, down), cv2.FILLED)
        area += np.pi * across * down
    # No drop is round.
    x, y = (place + clouds(rng, 6, 1) * usual * 0.2 for place in (X * width, Y * height))
    centre_x, centre_y, radius_x, radius_y = cv2.split(cv2.remap(drops, x, y, cv2.INTER_NEAREST))
    wet = (radius_x > 0).astype(np.float32)
    return wet, wet * (x - centre_x) / (radius_x + 0.01), wet * (y - centre_y) / (radius_y + 0.01)


def droplets(image: Array, severity: float, rng: Generator) -> Damaged:
    """Each drop is a small lens, out of focus. It shows a wide view upside down, in a dark rim."""
    wet, across, down = _drop_surfaces(severity, rng)
    small, reach = as_field(image), rng.uniform(0.06, 0.6)
    centring = 0.8 * rng.random() ** 2
    x, y = (
        (place + (0.5 - place) * centring - bend * reach) * side
        for place, bend, side in zip((X, Y), (across, down), FIELD_SIZE)
    )
    seen = cv2.remap(cv2.blur(small, (5, 5)), x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    # A drop also sees the sky and the ground beyond the frame, and the sky is far brighter.
    sky = np.clip((down + across * rng.normal(0, 0.5) + rng.normal(0.1, 0.25)) * 2 + 0.5, 0.08, 1)
    daylight = np.percentile(small[::6, ::6], 92, axis=(0, 1)) * rng.uniform(0.8, 1.7)
    beyond = max(rng.uniform(-0.2, 0.85), 0)
    seen = seen * (1 - beyond) + paint(sky, daylight * beyond)
    rim = 1 - np.minimum(across**2 + down**2, 1) ** 2 * rng.uniform(0, 0.9)
    sigma = 0.5 * 6 ** rng.random()
    water, opacity = (cv2.GaussianBlur(v, (0, 0), sigma) for v in (seen * paint(rim * wet, 1), wet))
    behind = image
    if rng.random() < 0.3:  # a film of water between the drops
        behind = blend(image, soften(image, rng.uniform(1, 3)), patches(clouds(rng, 3), 0.5, 1))
    layer = water / paint(opacity + 1e-4, 1)
    return blend(behind, layer, opacity * rng.uniform(0.8, 1)), cv2.blur(wet, (15, 15))


def raindrops(image: Array, severity: float, rng: Generator) -> Damaged:
    """Many small drops on a windscreen, nearly in focus: bright below, and dark above."""
    drops = np.zeros((240, 320, 3), np.uint8)  # all of each drop, its bright part, its dark part
    usual = 1.5 * 3.5 ** rng.random()
    for _ in range(int((0.03 + 0.3 * severity) * 320 * 240 / (4 * usual**2))):
        x, y = rng.uniform((0, 0), (320, 240))
        radius = usual * rng.lognormal(0, 0.4)
        tall = radius * rng.uniform(0.9, 1.6)
        cv2.ellipse(drops, ((x, y), (2 * radius, 2 * tall), 0), (255, 0, 255), cv2.FILLED)
        lit = ((x, y + tall * rng.uniform(0.1, 0.4)), (1.6 * radius, 1.2 * tall), 0)
        cv2.ellipse(drops, lit, (255, int(rng.integers(90, 256)), 0), cv2.FILLED)
    soft = cv2.GaussianBlur(drops / np.float32(255), (0, 0), usual * rng.uniform(0.15, 0.5))
    wet, bright, dark = (stretch(plane, image) for plane in cv2.split(soft))
    seen = blend(image, soften(image, usual), wet)
    seen = blend(seen, 0.05, dark * rng.uniform(0.1, 0.7))
    sky = rng.uniform(0.6, 1) * tint(rng, 0.04)
    return blend(seen, sky, bright * rng.uniform(0.3, 0.9)), severity


def condensation(image: Array, severity: float, rng: Generator) -> Damaged:
    """Mist, or a film of grease."""
    milk = severity * rng.uniform(0, 0.6)
    misted = soften(image, 1 + 7 * severity) * (1 - milk) + milk * rng.uniform(0.4, 0.9)
    opacity = patches(clouds(rng, 2), 0.5 + 0.48 * severity, 1.0)
    return blend(image, misted, opacity), opacity * severity


def frost(image: Array, severity: float, rng: Generator) -> Damaged:
    """Ice, salt or dust: a fine pale texture, thicker in places."""
    veins = np.abs(clouds(rng, int(rng.integers(4, 20)), 4, 0.8))
    texture = np.exp(-veins * rng.uniform(0.5, 3) + clouds(rng, 3) * rng.uniform(0, 0.35))
    thickness = np.clip(severity * (1 + 0.25 * clouds(rng, 2)) + 0.15, 0, 1)
    colour = rng.uniform(0.55, 1) * np.array([1.08, 1, 0.92]) ** rng.uniform(-1.5, 3)
    ice = stretch(paint(np.sqrt(thickness) * (0.4 + 0.6 * texture), colour), image)
    crystals = 1 + to_grey(grain(image, rng)) * rng.uniform(0.02, 0.22)
    return blend(image, 0.0, thickness * rng.uniform(0.15, 0.95)) + ice * crystals * 0.85, thickness


def dirt(image: Array, severity: float, rng: Generator) -> Damaged:
    """Mud, from sharp specks on a windscreen to soft blots on the lens."""
    field = clouds(rng, int(3 * 12 ** rng.random()))
    mud = np.array([0.5, 0.75, 1.0]) ** rng.random() * rng.uniform(0.03, 0.55) * tint(rng, 0.1)
    spots = patches(field, 0.04 + 0.6 * severity, 0.1 * 14 ** rng.random()) * rng.uniform(0.75, 1)
    layer = paint(1 + clouds(rng, 6) * rng.uniform(0, 0.25), mud)
    return blend(image, layer, spots), cv2.blur(spots, (9, 9))


def mud(image: Array, severity: float, rng: Generator) -> Damaged:
    """A thick splash on the lens: dark, out of focus, and mottled where light seeps through."""
    field = (
        clouds(rng, int(rng.integers(2, 6)), 4, rng.uniform(0.35, 0.6)) + slope(rng) * rng.random()
    )
    share = 0.15 + 0.75 * severity
    opaque = cv2.GaussianBlur(patches(field, share, 0.05), (0, 0), rng.uniform(1, 4))
    core = cv2.GaussianBlur(patches(field, share * rng.uniform(0.3, 1), 0.6), (0, 0), 3)
    mottle = np.exp(clouds(rng, int(rng.integers(8, 24)), 2) * rng.uniform(0.1, 0.8))
    glow = np.minimum(mottle * (1 - core) * rng.uniform(0.05, 0.5), 0.8) + rng.uniform(0, 0.08)
    hue = np.array([1.25, 1, 0.7]) ** rng.uniform(-1.5, 1.2)
    behind = soften(image, rng.uniform(0.5, 3)) if rng.random() < 0.4 else image
    return blend(behind, paint(cv2.GaussianBlur(glow, (0, 0), 1.5), hue), opaque), opaque


def _surface(image: Array, rng: Generator) -> Array:
    """A hand, tape, cloth or cap. It is too near to be sharp, and light leaks in and through."""
    colour = rng.choice([0, 0.03, 0.08, 0.15, 0.3, 0.5, 0.8]) * tint(rng, rng.choice([0, 0.1, 0.4]))
    if rng.random() < 0.2:  # skin
        colour = np.array([0.55, 0.68, 1.0]) ** rng.uniform(0.7, 4) * rng.uniform(0.2, 0.9)
    if rng.random() < 0.3:
        return paint(np.ones_like(X), rng.random() * 0.7 * tint(rng, 0.1 * rng.integers(2)))
    light = np.exp(clouds(rng, 2, 2) * rng.uniform(0, 0.4) + slope(rng) * rng.uniform(0, 0.4))
    if rng.random() < 0.25:  # a weave, or folds
        light *= 1 + clouds(rng, int(rng.integers(6, 40)), 1) * rng.uniform(0, 0.08)
    leak = np.exp(np.minimum((slope(rng) - 2) * rng.uniform(1, 5), 0)) * rng.random() ** 3
    through = cv2.blur(as_field(image), (45, 45)) * rng.random() ** 3 * 0.6
    return paint(light, colour) + paint(leak, tint(rng, 0.15)) + through


def covering(image: Array, severity: float, rng: Generator) -> Damaged:
    field = slope(rng) if rng.random() < 0.75 else -np.hypot(slope(rng), slope(rng))
    field = field + clouds(rng, 2) * rng.choice([0, 0.2, 0.5])
    cover = patches(field, min(0.15 + severity, 1), rng.choice([0.01, 0.1, 0.4, 0.8]))
    cover = np.ones_like(cover) if severity > 0.85 else cover
    return blend(image, _surface(image, rng), cover), cover


def _convolve(image: Array, kernel: Array) -> Array:
    return cv2.filter2D(image, -1, (kernel / kernel.sum()).astype(np.float32))


def defocus(image: Array, severity: float, rng: Generator) -> Damaged:
    radius = 20**severity
    if radius > 3 and rng.random() < 0.6:
        return soften(image, radius / 2), severity
    radius *= unit(image)
    offsets = np.arange(-int(radius) - 1, int(radius) + 2)
    disc = np.clip(radius + 0.5 - np.hypot(*np.meshgrid(offsets, offsets)), 0, 1)
    return _convolve(image, disc), severity


def motion_blur(image: Array, severity: float, rng: Generator) -> Damaged:
    length = 3 * 16**severity * unit(image)
    if rng.random() < 0.2:
        return _forward_blur(image, severity, rng)
    if rng.random() < 0.5:  # a turn or a bump, which smears along the rows or the columns
        angle = np.full(256, rng.choice([0, 0, np.pi / 2]))
    else:
        angle = rng.uniform(0, np.pi) + np.linspace(0, rng.normal(0, 0.8), 256)
    path = np.cumsum([np.sin(angle), np.cos(angle)], axis=1) * length / 256
    centred = np.rint(path - path.mean(axis=1, keepdims=True)).astype(int)
    reach = int(np.abs(centred).max())
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1))
    np.add.at(kernel, (centred[0] + reach, centred[1] + reach), 1)
    return _convolve(image, kernel), severity


def _forward_blur(image: Array, severity: float, rng: Generator) -> Damaged:
    """Driving fast or rolling: the smear grows with the distance from the centre."""
    size, growth = image.shape[1::-1], 0.025 * 16**severity
    roll = rng.choice([0, 0, 60])
    for share in (1 / 2, 1 / 4, 1 / 8, 1 / 16):  # each pass doubles the copies that are averaged
        step = growth * share
        move = cv2.getRotationMatrix2D(
            (size[0] / 2, size[1] / 2), step * roll, 1 + step * (not roll)
        )
        moved = cv2.warpAffine(image, move, size, borderMode=cv2.BORDER_REFLECT)
        image = cv2.addWeighted(image, 0.5, moved, 0.5, 0)
    length = growth * np.hypot(320 * (X - 0.5), 240 * (Y - 0.5))
    return image, np.clip(np.log(length / 3 + 1e-3) / np.log(16), 0, 1)
