"""What the benchmarks share."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import cv2
import psutil

from alert_ros.core.types import Array
from alert_ros.demo import scene

COMMAND = [sys.executable, "-m", "alert_ros"]


class Run(NamedTuple):
    seconds: float
    #: The peak of the resident memory of the command and its workers together.
    megabytes: float
    output: str


def data_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data", type=Path, help="the data sets; docs/benchmarks.md has their layout"
    )
    return parser


def alert_ros(*arguments: object) -> Run:
    """Run the command as a user would."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    while True:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        with suppress(subprocess.TimeoutExpired):
            output = process.communicate(timeout=0.2)[0]
            break
    if process.returncode:
        raise SystemExit(f"alert-ros {arguments[0]} failed")
    return Run(time.perf_counter() - started, peak / 2**20, output)


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, a row at a time."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def keep_ros_private() -> None:
    os.environ.update(
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(30 + os.getpid() % 70)
    )


def photograph(size: tuple[int, int]) -> Array:
    return cv2.resize(scene.photograph(), size, interpolation=cv2.INTER_CUBIC)
