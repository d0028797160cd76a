"""Writes a bag as the robot would have recorded it behind the gate."""

from __future__ import annotations

import heapq
from collections import Counter
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, cast

from rosbags.typesys import Stores, get_typestore

from alert_ros.errors import AlertError
from alert_ros.frames.bags.bag import Bag
from alert_ros.frames.bags.camera import BagCamera, picture_of
from alert_ros.frames.bags.storage import Channel, Message
from alert_ros.frames.bags.writing import bag_writer, check_bag_name
from alert_ros.frames.wire import SECOND, Header, read_stamp
from alert_ros.gating.companions import Companions, camera_info_topic
from alert_ros.gating.judge import decision_level, decision_values
from alert_ros.gating.policy import Decision
from alert_ros.gating.replay import Replay
from alert_ros.gating.settings import Settings
from alert_ros.model import Model
from alert_ros.workers import Workers, progress

_DECISIONS = "diagnostic_msgs/msg/DiagnosticArray"


class _Seen(NamedTuple):
    arrival: int
    stamp: int
    cause: str


def filter_bag(
    camera: BagCamera, output: Path, model: Model, settings: Settings, workers: Workers
) -> Counter[str]:
    """Returns how many frames had each action."""
    bag = camera.bag
    ros1 = any(channel.ros1 for channel in bag.counts)
    check_bag_name(output, ros1)
    companions = {bag.find_topic(topic) for topic in settings.companion_topics}
    if camera.topic in companions:
        raise AlertError(f"companion_topics lists the camera {camera.topic} itself")
    companions |= {camera_info_topic(camera.topic)} & bag.topics

    by_number: dict[int, Decision[_Seen]] = {}
    for decision in Replay([camera], model, settings, workers):
        number, frame, verdict, _ = decision.item
        seen_as = _Seen(frame.arrival, frame.stamp or 0, verdict.cause)  # lets the pixels go
        by_number[number] = replace(cast("Decision[_Seen]", decision), item=seen_as)
    decisions = [by_number[number] for number in range(len(by_number))]
    dropped = {
        topic: _dropped_companions(bag, topic, decisions, settings.companion_tolerance)
        for topic in companions
    }

    recorder = _DecisionRecorder(bag, camera.topic, ros1)
    seen: Counter[str] = Counter()
    with bag_writer(output, bag, [*bag.counts, recorder.channel]) as write:
        for message in progress(bag.messages(bag.topics), bag.counts.total(), "writing"):
            topic = message.channel.topic
            number = seen[topic]
            seen[topic] += 1
            if topic == camera.topic:
                write(recorder.message(picture_of(message)[0], decisions[number], message.time))
                if decisions[number].passed:
                    write(message)
            elif number not in dropped.get(topic, ()):
                write(message)
    return Counter(decision.action for decision in decisions)


def _dropped_companions(
    bag: Bag, topic: str, decisions: list[Decision[_Seen]], tolerance: float
) -> set[int]:
    """Which of a topic's messages, by their order, belong to frames that did not pass."""
    matcher: Companions[int] = Companions(tolerance)
    frames = ((each.item.arrival, each.item.stamp, each) for each in decisions)
    messages = (
        (message.time, read_stamp(message.data, ros1=message.channel.ros1), number)
        for number, message in enumerate(bag.messages([topic]))
    )
    events: Any = heapq.merge(frames, messages, key=itemgetter(0))
    slots = (
        matcher.offer(stamp, event)
        if isinstance(event, int)
        else matcher.decide(matcher.expect(stamp), event.passed)
        for _, stamp, event in events
    )
    return {slot.message for slot in slots if slot and slot.message is not None and not slot.passed}


class _DecisionRecorder:
    """Serialises decisions as the node publishes them."""

    def __init__(self, bag: Bag, camera: str, ros1: bool) -> None:
        self._camera, self._ros1 = camera, ros1
        self._store = store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
        definition, md5 = store.generate_msgdef(_DECISIONS, ros_version=1 if ros1 else 2)
        topic = "/gate/decision"
        while topic in bag.topics:  # recorded behind a gate already; those messages stay
            topic += "_filtered"
        digest = md5 if ros1 else store.hash_rihs01(_DECISIONS)
        self.channel = Channel(topic, _DECISIONS, ros1, definition, digest)

    def message(self, header: Header, decision: Decision[_Seen], time: int) -> Message:
        types: Any = self._store.types
        values = decision_values(decision, decision.item.cause)
        status = types["diagnostic_msgs/msg/DiagnosticStatus"](
            level=decision_level(decision),
            name="/gate: decision",
            message=decision.action,
            hardware_id=self._camera,
            values=[types["diagnostic_msgs/msg/KeyValue"](*pair) for pair in values.items()],
        )
        stamp = types["builtin_interfaces/msg/Time"](*divmod(header.stamp, SECOND))
        sequence = [0] if self._ros1 else []
        array = types[_DECISIONS](
            types["std_msgs/msg/Header"](*sequence, stamp, header.frame_id), [status]
        )
        serialise = self._store.serialize_ros1 if self._ros1 else self._store.serialize_cdr
        return Message(self.channel, time, bytes(serialise(array, _DECISIONS)))
