"""Reads a ROS parameter file as rcl and rclpy do, for the offline commands."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from alert_ros.core.errors import AlertError, one_line
from alert_ros.gate.settings import SETTINGS, Settings

_log = logging.getLogger(__name__)
_TRUTHS = {
    spelling: truth
    for truth, words in ((True, "y yes true on"), (False, "n no false off"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}


class _Loader(yaml.BaseLoader):
    """Leaves the types to `_value`, since rcl's are not YAML's."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise ValueError("ROS does not read aliases")
        is_text = getattr(self.peek_event(), "tag", None) == self.DEFAULT_SCALAR_TAG
        node: Any = super().compose_node(parent, index)
        if is_text:
            node.style = '"'
        return node


def read_parameter_file(path: Path, node: str = "/gate") -> Settings:
    """Every section that matches the node applies, in the order in which their names first come."""
    node = f"/{node.strip('/')}"
    sections: dict[str, dict[str, Any]] = {}
    try:
        for name, values in _sections(yaml.compose(path.read_bytes(), _Loader), ""):
            sections.setdefault(name, {}).update(values)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise AlertError(f"{path}: is not a parameter file: {one_line(error)}") from None
    matching = [name for name in sections if _matches(name, node)]
    if not matching:
        hint = f"; it has {', '.join(sections)}, so give --node" if sections else ""
        raise AlertError(f"{path}: has no ros__parameters for the node {node}{hint}")
    values = {key: value for name in matching for key, value in sections[name].items()}
    for name in sorted(values.keys() - SETTINGS.keys()):
        _log.warning(f"{path}: the gate has no parameter {name}")
    if node == "/gate" and (
        others := [n for n in sections if n not in matching and n.endswith(("/gate", "*"))]
    ):
        _log.warning(f"{path}: {', '.join(others)} is not for /gate, and is not read; see --node")
    try:
        return Settings().changed(values)
    except AlertError as error:
        raise AlertError(f"{path}: {error}") from None


def _matches(section: str, node: str) -> bool:
    parts = {"*": r"/\w+", "**": r"(/\w+)*"}
    pattern = "".join(parts.get(p, f"/{re.escape(p)}") for p in section.lstrip("/").split("/"))
    return bool(re.fullmatch(pattern, node))


def _sections(tree: Any, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, branch in tree.value if isinstance(tree, yaml.MappingNode) else ():
        if key.value != "ros__parameters":
            inner = f"{name.rstrip('/')}/{str(key.value).lstrip('/')}" if name else str(key.value)
            yield from _sections(branch, inner)
        elif not name:
            raise ValueError("ros__parameters needs a node's name above it")
        elif isinstance(branch, yaml.MappingNode):
            yield name, {str(key.value): _value(value) for key, value in branch.value}


def _value(node: Any) -> Any:
    line = f"line {node.start_mark.line + 1}"
    if isinstance(node, yaml.MappingNode):
        return {}
    if isinstance(node, yaml.SequenceNode):
        items = [_value(item) for item in node.value]
        if len(set(map(type, items))) > 1:
            raise ValueError(f"{line}: ROS reads no list of mixed types; write 1.0 beside 0.5")
        return items
    text = node.value
    if node.style in ("'", '"'):
        return text
    if not text:
        raise ValueError(f"{line} has no value")
    if re.fullmatch(r"[+-]?(0[0-7]*|[1-9][0-9]*|0[xX][0-9a-fA-F]+)", text):
        return int(text, 8 if re.fullmatch(r"[+-]?0[0-7]+", text) else 0)
    if "_" not in text:
        with suppress(ValueError):
            return float(re.sub(r"(?i)\.(nan|inf)$", r"\1", text))
    return _TRUTHS.get(text, text)
