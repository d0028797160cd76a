"""Writes a bag of the same kind as another, with its topics, definitions and QoS."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from alert_ros.core.errors import AlertError
from alert_ros.core.files import staged
from alert_ros.sources.bags.bag import Bag
from alert_ros.sources.bags.storage import Channel, Message

_STORAGES = {".mcap": rosbag2.StoragePlugin.MCAP, ".db3": rosbag2.StoragePlugin.SQLITE3}


class _NoHash(str):
    """Empty, as in the bag that it came from, yet true: the writer insists on a hash."""

    def __bool__(self) -> bool:
        return True


def check_bag_name(path: Path, ros1: bool) -> None:
    if path.exists():
        raise AlertError(f"{path}: exists already; a bag is never overwritten")
    if ros1 and path.suffix != ".bag":
        raise AlertError(f"{path}: the input holds ROS 1 messages, so the name must end in .bag")


@contextmanager
def bag_writer(
    path: Path, like: Bag, channels: Iterable[Channel]
) -> Iterator[Callable[[Message], None]]:
    """A ROS 1 file, a bare .mcap or .db3 file if the name says so, or else a ROS 2 folder."""
    ros1 = any(channel.ros1 for channel in like.counts)
    with staged(path) as draft:
        bare = not ros1 and path.suffix in _STORAGES
        folder = draft.with_name(f"{draft.stem}_0") if bare else draft
        writer: Any = rosbag1.Writer(draft) if ros1 else _ros2_writer(folder, path, like)
        try:
            with writer:
                connect = _connect_ros1 if ros1 else _connect_ros2
                connections = {channel: connect(writer, channel, like) for channel in channels}
                yield lambda message: writer.write(connections[message.channel], *message[1:])
        except sqlite3.Error as error:
            raise OSError(str(error)) from error
        if bare:
            next(folder.glob(f"*{path.suffix}")).rename(draft)


def _ros2_writer(folder: Path, name: Path, like: Bag) -> rosbag2.Writer:
    stored_as = Path(like.files[0].name.removesuffix(".zstd")).suffix
    storage = _STORAGES.get(name.suffix, _STORAGES[stored_as])
    # Version 8 is the newest that Humble reads.
    writer = rosbag2.Writer(folder, version=8, storage_plugin=storage)
    for key, value in (like.metadata.get("custom_data") or {}).items():
        writer.set_custom_data(key, str(value))
    return writer


def _connect_ros1(writer: Any, channel: Channel, like: Bag) -> Any:
    digest = channel.digest
    if not digest:
        store = get_typestore(Stores.EMPTY)
        store.register(get_types_from_msg(channel.definition, channel.type_name))
        digest = store.generate_msgdef(channel.type_name)[1]
    return writer.add_connection(
        channel.topic,
        channel.type_name,
        msgdef=channel.definition,
        md5sum=digest,
        callerid=channel.caller,
        latching=channel.latching,
    )


def _connect_ros2(writer: Any, channel: Channel, like: Bag) -> Any:
    definition = channel.definition
    # Only Humble and older record no definitions, and readers want all of them or none.
    if not definition and channel.type_name in (store := get_typestore(Stores.ROS2_HUMBLE)).types:
        definition = store.generate_msgdef(channel.type_name, ros_version=2)[0]
    listed = (
        entry["topic_metadata"] for entry in like.metadata.get("topics_with_message_count", [])
    )
    digests = {about["type"]: about.get("type_description_hash") for about in listed}
    digest = channel.digest or digests.get(channel.type_name) or ""
    connection = writer.add_connection(
        channel.topic,
        channel.type_name,
        msgdef=definition,
        rihs01=digest or _NoHash(),
        offered_qos_profiles=channel.qos,
    )
    # The writer has no way to say that a type has no hash, so its own record is corrected.
    writer.connections[-1] = connection._replace(digest=digest)
    return writer.connections[-1]
