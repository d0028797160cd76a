"""What every kind of image payload has in common, and the small copy that scoring looks at."""

from __future__ import annotations

import zlib
from abc import ABC, abstractmethod
from dataclasses import dataclass

import cv2
import numpy as np

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.images.levels import Levels, find_levels

MAX_PIXELS = 64_000_000
THUMBNAIL_SIZE = (320, 240)
_CARLA_CLASSES = 64  # at most; a brighter red is a colour
#: A JPEG is decoded at no less than this many times that size; the second keeps its noise.
DETAIL, FINE_DETAIL = 1.1, 2.0
# OpenCV names a Bayer pattern by its second row and column; ROS by its top-left cell.
BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
_TO_BGR = {
    "mono": cv2.COLOR_GRAY2BGR,
    "rgb": cv2.COLOR_RGB2BGR,
    "rgba": cv2.COLOR_RGBA2BGR,
    "bgra": cv2.COLOR_BGRA2BGR,
}


class Picture(ABC):
    """An image in whatever form it came. Its methods raise FrameError if it cannot be decoded."""

    #: Whether decoding it costs more than scoring it.
    is_packed = False

    @abstractmethod
    def samples(self, *, detail: float = 0) -> tuple[Array, str]:
        """The 8- or 16-bit samples and their order: mono, bgr, rgb, bgra, rgba or a Bayer pattern.

        With `detail`, a decoder may save time by giving only that many times a thumbnail's size.
        """

    @property
    def claims_16_bits(self) -> bool:
        """Whether its message says so; known without decoding."""
        return False

    def as_infrared(self) -> Picture:
        """Itself, but with 16UC1 read as mono16 and not as depth."""
        return self

    def levels(self, pixels: Array, order: str) -> Levels:
        """Of its own 16-bit samples."""
        return find_levels(pixels, order == "mono", is_coarse=False)

    def bgr(self, bit_depth: int = 0) -> Array:
        """The whole image, 8-bit BGR. Without `bit_depth`, the range of 16-bit samples is found."""
        return _to_bgr(*self._develop(0, bit_depth))

    def thumbnail(self, bit_depth: int = 0, detail: float = DETAIL) -> Array:
        """The image at 320x240, 8-bit BGR. Channels are reordered after shrinking."""
        pixels, order = self._develop(detail, bit_depth)
        return _to_bgr(cv2.resize(pixels, THUMBNAIL_SIZE), order)

    def class_ids(self) -> Array:
        """The image as a mask."""
        return plain_ids(self.mask_pixels())

    def mask_pixels(self) -> Array:
        """Its values as they are: one for each pixel, or RGB, or RGBA."""
        pixels, order = self.samples()
        if order == "mono":
            return pixels.reshape(pixels.shape[:2])
        if order in BAYER or pixels.dtype.itemsize > 1:
            raise FrameError(
                "bad_mask", "a camera's image; a mask holds class ids or 8-bit colours"
            )
        return pixels[..., [order.index(channel) for channel in "rgba"[: len(order)]]]

    def _develop(self, detail: float, bit_depth: int) -> tuple[Array, str]:
        """To 8 bits, and demosaiced: the steps that would give another result after shrinking."""
        pixels, order = self.samples(detail=detail)
        if pixels.dtype.itemsize == 2:
            pixels = (Levels(bit_depth) if bit_depth else self.levels(pixels, order)).to_8_bits(
                pixels
            )
        if order in BAYER:
            if min(pixels.shape[:2]) < 2:
                raise FrameError("bad_layout", "a Bayer image needs at least 2x2 pixels")
            return cv2.cvtColor(pixels, BAYER[order]), "bgr"
        return pixels, order


@dataclass
class Pixels(Picture):
    """An OpenCV image: grey, BGR or BGRA, of 8 or 16 bits."""

    array: Array

    def samples(self, *, detail: float = 0) -> tuple[Array, str]:
        array = self.array
        if not isinstance(array, np.ndarray) or array.dtype.char not in "BH":
            found = getattr(array, "dtype", type(array).__name__)
            raise FrameError(
                "bad_encoding", f"an image must be a uint8 or uint16 array, not {found}"
            )
        channels = {2: 1, 3: array.shape[-1]}.get(array.ndim) if array.ndim else None
        if channels not in (1, 3, 4):
            raise FrameError("bad_layout", f"an array of shape {array.shape} is not an image")
        check_size(array.shape[1], array.shape[0])
        return array, {1: "mono", 3: "bgr", 4: "bgra"}[channels]


@dataclass
class Unreadable(Picture):
    """Stands in for a frame whose message or file could not even be opened."""

    error: FrameError

    def samples(self, *, detail: float = 0) -> tuple[Array, str]:
        raise self.error


def plain_ids(mask_pixels: Array) -> Array:
    """Gazebo repeats the id in each channel, and CARLA keeps it in the red one."""
    if mask_pixels.ndim == 2:
        return mask_pixels
    red = mask_pixels[..., :1]
    others = mask_pixels[..., 1:3]
    if (others == red).all() or (red.max() < _CARLA_CLASSES and not others.any()):
        return red[..., 0].astype(np.int32)
    raise FrameError("bad_mask", "a colour image; give its --label-map, or save class ids")


def checksum(thumbnail: Array) -> int:
    """64 bits that tell whether two frames have the same pixels."""
    return zlib.crc32(thumbnail[::8].tobytes()) << 32 | zlib.crc32(thumbnail[4::8].tobytes())


def check_size(width: int, height: int) -> None:
    if width == 0 or height == 0:
        raise FrameError("empty", f"the image is empty ({width}x{height})")
    if width * height > MAX_PIXELS:
        raise FrameError("too_large", f"{width}x{height} is over the limit of 64 megapixels")


def _to_bgr(pixels: Array, order: str) -> Array:
    return pixels if order == "bgr" else cv2.cvtColor(pixels, _TO_BGR[order])
