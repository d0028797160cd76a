"""Building ROS messages from our own types."""

from __future__ import annotations

from array import array
from typing import Any

import numpy as np
from sensor_msgs.msg import CameraInfo, Image

from alert_ros.core.types import SECOND, Array
from alert_ros.images.messages import Header

_ENCODINGS = {(3, 1): "bgr8", (2, 1): "mono8", (2, 2): "mono16"}


def set_header(message: Any, header: Header) -> None:
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(header.stamp, SECOND)
    message.header.frame_id = header.frame_id


def image_message(pixels: Array, header: Header) -> Image:
    """From a BGR image, or a mask of 8 or 16 bits."""
    height, width = pixels.shape[:2]
    encoding = _ENCODINGS[pixels.ndim, pixels.dtype.itemsize]
    message = Image(height=height, width=width, encoding=encoding, step=pixels[0].nbytes)
    message.data = array("B", pixels.tobytes())  # any other type is checked byte by byte
    set_header(message, header)
    return message


def pinhole_calibration(pixels: Array, header: Header) -> CameraInfo:
    """A made-up one, without distortion, for a frame that has none."""
    height, width = pixels.shape[:2]
    matrix = np.array([[width, 0, width / 2, 0], [0, width, height / 2, 0], [0, 0, 1, 0]], float)
    message = CameraInfo(height=height, width=width, distortion_model="plumb_bob", d=[0.0] * 5)
    message.k = matrix[:, :3].ravel()
    message.r = np.eye(3).ravel()
    message.p = matrix.ravel()
    set_header(message, header)
    return message
