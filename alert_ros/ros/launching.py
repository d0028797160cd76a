"""For launch files: the gate's arguments, its node, and an include that is safe anywhere."""

from __future__ import annotations

import json
from itertools import count
from typing import Any

from launch.actions import GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from alert_ros.core.errors import AlertError
from alert_ros.core.files import resource
from alert_ros.gate.settings import SETTINGS
from launch import LaunchContext

# Left empty, each keeps its value from the parameter file, or else the node's default.
_PARAMETERS = [
    name for name, each in SETTINGS.items() if each.metadata["live"] or name == "image_transport"
]
#: The default and the description of each.
ARGUMENTS = {
    "input": ("image_raw", "The camera's image topic, without /compressed."),
    "output": ("gated/image_raw", "The topic for passed frames."),
    "namespace": ("", "The node's namespace; give each camera's gate its own."),
    "params_file": ("", "A parameter file like config/gate.yaml."),
} | {name: ("", SETTINGS[name].metadata["description"]) for name in _PARAMETERS}
_REFUSALS = (1, 2)  # the exit statuses for bad input


def include_gate(**arguments: Any) -> GroupAction:
    """gate.launch.py with these arguments, as text or substitutions, and with no others.

    A plain include would also hand it any `model` or `output` of the including file. A pushed
    namespace, parameters that were set for all nodes, and the environment still apply.
    """
    for name in arguments.keys() - ARGUMENTS.keys():
        raise AlertError(f"the gate has no launch argument {name}; it has {', '.join(ARGUMENTS)}")
    given = {k: str(v) if isinstance(v, int | float) else v for k, v in arguments.items()}
    others = {name: default for name, (default, _) in ARGUMENTS.items() if name not in given}
    file = PythonLaunchDescriptionSource(str(resource("launch/gate.launch.py")))
    return GroupAction([IncludeLaunchDescription(file, launch_arguments=(given | others).items())])


def gate_node(context: LaunchContext) -> list[Node]:
    given, exits = context.launch_configurations, count()
    files = [given["params_file"]] if given["params_file"] else []
    for file in files:  # launch would only warn, and run the gate on its defaults
        open(file).close()

    def stop_if_refused(event: Any, _: LaunchContext) -> None:
        if next(exits) == 0 and event.returncode in _REFUSALS:
            raise AlertError("the gate cannot start; it has given the reason above")

    node = Node(
        package="alert_ros",
        executable="gate",
        name="gate",
        namespace=given["namespace"] or None,
        parameters=files,
        # Not as parameters: in rcl a later file does not win over every section of an earlier one.
        arguments=[
            f"--set={name}:={_yaml(name, given[name])}" for name in _PARAMETERS if given[name]
        ],
        remappings=[("image_raw", given["input"]), ("gated/image_raw", given["output"])],
        respawn=True,
        respawn_delay=0.5,
        on_exit=stop_if_refused,
        output="screen",
    )
    return [node]


def _yaml(name: str, text: str) -> str:
    default = SETTINGS[name].default
    if isinstance(default, tuple):  # ROS refuses a list that mixes 0 and 0.5
        return str([float(number) for number in text.strip("[] ").replace(",", " ").split()])
    return json.dumps(text, ensure_ascii=False) if isinstance(default, str) else text
