"""What an edited ROS 2 bag says of itself, in metadata.yaml and inside each storage file."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Final

import yaml

from alert_ros.sources.bags.bag import Bag, parse_metadata
from alert_ros.sources.bags.channel import Channel, is_packed
from alert_ros.sources.bags.edit import Tally
from alert_ros.sources.bags.rosbags_internals import qos_before_version_9

#: The newest that Humble reads.
BAG_VERSION: Final = 8
STORAGE_NAMES = {".mcap": "mcap", ".db3": "sqlite3"}
_FIRST_WITH_PLAIN_PATHS = 4
_FIRST_WITH_FILES = 5


def topic_metadata(channel: Channel, version: int = BAG_VERSION) -> dict[str, Any]:
    return {
        "name": channel.topic,
        "type": channel.type_name,
        "serialization_format": channel.encoding,
        "offered_qos_profiles": qos_before_version_9(channel.qos) if version < 9 else [],
        "type_description_hash": channel.digest,
    }


def folder_metadata(bag: Bag, tallies: dict[Path, Tally]) -> str:
    """The text of metadata.yaml."""
    is_whole = {"version", "topics_with_message_count"} <= bag.metadata.keys()
    about = _edited(bag.metadata if is_whole else _fresh_metadata(bag), tallies)
    return yaml.safe_dump({"rosbag2_bagfile_information": about}, sort_keys=False)


def file_metadata(before: str, file: Path, tally: Tally) -> str:
    """rosbag2 plays a lone file by the paths in this, and reads its QoS by the version in it."""
    about = parse_metadata(before)
    if "version" not in about:
        return before
    if not tally.keeps_packing:
        about |= {"compression_format": "", "compression_mode": ""}
    return yaml.safe_dump(_edited(about, {file: tally}), sort_keys=False)


def _edited(before: dict[str, Any], tallies: dict[Path, Tally]) -> dict[str, Any]:
    """With the new files and counts."""
    about = copy.deepcopy(before)
    version = about["version"]
    added = next(iter(tallies.values())).edit.added
    topics = about["topics_with_message_count"] = about.get("topics_with_message_count") or []
    topics.append({"topic_metadata": topic_metadata(added, version)})
    counts = sum((tally.counts for tally in tallies.values()), Counter[str]())
    for entry in topics:
        entry["message_count"] = counts.pop(entry["topic_metadata"]["name"], 0)
    about |= _extent(list(tallies.values()))
    if version < _FIRST_WITH_PLAIN_PATHS:
        about["relative_file_paths"] = [f"{file.parent.name}/{file.name}" for file in tallies]
    else:
        about["relative_file_paths"] = [file.name for file in tallies]
    if version >= _FIRST_WITH_FILES:
        about["files"] = [{"path": file.name, **_extent([each])} for file, each in tallies.items()]
    return about


def _extent(tallies: Sequence[Tally]) -> dict[str, Any]:
    start = min((tally.start for tally in tallies if tally.start is not None), default=0)
    return {
        "duration": {"nanoseconds": max(tally.end for tally in tallies) - start},
        "starting_time": {"nanoseconds_since_epoch": start},
        "message_count": sum(tally.counts.total() for tally in tallies),
    }


def _fresh_metadata(bag: Bag) -> dict[str, Any]:
    first = bag.parts[0]
    mode = ""
    if first.file.suffix == ".zstd":
        mode = "file"
    elif any(is_packed(each.data) for each in islice(bag.packed_messages(bag.topics), 1)):
        mode = "message"
    channels = {channel.topic: channel for channel in bag.counts}.values()
    return {
        "version": BAG_VERSION,
        "storage_identifier": STORAGE_NAMES[first.readable.suffix],
        "topics_with_message_count": [{"topic_metadata": topic_metadata(c)} for c in channels],
        "compression_format": "zstd" if mode else "",
        "compression_mode": mode,
        "custom_data": None,
        "ros_distro": "",
    }
