"""A camera and listeners around a real gate node, over real DDS."""

import itertools
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from array import array
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from unittest import mock

import numpy as np
import pytest
from kit import COMMAND, SECOND, encode

pytest.importorskip("rclpy", reason="needs ROS 2, or the ros-wheels extra")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import Image

from alert_ros.images.messages import Header
from alert_ros.ros.gate_node import GateNode
from alert_ros.ros.messages import set_header
from alert_ros.ros.running import helper_node

BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_numbers = itertools.count()


def stamped(message, stamp):
    set_header(message, Header(stamp, "optical"))
    return message


def stamp_of(message):
    return message.header.stamp.sec * SECOND + message.header.stamp.nanosec


def image(picture, stamp=0):
    raw = encode(picture, "bgr8") if isinstance(picture, np.ndarray) else picture
    message = Image(width=raw.width, height=raw.height, encoding=raw.encoding, step=raw.step)
    message.is_bigendian, message.data = int(raw.big_endian), array("B", raw.data)
    return stamped(message, stamp)


def values(status):
    return {pair.key: pair.value for pair in status.values}


def level(status):
    return status.level[0]


class Rig(ExitStack):
    def __init__(self):
        super().__init__()
        self.namespace = f"/rig{next(_numbers)}"
        self.node, self.executor = self.enter_context(helper_node("rig", self.namespace))
        self.heard = defaultdict(list)
        self.camera = None

    def ros_arguments(self, *remaps, **parameters):
        words = ["--ros-args", "-r", f"__ns:={self.namespace}"]
        words += [word for remap in remaps for word in ("-r", remap)]
        return words + [w for name, value in parameters.items() for w in ("-p", f"{name}:={value}")]

    def gate(self, *remaps, **parameters):
        arguments = self.ros_arguments(*remaps, **parameters)
        node = GateNode(context=self.node.context, cli_args=arguments)
        self.executor.add_node(node)
        self.callback(node.destroy_node)
        return node

    def process(self, verb, *remaps, env=None, **parameters):
        command = [*COMMAND, verb, *self.ros_arguments(*remaps, **parameters)]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env)
        self.enter_context(process)
        self.callback(process.terminate)
        return process

    def until(self, condition, seconds=20):
        end = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < end, "timed out"
            self.executor.spin_once(0.01)
        return result

    def idle(self, seconds):
        """For showing that something does not happen."""
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def listen(self, kind, topic, qos=100, **options):
        subscription = self.node.create_subscription(
            kind, topic, self.heard[topic].append, qos, **options
        )
        self.until(lambda: self.node.count_publishers(subscription.topic_name))
        return self.heard[topic]

    def publisher(self, kind, topic, qos=10):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def connect(self, kind=Image, camera="image_raw", output="gated/image_raw", qos=10):
        self.decisions = self.listen(DiagnosticArray, "gate/decision")
        self.passed = self.listen(kind, output)
        self.camera = self.publisher(kind, camera, qos)

    def start(self, **parameters):
        node = self.gate(**parameters)
        self.connect()
        return node

    def send(self, picture, stamp=0):
        """Publish a frame and return its decision."""
        count = len(self.decisions)
        self.camera.publish(picture if hasattr(picture, "header") else image(picture, stamp))
        self.until(lambda: len(self.decisions) > count)
        return values(self.decisions[count].status[0])

    def passed_stamps(self, count):
        self.until(lambda: len(self.passed) >= count)
        self.idle(0.05)
        return [stamp_of(message) for message in self.passed]

    def states(self):
        return self.listen(DiagnosticStatus, "gate/state", LATCHED)

    def diagnosis(self, words="", meanwhile=lambda: None):
        """The next report that has those words."""
        if "/diagnostics" not in self.heard:
            self.listen(DiagnosticArray, "/diagnostics")
        self.idle(0.02)
        reports = self.heard["/diagnostics"]
        reports.clear()

        def found():
            meanwhile()
            ours = [r.status[0] for r in reports if f" {self.namespace} " in r.status[0].name]
            return next((status for status in ours if words in status.message), None)

        return self.until(found)


@contextmanager
def discovery_server():
    """One on this machine. Nodes that start meanwhile use it, and ours see the whole graph."""
    program = shutil.which("fast-discovery-server", path=f"{sys.prefix}/bin:{os.environ['PATH']}")
    if not program or "fastrtps" not in get_rmw_implementation_identifier():
        pytest.skip("needs Fast DDS and its fast-discovery-server")
    with socket.socket(type=socket.SOCK_DGRAM) as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    variables = {"ROS_DISCOVERY_SERVER": f"127.0.0.1:{port}", "ROS_SUPER_CLIENT": "TRUE"}
    command = [program, "-i", "0", "-l", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        with suppress(subprocess.TimeoutExpired):
            pytest.skip(f"{program} does not run here: status {server.wait(0.3)}")
        try:
            with mock.patch.dict(os.environ, variables):
                yield variables
        finally:
            server.terminate()


def ran_apart(request):
    """Runs the calling test in a process of its own, unless this is that process.

    Fast DDS remembers a discovery server for as long as a process lives.
    """
    if os.environ.get("ALERT_ROS_TEST_APART"):
        return False
    test = f"{request.module.__file__}::{request.node.name}"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test],
        env=os.environ | {"ALERT_ROS_TEST_APART": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    if skipped := re.search("SKIPPED.*", done.stdout):
        pytest.skip(skipped[0])
    return True
