"""Simulated camera faults.

Each takes a float32 BGR image in [0, 1], a severity in [0, 1] and a random generator. Lengths are
shares of the frame, so that a fault looks alike at any resolution.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

import cv2
import numpy as np
from numpy.random import Generator

from alert_ros.arrays import Array

Fault = Callable[[Array, float, Generator], Array]


def _unit(image: Array) -> float:
    """Pixels of this image for each pixel of a 320x240 one."""
    return float(np.sqrt(image.shape[0] * image.shape[1] / (320 * 240)))


def _stretch(small: Array, image: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    size = (image.shape[1], image.shape[0])
    return cv2.resize(small.astype(np.float32), size, interpolation=interpolation)


def _clouds(rng: Generator, cells: int) -> Array:
    """A smooth 120x160 random field, about `cells` blobs across, with unit spread."""
    field = np.zeros((120, 160), np.float32)
    for octave in (1, 2, 4):
        layer = rng.standard_normal((cells * octave, cells * octave))
        field += _stretch(layer, field, cv2.INTER_CUBIC) / octave
    return (field - field.mean()) / field.std()


def _patches(field: Array, share: float, softness: float) -> Array:
    """An opacity map that covers the highest `share` of a field."""
    return np.clip((field - np.quantile(field[::4, ::4], 1 - share)) / softness + 0.5, 0, 1)


def _slope(rng: Generator) -> Array:
    angle = rng.uniform(0, 2 * np.pi)
    y, x = np.ogrid[-1.5:1.5:120j, -2:2:160j]
    return x * np.cos(angle) + y * np.sin(angle)


def _blend(image: Array, layer: Array | float, opacity: Array) -> Array:
    return image + (np.asarray(layer, np.float32) - image) * _stretch(opacity, image)[..., None]


def _tint(rng: Generator, spread: float) -> Array:
    return np.exp(rng.normal(0, spread, 3)).astype(np.float32)


def _soften(image: Array, sigma: float) -> Array:
    width = 2 * int(sigma * _unit(image) * 1.2) + 3
    return cv2.blur(cv2.blur(image, (width, width)), (width, width))


def _grain(image: Array, rng: Generator) -> Array:
    """Unit noise, coloured or grey, with grains of one pixel or of a few."""
    size = max(1.0, _unit(image) * rng.choice([0.3, 0.5, 1.0, 1.0, 1.5]))
    shape = (max(1, int(image.shape[0] / size)), max(1, int(image.shape[1] / size)))
    grain = rng.standard_normal((*shape, 3 if rng.random() < 0.75 else 1), np.float32)
    return np.atleast_3d(_stretch(grain, image, cv2.INTER_NEAREST))


def underexposure(image: Array, severity: float, rng: Generator) -> Array:
    gain = 0.65 * 0.03**severity
    black_level = rng.uniform(0, 0.015)
    return image * gain + black_level + _grain(image, rng) * rng.uniform(0, 0.012)


def overexposure(image: Array, severity: float, rng: Generator) -> Array:
    return image * (1.3 * 7**severity) + rng.uniform(0, 0.7) * severity


def glare(image: Array, severity: float, rng: Generator) -> Array:
    y, x = np.ogrid[0:0.75:120j, 0:1:160j]
    x, y = x - rng.uniform(0.05, 0.95), y - rng.uniform(0, 0.5)
    rays = 1 + 0.15 * np.cos(np.arctan2(y, x) * rng.integers(4, 12) + rng.uniform(0, 6))
    light = 1.6 / (1 + (np.hypot(x, y) / (0.06 + 0.4 * severity) / rays) ** 2)
    return _blend(image, 1.05 * _tint(rng, 0.05), np.minimum(light, 1))


def shadow(image: Array, severity: float, rng: Generator) -> Array:
    field = _clouds(rng, int(rng.integers(2, 7))) + _slope(rng) * rng.uniform(0, 4)
    shade = _patches(field, rng.uniform(0.25, 0.7), 0.1)
    return _blend(image * (1 + 0.6 * severity * rng.random()), 0.0, shade * (0.4 + 0.55 * severity))


def _convolve(image: Array, kernel: Array) -> Array:
    return cv2.filter2D(image, -1, (kernel / kernel.sum()).astype(np.float32))


def motion_blur(image: Array, severity: float, rng: Generator) -> Array:
    length = 3 * 16**severity * _unit(image)
    if rng.random() < 0.5:  # a turn or a bump, which smears along the rows or the columns
        angle = np.full(256, rng.choice([0, 0, np.pi / 2]))
    else:
        angle = rng.uniform(0, np.pi) + np.linspace(0, rng.normal(0, 0.8), 256)
    path = np.cumsum([np.sin(angle), np.cos(angle)], axis=1) * length / 256
    centred = np.rint(path - path.mean(axis=1, keepdims=True)).astype(int)
    reach = int(np.abs(centred).max())
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1))
    np.add.at(kernel, (centred[0] + reach, centred[1] + reach), 1)
    return _convolve(image, kernel)


def defocus(image: Array, severity: float, rng: Generator) -> Array:
    radius = 14**severity * _unit(image)
    offsets = np.arange(-int(radius) - 1, int(radius) + 2)
    return _convolve(image, np.clip(radius + 0.5 - np.hypot(*np.meshgrid(offsets, offsets)), 0, 1))


def noise(image: Array, severity: float, rng: Generator) -> Array:
    photon_share = rng.random()
    spread = np.sqrt(1 - photon_share + 2 * photon_share * np.maximum(image, 0))
    return image + _grain(image, rng) * spread * (0.02 * 16**severity)


def fog(image: Array, severity: float, rng: Generator) -> Array:
    depth = 1 + np.linspace(1, -1, 120)[:, None] * rng.uniform(0, 0.5)
    depth = depth * np.exp(_clouds(rng, int(rng.integers(2, 5))) * rng.uniform(0, 0.3))
    air = rng.uniform(0.35, 0.9) * _tint(rng, 0.02)
    if rng.random() < 0.5:  # banks of fog are lit unevenly
        air = air * (1 + _stretch(_clouds(rng, 3), image)[..., None] * rng.uniform(0.05, 0.25))
    return _blend(image, air, 1 - np.exp(-depth * (0.3 + 2.2 * severity)))


def rain(image: Array, severity: float, rng: Generator) -> Array:
    streaks = np.zeros((240, 320), np.uint8)
    starts = rng.uniform((-20, -20), (340, 240), (int(60 + 900 * severity), 2))
    fall = np.array([rng.normal(0, 0.4), 1]) * rng.uniform(2, 22)
    lines = np.stack([starts, starts + fall * rng.uniform(0.4, 1, (len(starts), 1))], axis=1)
    cv2.polylines(streaks, list(lines.astype(np.int32)), False, (255,), int(rng.integers(1, 3)))
    wet = image * (1 - 0.3 * severity) + 0.3 * severity * rng.uniform(0.3, 0.9)
    return _blend(wet, 0.95, cv2.blur(streaks, (2, 2)) * (rng.uniform(0.4, 0.9) / 255))


def droplets(image: Array, severity: float, rng: Generator) -> Array:
    drops = _patches(_clouds(rng, int(rng.integers(5, 16))), 0.08 + 0.6 * severity, 0.3)
    shift = round(rng.uniform(4, 16) * _unit(image))
    return _blend(image, _soften(np.roll(image, shift, axis=0), rng.uniform(1, 4)) + 0.06, drops)


def condensation(image: Array, severity: float, rng: Generator) -> Array:
    misted = _soften(image, 1 + 6 * severity) * (1 - 0.4 * severity) + 0.3 * severity
    return _blend(image, misted, _patches(_clouds(rng, 2), 0.5 + 0.48 * severity, 1.0))


def dirt(image: Array, severity: float, rng: Generator) -> Array:
    field = _clouds(rng, int(rng.integers(4, 28)))
    mud = np.array([0.5, 0.75, 1.0]) * rng.uniform(0.05, 0.5) * _tint(rng, 0.1)
    spots = _patches(field, 0.04 + 0.55 * severity, rng.uniform(0.1, 0.8))
    return _blend(image, mud, spots * rng.uniform(0.75, 1))


def covering(image: Array, severity: float, rng: Generator) -> Array:
    field = _slope(rng) if rng.random() < 0.75 else -np.hypot(_slope(rng), _slope(rng))
    field = field + _clouds(rng, 2) * rng.choice([0, 0.2, 0.5])
    colour = rng.choice([0, 0.05, 0.15, 0.3, 0.5, 0.8]) * _tint(rng, rng.choice([0, 0.3]))
    surface = colour * (1 + _stretch(_clouds(rng, 2), image)[..., None] * rng.uniform(0, 0.12))
    cover = _patches(field, 0.15 + 0.85 * severity, rng.choice([0.01, 0.1, 0.4]))
    return _blend(image, surface + _grain(image, rng) * rng.uniform(0, 0.01), cover)


def compression(image: Array, severity: float, rng: Generator) -> Array:
    scale = min(1.0, rng.uniform(0.5, 1.5) / _unit(image))
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    small = cv2.resize(_to_bytes(image), size, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(40 * 0.08**severity)])
    return _stretch(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), image) / 255


def white_balance(image: Array, severity: float, rng: Generator) -> Array:
    cast = rng.standard_normal(3)
    cast = (cast - cast.mean()) / cast.std()
    return image * np.exp(cast * (0.08 + 0.5 * severity)).astype(np.float32)


def banding(image: Array, severity: float, rng: Generator) -> Array:
    """Flickering light or electrical interference, read out row by row."""
    rows = np.linspace(0, 2 * np.pi, image.shape[0])[:, None, None]
    wave = np.sin(rows * 3 * 30 ** rng.random() + rng.uniform(0, 6)).astype(np.float32)
    return image * (1 + wave * (0.1 + 0.7 * severity))


def torn_frame(image: Array, severity: float, rng: Generator) -> Array:
    """Lost packets: bands of the frame are smeared, shifted or blank."""
    torn, height = image.copy(), image.shape[0]
    for _ in range(1 + int(5 * severity)):
        top = int(rng.integers(height))
        band = torn[top : top + 1 + int(height * rng.uniform(0.05, 0.1 + 0.4 * severity))]
        shifted = np.roll(band, int(rng.integers(image.shape[1])), axis=1)
        band[:] = (band[0].copy(), shifted, (0, 0.53, 0), 0.5)[rng.integers(4)]
    return torn


FAULTS: dict[str, Fault] = {
    fault.__name__: fault
    for fault in (  # in the order that light meets them, which is the order they combine in
        shadow, fog, rain, glare, droplets, condensation, dirt, covering, defocus, motion_blur,
        underexposure, overexposure, white_balance, banding, noise, compression, torn_frame,
    )
}  # fmt: skip


def _to_bytes(image: Array) -> Array:
    return cv2.convertScaleAbs(np.maximum(image, 0), alpha=255)


def is_grey(bgr: Array) -> bool:
    sample = bgr[::4, ::4]
    return bool((sample == sample[..., :1]).all())


def to_grey(bgr: Array) -> Array:
    return cv2.cvtColor(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def apply_faults(bgr: Array, severities: Mapping[str, float], rng: Generator) -> Array:
    """The 8-bit frame with each named fault at its severity. A mono frame stays mono."""
    image = bgr.astype(np.float32) / 255
    for kind, fault in FAULTS.items():
        if kind in severities:
            image = fault(image, float(severities[kind]), rng).astype(np.float32, copy=False)
    damaged = _to_bytes(image)
    return to_grey(damaged) if is_grey(bgr) else damaged


def draw_faults(rng: Generator) -> dict[str, float]:
    """One fault at a random severity, or a quarter of the time two."""
    # Exposure, blur, noise, fog and covering are the commonest, and each is a cause to be named.
    common = ("underexposure", "overexposure", "defocus", "motion_blur", "noise", "fog", "covering")
    odds = np.array([2.0 if kind in common else 1.0 for kind in FAULTS])
    count = 2 if rng.random() < 0.25 else 1
    chosen = rng.choice(list(FAULTS), count, replace=False, p=odds / odds.sum())
    return {str(kind): rng.random() / (1 + index) for index, kind in enumerate(chosen)}
