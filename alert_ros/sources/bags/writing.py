"""Writes an edited bag: a copy in its own format where the name allows, or else a converted one."""

from __future__ import annotations

import logging
import re
import sqlite3
from dataclasses import replace
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from alert_ros.core.errors import AlertError
from alert_ros.core.files import staged
from alert_ros.sources.bags.bag import Bag
from alert_ros.sources.bags.channel import Channel
from alert_ros.sources.bags.copying import copy_to_file, copy_to_folder
from alert_ros.sources.bags.edit import Edit, Tally
from alert_ros.sources.bags.metadata import BAG_VERSION, STORAGE_NAMES
from alert_ros.sources.bags.rosbags_internals import add_ros2_connection

_log = logging.getLogger(__name__)


def check_bag_name(path: Path, like: Bag) -> None:
    if path.exists():
        raise AlertError(f"{path}: exists already; a bag is never overwritten")
    endings = {".bag", like.parts[0].readable.suffix} - {".active"}
    if like.ros1 and path.suffix not in endings:
        names = " or ".join(sorted(endings))
        raise AlertError(f"{path}: the input holds ROS 1 messages, so the name must end in {names}")


def write_edited(bag: Bag, path: Path, edit: Edit) -> None:
    """A ROS 1 file, a bare .mcap or .db3 file if the name says so, or else a ROS 2 folder."""
    kinds = [part.readable.suffix for part in bag.parts]
    with staged(path) as draft:
        try:
            if not bag.ros1 and path.suffix not in STORAGE_NAMES:
                copy_to_folder(bag, draft, edit)
            elif kinds == [path.suffix] == [".db3"] or {*kinds} == {path.suffix} == {".mcap"}:
                copy_to_file(bag, draft, edit)
            else:
                _convert(bag, draft, edit)
        except sqlite3.Error as error:
            raise OSError(str(error)) from error
    if ".mcap" in kinds and path.suffix == (".bag" if bag.ros1 else ".db3"):
        _log.warning(
            f"{path}: this format has no place for MCAP's attachments, metadata or publish times"
        )
    _tell_losses(bag, path, edit)


def _tell_losses(bag: Bag, path: Path, edit: Edit) -> None:
    recorded = bag.recorded_counts
    lost = [f"{n} of {recorded[topic]} on {topic}" for topic, n in (recorded - edit.read).items()]
    if lost:
        _log.warning(f"{path}: lacks the messages that cannot be read: {', '.join(sorted(lost))}")
    elif edit.met_damage:
        _log.warning(f"{path}: lacks a damaged part of {bag.path}")


def _convert(bag: Bag, draft: Path, edit: Edit) -> None:
    # The writer names its file after its folder, and records that name inside it.
    folder = draft.with_name("folder") / draft.stem
    writer: Any = _ros1_writer(draft, bag) if bag.ros1 else _ros2_writer(folder, draft.suffix, bag)
    tally = Tally(edit, keeps_packing=False)
    with writer:
        connect = _connect_ros1 if bag.ros1 else _connect_ros2
        connections = {each: connect(writer, each, bag) for each in (*bag.counts, edit.added)}
        # A channel that is read past damage may be described a little otherwise.
        by_topic = {channel.topic: connection for channel, connection in connections.items()}
        for channel, time, data in bag.packed_messages(bag.topics):
            kept, added = tally.apply(channel.topic, time, data)
            if added:
                writer.write(connections[edit.added], time, added)
            if kept is not None:
                writer.write(connections.get(channel) or by_topic[channel.topic], time, kept)
    if not bag.ros1:
        (folder / draft.name).rename(draft)


def _ros1_writer(path: Path, like: Bag) -> rosbag1.Writer:
    writer = rosbag1.Writer(path)
    with like.parts[0].readable.open("rb") as file:  # its first chunk starts after 4 kB
        if found := re.search(rb"\0compression=(bz2|lz4)", file.read(4200)):
            writer.set_compression(writer.CompressionFormat[found[1].decode().upper()])
    return writer


def _ros2_writer(folder: Path, suffix: str, like: Bag) -> rosbag2.Writer:
    plugin = rosbag2.StoragePlugin[STORAGE_NAMES[suffix].upper()]
    writer = rosbag2.Writer(folder, version=BAG_VERSION, storage_plugin=plugin)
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
    return add_ros2_connection(writer, replace(channel, definition=definition, digest=digest))
