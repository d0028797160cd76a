"""The camera node, which plays a SOURCE.

Published: image_raw (bgr8), its sibling camera_info.
Parameters: source, topic, rate, loop.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from alert_ros.core.errors import AlertError
from alert_ros.core.types import Array
from alert_ros.demo.scene import decoded, moving_camera, with_passing_faults
from alert_ros.gate.companions import camera_info_topic
from alert_ros.images.messages import Header
from alert_ros.ros.messages import image_message, pinhole_calibration
from alert_ros.ros.parameters import declare_fixed
from alert_ros.sources.opening import open_source


class CameraNode(Node):
    """Plays only while somebody subscribes, so that no frame goes by unseen."""

    def __init__(self, **node_options: Any) -> None:
        super().__init__("camera", **node_options)
        source = declare_fixed(
            self, "source", "", "A folder, video or bag; empty for the demo scene."
        )
        topic = declare_fixed(self, "topic", "", "The camera, for a bag that has several.")
        rate = declare_fixed(self, "rate", 15.0, "Frames each second.")
        self._loop = declare_fixed(self, "loop", True, "Start again at the end.")
        if not 0 < rate <= 1000:
            raise AlertError(f"rate must be above 0 and at most 1000, not {rate}")
        self._source = open_source(Path(source), topic) if source else None
        self._frames = self._play()
        self._images = self.create_publisher(Image, "image_raw", 5)
        self._infos = self.create_publisher(
            CameraInfo, camera_info_topic(self._images.topic_name), 5
        )
        self._timer = self.create_timer(1 / rate, self._publish)

    def _play(self) -> Iterator[Array]:
        if self._source is None:
            yield from (shot.seen for shot in with_passing_faults(moving_camera()))
            return
        yield from decoded(self._source)
        while self._loop:
            yield from decoded(self._source)

    def _publish(self) -> None:
        if not self._images.get_subscription_count():
            return
        if (frame := next(self._frames, None)) is None:
            self._timer.cancel()
            return
        header = Header(self.get_clock().now().nanoseconds, "camera")
        self._infos.publish(pinhole_calibration(frame, header))
        self._images.publish(image_message(frame, header))
