"""Everything that the gate publishes about frames, as opposed to the frames themselves."""

from __future__ import annotations

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import Float32

from alert_ros.frames.wire import Header
from alert_ros.gating.health import Finding
from alert_ros.gating.judge import Verdict, decision_level, decision_values
from alert_ros.gating.policy import Decision
from alert_ros.gating.preview import draw_preview
from alert_ros.nodes.inlet import lean_publisher
from alert_ros.nodes.messages import image_message, set_header


class Reporter:
    """Builds a message only while somebody subscribes to it."""

    def __init__(self, node: Node, camera: str) -> None:
        self._node, self._camera = node, camera
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._scores = lean_publisher(node, Float32, "~/score", 100)
        self._decisions = lean_publisher(node, DiagnosticArray, "~/decision", 100)
        self._states = lean_publisher(node, DiagnosticStatus, "~/state", latched)
        self._previews = lean_publisher(node, Image, "~/preview", 1)
        self._diagnostics = lean_publisher(node, DiagnosticArray, "/diagnostics", 10)
        self._state: Finding | None = None
        # Reused, since building a message in Python costs a good part of a score.
        self._decision = DiagnosticArray(status=[self._status("decision", Finding(0, ""))])

    def decision(self, header: Header, verdict: Verdict, decision: Decision[Any]) -> None:
        if self._decisions.get_subscription_count():
            values = decision_values(decision, verdict.cause)
            status = self._decision.status[0]
            if not status.values:
                status.values = [KeyValue(key=key) for key in values]
            for pair, value in zip(status.values, values.values()):
                pair.value = value
            status.level = bytes([decision_level(decision)])
            status.message = verdict.error or decision.action
            set_header(self._decision, header)
            self._decisions.publish(self._decision)

    def extras(self, header: Header, verdict: Verdict, action: str) -> None:
        """What can wait until the frame is on its way."""
        if verdict.score is not None and self._scores.get_subscription_count():
            self._scores.publish(Float32(data=verdict.score))
        if self._previews.get_subscription_count():
            self._previews.publish(image_message(draw_preview(verdict, action), header))

    def state(self, state: Finding) -> None:
        if state != self._state:
            self._state = state
            self._states.publish(self._status("state", state))

    def diagnostics(self, findings: list[Finding], values: dict[str, str]) -> None:
        summary = Finding(findings[0].level, " | ".join(finding.message for finding in findings))
        status = self._status("camera", summary)
        status.values = [KeyValue(key=key, value=value) for key, value in values.items()]
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def _status(self, part: str, finding: Finding) -> DiagnosticStatus:
        return DiagnosticStatus(
            level=bytes([finding.level]),
            name=f"{self._node.get_fully_qualified_name()}: {part}",
            message=finding.message,
            hardware_id=self._camera,
        )
