"""A subscription to serialised messages that follows its publishers' reliability."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

#: A message, and its publisher's count of it where the middleware tells.
Received = tuple[bytes, int | None]


def qos(reliability: str, depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy[reliability.upper()])


def lean_publisher(node: Node, message_type: Any, topic: str, profile: QoSProfile | int) -> Any:
    """Without rclpy's default event handlers, each of which slows every turn of the executor."""
    events = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(message_type, topic, profile, event_callbacks=events)


class RawSubscription:
    """Hands over all waiting messages at once, oldest first. Call `follow` regularly."""

    def __init__(
        self,
        node: Node,
        message_type: Any,
        topic: str,
        receive: Callable[[list[Received]], None],
        reliability: str = "auto",
        depth: int = 5,
    ) -> None:
        self._topic = topic
        self.publishers: list[Any] = []
        self._node, self._type, self._receive = node, message_type, receive
        self._automatic, self._depth = reliability == "auto", depth
        # Reliable until a publisher shows otherwise: that way round, no flowing stream is cut.
        self._reliability = "reliable" if self._automatic else reliability
        self._subscription = self._subscribe()

    def follow(self) -> bool:
        """Returns whether a publisher has been replaced, or has gone or got a rival."""
        before = [publisher.endpoint_gid for publisher in self.publishers]
        self.publishers = self._node.get_publishers_info_by_topic(self._subscription.topic_name)
        offered = {publisher.qos_profile.reliability for publisher in self.publishers}
        wanted = "best_effort" if ReliabilityPolicy.BEST_EFFORT in offered else "reliable"
        if self._automatic and wanted != self._reliability:
            self._node.destroy_subscription(self._subscription)
            self._reliability = wanted
            self._subscription = self._subscribe()
        return bool(before) and before != [each.endpoint_gid for each in self.publishers]

    def _subscribe(self) -> Subscription:
        gives_info = hasattr(Subscription, "CallbackType")  # Humble does not
        return self._node.create_subscription(
            self._type,
            self._topic,
            self._drain if gives_info else lambda message: self._drain(message, {}),
            qos(self._reliability, self._depth),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            raw=True,
        )

    def _drain(self, message: bytes, info: dict[str, Any]) -> None:
        taken = [(message, info)]
        # rclpy has no public way to take a waiting message: its executor hands over one at a time,
        # so nobody could see a backlog. This is the call that the executor itself makes.
        with self._subscription.handle:
            take = self._subscription.handle.take_message
            while len(taken) < self._depth and (more := take(self._type, True)):
                taken.append(more)
        self._receive([(data, about.get("publication_sequence_number")) for data, about in taken])
