"""What a sound camera makes of a scene. None of it is damage, and none of it dilutes damage."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from scenes import HEIGHT, SIZE, WIDTH

from alert_ros.core.types import Array
from alert_ros.faults.drawing import (
    X,
    Y,
    as_jpeg,
    clouds,
    grain,
    paint,
    stretch,
    tint,
    to_bytes,
    to_grey,
)
from alert_ros.faults.labels import LABEL_SIZE

#: A picture with its labels.
Labelled = tuple[Array, Array]
_DOT_PATTERNS = 200


@cache
def _dots(seed: int) -> Array:
    """Drawn larger and then sampled, as a real frame is on its way to the network."""
    rng = np.random.default_rng(seed)
    width = int(rng.uniform(400, 900))
    shape = (int(width * rng.choice([0.56, 0.75])), width)
    radius = rng.uniform(0.7, 1.7)
    dots: Array = (rng.random(shape) < 0.004 * 9 ** rng.random() / radius).astype(np.float32)
    if rng.random() < 0.4:  # a lattice with gaps
        pitch = int(radius * rng.uniform(4, 8))
        dots[:] = 0
        dots[::pitch, ::pitch] = rng.random(dots[::pitch, ::pitch].shape) < rng.uniform(0.5, 1)
        turn = cv2.getRotationMatrix2D((width / 2, shape[0] / 2), rng.uniform(-45, 45), 1)
        dots = cv2.warpAffine(dots, turn, shape[::-1], borderMode=cv2.BORDER_WRAP)
    return cv2.resize(cv2.GaussianBlur(dots, (0, 0), radius) * 2 * np.pi * radius**2, SIZE)


def with_projector(bgr: Array, rng: Generator) -> Array:
    """As the infrared camera of a depth sensor sees it."""
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY) / np.float32(255)
    reach = stretch(np.exp(clouds(rng, 2) * rng.uniform(0, 0.6)), grey)
    dots = _dots(int(rng.integers(_DOT_PATTERNS))) * reach
    ambient = rng.uniform(0.25, 1)
    lit = grey * (ambient + dots * rng.uniform(0.4, 2)) + dots * rng.uniform(0, 0.4)
    return to_bytes(paint(lit * max(1, 0.13 / float(lit.mean())), 1))


def in_dim_light(bgr: Array, rng: Generator) -> Array:
    """Dark, yet usable. Half are grey, as from an infrared camera."""
    dim = cv2.convertScaleAbs(bgr, alpha=min(rng.uniform(20, 45) / float(bgr.mean()), 1))
    return to_grey(dim) if rng.random() < 0.5 else dim


def _outside_labelled_as_inside(labels: Array, inside: Array) -> Array:
    share = cv2.resize(inside, LABEL_SIZE, interpolation=cv2.INTER_AREA)[..., None]
    mean = (labels * share).sum(axis=(0, 1)) / share.sum()
    return labels * share + mean * (1 - share)


def _between_bars(bgr: Array, labels: Array, rng: Generator) -> Labelled:
    """On two opposite sides, or on all four. A bar on one side alone would be a cover."""
    down, across = rng.permutation([rng.uniform(0.03, 0.27), rng.uniform(0.03, 0.14)])
    sides = rng.choice(3, p=[0.55, 0.35, 0.1])
    widest = max(down, across)
    down, across = ((widest, 0), (0, widest), (down / 2, across / 2))[sides]
    level = rng.choice([0, 0, 0, 16, 114, 128, 255, int(rng.integers(256))])

    def padded(image: Array, border: int, colour: float = 0) -> Array:
        height, width = image.shape[:2]
        top, left = round(down * height), round(across * width)
        inner = cv2.resize(image, (width - 2 * left, height - 2 * top))
        return cv2.copyMakeBorder(inner, top, top, left, left, border, value=(colour,) * 3)

    inside = padded(np.ones((HEIGHT, WIDTH), np.float32), cv2.BORDER_CONSTANT)
    labels = _outside_labelled_as_inside(padded(labels, cv2.BORDER_REFLECT), inside)
    return padded(bgr, cv2.BORDER_CONSTANT, float(level)), labels


def _through_fisheye(bgr: Array, labels: Array, rng: Generator) -> Labelled:
    """A round image, whole or cut off by the sensor, in a dark lens barrel."""
    aspect = rng.choice([1, 4 / 3, 4 / 3, 1.6, 16 / 9])
    radius = rng.choice([rng.uniform(0.95, 1.05), rng.uniform(1, 0.9 * np.hypot(1, aspect))])
    u = (2 * X - 1 + rng.normal(0, 0.03)) * aspect / radius
    v = (2 * Y - 1 + rng.normal(0, 0.03)) / radius
    distance = np.hypot(u, v)
    bulge = rng.uniform(0, 0.45)
    bend = 1 - bulge + bulge * distance**2

    def bent(image: Array) -> Array:
        x, y = (
            stretch(0.5 + 0.5 * place * bend, image) * side - 0.5
            for place, side in zip((u, v), image.shape[1::-1])
        )
        return cv2.remap(image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)

    inside = np.clip((1 - stretch(distance, bgr)) * 6 * 12 ** rng.random(), 0, 1)
    barrel = np.zeros_like(bgr)
    if rng.random() < 0.6:  # it catches some of the light
        glow = np.exp((1 - np.maximum(distance, 1)) * rng.uniform(2, 10) + clouds(rng, 3) * 0.3)
        glow *= 1 + np.sin(distance * rng.uniform(20, 90)) * rng.uniform(0, 0.5)
        colour = np.array(cv2.mean(bgr)[:3]) / 255 * tint(rng, 0.2) * rng.uniform(0.05, 0.4)
        barrel = to_bytes(stretch(paint(glow.astype(np.float32), colour), bgr))
    picture = cv2.blendLinear(bent(bgr), barrel, inside, 1 - inside)
    return picture, _outside_labelled_as_inside(bent(labels), inside)


def _side_by_side(bgr: Array, labels: Array, rng: Generator) -> Labelled:
    """Both views of a stereo camera in one frame."""
    shift = int(rng.integers(1, 16))
    join = np.hstack if rng.random() < 0.8 else np.vstack
    pair = join([bgr[:, :-shift], bgr[:, shift:]])
    return cv2.resize(pair, SIZE), cv2.resize(join([labels, labels]), LABEL_SIZE)


def with_fixed_look(bgr: Array, labels: Array, rng: Generator) -> Labelled:
    """At times in bars, in a round image, or as a stereo pair."""
    draw = rng.random()
    if labels[..., -1].std() > 0.2:  # damage to a part is the hardest to tell from a border
        draw *= 0.6
    if draw < 0.07:
        return _between_bars(bgr, labels, rng)
    if draw < 0.15:
        return _through_fisheye(bgr, labels, rng)
    if draw < 0.17:
        return _side_by_side(bgr, labels, rng)
    return bgr, labels


def through_camera(bgr: Array, rng: Generator) -> Array:
    """What a sound camera does to any frame, damaged or not."""
    if rng.random() < 0.2:
        corners = 1 - ((X - 0.5) ** 2 + (Y - 0.5) ** 2) * rng.uniform(0.2, 1.1)
        bgr = cv2.multiply(bgr, stretch(paint(corners, 1), bgr), dtype=cv2.CV_8U)
    if rng.random() < 0.2:
        bgr = cv2.addWeighted(bgr, 1 + (sharp := rng.random()), cv2.blur(bgr, (3, 3)), -sharp, 0)
    if rng.random() < 0.3:
        bgr = cv2.add(bgr, to_grey(grain(bgr, rng)) * rng.uniform(0.5, 4), dtype=cv2.CV_8U)
    if rng.random() < 0.12:
        corner = (int(rng.integers(3, 200)), int(rng.choice([12, 20, 225, 235])))
        text, level = str(rng.integers(10**6, 10**18)), int(rng.choice([0, 255]))
        bgr = cv2.putText(bgr.copy(), text, corner, 0, rng.uniform(0.25, 0.45), (level,) * 3)
    if rng.random() < 0.25:
        width = int(rng.uniform(150, 300))
        bgr = cv2.resize(bgr, (width, width * 3 // 4), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.4:
        bgr = as_jpeg(bgr, int(rng.integers(55, 95)))
    return cv2.resize(bgr, SIZE)
