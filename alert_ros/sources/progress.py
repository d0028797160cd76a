"""Shows how far a long job has got."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import TypeVar

Item = TypeVar("Item")
SECONDS_BETWEEN_LINES = 15.0


def progress(items: Iterable[Item], total: int, what: str) -> Iterable[Item]:
    """With a bar on a terminal, and a line now and then in a log."""
    if sys.stderr.isatty() and find_spec("tqdm"):  # a robot need not have it
        from tqdm import tqdm

        return tqdm(items, what, total, leave=False, delay=0.5, unit="")
    return _with_lines(items, total, what)


def _with_lines(items: Iterable[Item], total: int, what: str) -> Iterator[Item]:
    """From a thread, since one item can take minutes."""
    done = 0
    finished = threading.Event()

    def report() -> None:
        while not finished.wait(SECONDS_BETWEEN_LINES):
            print(f"alert-ros: {what}: {done} of {total}", file=sys.stderr, flush=True)

    threading.Thread(target=report, daemon=True).start()
    try:
        for item in items:
            done += 1
            yield item
    finally:
        finished.set()
