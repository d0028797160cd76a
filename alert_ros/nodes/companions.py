"""Forwards one companion topic, camera_info or any other, for passed frames only."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from rclpy.node import Node

from alert_ros.frames.wire import read_stamp
from alert_ros.gating.companions import Companions, Slot
from alert_ros.gating.settings import Settings
from alert_ros.nodes.inlet import Inlet, Received, lean_publisher, qos

_DEPTH = 10


class CompanionRelay:
    def __init__(self, node: Node, source: str, output: str, settings: Settings) -> None:
        self._node, self._source, self._output, self._settings = node, source, output, settings
        self._matcher: Companions[bytes] = Companions(settings.companion_tolerance)
        self._inlet: Inlet | None = None
        self._publisher: Any = None
        #: Why the topic cannot be forwarded, if it cannot.
        self.problem = ""
        if source.endswith("/camera_info"):
            self._connect("sensor_msgs/msg/CameraInfo")

    def follow(self) -> None:
        """Connect once a publisher has shown the topic's type."""
        if self._inlet:
            self._inlet.follow()
        elif publishers := self._node.get_publishers_info_by_topic(self._source):
            self._connect(publishers[0].topic_type)

    def expect(self, stamp: int) -> Slot[bytes]:
        return self._matcher.expect(stamp)

    def decide(self, slot: Slot[bytes], passed: bool) -> None:
        self._forward(self._matcher.decide(slot, passed))

    def _connect(self, type_name: str) -> None:
        package, _, name = type_name.replace("/", ".").rpartition(".")
        try:
            message_type = getattr(import_module(package), name)
        except (ImportError, AttributeError, ValueError):
            self.problem = f"{self._source} is not forwarded: install its type, {type_name}"
            return
        if next(iter(message_type.get_fields_and_field_types()), "") != "header":
            self.problem = f"{self._source} is not forwarded: {type_name} has no header to match"
            return
        settings, self.problem = self._settings, ""
        profile = qos(settings.output_reliability, settings.output_depth)
        self._publisher = lean_publisher(self._node, message_type, self._output, profile)
        self._inlet = Inlet(
            self._node,
            message_type,
            self._source,
            self._receive,
            settings.input_reliability,
            _DEPTH,
        )

    def _receive(self, batch: list[Received]) -> None:
        for message, _ in batch:
            self._forward(self._matcher.offer(read_stamp(message), message))

    def _forward(self, slot: Slot[bytes] | None) -> None:
        if slot and slot.passed and self._publisher.get_subscription_count():
            self._publisher.publish(slot.message)
