"""Starting and stopping a node's process."""

from __future__ import annotations

import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import cv2
import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from alert_ros.core.errors import AlertError, one_line
from alert_ros.core.memory import reuse_large_buffers
from alert_ros.ros.transport import prepare_transport

_STOPS = (signal.SIGINT, signal.SIGTERM)
#: The exit status of a node that failed after its start. Bad input has 1, and is not tried again.
CRASHED = 70


def run_node(
    make_node: Callable[..., Node], ros_arguments: Sequence[str], overrides: Sequence[str] = ()
) -> None:
    """Spin a node until SIGINT or SIGTERM. `overrides` are NAME:=VALUE, and win over all else."""
    cv2.setNumThreads(1)
    prepare_transport()
    # rclpy's handlers would close the context before the node has said that it stops.
    signals: list[int] = []
    for stop in _STOPS:
        signal.signal(stop, lambda number, _: signals.append(number))
    own_arguments = ["--ros-args", *(word for each in overrides for word in ("-p", each))]
    try:
        rclpy.init(
            args=["alert-ros", *ros_arguments, *own_arguments],
            signal_handler_options=SignalHandlerOptions.NO,
        )
    except Exception as error:
        raise AlertError(f"bad ROS arguments: {one_line(error)}") from None
    try:
        _spin(make_node(cli_args=own_arguments), signals)
    finally:
        rclpy.try_shutdown()
        for stop in _STOPS:  # on Ctrl-C the terminal sends one, and then `ros2 launch` another
            signal.signal(stop, signal.SIG_IGN)


def _spin(node: Node, signals: list[int]) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    # Python hears a signal only when the executor wakes.
    node.create_timer(1.0, lambda: None, clock=Clock(clock_type=ClockType.STEADY_TIME))
    reuse_large_buffers()
    try:
        while not signals:
            executor.spin_once()
    except AlertError:
        raise
    except Exception:
        traceback.print_exc()
        raise SystemExit(CRASHED) from None
    finally:
        node.destroy_node()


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
