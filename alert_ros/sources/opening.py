"""Turns a SOURCE argument into a stream of frames."""

from __future__ import annotations

from pathlib import Path

from alert_ros.core.errors import AlertError
from alert_ros.sources.bags import bag_files
from alert_ros.sources.folder import ImageFolder, is_image
from alert_ros.sources.source import Source
from alert_ros.sources.table import Table, is_table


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
    *,
    infrared: bool = False,
) -> Source:
    """A folder of images, one image, a video, a table or a bag. The topics are those of a bag."""
    if not path.exists():
        raise AlertError(f"{path}: no such file or folder")
    if is_bag(path):
        from alert_ros.sources.bags.camera import BagCamera  # late: a robot need not have rosbags

        return BagCamera(path, topic, truth_topic, mask_topic, infrared)
    if truth_topic or mask_topic:
        raise AlertError(f"{path}: is no bag, so it has no topic {truth_topic or mask_topic}")
    if is_table(path):
        return Table(path)
    if path.is_dir() or is_image(path):
        return ImageFolder(path)
    from alert_ros.sources.video import Video  # late: nor need it have PyAV

    return Video(path)
