"""Copies a bag in its own format. All stays but the messages that are left out."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import zstandard
from mcap import records
from mcap.writer import CompressionType, Writer

from alert_ros.sources.bags.bag import Bag
from alert_ros.sources.bags.channel import Channel
from alert_ros.sources.bags.edit import Edit, Tally
from alert_ros.sources.bags.mcap_records import ChunkStart, Damage, read_records
from alert_ros.sources.bags.metadata import file_metadata, folder_metadata, topic_metadata
from alert_ros.sources.bags.sqlite_rows import message_rows, open_database

# Where rosbag2 keeps its copy of metadata.yaml in an MCAP file.
_ROSBAG2_RECORD = "rosbag2"
_ROSBAG2_KEY = "serialized_metadata"


def copy_to_file(bag: Bag, target: Path, edit: Edit) -> None:
    """Several MCAP files may be joined; of SQLite there must be one."""
    sources = [part.readable for part in bag.parts]
    _COPIERS[target.suffix](sources, target, Tally(edit, keeps_packing=False))


def copy_to_folder(bag: Bag, folder: Path, edit: Edit) -> None:
    folder.mkdir()
    tallies = {}
    for number, part in enumerate(bag.parts):
        target = folder / f"{folder.name}_{number}{part.readable.suffix}"
        tally = Tally(edit, keeps_packing=True)
        _COPIERS[target.suffix]([part.readable], target, tally)
        if part.file.suffix == ".zstd":
            target = _compressed(target)
        tallies[target] = tally
    (folder / "metadata.yaml").write_text(folder_metadata(bag, tallies), "utf-8")


def _compressed(plain: Path) -> Path:
    packed = plain.with_name(f"{plain.name}.zstd")
    with plain.open("rb") as source, packed.open("wb") as sink:
        zstandard.ZstdCompressor().copy_stream(source, sink, size=plain.stat().st_size)
    plain.unlink()
    return packed


def _how_written(source: Path) -> tuple[str, ChunkStart]:
    """Its profile, and its first chunk."""
    profile = ""
    for record in read_records(source):
        if isinstance(record, records.Header):
            profile = record.profile
        if isinstance(record, ChunkStart):
            return profile, record
        if isinstance(record, records.Message):
            break
    return profile, ChunkStart("", has_checksum=False)


def _copy_mcap(sources: Sequence[Path], target: Path, tally: Tally) -> None:
    profile, chunk = _how_written(sources[0])
    compression = CompressionType[chunk.compression.upper() or "NONE"]
    with target.open("wb") as file:
        # A new checksum would vouch for messages that could not be checked.
        writer = Writer(file, compression=compression, enable_crcs=chunk.has_checksum)
        writer.start(profile)
        copier = _McapCopier(writer, tally)
        for source in sources:
            copier.copy(source)
        if copier.own_metadata:
            text = file_metadata(copier.own_metadata, target, tally)
            writer.add_metadata(_ROSBAG2_RECORD, {_ROSBAG2_KEY: text})
        writer.finish()


class _McapCopier:
    """Each file of a split bag repeats the schemas and channels, under numbers of its own."""

    def __init__(self, writer: Writer, tally: Tally) -> None:
        self._writer = writer
        self._tally = tally
        self._added = 0
        self._schemas: dict[object, int] = {}
        self._channels: dict[object, int] = {}
        #: The latest that rosbag2 wrote.
        self.own_metadata = ""

    def copy(self, source: Path) -> None:
        writer = self._writer
        schemas = {0: 0}
        channels: dict[int, tuple[str, int]] = {}
        for record in read_records(source):
            match record:
                case records.Schema():
                    schemas[record.id] = self._schema_number(record)
                case records.Channel() if record.id not in channels:
                    number = self._channel_number(record, schemas.get(record.schema_id, 0))
                    channels[record.id] = record.topic, number
                case records.Message() if record.channel_id in channels:
                    self._copy_message(record, *channels[record.channel_id])
                case records.Message() | Damage():
                    self._tally.edit.met_damage = True
                case records.Metadata() if _ROSBAG2_KEY in record.metadata:
                    self.own_metadata = record.metadata[_ROSBAG2_KEY]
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

    def _schema_number(self, schema: records.Schema) -> int:
        key = (schema.name, schema.encoding, schema.data)
        if key not in self._schemas:
            self._schemas[key] = self._writer.register_schema(*key)
        return self._schemas[key]

    def _channel_number(self, channel: records.Channel, schema: int) -> int:
        about = (channel.topic, channel.message_encoding, schema)
        key = (about, frozenset(channel.metadata.items()))
        if key not in self._channels:
            self._channels[key] = self._writer.register_channel(*about, channel.metadata)
        return self._channels[key]

    def _copy_message(self, message: records.Message, topic: str, channel: int) -> None:
        time = message.log_time
        kept, added = self._tally.apply(topic, time, message.data)
        if added:
            self._added = self._added or self._register(self._tally.edit.added)
            self._writer.add_message(self._added, time, added, time)
        if kept is not None:
            self._writer.add_message(channel, time, kept, message.publish_time, message.sequence)

    def _register(self, channel: Channel) -> int:
        name, kind = channel.type_name, "ros2msg"
        about = {"offered_qos_profiles": "", "topic_type_hash": channel.digest}
        if channel.ros1:
            name, kind, about = name.replace("/msg/", "/"), "ros1msg", {"md5sum": channel.digest}
        schema = self._writer.register_schema(name, kind, channel.definition.encode())
        return self._writer.register_channel(channel.topic, channel.encoding, schema, about)


def _copy_sqlite(sources: Sequence[Path], target: Path, tally: Tally) -> None:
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
        about = topic_metadata(channel) | {
            "topic_type": channel.type_name,
            "encoding": "ros2msg",
            "encoded_message_definition": channel.definition,
        }
        number = {}
        for table in columns.keys() & {"topics", "message_definitions"}:  # older bags have fewer
            number[table] = insert(
                table, {key: about[key] for key in about.keys() & columns[table]}
            )
        for row in message_rows(old):
            if row is None or row["topic_id"] not in topics:
                tally.edit.met_damage = True
                continue
            values = {key: value for key, value in dict(row).items() if key != "id"}
            kept, added = tally.apply(topics[row["topic_id"]], row["timestamp"], row["data"])
            if added:
                insert("messages", values | {"topic_id": number["topics"], "data": added})
            if kept is not None:
                insert("messages", values | {"data": kept})
        if "metadata" in columns:
            for row_id, text in new.execute("SELECT id, metadata FROM metadata").fetchall():
                edited = file_metadata(text, target, tally)
                new.execute("UPDATE metadata SET metadata = ? WHERE id = ?", [edited, row_id])


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


_COPIERS = {".mcap": _copy_mcap, ".db3": _copy_sqlite}
