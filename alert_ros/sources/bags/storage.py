"""One storage file of a bag, as `rosbags` reads it when it is whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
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
    cut_off: bool = False


def open_whole(path: Path) -> Storage:
    """Raises whatever `rosbags` raises for a file that it cannot read."""
    ros1 = path.suffix in (".bag", ".active")
    kind: Any = rosbag1.Reader if ros1 else rosbag2.Reader

    def channel(connection: Any) -> Channel:
        common = (
            connection.topic,
            connection.msgtype,
            ros1,
            connection.msgdef.data,
            connection.digest,
        )
        if ros1:
            return Channel(*common, (), connection.ext.callerid, connection.ext.latching)
        return Channel(*common, tuple(connection.ext.offered_qos_profiles))

    def read(topics: Collection[str]) -> Iterator[Message]:
        with kind(path) as reader:
            wanted = [each for each in reader.connections if each.topic in topics]
            channels = {each.id: channel(each) for each in wanted}
            for connection, time, data in reader.messages(wanted) if wanted else ():
                yield Message(channels[connection.id], time, data)

    counts: Counter[Channel] = Counter()
    with kind(path) as reader:
        for connection in reader.connections:
            counts[channel(connection)] += connection.msgcount
        return Storage(counts, read, reader.start_time)
