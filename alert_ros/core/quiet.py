"""Keeps libjpeg and libpng from printing a warning for each frame."""

from __future__ import annotations

import ctypes
import os
import platform
from threading import Lock


class _QuietLibraries:
    """Points C's `stderr` at nothing while any thread is inside.

    They have no switch for it that OpenCV passes on. Python and ROS keep their own way to the
    terminal, so their messages still show.
    """

    def __init__(self) -> None:
        self._lock, self._inside = Lock(), 0
        self._stream: ctypes.c_void_p | None = None
        self._nothing: int | None = None
        self._before: int | None = None
        if platform.libc_ver()[0] == "glibc":
            glibc = ctypes.CDLL(None)
            glibc.fopen.restype = ctypes.c_void_p
            self._nothing = glibc.fopen(os.devnull.encode(), b"we")
            self._stream = ctypes.c_void_p.in_dll(glibc, "stderr")

    def __enter__(self) -> None:
        with self._lock:
            self._inside += 1
            if self._inside == 1 and self._stream and self._nothing:
                self._before, self._stream.value = self._stream.value, self._nothing

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if self._inside == 0 and self._stream and self._nothing:
                self._stream.value = self._before


quiet_libraries = _QuietLibraries()
