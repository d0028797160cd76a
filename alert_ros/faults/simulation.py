"""All the faults, and putting them on a frame."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np
from numpy.random import Generator

from alert_ros.core.types import Array
from alert_ros.faults import lens, sensor, weather
from alert_ros.faults.drawing import Damaged, X, blend, is_grey, part_of_frame, to_bytes, to_grey

Fault = Callable[[Array, float, Generator], Damaged]
# How often each is drawn. They combine in this order, in which the light meets them.
_ODDS: dict[Fault, float] = {
    weather.shadow: 0.6,
    weather.fog: 2,
    weather.rain: 0.6,
    weather.snow: 1,
    weather.glare: 1,
    lens.droplets: 2.5,
    lens.condensation: 0.8,
    lens.frost: 1.2,
    lens.dirt: 1.2,
    lens.covering: 2,
    lens.defocus: 1.7,
    lens.motion_blur: 1.7,
    sensor.underexposure: 1.5,
    sensor.overexposure: 1.7,
    sensor.low_contrast: 0.7,
    sensor.wrong_colour: 0.8,
    sensor.banding: 0.5,
    sensor.noise: 2.5,
    sensor.compression: 1.2,
    sensor.torn_frame: 0.7,
    sensor.wrong_layout: 0.3,
    sensor.dead_frame: 0.6,
}
FAULTS = {fault.__name__: fault for fault in _ODDS}
_CHANCES = np.array(list(_ODDS.values())) / sum(_ODDS.values())
# These can also strike just a part of the frame.
_LOCAL_CHANCES = {
    "covering": 0.45,
    "droplets": 0.25,
    "overexposure": 0.12,
    "defocus": 0.1,
    "dirt": 0.08,
}


def simulate(
    bgr: Array, severities: Mapping[str, float], rng: Generator, where: Array | None = None
) -> tuple[Array, dict[str, Array]]:
    """The 8-bit frame with each named fault at its severity, and a field of each one's strength.

    `where` is a field that confines the faults. A mono frame stays mono.
    """
    image = clean = bgr.astype(np.float32) / 255
    strengths = {}
    for kind, fault in FAULTS.items():
        if kind in severities:
            image, strength = fault(image, float(severities[kind]), rng)
            image = image.astype(np.float32, copy=False)
            strengths[kind] = strength * (np.ones_like(X) if where is None else where)
    damaged = to_bytes(image if where is None else blend(clean, np.clip(image, 0, 1), where))
    return to_grey(damaged) if is_grey(bgr) else damaged, strengths


def apply_faults(bgr: Array, severities: Mapping[str, float], rng: Generator) -> Array:
    return simulate(bgr, severities, rng)[0]


def random_damage(bgr: Array, rng: Generator) -> tuple[Array, dict[str, Array]]:
    """As `simulate`: one fault at a random severity, at times two, or a bad one in one part."""
    if rng.random() < 0.15:
        kind = str(rng.choice(list(_LOCAL_CHANCES), p=list(_LOCAL_CHANCES.values())))
        severity = 1.0 if kind == "covering" else rng.uniform(0.5, 1)
        return simulate(bgr, {kind: severity}, rng, part_of_frame(rng))
    kinds = rng.choice(list(FAULTS), 2 if rng.random() < 0.2 else 1, replace=False, p=_CHANCES)
    return simulate(bgr, {str(kind): rng.random() / (1 + i) for i, kind in enumerate(kinds)}, rng)
