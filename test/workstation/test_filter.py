"""`filter` is a faithful copy. Its output is read here by readers that did not write it."""

import itertools
import re
import shutil
import sqlite3
import zlib
from contextlib import closing

import numpy as np
import pytest
import yaml
import zstandard
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from kit import BLACK, ROOT, attempt, compress, run, scene
from mcap.reader import make_reader
from mcap.records import Chunk
from mcap.stream_reader import StreamReader
from mcap.writer import CompressionType, Writer
from rosbags import rosbag2
from rosbags.highlevel import AnyReader
from station import IMAGE, INFO, ROS2, header, image_message, info_message, stamp, write_bag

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
    del rows["metadata"]  # rosbag2's own, which names the file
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


def about_of(folder):
    return yaml.safe_load((folder / "metadata.yaml").read_text())["rosbag2_bagfile_information"]


def save_about(folder, about):
    (folder / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": about}))


def scan(index):
    """So large and so random that it fills chunks and pages of its own, however it is packed."""
    return f"<{index:03}>" + np.random.RandomState(index).bytes(400_000).hex()


def add_checksums(file):
    """rosbags writes none, and without them no reader can tell a corrupt message."""
    with file.open("r+b") as stream:
        for index in make_reader(stream).get_summary().chunk_indexes:
            end = index.chunk_start_offset + index.chunk_length
            stream.seek(end - index.compressed_size)
            data = stream.read(index.compressed_size)
            if index.compression:
                data = zstandard.decompress(data, index.uncompressed_size)
            stream.seek(index.chunk_start_offset + 33)
            stream.write(zlib.crc32(data).to_bytes(4, "little"))


def recording(folder, storage, compression, parts):
    """In each part, a good frame, a black one and a good one, each with a scan."""
    folder.mkdir()
    files = []
    for part in range(parts):
        topics = {"/image": [scene(part), BLACK, scene(part)]}
        topics["/lidar"] = [scan(3 * part + index) for index in range(3)]
        one = write_bag(folder / "part", topics, storage, compression, first=3 * part)
        about = about_of(one)
        (name,) = about["relative_file_paths"]
        if storage == "mcap" and compression != "FILE":
            add_checksums(one / name)
        files.append((one / name).rename(folder / name.replace("part", f"in_{part}")).name)
        shutil.rmtree(one)
    for entry in about["topics_with_message_count"]:
        entry["message_count"] *= parts
    save_about(folder, about | {"relative_file_paths": files, "message_count": 6 * parts})
    return folder / files[0]


def played(path):
    """As rosbags plays it, which also tests each CRC: the scans, and the number of frames."""
    with rosbag2.Reader(path) as reader:
        assert len(reader.connections) == len(reader.topics)
        read = [(c.topic, ROS2.deserialize_cdr(d, c.msgtype)) for c, _, d in reader.messages()]
        assert len(read) == reader.message_count
    scans = [message.data for topic, message in read if topic == "/lidar"]
    return scans, sum(topic == "/image" for topic, _ in read)


def own_metadata(file):
    if file.suffix == ".db3":
        text = read_rows(file, "SELECT metadata FROM metadata")[-1][0]
    else:
        text = read_mcap(file)["metadata"][-1].metadata["serialized_metadata"]
    return yaml.load(text, yaml.BaseLoader)  # as text, as rosbag2 reads it


def read_rows(file, query):
    with closing(sqlite3.connect(file)) as database:
        return database.execute(query).fetchall()


STORED = [("mcap", mode) for mode in (None, "STORAGE", "FILE")]
STORED += [("sqlite3", mode) for mode in (None, "MESSAGE", "FILE")]


@settings(max_examples=40, phases=[Phase.generate])
@given(
    st.sampled_from(STORED),
    st.integers(1, 2),
    st.sampled_from(["", ".mcap", ".db3"]),
    st.sampled_from([None, None, 0.3, 0.6]),
)
def test_any_bag_plays_after_filter_and_any_loss_is_told(folder, stored, parts, suffix, damage_at):
    source = folder / f"in{next(_numbers)}"
    first = recording(source, *stored, parts)
    if damage_at:
        data = bytearray(first.read_bytes())
        start = int(damage_at * len(data))
        data[start : start + 20_000] = b"\xee" * 20_000
        first.write_bytes(data)
    output = folder / f"out_{source.name}{suffix}"
    outcome = attempt("filter", source, "--max-gap", 0, "-o", output)
    if outcome.status:  # a file that is compressed as a whole may be lost as a whole
        assert damage_at and stored[1] == "FILE" and not output.exists()
        return
    scans, frames = played(output)
    sent = [scan(index) for index in range(3 * parts)]
    if not damage_at:
        assert (scans, frames) == (sent, 2 * parts) and "cannot be read" not in outcome.err
    elif stored[1] != "FILE":
        assert scans == [each for each in sent if each in scans] and len(scans) >= len(sent) - 2
        assert f"{len(sent) - len(scans)} of {len(sent)} on /lidar" in outcome.err
    else:
        assert "damaged" in outcome.err or "cannot be read" in outcome.err
    if suffix and not damage_at:
        about = own_metadata(output)
        assert (about["relative_file_paths"], about["compression_mode"]) == ([output.name], "")
    shutil.rmtree(source)


def test_a_corrupt_chunk_or_attachment_gets_no_valid_crc(tmp_path):
    source = tmp_path / "a.mcap"
    with source.open("wb") as file:
        writer = Writer(file, chunk_size=1, compression=CompressionType.NONE)
        writer.start("ros2")
        ((_, time, data, _),) = messages_of([True], [])
        image = writer.register_channel(
            "/image", "cdr", writer.register_schema(IMAGE, "ros2msg", b"")
        )
        log = writer.register_channel("/log", "json", 0)
        writer.add_message(image, time, data, time)
        for text in (b'"sound"', b'"fragile"'):
            writer.add_message(log, time, text, time)
        writer.add_attachment(1, 2, "notes.txt", "text/plain", b"fragile")
        writer.finish()
    source.write_bytes(source.read_bytes().replace(b"fragile", b"corrupt"))
    said = run("filter", source, "-o", tmp_path / "b.mcap").err
    copy = (tmp_path / "b.mcap").read_bytes()
    assert "1 of 2 on /log" in said and b"sound" in copy and b"corrupt" not in copy


def test_messages_that_had_no_checksum_get_none(tmp_path):
    source = write_bag(tmp_path / "a", {"/image": [scene()]})
    run("filter", source, "-o", tmp_path / "b.mcap")
    with (tmp_path / "b.mcap").open("rb") as file:
        found = StreamReader(file, emit_chunks=True).records
        assert [each.uncompressed_crc for each in found if isinstance(each, Chunk)] == [0]


def test_a_camera_that_was_recorded_raw_and_compressed_is_filtered_in_both(tmp_path):
    jpeg_type = "sensor_msgs/msg/CompressedImage"
    with rosbag2.Writer(tmp_path / "a", version=9) as writer:
        topics = {"/c/image": IMAGE, "/c/image/compressed": jpeg_type, "/c/camera_info": INFO}
        connections = [writer.add_connection(*each, typestore=ROS2) for each in topics.items()]
        for index, frame in enumerate([scene(), BLACK, scene(1)]):
            time = stamp(index)
            jpeg = ROS2.types[jpeg_type](
                header(ROS2, time), "jpeg", np.frombuffer(compress(frame), "u1")
            )
            messages = (image_message(ROS2, frame, time), jpeg, info_message(ROS2, time))
            for connection, message in zip(connections, messages):
                writer.write(connection, time, ROS2.serialize_cdr(message, connection.msgtype))
    run("filter", tmp_path / "a", "-o", tmp_path / "b")
    with rosbag2.Reader(tmp_path / "b") as reader:
        kept = [time for each, time, _ in reader.messages() if each.topic in topics]
    assert kept == [stamp(0)] * 3 + [stamp(2)] * 3


def test_custom_data_stays_text(tmp_path):
    source = write_bag(tmp_path / "a", {"/image": [scene()]}, "sqlite3")
    written = {"robot": "0017", "firmware": "1.10", "lights": "on", "start": "12:30"}
    plain = ", ".join(f"{key}: {value}" for key, value in written.items())
    text = (source / "metadata.yaml").read_text()
    (source / "metadata.yaml").write_text(
        text.replace("custom_data: null", f"custom_data: {{{plain}}}")
    )
    run("filter", source, "-o", tmp_path / "b")
    run("filter", source, "-o", tmp_path / "c.mcap")
    assert about_of(tmp_path / "b")["custom_data"] == written
    assert own_metadata(tmp_path / "c.mcap")["custom_data"] == written


def test_paths_in_metadata_of_version_3_start_at_the_folder(tmp_path):
    source = write_bag(tmp_path / "a", {"/image": [scene()]}, "sqlite3")
    about = about_of(source) | {"version": 3, "relative_file_paths": ["a/a.db3"]}
    del about["files"]
    save_about(source, about)
    run("filter", source, "-o", tmp_path / "b")
    after = about_of(tmp_path / "b")
    assert after["relative_file_paths"] == ["b/b_0.db3"] and "files" not in after
    assert own_metadata(tmp_path / "b/b_0.db3")["relative_file_paths"] == ["b_0.db3"]


def test_one_file_holds_all_use_of_rosbags_internals():
    internal = re.compile(r"from rosbags\.(rosbag[12]|typesys\.)|\.(indexes|current_chunk)\b")
    users = [f.name for f in (ROOT / "alert_ros").rglob("*.py") if internal.search(f.read_text())]
    assert users == ["rosbags_internals.py"]
