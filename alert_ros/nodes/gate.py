"""The gate node.

Subscribed: image_raw (or its /compressed), its sibling camera_info, companion_topics.
Published: gated/image_raw and its siblings, ~/score, ~/decision, ~/state, ~/preview, /diagnostics.
Parameters: alert_ros.gating.settings.
"""

from __future__ import annotations

import time
from functools import partial
from typing import Any, NamedTuple

from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image

from alert_ros.errors import AlertError
from alert_ros.frames.picture import Picture
from alert_ros.frames.wire import COMPRESSED_IMAGE, IMAGE, SECOND, Header, read_image
from alert_ros.gating.companions import Slot
from alert_ros.gating.health import OK, WARN, Finding, Health, explain_silence
from alert_ros.gating.intake import Intake
from alert_ros.gating.judge import Verdict, judge, threshold_of
from alert_ros.gating.policy import Decision, Policy
from alert_ros.gating.topics import derive_topics
from alert_ros.model_file import read_model
from alert_ros.nodes.clock import ArrivalClock
from alert_ros.nodes.companions import CompanionRelay
from alert_ros.nodes.inlet import Inlet, Received, lean_publisher, qos
from alert_ros.nodes.parameters import declare_settings
from alert_ros.nodes.reporter import Reporter
from alert_ros.nodes.running import resolve

_WATCH_PERIOD = 0.2
_WATCHES_PER_REPORT = 5
_LOG_PERIOD = 10.0


class _Frame(NamedTuple):
    message: bytes
    header: Header
    verdict: Verdict
    slots: list[Slot[bytes]]


class GateNode(Node):
    def __init__(self, **node_options: Any) -> None:
        super().__init__("gate", **node_options)
        settings = declare_settings(self)
        self._model = read_model(settings.model)
        self._policy: Policy[_Frame] = Policy(settings, threshold_of(settings, self._model))
        self._now = ArrivalClock(self)
        self._health = Health(self._policy, self._now())
        self._intake = Intake()
        self._latest: Picture | None = None
        self._watches = 0

        compressed = settings.image_transport == "compressed"
        message_type = CompressedImage if compressed else Image
        self._type_name = COMPRESSED_IMAGE if compressed else IMAGE
        self._topics = topics = derive_topics(settings, partial(resolve, self))
        profile = qos(settings.output_reliability, settings.output_depth)
        self._output = lean_publisher(self, message_type, topics.output, profile)
        self._reporter = Reporter(self, topics.input)
        self._relays = [
            CompanionRelay(self, *route, settings) for route in topics.companions.items()
        ]
        self._inlet = Inlet(
            self,
            message_type,
            topics.input,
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
        self.get_logger().info(
            f"{topics.input} -> {topics.output} at threshold {self._policy.threshold:.3f}"
        )

    def _receive(self, batch: list[Received]) -> None:
        now, settings = self._now(), self._policy.settings
        skipped = len(batch) - self._intake.affordable
        for index, (message, sequence) in enumerate(batch):
            started = time.perf_counter_ns()
            header, picture = read_image(message, self._type_name)
            missed = self._intake.missed_before(
                sequence, header.stamp, self._policy.timeline.period
            )
            if missed and len(self._inlet.publishers) < 2:
                # A full queue means that they arrived, and were overwritten while we were busy.
                overflowed = len(batch) == settings.input_depth > 1
                health = self._health
                (health.lost_to_overload if overflowed else health.lost_in_transport)(missed, now)
            if index < skipped:
                self._health.lost_to_overload(1, now)
                continue
            self._latest = picture
            verdict = judge(picture, self._model, settings)
            slots = [relay.expect(header.stamp) for relay in self._relays]
            frame = _Frame(message, header, verdict, slots)
            self._carry_out(self._policy.offer(frame, verdict.score, header.stamp, now))
            self._health.received(verdict, now)
            if verdict.error:
                text = f"a frame passes unscored: {verdict.error}"
                self.get_logger().warning(text, throttle_duration_sec=_LOG_PERIOD)
            duration = time.perf_counter_ns() - started
            self._intake.took(duration)
            self._health.took(duration)
        self._reporter.state(self._health.state(now))

    def _carry_out(self, decisions: list[Decision[_Frame]]) -> None:
        for decision in decisions:
            message, header, verdict, slots = decision.item
            self._reporter.decision(header, verdict, decision)
            if decision.passed and self._output.get_subscription_count():
                self._output.publish(message)
            for relay, slot in zip(self._relays, slots):
                relay.decide(slot, decision.passed)
            self._reporter.extras(header, verdict, decision.action)
            self._health.decided(decision)
        if (deadline := self._policy.deadline) is not None:
            self._release_timer.timer_period_ns = max(deadline - self._now(), SECOND // 1000)
            self._release_timer.reset()

    def _release(self) -> None:
        self._release_timer.cancel()
        self._carry_out(self._policy.tick(self._now()))

    def _watch(self) -> None:
        publishers = [publisher.endpoint_gid for publisher in self._inlet.publishers]
        self._inlet.follow()
        if publishers and publishers != [each.endpoint_gid for each in self._inlet.publishers]:
            self._intake.restart()
        for relay in self._relays:
            relay.follow()
        now = self._now()
        self._reporter.state(self._health.state(now))
        self._watches += 1
        if self._watches % _WATCHES_PER_REPORT == 0:
            self._report(now)

    def _report(self, now: int) -> None:
        if self._latest:
            self._health.inspect_bits(self._latest)
            self._latest = None
        offered = [publisher.topic_type for publisher in self._inlet.publishers]
        has_sibling = self.count_publishers(self._topics.other_transport) > 0
        silence = explain_silence(self._topics.input, self._type_name, offered, has_sibling)
        problems = [Finding(WARN, relay.problem) for relay in self._relays if relay.problem]
        findings = self._health.findings(now, silence, problems)
        self._reporter.diagnostics(findings, self._health.values(now))
        if findings[0].level != OK and self._watches > 3 * _WATCHES_PER_REPORT:
            text = " | ".join(finding.message for finding in findings)
            self.get_logger().warning(text, throttle_duration_sec=_LOG_PERIOD)

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        values = {parameter.name: parameter.value for parameter in parameters}
        try:
            settings = self._policy.settings.changed(values)
            model = read_model(settings.model) if "model" in values else self._model
        except AlertError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._carry_out(self._policy.flush())
        self._model = model
        self._policy.settings, self._policy.threshold = settings, threshold_of(settings, model)
        return SetParametersResult(successful=True)
