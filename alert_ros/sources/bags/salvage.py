"""Reads storage files from front to back, for those that `rosbags` refuses: files that are damaged
or cut off, and MCAP with the ROS 1 profile."""

from __future__ import annotations

import re
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from mcap import records

from alert_ros.sources.bags.channel import Channel, Message
from alert_ros.sources.bags.mcap_records import Damage, read_records
from alert_ros.sources.bags.rosbags_internals import full_type_name, read_qos, ros1_records
from alert_ros.sources.bags.seeking import seek_pattern
from alert_ros.sources.bags.sqlite_rows import message_rows, open_database
from alert_ros.sources.bags.storage import Storage

# The length of a chunk's header, and its three fields in any order.
_ROS1_CHUNK = re.compile(
    rb"[()]\0{3}(\x04\0{3}op=\x05|[\x0f\x10]\0{3}compression=(none|bz2|lz4)|\x09\0{3}size=.{4}){3}",
    re.DOTALL,
)


def salvaged_messages(path: Path, topics: Collection[str]) -> Iterator[Message]:
    with suppress(Exception):  # a cut
        yield from (each for each in _scan(path) if each and each.channel.topic in topics)


def salvage(path: Path) -> Storage:
    """What can be read. Raises the reader's error if nothing can."""
    # A ROS 1 bag comes here only if its index, which is written last, is missing or damaged.
    storage = Storage(
        Counter(), partial(salvaged_messages, path), cut_off=path.suffix in (".bag", ".active")
    )
    try:
        for message in _scan(path):
            if message:
                storage.start = storage.start if storage.counts else message.time
                storage.counts[message.channel] += 1
            storage.cut_off |= not message
    except Exception:
        if not storage.counts:
            raise
        storage.cut_off = True
    if storage.cut_off and not storage.counts:
        raise ValueError("it is cut off before its first message")
    return storage


def _scan(path: Path) -> Iterator[Message | None]:
    """None stands for a stretch that cannot be read."""
    return {".mcap": _scan_mcap, ".db3": _scan_sqlite}.get(path.suffix, _scan_ros1)(path)


def _scan_mcap(path: Path) -> Iterator[Message | None]:
    schemas: dict[int, records.Schema] = {}
    channels: dict[int, Channel] = {}
    for record in read_records(path):
        match record:
            case records.Message() if record.channel_id in channels:
                yield Message(channels[record.channel_id], record.log_time, record.data)
            case records.Message() | Damage():
                yield None
            case records.Schema():
                schemas[record.id] = record
            case records.Channel():
                schema = schemas.get(record.schema_id)
                about = record.metadata
                ros1 = record.message_encoding == "ros1"
                channels[record.id] = Channel(
                    record.topic,
                    full_type_name(schema.name) if schema and schema.name else "",
                    ros1,
                    schema.data.decode(errors="replace") if schema else "",
                    about.get("md5sum") or about.get("topic_type_hash", ""),
                    read_qos(about.get("offered_qos_profiles", "")),
                    about.get("callerid"),
                    int(about.get("latching") in ("1", "true")) if ros1 else None,
                    record.message_encoding,
                )


def _scan_sqlite(path: Path) -> Iterator[Message | None]:
    with open_database(path) as database:
        definitions = {}
        with suppress(sqlite3.OperationalError):  # older bags have none
            query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
            definitions = dict(database.execute(query).fetchall())
        channels = {
            row["id"]: Channel(
                row["name"],
                row["type"],
                False,
                definitions.get(row["type"], ""),
                row.get("type_description_hash", ""),
                read_qos(row.get("offered_qos_profiles", "")),
                serialisation=row["serialization_format"],
            )
            for row in map(dict, database.execute("SELECT * FROM topics").fetchall())
        }
        for row in message_rows(database):
            if row and row["topic_id"] in channels:
                yield Message(channels[row["topic_id"]], row["timestamp"], row["data"])
            else:
                yield None


def _scan_ros1(path: Path) -> Iterator[Message | None]:
    channels: dict[int, Channel] = {}
    with path.open("rb") as file:
        if file.readline(20) != b"#ROSBAG V2.0\n":
            raise ValueError("it does not start like a ROS 1 bag")
        start = file.tell()
        while True:
            try:
                for message in ros1_records(file, path.stat().st_size, channels):
                    start = max(start, file.tell() - 1)
                    yield message
                return
            except Exception:  # its parsers and decompressors each have their own
                yield None
            if not seek_pattern(file, start + 1, _ROS1_CHUNK):
                return
            start = file.tell()
