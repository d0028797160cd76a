"""A whole bag: one storage file or several, with or without metadata.yaml."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import yaml
import zstandard

from alert_ros.core.errors import AlertError, one_line
from alert_ros.sources.bags import bag_files
from alert_ros.sources.bags.channel import Channel, Message, is_packed, unpacked
from alert_ros.sources.bags.storage import Storage, open_whole
from alert_ros.sources.folder import natural_order

_log = logging.getLogger(__name__)


def parse_metadata(text: str | bytes) -> dict[str, Any]:
    """Of metadata.yaml, or of its copy inside a storage file; empty if it is damaged."""

    def about(loader: Any) -> dict[str, Any]:
        document = dict(yaml.load(text, loader))
        return dict(document.get("rosbag2_bagfile_information", document))

    try:
        found = about(yaml.SafeLoader)
        if found.get("custom_data"):  # to rosbag2 these are text, however they look
            found["custom_data"] = about(yaml.BaseLoader)["custom_data"]
    except (yaml.YAMLError, TypeError, ValueError):
        return {}
    return found


class Part(NamedTuple):
    file: Path
    #: The file itself, or its unpacked copy.
    readable: Path
    storage: Storage


class Bag:
    """The storage files are the truth; metadata.yaml only tells whether one is missing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        found = bag_files(path)
        # The recorder deletes a file once it has compressed it; if both are there, it was stopped.
        packed_twice = {file.with_name(f"{file.name}.zstd") for file in found}
        self.files = sorted(set(found) - packed_twice, key=natural_order)
        self.parts: list[Part] = []
        self._damaged: set[Path] = set()
        failures = []
        for file in self.files:
            try:
                self.parts.append(self._open(file))
            except OSError:
                raise
            except Exception as error:  # each reader has errors of its own
                failures.append(f"{file}: is not a bag that can be read: {one_line(error)}")
        if not self.parts:
            raise AlertError(failures[0])
        self.parts.sort(key=lambda part: part.storage.start)
        self.counts: Counter[Channel] = Counter()
        for file, _, storage in self.parts:
            self.counts.update(storage.counts)
            if storage.cut_off:
                read = storage.counts.total()
                failures.append(
                    f"{file}: is cut off or damaged; {read} of its messages can be read"
                )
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
            with suppress(OSError):
                return parse_metadata(file.read_bytes())
        return {}

    @property
    def topics(self) -> set[str]:
        return {channel.topic for channel in self.counts}

    @property
    def ros1(self) -> bool:
        return any(channel.ros1 for channel in self.counts)

    def count(self, topic: str) -> int:
        return sum(count for channel, count in self.counts.items() if channel.topic == topic)

    @property
    def recorded_counts(self) -> Counter[str]:
        """For each topic, with the messages that are known to be lost."""
        counts = Counter({topic: self.count(topic) for topic in self.topics})
        if any(part.storage.cut_off for part in self.parts):
            listed = self.metadata.get("topics_with_message_count") or []
            with suppress(KeyError, TypeError):
                counts |= Counter({e["topic_metadata"]["name"]: e["message_count"] for e in listed})
        return counts

    def find_topic(self, name: str) -> str:
        """The topic of that name, with or without its leading slash."""
        for topic in self.topics:
            if topic.lstrip("/") == name.lstrip("/"):
                return topic
        raise AlertError(
            f"{self.path}: has no topic {name}; it has {', '.join(sorted(self.topics))}"
        )

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """A message that does not unpack is left empty, so that the others keep their numbers."""
        for message in self.packed_messages(topics):
            if message.channel.ros1 or not is_packed(message.data):
                yield message
            else:
                yield message._replace(data=unpacked(message.data) or b"")

    def packed_messages(self, topics: Collection[str]) -> Iterator[Message]:
        """All that can be read, as they are stored. A loss is told once for each file."""
        for part in self.parts:
            lost = listed = sum(n for c, n in part.storage.counts.items() if c.topic in topics)
            for message in _despite_damage(part, topics):
                lost -= 1
                yield message
            if lost > 0 and part.file not in self._damaged:
                self._damaged.add(part.file)
                _log.warning(f"{part.file}: is damaged; {lost} of {listed} messages cannot be read")

    def _open(self, file: Path) -> Part:
        readable = file
        if file.suffix == ".zstd":
            readable = Path(self._scratch.name, file.stem)
            with (
                file.open("rb") as source,
                readable.open("wb") as target,
                suppress(zstandard.ZstdError),
            ):
                zstandard.ZstdDecompressor().copy_stream(source, target)  # up to any damage
        # rosbags ignores a write-ahead log, and with it the last messages before a loss of power.
        if not readable.with_name(f"{readable.name}-wal").exists():
            with suppress(Exception):
                return Part(file, readable, open_whole(readable))
        from alert_ros.sources.bags.salvage import salvage  # late: seldom needed, slow to import

        return Part(file, readable, salvage(readable))

    @cached_property
    def _scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="alert-ros-")


def _despite_damage(part: Part, topics: Collection[str]) -> Iterator[Message]:
    """Where the quick reader fails, the one that salvages goes on from the same message."""
    time, at_that_time = -1, 0
    try:
        for message in part.storage.read(topics):
            time, at_that_time = message.time, at_that_time * (message.time == time) + 1
            yield message
    except Exception:  # each reader has errors of its own
        from alert_ros.sources.bags.salvage import salvaged_messages

        for message in salvaged_messages(part.readable, topics):
            at_that_time -= message.time == time
            if message.time > time or (message.time == time and at_that_time < 0):
                yield message
