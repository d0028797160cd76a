"""A row for each frame, with what the gate would do with it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from alert_ros.gate.settings import Settings
from alert_ros.model.model import Model
from alert_ros.offline.csv_output import path_cell, stamp_cell
from alert_ros.offline.replay import Replay
from alert_ros.sources.source import Source
from alert_ros.sources.workers import Workers

COLUMNS = ("frame", "stamp", "score", "passed", "action", "cause", "source", "familiar")


def score_rows(
    sources: Sequence[Source], model: Model, settings: Settings, workers: Workers
) -> Iterator[list[str]]:
    """In the frames' order, and none before some frame has a score."""
    waiting: dict[int, list[str]] = {}
    written, any_scored = 0, False
    for decision in Replay(sources, model, settings, workers):
        number, frame, _ = decision.item
        values = decision.status().values
        values.update(
            frame=path_cell(frame.name),
            stamp=stamp_cell(frame.stamp),
            source=path_cell(frame.source),
        )
        waiting[number] = [values[name] for name in COLUMNS]
        any_scored |= decision.score is not None
        while any_scored and written in waiting:
            yield waiting.pop(written)
            written += 1
