"""Finds where a damaged file makes sense again."""

from __future__ import annotations

import re
from typing import BinaryIO

_BLOCK, _LONGEST_MATCH = 2**20, 100


def seek_pattern(file: BinaryIO, start: int, pattern: re.Pattern[bytes]) -> int | None:
    """Moves to the next match from `start` on, and returns its position."""
    file.seek(start)
    while block := file.read(_BLOCK + _LONGEST_MATCH):
        if match := pattern.search(block):
            return file.seek(start + match.start())
        start = file.seek(start + _BLOCK)
    return None
