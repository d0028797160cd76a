"""Copies a bag in its own format. All stays but the messages that are left out."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import yaml
import zstandard
from mcap import records
from mcap.writer import CompressionType, Writer

from alert_ros.sources.bags.bag import Bag
from alert_ros.sources.bags.edit import Edit, Tally
from alert_ros.sources.bags.mcap_records import ChunkStart, read_records
from alert_ros.sources.bags.metadata import edited_metadata, topic_metadata
from alert_ros.sources.bags.sqlite_rows import message_rows, open_database
from alert_ros.sources.bags.storage import Channel


def copy_to_file(bag: Bag, target: Path, edit: Edit) -> None:
    """Several MCAP files may be joined; of SQLite there must be one."""
    _COPIERS[target.suffix]([part.readable for part in bag.parts], target, Tally(edit))


def copy_to_folder(bag: Bag, folder: Path, edit: Edit) -> None:
    folder.mkdir()
    tallies = {}
    for number, part in enumerate(bag.parts):
        target, tally = folder / f"{folder.name}_{number}{part.readable.suffix}", Tally(edit)
        _COPIERS[target.suffix]([part.readable], target, tally)
        if part.file.suffix == ".zstd":
            plain, target = target, target.with_name(f"{target.name}.zstd")
            with plain.open("rb") as source, target.open("wb") as sink:
                zstandard.ZstdCompressor().copy_stream(source, sink, size=plain.stat().st_size)
            plain.unlink()
        tallies[target.name] = tally
    document = {"rosbag2_bagfile_information": edited_metadata(bag, tallies, edit.added)}
    (folder / "metadata.yaml").write_text(yaml.safe_dump(document, sort_keys=False), "utf-8")


def _copy_mcap(sources: Sequence[Path], target: Path, tally: Tally) -> None:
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
    def __init__(self, writer: Writer, tally: Tally) -> None:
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
