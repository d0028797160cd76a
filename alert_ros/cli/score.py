"""Score each frame and say what the gate would do with it, as CSV."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from alert_ros import load_model
from alert_ros.cli import options as shared
from alert_ros.cli.tables import path_cell, stamp_cell, write_csv
from alert_ros.outputs import check_output

if TYPE_CHECKING:
    from alert_ros.gating.replay import Replay

_VALUES = ("score", "passed", "action", "cause")


def configure(parser: ArgumentParser) -> None:
    shared.add_sources(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="CSV", help="default: standard output")
    shared.add_settings(parser)


def run(options: Namespace) -> None:
    from alert_ros.gating.replay import Replay

    settings, sources = shared.settings_of(options), shared.sources_of(options)
    if options.output:
        check_output(options.output, shared.inputs_of(options, settings, sources))
    replay = Replay(sources, load_model(settings.model), settings, shared.workers_of(options))
    write_csv(options.output, ("frame", "stamp", *_VALUES, "source"), _rows(replay))


def _rows(replay: Replay) -> Iterator[list[str]]:
    """In the frames' order, and none before some frame has a score."""
    from alert_ros.gating.judge import decision_values

    waiting: dict[int, list[str]] = {}
    written, any_scored = 0, False
    for decision in replay:
        number, frame, verdict, _ = decision.item
        values = decision_values(decision, verdict.cause)
        waiting[number] = [
            path_cell(frame.name),
            stamp_cell(frame.stamp),
            *(values[name] for name in _VALUES),
            path_cell(frame.source),
        ]
        any_scored |= verdict.score is not None
        while any_scored and written in waiting:
            yield waiting.pop(written)
            written += 1
