"""Copies a bag in its own format. All stays but the messages that are left out."""

from __future__ import annotations

import copy
import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
import zstandard
from mcap import records
from mcap.writer import CompressionType, Writer
from rosbags.rosbag2.metadata import dump_qos_v8

from alert_ros.sources.bags.bag import Bag, is_packed
from alert_ros.sources.bags.mcap_records import ChunkStart, read_records
from alert_ros.sources.bags.sqlite_rows import message_rows, open_database
from alert_ros.sources.bags.storage import Channel

STORAGE_NAMES = {".mcap": "mcap", ".db3": "sqlite3"}


@dataclass
class Edit:
    """`judge` gets each message's topic, time and bytes. It returns whether the message stays, and
    maybe one to put on the `added` channel before it."""

    added: Channel
    judge: Callable[[str, int, bytes], tuple[bool, bytes | None]]


@dataclass
class _Tally:
    """Applies an edit, and keeps what metadata.yaml says of one file."""

    edit: Edit
    counts: Counter[str] = field(default_factory=Counter)
    start: int | None = None
    end: int = 0

    def apply(self, topic: str, time: int, data: bytes) -> tuple[bool, bytes | None]:
        stays, added = self.edit.judge(topic, time, data)
        self.counts.update([topic] * stays + [self.edit.added.topic] * bool(added))
        if stays or added:
            self.start = time if self.start is None else min(self.start, time)
            self.end = max(self.end, time)
        return stays, zstandard.compress(added) if added and is_packed(data) else added


def copy_to_file(bag: Bag, target: Path, edit: Edit) -> None:
    """Several MCAP files may be joined; of SQLite there must be one."""
    _COPIERS[target.suffix]([part.readable for part in bag.parts], target, _Tally(edit))


def copy_to_folder(bag: Bag, folder: Path, edit: Edit) -> None:
    folder.mkdir()
    tallies = {}
    for number, part in enumerate(bag.parts):
        target, tally = folder / f"{folder.name}_{number}{part.readable.suffix}", _Tally(edit)
        _COPIERS[target.suffix]([part.readable], target, tally)
        if part.file.suffix == ".zstd":
            plain, target = target, target.with_name(f"{target.name}.zstd")
            with plain.open("rb") as source, target.open("wb") as sink:
                zstandard.ZstdCompressor().copy_stream(source, sink, size=plain.stat().st_size)
            plain.unlink()
        tallies[target.name] = tally
    document = {"rosbag2_bagfile_information": _metadata(bag, tallies, edit.added)}
    (folder / "metadata.yaml").write_text(yaml.safe_dump(document, sort_keys=False), "utf-8")


def _copy_mcap(sources: Sequence[Path], target: Path, tally: _Tally) -> None:
    profile, compression = "", CompressionType.NONE
    for record in read_records(sources[0]):
        profile = record.profile if isinstance(record, records.Header) else profile
        if isinstance(record, ChunkStart | records.Message):
            compression = CompressionType[getattr(record, "compression", "").upper() or "NONE"]
            break
    with target.open("wb") as file:
        writer = Writer(file, compression=compression)
        writer.start(profile)
        copier = _McapCopier(writer, tally)
        for source in sources:
            copier.copy(source)
        writer.finish()


class _McapCopier:
    def __init__(self, writer: Writer, tally: _Tally) -> None:
        self._writer, self._tally = writer, tally
        self._added = 0

    def copy(self, source: Path) -> None:
        writer, schemas, channels = self._writer, {0: 0}, dict[int, tuple[str, int]]()
        for record in read_records(source):
            match record:
                case records.Schema() if record.id not in schemas:
                    schemas[record.id] = writer.register_schema(
                        record.name, record.encoding, record.data
                    )
                case records.Channel() if record.id not in channels:
                    schema = schemas.get(record.schema_id, 0)
                    new = writer.register_channel(
                        record.topic, record.message_encoding, schema, record.metadata
                    )
                    channels[record.id] = record.topic, new
                case records.Message() if record.channel_id in channels:
                    self._copy_message(record, *channels[record.channel_id])
                case records.Metadata():
                    writer.add_metadata(record.name, record.metadata)
                case records.Attachment():
                    writer.add_attachment(
                        record.create_time,
                        record.log_time,
                        record.name,
                        record.media_type,
                        record.data,
                    )

    def _copy_message(self, message: records.Message, topic: str, channel: int) -> None:
        time = message.log_time
        stays, added = self._tally.apply(topic, time, message.data)
        if added:
            self._added = self._added or self._register(self._tally.edit.added)
            self._writer.add_message(self._added, time, added, time)
        if stays:
            self._writer.add_message(
                channel, time, message.data, message.publish_time, message.sequence
            )

    def _register(self, channel: Channel) -> int:
        name, kind = channel.type_name, "ros2msg"
        about = {"offered_qos_profiles": "", "topic_type_hash": channel.digest}
        if channel.ros1:
            name, kind, about = name.replace("/msg/", "/"), "ros1msg", {"md5sum": channel.digest}
        schema = self._writer.register_schema(name, kind, channel.definition.encode())
        return self._writer.register_channel(channel.topic, channel.encoding, schema, about)


