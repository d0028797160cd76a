"""Times each verb on a usual input and on one ten times the size.

    python benchmarks/commands.py DATA [--scratch DIR] [--frames N]

By default it writes 31 GB of bags to DIR, or to the temporary folder, and removes them.
"""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import cv2
import numpy as np
from common import Run, alert_ros, data_parser, median_seconds, print_table
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from alert_ros import load_model
from alert_ros.attributes.search import search
from alert_ros.core.types import SECOND
from alert_ros.images.messages import COMPRESSED_IMAGE, IMAGE
from alert_ros.sources.folder import find_images

STORE = get_typestore(Stores.ROS2_JAZZY)


def write_bag(path: Path, images: list[Path], count: int, kind: str) -> Path:
    """640x480 at 30 Hz."""
    frames = [cv2.resize(np.asarray(cv2.imread(str(image))), (640, 480)) for image in images[:300]]
    payloads = [f.ravel() if kind == IMAGE else cv2.imencode(".jpg", f)[1] for f in frames]
    layout = (480, 640, "bgr8", 0, 1920) if kind == IMAGE else ("jpeg",)
    return _write(path, kind, layout, payloads, count)


def _write(path: Path, kind: str, layout: tuple[Any, ...], payloads: list[Any], count: int) -> Path:
    types: Any = STORE.types
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        connection = writer.add_connection("/image", kind, typestore=STORE)
        for index, data in enumerate(islice(cycle(payloads), count)):
            stamp = SECOND + index * SECOND // 30
            header = types["std_msgs/msg/Header"](
                types["builtin_interfaces/msg/Time"](*divmod(stamp, SECOND)), ""
            )
            writer.write(
                connection, stamp, STORE.serialize_cdr(types[kind](header, *layout, data), kind)
            )
    return path


def write_video_bag(path: Path, video: Path, count: int) -> Path:
    """The clip over and over as H.264, at 1280x720."""
    encoder: Any = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 1280, 720, "yuv420p"
    encoder.options = {"preset": "veryfast", "tune": "zerolatency", "g": "30"}
    with av.open(str(video)) as clip:
        frames = [f.reformat(1280, 720) for f in islice(clip.decode(video=0), 210)]
    packets = [np.frombuffer(bytes(p), "u1") for f in [*frames, None] for p in encoder.encode(f)]
    return _write(path, COMPRESSED_IMAGE, ("h264",), packets, count)


def plain_video_loop(bag: Path) -> float:
    """As `plain_loop`."""
    model, started = load_model(), time.perf_counter()
    decoder: Any = av.CodecContext.create("h264", "r")
    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            message: Any = reader.deserialize(data, connection.msgtype)
            for frame in decoder.decode(av.Packet(message.data.tobytes())):
                model.score(frame.to_ndarray(format="bgr24"))
    return time.perf_counter() - started


def plain_loop(bag: Path) -> float:
    """Seconds to read, decode and call model.score, with nothing else and no start-up."""
    model, started = load_model(), time.perf_counter()
    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            message: Any = reader.deserialize(data, connection.msgtype)
            raw = connection.msgtype == IMAGE
            model.score(
                np.asarray(
                    message.data.reshape(480, 640, 3) if raw else cv2.imdecode(message.data, 1)
                )
            )
    return time.perf_counter() - started


def cell(run: Run) -> str:
    return f"{run.seconds:.1f} s, {run.megabytes:.0f} MB"


def on_bags(data: Path, scratch: Path, count: int) -> Iterator[tuple[str, str]]:
    images = find_images(data / "lnsim/images")
    for name, kind in (("H.264", ""), ("raw", IMAGE), ("JPEG", COMPRESSED_IMAGE)):
        if kind:
            bag = write_bag(scratch / name, images, count, kind)
        else:
            bag = write_video_bag(scratch / "video", data / "drives/highway.mp4", count)
        os.sync()
        plain = plain_loop(bag) if kind else plain_video_loop(bag)
        run = alert_ros("score", bag, "-o", scratch / "scores.csv")
        ratios = (
            f"{run.seconds / plain:.2f} x a plain loop, {count / 30 / run.seconds:.0f} x real time"
        )
        yield f"`score`, {name} bag", f"{cell(run)}; {ratios}"
        if kind == IMAGE:
            shutil.rmtree(bag)
    run = alert_ros("evaluate", bag, "-o", scratch / "report.html")
    yield (
        "`evaluate`",
        f"{cell(run)}; report {(scratch / 'report.html').stat().st_size / 1e6:.1f} MB",
    )
    yield "`check`", cell(alert_ros("check", bag, "--segmenter", data / "idd/segmenter.onnx"))
    yield "`search`", cell(alert_ros("search", bag, "dark"))
    yield "`tune --keep`", cell(alert_ros("tune", bag, "--keep", 0.9))
    yield "`filter`", cell(alert_ros("filter", bag, "-o", scratch / "filtered"))


def with_a_system(data: Path, scratch: Path, count: int) -> Iterator[tuple[str, str]]:
    images, segmenter = (
        find_images(data / "lnsim/images"),
        ["--segmenter", data / "idd/segmenter.onnx"],
    )
    rows = ["image,error,group"]
    for index, image in enumerate(islice(cycle(images), count)):
        frame = np.roll(np.asarray(cv2.imread(str(image))), index // len(images) * 20, axis=1)
        (scratch / f"images/{index // 25}").mkdir(parents=True, exist_ok=True)
        cv2.imwrite(
            str(scratch / f"images/{index // 25}/{index}.jpg"), cv2.resize(frame, (320, 240))
        )
        rows.append(f"images/{index // 25}/{index}.jpg,{1 / frame.std():.5f},{index // 25}")
    (scratch / "table.csv").write_text("\n".join(rows))
    folder, model = scratch / "images", ["-o", scratch / "gate.npz"]
    yield "`train`, table", cell(alert_ros("train", scratch / "table.csv", *model))
    run = alert_ros("evaluate", folder, *segmenter, "-o", scratch / "r.html")
    plain = alert_ros("tune", folder, *segmenter, "--no-check", "--keep", 0.9)
    yield "`tune --segmenter --no-check`", cell(plain)
    yield "`evaluate --segmenter`", f"{cell(run)}; {run.seconds / plain.seconds:.1f} x that"
    yield "`score`, folder", cell(alert_ros("score", folder))


def query_ratio() -> float:
    matrix, columns = np.random.default_rng(0).random((1_000_000, 85), np.float32), [3, 40, 77]
    plain = median_seconds(lambda: np.argpartition(-matrix[:, columns].sum(axis=1), 100)[:100], 9)
    return median_seconds(lambda: search(matrix, columns), 9) / plain


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--scratch", type=Path)
    parser.add_argument("--frames", type=int, default=3000, help="of a usual bag")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    for verb in ("--help", "info"):
        print(f"alert-ros {verb}: {median_seconds(lambda: alert_ros(verb), 5):.2f} s")  # noqa: B023
    print(f"A query of a million rows of 85 attributes: {query_ratio():.2f} x plain numpy")
    for timings, usual in ((on_bags, options.frames), (with_a_system, options.frames // 6)):
        columns = []
        for count in (usual, 10 * usual):
            with TemporaryDirectory(dir=options.scratch) as scratch:
                columns.append(dict(timings(options.data, Path(scratch), count)))
        rows = ([name, *(column[name] for column in columns)] for name in columns[0])
        print_table(["", f"{usual:,} frames", f"{10 * usual:,} frames"], rows)


if __name__ == "__main__":
    main()
