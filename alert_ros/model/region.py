"""The part of a frame that counts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from numbers import Real
from typing import TYPE_CHECKING, Any

from alert_ros.core.errors import AlertError

if TYPE_CHECKING:
    from alert_ros.core.types import Array

#: Left, top, right and bottom, as shares of the frame.
Region = tuple[float, ...]
WHOLE_FRAME: Region = (0.0, 0.0, 1.0, 1.0)
ALLOWED = "left, top, right and bottom from 0 to 1, at least 0.05 apart"


def checked_region(values: Any) -> Region:
    sides = list(values) if hasattr(values, "__iter__") else []
    if len(sides) == 4 and all(isinstance(s, Real) and not isinstance(s, bool) for s in sides):
        left, top, right, bottom = region = tuple(map(float, sides))
        if all(0 <= side <= 1 for side in region) and min(right - left, bottom - top) > 0.0499:
            return region
    raise AlertError(f"region must be {ALLOWED}, not {values!r}")


@lru_cache(maxsize=16)
def coverage(region: Region, size: Sequence[int]) -> Array:
    """The share of each cell of a grid, of that width and height, that lies in the region."""
    import numpy as np  # late: the command's --help loads this module

    across, down = (
        np.diff(np.clip(np.arange(cells + 1), start * cells, end * cells))
        for cells, start, end in zip(size, region[:2], region[2:])
    )
    shares = np.outer(down, across).astype(np.float32)
    shares.flags.writeable = False
    return shares


def crop(image: Array, region: Region) -> Array:
    height, width = image.shape[:2]
    left, top, right, bottom = (round(s * size) for s, size in zip(region, (width, height) * 2))
    return image[top:bottom, left:right]
