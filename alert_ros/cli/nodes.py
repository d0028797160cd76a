"""The verbs that run a node."""

from __future__ import annotations

from argparse import Namespace
from importlib import import_module
from typing import Any

# Each verb's help, and the module and class of its node.
NODES = {
    "gate": ("Run the gate node", "ros.gate_node", "GateNode"),
    "segmenter": ("Run a node for an ONNX segmenter", "demo.segmenter_node", "SegmenterNode"),
    "camera": ("Run a node that plays a SOURCE", "demo.camera_node", "CameraNode"),
}


def configure(verbs: Any) -> None:
    for name, (what, _, _) in NODES.items():
        text = f"{what}; takes --ros-args."
        parser = verbs.add_parser(name, help=text, description=text)
        parser.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="NAME:=VALUE",
            help="a parameter that wins over every section of a parameter file",
        )
        parser.set_defaults(run=run, verb=name)


def run(options: Namespace) -> None:
    _, module, node = NODES[options.verb]
    make_node = getattr(import_module(f"alert_ros.{module}"), node)
    from alert_ros.ros.running import run_node

    run_node(make_node, options.ros_arguments, options.set)
