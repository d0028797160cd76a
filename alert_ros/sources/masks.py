"""Gives frames their true masks from a folder."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from alert_ros.core.errors import AlertError, FrameError
from alert_ros.core.types import Array
from alert_ros.sources.folder import find_images, read_picture
from alert_ros.sources.source import Frame, Source


class WithMasks(Source):
    """A mask has its image's relative path, or for a bag or video the frame's index, as its name.

    With `nested`, for one of several sources, they are in a sub-folder named like the source.
    """

    def __init__(self, source: Source, folder: Path, nested: bool = False) -> None:
        if not folder.is_dir():
            raise AlertError(f"{folder}: no such folder of masks")
        if nested:
            folder = folder / source.path.absolute().stem
        self.path, self.count, self.timed = source.path, source.count, source.timed
        self._source, self._folder = source, folder
        # PNG last, so that it wins over a picture of the same name.
        files = sorted(find_images(folder), key=lambda file: file.suffix.lower() == ".png")
        self.masks = {file.relative_to(folder).with_suffix("").as_posix(): file for file in files}
        if not self.masks:
            raise AlertError(f"{folder}: holds no masks for {source.path}")
        self._by_index = {int(key): file for key, file in self.masks.items() if key.isdecimal()}

    def __iter__(self) -> Iterator[Frame]:
        for frame in self._source:
            if frame.stamp is None:
                key = Path(frame.name).with_suffix("").as_posix()
                file = self.masks.get(key)
            else:
                key, file = frame.name, self._by_index.get(int(frame.name))
            frame.truth = read_picture(file) if file else None
            frame.truth_name = str(file or self._folder / f"{key}.png")
            yield frame

    @property
    def files(self) -> list[Path]:
        return [*self._source.files, *self.masks.values()]

    @property
    def labelled(self) -> int:
        return min(self.count, len(self.masks))


def true_mask(frame: Frame, bgr: Array) -> Array:
    """The class ids for a frame. Raises FrameError if they are missing or do not fit it."""
    if frame.truth is None:
        raise FrameError("no_mask", f"its mask {frame.truth_name} is missing")
    try:
        ids = frame.truth.class_ids()
    except FrameError as error:
        raise FrameError("bad_mask", f"its mask {frame.truth_name}: {error}") from None
    if ids.shape != bgr.shape[:2]:
        sizes = f"{ids.shape[1]}x{ids.shape[0]}, but the image is {bgr.shape[1]}x{bgr.shape[0]}"
        raise FrameError("bad_mask", f"its mask {frame.truth_name} is {sizes}")
    return ids
