"""Subscribes to one companion topic, camera_info or any other, and publishes what passes."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

from rclpy.node import Node

from alert_ros.gate.settings import Settings
from alert_ros.images.messages import CAMERA_INFO
from alert_ros.ros.subscription import RawSubscription, Received, lean_publisher, qos

_DEPTH = 10


class CompanionRelay:
    def __init__(
        self,
        node: Node,
        source: str,
        output: str,
        settings: Settings,
        receive: Callable[[list[Received]], None],
    ) -> None:
        self._node, self._source, self._output, self._settings = node, source, output, settings
        self._receive = receive
        self._input: RawSubscription | None = None
        self._publisher: Any = None
        #: Why the topic cannot be forwarded, if it cannot.
        self.problem = ""
        if source.endswith("/camera_info"):
            self._connect(CAMERA_INFO)

    def follow(self) -> None:
        """Connect once a publisher has shown the topic's type."""
        if self._input:
            self._input.follow()
        elif publishers := self._node.get_publishers_info_by_topic(self._source):
            self._connect(publishers[0].topic_type)

    def publish(self, message: bytes) -> None:
        if self._publisher.get_subscription_count():
            self._publisher.publish(message)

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
        self._input = RawSubscription(
            self._node,
            message_type,
            self._source,
            self._receive,
            settings.input_reliability,
            _DEPTH,
        )
