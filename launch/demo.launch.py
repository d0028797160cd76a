"""Camera, gate and segmenter. It also takes the arguments of gate.launch.py."""

from __future__ import annotations

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from alert_ros.core.files import resource
from launch import LaunchDescription


def node(executable: str, parameter: str, topic: str) -> Node:
    return Node(
        package="alert_ros",
        executable=executable,
        namespace=LaunchConfiguration("namespace"),
        parameters=[{parameter: ParameterValue(LaunchConfiguration(parameter), value_type=str)}],
        remappings=[("image_raw", LaunchConfiguration(topic))],
        output="screen",
    )


def generate_launch_description() -> LaunchDescription:
    gate = PythonLaunchDescriptionSource(str(resource("launch/gate.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "source", default_value="", description="A folder, video or bag; else a demo scene."
            ),
            DeclareLaunchArgument(
                "segmenter", default_value="", description="An ONNX file; else the demo's."
            ),
            DeclareLaunchArgument(
                "namespace",
                default_value="alert_demo",
                description="Keeps the played frames off a robot's own topics.",
            ),
            IncludeLaunchDescription(gate),
            node("camera", "source", "input"),
            node("segmenter", "segmenter", "output"),
        ]
    )
