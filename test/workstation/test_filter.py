"""`filter` is a faithful copy. Its output is read here by readers that did not write it."""

import itertools
import sqlite3
from contextlib import closing

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import BLACK, run, scene
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from rosbags.highlevel import AnyReader
from station import IMAGE, INFO, ROS2, image_message, info_message, stamp, write_bag

_numbers = itertools.count()
# A name, a schema with its encoding, and the messages' encoding.
OTHERS = [
    ("/log", ("acme.Log", "jsonschema"), "json"),
    ("/plain", None, "json"),
    ("/add/_service_event", ("example_interfaces/srv/AddTwoInts_Event", "ros2msg"), "cdr"),
    ("/pose", ("foxglove.Pose", "protobuf"), "protobuf"),
]
BAGS = st.tuples(
    st.lists(st.booleans(), min_size=1, max_size=6),
    st.lists(
        st.tuples(st.sampled_from(OTHERS), st.integers(-1, 6), st.binary(max_size=9)), max_size=6
    ),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("filter")


def messages_of(goods, others):
    """Each with its channel, time, bytes, and whether it must stay."""
    for index, good in enumerate(goods):
        frame = image_message(
            ROS2, scene(index, (160, 120)) if good else BLACK[:8, :8], stamp(index)
        )
        yield (
            ("/image", (IMAGE, "ros2msg"), "cdr"),
            stamp(index),
            bytes(ROS2.serialize_cdr(frame, IMAGE)),
            good,
        )
    for channel, index, data in others:
        yield channel, stamp(index), data, True


def filtered(source, name):
    run(
        "filter",
        source,
        "--max-gap",
        0,
        "-o",
        output := source.with_name(f"out_{source.stem}{name}"),
    )
    return output if name else next(output.glob(f"*{source.suffix}"))


def read_mcap(path):
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        summary = reader.get_summary()
        schemas = {0: None} | {k: (s.name, s.encoding, s.data) for k, s in summary.schemas.items()}
        return {
            "profile": reader.get_header().profile,
            "compression": {chunk.compression for chunk in summary.chunk_indexes},
            "channels": [
                (c.topic, c.message_encoding, c.metadata, schemas[c.schema_id])
                for c in summary.channels.values()
                if c.topic != "/gate/decision"
            ],
            "metadata": list(reader.iter_metadata()),
            "attachments": list(reader.iter_attachments()),
            "messages": [
                (c.topic, m.log_time, m.publish_time, m.sequence, m.data)
                for _, c, m in reader.iter_messages(log_time_order=False)
                if c.topic != "/gate/decision"
            ],
        }


@settings(max_examples=25)
@given(BAGS, st.sampled_from(CompressionType), st.sampled_from(["", ".mcap"]))
def test_an_mcap_round_trip(folder, contents, compression, name):
    source, sent = folder / f"{next(_numbers)}.mcap", list(messages_of(*contents))
    with source.open("wb") as file:
        writer, channels = Writer(file, chunk_size=30_000, compression=compression), {}
        writer.start("ros2")
        writer.add_metadata("vehicle", {"name": "seven"})
        for channel in (sent[0][0], *OTHERS):
            topic, schema, encoding = channel
            number = writer.register_schema(*schema, b"int8 a\n") if schema else 0
            channels[channel] = writer.register_channel(topic, encoding, number, {"own": topic})
        for number, (channel, time, data, _) in enumerate(sent):
            writer.add_message(channels[channel], time, data, time - 5, number)
        writer.add_attachment(1, 2, "calibration.yaml", "text/yaml", b"k: 1")
        writer.finish()
    before, after = read_mcap(source), read_mcap(filtered(source, name))
    assert after == before | {"messages": [m for m, s in zip(before["messages"], sent) if s[3]]}


def read_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        tables = dict(database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
        rows = {name: database.execute(f"SELECT * FROM {name}").fetchall() for name in tables}
    ours = [row[0] for row in rows["topics"] if row[1] == "/gate/decision"]
    rows["messages"] = [row[1:] for row in rows["messages"] if row[1] not in ours]
    return tables, {
        k: [row for row in v if "DiagnosticArray" not in str(row)] for k, v in rows.items()
    }


@settings(max_examples=15)
@given(BAGS, st.sampled_from(["", ".db3"]))
def test_an_sqlite_round_trip(folder, contents, name):
    empty, sent = (
        write_bag(folder / f"e{next(_numbers)}", {}, "sqlite3"),
        list(messages_of(*contents)),
    )
    source = next(empty.glob("*.db3")).rename(folder / f"{empty.name}.db3")
    with closing(sqlite3.connect(source)) as database, database:
        database.executescript("CREATE TABLE notes(text); INSERT INTO notes VALUES ('mine')")
        channels = [sent[0][0], *OTHERS]
        for number, (topic, schema, encoding) in enumerate(channels, 1):
            row = (number, topic, schema[0] if schema else "", encoding, "", f"RIHS01_{number}")
            database.execute("INSERT INTO topics VALUES (?, ?, ?, ?, ?, ?)", row)
        for channel, time, data, _ in sent:
            row = (channels.index(channel) + 1, time, data)
            database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", row)
    (tables, before), after = read_sqlite(source), read_sqlite(filtered(source, name))
    assert after == (
        tables,
        before | {"messages": [m for m, s in zip(before["messages"], sent) if s[3]]},
    )


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("mcap", "FILE"), ("sqlite3", "FILE"), ("sqlite3", "MESSAGE"), ("mcap", "STORAGE")],
)
def test_a_folder_keeps_its_metadata_and_compression(tmp_path, storage, compression):
    source = write_bag(tmp_path / "a", {"/image": [scene(), BLACK, scene(1)]}, storage, compression)
    run("filter", source, "-o", tmp_path / "b")
    before, after = (
        yaml.safe_load((tmp_path / f"{name}/metadata.yaml").read_text())[
            "rosbag2_bagfile_information"
        ]
        for name in "ab"
    )
    changed = {key for key in before if before[key] != after[key]}
    assert changed == {"relative_file_paths", "files", "message_count", "topics_with_message_count"}
    with AnyReader([tmp_path / "b"]) as reader:
        read = [type(reader.deserialize(d, c.msgtype)).__msgtype__ for c, _, d in reader.messages()]
    assert (read.count(IMAGE), len(read), after["message_count"]) == (2, 5, 5)


def test_a_ros_1_bag_keeps_its_compression(tmp_path):
    run(
        "filter",
        write_bag(tmp_path / "a.bag", {"/i": [scene()]}, "ros1", "LZ4"),
        "-o",
        tmp_path / "b.bag",
    )
    assert b"compression=lz4" in (tmp_path / "b.bag").read_bytes()


def test_one_latched_camera_info_outlives_dark_first_frames(tmp_path):
    source = write_bag(
        tmp_path / "a",
        {"/cam/image": [BLACK, BLACK, scene()], "/cam/camera_info": [None] * 3},
        "sqlite3",
    )
    with closing(sqlite3.connect(next(source.glob("*.db3")))) as database, database:
        database.execute("DELETE FROM messages WHERE topic_id = 2 AND id > 2")
    run("filter", source, "-o", tmp_path / "b")
    with AnyReader([tmp_path / "b"]) as reader:
        kept = [bytes(data) for each, _, data in reader.messages() if each.msgtype == INFO]
    assert kept == [bytes(ROS2.serialize_cdr(info_message(ROS2, stamp(0)), INFO))]
