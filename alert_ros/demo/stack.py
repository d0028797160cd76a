"""Plays frames through a real gate and a real segmenter, each in its own process."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from tempfile import TemporaryFile

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image

from alert_ros.core.errors import AlertError
from alert_ros.core.types import SECOND, Array
from alert_ros.images.messages import IMAGE, Header, read_image
from alert_ros.ros.messages import image_message
from alert_ros.ros.running import helper_node
from alert_ros.ros.transport import prepare_transport

RATE = 15
_PATIENCE = 15  # seconds


class DemoStack:
    """One frame at a time, so that a slow segmenter slows the camera and loses nothing."""

    def __init__(
        self, cleanup: ExitStack, gate: Mapping[str, object], segmenter: Mapping[str, object]
    ) -> None:
        _isolate()
        self._cleanup, self._namespace = cleanup, f"/alert_demo_{os.getpid()}"
        self._log = cleanup.enter_context(TemporaryFile("a+"))  # noqa: SIM115
        self._processes = [
            self._start("gate", "image_raw", gate),
            self._start("segmenter", "gated/image_raw", segmenter),
        ]
        node, self._executor = cleanup.enter_context(helper_node("camera", self._namespace))
        self._decisions: dict[int, dict[str, str]] = {}
        self._masks: dict[int, Array] = {}
        self._stamp = 0
        self._camera = node.create_publisher(Image, "image_raw", 5)
        node.create_subscription(DiagnosticArray, "gate/decision", self._note_decision, 10)
        node.create_subscription(Image, "mask", self._note_mask, 5, raw=True)

    def connect(self, frame: Array) -> None:
        """Send a frame until it has gone all the way, which shows that every link is up."""
        for _ in range(2 * _PATIENCE):
            self._send(frame, SECOND)  # longer than max_gap, so it passes whatever it scores
            if self._wait(lambda: bool(self._decisions and self._masks), 0.5):
                return
        raise self._failure("nodes did not start")

    def play(self, frame: Array) -> tuple[dict[str, str], Array | None]:
        """The values of the gate's decision, and the segmenter's mask if the frame passed."""
        due = time.monotonic() + 1 / RATE
        stamp = self._send(frame, SECOND // RATE)
        if not self._wait(lambda: stamp in self._decisions, _PATIENCE):
            raise self._failure("gate gave no decision")
        decision = self._decisions.pop(stamp)
        if decision["passed"] == "1" and not self._wait(lambda: stamp in self._masks, _PATIENCE):
            raise self._failure("segmenter gave no mask")
        time.sleep(max(due - time.monotonic(), 0))
        return decision, self._masks.pop(stamp, None)

    def _send(self, frame: Array, step: int) -> int:
        self._stamp += step
        self._camera.publish(image_message(frame, Header(self._stamp, "camera")))
        return self._stamp

    def _note_decision(self, message: DiagnosticArray) -> None:
        stamp = message.header.stamp.sec * SECOND + message.header.stamp.nanosec
        self._decisions[stamp] = {pair.key: pair.value for pair in message.status[0].values}

    def _note_mask(self, message: bytes) -> None:
        header, mask = read_image(message, IMAGE)
        self._masks[header.stamp] = mask.class_ids()

    def _wait(self, done: Callable[[], bool], seconds: float) -> bool:
        end = time.monotonic() + seconds
        while not done() and time.monotonic() < end:
            if any(process.poll() is not None for process in self._processes):
                raise self._failure("node stopped")
            self._executor.spin_once(0.05)
        return done()

    def _failure(self, what: str) -> AlertError:
        self._log.seek(0)
        return AlertError(
            f"the demo's {what}: {(self._log.read().splitlines() or ['silence'])[-1]}"
        )

    def _start(
        self, verb: str, topic: str, parameters: Mapping[str, object]
    ) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "alert_ros", verb, "--ros-args"]
        command += ["-r", f"__ns:={self._namespace}", "-r", f"image_raw:={topic}"]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"] if value else []
        process = self._cleanup.enter_context(
            subprocess.Popen(command, stdout=self._log, stderr=self._log)
        )
        self._cleanup.callback(process.terminate)
        return process


def _isolate() -> None:
    """Simulated faults must not reach a robot: use another domain, on this machine only."""
    domains = (str(30 + (os.getpid() + step) % 70) for step in (0, 1))
    domain = next(each for each in domains if each != os.environ.get("ROS_DOMAIN_ID"))
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=domain)
    for peers in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(peers, None)
    if os.environ.get("ROS_DISTRO") == "humble":  # which does not know the discovery range
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    prepare_transport()
