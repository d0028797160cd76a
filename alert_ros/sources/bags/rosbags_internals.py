"""All that we use of `rosbags` beyond its documented API. Look here first when it is upgraded."""

from __future__ import annotations

import io
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, BinaryIO

from rosbags.rosbag1 import reader as ros1
from rosbags.rosbag2.metadata import dump_qos_v8, parse_qos
from rosbags.typesys.msg import normalize_msgtype

from alert_ros.sources.bags.channel import Channel, Message


def type_name_of(name: str) -> str:
    """`rosbags` puts `msg` into every name, also into those of services' and actions' types."""
    return re.sub(r"^msg/|(?<=/srv/)msg/|(?<=/action/)msg/", "", name)


def full_type_name(name: str) -> str:
    """As ROS 2 writes it, also for one of ROS 1."""
    return type_name_of(normalize_msgtype(name))


def read_qos(text: str) -> tuple[Any, ...]:
    return tuple(parse_qos(text))


def qos_before_version_9(profiles: Sequence[Any]) -> str:
    return dump_qos_v8(list(profiles))


class _NoHash(str):
    """Empty, yet true: the writer insists on a hash."""

    def __bool__(self) -> bool:
        return True


def add_ros2_connection(writer: Any, channel: Channel) -> Any:
    """Also for a type without a hash, as Humble records them."""
    connection = writer.add_connection(
        channel.topic,
        channel.type_name,
        msgdef=channel.definition,
        rihs01=channel.digest or _NoHash(),
        serialization_format=channel.encoding,
        offered_qos_profiles=channel.qos,
    )
    writer.connections[-1] = connection._replace(digest=channel.digest)
    return writer.connections[-1]


def ros1_messages_around_damage(reader: Any, connections: list[Any]) -> Iterator[Any]:
    """The index tells where to go on after a message that cannot be read."""
    times = sorted(entry.time for each in connections for entry in reader.indexes[each.id])
    done = 0
    while done < len(times):
        given: Counter[int] = Counter()  # for each connection, at the time that has been reached
        with suppress(Exception):  # its parsers and decompressors each have their own
            for message in reader.messages(connections, start=times[done]):
                done += 1
                given[message[0].id] += 1
                yield message
                if times[done : done + 1] != [message[1]]:
                    given.clear()
            return
        time = times[done]
        for connection in connections:  # the others may have a sound message of the same time
            reader.current_chunk = (-1, io.BytesIO())
            with suppress(Exception):
                found = list(reader.messages([connection], start=time, stop=time + 1))
                yield from found[given[connection.id] :]
        reader.current_chunk = (-1, io.BytesIO())
        done = bisect_right(times, time)


def ros1_records(file: BinaryIO, size: int, channels: dict[int, Channel]) -> Iterator[Message]:
    """From where the file stands, without the index. `channels` fills as they are found."""
    while file.tell() < size:
        header = ros1.Header.read(file)
        kind = header.get_uint8("op")
        if kind == ros1.RecordType.CONNECTION:
            about = ros1.Header.read(file)
            channels[header.get_uint32("conn")] = Channel(
                header.get_string("topic"),
                full_type_name(about.get_string("type")),
                True,
                about.get_string("message_definition"),
                about.get_string("md5sum"),
                caller=about.get("callerid", b"").decode() or None,
                latching=int(about.get("latching") == b"1"),
            )
            continue
        length = ros1.read_uint32(file)
        if kind == ros1.RecordType.CHUNK and header["compression"] == b"none":
            continue  # its records follow in the open, even if its length was never filled in
        data = ros1.read_bytes(file, length)
        if kind == ros1.RecordType.CHUNK:
            inside = ros1.decompressors[header.get_string("compression")](data)
            yield from ros1_records(io.BytesIO(inside), len(inside), channels)
        elif kind == ros1.RecordType.MSGDATA and header.get_uint32("conn") in channels:
            yield Message(channels[header.get_uint32("conn")], header.get_time("time"), data)
