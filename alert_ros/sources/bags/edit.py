"""Which messages of a bag stay, which are added, and how many there then are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import zstandard

from alert_ros.sources.bags.bag import is_packed
from alert_ros.sources.bags.storage import Channel


@dataclass
class Edit:
    """`judge` gets each message's topic, time and bytes. It returns whether the message stays, and
    maybe one to put on the `added` channel before it."""

    added: Channel
    judge: Callable[[str, int, bytes], tuple[bool, bytes | None]]


@dataclass
class Tally:
    """Applies an edit, and keeps what metadata.yaml says of one file."""

    edit: Edit
    counts: Counter[str] = field(default_factory=Counter)
    start: int | None = None
    end: int = 0

    def apply(self, topic: str, time: int, data: bytes) -> tuple[bool, bytes | None]:
        stays, added = self.edit.judge(topic, time, data)
        self.counts.update([topic] * stays + [self.edit.added.topic] * bool(added))
        if stays or added:
            self.start = time if self.start is None else min(self.start, time)
            self.end = max(self.end, time)
        return stays, zstandard.compress(added) if added and is_packed(data) else added
