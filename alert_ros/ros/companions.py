"""Subscribes to one companion topic, camera_info or any other, and publishes what passes."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

from rclpy.node import Node

from alert_ros.gate.companions import Companion, is_calibration
from alert_ros.gate.settings import Settings
from alert_ros.images.messages import CAMERA_INFO, with_stamp
from alert_ros.ros.subscription import RawSubscription, Received, lean_publisher, qos
from alert_ros.ros.topics import Route

_DEPTH = 50  # a fast sensor sends many while one frame is scored


class CompanionRelay:
    def __init__(
        self,
        node: Node,
        route: Route,
        settings: Settings,
        receive: Callable[[list[Received]], None],
    ) -> None:
        self._node, self._route, self._settings, self._receive = node, route, settings, receive
        self._input: RawSubscription | None = None
        self._publisher: Any = None
        self._latches = is_calibration(route.source.full)
        #: Why the topic cannot be forwarded, if it cannot.
        self.problem = ""
        if self._latches:
            self._connect(CAMERA_INFO)

    def follow(self) -> None:
        """Connect once a publisher has shown the topic's type."""
        if self._input:
            self._input.follow()
        elif publishers := self._node.get_publishers_info_by_topic(self._route.source.given):
            self._connect(publishers[0].topic_type)

    def publish(self, companion: Companion) -> None:
        if self._latches or self._publisher.get_subscription_count():
            _, message, _, stamp = companion
            self._publisher.publish(message if stamp is None else with_stamp(message, stamp))

    def _connect(self, type_name: str) -> None:
        (source, output), settings = self._route, self._settings
        package, _, name = type_name.replace("/", ".").rpartition(".")
        try:
            message_type = getattr(import_module(package), name)
        except (ImportError, AttributeError, ValueError):
            self.problem = f"{source.full} is not forwarded: install its type, {type_name}"
            return
        if next(iter(message_type.get_fields_and_field_types()), "") != "header":
            self.problem = f"{source.full} is not forwarded: {type_name} has no header to match"
            return
        self.problem = ""
        profile = qos(settings.output_reliability, settings.output_depth, self._latches)
        self._publisher = lean_publisher(self._node, message_type, output.given, profile)
        self._input = RawSubscription(
            self._node,
            message_type,
            source.given,
            self._receive,
            settings.input_reliability,
            _DEPTH,
            self._latches,
        )
