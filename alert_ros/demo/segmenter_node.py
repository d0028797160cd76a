"""The segmenter node, a small stand-in for a robot's own.

Subscribed: image_raw.
Published: mask (class ids at the frame's size, mono8 or mono16, with the frame's header).
Parameters: segmenter, mean, std, channels, output, letterbox.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image

from alert_ros.core.errors import AlertError
from alert_ros.demo.segmenter import NAME as DEMO_SEGMENTER
from alert_ros.images.messages import IMAGE, read_image
from alert_ros.ros.messages import image_message
from alert_ros.ros.parameters import declare_fixed
from alert_ros.ros.subscription import RawSubscription, Received
from alert_ros.segmenters.opening import open_segmenter
from alert_ros.segmenters.preprocessing import Preprocessing


class SegmenterNode(Node):
    def __init__(self, **node_options: Any) -> None:
        super().__init__("segmenter", **node_options)
        name = declare_fixed(
            self, "segmenter", "", "ONNX file or module:function; else the demo's."
        )
        preprocessing = Preprocessing(
            tuple(declare_fixed(self, "mean", [0.0], "Subtracted from pixels scaled to 0..1.")),
            tuple(declare_fixed(self, "std", [1.0], "Divides the pixels after that.")),
            declare_fixed(self, "channels", "", "rgb or bgr; empty for the usual order.") or None,
            output=declare_fixed(self, "output", "", "The ONNX output to read.") or None,
            letterbox=declare_fixed(self, "letterbox", False, "Keep the frame's shape.") or None,
        )
        self._segment = open_segmenter(name or DEMO_SEGMENTER, preprocessing)
        self._masks = self.create_publisher(Image, "mask", 5)
        self._input = RawSubscription(self, Image, "image_raw", self._receive)
        self.create_timer(0.2, self._input.follow)

    def _receive(self, batch: list[Received]) -> None:
        for message, _ in batch:
            header, picture = read_image(message, IMAGE)
            try:
                bgr = picture.bgr()
                ids = self._segment(bgr).ids_like(bgr)
            except AlertError as error:
                self.get_logger().warning(str(error), throttle_duration_sec=10.0)
                continue
            self._masks.publish(
                image_message(ids.astype(np.uint8) if ids.max() < 256 else ids, header)
            )
