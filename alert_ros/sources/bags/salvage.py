"""Reads storage files from front to back, for those that `rosbags` refuses: files cut off by a loss
of power, and MCAP with the ROS 1 profile.

Its ROS 1 reader has no public way to read without the index, so its record parsers are used here.
"""

from __future__ import annotations

import io
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

from mcap.reader import NonSeekingReader
from rosbags.rosbag1 import reader as ros1
from rosbags.rosbag2.metadata import parse_qos
from rosbags.typesys.msg import normalize_msgtype

from alert_ros.sources.bags.storage import Channel, Message, Storage


def salvage(path: Path) -> Storage:
    """What can be read. Raises the reader's error if nothing can."""
    scan = {".mcap": _scan_mcap, ".db3": _scan_sqlite}.get(path.suffix, _scan_ros1)

    def read(topics: Collection[str]) -> Iterator[Message]:
        with suppress(Exception):  # the cut, which the first scan has reported
            yield from (message for message in scan(path) if message.channel.topic in topics)

    # A ROS 1 bag comes here only without its index, which is written last.
    storage = Storage(Counter(), read, cut_off=scan is _scan_ros1)
    try:
        for message in scan(path):
            storage.start = storage.start if storage.counts else message.time
            storage.counts[message.channel] += 1
    except Exception:
        if not storage.counts:
            raise
        storage.cut_off = True
    return storage


def _scan_mcap(path: Path) -> Iterator[Message]:
    channels: dict[int, Channel] = {}
    with path.open("rb") as file:
        for schema, about, message in NonSeekingReader(file).iter_messages(log_time_order=False):
            if about.id not in channels:
                channels[about.id] = Channel(
                    about.topic,
                    normalize_msgtype(schema.name) if schema else "",
                    about.message_encoding == "ros1",
                    schema.data.decode(errors="replace") if schema else "",
                    about.metadata.get("md5sum", ""),
                    tuple(parse_qos(about.metadata.get("offered_qos_profiles", ""))),
                    about.metadata.get("callerid"),
                    int(about.metadata.get("latching", "0") in ("1", "true")),
                )
            yield Message(channels[about.id], message.log_time, message.data)


def _scan_sqlite(path: Path) -> Iterator[Message]:
    # Without `immutable`, SQLite also reads a write-ahead log, but it then writes beside the file.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as database:
        database.row_factory = sqlite3.Row
        database.execute("PRAGMA writable_schema = ON")  # accepts a file shorter than it claims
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
                tuple(parse_qos(row.get("offered_qos_profiles", ""))),
            )
            for row in map(dict, database.execute("SELECT * FROM topics").fetchall())
        }
        query = "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
        for topic, time, data in database.execute(query):
            yield Message(channels[topic], time, data)


def _scan_ros1(path: Path) -> Iterator[Message]:
    with path.open("rb") as file:
        if file.readline(20) != b"#ROSBAG V2.0\n":
            raise ValueError("it does not start like a ROS 1 bag")
        yield from _ros1_records(file, path.stat().st_size, {})


def _ros1_records(file: BinaryIO, size: int, channels: dict[int, Channel]) -> Iterator[Message]:
    while file.tell() < size:
        header = ros1.Header.read(file)
        kind = header.get_uint8("op")
        if kind == ros1.RecordType.CONNECTION:
            about = ros1.Header.read(file)
            channels[header.get_uint32("conn")] = Channel(
                header.get_string("topic"),
                normalize_msgtype(about.get_string("type")),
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
            records = ros1.decompressors[header.get_string("compression")](data)
            yield from _ros1_records(io.BytesIO(records), len(records), channels)
        elif kind == ros1.RecordType.MSGDATA:
            yield Message(channels[header.get_uint32("conn")], header.get_time("time"), data)
