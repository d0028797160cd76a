"""The segmenter's results on disk, so that an interrupted or repeated training resumes."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from alert_ros.core.errors import AlertError
from alert_ros.core.files import staged
from alert_ros.core.types import Array
from alert_ros.segmenters.base import Segmentation, Segmenter

_LAYOUT = "2"
_MEGABYTES, _SHELVES = 1000, 256


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "alert_ros")


class CachedSegmenter:
    """For the variants of one frame, under a key of their pixels. Masks are never cached.

    The frame as recorded is always segmented afresh, and that result is part of the key: weights
    that a function loads, or a node's, can change without a trace in any digest.
    """

    def __init__(self, segmenter: Segmenter, recorded: Array, enabled: bool = True) -> None:
        self._segmenter, self._enabled = segmenter, enabled
        self.recorded = segmenter(recorded)
        witness = [self.recorded.ids, np.asarray(self.recorded.entropy, np.float32)]
        self._prefix = _digest(_LAYOUT + segmenter.digest, *witness)

    def __call__(self, bgr: Array) -> Segmentation:
        if not self._enabled:
            return self._segmenter(bgr)
        key = _digest(self._prefix, bgr)
        file = cache_folder() / key[:2] / f"{key}.npz"
        with suppress(Exception), np.load(file) as saved:  # absent or damaged: run it again
            with suppress(OSError):
                file.touch()
            return Segmentation(saved["ids"], saved.get("entropy"), int(saved["classes"]))
        found = self._segmenter(bgr)
        with suppress(AlertError, OSError):  # a full or read-only cache only costs time
            file.parent.mkdir(parents=True, exist_ok=True)
            with staged(file, durable=False) as draft:
                parts = {name: part for name, part in found._asdict().items() if part is not None}
                np.savez_compressed(draft, **parts)
            _trim(file.parent)
        return found


def _trim(shelf: Path) -> None:
    """Keys spread evenly over the shelves, so each can give up its longest unused entries alone."""
    given = os.environ.get("ALERT_ROS_CACHE_MB", "")
    room = (int(given) if given.isdecimal() else _MEGABYTES) * 10**6 // _SHELVES
    entries = [(each.stat(), each.path) for each in os.scandir(shelf) if each.name.endswith(".npz")]
    for about, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        if (room := room - about.st_size) < 0:
            os.unlink(path)


def _digest(text: str, *arrays: Array) -> str:
    digest = hashlib.sha256(text.encode())
    for array in arrays:
        digest.update(str(array.shape).encode() + array.tobytes())
    return digest.hexdigest()
