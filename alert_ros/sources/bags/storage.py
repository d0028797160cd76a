"""One storage file of a bag, as `rosbags` reads it when it is whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2

from alert_ros.sources.bags.channel import Channel, Message
from alert_ros.sources.bags.rosbags_internals import ros1_messages_around_damage, type_name_of


@dataclass
class Storage:
    counts: Counter[Channel]
    #: The messages of some topics, in the order recorded.
    read: Callable[[Collection[str]], Iterator[Message]]
    start: int = 0
    #: Whether a part of it is missing from `counts`, since it could not be read.
    cut_off: bool = False


def open_whole(path: Path) -> Storage:
    """Raises whatever `rosbags` raises for a file that it cannot read."""
    ros1 = path.suffix in (".bag", ".active")
    kind: Any = rosbag1.Reader if ros1 else rosbag2.Reader

    def channel(connection: Any) -> Channel:
        common = (
            connection.topic,
            type_name_of(connection.msgtype),
            ros1,
            connection.msgdef.data,
            connection.digest,
        )
        if ros1:
            return Channel(*common, (), connection.ext.callerid, connection.ext.latching)
        qos, encoding = connection.ext.offered_qos_profiles, connection.ext.serialization_format
        return Channel(*common, tuple(qos), serialisation=encoding)

    def read(topics: Collection[str]) -> Iterator[Message]:
        with kind(path) as reader:
            wanted = [each for each in reader.connections if each.topic in topics]
            channels = {each.id: channel(each) for each in wanted}
            messages = ros1_messages_around_damage if ros1 else kind.messages
            for connection, time, data in messages(reader, wanted) if wanted else ():
                yield Message(channels[connection.id], time, data)

    counts: Counter[Channel] = Counter()
    with kind(path) as reader:
        for connection in reader.connections:
            counts[channel(connection)] += connection.msgcount
        return Storage(counts, read, reader.start_time)
