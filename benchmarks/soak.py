"""Sends the gate 100,000 frames, with malformed ones, changes of size and camera restarts mixed in.

python benchmarks/soak.py [--frames N]
"""

from __future__ import annotations

import argparse
import time
from array import array
from collections.abc import Callable

from common import keep_ros_private, photograph
from diagnostic_msgs.msg import DiagnosticArray
from node import started
from sensor_msgs.msg import Image

from alert_ros.core.types import SECOND
from alert_ros.gate.decision import ACTIONS
from alert_ros.images.messages import Header
from alert_ros.ros.messages import image_message, set_header
from alert_ros.ros.running import helper_node
from alert_ros.ros.subscription import qos

LAP = 5000


def frames() -> list[Image]:
    sizes = ((320, 240), (64, 48), (400, 300), (333, 201))
    whole = [
        image_message(photograph(size) // dim, Header()) for size in sizes for dim in (1, 1, 30)
    ]
    broken = [Image(), *(image_message(photograph((64, 48)), Header()) for _ in range(3))]
    broken[1].step, broken[2].encoding, broken[3].data = 0, "h264", array("B", b"short")
    return whole * 3 + broken


def soak(total: int) -> None:
    messages, decided, counts, memory = frames(), [0], {}, []

    def note_decision(_: bytes) -> None:
        decided[0] += 1

    def note_counts(report: DiagnosticArray) -> None:
        counts.update({pair.key: pair.value for pair in report.status[0].values})

    with helper_node("camera") as (node, executor), started("gate", 0) as gate:

        def wait(done: Callable[[], object], seconds: float) -> None:
            end = time.monotonic() + seconds
            while not done() and time.monotonic() < end:
                executor.spin_once(0.05)

        node.create_subscription(DiagnosticArray, "gate/decision", note_decision, 100, raw=True)
        node.create_subscription(DiagnosticArray, "/diagnostics", note_counts, 10)
        node.create_subscription(Image, "gated/image_raw", lambda _: None, 5, raw=True)
        for lap in range(total // LAP):
            camera = node.create_publisher(
                Image, "image_raw", qos(("reliable", "best_effort")[lap % 2], 5)
            )
            wait(camera.get_subscription_count, 20)
            wait(lambda: False, 0.6)  # the gate may still be changing its reliability
            for index in range(LAP):
                message, before = messages[index % len(messages)], decided[0]
                set_header(message, Header(SECOND + index * SECOND // 30))
                camera.publish(message)
                wait(lambda before=before: decided[0] > before, 0.5)  # type: ignore[misc]
            node.destroy_publisher(camera)
            memory.append(gate.memory_info().rss / 2**20)
        wait(lambda: False, 2)
    print(f"sent {total}, decisions heard {decided[0]}, the gate's counts: {counts}")
    print("MB after each restart:", *(f"{each:.0f}" for each in memory))
    if not decided[0] == int(counts["received"]) == sum(int(counts[name]) for name in ACTIONS):
        raise SystemExit("some frames are not accounted for")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100_000)
    keep_ros_private()
    soak(parser.parse_args().frames)
