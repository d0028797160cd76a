"""The encodings of sensor_msgs/Image."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.images.picture import BAYER, Picture, check_size

_CHANNELS = {"mono": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4} | {f"bayer_{p}": 1 for p in BAYER}
# encoding: order, channels, bytes for each sample
_INTERLEAVED = {
    f"{name}{bits}": (name.removeprefix("bayer_"), channels, bits // 8)
    for name, channels in _CHANNELS.items()
    for bits in (8, 16)
} | {
    "8uc1": ("mono", 1, 1),
    "8uc3": ("bgr", 3, 1),
    "8uc4": ("bgra", 4, 1),
    "16uc3": ("bgr", 3, 2),
    "16uc4": ("bgra", 4, 2),
}
_PACKED_YUV = {
    "uyvy": cv2.COLOR_YUV2BGR_UYVY,
    "yuv422": cv2.COLOR_YUV2BGR_UYVY,
    "yuyv": cv2.COLOR_YUV2BGR_YUY2,
    "yuv422_yuy2": cv2.COLOR_YUV2BGR_YUY2,
}
_PLANAR_YUV = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
# BT.601 in video range, as OpenCV uses for the other YUV encodings; it has no code for nv24.
_YUV_GAINS = np.array([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])
_YUV_TO_BGR = np.column_stack([_YUV_GAINS, -_YUV_GAINS @ [16, 128, 128]])
_ID_TYPES = {"16uc1": "u2", "16sc1": "i2", "32sc1": "i4", "8sc1": "i1"}
DEPTH_ENCODINGS = ("16uc1", "32fc1", "64fc1")


def depth_error(encoding: str) -> FrameError:
    remedy = "use a colour or mono topic"
    if encoding.lower().startswith("16uc1") and "depth" not in encoding.lower():
        remedy += ", or set infrared if it is a picture"
    return FrameError("depth", f"'{encoding}' is depth, not a photo; {remedy}")


@dataclass
class RawImage(Picture):
    width: int
    height: int
    encoding: str
    step: int
    data: bytes | memoryview
    big_endian: bool = False

    def samples(self, *, detail: float = 0) -> tuple[Array, str]:
        check_size(self.width, self.height)
        encoding = self.encoding.lower()
        if encoding in _INTERLEAVED:
            order, channels, size = _INTERLEAVED[encoding]
            return self._plane(channels, f"u{size}"), order
        if encoding in _PACKED_YUV:
            self._check_even(self.width)
            return cv2.cvtColor(self._plane(2, "u1"), _PACKED_YUV[encoding]), "bgr"
        if encoding in _PLANAR_YUV:
            self._check_even(self.width, self.height)
            rows = self.height * 3 // 2
            planes = self._rows(rows, self.width, self._luma_step(rows))
            return cv2.cvtColor(planes, _PLANAR_YUV[encoding]), "bgr"
        if encoding == "nv24":
            step = self._luma_step(self.height * 3)
            luma = self._rows(self.height, self.width, step)
            chroma = self._rows(self.height, 2 * self.width, 2 * step, start=self.height * step)
            yuv = np.dstack([luma, chroma.reshape(self.height, self.width, 2)])
            return cv2.transform(yuv, _YUV_TO_BGR), "bgr"
        if encoding in DEPTH_ENCODINGS:
            raise depth_error(self.encoding)
        raise FrameError("bad_encoding", f"unknown encoding {self.encoding[:40]!r}")

    @property
    def claims_16_bits(self) -> bool:
        return _INTERLEAVED.get(self.encoding.lower(), ("", 0, 0))[2] == 2

    def as_infrared(self) -> Picture:
        return replace(self, encoding="mono16") if self.encoding.lower() == "16uc1" else self

    def mask_pixels(self) -> Array:
        if kind := _ID_TYPES.get(self.encoding.lower()):
            check_size(self.width, self.height)
            return self._plane(1, kind)
        return super().mask_pixels()

    def __reduce__(self) -> tuple[type[RawImage], tuple[object, ...]]:
        # For worker processes: a memoryview does not pickle.
        layout = (self.width, self.height, self.encoding, self.step)
        return RawImage, (*layout, bytes(self.data), self.big_endian)

    def _plane(self, channels: int, kind: str) -> Array:
        dtype = np.dtype(kind)
        rows = self._rows(self.height, self.width * channels * dtype.itemsize, self.step)
        if dtype.itemsize > 1:  # these may be swapped, or start at an odd address
            stored = dtype.newbyteorder(">" if self.big_endian else "<")
            rows = np.require(np.ascontiguousarray(rows).view(stored), dtype, ["ALIGNED"])
        return rows if channels == 1 else rows.reshape(self.height, self.width, channels)

    def _rows(self, count: int, length: int, step: int, start: int = 0) -> Array:
        """A view of `count` rows of `length` bytes, without their padding."""
        if step < length:
            raise FrameError("bad_layout", f"step {step} is less than a row of {length} bytes")
        needed = start + (count - 1) * step + length
        if len(self.data) < needed:
            raise FrameError(
                "short_data",
                f"{len(self.data)} bytes of data, but {self.width}x{self.height} {self.encoding} "
                f"with step {self.step} needs {needed}",
            )
        return np.ndarray((count, length), np.uint8, self.data, start, (step, 1))

    def _luma_step(self, rows: int) -> int:
        # Some drivers set step to size / height, which for planes is not the length of any row.
        return self.width if len(self.data) == rows * self.width else self.step

    def _check_even(self, *sides: int) -> None:
        if any(side % 2 for side in sides):
            size = f"{self.width}x{self.height}"
            raise FrameError("bad_layout", f"{self.encoding} cannot have the odd size {size}")
