"""Camera, gate and sink as separate processes, beside a bare rclpy relay.

    python benchmarks/node.py

The gate passes every frame, and the sink also listens to its decisions.
"""

from __future__ import annotations

import argparse
import math
import os
import subprocess
import sys
import time
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import psutil
import rclpy
from common import COMMAND, keep_ros_private, median_seconds, photograph, print_table
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CompressedImage, Image

from alert_ros import load_model
from alert_ros.images.messages import Header, read_stamp
from alert_ros.ros.messages import image_message, set_header
from alert_ros.ros.running import helper_node
from alert_ros.ros.subscription import qos
from alert_ros.ros.transport import profile_environment

RATE, FRAMES, WARM_UP = 30, 300, 30
SIZES = {"480p": (640, 480), "720p": (1280, 720), "1080p": (1920, 1080)}


class Case(NamedTuple):
    size: str
    encoding: str = "rgb8"
    reliability: str = "reliable"
    profile: bool = True

    @property
    def kind(self) -> Any:
        return CompressedImage if self.encoding == "jpeg" else Image

    @property
    def suffix(self) -> str:
        return "/compressed" if self.encoding == "jpeg" else ""


class Measured(NamedTuple):
    lost: int
    cpu: float  # milliseconds for each frame
    latency: float  # milliseconds from camera to sink
    megabytes: float


CASES = [
    *(Case(size) for size in SIZES),
    Case("1080p", reliability="best_effort"),
    Case("1080p", "bayer_rggb8"),
    Case("1080p", "jpeg"),
    Case("480p", profile=False),
    Case("480p", reliability="best_effort", profile=False),
]


def camera(case: Case) -> None:
    bgr = photograph(SIZES[case.size])
    if case.encoding == "jpeg":
        message = CompressedImage(
            format="jpeg", data=array("B", cv2.imencode(".jpg", bgr)[1].tobytes())
        )
    else:
        message = image_message(bgr if case.encoding == "rgb8" else bgr[..., 1], Header())
        message.encoding = case.encoding
    with helper_node("camera") as (node, _):
        publisher = node.create_publisher(
            case.kind, f"image_raw{case.suffix}", qos(case.reliability, 5)
        )
        while not publisher.get_subscription_count():
            time.sleep(0.05)
        for index in range(WARM_UP + FRAMES):
            time.sleep(1 / RATE - time.monotonic() % (1 / RATE))
            set_header(message, Header(time.time_ns() if index >= WARM_UP else 0))
            publisher.publish(message)
        time.sleep(0.5)


def relay(case: Case) -> None:
    rclpy.init()
    node = rclpy.create_node("relay")
    output = node.create_publisher(case.kind, f"gated/image_raw{case.suffix}", 5)
    node.create_subscription(
        case.kind, f"image_raw{case.suffix}", output.publish, qos(case.reliability, 5)
    )
    rclpy.spin(node)


@contextmanager
def started(role: str, index: int, profile: bool = True) -> Iterator[psutil.Popen]:
    command = [sys.executable, __file__, "--role", role, "--case", str(index)]
    if role == "gate":
        transport = "compressed" if CASES[index].suffix else "raw"
        command = [
            *COMMAND,
            "gate",
            "--ros-args",
            "-p",
            "threshold:=0",
            "-p",
            f"image_transport:={transport}",
        ]
    environment = dict(os.environ) | (profile_environment() if profile else {})
    with psutil.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()


def cpu_seconds(process: psutil.Process) -> float:
    """From the scheduler's own count, which is finer than clock ticks."""
    tasks = [f"/proc/{process.pid}/task/{thread.id}/schedstat" for thread in process.threads()]
    return sum(int(Path(task).read_text().split()[0]) for task in tasks) / 1e9


def measure(role: str, index: int) -> Measured:
    case = CASES[index]
    latencies: list[float] = []
    cpu: list[float] = []

    def receive(message: bytes) -> None:
        if stamp := read_stamp(message):
            latencies.append((time.time_ns() - stamp) / 1e6)
            if not cpu:
                cpu.append(cpu_seconds(middle))

    with helper_node("sink") as (node, executor), started(role, index) as middle:
        node.create_subscription(case.kind, f"gated/image_raw{case.suffix}", receive, 5, raw=True)
        node.create_subscription(DiagnosticArray, "gate/decision", lambda _: None, 10, raw=True)
        while not node.count_publishers(f"gated/image_raw{case.suffix}"):  # discovery can take 3 s
            executor.spin_once(0.1)
        with started("camera", index, case.profile) as source:
            while source.poll() is None:
                executor.spin_once(0.1)
        if not latencies:
            return Measured(FRAMES, math.nan, math.nan, middle.memory_info().rss / 2**20)
        spent = 1000 * (cpu_seconds(middle) - cpu[0]) / len(latencies)
        return Measured(
            FRAMES - len(latencies), spent, median(latencies), middle.memory_info().rss / 2**20
        )


def score_times(size: str) -> tuple[float, float]:
    """Milliseconds in a tight loop, and at 30 Hz, when the caches have gone cold between frames."""
    model, frame, paced = load_model(), photograph(SIZES[size]), []
    for _ in range(45):
        time.sleep(1 / RATE)
        paced.append(median_seconds(lambda: model.score(frame), 1))
    return 1000 * median_seconds(lambda: model.score(frame), 200), 1000 * median(paced)


def rows(repeats: int) -> Iterator[list[str]]:
    cv2.setNumThreads(1)
    for index, case in enumerate(CASES):
        runs = [[measure(role, index) for role in ("relay", "gate")] for _ in range(repeats)]
        bare, gate = (Measured(*map(median, zip(*each))) for each in zip(*runs))
        title = f"{case.size} {case.encoding}, {case.reliability}" + ", no profile" * (
            not case.profile
        )
        yield [
            title,
            f"{bare.lost} / {gate.lost}",
            f"{bare.cpu:.2f} / {gate.cpu:.2f}",
            f"{bare.latency:.2f} / {gate.latency:.2f}",
            "{:.2f} / {:.2f}".format(*score_times(case.size)),
            f"{gate.megabytes:.0f}",
        ]


def start_and_idle() -> None:
    decisions: list[bytes] = []
    frame = image_message(photograph((320, 240)), Header())
    with helper_node("camera") as (node, executor):
        publisher = node.create_publisher(Image, "image_raw", 5)
        node.create_subscription(DiagnosticArray, "gate/decision", decisions.append, 10, raw=True)
        begun = time.monotonic()
        with started("gate", 0) as gate:
            while not decisions:
                publisher.publish(frame)
                executor.spin_once(0.03)
            first, before = time.monotonic() - begun, cpu_seconds(gate)
            time.sleep(10)
            print(f"\nFirst decision {first:.2f} s after start, discovery included.")
            print(f"Idle: {(cpu_seconds(gate) - before) / 10:.2%} of a core.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--role", choices=["camera", "relay"], help=argparse.SUPPRESS)
    parser.add_argument("--case", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--runs", type=int, default=3, help="of each row, for a median")
    options = parser.parse_args()
    if options.role:
        {"camera": camera, "relay": relay}[options.role](CASES[options.case])
    else:
        keep_ros_private()
        header = [
            "Camera",
            "Lost of 300",
            "CPU, ms",
            "Latency, ms",
            "`model.score`, ms",
            "Gate, MB",
        ]
        print("Relay / gate; model.score in a loop / at 30 Hz.")
        print_table(header, rows(options.runs))
        start_and_idle()
