"""Replay frames through the gate and report, as HTML and JSON, whether it helps."""

from __future__ import annotations

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from alert_ros import load_model
from alert_ros.cli import options as shared
from alert_ros.cli import segmenter_options as segmenting
from alert_ros.errors import AlertError
from alert_ros.outputs import check_output

if TYPE_CHECKING:
    from alert_ros.evaluation.measuring import Measurements
    from alert_ros.frames.source import Source
    from alert_ros.gating.settings import Settings
    from alert_ros.model import Model


def configure(parser: ArgumentParser) -> None:
    shared.add_sources(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="REPORT.html")
    shared.add_stakes(parser)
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
    segmenting.add_segmenter(parser, recorded=True)
    shared.add_settings(parser)


def run(options: Namespace) -> None:
    from alert_ros.evaluation.figures import Stakes, compute_figures
    from alert_ros.evaluation.report import write_report
    from alert_ros.evaluation.verdict import cautions, verdict

    if bool(options.segmenter_rate) != bool(options.deadline):
        raise AlertError("--segmenter-rate and --deadline go together")
    settings, sources = shared.settings_of(options), shared.sources_of(options)
    inputs = shared.inputs_of(options, settings, sources)
    check_output(options.output, inputs)
    if (data := options.output.with_suffix(".json")) == options.output:
        raise AlertError(f"{data}: name the report .html; the JSON is written beside it")
    check_output(data, inputs)
    model = load_model(settings.model)
    measurements = measure_sources(options, sources, model, settings)
    stakes = Stakes(options.cost, options.good_enough, options.segmenter_rate, options.deadline)
    figures = compute_figures(measurements, model, stakes)
    warnings = cautions(figures)
    if options.deadline and "mask_age" not in figures:
        warnings.append("These frames have no times, so the age of masks cannot be worked out.")
    figures = {"verdict": verdict(figures), "warnings": warnings + measurements.warnings, **figures}
    write_report(options.output, figures, measurements)
    print(figures["verdict"])
    for warning in warnings:
        logging.getLogger(__name__).warning(warning)
    print(f"Wrote {options.output} and {data}")


def measure_sources(
    options: Namespace, sources: list[Source], model: Model, settings: Settings
) -> Measurements:
    """By default, with the measure and classes that the model was trained for."""
    from alert_ros.evaluation.measuring import Probe, measure

    use_truth = segmenting.has_truth(options)
    if use_truth and not (segmenting.has_segmenter(options) or options.mask_topic):
        raise AlertError("true masks need a segmenter to compare: give --segmenter or --mask-topic")
    if options.mask_topic and not use_truth:
        raise AlertError("recorded masks need the truth to compare: give --truth-topic or --masks")
    about = model.provenance
    yardstick = segmenting.yardstick_of(
        options, about.get("measure", "pixel"), tuple(about.get("classes", ()))
    )
    workers = shared.workers_of(options)
    with segmenting.segmenter_of(options) as segmenter:
        return measure(sources, Probe(model, settings, yardstick, segmenter, use_truth), workers)
