"""Image files."""

from __future__ import annotations

import io
import logging
import os
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from alert_ros.core.errors import AlertError, FrameError, one_line
from alert_ros.core.types import Array
from alert_ros.images.compressed import CompressedImage, decode_with_opencv
from alert_ros.images.picture import Picture, Unreadable, check_size
from alert_ros.sources.labels.names import without_masks
from alert_ros.sources.source import Frame, Source
from alert_ros.sources.tiff import TIFF_STARTS, TIFF_SUFFIXES, first_page, page_count, read_page

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", *TIFF_SUFFIXES, ".webp", ".ppm", ".pgm")
_log = logging.getLogger(__name__)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def natural_order(path: Path) -> list[str | int]:
    """Sorts frame9 before frame10, which is the order of time."""
    parts = re.split(r"([0-9]+)", path.as_posix())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def find_files(folder: Path, wanted: Callable[[Path], bool]) -> list[Path]:
    """All such files below a folder, through links, leaving out hidden folders."""
    found: list[Path] = []
    seen = set()
    for parent, children, names in os.walk(folder, followlinks=True):
        seen.add(os.path.realpath(parent))
        children[:] = [
            child
            for child in sorted(children)
            if not child.startswith(".") and os.path.realpath(Path(parent, child)) not in seen
        ]
        found += filter(wanted, (Path(parent, name) for name in names))
    return sorted(found, key=natural_order)


def find_images(folder: Path) -> list[Path]:
    return find_files(folder, is_image)


@dataclass
class ImageFile(Picture):
    """A file's bytes rather than its path, so that it can be sent to another machine.

    It is turned as its EXIF says, as viewers and labelling tools turn it.
    """

    data: bytes
    is_packed = True

    def samples(self, *, detail: float = 0) -> tuple[Array, str]:
        if not self.data:
            raise FrameError("empty", "the file is empty")
        if self.data.startswith((b"\xff\xd8", b"\x89PNG")):
            return CompressedImage(self.data, upright=True).samples(detail=detail)
        if self.data.startswith(TIFF_STARTS):
            return first_page(self.data).samples()
        self._open()  # checks its size
        return decode_with_opencv(self.data)

    def mask_pixels(self) -> Array:
        from PIL.ImageOps import exif_transpose

        # Through Pillow, since OpenCV replaces a palette's ids with their colours.
        image = self._open()
        if image.format == "JPEG":
            return CompressedImage(self.data).mask_pixels()
        try:
            pixels = np.asarray(exif_transpose(image))
        except (OSError, ValueError, SyntaxError, TypeError) as error:
            raise FrameError("corrupt", one_line(error)) from None
        if image.mode in ("RGB", "RGBA"):
            return pixels
        return (pixels[..., 0] if pixels.ndim == 3 else pixels).astype(np.int32)

    def _open(self) -> Any:
        from PIL import Image  # late: a robot need not have Pillow

        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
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
    """A folder, searched recursively, or one image. Each sub-folder is a group.

    The pages of a TIFF that has several are named FILE#1, FILE#2 and so on.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        root = path if path.is_dir() else path.parent
        found = [
            file.relative_to(root) for file in (find_images(path) if path.is_dir() else [path])
        ]
        if not found:
            raise AlertError(f"{path}: holds no images ({', '.join(SUFFIXES)}) and is no bag")
        self._frames: dict[str, tuple[Path, int | None]] = {}
        for name in (frames := without_masks(found)):
            pages = page_count(root / name) if name.suffix.lower() in TIFF_SUFFIXES else 1
            for page in range(pages) if pages > 1 else [None]:
                mark = "" if page is None else f"#{page + 1}"
                self._frames[name.as_posix() + mark] = root / name, page
        self._masks = [root / name for name in sorted(set(found) - set(frames))]
        self.count = len(self._frames)

    def __iter__(self) -> Iterator[Frame]:
        return self.named(self._frames)

    def named(self, names: Iterable[str]) -> Iterator[Frame]:
        for name in names:
            file, page = self._frames[name]
            picture = read_picture(file) if page is None else read_page(file, page)
            yield Frame(name, picture, str(self.path), str(file.parent))

    def spread(self, count: int, most_read: int) -> Iterator[Frame]:
        return self.named(self.names[:: max(self.count // count, 1)])

    def leave_out(self, masks: Collection[Path]) -> None:
        self._frames = {name: each for name, each in self._frames.items() if each[0] not in masks}
        self.count = len(self._frames)

    def warn_of_masks(self) -> None:
        if self._masks:
            _log.warning(
                f"{self.path}: {len(self._masks)} files are named as masks, such as "
                f"{self._masks[0]}, and are not taken for frames"
            )

    @property
    def names(self) -> list[str]:
        return list(self._frames)

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(file for file, _ in self._frames.values()))

    @property
    def protected(self) -> list[Path]:
        return [*self.files, *self._masks]
