"""Sets the middleware up for large images, and knows what it can carry."""

from __future__ import annotations

import fcntl
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rclpy.qos import ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier

from alert_ros.core.files import resource

_SHARED_MEMORY = Path("/dev/shm")
_MB = 2**20
_DEFAULT_SEGMENT, _SHIPPED_SEGMENT = _MB // 2, 16 * _MB
_REMEDIES = {
    "fastrtps": "give the camera driver config/fastdds_large_images.xml (see docs/node.md)",
    "cyclonedds": "raise net.core.rmem_max and Cyclone DDS's SocketReceiveBufferSize to 10 MB",
}


def prepare_transport() -> None:
    """Call it before rclpy starts. A user's own Fast DDS set-up stays as it is."""
    if os.environ.get("ROS_DISCOVERY_SERVER"):
        # A plain client hears only of the endpoints that match its own.
        os.environ["ROS_SUPER_CLIENT"] = "TRUE"
    _remove_dead_segments()
    os.environ.update(profile_environment())


def profile_environment() -> dict[str, str]:
    """The variable that selects the shipped profile, unless the user has a set-up or no room."""
    if _profile() or os.environ.get("FASTDDS_BUILTIN_TRANSPORTS") or not _has_room():
        return {}
    # ROS confines traffic with a transport of its own, so the profile's must be confined too.
    # Kilted, which brought Fast DDS 3, ignores that variable.
    is_confined = os.environ.get("ROS_LOCALHOST_ONLY") == "1" and "FASTDDS" not in _library_names()
    local = "_localhost" if is_confined else ""
    file = resource(f"config/fastdds_large_images{local}.xml")
    return {f"{_library_names()[0]}_DEFAULT_PROFILES_FILE": str(file)}


class Transport:
    """The middleware that this process runs on. Sizes are those of a message, in bytes."""

    def __init__(self) -> None:
        self._name = get_rmw_implementation_identifier().split("_")[1]
        self._segment = _segment_size() if self._name == "fastrtps" else None

    def remedy(self, size: int) -> str:
        """For frames that are lost on their way from the camera."""
        if self._name == "fastrtps" and size > _SHIPPED_SEGMENT / 2:
            return _larger_segment(size, "the camera driver and the gate")
        return _REMEDIES.get(self._name, "publish them reliably, or make them smaller")

    def blockage(self, size: int, reliability: str, subscribers: Sequence[Any]) -> str:
        """Why frames that we publish do not reach those subscribers; a publisher is never told."""
        wanted = {each.qos_profile.reliability for each in subscribers}
        is_mismatch = reliability == "best_effort" and ReliabilityPolicy.RELIABLE in wanted
        if is_mismatch and self._name != "zenoh":  # which matches any two reliabilities
            return "a reliable subscriber gets no frames; set output_reliability to reliable"
        # For a reliable subscriber, sending again makes up for a small segment.
        if ReliabilityPolicy.BEST_EFFORT in wanted and self._segment and size > self._segment:
            return f"passed frames are lost on their way out; {_larger_segment(size, 'the gate')}"
        return ""


def _larger_segment(size: int, who: str) -> str:
    needed = max(_SHIPPED_SEGMENT, -(-3 * size // _SHIPPED_SEGMENT) * _SHIPPED_SEGMENT)
    return (
        f"for frames of {size / _MB:.1f} MB, give {who} a Fast DDS profile with a segment_size of "
        f"{needed}, and room for it in {_SHARED_MEMORY} (see docs/node.md)"
    )


def _library_names() -> list[str]:
    """Fast DDS 3 has a new name for its variable and its file, and warns about the old one."""
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    is_new = any(Path(folder, "libfastdds.so").exists() for folder in folders)
    return ["FASTDDS"] * is_new + ["FASTRTPS"]


def _profile() -> Path | None:
    for name in _library_names():
        if named := os.environ.get(f"{name}_DEFAULT_PROFILES_FILE"):
            return Path(named)
        if (beside := Path(f"DEFAULT_{name}_PROFILES.xml")).exists():
            return beside
    return None


def _segment_size() -> int | None:
    """Of our own shared memory; None if a user's set-up does not tell."""
    text = file.read_bytes() if (file := _profile()) and file.is_file() else b""
    if sizes := re.findall(rb"<segment_size>\s*(\d+)", text):
        return max(map(int, sizes))
    has_others = b"Transports" in text or os.environ.get("FASTDDS_BUILTIN_TRANSPORTS")
    return None if has_others else _DEFAULT_SEGMENT


def _has_room() -> bool:
    """Fast DDS does not start if its segment does not fit."""
    return (
        _SHARED_MEMORY.is_dir() and shutil.disk_usage(_SHARED_MEMORY).free > 1.25 * _SHIPPED_SEGMENT
    )


def _remove_dead_segments() -> None:
    """A killed process leaves its segment behind. A living one holds the lock beside it."""
    for lock in _SHARED_MEMORY.glob("fast*_el"):
        segment = lock.with_name(lock.name.removesuffix("_el"))
        if re.fullmatch(r"fast(rtps|dds)_[0-9a-f]+", segment.name):
            with suppress(OSError), lock.open("rb") as file:
                if segment.stat().st_uid == os.getuid():
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    segment.unlink()
                    lock.unlink()
