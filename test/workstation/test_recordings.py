"""Video, damage and odd files."""

import re
import shutil
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import tifffile
from kit import BLACK, compress, dimmed, encode, panning, refusal, run, scene
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from station import IMAGE, ROS2, header, image_message, stamp, write_bag

from alert_ros.sources.opening import open_source

FOXGLOVE, FFMPEG = (
    "foxglove_msgs/msg/CompressedVideo",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
)
COMPRESSED = "sensor_msgs/msg/CompressedImage"
DARK = (17, 18, 26)
FRAMES = [BLACK if index in DARK else panning(index) for index in range(40)]


def packets(codec, frames=FRAMES, b_frames=0, more=""):
    """Each frame's number and bytes, in the order sent. Every tenth is a key frame."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = (
        320,
        240,
        "yuv420p",
        Fraction(1, 25),
    )
    own = f"keyint=10:scenecut=0:bframes={b_frames}:repeat-headers=1:open-gop=0{more}"
    encoder.options = {
        f"{codec[3:]}-params": own + ":log-level=none" * ("5" in codec),
        "preset": "veryfast",
    }
    found = []
    for index, pixels in enumerate(frames):
        frame = av.VideoFrame.from_ndarray(pixels, "bgr24").reformat(format="yuv420p")
        frame.pts = index
        found += encoder.encode(frame)
    return [(packet.pts, bytes(packet)) for packet in found + encoder.encode(None)]


def write_stream(path, kind, name, sent):
    ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    definitions = {
        FOXGLOVE: "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format",
        FFMPEG: "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\n"
        f"uint8 flags\n{'' if ros1 else 'bool is_bigendian'}\nuint8[] data",
    }
    for type_name, text in definitions.items():
        store.register(get_types_from_msg(text, type_name))
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9) as writer:
        connection = writer.add_connection("/cam/video", kind, typestore=store)
        order = {index: place for place, index in enumerate(dict(sent))}
        for index, data in sent:
            time = store.types["builtin_interfaces/msg/Time"](*divmod(stamp(index), 10**9))
            head, payload = (
                store.types["std_msgs/msg/Header"](*[0] * ros1, time, "cam"),
                np.frombuffer(data, "u1"),
            )
            fields = {
                FOXGLOVE: (time, "cam", payload, name),
                FFMPEG: (head, 320, 240, name, index, 0, *[False] * (not ros1), payload),
                COMPRESSED: (head, name, payload),
            }[kind]
            serialise = store.serialize_ros1 if ros1 else store.serialize_cdr
            writer.write(
                connection, stamp(order[index]) + 10**9, serialise(store.types[kind](*fields), kind)
            )
    return path


def numbers(rows, action=None):
    return [
        round((float(r["stamp"]) - 100) * 25) for r in rows if action in (None, r.get("action"))
    ]


@pytest.mark.parametrize(
    ("bag", "kind", "codec", "name", "b_frames"),
    [
        ("a", FOXGLOVE, "libx264", "h264", 0),
        ("a.bag", FOXGLOVE, "libx265", "h265", 0),
        ("a", FFMPEG, "libx264", "libx264", 2),
        ("a", FFMPEG, "libx265", "hevc;nv12;bgr8;rgb8", 2),
        ("a.bag", FFMPEG, "libx264", "h264_nvenc", 0),
        ("a", COMPRESSED, "libx264", "h264", 0),
    ],
)
def test_video_in_a_bag_that_starts_between_key_frames(
    tmp_path, capfd, bag, kind, codec, name, b_frames
):
    path = write_stream(tmp_path / bag, kind, name, packets(codec, b_frames=b_frames)[3:])
    capfd.readouterr()
    outcome = run("score", path)
    assert numbers(outcome.rows) == list(range(10, 40)) and numbers(outcome.rows, "drop") == list(
        DARK
    )
    assert outcome.err.count("\n") == 1 and "7 come before the first key frame" in outcome.err
    assert capfd.readouterr().err == ""


def test_h264_with_intra_refresh_that_was_joined_late(tmp_path):
    sent = packets("libx264", more=":intra-refresh=1")
    whole, late = (
        run("score", write_stream(tmp_path / str(start), FOXGLOVE, "h264", sent[start:])).rows
        for start in (0, 3)
    )
    assert len(late) >= 20
    scores = [[float(row["score"]) for row in rows] for rows in (late, whole[-len(late) :])]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)


@pytest.mark.parametrize(("codec", "name"), [("libx264", "h264"), ("libx265", "h265")])
def test_video_with_one_slice_in_each_message(tmp_path, codec, name):
    sent = packets(codec, more=":slices=3")
    slices = [(i, b"\0\0\1" + unit) for i, data in sent for unit in re.split(b"\0\0\1", data)[1:]]
    assert len(slices) > 2 * len(sent)
    whole, sliced = (
        run("score", write_stream(tmp_path / str(len(each)), FOXGLOVE, name, each))
        for each in (sent, slices)
    )
    for key in ("frame", "stamp", "score"):
        assert [row[key] for row in sliced.rows] == [row[key] for row in whole.rows]
    assert open_source(tmp_path / str(len(slices))).count == 40 and not sliced.err


def test_video_of_a_bayer_mosaic(tmp_path):
    colours = np.full((240, 320, 3), (40, 110, 200), "u1")
    mosaic = np.frombuffer(encode(colours, "bayer_grbg8").data, "u1").reshape(240, 320)
    sent = packets("libx264", [np.dstack([mosaic] * 3)] * 3)
    path = write_stream(tmp_path / "a", FFMPEG, "h264;yuv420p;bayer_grbg8;bayer_grbg8", sent)
    for frame in open_source(path):
        assert np.abs(frame.picture.bgr().mean(axis=(0, 1)) - colours[0, 0]).max() < 20


def test_a_folder_of_videos_as_lerobot_writes_it(tmp_path):
    def record(camera):
        folder = tmp_path / f"videos/chunk-000/observation.images.{camera}"
        folder.mkdir(parents=True)
        return [str(write_video(folder / f"episode_00000{number}.mp4", 3)) for number in range(2)]

    def sources(*options):
        return [row["source"] for row in run("score", tmp_path, *options).rows][::3]

    top = record("top")
    assert sources() == top
    wrist = record("wrist")
    assert "--topic: observation.images.top, observation.images.wrist" in refusal("score", tmp_path)
    assert sources("--topic", "wrist") == sources("--topic", "observation.images.wrist") == wrist


@pytest.mark.parametrize(("noise", "is_frozen"), [(0, True), (3, False)])
def test_a_frozen_sensor_behind_h264_is_told_from_a_still_scene(tmp_path, noise, is_frozen):
    rng = np.random.default_rng(0)
    frames = [(scene() + rng.normal(0, noise, (240, 320, 1))).clip(0, 255) for _ in range(200)]
    sent = packets("libx264", [frame.astype("u1") for frame in frames])
    rows = run("score", write_stream(tmp_path / "a", FOXGLOVE, "h264", sent)).rows
    assert any(row["cause"] == "frozen" for row in rows) == is_frozen


def test_every_verb_reads_video_and_filter_says_why_not(tmp_path, shop):
    path = write_stream(tmp_path / "a", FOXGLOVE, "h264", sent := packets("libx264"))
    segmenter = ["--segmenter", shop / "segmenter.onnx"]
    assert run("search", path, "dark", "--export", tmp_path / "hits").rows[0]["frame"] in map(
        str, DARK
    )
    run("check", path, *segmenter)
    run("train", path, *segmenter, "--max-frames", 8, "-o", tmp_path / "m.npz")
    run("evaluate", path, *segmenter, "-o", tmp_path / "r.html")
    run("tune", path, "--keep", 0.9)
    assert "cannot be cut" in refusal("filter", path, "-o", tmp_path / "new")
    assert "key frame" in refusal(
        "score", write_stream(tmp_path / "b", FOXGLOVE, "h264", sent[1:9])
    )


def write_video(path, count=300):
    with av.open(str(path), "w") as container:
        container.metadata["title"] = "Strasse"
        stream = container.add_stream("libx264", 30, options={"g": "15", "preset": "ultrafast"})
        stream.codec_context.width, stream.codec_context.height = 320, 240
        for index in range(count):
            frame = av.VideoFrame.from_ndarray(scene(index % 7), "bgr24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def test_a_video_with_a_title_that_is_not_utf_8_is_read(tmp_path):
    data = (path := write_video(tmp_path / "a.avi", 5)).read_bytes()
    assert b"Strasse" in data
    path.write_bytes(data.replace(b"Strasse", "Straße ".encode("latin-1")))
    assert len(run("score", path).rows) == 5


@pytest.mark.parametrize(
    ("suffix", "harm"),
    [("mp4", "damaged"), ("mkv", "damaged"), ("avi", "cut off"), ("mkv", "cut off")],
)
def test_a_damaged_video_gives_what_decodes_and_one_line(tmp_path, capfd, suffix, harm):
    data = (path := write_video(tmp_path / f"a.{suffix}")).read_bytes()
    whole, middle = run("score", path), len(data) // 2
    assert (len(whole.rows), whole.err) == (300, "")
    rest = bytes(2**16) + data[middle + 2**16 :] if harm == "damaged" else b""
    path.write_bytes(data[:middle] + rest)
    capfd.readouterr()
    outcome = run("score", path)
    assert (
        outcome.err.count("\n") == 1
        and f"is {harm}; {len(outcome.rows)} of about 300" in outcome.err
    )
    assert len(outcome.rows) > (270 if rest else 140) and capfd.readouterr().err == ""
    assert not rest or outcome.rows[-1] == whole.rows[-1]


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("mcap", None), ("mcap", "STORAGE"), ("sqlite3", None), ("ros1", None), ("ros1", "LZ4")],
)
def test_a_bag_is_read_on_after_damage(tmp_path, storage, compression):
    frames = [scene(index) for index in range(40)]
    path = write_bag(tmp_path / "a.bag", {"/image": frames}, storage, compression)
    file = (
        next(each for each in path.iterdir() if each.suffix != ".yaml") if path.is_dir() else path
    )
    data = bytearray(file.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 300_000] = bytes(300_000)
    file.write_bytes(data)
    outcome = run("score", path)
    found = numbers(outcome.rows)
    assert found == sorted(set(found)) and found[:10] + found[-10:] == [*range(10), *range(30, 40)]
    assert outcome.err.count("\n") == 1 and "damaged" in outcome.err
    run("filter", path, "--threshold", 0, "-o", tmp_path / "b.bag")
    assert numbers((copied := run("score", tmp_path / "b.bag")).rows) == found and not copied.err


def test_a_camera_that_is_recorded_twice_is_one(tmp_path):
    with rosbag2.Writer(tmp_path / "a", version=9) as writer:
        jpeg = ROS2.types[COMPRESSED](header(ROS2, 1), "jpeg", np.frombuffer(compress(BLACK), "u1"))
        for topic, kind, message in (
            ("/cam/image", IMAGE, image_message(ROS2, scene(), 1)),
            ("/cam/image/compressed", COMPRESSED, jpeg),
        ):
            connection = writer.add_connection(topic, kind, typestore=ROS2)
            writer.write(connection, 1, ROS2.serialize_cdr(message, kind))
    assert [row["action"] for row in run("score", tmp_path / "a").rows] == ["pass"]


def test_a_deep_camera_in_a_bag(tmp_path, shop):
    with rosbag2.Writer(tmp_path / "a", version=9) as writer:
        connection = writer.add_connection("/ir", IMAGE, typestore=ROS2)
        for index in range(12):
            pixels = scene(index)[..., 1].astype("<u2") << (1 if index == 11 else 6)
            fields = (
                header(ROS2, stamp(index)),
                240,
                320,
                "16UC1",
                0,
                640,
                pixels.view("u1").ravel(),
            )
            writer.write(
                connection, stamp(index), ROS2.serialize_cdr(ROS2.types[IMAGE](*fields), IMAGE)
            )
    assert "infrared" in refusal("score", tmp_path / "a")
    assert numbers(run("score", tmp_path / "a", "--infrared").rows, "drop") == [11]
    given = ["--infrared", "--segmenter", shop / "segmenter.onnx", "-o", tmp_path / "m.npz"]
    assert "as recorded:    1 frames" in run("train", tmp_path / "a", *given).out


@pytest.mark.parametrize("as_folder", [False, True])
def test_search_finds_all_its_hits_while_the_light_fades(tmp_path, as_folder):
    frames = [dimmed(panning(index // 4, (64, 48)), 1 - index / 1520) for index in range(1500)]
    for index, frame in enumerate(frames * as_folder):
        cv2.imwrite(str(tmp_path / f"{index}.png"), frame)
    source = tmp_path if as_folder else write_bag(tmp_path / "a", {"/image": frames})
    hits = run("search", source, "dark", "--top", 10).rows
    assert len(hits) == 10 and (as_folder or np.diff(sorted(numbers(hits))).min() >= 50)


def test_every_page_of_a_tiff_and_separate_planes(tmp_path, model):
    cv2.imwritemulti(str(tmp_path / "pages.tif"), [scene(), BLACK, scene(1)])
    planes = scene()[..., ::-1].transpose(2, 0, 1).astype("u2") * 257
    tifffile.imwrite(tmp_path / "planar.tif", planes, photometric="rgb", planarconfig="separate")
    shutil.copy(tmp_path / "planar.tif", tmp_path / "two.tif")
    tifffile.imwrite(
        tmp_path / "two.tif", planes, photometric="rgb", planarconfig="separate", append=True
    )
    scores = {row["frame"]: float(row["score"]) for row in run("score", tmp_path).rows}
    expected = {
        f"pages.tif#{n}": model.score(f) for n, f in enumerate([scene(), BLACK, scene(1)], 1)
    }
    assert scores == expected | dict.fromkeys(
        ["planar.tif", "two.tif#1", "two.tif#2"], model.score(scene())
    )
