"""Writes a bag as the robot would have recorded it behind the gate."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_typestore

from alert_ros.core.errors import AlertError
from alert_ros.core.types import SECOND
from alert_ros.gate.companions import camera_info_topic, is_calibration
from alert_ros.gate.decision import Status
from alert_ros.gate.settings import Settings
from alert_ros.images.messages import Header, read_stamp
from alert_ros.images.video import CANNOT_CUT
from alert_ros.model.model import Model
from alert_ros.offline.replay import RecordedCompanion, Replay
from alert_ros.sources.bags.bag import Bag
from alert_ros.sources.bags.camera import BagCamera, picture_of
from alert_ros.sources.bags.channel import Channel, Message
from alert_ros.sources.bags.edit import Edit
from alert_ros.sources.bags.writing import check_bag_name, write_edited
from alert_ros.sources.source import Source
from alert_ros.sources.workers import Workers

_log = logging.getLogger(__name__)
_DECISIONS = "diagnostic_msgs/msg/DiagnosticArray"


def filter_bag(
    camera: Source, output: Path, model: Model, settings: Settings, workers: Workers
) -> Counter[str]:
    """Returns how many frames had each action."""
    if not isinstance(camera, BagCamera):
        raise AlertError(f"{camera.path}: is no bag; `alert-ros score` lists what would be dropped")
    if camera.path.is_dir() and camera.path.resolve() in output.resolve().parents:
        raise AlertError(f"{output}: is inside the input bag; write it elsewhere")
    bag = camera.bag
    if camera.first_packet:
        raise AlertError(
            f"{camera.path}: {camera.topic} is video, and {CANNOT_CUT}; `alert-ros score` lists "
            "the frames to skip, or record the decoded images and filter those"
        )
    check_bag_name(output, bag)
    topics = _companion_topics(camera, settings)
    companions = {topic: _numbered(bag, topic) for topic in sorted(topics)}
    replay = Replay([camera], model, settings, workers, companions=companions)
    frames = sorted((each.item.number, each.item.frame.arrival, each.status()) for each in replay)
    place_of = _Places()
    decisions = {place_of(camera.topic, time): status for _, time, status in frames}
    dropped = {companion.message for companion in replay.dropped_companions}

    recorder, place_of = _DecisionRecorder(bag, camera.topic, bag.ros1), _Places()
    channel = next(each for each in bag.counts if each.topic == camera.topic)

    def judge(topic: str, time: int, data: bytes) -> tuple[bool, bytes | None]:
        if topic != camera.topic:
            return topic not in topics or place_of(topic, time) not in dropped, None
        if not (decision := decisions.get(place_of(topic, time))):
            return True, None
        header, _ = picture_of(Message(channel, time, data))
        return decision.values["passed"] == "1", recorder.message(header, decision)

    write_edited(bag, output, Edit(recorder.channel, judge))
    return Counter(decision.values["action"] for decision in decisions.values())


def _companion_topics(camera: BagCamera, settings: Settings) -> set[str]:
    """Those whose messages share the fate of their frames."""
    bag = camera.bag
    topics = {bag.find_topic(topic) for topic in settings.companion_topics}
    if camera.topic in topics:
        raise AlertError(f"companion_topics lists the camera {camera.topic} itself")
    videos = [topic for topic in camera.other_transports if camera.is_video(topic)]
    topics |= set(camera.other_transports) - set(videos)
    if videos:
        _log.warning(f"{videos[0]} keeps all its frames, with their camera_info: {CANNOT_CUT}")
    else:
        topics.add(camera_info_topic(camera.topic))
    # A calibration that is not sent with each frame serves the kept frames too.
    return {
        topic
        for topic in topics
        if not is_calibration(topic) or bag.count(topic) > max(camera.count / 2, 1)
    }


class _Places(Counter[tuple[str, int]]):
    """Names a message by its topic and time, since a file need not hold them in order of time."""

    def __call__(self, topic: str, time: int) -> tuple[str, int, int]:
        self[topic, time] += 1
        return topic, time, self[topic, time]


def _numbered(bag: Bag, topic: str) -> Iterator[RecordedCompanion]:
    """Each message stands for its place."""
    place_of = _Places()
    for message in bag.messages([topic]):
        stamp = read_stamp(message.data, ros1=message.channel.ros1)
        yield RecordedCompanion(message.time, topic, stamp, place_of(topic, message.time))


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

    def message(self, header: Header, decision: Status) -> bytes:
        types: Any = self._store.types
        status = types["diagnostic_msgs/msg/DiagnosticStatus"](
            level=decision.level,
            name="/gate: decision",
            message=decision.message,
            hardware_id=self._camera,
            values=[
                types["diagnostic_msgs/msg/KeyValue"](*pair) for pair in decision.values.items()
            ],
        )
        stamp = types["builtin_interfaces/msg/Time"](*divmod(header.stamp, SECOND))
        sequence = [0] if self._ros1 else []
        array = types[_DECISIONS](
            types["std_msgs/msg/Header"](*sequence, stamp, header.frame_id), [status]
        )
        serialise = self._store.serialize_ros1 if self._ros1 else self._store.serialize_cdr
        return bytes(serialise(array, _DECISIONS))
