"""Which messages of a bag stay, which are added, and how many there then are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import zstandard

from alert_ros.sources.bags.channel import Channel, is_packed, unpacked


@dataclass
class Edit:
    """`judge` gets each message's topic, time and plain bytes. It returns whether the message
    stays, and maybe one to put on the `added` channel before it."""

    added: Channel
    judge: Callable[[str, int, bytes], tuple[bool, bytes | None]]
    #: These fill as the bag is written: the messages that could be read, and whether all could.
    read: Counter[str] = field(default_factory=Counter)
    met_damage: bool = False


@dataclass
class Tally:
    """Applies an edit, and keeps what the metadata says of one file.

    Only metadata.yaml can tell a reader that messages are compressed, so a lone file has none.
    """

    edit: Edit
    keeps_packing: bool
    counts: Counter[str] = field(default_factory=Counter)
    start: int | None = None
    end: int = 0

    def apply(self, topic: str, time: int, data: bytes) -> tuple[bytes | None, bytes | None]:
        """What to write of this message, and what to add before it; None for nothing."""
        plain = data if self.edit.added.ros1 else unpacked(data)
        if plain is None:
            self.edit.met_damage = True
            return None, None
        self.edit.read[topic] += 1
        stays, added = self.edit.judge(topic, time, plain)
        if added:
            self._count(self.edit.added.topic, time)
            if self.keeps_packing and is_packed(data):
                added = zstandard.compress(added)
        if not stays:
            return None, added
        self._count(topic, time)
        return data if self.keeps_packing else plain, added

    def _count(self, topic: str, time: int) -> None:
        self.counts[topic] += 1
        self.start = time if self.start is None else min(self.start, time)
        self.end = max(self.end, time)
