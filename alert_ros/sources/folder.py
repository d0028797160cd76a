"""Image files."""

from __future__ import annotations

import io
import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from alert_ros.core.errors import AlertError, FrameError, one_line
from alert_ros.core.types import Array
from alert_ros.images.compressed import CompressedImage, decode_with_opencv
from alert_ros.images.picture import Picture, Unreadable, check_size
from alert_ros.sources.source import Frame, Source

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def natural_order(path: Path) -> list[str | int]:
    """Sorts frame9 before frame10, which is the order of time."""
    parts = re.split(r"([0-9]+)", path.as_posix())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def find_images(folder: Path) -> list[Path]:
    """All images below a folder, through links, leaving out hidden ones."""
    found: list[Path] = []
    seen = set()
    for parent, children, names in os.walk(folder, followlinks=True):
        seen.add(os.path.realpath(parent))
        children[:] = [
            child
            for child in sorted(children)
            if not child.startswith(".") and os.path.realpath(Path(parent, child)) not in seen
        ]
        found += filter(is_image, (Path(parent, name) for name in names))
    return sorted(found, key=natural_order)


@dataclass
class ImageFile(Picture):
    """A file's bytes rather than its path, so that it can be sent to another machine."""

    data: bytes

    def samples(self, *, reduced: bool = False) -> tuple[Array, str]:
        if not self.data:
            raise FrameError("empty", "the file is empty")
        if self.data.startswith((b"\xff\xd8", b"\x89PNG")):
            return CompressedImage(self.data).samples(reduced=reduced)
        self._open()  # checks its size
        return decode_with_opencv(self.data)

    def class_ids(self) -> Array:
        # Through Pillow, since OpenCV replaces a palette's ids with their colours.
        image = self._open()
        if image.format == "JPEG":
            return CompressedImage(self.data).class_ids()
        try:
            ids = np.asarray(image)
        except (OSError, ValueError, SyntaxError) as error:
            raise FrameError("corrupt", one_line(error)) from None
        if image.mode in ("RGB", "RGBA") and (ids[..., :3] != ids[..., :1]).any():
            raise FrameError("bad_mask", "a colour image; save class ids as a grey or palette PNG")
        return (ids[..., 0] if ids.ndim == 3 else ids).astype(np.int32)

    def _open(self) -> Any:
        from PIL import Image  # late: a robot need not have Pillow

        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", Image.DecompressionBombWarning)
                image = Image.open(io.BytesIO(self.data))
        except Image.DecompressionBombError:
            raise FrameError("too_large", "the image is over the limit of 64 megapixels") from None
        except (OSError, ValueError, SyntaxError):
            raise FrameError("corrupt", "not an image that can be read") from None
        check_size(*image.size)
        return image


def read_picture(path: Path) -> Picture:
    """Never raises: a file that cannot be read gives a picture that says so."""
    try:
        return ImageFile(path.read_bytes())
    except OSError as error:
        return Unreadable(FrameError("unreadable", error.strerror or one_line(error)))


class ImageFolder(Source):
    """A folder, searched recursively, or one image. Each sub-folder is a group."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._root = path if path.is_dir() else path.parent
        self._images = find_images(path) if path.is_dir() else [path]
        self.count = len(self._images)
        if not self._images:
            raise AlertError(f"{path}: holds no images ({', '.join(SUFFIXES)}) and is no bag")

    def __iter__(self) -> Iterator[Frame]:
        for image in self._images:
            name = image.relative_to(self._root).as_posix()
            yield Frame(name, read_picture(image), str(self.path), str(image.parent))

    @property
    def files(self) -> list[Path]:
        return self._images
