"""Random fields, and blending with them. A field is a 120x160 array laid over the whole frame."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from alert_ros.core.types import Array

FIELD_SIZE = (160, 120)
#: Where each point of a field lies, in shares of the frame's width and height.
X, Y = np.meshgrid(*((np.arange(side, dtype=np.float32) + 0.5) / side for side in FIELD_SIZE))
#: An image, and the strength of the fault in it.
Damaged = tuple[Array, Array | float]


def unit(image: Array) -> float:
    """Pixels of this image for each pixel of a 320x240 one."""
    return float(np.sqrt(image.shape[0] * image.shape[1] / (320 * 240)))


def stretch(small: Array, like: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    return cv2.resize(np.asarray(small, np.float32), like.shape[1::-1], interpolation=interpolation)


def as_field(image: Array) -> Array:
    return cv2.resize(image, FIELD_SIZE, interpolation=cv2.INTER_AREA)


def clouds(rng: Generator, blobs: int, octaves: int = 3, roughness: float = 0.5) -> Array:
    """A smooth field with unit spread, about that many blobs across."""
    field = np.zeros_like(X)
    for octave in range(octaves):
        side = min(blobs * 2**octave, FIELD_SIZE[0])
        layer = rng.standard_normal((side, side), np.float32)
        field += stretch(layer, field, cv2.INTER_CUBIC) * roughness**octave
    mean, spread = (float(each[0, 0]) for each in cv2.meanStdDev(field))
    return (field - mean) / spread


def slope(rng: Generator) -> Array:
    """A field that rises in a random direction."""
    angle = rng.uniform(0, 2 * np.pi)
    return (4 * X - 2) * float(np.cos(angle)) + (3 * Y - 1.5) * float(np.sin(angle))


def patches(field: Array, share: float, softness: float) -> Array:
    """An opacity that covers the highest `share` of a field."""
    values = np.sort(field[::4, ::4], axis=None)
    edge = float(values[int((1 - share) * (len(values) - 1))])
    return np.clip((field - edge) / softness + 0.5, 0, 1)


def part_of_frame(rng: Generator) -> Array:
    """The opacity of a box or a side, over a seventh to over half of the frame."""
    if rng.random() < 0.25:
        return patches(slope(rng), rng.uniform(0.15, 0.5), rng.choice([0.01, 0.3]))
    width, height = rng.uniform(0.38, 0.7, 2)
    if rng.random() < 0.4:
        width, height = rng.permutation([1.0, rng.uniform(0.25, 0.6)])
    left, top = (np.clip(rng.uniform(-1, 2), 0, 1) * (1 - side) for side in (width, height))
    return ((left <= X) & (left + width > X) & (top <= Y) & (top + height > Y)).astype(np.float32)


def paint(field: Array, colour: Array | float) -> Array:
    """A colour image: the colour, as bright as the field."""
    return cv2.merge([field * float(level) for level in np.broadcast_to(colour, 3)])


def scaled(image: Array, gains: Array) -> Array:
    """Each channel times its gain."""
    return cv2.transform(image, np.diag(gains))


def blend(image: Array, layer: Array | float, opacity: Array) -> Array:
    """`layer` is a colour, or a colour image of any size."""
    layer = np.asarray(layer) if np.ndim(layer) == 3 else paint(np.ones((2, 2), "f4"), layer)
    share = stretch(opacity, image)
    return cv2.blendLinear(stretch(layer, image), image, share, 1 - share)


def tint(rng: Generator, spread: float) -> Array:
    return np.exp(rng.normal(0, spread, 3)).astype(np.float32)


def soften(image: Array, sigma: float) -> Array:
    """Nearly a Gaussian blur, at the same cost for any width. `sigma` is in pixels at 320x240."""
    width = 2 * int(sigma * unit(image) * 1.2) + 3
    return cv2.blur(cv2.blur(image, (width, width)), (width, width))


def grain(image: Array, rng: Generator) -> Array:
    """Unit noise, coloured or grey, with grains of one pixel or of a few."""
    size = max(1.0, unit(image) * rng.choice([0.3, 0.5, 1.0, 1.0, 1.5]))
    height, width = (max(1, int(side / size)) for side in image.shape[:2])
    # One tile, repeated: random numbers for a whole frame would cost more than the rest together.
    tile = rng.standard_normal((109, 131, 3 if rng.random() < 0.75 else 1), np.float32)
    tiles = np.tile(tile, (height // 109 + 1, width // 131 + 1, 3 // tile.shape[2]))
    return stretch(tiles[:height, :width], image, cv2.INTER_NEAREST)


def to_bytes(image: Array) -> Array:
    return cv2.convertScaleAbs(np.maximum(image, 0), alpha=255)


def as_jpeg(bgr: Array, quality: int) -> Array:
    _, jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def is_grey(bgr: Array) -> bool:
    sample = bgr[::4, ::4]
    return bool((sample == sample[..., :1]).all())


def to_grey(bgr: Array) -> Array:
    return cv2.cvtColor(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
