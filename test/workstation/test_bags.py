import shutil
import sqlite3

import cv2
import pytest
from kit import BLACK, refusal, run, scene
from rosbags.highlevel import AnyReader
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from station import ROS2, drive, write_bag

FRAMES = list(drive(30))
LATCHED = Qos(
    QosHistory.KEEP_LAST, 3, QosReliability.BEST_EFFORT, QosDurability.TRANSIENT_LOCAL,
    QosTime(1, 2), QosTime(3, 4), QosLiveliness.AUTOMATIC, QosTime(5, 6), False,
)  # fmt: skip


def decisions(*arguments):
    return [(row["stamp"], row["score"], row["action"]) for row in run("score", *arguments).rows]


def storage_file(path):
    return (
        next(each for each in path.iterdir() if each.suffix != ".yaml") if path.is_dir() else path
    )


def contents(path):
    with AnyReader([path], default_typestore=ROS2) as reader:
        return [(c.topic, c.ext, time, bytes(data)) for c, time, data in reader.messages()]


@pytest.fixture(scope="module")
def expected(bag):
    return decisions(bag)[:30]


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("mcap", None), ("mcap", "STORAGE"), ("mcap", "FILE"), ("sqlite3", None), ("sqlite3", "FILE"),
     ("sqlite3", "MESSAGE"), ("ros1", None), ("ros1", "LZ4")],
)  # fmt: skip
def test_every_kind_of_bag_reads_alike(tmp_path, expected, storage, compression):
    path = write_bag(tmp_path / "a.bag", {"/image": FRAMES}, storage, compression)
    assert decisions(path) == decisions(storage_file(path)) == expected
    if path.is_dir():
        (path / "metadata.yaml").unlink()
        assert decisions(path) == expected


def test_a_split_bag_is_read_in_order(tmp_path, expected):
    (tmp_path / "whole").mkdir()
    for part, first in ((10, 20), (9, 0)):
        piece = write_bag(tmp_path / f"part_{part}", {"/image": FRAMES[first:][:20]}, first=first)
        shutil.move(storage_file(piece), tmp_path / "whole")
    assert decisions(tmp_path / "whole") == expected


def test_a_db3_without_definitions_is_read_and_filtered(tmp_path, expected):
    path = write_bag(tmp_path / "old", {"/image": FRAMES, "/words": ["a"] * 30}, "sqlite3")
    (path / "metadata.yaml").unlink()
    with sqlite3.connect(storage_file(path)) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
            "UPDATE topics SET type = 'acme/msg/Secret' WHERE name = '/words';"
        )
    assert decisions(path) == expected
    run("filter", path, "-o", tmp_path / "new")
    assert sum(topic == "/words" for topic, *_ in contents(tmp_path / "new")) == 30


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_a_cut_off_bag_gives_what_is_valid_and_says_so(tmp_path, expected, storage):
    path = write_bag(tmp_path / "a.bag", {"/image": FRAMES}, storage)
    file = storage_file(path)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    found = decisions(path)
    assert 12 <= len(found) <= 20 and found == expected[: len(found)]
    assert "cut off" in run("score", path).err
    file.write_bytes(file.read_bytes()[:40])
    assert "is not a bag that can be read" in refusal("score", path)


def test_a_write_ahead_log_is_not_lost(tmp_path):
    file = storage_file(write_bag(tmp_path / "live", {"/image": FRAMES[:3]}, "sqlite3"))
    database = sqlite3.connect(file)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;"
        "INSERT INTO messages SELECT id + 3, topic_id, timestamp + 1000000000, data FROM messages;"
    )
    shutil.copytree(tmp_path / "live", tmp_path / "after_power_loss")
    database.close()
    assert len(decisions(tmp_path / "after_power_loss")) == 6


def test_topics(tmp_path):
    path = write_bag(tmp_path / "two", {"/left": [scene()], "/right": [BLACK]})
    assert "--topic: /left, /right" in refusal("score", path)
    assert "/left, /right" in refusal("score", path, "--topic", "/up")
    assert decisions(path, "--topic", "right")[0][2] == "drop"
    assert "holds no Image" in refusal("score", write_bag(tmp_path / "none", {"/words": ["a"]}))


def test_several_sources_and_a_video(tmp_path, bag):
    writer = cv2.VideoWriter(
        str(tmp_path / "slow.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 2, (320, 240)
    )
    for frame in FRAMES[:8]:
        writer.write(frame)
    writer.release()
    outcome = run("score", tmp_path / "slow.avi", bag)
    assert [row["stamp"] for row in outcome.rows[:2]] == ["0.000000000", "0.500000000"]
    assert [row["source"] for row in outcome.rows] == [str(tmp_path / "slow.avi")] * 8 + [
        str(bag)
    ] * 50
    assert "slow.avi, at 1.0 s to 3.5 s: frames come every 0.50 s" in outcome.err
    (tmp_path / "notes.txt").write_text("hello")
    assert "not an image, a video or a bag" in refusal("score", tmp_path / "notes.txt")


def test_options_win_over_the_parameter_file(tmp_path, bag):
    file = tmp_path / "gate.yaml"
    file.write_text("front:\n  gate:\n    ros__parameters:\n      threshold: 1\n      max_gap: 0\n")
    given = [bag, "--params-file", file, "--node", "/front/gate"]
    assert {row[2] for row in decisions(*given)} == {"drop"}
    assert {row[2] for row in decisions(*given, "--threshold", 0)} == {"pass"}
    assert "threshold must be" in refusal("score", bag, "--threshold", "nan")


@pytest.mark.parametrize(
    ("storage", "name"),
    [("mcap", "out"), ("sqlite3", "out"), ("mcap", "out.mcap"), ("ros1", "out.bag")],
)
def test_filter_removes_dropped_frames_and_their_companions_only(tmp_path, storage, name):
    topics = {
        "/cam/camera_info": [None] * 30,
        "/cam/image_raw": FRAMES,
        "/depth": [BLACK[:4, :4, 0]] * 30,
        "/words": [str(index) for index in range(30)],
    }
    source, output = (
        write_bag(tmp_path / f"in_{name}".removesuffix(".mcap"), topics, storage, qos=[LATCHED]),
        tmp_path / name,
    )
    options = ["--topic", "/cam/image_raw", "--max-rate", 10]
    passed = [row["passed"] == "1" for row in run("score", source, *options).rows]
    run("filter", source, *options, "--companion-topics", "/depth", "-o", output)
    wanted = [m for i, m in enumerate(contents(source)) if passed[i // 4] or m[0] == "/words"]
    assert [each for each in contents(output) if each[0] != "/gate/decision"] == wanted
    assert 5 < sum(passed) < 15
    with AnyReader([output]) as reader:
        recorded = reader.messages([c for c in reader.connections if c.topic == "/gate/decision"])
        statuses = [reader.deserialize(data, c.msgtype).status[0] for c, _, data in recorded]
    assert [{v.key: v.value for v in s.values}["passed"] == "1" for s in statuses] == passed
    assert "exists" in refusal("filter", source, *options, "-o", output)
    assert "input" in refusal("filter", source, *options, "-o", source)
