"""TIFF files. OpenCV alone reads only their first page, and misreads separate colour planes."""

from __future__ import annotations

import io
import logging
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from alert_ros.core.errors import FrameError, one_line
from alert_ros.core.types import Array
from alert_ros.images.compressed import ANY_IMAGE, decode_with_opencv
from alert_ros.images.picture import Picture, Pixels, Unreadable, check_size

TIFF_SUFFIXES = (".tif", ".tiff")
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def page_count(path: Path) -> int:
    """1 for a file that cannot be read; reading that one page will say why."""
    try:
        return len(_pages(path, path.stat().st_mtime_ns))
    except ModuleNotFoundError:
        raise
    except Exception:  # tifffile raises many kinds
        return 1


def first_page(data: bytes) -> Picture:
    return _picture(lambda: _open(io.BytesIO(data)).pages[0], lambda _: decode_with_opencv(data)[0])


def read_page(path: Path, number: int) -> Picture:
    return _picture(
        lambda: _pages(path, path.stat().st_mtime_ns)[number],
        lambda page: cv2.imreadmulti(str(path), page.index, 1, flags=ANY_IMAGE)[1][0],
    )


def _open(file: Path | io.BytesIO) -> Any:
    import tifffile  # late: a robot need not have it

    logging.getLogger("tifffile").disabled = True  # it would complain about each frame
    return tifffile.TiffFile(file)


@lru_cache(maxsize=1)
def _pages(path: Path, modified: int) -> list[Any]:
    """Without previews and the smaller levels of a pyramid. They open the file when read."""
    with _open(path) as file:
        return [page for page in file.pages if not page.is_reduced]


def _picture(find_page: Callable[[], Any], with_opencv: Callable[[Any], Array]) -> Picture:
    try:
        page = find_page()
        check_size(page.imagewidth, page.imagelength)
        if page.planarconfig != 2 or page.samplesperpixel not in (3, 4):
            return Pixels(with_opencv(page))
        page.parent.filehandle.open()
        with page.parent.filehandle:
            return Pixels(np.dstack(page.asarray()[2::-1]))
    except FrameError as error:
        return Unreadable(error)
    except ModuleNotFoundError:
        raise
    except Exception as error:
        return Unreadable(FrameError("corrupt", f"the TIFF cannot be read: {one_line(error)}"))
