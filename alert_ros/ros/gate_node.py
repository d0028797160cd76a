"""The gate node.

Subscribed: image_raw (or its /compressed), its sibling camera_info, companion_topics.
Published: gated/image_raw and its siblings, and the topics of `Reporter`.
Parameters: alert_ros.gate.settings.
"""

from __future__ import annotations

import time
from functools import partial
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image

from alert_ros.core.errors import AlertError
from alert_ros.core.types import SECOND
from alert_ros.gate.decision import Decision
from alert_ros.gate.gate import Gate, Surroundings
from alert_ros.images.messages import COMPRESSED_IMAGE, IMAGE, Header, read_image, read_stamp
from alert_ros.model.file import read_model
from alert_ros.ros.clock import ArrivalClock
from alert_ros.ros.companions import CompanionRelay
from alert_ros.ros.parameters import declare_settings
from alert_ros.ros.reporter import Reporter
from alert_ros.ros.running import resolve
from alert_ros.ros.subscription import RawSubscription, Received, lean_publisher, qos
from alert_ros.ros.topics import derive_topics, explain_silence
from alert_ros.ros.transport import Transport

_WATCH_PERIOD = 0.2
_WATCHES_PER_REPORT = 5
#: A serialised image, and its header.
_Frame = tuple[bytes, Header]


class GateNode(Node):
    def __init__(self, **node_options: Any) -> None:
        super().__init__("gate", **node_options)
        settings = declare_settings(self)
        self._topics = topics = derive_topics(settings, partial(resolve, self))
        self._now = ArrivalClock(self)
        self._gate: Gate[_Frame] = Gate(
            read_model(settings.model),
            settings,
            self._now(),
            [route.source.full for route in topics.companions],
            topics.calibration.source.full if topics.calibration else None,
        )
        self._transport = Transport()
        self._watches = self._frame_size = 0

        source, output = topics.images
        compressed = settings.image_transport == "compressed"
        message_type = CompressedImage if compressed else Image
        self._type_name = COMPRESSED_IMAGE if compressed else IMAGE
        profile = qos(settings.output_reliability, settings.output_depth)
        self._output = lean_publisher(self, message_type, output.given, profile)
        self._reporter = Reporter(self, source.full)
        self._relays = {
            route.source.full: CompanionRelay(
                self, route, settings, partial(self._receive_companions, route.source.full)
            )
            for route in topics.forwarded
        }
        self._input = RawSubscription(
            self,
            message_type,
            source.given,
            self._receive,
            settings.input_reliability,
            settings.input_depth,
        )

        steady = Clock(clock_type=ClockType.STEADY_TIME)  # these must fire without /clock too
        self.create_timer(_WATCH_PERIOD, self._watch, clock=steady)
        self._release_timer = self.create_timer(1.0, self._release, clock=steady)
        self._release_timer.cancel()
        self.add_on_set_parameters_callback(self._change)
        self._watch()
        self._log_model()

    def destroy_node(self) -> None:
        if self.context.ok() and hasattr(self, "_reporter"):  # Kilted destroys a refused node too
            self._reporter.farewell(self._gate.model.name)
        super().destroy_node()

    def _receive(self, batch: list[Received]) -> None:
        gate = self._gate
        now = self._now()
        clock = self.get_clock().now().nanoseconds
        size_before, self._frame_size = self._frame_size, len(batch[-1][0])
        if not size_before:
            self._survey()
        images = [read_image(message, self._type_name) for message, _ in batch]
        waiting = [(header.stamp, number) for (header, _), (_, number) in zip(images, batch)]
        skipped = gate.admit(waiting, now, len(self._input.publishers))
        for (message, _), (header, picture) in zip(batch[skipped:], images[skipped:]):
            started = time.perf_counter_ns()
            self._publish(gate.offer((message, header), picture, header.stamp, now, clock=clock))
            gate.took(time.perf_counter_ns() - started)
        self._reporter.state(gate.state(now), gate.model.name)

    def _receive_companions(self, topic: str, batch: list[Received]) -> None:
        for message, _ in batch:
            self._gate.offer_companion(topic, message, read_stamp(message), len(message))
        self._publish_companions()

    def _publish(self, decisions: list[Decision[_Frame]]) -> None:
        for decision in decisions:
            message, header = decision.item
            self._reporter.before_image(header, decision)
            if decision.passed and self._output.get_subscription_count():
                self._output.publish(message)
            self._publish_companions()
            self._reporter.after_image(header, decision)
        if (deadline := self._gate.deadline) is not None:
            self._release_timer.timer_period_ns = max(deadline - self._now(), SECOND // 1000)
            self._release_timer.reset()

    def _publish_companions(self) -> None:
        for companion in self._gate.take_companions():
            if companion.passed:
                self._relays[companion.topic].publish(companion)

    def _release(self) -> None:
        self._release_timer.cancel()
        self._publish(self._gate.tick(self._now()))

    def _watch(self) -> None:
        if self._input.follow():
            self._gate.camera_changed()
        for relay in self._relays.values():
            relay.follow()
        now = self._now()
        self._watches += 1
        if self._watches % _WATCHES_PER_REPORT == 0:
            self._survey()
            self._reporter.diagnostics(self._gate.diagnostics(now))
        self._reporter.state(self._gate.state(now), self._gate.model.name)

    def _survey(self) -> None:
        """Tell the gate what the graph and the middleware show."""
        (source, output), size = self._topics.images, self._frame_size
        offered = [publisher.topic_type for publisher in self._input.publishers]
        has_sibling = self.count_publishers(self._topics.other_transport) > 0
        subscribers = self.get_subscriptions_info_by_topic(output.given)
        remedy = self._transport.remedy(size)
        self._gate.surroundings = Surroundings(
            explain_silence(source.full, self._type_name, offered, has_sibling, remedy),
            remedy,
            self._transport.blockage(size, self._gate.settings.output_reliability, subscribers),
            tuple((topic, each.problem) for topic, each in self._relays.items() if each.problem),
        )

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        values = {parameter.name: parameter.value for parameter in parameters}
        try:
            settings = self._gate.settings.changed(values)
            model = read_model(settings.model) if "model" in values else self._gate.model
            self._publish(self._gate.configure(model, settings))
        except AlertError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if "model" in values:
            self._log_model()
            self._reporter.state(self._gate.state(self._now()), model.name)
        return SetParametersResult(successful=True)

    def _log_model(self) -> None:
        source, output = self._topics.images
        decided = f"by the model {self._gate.model.name} at threshold {self._gate.threshold:.3f}"
        self.get_logger().info(f"{source.full} -> {output.full} {decided}")
