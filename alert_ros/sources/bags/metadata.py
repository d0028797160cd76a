"""What the metadata.yaml of an edited ROS 2 bag says."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any, Final

from rosbags.rosbag2.metadata import dump_qos_v8

from alert_ros.sources.bags.bag import Bag, is_packed
from alert_ros.sources.bags.edit import Tally
from alert_ros.sources.bags.storage import Channel

#: The newest that Humble reads.
BAG_VERSION: Final = 8
STORAGE_NAMES = {".mcap": "mcap", ".db3": "sqlite3"}


def topic_metadata(channel: Channel, version: int = BAG_VERSION) -> dict[str, Any]:
    return {
        "name": channel.topic,
        "type": channel.type_name,
        "serialization_format": channel.encoding,
        "offered_qos_profiles": dump_qos_v8(list(channel.qos)) if version < 9 else [],
        "type_description_hash": channel.digest,
    }


def edited_metadata(bag: Bag, tallies: dict[str, Tally], added: Channel) -> dict[str, Any]:
    """The input's, with the new files and counts."""

    def extent(parts: Sequence[Tally]) -> dict[str, Any]:
        start = min((part.start for part in parts if part.start is not None), default=0)
        return {
            "duration": {"nanoseconds": max(part.end for part in parts) - start},
            "starting_time": {"nanoseconds_since_epoch": start},
            "message_count": sum(part.counts.total() for part in parts),
        }

    about = (
        copy.deepcopy(bag.metadata)
        if "topics_with_message_count" in bag.metadata
        else _fresh_metadata(bag)
    )
    topics = about["topics_with_message_count"]
    topics.append({"topic_metadata": topic_metadata(added, about.get("version", BAG_VERSION))})
    counts = sum((tally.counts for tally in tallies.values()), Counter[str]())
    for entry in topics:
        entry["message_count"] = counts.pop(entry["topic_metadata"]["name"], 0)
    files = [{"path": name, **extent([tally])} for name, tally in tallies.items()]
    return (
        about | extent(list(tallies.values())) | {"relative_file_paths": [*tallies], "files": files}
    )


def _fresh_metadata(bag: Bag) -> dict[str, Any]:
    first = bag.parts[0]
    has_packed = any(is_packed(m.data) for m in islice(first.storage.read(bag.topics), 1))
    mode = "file" if first.file.suffix == ".zstd" else "message" * has_packed
    channels = {channel.topic: channel for channel in bag.counts}.values()
    return {
        "version": BAG_VERSION,
        "storage_identifier": STORAGE_NAMES[first.readable.suffix],
        "topics_with_message_count": [{"topic_metadata": topic_metadata(c)} for c in channels],
        "compression_format": "zstd" * bool(mode),
        "compression_mode": mode,
        "custom_data": None,
        "ros_distro": "",
    }
