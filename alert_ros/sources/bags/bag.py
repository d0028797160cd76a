"""A whole bag: one storage file or several, with or without metadata.yaml."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
import zstandard

from alert_ros.core.errors import AlertError, one_line
from alert_ros.sources.bags import bag_files
from alert_ros.sources.bags.storage import Channel, Message, Storage, open_whole
from alert_ros.sources.folder import natural_order

_log = logging.getLogger(__name__)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message starts like this


class Bag:
    """The storage files are the truth; metadata.yaml only tells whether one is missing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        found = bag_files(path)
        # The recorder deletes a file once it has compressed it; if both are there, it was stopped.
        packed_twice = {file.with_name(f"{file.name}.zstd") for file in found}
        self.files = sorted(set(found) - packed_twice, key=natural_order)
        self._storages: list[tuple[Path, Storage]] = []
        failures = []
        for file in self.files:
            try:
                self._storages.append((file, self._open(file)))
            except OSError:
                raise
            except Exception as error:  # each reader has errors of its own
                failures.append(f"{file}: is not a bag that can be read: {one_line(error)}")
        if not self._storages:
            raise AlertError(failures[0])
        self._storages.sort(key=lambda entry: entry[1].start)
        self.counts: Counter[Channel] = Counter()
        for file, storage in self._storages:
            self.counts.update(storage.counts)
            if storage.cut_off:
                read = storage.counts.total()
                failures.append(f"{file}: is cut off; only its first {read} messages can be read")
        listed = {Path(name).name for name in self.metadata.get("relative_file_paths", [])}
        for name in sorted(listed - {file.name for file in found}):
            failures.append(f"{path}: its part {name} is missing; the rest is read")
        for failure in failures:
            _log.warning(failure)

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """What metadata.yaml says, if it is there and whole."""
        file = self.path / "metadata.yaml" if self.path.is_dir() else self.path
        if file.name == "metadata.yaml":
            with suppress(OSError, yaml.YAMLError, TypeError, KeyError, ValueError):
                return dict(yaml.safe_load(file.read_bytes())["rosbag2_bagfile_information"])
        return {}

    @property
    def topics(self) -> set[str]:
        return {channel.topic for channel in self.counts}

    def count(self, topic: str) -> int:
        return sum(count for channel, count in self.counts.items() if channel.topic == topic)

    def find_topic(self, name: str) -> str:
        """The topic of that name, with or without its leading slash."""
        for topic in self.topics:
            if topic.lstrip("/") == name.lstrip("/"):
                return topic
        raise AlertError(
            f"{self.path}: has no topic {name}; it has {', '.join(sorted(self.topics))}"
        )

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        for file, storage in self._storages:
            try:
                for message in storage.read(topics):
                    if not message.channel.ros1 and message.data[:4] == _ZSTD_MAGIC:
                        unpacker = zstandard.ZstdDecompressor().decompressobj()
                        message = message._replace(data=unpacker.decompress(message.data))
                    yield message
            except Exception as error:
                raise AlertError(f"{file}: is damaged: {one_line(error)}") from None

    def _open(self, file: Path) -> Storage:
        if file.suffix == ".zstd":
            unpacked = Path(self._scratch.name, file.stem)
            with file.open("rb") as source, unpacked.open("wb") as target:
                zstandard.ZstdDecompressor().copy_stream(source, target)
            file = unpacked
        # rosbags ignores a write-ahead log, and with it the last messages before a loss of power.
        if not file.with_name(f"{file.name}-wal").exists():
            with suppress(Exception):
                return open_whole(file)
        from alert_ros.sources.bags.salvage import salvage  # late: seldom needed, slow to import

        return salvage(file)

    @cached_property
    def _scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="alert-ros-")
