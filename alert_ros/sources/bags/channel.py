"""A topic as one publisher wrote it into a bag, and its messages."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import zstandard

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message starts like this


@dataclass(frozen=True)
class Channel:
    topic: str
    type_name: str
    ros1: bool
    definition: str = ""
    digest: str = field(default="", compare=False)
    qos: tuple[Any, ...] = ()
    caller: str | None = None
    latching: int | None = None
    serialisation: str = "cdr"

    @property
    def encoding(self) -> str:
        return "ros1" if self.ros1 else self.serialisation


class Message(NamedTuple):
    channel: Channel
    time: int
    data: bytes


def is_packed(data: bytes) -> bool:
    """As in a bag that is compressed message by message."""
    return data[:4] == _ZSTD_MAGIC


def unpacked(data: bytes) -> bytes | None:
    """None if it is damaged."""
    if not is_packed(data):
        return data
    decompressor = zstandard.ZstdDecompressor().decompressobj()
    try:
        plain = decompressor.decompress(data)
    except zstandard.ZstdError:
        return None
    return plain if decompressor.eof else None
