"""Declares the gate's settings as ROS parameters."""

from __future__ import annotations

from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import ParameterException
from rclpy.node import Node

from alert_ros.core.errors import AlertError
from alert_ros.gate.settings import SETTINGS, Settings, allowed

Value = TypeVar("Value")


def declare_settings(node: Node) -> Settings:
    """The settings that the node was started with."""
    values = {}
    for name, setting in SETTINGS.items():
        if node.has_parameter(name):  # use_sim_time
            values[name] = node.get_parameter(name).value
            continue
        default: Any = setting.default
        descriptor = ParameterDescriptor(
            description=setting.metadata["description"],
            additional_constraints=allowed(setting),
            read_only=not setting.metadata["live"],
            dynamic_typing=True,  # so that threshold:=1 works; Settings checks the types
        )
        match setting.metadata.get("range"):
            case (int(low), int(high)):
                descriptor.integer_range = [
                    IntegerRange(from_value=min(low, default), to_value=high)
                ]
            case (float(low), float(high)):
                limits = FloatingPointRange(from_value=min(low, default), to_value=high)
                descriptor.floating_point_range = [limits]
        try:
            # An empty list has no type in ROS.
            initial = list(default or [""]) if isinstance(default, tuple) else default
            values[name] = node.declare_parameter(name, initial, descriptor).value
        except ParameterException:
            raise AlertError(f"{name} must be {allowed(setting)}") from None
    return Settings().changed(values)


def declare_fixed(node: Node, name: str, default: Value, description: str) -> Value:
    """A parameter of the helper nodes, read once at the start."""
    descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
    value = node.declare_parameter(name, default, descriptor).value
    if isinstance(default, float) and type(value) is int:
        value = float(value)
    if isinstance(default, list) and not isinstance(value, str | float | int):
        value = list(value)
    if not isinstance(value, type(default)):
        raise AlertError(f"{name} must be of the same kind as {default!r}, not {value!r}")
    return value
