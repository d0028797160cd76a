"""Puts the gate between a camera and a segmenter."""

from __future__ import annotations

from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from alert_ros.gate.settings import SETTINGS
from alert_ros.ros.transport import profile_environment
from launch import LaunchContext, LaunchDescription

WIRING = {
    "input": ("image_raw", "The camera's image topic, without /compressed."),
    "output": ("gated/image_raw", "The topic for passed frames."),
    "namespace": ("", "The node's namespace; give each camera's gate its own."),
    "params_file": ("", "A parameter file like config/gate.yaml."),
}
# Left empty, each keeps its value from the parameter file, or else the node's default.
PARAMETERS = {
    name: (type(setting.default), setting.metadata["description"])
    for name, setting in SETTINGS.items()
    if setting.metadata["live"] or name == "image_transport"
} | {"use_sim_time": (bool, "Follow /clock.")}


def value_of(name: str, text: str) -> Any:
    kind = PARAMETERS[name][0]
    if kind is tuple:  # ROS refuses a list that mixes 0 and 0.5
        return [float(number) for number in text.strip("[] ").replace(",", " ").split()]
    return ParameterValue(LaunchConfiguration(name), value_type=kind)


def gate(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    parameters: list[Any] = [given["params_file"]] if given["params_file"] else []
    overrides = {name: value_of(name, given[name]) for name in PARAMETERS if given[name]}
    if parameters:  # launch would only warn, and run the gate on its defaults
        open(parameters[0]).close()
    node = Node(
        package="alert_ros",
        executable="gate",
        name="gate",
        namespace=given["namespace"] or None,
        parameters=[*parameters, overrides] if overrides else parameters,
        remappings=[("image_raw", given["input"]), ("gated/image_raw", given["output"])],
        additional_env=profile_environment(),
        respawn=True,
        respawn_delay=0.5,
        output="screen",
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    arguments = WIRING | {name: ("", text) for name, (_, text) in PARAMETERS.items()}
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=gate)])
