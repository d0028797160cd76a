"""All the faults, and putting them on a frame."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np
from numpy.random import Generator

from alert_ros.core.types import Array
from alert_ros.faults import lens, link, sensor, weather
from alert_ros.faults.drawing import Damaged, X, blend, is_grey, part_of_frame, to_bytes, to_grey
from alert_ros.model.damage import FAULTS

_FUNCTIONS: dict[str, Callable[[Array, float, Generator], Damaged]] = {
    **vars(weather),
    **vars(lens),
    **vars(sensor),
    **vars(link),
}
_NAMES = [fault.name for fault in FAULTS]
_ODDS = np.array([fault.odds for fault in FAULTS])
_LOCAL_ODDS = np.array([fault.local_odds for fault in FAULTS])


def simulate(
    bgr: Array, severities: Mapping[str, float], rng: Generator, where: Array | None = None
) -> tuple[Array, dict[str, Array]]:
    """The 8-bit frame with each named fault at its severity, and a field of each one's strength.

    `where` is a field that confines the faults. A mono frame stays mono.
    """
    image = clean = bgr.astype(np.float32) / 255
    strengths = {}
    for name in _NAMES:
        if name in severities:
            image, strength = _FUNCTIONS[name](image, float(severities[name]), rng)
            image = image.astype(np.float32, copy=False)
            strengths[name] = strength * (np.ones_like(X) if where is None else where)
    damaged = to_bytes(image if where is None else blend(clean, np.clip(image, 0, 1), where))
    return to_grey(damaged) if is_grey(bgr) else damaged, strengths


def apply_faults(bgr: Array, severities: Mapping[str, float], rng: Generator) -> Array:
    return simulate(bgr, severities, rng)[0]


def random_damage(bgr: Array, rng: Generator) -> tuple[Array, dict[str, Array]]:
    """As `simulate`: one fault at a random severity, at times two, or a bad one in one part."""
    if rng.random() < 0.15:
        name = str(rng.choice(_NAMES, p=_LOCAL_ODDS / _LOCAL_ODDS.sum()))
        severity = 1.0 if name == "covering" else rng.uniform(0.5, 1)
        return simulate(bgr, {name: severity}, rng, part_of_frame(rng))
    count = 2 if rng.random() < 0.2 else 1
    names = rng.choice(_NAMES, count, replace=False, p=_ODDS / _ODDS.sum())
    return simulate(bgr, {str(name): rng.random() / (1 + i) for i, name in enumerate(names)}, rng)
