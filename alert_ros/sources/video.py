"""Video files."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import cv2

from alert_ros.core.errors import AlertError, FrameError
from alert_ros.images.picture import Pixels, check_size
from alert_ros.sources.source import Frame, Source


class Video(Source):
    """Stamps count from the start of the video."""

    timed = True

    def __init__(self, path: Path) -> None:
        self.path = path
        capture = self._open()
        try:
            sides = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
            check_size(*(max(int(capture.get(side)), 0) for side in sides))
            self.count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
            if not capture.grab():
                raise FrameError("empty", "no frame")
            if self.count <= 0:  # a stream without an index
                self.count = 1 + sum(iter(capture.grab, False))
        except FrameError as error:
            cause = "not an image, a video or a bag" if error.kind == "empty" else error
            raise AlertError(f"{path}: {cause}") from None
        finally:
            capture.release()

    def __iter__(self) -> Iterator[Frame]:
        capture, name = self._open(), str(self.path)
        try:
            for index in count():
                found, pixels = capture.read()
                if not found:
                    return
                time = round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
                yield Frame(str(index), Pixels(pixels), name, name, time, time)
        finally:
            capture.release()

    def _open(self) -> cv2.VideoCapture:
        return cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
