"""Puts the gate between a camera and a segmenter."""

from __future__ import annotations

from launch.actions import DeclareLaunchArgument, OpaqueFunction

from alert_ros.ros.launching import ARGUMENTS, gate_node
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=gate_node)])
