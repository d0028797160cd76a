"""The one table of damage: for the simulation, the network, the causes and the acceptance test."""

from __future__ import annotations

from typing import NamedTuple


class Kind(NamedTuple):
    """The network has an output for each."""

    name: str
    #: What users are told; empty for what is never the reason to drop a frame.
    cause: str


class Fault(NamedTuple):
    #: That of the function in `alert_ros.faults` which simulates it.
    name: str
    #: None for what belongs to the scene.
    kind: Kind | None
    #: How often it is drawn for the whole frame, and for just a part of it.
    odds: float
    local_odds: float
    #: The share of the labels that it costs at each of HARM_STRENGTHS; see models/README.md.
    harm: tuple[float, ...]


HARM_STRENGTHS = (0.2, 0.4, 0.6, 0.8, 1.0)

DARK = Kind("dark", "dark")
OVEREXPOSED = Kind("overexposed", "overexposed")
GLARE = Kind("glare", "glare")
BLUR = Kind("blur", "blurred")
COMPRESSION = Kind("compression", "blurred")
NOISE = Kind("noise", "noisy")
PRECIPITATION = Kind("precipitation", "rain_or_snow")
FOG = Kind("fog", "foggy")
COVER = Kind("cover", "blocked")
WATER = Kind("water", "blocked")
GARBLED = Kind("garbled", "garbled")
COLOUR = Kind("colour", "")

#: Faults combine in this order, in which the light meets them.
FAULTS = (
    Fault("shadow", None, 0.6, 0, (0, 0, 0, 0, 0)),
    Fault("fog", FOG, 2.2, 0, (0.09, 0.2, 0.35, 0.52, 0.75)),
    Fault("smoke", FOG, 1.9, 0, (0.14, 0.33, 0.51, 0.6, 0.91)),
    Fault("rain", PRECIPITATION, 0.6, 0, (0.25, 0.33, 0.42, 0.5, 0.5)),
    Fault("snow", PRECIPITATION, 1, 0, (0.11, 0.16, 0.2, 0.32, 0.32)),
    Fault("glare", GLARE, 1, 0, (0.08, 0.18, 0.29, 0.47, 0.95)),
    Fault("droplets", WATER, 2.5, 0.25, (0.41, 0.63, 0.74, 0.86, 0.92)),
    Fault("raindrops", WATER, 0.9, 0, (0.24, 0.35, 0.43, 0.54, 0.56)),
    Fault("condensation", BLUR, 0.8, 0, (0.28, 0.49, 0.64, 0.68, 0.74)),
    Fault("frost", COVER, 1.1, 0, (0.32, 0.45, 0.59, 0.67, 0.77)),
    Fault("dirt", COVER, 1.1, 0.08, (0.42, 0.66, 0.69, 0.69, 0.79)),
    Fault("mud", COVER, 1, 0, (0.51, 0.67, 0.8, 0.88, 0.99)),
    Fault("covering", COVER, 1.8, 0.45, (0.46, 0.52, 0.61, 0.81, 0.99)),
    Fault("defocus", BLUR, 1.7, 0.1, (0.0, 0.04, 0.19, 0.5, 0.87)),
    Fault("motion_blur", BLUR, 1.7, 0, (0.03, 0.14, 0.24, 0.59, 0.83)),
    Fault("underexposure", DARK, 1.5, 0, (0.03, 0.13, 0.36, 0.7, 1.0)),
    Fault("overexposure", OVEREXPOSED, 1.7, 0.12, (0.06, 0.09, 0.15, 0.22, 0.81)),
    Fault("low_contrast", FOG, 0.7, 0, (0.02, 0.08, 0.2, 0.45, 0.75)),
    Fault("wrong_colour", COLOUR, 0.8, 0, (0.01, 0.02, 0.03, 0.09, 0.09)),
    Fault("banding", GARBLED, 0.5, 0, (0.28, 0.45, 0.52, 0.66, 0.87)),
    Fault("noise", NOISE, 2.5, 0, (0.05, 0.17, 0.42, 0.68, 0.85)),
    Fault("dead_frame", COVER, 0.8, 0, (0.98, 0.98, 0.98, 0.98, 0.98)),
    Fault("compression", COMPRESSION, 1.2, 0, (0.05, 0.13, 0.44, 0.69, 0.77)),
    Fault("torn_frame", GARBLED, 0.8, 0, (0.42, 0.57, 0.71, 0.81, 0.94)),
    Fault("wrong_layout", GARBLED, 0.3, 0, (0.26, 0.26, 0.26, 0.92, 0.96)),
    Fault("decoder_loss", GARBLED, 0.8, 0, (0.53, 0.7, 0.7, 0.84, 0.97)),
    Fault("no_signal", GARBLED, 0.25, 0, (1.0, 1.0, 1.0, 1.0, 1.0)),
)
KINDS = tuple(dict.fromkeys(fault.kind for fault in FAULTS if fault.kind))
#: These are also the attributes that `search` finds.
CAUSES = tuple(dict.fromkeys(kind.cause for kind in KINDS if kind.cause))
