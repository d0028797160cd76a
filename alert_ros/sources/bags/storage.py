"""One storage file of a bag, as `rosbags` reads it when it is whole."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2


@dataclass(frozen=True)
class Channel:
    topic: str
    type_name: str
    ros1: bool
    definition: str = ""
    digest: str = field(default="", compare=False)
    qos: tuple[Any, ...] = ()
    caller: str | None = None
    latching: int | None = None
    serialisation: str = "cdr"

    @property
    def encoding(self) -> str:
        return "ros1" if self.ros1 else self.serialisation


def type_name_of(normalised: str) -> str:
    """`rosbags` puts `msg` into every name, also into those of services' and actions' types."""
    return re.sub(r"^msg/|(?<=/srv/)msg/|(?<=/action/)msg/", "", normalised)


class Message(NamedTuple):
    channel: Channel
    time: int
    data: bytes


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
            messages = _around_damage if ros1 else kind.messages
            for connection, time, data in messages(reader, wanted) if wanted else ():
                yield Message(channels[connection.id], time, data)

    counts: Counter[Channel] = Counter()
    with kind(path) as reader:
        for connection in reader.connections:
            counts[channel(connection)] += connection.msgcount
        return Storage(counts, read, reader.start_time)


def _around_damage(reader: Any, connections: list[Any]) -> Iterator[Any]:
    """A ROS 1 bag's index tells where to go on after a message that cannot be read."""
    times = sorted(entry.time for each in connections for entry in reader.indexes[each.id])
    done = 0
    while done < len(times):
        try:
            for message in reader.messages(connections, start=times[done]):
                done += 1
                yield message
            return
        except Exception:  # its parsers and decompressors each have their own
            done, reader.current_chunk = bisect_right(times, times[done]), (-1, BytesIO())
