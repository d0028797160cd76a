"""A subscription to serialised messages that follows its publishers' QoS."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

#: Humble tells a callback nothing about a message, and has no event for a match.
TELLS_MORE = hasattr(Subscription, "CallbackType")
#: A message, and its publisher's count of it where the middleware tells.
Received = tuple[bytes, int | None]
_Taken = tuple[bytes, dict[str, Any]]


def qos(reliability: str, depth: int, latched: bool = False) -> QoSProfile:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy[reliability.upper()],
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


def lean_publisher(node: Node, message_type: Any, topic: str, profile: QoSProfile | int) -> Any:
    """Without rclpy's default event handlers, each of which slows every turn of the executor."""
    events = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(message_type, topic, profile, event_callbacks=events)


class RawSubscription:
    """Hands over all waiting messages at once, oldest first. Call `follow` regularly.

    It asks for no more than every publisher offers, so none of them logs an incompatible QoS. When
    it can ask for more, the old subscription stays until the new one delivers. `topic` is remapped.
    """

    def __init__(
        self,
        node: Node,
        message_type: Any,
        topic: str,
        receive: Callable[[list[Received]], None],
        reliability: str = "auto",
        depth: int = 5,
        takes_latched: bool = False,
    ) -> None:
        self.publishers: list[Any] = []
        self._node, self._type, self._topic, self._receive = node, message_type, topic, receive
        self._reliability, self._depth, self._takes_latched = reliability, depth, takes_latched
        self._known: list[Any] = []
        self._old: Subscription | None = None
        self._taken_by_old: deque[object] = deque(maxlen=2 * depth)
        self._current = self._subscribe(self._wanted())

    def follow(self) -> bool:
        """Returns whether the publishers have changed since the last call."""
        self._adapt()
        before, self._known = self._known, [each.endpoint_gid for each in self.publishers]
        return bool(before) and before != self._known

    def _wanted(self) -> QoSProfile:
        self.publishers = self._node.get_publishers_info_by_topic(self._topic)
        offers = [publisher.qos_profile for publisher in self.publishers]
        reliable = {offer.reliability for offer in offers} == {ReliabilityPolicy.RELIABLE}
        latched = {offer.durability for offer in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        reliability = self._reliability
        if reliability == "auto":
            reliability = "reliable" if reliable else "best_effort"
        return qos(reliability, self._depth, latched and self._takes_latched)

    def _adapt(self, _event: object = None) -> None:
        if (wanted := self._wanted()) != self._current.qos_profile:
            self._retire_old()
            self._old, self._current = self._current, self._subscribe(wanted)
            if wanted == qos("best_effort", self._depth):  # the old one asks for too much
                self._retire_old()

    def _subscribe(self, profile: QoSProfile) -> Subscription:
        def receive(message: bytes, info: dict[str, Any]) -> None:
            self._deliver(subscription, [(message, info)])

        may_grow = TELLS_MORE and profile.reliability == ReliabilityPolicy.BEST_EFFORT
        events = {"matched": self._adapt} if may_grow else {}
        subscription = self._node.create_subscription(
            self._type,
            self._topic,
            receive if TELLS_MORE else lambda message: receive(message, {}),
            profile,
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False, **events),
            raw=True,
        )
        return subscription

    def _retire_old(self) -> None:
        if old := self._old:
            self._deliver(old, [])
            self._node.destroy_subscription(old)
            self._old = None

    def _deliver(self, subscription: Subscription, taken: list[_Taken]) -> None:
        if subscription is self._current:
            self._retire_old()
        # rclpy has no public way to take a waiting message: its executor hands over one at a time,
        # so nobody could see a backlog. This is the call that the executor itself makes.
        with subscription.handle:
            take = subscription.handle.take_message
            while len(taken) < self._depth and (more := take(self._type, True)):
                taken.append(more)
        if subscription is not self._current:
            self._taken_by_old.extend(map(_identity, taken))
        elif self._taken_by_old:
            taken = [each for each in taken if _identity(each) not in self._taken_by_old]
            if taken and not TELLS_MORE:
                self._taken_by_old.clear()  # a frozen camera's bytes do come again
        if taken:
            number = "publication_sequence_number" if TELLS_MORE else ""
            self._receive([(message, info.get(number)) for message, info in taken])


def _identity(taken: _Taken) -> object:
    message, info = taken
    return info["source_timestamp"] if TELLS_MORE else hash(message)
