"""Starting and stopping a node's process."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import cv2
import rclpy
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from alert_ros.core.errors import AlertError, one_line
from alert_ros.core.memory import reuse_large_buffers

_STOPS = (signal.SIGINT, signal.SIGTERM)


def run_node(make_node: Callable[[], Node], ros_arguments: Sequence[str]) -> None:
    """Spin a node until SIGINT or SIGTERM."""
    cv2.setNumThreads(1)
    # rclpy's own handlers end the spin; Python's would also raise in the middle of a frame.
    for stop in _STOPS:
        signal.signal(stop, lambda *_: None)
    try:
        rclpy.init(args=["alert-ros", *ros_arguments])
    except Exception as error:
        raise AlertError(f"bad ROS arguments: {one_line(error)}") from None
    try:
        node = make_node()
        reuse_large_buffers()
        try:
            rclpy.spin(node)
        finally:
            node.destroy_node()
    except Exception:
        if rclpy.ok():  # after a signal, whatever was under way fails on the closed context
            raise
    finally:
        rclpy.try_shutdown()
        for stop in _STOPS:  # on Ctrl-C the terminal sends one, and then `ros2 launch` another
            signal.signal(stop, signal.SIG_IGN)


@contextmanager
def helper_node(name: str, namespace: str = "") -> Iterator[tuple[Node, SingleThreadedExecutor]]:
    """A node for a command to drive, in a context of its own that leaves signals to the command."""
    context = Context()
    context.init(args=[])
    node = Node(name, namespace=namespace, context=context, start_parameter_services=False)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield node, executor
    finally:
        executor.shutdown()
        node.destroy_node()
        context.try_shutdown()


def resolve(node: Node, topic: str) -> str:
    """The topic's full name, after remapping."""
    try:
        return str(node.resolve_topic_name(topic))
    except Exception as error:
        raise AlertError(f"{topic!r} is not a topic name: {one_line(error)}") from None
