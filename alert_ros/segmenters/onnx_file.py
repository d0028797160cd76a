"""An ONNX file, with the weights that it keeps in other files."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from alert_ros.core.errors import AlertError
from alert_ros.model.runtime import onnx_session

# How protobuf stores the entry `location` of a tensor's external data, up to the value's length.
_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")
_sessions: dict[str, Any] = {}


class OnnxFile:
    """With `embed` it carries the files' content, for workers that cannot see them."""

    def __init__(self, path: Path, embed: bool = False) -> None:
        self._path, graph = path.absolute(), path.read_bytes()
        names = sorted({_location(graph, entry) for entry in _LOCATION.finditer(graph)})
        digest = hashlib.sha256(graph)
        for name in names:
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise AlertError(f"{path}: keeps its weights outside its folder, in {name}")
            if not (path.parent / name).is_file():
                raise AlertError(f"{path}: its weights, {name}, are missing; copy them beside it")
            with (path.parent / name).open("rb") as file:
                while block := file.read(2**24):
                    digest.update(block)
        self.digest = digest.hexdigest()
        self._contents = {n: (path.parent / n).read_bytes() for n in [path.name, *names] if embed}

    @property
    def session(self) -> Any:
        """Each process keeps the one that it used last."""
        if (session := _sessions.get(self.digest)) is None:
            _sessions.clear()
            session = _sessions[self.digest] = self._load()
        return session

    def _load(self) -> Any:
        if not self._contents:
            return onnx_session(str(self._path), gpu=True)
        with TemporaryDirectory(prefix="alert-ros-", ignore_cleanup_errors=True) as folder:
            for name, content in self._contents.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            return onnx_session(str(Path(folder, self._path.name)), gpu=True)


def _location(graph: bytes, entry: re.Match[bytes]) -> str:
    length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(entry[1]))
    return graph[entry.end() : entry.end() + length].decode(errors="replace")
