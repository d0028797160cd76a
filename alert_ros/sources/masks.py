"""Gives frames their true masks from a folder."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from alert_ros.core.errors import AlertError, FrameError
from alert_ros.core.types import Array
from alert_ros.sources.folder import ImageFolder
from alert_ros.sources.label_folder import LabelFolder
from alert_ros.sources.labels.label_map import find_label_map, read_label_map
from alert_ros.sources.labels.names import plain_folders
from alert_ros.sources.source import Frame, Source


def with_masks(
    sources: Sequence[Source], folder: Path, label_map: Path | None = None, ignore: int = 255
) -> list[Source]:
    """Each of several sources has a sub-folder that is named like it."""
    if folder.suffix == ".json" and folder.is_file():
        if sources[1:] and any(source.timed for source in sources):
            raise AlertError(f"{folder}: cannot tell the frames of several recordings apart")
        return [WithMasks(source, folder, label_map, ignore) for source in sources]
    if not folder.is_dir():
        raise AlertError(f"{folder}: is neither a folder of masks nor a COCO JSON file")
    paths = [Path(os.path.abspath(source.path)) for source in sources]
    common = Path(os.path.commonpath([path.parent for path in paths]))
    folders = [_own_folder(folder, p.relative_to(common)) for p in paths] if paths[1:] else [folder]
    for index, own in enumerate(folders):
        if (first := folders.index(own)) != index:
            raise AlertError(
                f"{own}: could hold the masks of {sources[first].path} or of "
                f"{sources[index].path}; give each its own, such as "
                f"{folder / paths[index].relative_to(common)}"
            )
    return [
        WithMasks(source, own, label_map or find_label_map(own) or find_label_map(folder), ignore)
        for source, own in zip(sources, folders)
    ]


def _own_folder(masks: Path, source: Path) -> Path:
    stemless = source.with_suffix("")
    names = (source, stemless, Path(*plain_folders(source.parts)), source.name, stemless.name)
    folders = [masks / name for name in names if Path(name).name]
    return next(filter(Path.is_dir, folders), folders[0])


class WithMasks(Source):
    def __init__(
        self, source: Source, folder: Path, label_map: Path | None = None, ignore: int = 255
    ) -> None:
        if isinstance(source, ImageFolder):
            source.leave_out(_masks_among_frames(source, folder))
        self._source = source
        self._folder = folder
        self._label_map = label_map
        labels = read_label_map(label_map, ignore) if label_map else None
        self._found = LabelFolder(source, folder, labels, ignore)
        self.path = source.path
        self.count = source.count
        self.timed = source.timed

    def __iter__(self) -> Iterator[Frame]:
        return self._with_truth(self._source)

    def spread(self, count: int, most_read: int) -> Iterator[Frame]:
        """Of those that have a mask."""
        names = self._found.files
        step = max(len(names) // count, 1)
        if isinstance(self._source, ImageFolder):
            return self._with_truth(self._source.named(sorted(names)[::step][:count]))
        wanted = sorted(names, key=int)[::step][:count]
        frames = (frame for frame in self._source if frame.name in wanted)
        return self._with_truth(islice(frames, len(wanted)))

    @property
    def protected(self) -> list[Path]:
        label_map = [self._label_map] if self._label_map else []
        return [*self._source.protected, *self._found.protected, *label_map]

    @property
    def labelled(self) -> int:
        return min(self.count, len(self._found.files))

    def _with_truth(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            expected = self._folder / Path(frame.name).with_suffix(".png")
            frame.truth_name = str(self._found.files.get(frame.name, expected))
            frame.truth = self._found.truth(frame.name)
            yield frame


def _masks_among_frames(source: ImageFolder, folder: Path) -> set[Path]:
    """Those in a folder of masks inside the source, or the PNG beside a JPEG of the same name."""
    root, masks = source.path.resolve(), folder.resolve()
    files = {file: Path(os.path.realpath(file.parent), file.name) for file in source.files}
    inside = {file for file, real in files.items() if masks in real.parents}
    if root in masks.parents and len(inside) < len(files):
        return inside
    photos = {file.with_suffix("") for file in inside if file.suffix.lower() in (".jpg", ".jpeg")}
    return {file for file in inside if file.suffix == ".png" and file.with_suffix("") in photos}


def true_mask(frame: Frame, bgr: Array) -> Array:
    """The class ids for a frame. Raises FrameError if they are missing or do not fit it."""
    if frame.truth is None:
        raise FrameError("no_mask", f"its mask {frame.truth_name} is missing")
    try:
        ids = frame.truth.class_ids(*bgr.shape[1::-1])
    except FrameError as error:
        raise FrameError("bad_mask", f"its mask {frame.truth_name}: {error}") from None
    if ids.shape != bgr.shape[:2]:
        sizes = f"{ids.shape[1]}x{ids.shape[0]}, but the image is {bgr.shape[1]}x{bgr.shape[0]}"
        raise FrameError("bad_mask", f"its mask {frame.truth_name} is {sizes}")
    return ids
