"""Everything that the gate says about frames, as opposed to the frames themselves.

Published: ~/score, ~/decision, ~/map, ~/state, ~/preview, /diagnostics.
"""

from __future__ import annotations

from typing import Any

import cv2
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Float32

from alert_ros.gate.decision import OK, Decision, Status
from alert_ros.gate.state import STOPPED, Finding
from alert_ros.images.messages import Header
from alert_ros.ros.messages import image_message, set_header
from alert_ros.ros.preview import draw_preview
from alert_ros.ros.subscription import lean_publisher, qos

_LOG_PERIOD = 10.0
_QUIET_REPORTS = 3  # while the other nodes start


class Reporter:
    """Builds a message only while somebody subscribes to it."""

    def __init__(self, node: Node, camera: str) -> None:
        self._node, self._camera = node, camera
        self._scores = lean_publisher(node, Float32, "~/score", 100)
        self._decisions = lean_publisher(node, DiagnosticArray, "~/decision", 100)
        self._maps = lean_publisher(node, Image, "~/map", 100)
        self._states = lean_publisher(node, DiagnosticStatus, "~/state", qos("reliable", 1, True))
        self._previews = lean_publisher(node, Image, "~/preview", 1)
        self._diagnostics = lean_publisher(node, DiagnosticArray, "/diagnostics", 10)
        self._state: tuple[Finding, str] | None = None
        self._reports = 0
        # Reused, since building a message in Python costs a good part of a score.
        self._decision = DiagnosticArray(status=[self._status("decision", Status(OK, "", {}))])

    def before_image(self, header: Header, decision: Decision[Any]) -> None:
        """What a consumer of the frame should have by the time that the frame comes."""
        if self._decisions.get_subscription_count():
            level, text, values = decision.status()
            status = self._decision.status[0]
            if not status.values:
                status.values = [KeyValue(key=key) for key in values]
            for pair, value in zip(status.values, values.values()):
                pair.value = value
            status.level, status.message = bytes([level]), text
            set_header(self._decision, header)
            self._decisions.publish(self._decision)
        if (prediction := decision.scored.prediction) and self._maps.get_subscription_count():
            self._maps.publish(
                image_message(cv2.convertScaleAbs(prediction.map, alpha=255), header)
            )

    def after_image(self, header: Header, decision: Decision[Any]) -> None:
        if decision.score is None:
            text = f"a frame passes unscored: {decision.scored.error}"
            self._node.get_logger().warning(text, throttle_duration_sec=_LOG_PERIOD)
        elif self._scores.get_subscription_count():
            self._scores.publish(Float32(data=decision.score))
        if self._previews.get_subscription_count():
            self._previews.publish(image_message(draw_preview(decision), header))

    def state(self, state: Finding, model: str) -> None:
        if (state, model) != self._state:
            self._state = (state, model)
            values = {"reason": state.problem, "model": model}
            self._states.publish(self._status("state", Status(state.level, state.message, values)))

    def farewell(self, model: str) -> None:
        """Or a planner would keep the last OK."""
        self.state(STOPPED, model)
        self._states.wait_for_all_acked(Duration(seconds=0.2))

    def diagnostics(self, status: Status) -> None:
        node, message = self._node, DiagnosticArray(status=[self._status("camera", status)])
        # As diagnostic_updater names it, for aggregators; but two gates must not share a name.
        camera = f"{node.get_namespace().rstrip('/')} camera".lstrip()
        message.status[0].name = f"{node.get_name()}: {camera}"
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._diagnostics.publish(message)
        self._reports += 1
        if status.level != OK and self._reports > _QUIET_REPORTS:
            self._node.get_logger().warning(status.message, throttle_duration_sec=_LOG_PERIOD)

    def _status(self, part: str, status: Status) -> DiagnosticStatus:
        return DiagnosticStatus(
            level=bytes([status.level]),
            name=f"{self._node.get_fully_qualified_name()}: {part}",
            message=status.message,
            hardware_id=self._camera,
            values=[KeyValue(key=key, value=value) for key, value in status.values.items()],
        )
