"""Turns a SOURCE argument into a stream of frames."""

from __future__ import annotations

from pathlib import Path

from alert_ros.errors import AlertError
from alert_ros.frames.folder import ImageFolder, is_image
from alert_ros.frames.source import Source
from alert_ros.frames.table import Table, is_table
from alert_ros.frames.video import Video

BAG_SUFFIXES = (".bag", ".bag.active", ".mcap", ".db3", ".mcap.zstd", ".db3.zstd")


def bag_files(path: Path) -> list[Path]:
    """The storage files of a bag; none if `path` is no bag."""
    if path.name == "metadata.yaml":
        path = path.parent
    candidates = path.iterdir() if path.is_dir() else [path]
    return [file for file in candidates if file.name.endswith(BAG_SUFFIXES) and file.is_file()]


def is_bag(path: Path) -> bool:
    if (
        path.is_dir()
        and not (path / "metadata.yaml").exists()
        and any(map(is_image, path.iterdir()))
    ):
        return False  # frames that were extracted beside their bag
    return bool(bag_files(path))


def open_source(
    path: Path,
    topic: str | None = None,
    truth_topic: str | None = None,
    mask_topic: str | None = None,
) -> Source:
    """A folder of images, one image, a video, a table or a bag. The topics are those of a bag."""
    if not path.exists():
        raise AlertError(f"{path}: no such file or folder")
    if is_bag(path):
        from alert_ros.frames.bags.camera import BagCamera  # late: a robot need not have rosbags

        return BagCamera(path, topic, truth_topic, mask_topic)
    if truth_topic or mask_topic:
        raise AlertError(f"{path}: is no bag, so it has no topic {truth_topic or mask_topic}")
    if is_table(path):
        return Table(path)
    return ImageFolder(path) if path.is_dir() or is_image(path) else Video(path)
