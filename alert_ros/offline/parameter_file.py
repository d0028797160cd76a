"""Reads the gate's section of a ROS parameter file, for the offline commands."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from alert_ros.core.errors import AlertError, one_line
from alert_ros.gate.settings import SETTINGS, Settings

_log = logging.getLogger(__name__)
_WILDCARDS = ("*", "**")


def read_parameter_file(path: Path) -> Settings:
    """Wildcard sections apply, and then the one section that is named `gate` or sets its values."""
    try:
        sections = list(_sections(yaml.safe_load(path.read_bytes()), ""))
    except (yaml.YAMLError, RecursionError) as error:
        raise AlertError(f"{path}: is not a parameter file: {one_line(error)}") from None
    general = [values for name, values in sections if name.endswith(_WILDCARDS)]
    named = {name: values for name, values in sections if not name.endswith(_WILDCARDS)}
    own = [name for name in named if name.endswith("/gate")]
    own = own or [name for name in named if "gate" in name and named[name].keys() & SETTINGS]
    if len(own) > 1:
        raise AlertError(f"{path}: has several gates ({', '.join(own)}); give a file with one")
    if not general and not own:
        raise AlertError(f"{path}: has no ros__parameters for /** or for a node named gate")
    settings = Settings()
    for values in (*general, *map(named.__getitem__, own)):
        for name in sorted(map(str, values.keys() - SETTINGS.keys() - {"use_sim_time"})):
            _log.warning(f"{path}: the gate has no parameter {name}")
        try:
            settings = settings.changed(values)
        except AlertError as error:
            raise AlertError(f"{path}: {error}") from None
    return settings


def _sections(tree: Any, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters" and isinstance(branch, dict):
            yield name, branch
        else:
            yield from _sections(branch, f"{name}/{str(key).strip('/')}")
