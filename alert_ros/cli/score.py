"""Score each frame and say what the gate would do with it, as CSV."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from alert_ros import load_model
from alert_ros.cli import options as shared
from alert_ros.core.files import check_output


def configure(parser: ArgumentParser) -> None:
    shared.add_sources(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="CSV", help="default: standard output")
    shared.add_settings(parser)


def run(options: Namespace) -> None:
    from alert_ros.offline.csv_output import write_csv
    from alert_ros.offline.score import COLUMNS, score_rows

    settings = shared.settings_of(options)
    sources = shared.sources_of(options, settings)
    if options.output:
        check_output(options.output, shared.inputs_of(options, settings, sources))
    rows = score_rows(sources, load_model(settings.model), settings, shared.workers_of(options))
    write_csv(options.output, COLUMNS, rows)
