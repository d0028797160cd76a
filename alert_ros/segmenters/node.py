"""A segmenter that is somebody else's running node."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from alert_ros.core.errors import AlertError, FrameError
from alert_ros.core.types import Array
from alert_ros.gate.companions import camera_info_topic
from alert_ros.images.messages import IMAGE, Header, read_image
from alert_ros.images.picture import Picture
from alert_ros.ros.messages import image_message, pinhole_calibration
from alert_ros.ros.running import helper_node, resolve
from alert_ros.ros.subscription import RawSubscription, Received
from alert_ros.ros.transport import prepare_transport
from alert_ros.segmenters.base import Segmentation, Segmenter

# Nobody can be shown to be absent before discovery has had its time. Fast DDS announces itself
# every 3 s, and the first announcement can be missed.
_DISCOVERY_SECONDS = 4.5
_ATTEMPTS = 3


class RemoteSegmenter(Segmenter):
    """Publishes one bgr8 frame at a time, and takes the mask that comes back with its stamp."""

    def __init__(
        self, node: Node, executor: SingleThreadedExecutor, frames: str, masks: str, timeout: float
    ) -> None:
        self._node, self._executor, self._timeout = node, executor, timeout
        self._frames, self._masks = resolve(node, frames), resolve(node, masks)
        self.name = f"the node from {self._frames} to {self._masks}"
        self._answers: dict[int, Picture] = {}
        self._stamp = 0
        self._publisher = node.create_publisher(Image, self._frames, 2)
        self._calibration = node.create_publisher(CameraInfo, camera_info_topic(self._frames), 2)
        self._input = RawSubscription(node, Image, self._masks, self._receive)
        self._check_sight()
        self._check_alone()
        if not self._wait(lambda: bool(self._publisher.get_subscription_count()), timeout):
            raise AlertError(f"no node subscribes to {self._frames} after {timeout:g} s; start it")

    def __call__(self, bgr: Array) -> Segmentation:
        sent: dict[int, float] = {}
        self._answers.clear()
        for _ in range(_ATTEMPTS):  # a best-effort link may lose the frame or its mask
            self._check_alone()
            self._stamp = max(self._stamp + 1, self._node.get_clock().now().nanoseconds)
            self._send(bgr, Header(self._stamp, "camera"))
            sent[self._stamp] = time.perf_counter()
            if self._wait(lambda: bool(sent.keys() & self._answers), self._timeout / _ATTEMPTS):
                stamp = min(sent.keys() & self._answers)
                try:
                    ids = self._answers[stamp].class_ids().astype(np.uint16)
                except FrameError as error:
                    raise AlertError(f"{self._masks}: does not carry class ids: {error}") from None
                return Segmentation(ids, seconds=time.perf_counter() - sent[stamp])
        hint = "its masks must keep the frame's stamp" if self._answers else "is it still running?"
        raise AlertError(
            f"no mask for our frame on {self._masks} within {self._timeout:g} s; {hint}"
        )

    def _send(self, bgr: Array, header: Header) -> None:
        """Some nodes wait for a frame's camera_info. A real one must not be mixed with ours."""
        if self._node.count_publishers(self._calibration.topic_name) <= 1:
            self._calibration.publish(pinhole_calibration(bgr, header))
        self._publisher.publish(image_message(bgr, header))

    def _check_sight(self) -> None:
        """If discovery hides a stranger's topic from us, it may hide an intruder too."""
        name = f"{self._node.get_name()}_stranger"
        with helper_node(name) as (stranger, _):
            stranger.create_publisher(Image, name, 1)
            self._wait(lambda: False, _DISCOVERY_SECONDS)
            if not self._wait(lambda: self._node.count_publishers(name) > 0, _DISCOVERY_SECONDS):
                raise AlertError(
                    "refusing to send frames: discovery does not show who else uses the topics; "
                    "run the segmenter in a ROS_DOMAIN_ID of its own, without a discovery server"
                )

    def _check_alone(self) -> None:
        """Before every frame, since simulated faults must never reach a planner."""
        node = self._node
        for topic, others, what in (
            (self._frames, node.get_publishers_info_by_topic, "a live camera publishes on"),
            (self._masks, node.get_subscriptions_info_by_topic, "another node listens to"),
        ):
            for other in others(topic):
                if other.node_name != node.get_name():
                    raise AlertError(
                        f"refusing to send frames: {what} {topic} ({other.node_name}); "
                        "run the segmenter alone, on other topics or in another ROS_DOMAIN_ID"
                    )

    def _receive(self, batch: list[Received]) -> None:
        for message, _ in batch:
            header, mask = read_image(message, IMAGE)
            self._answers[header.stamp] = mask

    def _wait(self, done: Callable[[], bool], seconds: float) -> bool:
        end = time.monotonic() + seconds
        while not done() and time.monotonic() < end:
            self._input.follow()
            self._executor.spin_once(0.05)
        return done()


@contextmanager
def remote_segmenter(frames: str, masks: str, timeout: float) -> Iterator[RemoteSegmenter]:
    prepare_transport()
    with helper_node(f"alert_ros_trainer_{os.getpid()}") as (node, executor):
        yield RemoteSegmenter(node, executor, frames, masks, timeout)
