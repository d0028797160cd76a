"""ROS 1 and ROS 2 bags, without a ROS install."""

from pathlib import Path

BAG_SUFFIXES = (".bag", ".bag.active", ".mcap", ".db3", ".mcap.zstd", ".db3.zstd")


def bag_files(path: Path) -> list[Path]:
    """The storage files of a bag; none if `path` is no bag."""
    if path.name == "metadata.yaml":
        path = path.parent
    candidates = path.iterdir() if path.is_dir() else [path]
    return [file for file in candidates if file.name.endswith(BAG_SUFFIXES) and file.is_file()]
