"""True masks that are pictures. A file and a message of the same pixels give the same class ids."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.images.picture import Picture, plain_ids
from alert_ros.sources.labels.label_map import LabelMap
from alert_ros.sources.labels.truth import Numbering, Truth

#: A pixel's value: one number, or red, green and blue, and maybe alpha.
Value = tuple[int, ...]
#: What one mask's values mean, as names in lower case.
Legend = dict[Value, str]


@dataclass
class PaintedMask(Truth):
    """It holds class ids, or the colours of a label map."""

    picture: Picture
    labels: LabelMap | None = None

    def class_ids(self, width: int, height: int) -> Array:
        pixels = self.picture.mask_pixels()
        if pixels.ndim == 2 or not self.labels or not self.labels.colours:
            return plain_ids(pixels)
        rgb = pixels[..., :3]
        colours = self.labels.colours
        try:
            return _translated(rgb, colours, colours.__getitem__, str(self.labels.path))
        except FrameError:
            if (rgb == rgb[..., :1]).all():
                return plain_ids(rgb)
            raise


@dataclass
class MaskWithLegend(Truth):
    """Its values are its own, and only their names hold for other masks too."""

    picture: Picture
    legend: Legend
    numbering: Numbering

    def class_ids(self, width: int, height: int) -> Array:
        pixels = self.picture.mask_pixels()
        if len(next(iter(self.legend))) == 1:
            pixels = plain_ids(pixels)[..., None]
        elif pixels.ndim == 2:
            raise FrameError("bad_mask", "it is grey, but its list of classes gives colours")
        elif pixels.shape[2] == 3:
            pixels = np.dstack([pixels, np.full_like(pixels[..., 0], 255)])

        def id_of(value: Value) -> int:
            return self.numbering.id_of(self.legend[value])

        return _translated(pixels, self.legend, id_of, "its list of classes")


def _translated(
    pixels: Array, known: Collection[Value], id_of: Callable[[Value], int], origin: str
) -> Array:
    """`id_of` is asked only for the values that occur."""
    values = sorted(known)
    codes = _codes(pixels)
    known_codes = _codes(np.array(values))
    places = np.searchsorted(known_codes, codes).clip(max=len(values) - 1)
    unknown = known_codes[places] != codes
    if unknown.any():
        what = "colour" if pixels.shape[-1] > 1 else "value"
        shown = " ".join(map(str, pixels[unknown][0]))
        raise FrameError("bad_mask", f"its {what} {shown} is not in {origin}")
    occurs = np.bincount(places.ravel(), minlength=len(values))
    return np.array([id_of(v) if n else 0 for v, n in zip(values, occurs)], np.int32)[places]


def _codes(values: Array) -> Array:
    """One number for each, in the same order."""
    codes = values[..., 0].astype(np.int64)
    for channel in range(1, values.shape[-1]):
        codes = codes << 8 | values[..., channel]
    return codes
