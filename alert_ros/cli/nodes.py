"""The verbs that run a node."""

from __future__ import annotations

from argparse import Namespace
from importlib import import_module
from typing import Any

NODES = {
    "gate": "Run the gate node; takes --ros-args.",
    "segmenter": "Run a node for an ONNX segmenter; takes --ros-args.",
    "camera": "Run a node that plays a SOURCE; takes --ros-args.",
}


def configure(verbs: Any) -> None:
    for name, text in NODES.items():
        verbs.add_parser(name, help=text, description=text).set_defaults(run=run, node=name)


def run(options: Namespace) -> None:
    module = import_module(f"alert_ros.nodes.{options.node}")
    from alert_ros.nodes.running import run_node

    run_node(getattr(module, f"{options.node.title()}Node"), options.ros_arguments)