def _copy_sqlite(sources: Sequence[Path], target: Path, tally: _Tally) -> None:
    (source,), channel = sources, tally.edit.added
    with open_database(source) as old, closing(sqlite3.connect(target)) as new, new:
        new.execute("PRAGMA journal_mode = OFF")

        def insert(table: str, values: dict[str, Any]) -> int:
            names, marks = ", ".join(map(_quoted, values)), ", ".join("?" * len(values))
            statement = f"INSERT INTO {_quoted(table)} ({names}) VALUES ({marks})"
            return new.execute(statement, list(values.values())).lastrowid or 0

        query = "SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%'"
        columns = {}
        for kind, name, statement in old.execute(query).fetchall():
            new.execute(statement)
            if kind == "table" and name != "messages":
                rows = old.execute(f"SELECT * FROM {_quoted(name)}")
                columns[name] = {each[0] for each in rows.description}
                for row in rows:
                    insert(name, dict(row))

        topics = dict(new.execute("SELECT id, name FROM topics").fetchall())
        about = _topic_metadata(channel, 8) | {
            "topic_type": channel.type_name,
            "encoding": "ros2msg",
            "encoded_message_definition": channel.definition,
        }
        number = {}
        for table in columns.keys() & {"topics", "message_definitions"}:  # older bags have fewer
            number[table] = insert(
                table, {key: about[key] for key in about.keys() & columns[table]}
            )
        for row in filter(None, message_rows(old)):
            values = {key: value for key, value in dict(row).items() if key != "id"}
            stays, added = tally.apply(
                topics.get(row["topic_id"], ""), row["timestamp"], row["data"]
            )
            if added:
                insert("messages", values | {"topic_id": number["topics"], "data": added})
            if stays:
                insert("messages", values)


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


_COPIERS = {".mcap": _copy_mcap, ".db3": _copy_sqlite}


def _topic_metadata(channel: Channel, version: int) -> dict[str, Any]:
    return {
        "name": channel.topic,
        "type": channel.type_name,
        "serialization_format": channel.encoding,
        "offered_qos_profiles": dump_qos_v8(list(channel.qos)) if version < 9 else [],
        "type_description_hash": channel.digest,
    }


def _metadata(bag: Bag, tallies: dict[str, _Tally], added: Channel) -> dict[str, Any]:
    """The input's, with the new files and counts."""

    def extent(parts: Sequence[_Tally]) -> dict[str, Any]:
        start = min((part.start for part in parts if part.start is not None), default=0)
        return {
            "duration": {"nanoseconds": max(part.end for part in parts) - start},
            "starting_time": {"nanoseconds_since_epoch": start},
            "message_count": sum(part.counts.total() for part in parts),
        }

    about = (
        copy.deepcopy(bag.metadata)
        if "topics_with_message_count" in bag.metadata
        else _fresh_metadata(bag)
    )
    topics = about["topics_with_message_count"]
    topics.append({"topic_metadata": _topic_metadata(added, about.get("version", 8))})
    counts = sum((tally.counts for tally in tallies.values()), Counter[str]())
    for entry in topics:
        entry["message_count"] = counts.pop(entry["topic_metadata"]["name"], 0)
    files = [{"path": name, **extent([tally])} for name, tally in tallies.items()]
    return (
        about | extent(list(tallies.values())) | {"relative_file_paths": [*tallies], "files": files}
    )


def _fresh_metadata(bag: Bag) -> dict[str, Any]:
    """Version 8 is the newest that Humble reads."""
    first = bag.parts[0]
    has_packed = any(is_packed(m.data) for m, _ in zip(first.storage.read(bag.topics), [1]))
    mode = "file" if first.file.suffix == ".zstd" else "message" * has_packed
    channels = {channel.topic: channel for channel in bag.counts}.values()
    return {
        "version": 8,
        "storage_identifier": STORAGE_NAMES[first.readable.suffix],
        "topics_with_message_count": [{"topic_metadata": _topic_metadata(c, 8)} for c in channels],
        "compression_format": "zstd" * bool(mode),
        "compression_mode": mode,
        "custom_data": None,
        "ros_distro": "",
    }
