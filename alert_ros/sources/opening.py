"""Turns a SOURCE argument into a stream of frames."""

from __future__ import annotations

from pathlib import Path

from alert_ros.core.errors import AlertError
from alert_ros.sources.bags import bag_files
from alert_ros.sources.folder import ImageFolder, find_files, is_image
from alert_ros.sources.labels.label_map import LabelMap
from alert_ros.sources.source import Source
from alert_ros.sources.table import Table, is_table

_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mkv", ".mov", ".avi", ".webm", ".h264", ".h265")
_LEROBOT_CAMERA = "observation.image"  # how the folder of each of its cameras starts


def is_bag(path: Path) -> bool:
    if (
        path.is_dir()
        and not (path / "metadata.yaml").exists()
        and any(map(is_image, path.iterdir()))
    ):
        return False  # frames that were extracted beside their bag
    return bool(bag_files(path))


def recordings_in(path: Path, camera: str | None = None) -> list[Path]:
    """The videos of a folder that holds no frames otherwise; or else the path itself."""
    if not path.is_dir() or is_bag(path):
        return [path]
    files = find_files(path, lambda file: is_image(file) or _is_video(file))
    if not files or any(map(is_image, files)):
        return [path]
    by_camera: dict[str, list[Path]] = {}
    for file in files:
        keys = [part for part in file.relative_to(path).parts if part.startswith(_LEROBOT_CAMERA)]
        by_camera.setdefault(keys[0] if keys else "", []).append(file)
    if len(by_camera) == 1:
        return files
    for name, videos in by_camera.items():
        if camera in (name, name.rpartition(".")[2]):
            return videos
    listed = ", ".join(filter(None, by_camera))
    raise AlertError(f"{path}: has several cameras; pick one with --topic: {listed}")


def _is_video(file: Path) -> bool:
    return file.suffix.lower() in _VIDEO_SUFFIXES and not file.name.startswith(".")


def open_source(
    path: Path,
    topic: str | None = None,
    truth_topic: str | None = None,
    mask_topic: str | None = None,
    *,
    infrared: bool = False,
    labels: LabelMap | None = None,
) -> Source:
    """A folder of images, one image, a video, a table or a bag. The topics are those of a bag."""
    if not path.exists():
        raise AlertError(f"{path}: no such file or folder")
    if is_bag(path):
        from alert_ros.sources.bags.camera import BagCamera  # late: a robot need not have rosbags

        return BagCamera(path, topic, truth_topic, mask_topic, infrared, labels)
    if truth_topic or mask_topic:
        raise AlertError(f"{path}: is no bag, so it has no topic {truth_topic or mask_topic}")
    if is_table(path):
        return Table(path)
    if path.is_dir() or is_image(path):
        return ImageFolder(path)
    from alert_ros.sources.video import Video  # late: nor need it have PyAV

    return Video(path)
