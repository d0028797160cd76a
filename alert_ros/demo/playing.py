"""Plays frames with passing faults through the demo's stack, and tells how each fared."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice, repeat
from typing import NamedTuple

from alert_ros.demo import scene
from alert_ros.demo.stack import DemoStack
from alert_ros.gate.settings import Settings
from alert_ros.segmenters.opening import open_segmenter
from alert_ros.segmenters.preprocessing import Preprocessing
from alert_ros.sources.source import Source

_FRAMES = 180
_SECONDS = 40


class Played(NamedTuple):
    #: The values of the gate's decision.
    decision: dict[str, str]
    fault: str
    #: Of the segmenter's mask with its mask of the undamaged frame.
    agreement: float


def play(
    source: Source | None, settings: Settings, segmenter: str, preprocessing: Preprocessing
) -> Iterator[Played]:
    end, segment = time.monotonic() + _SECONDS, open_segmenter(segmenter, preprocessing)
    frames = scene.moving_camera()
    if source:
        frames = (frame for _ in repeat(None) for frame in scene.decoded(source))
    first = next(frames)
    segment(first)  # a bad segmenter fails here, with its own message
    of_gate = {"model": settings.model, "region": settings.region}
    of_segmenter = {
        key: getattr(preprocessing, key)
        for key in ("mean", "std", "channels", "output", "letterbox")
    }
    with ExitStack() as cleanup:
        stack = DemoStack(cleanup, of_gate, of_segmenter | {"segmenter": segmenter})
        stack.connect(first)
        for shot in islice(scene.with_passing_faults(frames), _FRAMES):
            decision, mask = stack.play(shot.seen)
            # The segmenter node never saw a dropped frame, so that one is segmented here.
            found = segment(shot.seen).ids_like(shot.seen) if mask is None else mask
            agreement = float((found == segment(shot.clean).ids_like(found)).mean())
            yield Played(decision, shot.fault, agreement)
            if time.monotonic() > end:
                return
