"""Reads an MCAP file record by record, and goes on after damage. No library does the second."""

from __future__ import annotations

import io
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import lz4.frame
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader

from alert_ros.sources.bags.seeking import seek_pattern

_MAGIC = b"\x89MCAP0\r\n"
_HEAD, _CHUNK = struct.Struct("<BQ"), struct.Struct("<QQQII")
_CRC = struct.Struct("<I")
_LARGEST_CHUNK = 2**31
_KINDS: dict[int, Any] = {
    Opcode.HEADER: records.Header,
    Opcode.SCHEMA: records.Schema,
    Opcode.CHANNEL: records.Channel,
    Opcode.ATTACHMENT: records.Attachment,
    Opcode.METADATA: records.Metadata,
}
# Its opcode, a length and an unpacked size under 4 GB, the name of its compression, and the length
# of its data. No length is 0, or any stretch of zeros would match.
_LENGTH = rb"(?!\0{4}).{4}\0{4}"
_CHUNK_START = re.compile(
    rb"\x06%b.{16}%b.{4}(\0{4}|\x04\0{3}zstd|\x03\0{3}lz4)%b" % ((_LENGTH,) * 3), re.DOTALL
)


class Damage:
    """Stands for a stretch that cannot be read."""


class ChunkStart(NamedTuple):
    compression: str
    has_checksum: bool


def read_records(path: Path) -> Iterator[Any]:
    """The header, schemas, channels, messages, attachments and metadata, in the file's order.

    Schemas and channels may come more than once.
    """
    size = path.stat().st_size
    with path.open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise ValueError("it does not start like an MCAP file")
        yield from _from_summary(path)
        while True:
            start = file.tell()
            opcode, length = _HEAD.unpack(file.read(_HEAD.size).ljust(_HEAD.size, b"\0"))
            if (opcode, length) == (Opcode.DATA_END, 4):
                return
            fits = opcode > 0 and length <= size - file.tell()
            if fits or (opcode == Opcode.CHUNK and length < _LARGEST_CHUNK):
                yield from _unpack(opcode, file.read(min(length, size - file.tell())))
            if not fits:
                yield Damage()
                if not seek_pattern(file, start + 1, _CHUNK_START):
                    return


def _from_summary(path: Path) -> list[Any]:
    """In case the chunks that define them are lost."""
    with suppress(Exception), path.open("rb") as file:
        if summary := SeekingReader(file).get_summary():
            return [
                each[key] for each in (summary.schemas, summary.channels) for key in sorted(each)
            ]
    return []


def _unpack(opcode: int, body: bytes | memoryview) -> Iterator[Any]:
    try:
        if opcode == Opcode.MESSAGE:
            channel, sequence, logged, published = struct.unpack_from("<HIQQ", body)
            yield records.Message(channel, logged, bytes(body[22:]), published, sequence)
        elif opcode == Opcode.CHUNK:
            yield from _unpack_chunk(memoryview(body))
        elif opcode == Opcode.ATTACHMENT and not _matches(body[:-4], *_CRC.unpack(body[-4:])):
            yield Damage()
        elif opcode in _KINDS:
            yield _KINDS[opcode].read(ReadDataStream(io.BytesIO(body)))
    except Exception:  # struct, the decompressors and mcap each have their own
        yield Damage()


def _matches(data: bytes | memoryview, checksum: int) -> bool:
    """A writer that computes no checksum gives 0."""
    return checksum == 0 or checksum == zlib.crc32(data)


def _unpack_chunk(body: memoryview) -> Iterator[Any]:
    _, _, size, checksum, name_length = _CHUNK.unpack_from(body)
    name, data = (
        str(body[_CHUNK.size :][:name_length], "utf-8"),
        body[_CHUNK.size + name_length + 8 :],
    )
    yield ChunkStart(name, checksum != 0)
    if name == "zstd":
        data = memoryview(
            zstandard.ZstdDecompressor().stream_reader(data).read(min(size, _LARGEST_CHUNK))
        )
    elif name:
        data = memoryview(lz4.frame.decompress(data))
    if not name and len(data) < size:  # it is cut off, and sound up to there
        yield Damage()
    elif len(data) != size or not _matches(data, checksum):
        raise ValueError("any of its messages may be corrupt")
    while data:
        opcode, length = _HEAD.unpack_from(data)
        if opcode in (0, Opcode.CHUNK) or length > len(data) - _HEAD.size:
            raise ValueError("the rest of the chunk is lost")
        yield from _unpack(opcode, data[_HEAD.size :][:length])
        data = data[_HEAD.size + length :]
