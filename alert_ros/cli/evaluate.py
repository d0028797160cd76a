"""Replay frames through the gate and report, as HTML and JSON, whether it is ready."""

from __future__ import annotations

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from alert_ros import load_model
from alert_ros.cli import options as shared
from alert_ros.cli import segmenter_options as segmenting
from alert_ros.core.errors import AlertError
from alert_ros.core.files import check_output
from alert_ros.offline import DAMAGE_ONLY, NOT_READY, READY, TOO_LITTLE

_STATUSES = {READY: 0, NOT_READY: 3, TOO_LITTLE: 4, DAMAGE_ONLY: 5}


def configure(parser: ArgumentParser) -> None:
    shared.add_sources(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="REPORT.html")
    shared.add_costs(parser)
    positive = shared.number(0.001)
    parser.add_argument(
        "--segmenter-rate", type=positive, metavar="HZ", help="its rate on the robot"
    )
    parser.add_argument(
        "--deadline",
        type=positive,
        metavar="SECONDS",
        help="the oldest mask that the planner accepts",
    )
    parser.add_argument(
        "--exit-status",
        action="store_true",
        help="exit with 3 for not ready, 4 for too little to tell, and 5 for damage only",
    )
    segmenting.add_segmenter(parser, recorded=True)
    shared.add_settings(parser)


def run(options: Namespace) -> int:
    from alert_ros.offline.evaluate import check_figures_path, evaluate
    from alert_ros.offline.figures import Requirements

    if bool(options.segmenter_rate) != bool(options.deadline):
        raise AlertError("--segmenter-rate and --deadline go together")
    settings = shared.settings_of(options)
    model = load_model(settings.model)
    sources = shared.sources_of(options, settings, model.ignore)
    inputs = shared.inputs_of(options, settings, sources)
    check_output(options.output, inputs)
    if (data := options.output.with_suffix(".json")) == options.output:
        raise AlertError(f"{data}: name the report .html; the JSON is written beside it")
    check_output(data, inputs)
    check_figures_path(data)
    workers = shared.workers_of(options)
    requirements = Requirements(
        options.cost, options.good_enough, options.segmenter_rate, options.deadline
    )
    with segmenting.measurer_of(options, sources, model, settings) as measurer:
        figures = evaluate(sources, measurer, requirements, workers, options.output)
    print(*filter(None, (figures["verdict"], figures["ranking"])), sep="\n")
    for warning in figures["warnings"]:
        logging.getLogger(__name__).warning(warning)
    print(f"Wrote {options.output} and {data}")
    return _STATUSES[figures["answer"]] if options.exit_status else 0
